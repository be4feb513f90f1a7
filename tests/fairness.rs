//! Slow work holds up nobody who doesn't need its result.

use crate::faults::STARVED;
use crate::support::*;

#[test]
fn a_step_waits_only_for_a_deploy_that_changes_its_live_playbooks() {
    let repo = Repo::empty();
    let reading = |id: &str| ask(id, &format!("{id}: {{{{playbook:p}}}}"));
    repo.put("w", &flow(&["one", "two", "three"].map(reading))).put("other", &saying("a"));
    repo.write("playbooks/p.md", "old").commit();
    let daemon = repo.serve();
    let client = daemon.client();
    let pinned = client.start("w@1.0.0");
    let live = client.start("w");

    // A deploy needs this lock to write its tags, so it can't end while the test holds it.
    let lock = std::fs::File::open(repo.path.join(".git/flowpin/lock")).unwrap();
    lock.lock().unwrap();
    let stuck = repo.put("other", &saying("b")).commit();
    eventually("the deploy has begun", || daemon.log().contains(&stuck[..12]));
    let live = client.answer(&live, json!({})).says("two: old");
    repo.write("playbooks/p.md", "new").commit();
    client.answer(&pinned, json!({})).says("two: old");
    client.session("execution_context", &live).says("two");

    std::thread::scope(|scope| {
        scope.spawn(|| client.answer(&live, json!({})).says("three: new"));
        drop(lock);
    });
}

#[test]
fn a_large_diff_stops_no_other_request() {
    let large = |text: &str| {
        let prose = |node: usize| (0..60).map(|word| format!("{text}{} ", word * node % 97)).collect::<String>();
        flow(&(0..400).map(|node| ask(&format!("n{node}"), &prose(node))).collect::<Vec<_>>())
    };
    let repo = Repo::with(&large("a"));
    repo.put("w", &large("b")).commit();
    let daemon = Daemon::start(&repo, "", &[("TOKIO_WORKER_THREADS", "1")]);
    let client = daemon.client();
    for action in ["diff", "validate"] {
        let arguments = json!({"action": action, "workflowId": "w@1.0.0"});
        let (reply, probes) = daemon.call_while("manage", arguments, || assert_eq!(client.get("/healthz").0, 200));
        assert!(!reply.failed, "{reply:?}");
        assert!(probes > STARVED, "{action}: {probes}");
    }
}
