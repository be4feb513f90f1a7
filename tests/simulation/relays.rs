//! A run that goes round a command, a signal and a timer. Each lap has to happen once, however often its calls are sent.

use fastrand::Rng;

use super::daemon::{Served, at_once};
use super::journal::Totals;
use super::project::RELAY;
use crate::support::*;

pub struct Relay {
    random: Rng,
    run: Reply,
    /// The laps whose report and signal have both been acknowledged.
    laps: usize,
    /// The path of the command's URL in the lap that has begun, and whether its signal goes first.
    begun: Option<(String, bool)>,
}

impl Relay {
    pub fn join(client: &Client, random: Rng) -> Self {
        Self { random, run: client.start(RELAY).says("flowpin exec"), laps: 0, begun: None }
    }

    /// Sends the calls of the lap that was cut off again, or else those of the next, once the timer has brought the run there.
    pub fn go_round(&mut self, daemons: &[Served; 2], totals: &Totals) -> Option<()> {
        let lap = self.laps.to_string();
        if self.begun.is_none() {
            let resume = json!({"action": "current_step", "executionId": self.run.id()});
            let step = daemons[self.random.usize(..2)].client.try_call("session", resume)?.says("Your next task");
            if !step.text.contains("flowpin exec") {
                return Some(());
            }
            assert_eq!(step.exec_words().last(), Some(&lap), "a lap didn't happen exactly once");
            let url = step.exec_url();
            self.begun = Some((url[url.find("/exec/").unwrap()..].to_owned(), self.random.bool()));
        }
        let (path, is_early) = self.begun.clone()?;
        let report = json!({"id": lap, "words": ["echo", lap], "report": {"exitCode": 0}});
        let mut calls = [(&*path, report), ("/api/signal", json!({"id": self.run.id(), "name": "go", "data": lap}))];
        calls.rotate_left(is_early.into());
        for (path, body) in calls {
            let targets = self.random.choice([&daemons[..1], &daemons[1..], &daemons[..]]).unwrap();
            for reply in
                at_once(targets, |daemon| daemon.pipeline.try_http("POST", path, &[], body.to_string().as_bytes()))
            {
                let (status, text) = reply?;
                assert_eq!(status, 200, "{body} is refused: {}", String::from_utf8_lossy(&text));
            }
        }
        (self.laps, self.begun) = (self.laps + 1, None);
        totals.laps.add(true);
        Some(())
    }

    pub fn check_after_the_kill(&mut self, daemons: &[Served; 2], totals: &Totals) {
        if self.begun.is_some() {
            self.go_round(daemons, totals).expect("the daemon answers");
        }
        let mut shown = Value::Null;
        eventually("the timer ends the lap with no call of the agent's", || {
            shown = daemons[0].ask_with("run", &json!({"id": self.run.id()}));
            shown["currentNodeId"] == "check" && shown["variables"]["laps"] == self.laps
        });
        let history = shown["history"].as_array().unwrap();
        let conclusions = history.iter().filter_map(|entry| entry["conclusions"].as_array()).flatten();
        let nodes: Vec<&str> = conclusions.map(|it| it["node"].as_str().unwrap()).collect();
        assert_eq!(
            nodes,
            ["check", "live", "rest"].repeat(self.laps),
            "a result, a signal or a deadline didn't count once"
        );
        let count = |kind: &str| history.iter().filter(|entry| entry["kind"] == kind).count();
        assert_eq!(
            [count("executed"), count("signalled")],
            [self.laps; 2],
            "a call that was sent again is stored again"
        );
    }
}
