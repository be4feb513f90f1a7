//! A run that goes round a delegate node. Each child has to be claimed and done once, however often its calls are sent.

use fastrand::Rng;

use super::daemon::{Served, at_once};
use super::journal::Totals;
use super::project::{CHILDREN_PER_LAP, FOREMAN};
use crate::support::*;

pub struct Crew {
    random: Rng,
    parent: Reply,
    /// The children whose answer has been acknowledged.
    done: usize,
    /// The step of the child whose claim has been.
    held: Option<Reply>,
    is_cut_off: bool,
}

impl Crew {
    pub fn join(client: &Client, random: Rng) -> Self {
        Self { random, parent: client.start(FOREMAN).says("child runs"), done: 0, held: None, is_cut_off: false }
    }

    fn send(&mut self, daemons: &[Served; 2], tool: &str, arguments: &Value) -> Option<Vec<Reply>> {
        let targets = self.random.choice([&daemons[..1], &daemons[1..], &daemons[..]]).unwrap();
        at_once(targets, |daemon| daemon.client.try_call(tool, arguments.clone())).into_iter().collect()
    }

    /// Does the next child, or goes on with the one that was cut off. Between two laps there may be none to claim.
    pub fn do_a_child(&mut self, daemons: &[Served; 2], totals: &Totals) -> Option<()> {
        let number = self.done.to_string();
        self.is_cut_off = true;
        if self.held.is_none() {
            let claim = json!({"action": "claim", "executionId": self.parent.id(), "idempotencyKey": format!("child {number}")});
            let replies = self.send(daemons, "session", &claim)?;
            let (refused, taken): (Vec<_>, Vec<_>) = replies.into_iter().partition(|reply| reply.failed);
            refused.into_iter().for_each(|reply| drop(reply.refuses("nothing-to-claim")));
            assert!(taken.iter().all(|reply| reply.id() == taken[0].id()), "one claim has taken two children");
            self.held = taken.into_iter().next();
        }
        if let Some(child) = self.held.clone() {
            let (lap, item) = (self.done / CHILDREN_PER_LAP, self.done % CHILDREN_PER_LAP);
            assert_eq!(child.task(), format!("{lap}.{item}"), "a child wasn't claimed exactly once");
            for reply in self.send(daemons, "step", &child.answer(json!({"said": number})))? {
                // It may have been pruned since an earlier try ended it.
                assert!(
                    reply.text.contains("completed successfully") || reply.text.contains("run-not-found"),
                    "{reply:?}"
                );
            }
            (self.done, self.held) = (self.done + 1, None);
            totals.children.add(true);
        }
        self.is_cut_off = false;
        Some(())
    }

    pub fn check_after_the_kill(&mut self, daemons: &[Served; 2], totals: &Totals) {
        if self.is_cut_off {
            self.do_a_child(daemons, totals).expect("the daemon answers");
        }
        let (laps, mut shown) = (self.done / CHILDREN_PER_LAP, Value::Null);
        eventually("the parent goes on with no call of its agent's", || {
            shown = daemons[0].ask_with("run", &json!({"id": self.parent.id()}));
            shown["variables"]["laps"] == laps
        });
        let conclusions =
            shown["history"].as_array().unwrap().iter().filter_map(|entry| entry["conclusions"].as_array());
        let results = conclusions.flatten().flat_map(|it| it["children"]["results"].as_array().unwrap());
        let said: Vec<&str> = results.map(|result| result["output"]["said"].as_str().unwrap()).collect();
        let expected: Vec<String> = (0..laps * CHILDREN_PER_LAP).map(|number| number.to_string()).collect();
        assert_eq!(said, expected, "the parent didn't get each result once, in order");
    }
}
