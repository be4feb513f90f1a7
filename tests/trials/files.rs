use super::*;

/// Has the agent note all that its folder and that folder's history hold.
fn spy(repo: &Repo) {
    set_beside(repo, "before", r#"{ grep -r . --exclude-dir=.git ..; git log -p --all; } >> "$SCRATCH/seen""#);
}

fn seen(repo: &Repo) -> String {
    std::fs::read_to_string(repo.beside("seen").path).unwrap()
}

#[test]
fn a_change_cannot_pass_by_editing_its_grader() {
    let repo = project(&fixing(CAREFUL));
    repo.put("w", &fixing(HASTY)).write("trials/cart-tests/check", "true");
    trial(&repo, "").exits(1).says("The change edits the trial `cart`, and both sides ran the base's version");
    repo.remove("trials/cart.yaml");
    trial(&repo, "").exits(1).says("The change removes the trial `cart`");
}

#[test]
fn a_trial_that_is_not_committed_yet_runs_on_both_sides() {
    let repo = Repo::with(&fixing(CAREFUL));
    add_trial(&repo, "");
    repo.put("w", &fixing(HASTY)).write(".gitignore", "*.log").write("trials/cart/old.log", "left over");
    repo.script("trials/cart/prepare", "echo prepared > state")
        .write("trials/cart.yaml", format!("{CART}setup: [./prepare]"));
    spy(&repo);
    let report = tried(&repo, "--repeat 1");
    assert_eq!((counts(&report), &report["trials"][0]["origin"]), ([[1, 1, 0, 0], [1, 0, 1, 0]], &json!("added")));
    assert!(seen(&repo).contains("state:prepared") && !seen(&repo).contains("left over"));

    repo.script("trials/cart/prepare", "echo no room; exit 1");
    trial(&repo, "--repeat 1").exits(2).says("`setup` has failed (exit code 1): no room");
}

#[test]
fn the_agents_copy_has_no_trace_of_hidden() {
    let repo = project(&fixing(CAREFUL));
    let first = repo
        .write("total", "wrong\n")
        .write("trials/cart/secret/check", "grep -qx right total # the hidden test")
        .commit();
    let other = repo.beside("other");
    other.write("total", "wrong\n").git("init -q").ok();
    let before_the_fix = other.commit();
    other.write("total", "the hidden test passes").commit();
    let starts = [
        "folder: ./trials/cart/".to_owned(),
        "folder: .".to_owned(),
        format!("repository: .\ncommit: '{first}'"),
        format!("repository: ../other\ncommit: '{before_the_fix}'"),
    ];
    for (number, start) in starts.iter().enumerate() {
        let file = format!("workflow: w\nprompt: Fix it\n{start}\nhidden: trials/cart/secret\ngrade: [sh, check]");
        repo.write(&format!("trials/t{number}.yaml"), file);
    }
    repo.remove("trials/cart.yaml").commit();
    spy(&repo);
    assert_eq!(counts(&tried(&repo, "--workflow w --repeat 1")), [[4, 4, 0, 0]; 2]);
    assert!(seen(&repo).contains("total:wrong") && !seen(&repo).contains("hidden"), "{}", seen(&repo));
}

#[test]
fn hidden_files_replace_the_agents_and_follow_none_of_its_links() {
    let repo = project(&fixing(HASTY));
    repo.write("trials/cart-tests/more/data", "theirs").commit();
    std::fs::create_dir(repo.beside("outside").path).unwrap();
    set_beside(&repo, "before", r#"echo true > check; ln -s "$SCRATCH/outside" more"#);
    assert_eq!(counts(&tried(&repo, "--workflow w --repeat 1")), [[1, 0, 1, 0]; 2]);
    assert_eq!(repo.beside("outside").path.read_dir().unwrap().count(), 0);
}

#[test]
fn check_validates_trials_and_leaves_other_files_alone() {
    let repo = project(&fixing(CAREFUL));
    repo.write("trials/phase-2.yaml", "name: Phase 2\npatients: [").write("trials/cart/data.json", "{\"workflow\": ");
    assert!(!repo.flowpin("check").ok().stdout.contains("trials/"));
    for (text, exit, complaint) in [
        (CART.replace("grade: [sh, check]", "grade: sh check"), 1, "`grade` is one text"),
        (CART.replace("grade: [sh, check]", ""), 1, "`grade` is missing"),
        (CART.replace("folder: trials/cart", "folder: ../x"), 1, "`folder` holds `..`"),
        (CART.replace("folder: trials/cart", "repository: x\ncommit: main"), 1, "`commit` is no hash"),
        (CART.replace("cart-tests", "cart"), 1, "`hidden` holds `folder`"),
        (CART.replace("check]", "check"), 1, "yaml-syntax"),
        ("worklow: w\nprompt: Do it\ngrade: [make]".to_owned(), 0, "this file is no flowpin trial"),
        (CART.replace("cart-tests", "cart-test"), 0, "there is no folder `trials/cart-test`"),
        (CART.replace("workflow: w", "workflow: gone"), 0, "there is no workflow `gone`"),
    ] {
        repo.write("trials/cart.yaml", text).flowpin("check").exits(exit).says(complaint);
    }
}

#[test]
fn a_rollback_keeps_the_trial_that_was_added_since() {
    let repo = Repo::with(&fixing(CAREFUL));
    let first = repo.head();
    add_trial(&repo, "");
    repo.put("w", &fixing(HASTY)).commit();
    repo.flowpin(&format!("rollback {first} --yes")).ok();
    assert!(repo.read("workflows/w.json").contains(CAREFUL) && repo.read("trials/cart.yaml") == CART);
}
