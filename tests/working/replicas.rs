//! Several workers on several daemons, through kills of both.

use super::children::planner;
use super::*;
use crate::delegating::{parent, part, project};
use crate::replicas::database;

const CHILDREN: usize = 20;

#[test]
#[ignore = "needs PostgreSQL"]
fn twenty_children_are_each_done_once_by_three_workers_on_two_replicas_through_kills() {
    let (database, _turn) = database();
    let names = ["one", "two", "three"];
    let impatient = with(part(), "/runtimePolicy/abandonAfter", json!("4s"));
    let repo = project(&parent(json!({"workers": names, "limit": 4})), &impatient);
    let token =
        |name: &str| repo.flowpin(&format!("token create {name} --scope run --database {database}")).ok().line();
    let (owner, tokens) = (token("owner"), names.map(token));
    let replica = |number: usize, address: &str| {
        let options = format!("--follow {} --database {database} --listen {address}", repo.text());
        Daemon::start(&repo.beside(&format!("replica-{number}")), &options, &[])
    };
    let mut daemons = [0, 1].map(|number| replica(number, "127.0.0.1:0"));
    let urls = daemons.each_ref().map(|daemon| daemon.url.clone());
    eventually("the first deploy", || daemons.iter().all(|daemon| daemon.client().get("/readyz").0 == 200));

    planner(&repo, "", "sleep 0.5");
    let start_worker = |number: usize| {
        let mut worker = worker(&repo, &format!("--server {}", urls[number % 2]));
        Running::start(
            worker.env("FLOWPIN_TOKEN", &tokens[number]).env("XDG_STATE_HOME", repo.beside(names[number]).path),
        )
    };
    let mut workers = [0, 1, 2].map(start_worker);
    let client = Client::new(&urls[0], Some(&owner));
    let waiting = client.answer(&client.start("w"), json!({"tasks": Vec::from_iter(1..=CHILDREN)}));

    // Each kill comes just after some agent was given a task.
    for (kill, after_tasks) in (2..CHILDREN).step_by(3).enumerate() {
        eventually("more tasks", || texts(&repo).len() >= after_tasks);
        workers[kill % 3].signal(Signal::KILL);
        workers[kill % 3] = start_worker(kill % 3);
        if kill % 2 == 1 {
            let number = kill / 2 % 2;
            daemons[number].kill();
            daemons[number] = replica(number, urls[number].trim_start_matches("http://"));
        }
    }

    let client = Client::new(&urls[1], Some(&owner));
    eventually("the parent goes on by itself", || {
        client.session("execution_context", &waiting).json()["currentNodeId"] == "review"
    });
    let in_order: String = (1..=CHILDREN).map(|task| format!("[success {task}]")).collect();
    client.session("current_step", &waiting).says(&in_order);
    let shown =
        |arguments: String| repo.flowpin(&format!("runs {arguments} --database {database} --format json")).ok().json();
    let children = shown("list --workflow part".to_owned());
    let (mut taken_over, mut owners) = (0, std::collections::BTreeSet::new());
    for child in children["executions"].as_array().unwrap() {
        let history = shown(format!("show {}", id_of(child)))["history"].clone();
        let count = |kind: &str| history.as_array().unwrap().iter().filter(|event| event["kind"] == kind).count();
        assert_eq!([count("started"), count("stepped")], [1, 1], "{history}");
        taken_over += count("claimed");
        owners.insert(child["owner"].to_string());
    }
    assert_eq!((&children["total"], owners.len()), (&json!(CHILDREN), 3));
    assert!(taken_over > 0, "no kill has hit a worker that held a child");
}
