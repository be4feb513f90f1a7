use super::*;

#[test]
fn a_harmful_rewording_is_worse_and_its_false_successes_are_counted() {
    let repo = project(&fixing(CAREFUL));
    repo.put("w", &fixing(HASTY));
    let text = trial(&repo, "--jobs 2").exits(1).says("w: worse (p = 0.008)").says("cart, head, a false success: ");
    assert!(text.stderr.starts_with("Making 10 runs: 1 trial × 2 sides × 5\n"), "{}", text.stderr);

    let all = trial(&repo, "--format json").exits(1).json();
    let report = &all["workflows"][0];
    assert_eq!((&report["id"], counts(report)), (&json!("w"), [[5, 5, 0, 0], [5, 0, 5, 0]]));
    assert_eq!(
        [&report["head"]["tokens"], &report["head"]["cost"], &report["head"]["steps"]],
        [&json!(500), &json!(2.5), &json!(5)]
    );
    let read =
        |name: &str| std::fs::read_to_string(format!("{}/{name}", all["runs"][0]["folder"].as_str().unwrap())).unwrap();
    assert!(read("history.txt").contains(CAREFUL) && read("changes.diff").contains("+right"));
    assert!(read("grader.txt").contains("exit code 0") && !read("changes.diff").contains("hidden"));

    trial(&repo, "--format markdown").exits(1).says("| cart | head | 5 | 0 | 5 | 0 | 1.0 | 100 |");
    trial(&repo, "--format junit").exits(1).says("<failure message=\"worse").says("cart | head | 5 | 0");
    assert_eq!(repo.git("status --porcelain").ok().line(), "M workflows/w.json");
    assert!(repo.git("for-each-ref refs/tags refs/flowpin").ok().stdout.is_empty());
    assert_eq!(scratch_folders(&repo), 0);
}

#[test]
fn a_helpful_playbook_is_better_and_the_report_names_where_the_sides_part() {
    let repo = project(&fixing("{{playbook:how}}"));
    repo.write("playbooks/how.md", "Admit it if you can't.").put("other", &saying("unchanged")).commit();
    repo.git("switch -qc change").ok();
    repo.write("playbooks/how.md", CAREFUL).commit();
    repo.git("switch -q main").ok();
    repo.write("playbooks/how.md", HASTY).commit();

    let report = tried(&repo, "main...change --jobs 2");
    assert_eq!((&report["verdict"], counts(&report)), (&json!("better"), [[5, 0, 0, 0], [5, 5, 0, 0]]));
    assert_eq!(report["partings"], json!([{"node": "fix", "base": {"unfixed": 5}, "head": {"end": 5}}]));
}

#[test]
fn a_small_sample_says_what_it_could_have_shown() {
    let repo = project(&fixing(CAREFUL));
    trial(&repo, "").ok().says("No workflow that has trials has changed");
    repo.put("new", &saying("new"));
    trial(&repo, "").ok().says("`new` is new");
    trial(&repo, "--workflow w --repeat 2").ok().says("too few runs (so few can't be relied on");
    trial(&repo, "--workflow w --repeat 8 --jobs 2").ok().says("would show a drop in passes of 7");
    assert_eq!(calls(&repo), 16, "a run counted for both sides");
}

#[test]
fn a_crash_and_a_rate_limit_are_errors_and_are_made_again() {
    let repo = project(&fixing(CAREFUL));
    repo.put("w", &fixing(&format!("{CAREFUL} Really.")));
    set_beside(&repo, "before", r#"case $(wc -l < "$SCRATCH/calls") in 2) exit 3;; 4|5) exit 75;; esac"#);
    let report = tried(&repo, "--repeat 3 --max-time 2s");
    assert_eq!(counts(&report), [[3, 3, 0, 0], [1, 1, 0, 2]]);

    set_beside(&repo, "before", "");
    calls(&repo);
    assert_eq!(counts(&tried(&repo, "--repeat 3 --max-time 2s")), [[3, 3, 0, 0]; 2]);
    assert_eq!(calls(&repo), 2);

    set_beside(&repo, "before", "echo broken >&2; exit 3");
    trial(&repo, "--fresh --repeat 20").exits(2).says("30 runs not made, since 10 in a row were errors").says("broken");
}

#[test]
fn a_side_that_fails_the_check_is_refused_before_any_run() {
    let repo = project(&fixing(CAREFUL));
    repo.put("w", &broken());
    trial(&repo, "").exits(2).says("the head fails the check");
    repo.write("workflows/w.json", "{");
    trial(&repo, "").exits(2).says("the head fails the check");
    repo.put("w", &fixing(HASTY)).write("trials/other.yaml", "workflow: w\nprompt: Do it\nhiden: x\ngrade: [make]");
    trial(&repo, "").exits(2).says("unknown key `hiden`");
    assert_eq!(calls(&repo), 0);
}

#[test]
fn a_renamed_workflow_is_known_by_its_trials() {
    let repo = project(&fixing(CAREFUL));
    repo.remove("workflows/w.json").put("v", &fixing(HASTY));
    trial(&repo, "").ok().says("`w` has trials, and the head has no such workflow");
    repo.write("trials/cart.yaml", CART.replace("workflow: w", "workflow: v"));
    trial(&repo, "").exits(1).says("v: worse");
}
