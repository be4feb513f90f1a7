//! The model of one run of [`LAUNCH`](super::project::LAUNCH): where each entry of its history has to leave it.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    Answer,
    Approve,
    Decline,
    /// To this entry.
    Rewind(u64),
    Prune,
}

/// A run as it came to a task or a lock.
#[derive(Clone)]
struct Place {
    node: &'static str,
    /// How often `plan` was answered, and the last of those answers.
    plans: u64,
    plan: Value,
    /// All its variables, if anyone has looked at the run while it stood here.
    variables: Option<Value>,
}

pub struct Course {
    /// The run when it was last looked at.
    pub shown: Value,
    /// By the entry that led there, without those that a rewind has undone. The run stands at the last.
    places: BTreeMap<u64, Place>,
    status: &'static str,
    decided_locks: HashSet<String>,
    /// The decision that the run has yet to act on, with its word.
    decision: Option<(Act, String)>,
    /// The words of the decisions that it has moved on from. A rewind may come between a decision and that.
    pub acted_on: HashSet<String>,
    /// The attempt id of the lock at which the agent last heard of the run, if that has been decided since.
    held_attempt: Option<Value>,
}

impl fmt::Display for Course {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "run {}, {} at `{}` with {} entries", self.id(), self.status, self.node(), self.shown["events"])
    }
}

fn history(shown: &Value) -> &[Value] {
    shown["history"].as_array().unwrap()
}

/// Whether the last that happened to an open run is a decision.
pub fn has_yet_to_move_on(shown: &Value) -> bool {
    let is_decision = |entry: &Value| entry["kind"] == "approved" || entry["kind"] == "declined";
    shown["status"] == "running" && history(shown).last().is_some_and(is_decision)
}

/// What tells one entry from another. Whether it is undone may change.
fn gist(entry: &Value) -> [&Value; 3] {
    [&entry["kind"], &entry["at"], &entry["node"]]
}

impl Course {
    pub fn begin(shown: Value) -> Self {
        let place = Place { node: "plan", plans: 0, plan: Value::Null, variables: Some(shown["variables"].clone()) };
        let places = BTreeMap::from([(0, place)]);
        Self {
            shown,
            places,
            status: "running",
            decided_locks: HashSet::new(),
            decision: None,
            acted_on: HashSet::new(),
            held_attempt: None,
        }
    }

    pub fn id(&self) -> &str {
        self.shown["executionId"].as_str().unwrap()
    }

    fn place(&self) -> &Place {
        self.places.values().next_back().unwrap()
    }

