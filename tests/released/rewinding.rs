//! Old runs, taken back to the tasks that they had before the upgrade.

use super::fixture::{Fixture, OldRun, Served, Store};
use crate::support::*;

fn rewind_to_each_task(served: &Served<'_>, run: &OldRun) {
    // The newest first, since a rewind undoes the tasks after its own.
    for task in run.tasks.iter().rev() {
        let place = format!("{}: `{}` at entry {}", served.fixture.folder.display(), run.case, task.seq);
        let (status, reply) = served.api("admin", "rewind", &json!({"id": run.id, "to": task.seq}));
        assert_eq!(status, 200, "{place}: {reply}");
        let mut shown = served.show(&run.id);
        // Format 1 stored no decision under a lock's id. A rewind may add it from the history.
        if run.case == "notified" && task.variables["gate"].is_null() {
            shown["variables"].as_object_mut().unwrap().remove("gate");
        }
        assert_eq!(shown["currentNodeId"], task.node, "{place}");
        assert_eq!(shown["variables"], task.variables, "{place}");
        served.finish(&run.id);
    }
}

fn refuse_and_go_on(served: &Served<'_>, run: &OldRun) {
    let before = served.show(&run.id);
    let (status, reply) = served.api("admin", "rewind", &json!({"id": run.id, "to": run.tasks[0].seq}));
    assert_ne!(status, 200, "{reply}");
    let lost_commit = &before["history"][0]["commit"].as_str().unwrap()[..7];
    assert!(reply["error"]["message"].as_str().unwrap().contains(lost_commit), "it doesn't say why: {reply}");
    assert_eq!(served.show(&run.id), before);
    served.finish(&run.id);
}

pub fn rewind_every_run(store: Store<'_>) {
    for fixture in Fixture::all() {
        let served = fixture.serve(store);
        assert_eq!(served.json(&["runs", "list"])["total"], fixture.runs.len());
        for run in &fixture.runs {
            assert!(!run.tasks.is_empty(), "`{}` has no tasks", run.case);
            if run.can_be_rewound { rewind_to_each_task(&served, run) } else { refuse_and_go_on(&served, run) }
        }
    }
}

#[test]
fn an_old_run_goes_back_to_each_of_its_tasks_and_on_from_there_or_says_why_not() {
    rewind_every_run(Store::Sqlite);
}

#[test]
fn an_old_run_whose_answers_no_longer_give_its_values_is_not_rewound_to_other_ones() {
    for (run, fixture) in Fixture::having("notes") {
        let other_answer = format!("UPDATE events SET body = replace(body, 'enough', 'plenty') WHERE run = '{run}'");
        let served = fixture.serve_changed(Store::Sqlite, &other_answer, &[]);
        let (_, reply) = served.api("admin", "rewind", &json!({"id": run, "to": 1}));
        assert!(reply["error"]["message"].as_str().unwrap().contains("other values than the run has"), "{reply}");
        served.finish(&run);
    }
}
