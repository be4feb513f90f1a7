//! Steps that touch the same notes at once.

use crate::replicas::database;
use crate::support::*;

const AGENTS: usize = 6;

fn save(key: &str, source: &str) -> Value {
    json!({"id": format!("save_{key}"), "type": "write-note", "key": key, "source": source})
}

fn tell(id: &str, message: &str) -> Value {
    json!({"id": id, "type": "user-notification", "message": message})
}

/// Two daemons on one store, so that no lock inside a process can pass for the answer.
struct Site {
    daemons: [Daemon; 2],
    webhook: Mock,
}

impl Site {
    fn with(workflows: &[(&str, &[Value])], flags: &str) -> Self {
        let (repo, webhook) = (Repo::empty(), Mock::start());
        for (id, nodes) in workflows {
            repo.put(id, &flow(&[&[ask("ask", "Report")], *nodes].concat()));
        }
        repo.commit();
        Self {
            daemons: [(); 2].map(|()| Daemon::start(&repo, flags, &[("FLOWPIN_NOTIFY_URL", &webhook.url)])),
            webhook,
        }
    }

    /// Each agent answers with its own word, such as `agent0`, and they take the workflows in turn.
    fn race(&self, workflows: &[&str]) {
        let gate = std::sync::Barrier::new(AGENTS);
        std::thread::scope(|scope| {
            for agent in 0..AGENTS {
                let (client, gate) = (self.daemons[agent % 2].client(), &gate);
                let step = client.start(workflows[agent % workflows.len()]);
                scope.spawn(move || {
                    gate.wait();
                    client.answer(&step, json!({"said": format!("agent{agent}")})).completes()
                });
            }
        });
    }

    fn notes(&self, arguments: Value) -> Value {
        self.daemons[0].client().call("notes", arguments).json()
    }

    fn note(&self, key: &str) -> String {
        self.notes(json!({"action": "get", "key": key}))["value"].as_str().unwrap().to_owned()
    }
}

fn no_update_is_lost(flags: &str) {
    let site = Site::with(&[("w", &[save("log", "{{note:log}} {{said}}")])], flags);
    site.notes(json!({"action": "save", "key": "log", "value": "Log:"}));
    (0..3).for_each(|_| site.race(&["w"]));
    assert_eq!(site.note("log").matches("agent").count(), 3 * AGENTS);
}

/// Each reads what the other writes. One at a time, the last writer has seen every earlier step.
fn crossed_reads_are_ordered(flags: &str) {
    let (ab, ba) = ([save("a", "{{note:b}}a")], [save("b", "{{note:a}}b")]);
    let site = Site::with(&[("ab", &ab), ("ba", &ba)], flags);
    for _ in 0..5 {
        for key in ["a", "b"] {
            site.notes(json!({"action": "save", "key": key, "value": "-"}));
        }
        site.race(&["ab", "ba"]);
        let (a, b) = (site.note("a"), site.note("b"));
        assert!(a == format!("{b}a") || b == format!("{a}b"), "{a} {b}");
    }
}

fn a_search_sees_the_note_that_another_step_has_made(flags: &str) {
    let upsert = json!({"id": "up", "type": "upsert-note", "keyTemplate": "{{said}}", "value": "x",
        "search": {"tag": "only"}, "tags": ["only"]});
    let site = Site::with(&[("w", &[upsert])], flags);
    site.race(&["w"]);
    assert_eq!(site.notes(json!({"action": "list", "tag": "only"}))["total"], 1);
}

/// The two workflows take the notes in opposite orders, with a notification in between.
fn each_notification_is_sent_once_and_is_true(flags: &str) {
    let nodes = |first: &str, second: &str| {
        let saved = |key: &str| format!("{key} is at {{{{save_{key}.writeNoteResults[0].version}}}}");
        [save(first, "x"), tell("one", &saved(first)), save(second, "x"), tell("two", &saved(second))]
    };
    let site = Site::with(&[("ab", &nodes("a", "b")), ("ba", &nodes("b", "a"))], flags);
    site.race(&["ab", "ba"]);
    let mut texts = site.webhook.messages();
    texts.sort();
    let expected = ["a", "b"].iter().flat_map(|key| (1..=AGENTS).map(move |version| format!("{key} is at {version}")));
    assert_eq!(texts, expected.collect::<Vec<_>>());
}

macro_rules! on_both_databases {
    ($($test:ident),*) => {
        mod sqlite {
            $(#[test] fn $test() { super::$test(""); })*
        }
        mod postgres {
            $(#[test] #[ignore = "needs PostgreSQL"] fn $test() {
                let (url, _turn) = super::database();
                super::$test(&format!("--database {url}"));
            })*
        }
    };
}

on_both_databases!(
    no_update_is_lost,
    crossed_reads_are_ordered,
    a_search_sees_the_note_that_another_step_has_made,
    each_notification_is_sent_once_and_is_true
);

#[test]
fn a_step_that_is_sending_holds_up_only_writers_of_notes() {
    let site = Site::with(
        &[
            ("slow", &[save("a", "{{said}}"), tell("tell", "Saved")]),
            ("other", &[ask("read", "{{note:b}}"), tell("tell", "Other")]),
        ],
        "",
    );
    let (sender, client) = (site.daemons[0].client(), site.daemons[1].client());
    site.webhook.will_be_busy("3");
    std::thread::scope(|scope| {
        let slow = scope.spawn(|| sender.answer(&sender.start("slow"), json!({"said": "first"})).completes());
        eventually("the send has begun", || site.webhook.messages().len() == 1);
        client.answer(&client.answer(&client.start("other"), json!({})), json!({})).completes();
        assert!(!slow.is_finished());
        assert_eq!(site.notes(json!({"action": "save", "key": "a", "value": "second"}))["version"], 2);
    });
    assert_eq!(site.note("a"), "second");
}
