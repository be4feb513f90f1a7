//! What earlier releases stored, against this one. `tests/fixtures/README.md` describes the fixtures.

mod fixture;
mod likeness;
mod recording;
mod rewinding;
mod server;
mod waits;

use self::fixture::{Fixture, Store};
use self::server::PostgresServer;
use crate::support::*;

fn replay(recording: &str, store: Store<'_>) {
    for fixture in Fixture::all() {
        fixture.serve(store).replay(recording);
    }
}

fn finish_every_run(store: Store<'_>) {
    for fixture in Fixture::all() {
        let served = fixture.serve(store);
        let open_runs = || served.json(&["runs", "list", "--status", "running"])["executions"].take();
        assert_ne!(open_runs(), json!([]));
        served.replay("finishing");
        // The recording leaves a run at a lock that it only came to on the way.
        for run in open_runs().as_array().unwrap() {
            assert!(run["lock"].is_object(), "{run}");
            served.finish(run["executionId"].as_str().unwrap());
        }
        assert_eq!(open_runs(), json!([]));
    }
}

fn repeat_calls(store: Store<'_>) {
    for fixture in Fixture::all() {
        let served = fixture.serve(store);
        let runs = || {
            let still = fixture.runs.iter().filter(|run| !run.is_decided).map(|run| served.show(&run.id));
            (served.json(&["runs", "list"])["total"].take(), still.collect::<Vec<_>>())
        };
        let before = runs();
        served.replay("repeats");
        assert_eq!(runs(), before, "a repeated call changed a run, or started one");
    }
}

fn open_without_releasing(store: Store<'_>) {
    for fixture in Fixture::all() {
        let refs = |repo: &Repo| repo.git("for-each-ref").ok().stdout;
        let served = fixture.serve(store);
        served.flowpin(&["status", "--wait", "main"]).ok();
        assert_eq!(refs(&served.repo), refs(&fixture.restore()));

        // The next commit is compared with the stored digests, so it would release whatever is now digested otherwise.
        let releases = || served.json(&["log"]);
        let before = releases();
        served.repo.write("README.md", "No workflow changes.").commit();
        served.flowpin(&["status", "--wait", "main"]).ok();
        assert_eq!(releases(), before);
    }
}

/// The recordings that need no checks beyond their own responses.
const OUTPUTS: [&str; 5] = ["command-reads", "command-writes", "operations", "tool-reads", "tool-writes"];

#[test]
fn all_that_was_stored_is_still_there() {
    for recording in OUTPUTS {
        replay(recording, Store::Sqlite);
    }
}

#[test]
fn old_tokens_keep_their_scopes_and_a_revoked_one_stays_revoked() {
    replay("tokens", Store::Sqlite);
}

#[test]
fn every_open_run_finishes() {
    finish_every_run(Store::Sqlite);
}

#[test]
fn used_attempt_ids_and_idempotency_keys_get_their_stored_replies() {
    repeat_calls(Store::Sqlite);
}

#[test]
fn the_figures_cover_every_old_run() {
    for fixture in Fixture::all() {
        let served = fixture.serve(Store::Sqlite);
        let runs = served.json(&["runs", "list", "--limit", "1000"]);
        // The figures of the runs on a channel include pruned ones, and a recording has those.
        let is_comparable = |run: &&Value| run["preview"] != true && run["channel"].is_null();
        let real = || runs["executions"].as_array().unwrap().iter().filter(is_comparable);
        assert!(real().count() > 5);
        for run in real() {
            let workflow = run["workflowId"].as_str().unwrap();
            let stats = served.json(&["stats", workflow]);
            let figures =
                stats["versions"].as_array().unwrap().iter().find(|it| it["version"] == run["version"]).unwrap();
            let alike = real().filter(|it| ["workflowId", "version", "status"].iter().all(|key| it[key] == run[key]));
            let key = match run["status"].as_str().unwrap() {
                "running" => "open",
                "completed" => "succeeded",
                other => other,
            };
            assert_eq!(figures[key], alike.count(), "{workflow} {key}");
        }
    }
}

