//! Several daemons on one PostgreSQL. `.ci/run` starts a server and sets the variables that these need.

use std::sync::{Mutex, MutexGuard};

use crate::faults::{count, counting};
use crate::following::{forge, publish};
use crate::support::*;

pub fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; see .ci/run"))
}

/// A new database's URL. One test restarts the server, so they take turns.
pub fn database() -> (String, MutexGuard<'static, ()>) {
    static SERVER: Mutex<()> = Mutex::new(());
    let turn = SERVER.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    let (server, name) = (variable("FLOWPIN_TEST_POSTGRES"), format!("test_{}", uuid::Uuid::new_v4().simple()));
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (client, connection) =
            tokio_postgres::connect(&format!("{server}/postgres"), tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
    });
    (format!("{server}/{name}"), turn)
}

fn replica(name: &str, remote: &Repo, database: &str, poll: &str) -> Daemon {
    let daemon = Daemon::start(
        &remote.beside(name),
        &format!("--follow {} --poll {poll} --database {database}", remote.text()),
        &[],
    );
    eventually("the first fetch", || {
        remote.beside(name).path.join("flowpin/follow.json").exists() && daemon.client().get("/readyz").0 == 200
    });
    daemon
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_run_alternates_between_replicas_through_a_kill_and_a_database_restart() {
    let ((database, _turn), (remote, _work)) = (database(), forge(&counting("v")));
    let mut daemons = vec![replica("one", &remote, &database, "0.2"), replica("two", &remote, &database, "0.2")];
    let mut step = daemons[0].client().start("w");
    for number in 1..=30 {
        match number {
            10 => drop(daemons.remove(0)),
            15 => daemons.push(replica("one", &remote, &database, "0.2")),
            20 => drop(
                run(std::process::Command::new("sh").args(["-c", &variable("FLOWPIN_TEST_POSTGRES_RESTART")])).ok(),
            ),
            _ => {}
        }
        let (client, mut next) = (daemons[number % daemons.len()].client(), step.clone());
        eventually("the step", || {
            next = client.answer(&step, json!({}));
            !next.failed
        });
        assert_eq!(count(&next), number);
        step = next;
    }
    assert_eq!(daemons[1].client().kinds(&step).len(), 31);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn replicas_agree_on_versions_and_one_that_lags_moves_nothing_back() {
    let ((database, _turn), (remote, work)) = (database(), forge(&saying("a")));
    let stale = remote.clone_of(&format!("--bare {}", remote.text()), "stale.git");
    let (quick, lagging) =
        (replica("quick", &remote, &database, "0.1"), replica("lagging", &remote, &database, "3600"));
    let deploy = |text: &str| {
        publish(&work, &saying(text));
        eventually(text, || quick.client().start("w").task() == format!("{text} one"));
    };
    deploy("dropped");
    let run = lagging.client().start("w").says("dropped one");
    work.git("reset -q --hard HEAD~").ok();
    deploy("c");
    remote.git("gc -q --prune=now").ok();

    drop(lagging);
    let others = [
        replica("lagging", &remote, &database, "3600"),
        replica("new", &remote, &database, "0.1"),
        replica("behind", &stale, &database, "0.1"),
    ];
    for daemon in others.iter().chain([&quick]) {
        assert_eq!(daemon.client().start("w").says("c one").version(), "1.0.2");
        daemon.client().answer(&run, json!({})).says("dropped two");
        daemon.client().start("w@1.0.1").says("dropped one");
    }
    // A real force-push back is no lag.
    work.git("push -q --force origin HEAD~:main").ok();
    eventually("the rewind", || others[2].client().start("w").version() == "1.0.0");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_sqlite_store_moves_to_postgres_over_tls() {
    let ((database, _turn), repo) = (database(), Repo::with(&saying("a")));
    let token = repo.flowpin("token create ci --scope run").ok().line();
    let daemon = repo.serve();
    let step = Client::new(&daemon.url, Some(&token)).start("w");
    drop(daemon);
    let (secure, authority) = (
        format!("{}?sslmode=require", database.replace("127.0.0.1", "localhost")),
        variable("FLOWPIN_TEST_POSTGRES_CA"),
    );
    repo.flowpin(&format!("store copy {secure}")).exits(2).says("certificate");
    run(command(BINARY, &repo.path).args(["store", "copy", &secure]).env("SSL_CERT_FILE", &authority)).ok();

    let daemon = Daemon::start(&repo, "", &[("FLOWPIN_DATABASE", &secure), ("SSL_CERT_FILE", &authority)]);
    Client::new(&daemon.url, Some(&token)).answer(&step, json!({})).says("a two");
    repo.flowpin("runs list").exits(2).says("--database");
}
