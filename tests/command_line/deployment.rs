//! The commands that act on a served repository.

use super::project::{commit, project, review, shortened_review};
use super::transcript::Transcript;
use crate::support::*;

const UNKNOWN_RUN: &str = "00000000-0000-0000-0000-000000000000";

/// Plays the story on the repository's files, and again through `--server`. Both must give the one snapshot.
fn directly_and_through_the_server(name: &str, story: impl Fn(&Repo, &Client, &mut Transcript)) {
    insta::allow_duplicates! {
        for through_server in [false, true] {
            let repo = project();
            let daemon = repo.serve();
            let mut transcript = Transcript::new(&repo);
            if through_server {
                transcript.ask_server(&daemon);
            }
            story(&repo, &daemon.client(), &mut transcript);
            transcript.assert_snapshot(name);
        }
    }
}

/// Returns once the daemon has recorded the commit, so that both ways to ask see the same ledger.
fn deploy(repo: &Repo, client: &Client, subject: &str) {
    commit(repo, subject);
    client.call("list", json!({})).says("review");
}

fn start(client: &Client, transcript: &mut Transcript, workflow: &str, name: &str) -> Reply {
    let run = client.call("start", json!({"workflowId": workflow, "note": name}));
    transcript.name_run(&run, name);
    run
}

#[test]
fn status() {
    directly_and_through_the_server("status", |repo, client, transcript| {
        transcript.flowpin("status");
        transcript.flowpin("status --wait HEAD");
        deploy(repo.put("broken", &broken()), client, "Break a workflow");
        transcript.flowpin("status");
        transcript.flowpin("status --format json");
        transcript.flowpin("status --wait HEAD");
        transcript.flowpin("status --wait 0123456789abcdef --timeout 0.1");
    });
}

#[test]
fn log() {
    directly_and_through_the_server("log", |repo, client, transcript| {
        deploy(repo.put("review", &review("Inspect it all.")), client, "Reword the review");
        deploy(repo.put("broken", &broken()), client, "Break a workflow");
        deploy(repo.remove("workflows/broken.json").remove("workflows/release.json"), client, "Delete two workflows");
        deploy(repo.put("review", &review("Inspect the change.")), client, "Undo the rewording");
        transcript.flowpin("log");
        transcript.flowpin("log review --limit 2");
        transcript.flowpin("log tone --format json");
        transcript.flowpin("log --deploys");
        transcript.flowpin("log --deploys --limit 1 --format json");
        transcript.flowpin("log nothing");
    });
}

#[test]
fn rollback() {
    directly_and_through_the_server("rollback", |repo, client, transcript| {
        deploy(repo.put("review", &review("Inspect it all.")), client, "Reword the review");
        start(client, transcript, "review", "withdrawn");
        transcript.flowpin("rollback review@1.0.0 --dry-run");
        transcript.flowpin("rollback review@1.0.0 --message 'It misleads'");
        transcript.name_commit(&repo.head(), "rollback");
        transcript.flowpin("rollback review@1.0.0");
        transcript.flowpin("rollback review@7.0.0");
        repo.put("review", &review("Not committed."));
        transcript.flowpin("rollback review@1.0.1");
    });
}

#[test]
fn runs() {
    directly_and_through_the_server("runs", |_, client, transcript| {
        transcript.flowpin("runs list");
        let ended = start(client, transcript, "review", "ended");
        client.answer(&ended, json!({"faults": "two"}));
        client.answer(&client.answer(&ended, json!({"faults": 2})), json!({"said": "Two typos"})).completes();
        let open = start(client, transcript, "review", "open");
        start(client, transcript, "release", "locked");

        transcript.flowpin("runs list");
        transcript.flowpin("runs list --waiting");
        transcript.flowpin("runs list --workflow review --status completed --format json");
        transcript.flowpin("runs list --limit 1 --offset 1");
        transcript.flowpin(&format!("runs show {}", ended.id()));
        transcript.flowpin(&format!("runs show {UNKNOWN_RUN}"));
        transcript.flowpin(&format!("runs export {}", ended.id()));
        transcript.flowpin(&format!("runs cancel {} --reason 'Not now'", open.id()));
        transcript.flowpin(&format!("runs cancel {}", open.id()));
        transcript.flowpin(&format!("runs show {}", open.id()));
        transcript.flowpin("runs prune --older-than 1d");
        transcript.flowpin("runs prune --older-than 0s --dry-run");
        transcript.flowpin("runs prune --older-than 0s");
    });
}

