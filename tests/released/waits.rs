//! What an earlier release had begun and not finished: a reminder, a prepared start, and a step that failed halfway.

use super::fixture::{Fixture, Store};
use crate::support::*;

const YEAR_3000: i64 = 32_503_680_000_000;

fn count_of(part: &str, chat: &Mock) -> usize {
    chat.texts().iter().filter(|text| text.contains(part)).count()
}

pub fn remind_once(store: Store<'_>) {
    // The fixture's reminder is a century away. Its time is in a column and in the body.
    let make_due = "UPDATE runs SET remind_at = 1, body = json_set(body, '$.remindAt', 1) WHERE remind_at IS NOT NULL";
    for (run, fixture) in Fixture::having("reminder") {
        let chat = Mock::start();
        let served = fixture.serve_changed(store, make_due, &[("FLOWPIN_NOTIFY_URL", &chat.url)]);
        eventually("the reminder is in the history", || served.show(&run)["history"][1]["kind"] == "reminded");
        assert_eq!(served.show(&run)["waitingFor"], "Sign the lease");
        served.finish(&run);
        assert_eq!(count_of("Sign the lease", &chat), 1);
    }
}

pub fn start_what_was_prepared(store: Store<'_>) {
    let fixtures = Fixture::all();
    let prepared: Vec<_> = fixtures.iter().filter_map(|it| Some((it, it.prepared_start()?))).collect();
    assert!(!prepared.is_empty());
    for (fixture, attempt) in prepared {
        // A reservation lasts 15 minutes, so its end is moved to either side of today.
        let serve = |until: i64| fixture.serve_changed(store, &format!("UPDATE grants SET expires_at = {until}"), &[]);
        let execute = json!({"action": "execute", "startAttemptId": attempt});
        serve(1).client("agent").call("start", execute.clone()).refuses("expired");

        let served = serve(YEAR_3000);
        let step = served.client("agent").call("start", execute.clone()).says("Errand: fetch.");
        assert_eq!(served.client("agent").call("start", execute), step);
        assert_eq!(served.show(step.id())["note"], "prepared");
        served.finish(step.id());
    }
}

pub fn repeat_a_failed_step(store: Store<'_>) {
    for (run, fixture) in Fixture::having("sent and failed") {
        let chat = Mock::start();
        let telegram = [
            ("FLOWPIN_TELEGRAM_URL", &*chat.url),
            ("FLOWPIN_TELEGRAM_TOKEN", "1:test"),
            ("FLOWPIN_TELEGRAM_CHAT", "1"),
        ];
        let served = fixture.serve_changed(store, "", &telegram);
        served.finish(&run);
        assert_eq!(count_of("Sharing", &chat), 0);
        // The same step of another run does send it.
        served.finish(served.client("agent").start("share").id());
        assert_eq!(count_of("Sharing", &chat), 1);
    }
}

#[test]
fn an_old_reminder_is_sent_when_it_is_due() {
    remind_once(Store::Sqlite);
}

#[test]
fn an_old_prepared_run_starts_until_its_reservation_ends() {
    start_what_was_prepared(Store::Sqlite);
}

#[test]
fn what_an_old_step_sent_before_it_failed_is_not_sent_again() {
    repeat_a_failed_step(Store::Sqlite);
}
