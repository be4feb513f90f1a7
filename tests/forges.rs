//! The daemon on a forge: one story, on a real Gitea and on mocks of GitHub and GitLab.

mod approvals;
mod gitea;
mod gitlab;
mod imports;
mod mock;
mod pipelines;
mod statuses;
mod story;
mod trials;
mod verdicts;
mod webhooks;

use self::mock::{Flavor, MockForge};
use self::story::{FILE, Forge, Team};
use crate::support::*;

#[test]
#[ignore = "needs `gitea` on the PATH"]
fn the_story_on_gitea() {
    story::tell(&gitea::Gitea::start());
}

#[test]
#[ignore = "needs `gitea` on the PATH"]
fn a_run_waits_for_a_status_on_gitea() {
    statuses::tell(&gitea::Gitea::start());
}

#[test]
#[ignore = "needs `gitea` on the PATH"]
fn a_trial_reaches_its_pull_request_on_gitea() {
    trials::tell(&gitea::Gitea::start());
}

#[test]
#[ignore = "needs `gitea` on the PATH"]
fn an_authors_own_approval_is_not_enough_on_gitea() {
    approvals::tell(&gitea::Gitea::start());
}

#[test]
fn an_authors_own_approval_is_not_enough_on_github() {
    approvals::tell(&MockForge::start(Flavor::Github));
}

#[test]
fn an_author_is_followed_to_a_new_login() {
    let forge = MockForge::start(Flavor::Github);
    let team = Team::on(&forge);
    let token = team.mirror.flowpin("token create renamed --scope author").ok().line();
    let edit = json!({"action": "edit", "workflowId": "w", "changes": {"metadata": {"name": "Other"}}});
    let proposed = Client::new(&team.daemon.url, Some(&token)).call("manage", edit).json();
    assert!(team.status_becomes(proposed["commit"].as_str().unwrap(), "pending").contains("waits for an approval"));
    assert!(forge.comments(1)[0].contains("other than `acme`"));
}

#[test]
fn an_authors_own_approval_is_not_enough_on_gitlab() {
    approvals::tell(&MockForge::start(Flavor::Gitlab));
}

#[test]
fn a_trial_reaches_its_pull_request_on_github() {
    trials::tell(&MockForge::start(Flavor::Github));
}

#[test]
fn a_run_waits_for_a_status_on_gitlab() {
    statuses::tell(&MockForge::start(Flavor::Gitlab));
}

#[test]
fn a_run_waits_for_a_status_on_github() {
    statuses::tell(&MockForge::start(Flavor::Github));
}

#[test]
fn a_run_waits_for_githubs_check_runs_and_one_suite_hides_no_other() {
    let forge = MockForge::start(Flavor::Github);
    let mut builds = statuses::Builds::on(&forge);
    for (runs, expected) in [
        (
            [(1, "build", None), (1, "lint", Some("success")), (1, "docs", Some("failure"))],
            "So far: `build` pending, `lint` passed",
        ),
        ([(1, "build", Some("success")), (1, "docs", None), (2, "lint", Some("success"))], "Evidence: confirmed"),
        (
            [(1, "build", Some("skipped")), (1, "docs", None), (1, "lint", Some("neutral"))],
            "`ci` failed: `build` skipped",
        ),
        (
            [(1, "build", Some("failure")), (2, "build", Some("success")), (2, "lint", Some("success"))],
            "`ci` failed: `build` failed",
        ),
    ] {
        let (run, commit) = builds.start("w");
        forge.add_check_runs(&commit, &runs);
        builds.comes_to_say(&run, expected);
    }
    forge.set_down(true);
    let (run, commit) = builds.start("w");
    builds.comes_to_say(&run, "no answer from the forge (GitHub answered 502");
    forge.report(&commit, "lint", "success");
    forge.add_check_runs(&commit, &[(1, "build", Some("success"))]);
    forge.set_down(false);
    builds.comes_to_say(&run, "Evidence: confirmed");
}

fn the_story_on_a_mock(flavor: Flavor) {
    let forge = MockForge::start(flavor);
    forge.limit_the_next_request();
    story::tell(&forge);
    let counts = forge.counts();
    assert_eq!((counts.limited, counts.during_a_limit), (1, 0));
    assert!(counts.later_pages > 0);
    assert!(flavor == Flavor::Gitlab || counts.unchanged_pages > 0);
}

#[test]
fn the_story_on_github() {
    the_story_on_a_mock(Flavor::Github);
}

#[test]
fn the_story_on_gitlab() {
    the_story_on_a_mock(Flavor::Gitlab);
}