    pub fn node(&self) -> &'static str {
        self.place().node
    }

    pub fn is_open(&self) -> bool {
        self.status == "running"
    }

    pub fn is_ended_by(&self, act: Act) -> bool {
        matches!((self.node(), act), ("ship", Act::Answer) | ("second", Act::Decline))
    }

    /// The entries that it can be rewound to.
    pub fn tasks(&self) -> Vec<u64> {
        self.places.iter().filter(|(_, place)| place.node != "end").map(|(seq, _)| *seq).collect()
    }

    /// Takes in the run as it is after some calls, each with its word. Gives the words of those that took effect.
    pub fn follow(&mut self, shown: Value, calls: &[(Act, &str)]) -> Vec<String> {
        let (old, new) = history(&shown).split_at_checked(history(&self.shown).len()).expect("a history lost entries");
        assert!(old.iter().map(gist).eq(history(&self.shown).iter().map(gist)), "the past of {self} changed: {shown}");
        let mut effective = Vec::new();
        // That the agent has fetched its task answers nothing. `compare` would show if it had.
        for entry in new.iter().filter(|entry| entry["kind"] != "fetched") {
            if entry["kind"] == "unlocked" {
                self.move_on(entry);
                continue;
            }
            let has_word =
                |word| [&entry["input"]["answer"]["said"], &entry["comment"], &entry["reason"]].contains(&&json!(word));
            let (act, word) = calls
                .iter()
                .find(|(_, word)| has_word(word))
                .unwrap_or_else(|| panic!("no call asked {self} for {entry}"));
            // All were meant for the task or the lock that the run had before. Only a rewind can follow another call.
            assert!(
                effective.is_empty() || matches!(act, Act::Rewind(_)),
                "{self} took {effective:?}, and also {entry}"
            );
            assert!(!effective.iter().any(|earlier| earlier == word), "{self} took {word} twice");
            self.take(entry, *act, word);
            effective.push((*word).to_owned());
        }
        self.compare(&shown);
        self.shown = shown;
        effective
    }

    fn take(&mut self, entry: &Value, act: Act, word: &str) {
        let here = self.place().clone();
        match (here.node, act) {
            ("plan", Act::Answer) => {
                self.arrive(entry, Place { node: "first", plans: here.plans + 1, plan: json!(word), ..here })
            }
            ("ship", Act::Answer) => {
                self.arrive(entry, Place { node: "end", ..here });
                self.status = "completed";
            }
            ("second", Act::Decline) => self.status = "stopped",
            ("first" | "second", Act::Approve | Act::Decline) => self.decision = Some((act, word.to_owned())),
            (_, Act::Rewind(to)) => {
                self.places.retain(|seq, _| *seq <= to);
                (self.status, self.decision) = ("running", None);
            }
            _ => panic!("{self} can't take {entry}"),
        }
        assert_eq!(entry["node"], self.node(), "{entry} left the run in the wrong place");
        if matches!(act, Act::Approve | Act::Decline) {
            assert_eq!(entry["lock"], self.shown["lock"]["id"], "a decision was taken for another lock of {self}");
            assert!(self.decided_locks.insert(entry["lock"].to_string()), "a lock of {self} was decided twice");
            self.held_attempt.get_or_insert_with(|| self.shown["attemptId"].clone());
        } else {
            self.held_attempt = None;
        }
    }

    fn move_on(&mut self, entry: &Value) {
        let (act, word) =
            self.decision.take().unwrap_or_else(|| panic!("{self} passed a lock without a decision: {entry}"));
        assert_eq!(entry["lock"], self.shown["lock"]["id"], "{self} passed another lock than the one that was decided");
        let node = match (self.node(), act) {
            ("first", Act::Decline) => "plan",
            ("first", _) => "second",
            _ => "ship",
        };
        assert_eq!(entry["node"], node, "{entry} didn't take the run to its next wait");
        self.arrive(entry, Place { node, ..self.place().clone() });
        self.acted_on.insert(word);
    }

    fn arrive(&mut self, entry: &Value, place: Place) {
        self.places.insert(entry["seq"].as_u64().unwrap(), Place { variables: None, ..place });
    }

    fn compare(&mut self, shown: &Value) {
        assert_eq!(self.decision, None, "a decision has not moved {self}: {shown}");
        let (Place { node, plans, plan, .. }, variables) = (self.place(), &shown["variables"]);
        assert_eq!([&shown["status"], &shown["currentNodeId"]], [self.status, node], "{self} is elsewhere: {shown}");
        assert_eq!([&variables["plans"], &variables["plan"]["said"]], [&json!(plans), plan], "{self} has other values");
        if !self.is_open() {
            return;
        }
        let lock = &shown["lock"]["id"];
        assert_eq!(lock.is_string(), ["first", "second"].contains(node), "{self} has the lock {lock}");
        assert!(!self.decided_locks.contains(&lock.to_string()), "{self} waits at a lock that was decided");
        let first_seen =
            self.places.values_mut().next_back().unwrap().variables.get_or_insert_with(|| variables.clone());
        assert_eq!(first_seen, variables, "a run is at a task with other variables than it had there: {shown}");
    }

    /// The agent asks what has become of its lock. The next [`follow`](Self::follow) shows that this answered nothing.
    pub fn agent_comes_back(&mut self, client: &Client) -> Option<()> {
        let Some(attempt) = self.held_attempt.take().filter(|_| self.is_open()) else { return Some(()) };
        let fetched = client.try_call("step", json!({"processId": self.id(), "attemptId": attempt, "input": {}}))?;
        let resumed = client.try_call("session", json!({"action": "current_step", "executionId": self.id()}))?;
        let current = format!("Step attempt ID: {}", self.shown["attemptId"].as_str().unwrap());
        assert_eq!(fetched.says(&current).task(), resumed.says(&current).task());
        Some(())
    }
}
