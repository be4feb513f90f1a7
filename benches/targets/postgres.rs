//! Steps on PostgreSQL, beside pgbench's rate for the same transaction.

use std::path::Path;
use std::process::Command;

use crate::client::{Daemon, flowpin};
use crate::generate::{history, thirty};
use crate::measure::{median, row};
use crate::steps::{agents, rate};

/// What an ordinary step writes, to copies of its tables. Each of pgbench's clients has a run of its own.
const TRANSACTION: &str = r"\set seq :seq + 1
BEGIN;
UPDATE floor_runs SET seq = :seq, updated_at = :seq, body = :run, uncounted = 1
    WHERE id = :client_id AND seq = :seq - 1;
INSERT INTO floor_events (run, seq, attempt, body, reply, changes)
    VALUES (:client_id, :seq, :seq, :event, :reply, :changes);
COMMIT;
";
const COPIES: &str = "DROP TABLE IF EXISTS floor_runs, floor_events;
CREATE TABLE floor_runs (LIKE runs INCLUDING ALL);
CREATE TABLE floor_events (LIKE events INCLUDING ALL);
INSERT INTO floor_runs (id, owner, workflow, commit_id, standing, seq, updated_at, body)
    SELECT row_number() OVER () - 1, owner, workflow, commit_id, standing, 0, 0, body FROM runs";

fn output(command: &mut Command) -> String {
    let output = command.output().expect("PostgreSQL's programs are on the PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn psql(url: &str, sql: &str) -> String {
    output(Command::new("psql").args([url, "--no-align", "--tuples-only", "--command", sql]))
}

/// With as many clients as one daemon has connections, and with the values of a real step.
fn pgbench(url: &str, scratch: &Path) -> f64 {
    psql(url, COPIES);
    std::fs::write(scratch.join("step.sql"), TRANSACTION).expect("a file");
    let mut command = Command::new("pgbench");
    command.args(["--no-vacuum", "--protocol=prepared", "--client=16", "--time=2", "--define=seq=0", "--file"]);
    command.arg(scratch.join("step.sql"));
    for (name, select) in [
        ("run", "body FROM runs ORDER BY length(body) OFFSET 32"),
        ("event", "body FROM events WHERE seq = 2"),
        ("reply", "reply FROM events WHERE seq = 2"),
        ("changes", "changes FROM events WHERE seq = 2"),
    ] {
        command.arg(format!("--define={name}={}", psql(url, &format!("SELECT {select} LIMIT 1"))));
    }
    let report = output(command.arg(url));
    let rate = report.lines().find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
    rate.expect("pgbench gives a rate")
}

pub async fn steps(scratch: &Path) {
    let Ok(server) = std::env::var("FLOWPIN_TEST_POSTGRES") else {
        return eprintln!("PostgreSQL is left out: start one with `.ci/postgres`");
    };
    let (remote, _) = history(scratch.join("remote"), &thirty(), 0);
    for (replicas, work) in [(1, "steps on PostgreSQL, one replica"), (2, "steps on PostgreSQL, two replicas")] {
        let name = format!("bench_{}_{replicas}", std::process::id());
        let (admin, url) = (format!("{server}/postgres"), format!("{server}/{name}?sslmode=disable"));
        psql(&admin, &format!("CREATE DATABASE {name}"));
        let options = ["--follow", remote.to_str().expect("a UTF-8 path"), "--database", &url];
        let replica = |index| Daemon::with_options(&scratch.join(format!("{name}_{index}")), &options);
        let daemons: Vec<_> = (0..replicas).map(replica).collect();
        daemons.iter().for_each(|it| flowpin(&remote, &["status", "--wait", "main", "--server", &it.url()]));
        let mut agents = agents(&daemons).await;
        let (mut steps, mut floor) = (Vec::new(), Vec::new());
        for _ in 0..3 {
            steps.push(rate(&mut agents, true).await);
            floor.push(pgbench(&url, scratch));
        }
        row(work, median(steps), "pgbench", median(floor), "/s");
        drop(daemons);
        psql(&admin, &format!("DROP DATABASE {name} WITH (FORCE)"));
    }
}