#[test]
fn a_prune_gives_the_space_of_old_runs_back() {
    for fixture in Fixture::all() {
        let served = fixture.serve(Store::Sqlite);
        served.json(&["runs", "cancel", "--idle", "0s"]);
        let store = rusqlite::Connection::open(served.repo.path.join(".git/flowpin/flowpin.db")).unwrap();
        let pages = || store.query_row("PRAGMA page_count", (), |row| row.get::<_, i64>(0)).unwrap();
        let before = pages();
        served.json(&["runs", "prune", "--older-than", "0s"]);
        assert!(pages() < before, "{}", fixture.folder.display());
    }
}

#[test]
fn opening_an_old_repository_releases_nothing() {
    open_without_releasing(Store::Sqlite);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_same_holds_after_store_copy() {
    let server = PostgresServer::start();
    let store = Store::CopiedTo(&server);
    for recording in OUTPUTS {
        replay(recording, store);
    }
    replay("tokens", store);
    finish_every_run(store);
    repeat_calls(store);
    rewinding::rewind_every_run(store);
    audit_every_act(store);
    waits::remind_once(store);
    waits::start_what_was_prepared(store);
    waits::repeat_a_failed_step(store);
    open_without_releasing(store);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn old_runs_on_postgres_go_on_and_are_rewound() {
    let server = PostgresServer::start();
    let store = Store::OldOn(&server);
    replay("tool-reads", store);
    finish_every_run(store);
    rewinding::rewind_every_run(store);
}

#[test]
fn a_fresh_clone_gets_the_same_tag_objects() {
    for fixture in Fixture::all() {
        let original = fixture.restore();
        let clone = original.clone_of(&format!("--no-tags --single-branch {}", original.text()), "clone");
        assert_eq!(clone.git("tag").ok().stdout, "");

        let _daemon = clone.serve();
        let names = fixture.tags_from_history();
        assert_eq!(clone.git("tag").ok().stdout.lines().collect::<Vec<_>>(), names);
        for name in names {
            let object = |repo: &Repo| repo.git(&format!("cat-file tag {name}")).ok().stdout;
            assert_eq!(object(&clone), object(&original));
        }
    }
}

#[test]
fn missing_tags_are_written_again_from_the_old_ledger() {
    for fixture in Fixture::all() {
        let repo = fixture.restore();
        let tags = || repo.git("for-each-ref refs/tags").ok().stdout;
        let before = tags();
        for name in repo.git("tag").ok().stdout.lines() {
            repo.git(&format!("tag --delete {name}")).ok();
        }

        let _daemon = repo.serve();
        assert_eq!(tags(), before);
    }
}

fn audit_every_act(store: Store<'_>) {
    const ACTS: [&str; 6] = ["approved", "declined", "rewound", "assigned", "stopped", "migrated"];
    for fixture in Fixture::all() {
        let served = fixture.serve(store);
        let audit = served.json(&["audit"]);
        for run in &fixture.runs {
            let shown = served.show(&run.id);
            let kinds = shown["history"].as_array().unwrap().iter().map(|entry| entry["kind"].as_str().unwrap());
            let entries = audit["entries"].as_array().unwrap().iter().filter(|entry| entry["executionId"] == run.id);
            let audited: Vec<_> = entries.map(|entry| entry["kind"].as_str().unwrap()).collect();
            for act in kinds.filter(|kind| ACTS.contains(kind)) {
                assert!(audited.contains(&act), "`{}` was {act}, and the audit has {audited:?}", run.case);
            }
        }
    }
}

#[test]
fn what_people_did_to_old_runs_is_in_the_audit() {
    audit_every_act(Store::Sqlite);
}

#[test]
fn the_agent_of_an_old_stopped_run_learns_who_stopped_it() {
    for (run, fixture) in Fixture::having("stopped") {
        let served = fixture.serve(Store::Sqlite);
        served.client("agent").call("step", json!({"processId": run})).refuses("agent stopped it: No longer needed");
    }
}