#[test]
fn a_forge_that_is_down_delays_nothing_and_is_caught_up_afterwards() {
    let forge = MockForge::start(Flavor::Gitlab);
    let team = Team::on(&forge);
    forge.set_down(true);
    let number = team.request("change", &saying("third"));
    forge.merge(number);
    eventually("the merge deploys", || team.daemon.client().start("w").text.contains("third one"));
    let reply = team.propose("later").says("could not be opened yet").says("[secret]").json();
    eventually("the status says why", || {
        team.mirror.flowpin("status").stdout.contains("Forge:    GitLab answered 502")
    });

    forge.set_down(false);
    eventually("the pull request is opened", || forge.request_of("proposals/later").is_some());
    team.status_becomes(reply["commit"].as_str().unwrap(), "success");
    assert!(!team.daemon.log().contains(forge.token()));

    // One that a person closes stays closed, also when the next review has been done.
    forge.change(forge.request_of("proposals/later").unwrap().0, false, "master");
    team.request("next", &saying("fourth"));
    team.status_becomes(&team.clone.head(), "success");
    assert_eq!(forge.request_of("proposals/later"), None);
}

#[test]
fn a_request_is_judged_as_it_would_merge_and_again_when_its_base_moves() {
    let forge = MockForge::start(Flavor::Gitlab);
    let team = Team::on(&forge);
    team.clone.write("tools/agents/playbooks/p.md", "Rules\n");
    forge.merge(team.request("playbook", &saying("second")));

    let uses = team.request("uses", &with(saying("second"), "/nodes/1/directive", json!("{{playbook:p}}")));
    let head = team.clone.head();
    team.status_becomes(&head, "success");
    team.branch("removes").remove("tools/agents/playbooks/p.md");
    forge.merge(team.open("removes"));
    assert!(team.status_becomes(&head, "failure").contains("playbook"));

    forge.merge(team.request("rewords", &saying("other")));
    eventually("the conflict is told", || forge.comments(uses).iter().any(|text| text.contains("Conflicts with")));
    assert_eq!(forge.comments(uses).len(), 1);
}

#[test]
fn a_forks_request_is_checked_and_learns_nothing_of_real_runs() {
    let forge = MockForge::start(Flavor::Github);
    let team = Team::on(&forge);
    team.daemon.client().start("w").says("second one");
    team.branch("theirs").write(FILE, saying("@everyone </pre>\n/merge").to_string()).commit();
    let number = forge.open_from_a_fork(&team.clone);
    team.status_becomes(&team.clone.head(), "success");
    let comment = &forge.comments(number)[0];
    assert!(comment.contains("not on a fork's") && !comment.contains("the same path"), "{comment}");
    assert!(!comment.contains("@everyone") && !comment.contains("\n/merge"), "{comment}");

    forge.change(number, false, "master");
    eventually("its commit is let go", || !team.mirror.git("for-each-ref").stdout.contains("/pulls/"));
}

#[test]
fn a_forge_needs_its_token_and_an_address() {
    let serve = |variables: &[(&str, &str)]| {
        let folder = Repo::nowhere();
        let arguments = "serve --listen 127.0.0.1:0 --repo m.git --follow /acme/a.git --forge gitea".split(' ');
        run(command(BINARY, &folder.path).args(arguments).envs(variables.iter().copied())).exits(2)
    };
    serve(&[]).says("set FLOWPIN_FORGE_TOKEN");
    serve(&[("FLOWPIN_FORGE_TOKEN", "t")]).says("pass `--forge-url`");
}

#[test]
fn a_forks_pull_request_past_a_limit_gets_a_red_status_that_names_it() {
    let forge = MockForge::start(Flavor::Github);
    let team = Team::on(&forge);
    crate::limits::write_endless_scenario(team.branch("laps"), "tools/agents/");
    let laps = team.clone.commit();
    forge.open_from_a_fork(&team.clone);

    // Each of 30 trees names the one before it twice.
    let bomb = r#"t=$(git rev-parse HEAD:tools/agents/workflows)
        for _ in $(seq 30); do t=$(printf '040000 tree %s\ta\n040000 tree %s\tb\n' $t $t | git mktree); done
        top=$( (git ls-tree HEAD; printf '040000 tree %s\tbomb\n' $t) | git mktree)
        git update-ref HEAD $(git commit-tree -p HEAD -m Bomb $top)"#;
    run(command("sh", &team.clone.path).args(["-ec", bomb])).ok();
    forge.open_from_a_fork(&team.clone);
    assert!(team.status_becomes(&team.clone.head(), "failure").contains("limit of 200,000"));
    assert!(team.status_becomes(&laps, "failure").contains("units of work"));
}
