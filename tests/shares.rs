//! No caller takes the room that the others need.

use std::io::Write;

use crate::steering::Team;
use crate::support::*;

#[test]
fn a_token_that_fills_its_share_of_requests_is_the_only_one_refused() {
    let team = Team::with(&saying("a"));
    let mut stalled = Vec::new();
    for token in [team.tokens["agent"].as_str(), "wrong"] {
        let greedy = Client::new(&team.daemon.url, Some(token));
        eventually("its share is full", || {
            let mut stream = std::net::TcpStream::connect(team.daemon.url.trim_start_matches("http://")).unwrap();
            let head = format!(
                "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: 1048576\r\n\r\n"
            );
            // The daemon may refuse this one part of the way through.
            let _ = stream.write_all(&[head.as_bytes(), &vec![b' '; (1 << 20) - 1]].concat());
            stalled.push(stream);
            greedy.get("/metrics").0 == 503
        });
        let relief = team.client("relief");
        relief.answer(&relief.start("w"), json!({"said": "x".repeat(500_000)})).says("a two");
        assert_eq!(team.client("root").get("/").0, 200);
    }
}

#[test]
fn a_names_notes_have_a_limit_and_a_prune_makes_room_but_spares_what_a_run_has_read() {
    let saving = json!({"id": "save", "type": "write-note", "key": "big", "source": "{{note:big}}"});
    let team = Team::with(&flow(&[ask("one", "Read {{note:read}}"), saving, ask("two", "Two")]));
    let (agent, relief) = (team.client("agent"), team.client("relief"));
    let save = |client: &Client, key: &str, value: &str| {
        client.call("notes", json!({"action": "save", "key": key, "value": value}))
    };
    let notes = |action: &str, key: &str| agent.call("notes", json!({"action": action, "key": key}));
    for value in ["first", "second"] {
        save(&agent, "read", value);
    }
    let step = agent.start("w").says("Read second");
    notes("delete", "read");
    let big = "x".repeat(100_000);
    let saves = (0..400).take_while(|_| !save(&agent, "big", &big).failed).count();
    assert_eq!(saves, 335);
    save(&agent, "big", &big).refuses("limit of 32 MiB");
    agent.answer(&step, json!({})).refuses("limit of 32 MiB");
    assert!(!save(&relief, "big", &big).failed && !save(&agent, "gone", "x").failed && !notes("delete", "gone").failed);

    std::thread::sleep(std::time::Duration::from_millis(1_100));
    team.flowpin("root", "runs prune --older-than 1s").ok().says("notes dropped: 337");
    team.flowpin("root", "audit").ok().says("337 old versions of notes pruned by root");
    assert!(team.repo.path.join(".git/flowpin/flowpin.db").metadata().unwrap().len() < 4 << 20);
    assert_eq!(["big", "read"].map(|key| notes("history", key).json()["total"].take()), [1, 2]);
    notes("history", "gone").refuses("no such note");
    notes("get", "read").refuses("no such note");
    agent.answer(&step, json!({})).says("Two");
    team.repo.flowpin("replay").ok();
}

#[test]
fn a_name_with_the_most_open_runs_starts_no_more_until_one_ends() {
    let team = Team::with(&flow(&[ask("one", "One")]));
    let agent = team.client("agent");
    let open = agent.start("w");
    let store = rusqlite::Connection::open(team.repo.path.join(".git/flowpin/flowpin.db")).unwrap();
    store.execute("UPDATE run_totals SET runs = 50000 WHERE owner = 'agent'", ()).unwrap();
    agent.start("w").refuses("50,000 open runs");
    team.client("relief").start("w").says("One");
    agent.answer(&open, json!({})).completes();
    agent.start("w").says("One");
}