#[test]
fn runs_migrate() {
    directly_and_through_the_server("runs-migrate", |repo, client, transcript| {
        let early = start(client, transcript, "review", "early");
        let late = start(client, transcript, "review", "late");
        client.answer(&late, json!({"faults": 2})).says("Report");
        deploy(repo.put("review", &shortened_review()).remove("tests/faults.json"), client, "Drop the report");
        transcript.flowpin("runs migrate --workflow review --dry-run");
        transcript.flowpin(&format!("runs migrate {}", early.id()));
        transcript.flowpin(&format!("runs migrate {}", early.id()));
        transcript.flowpin(&format!("runs migrate {} --format json", late.id()));
        transcript.flowpin(&format!("runs migrate {} --to 1.0.0", early.id()));
        transcript.flowpin(&format!("runs show {}", early.id()));
        transcript.flowpin("runs migrate --workflow release");
    });
}

#[test]
fn approve() {
    directly_and_through_the_server("approve", |_, client, transcript| {
        let run = start(client, transcript, "release", "locked");
        transcript.flowpin(&format!("approve {}", run.id()));
        transcript.flowpin(&format!("approve {}", run.id()));
        transcript.flowpin(&format!("runs show {}", run.id()));
        transcript.flowpin(&format!("approve {UNKNOWN_RUN}"));
    });
}

#[test]
fn token() {
    directly_and_through_the_server("token", |repo, _, transcript| {
        transcript.use_token(&repo.flowpin("token create operator --scope admin").ok().line());
        transcript.flowpin("token create agent --scope run");
        transcript.flowpin("token create agent --scope author");
        transcript.flowpin("token create 'two words' --scope run");
        transcript.flowpin("token revoke agent");
        transcript.flowpin("token revoke nobody");
        transcript.flowpin("token list");
    });
}

#[test]
fn replay() {
    directly_and_through_the_server("replay", |repo, client, transcript| {
        let run = start(client, transcript, "review", "recorded");
        client.answer(&client.answer(&run, json!({"faults": 2})), json!({})).completes();
        repo.git("switch --create shorter").ok();
        commit(repo.put("review", &shortened_review()).remove("tests/faults.json"), "Drop the report");
        transcript.flowpin("replay main");
        transcript.flowpin("replay shorter");
        transcript.flowpin("replay shorter --workflow review --format json");
        transcript.flowpin("diff main shorter --replay");
    });
}

#[test]
fn a_server_that_wants_a_token() {
    let repo = project();
    let token = repo.flowpin("token create agent --scope run").ok().line();
    let daemon = repo.serve();
    let mut transcript = Transcript::new(&repo);
    transcript.ask_server(&daemon);
    transcript.flowpin("status");
    transcript.use_token("wrong");
    transcript.flowpin("status");
    transcript.use_token(&token);
    transcript.flowpin("status");
    transcript.assert_snapshot("errors-of-access");
}

#[test]
fn push() {
    let served = project();
    let daemon = served.serve();
    let clone = served.clone_of(&daemon.git_url(), "clone");
    let mut transcript = Transcript::new(&clone);
    commit(clone.put("review", &review("Inspect it all.")), "Reword the review");
    transcript.push("origin main");
    commit(clone.put("broken", &broken()), "Break a workflow");
    transcript.push("origin main");
    transcript.push("origin HEAD:refs/tags/workflows/review/v9.0.0");
    transcript.flowpin("status");
    transcript.assert_snapshot("push");
}
