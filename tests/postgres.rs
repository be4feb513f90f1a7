//! The ways to reach PostgreSQL, and a database that stops answering. See `replicas.rs` for the server.

use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::faults::{count, counting};
use crate::replicas::{database, variable};
use crate::support::*;

fn address_in(url: &str) -> &str {
    url.split(['@', '/']).nth(3).unwrap()
}

/// Stands between a daemon and the database, and can hold back all that either side sends.
struct Relay {
    url: String,
    is_frozen: Arc<AtomicBool>,
}

impl Relay {
    /// It freezes by itself when the daemon sends `trigger`.
    fn to(url: &str, trigger: Arc<std::sync::Mutex<Option<&'static str>>>) -> Self {
        let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), address_in(url).to_owned());
        let relay =
            Self { url: url.replace(&server, &listener.local_addr().unwrap().to_string()), is_frozen: Arc::default() };
        let is_frozen = relay.is_frozen.clone();
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let far = TcpStream::connect(&server).unwrap();
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (from, to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    let (is_frozen, trigger) = (is_frozen.clone(), trigger.clone());
                    std::thread::spawn(move || pass_on(from, to, &is_frozen, &trigger));
                }
            }
        });
        relay
    }
}

fn pass_on(mut from: TcpStream, mut to: TcpStream, is_frozen: &AtomicBool, trigger: &std::sync::Mutex<Option<&str>>) {
    use std::io::{Read, Write};
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        if trigger.lock().unwrap().take_if(|it| String::from_utf8_lossy(&buffer[..length]).contains(*it)).is_some() {
            is_frozen.store(true, Ordering::Relaxed);
        }
        while is_frozen.load(Ordering::Relaxed) {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        if to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    let _ = to.shutdown(std::net::Shutdown::Both);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_daemon_that_is_cut_off_in_a_transaction_gives_up_and_blocks_no_other() {
    let ((url, _turn), repo) = (database(), Repo::with(&counting("v")));
    let trigger = Arc::new(std::sync::Mutex::new(None));
    let relay = Relay::to(&url, trigger.clone());
    let [cut_off, healthy] = [&relay.url, &url].map(|url| Daemon::start(&repo, &format!("--database {url}"), &[]));
    let step = cut_off.client().start("w");
    // The event goes in after the run's row has been locked.
    *trigger.lock().unwrap() = Some("\"kind\":\"stepped\"");
    let next = std::thread::scope(|scope| {
        scope.spawn(|| cut_off.client().answer(&step, json!({})).refuses("didn't answer within"));
        eventually("the freeze", || relay.is_frozen.load(Ordering::Relaxed));
        scope.spawn(|| assert_eq!(cut_off.client().get("/readyz").0, 503));
        healthy.client().answer(&step, json!({})).says("Your next task")
    });
    assert_eq!(count(&next), 1);
    assert!(cut_off.log().contains("didn't answer within"));

    relay.is_frozen.store(false, Ordering::Relaxed);
    eventually("it is ready again", || cut_off.client().get("/readyz").0 == 200);
    assert_eq!(cut_off.client().answer(&step, json!({})), next);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn urls_mean_what_they_mean_to_psql() {
    let ((by_address, _turn), repo) = (database(), Repo::with(&saying("a")));
    let by_name = by_address.replace("127.0.0.1", "localhost");
    let authority = variable("FLOWPIN_TEST_POSTGRES_CA");
    std::fs::copy(&authority, repo.path.join("ca.pem")).unwrap();
    // This user is let in over TLS only.
    let tls_only = by_name.replace("flowpin@", "secure@");
    for (url, query, refusal) in [
        (&by_name, "sslmode=disable", None),
        (&by_name, "sslmode=allow", None),
        (&tls_only, "sslmode=allow", None),
        (&tls_only, "sslmode=prefer", None),
        (&tls_only, "connect_timeout=5&application_name=x&sslsni=1", None),
        (&tls_only, "sslmode=disable", Some("pg_hba.conf")),
        (&tls_only, "sslmode=verify-full&sslrootcert=ca.pem", None),
        (&by_address, "sslmode=verify-ca&sslrootcert=ca.pem", None),
        (&by_address, "sslmode=verify-full&sslrootcert=ca.pem", Some("certificate")),
        (&by_name, "sslmode=verify-full", Some("certificate")),
        (&by_name, "sslmode=verify-full&sslrootcert=absent.pem", Some("absent.pem")),
    ] {
        let ran = repo.flowpin(&format!("runs list --database {url}?{query}"));
        assert_eq!(ran.code == 0, refusal.is_none(), "{query}: {ran:?}");
        ran.says(refusal.unwrap_or_default());
    }
}

fn administer(url: &str, statements: &[&str]) {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        for statement in statements {
            client.batch_execute(statement).await.unwrap();
        }
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_certificate_from_postgres_manual_gives_tls_or_says_what_it_lacks() {
    let ((url, _turn), repo) = (database(), Repo::with(&saying("a")));
    let authority = variable("FLOWPIN_TEST_POSTGRES_CA");
    let tls_only = url.replace("flowpin@127.0.0.1", "secure@localhost");
    let reload = |change: &str| administer(&url, &[change, "SELECT pg_reload_conf()", "SELECT pg_sleep(0.5)"]);
    let mut tries = Vec::new();
    for certificate in ["plain.pem", "unnamed.pem"] {
        reload(&format!("ALTER SYSTEM SET ssl_cert_file = '{}'", authority.replace("ca.pem", certificate)));
        let list = |query: &str| repo.flowpin(&format!("runs list --database {tls_only}?{query}"));
        tries.push([list("sslmode=prefer"), list(&format!("sslmode=verify-full&sslrootcert={authority}"))]);
    }
    reload("ALTER SYSTEM RESET ssl_cert_file");
    for [preferring, verifying] in tries {
        preferring.ok();
        verifying.exits(2).says("no subjectAltName");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stricter_default_isolation_fails_no_step() {
    let ((direct, _turn), repo) = (database(), Repo::with(&flow(&[ask("one", "One")])));
    let name = direct.rsplit('/').next().unwrap();
    administer(&direct, &[&format!("ALTER DATABASE {name} SET default_transaction_isolation = 'serializable'")]);
    for url in [direct.replace(address_in(&direct), &variable("FLOWPIN_TEST_PGBOUNCER")), direct.clone()] {
        let daemon = Daemon::start(&repo, &format!("--database {url}"), &[]);
        std::thread::scope(|scope| {
            for client in [(); 6].map(|()| daemon.client()) {
                scope.spawn(move || {
                    (0..10).for_each(|_| drop(client.answer(&client.start("w"), json!({})).completes()))
                });
            }
        });
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn everything_works_through_pgbouncer_in_transaction_mode() {
    let ((direct, _turn), repo) = (database(), Repo::with(&counting("v")));
    let url = direct.replace(address_in(&direct), &variable("FLOWPIN_TEST_PGBOUNCER"));
    let daemons = [(); 2].map(|()| Daemon::start(&repo, &format!("--database {url}"), &[]));
    std::thread::scope(|scope| {
        for agent in 0..6 {
            let clients = daemons.each_ref().map(Daemon::client);
            scope.spawn(move || {
                let mut step = clients[0].start("w");
                for number in 1..=10 {
                    step = clients[number % 2].answer(&step, json!({})).says("Your next task");
                    assert_eq!(count(&step), number);
                }
                clients[1].call("notes", json!({"action": "save", "key": format!("k{agent}"), "value": "v"})).says("1");
            });
        }
    });
    assert_eq!(repo.flowpin(&format!("runs list --format json --database {url}")).ok().json()["total"], 6);
}
