//! Agents with open runs. Each judges the replies that it gets, and gives nothing where the daemon didn't answer.

use fastrand::Rng;

use super::daemon::{Served, at_once};
use super::journal::{Event, Totals};
use super::project::{GATED, GUIDED, PAST_THE_LOCK, TALLY};
use super::world::World;
use crate::support::*;

/// The commit that a step's header names, abbreviated.
pub fn commit_of(step: &Reply) -> &str {
    step.text.split_once("(commit ").unwrap().1.split_once(')').unwrap().0
}

/// A step of an open run, which nothing may refuse or damage.
fn step(client: &Client, arguments: Value) -> Option<Reply> {
    let reply = client.try_call("step", arguments)?;
    assert!(!reply.failed, "an open run is stranded: {}", reply.text);
    assert!(!reply.text.contains("[PLAYBOOK NOT AVAILABLE"), "a run lost its playbook: {}", reply.text);
    assert!(!reply.text.contains("[[UNDEFINED_VARIABLE]]"), "a run reads a variable that it lacks: {}", reply.text);
    Some(reply)
}

pub struct Answer {
    /// No other answer has this word, which goes into the shared note and any notification.
    pub word: String,
    pub notifies: bool,
    /// Whether a kill fell between sending it and its reply.
    pub was_cut_off: bool,
}

/// Keeps one run of [`TALLY`] going.
pub struct Counter {
    name: String,
    random: Rng,
    pub current: Reply,
    pub answered: Vec<Answer>,
    unanswered: Option<Answer>,
    /// The arguments of the last step that was answered.
    last_call: Option<Value>,
}

impl Counter {
    pub fn join(client: &Client, name: String, random: Rng) -> Self {
        let current = client.start(TALLY).says("Your next task: 0");
        Self { name, random, current, answered: Vec::new(), unanswered: None, last_call: None }
    }

    pub fn is_cut_off(&self) -> bool {
        self.unanswered.is_some()
    }

    /// Sends the answer that was cut off again, or else a new one. It goes to either daemon, or to both at once.
    pub fn step(&mut self, world: &World, daemons: &[Served; 2], totals: &Totals) -> Option<()> {
        let number = self.answered.len() + 1;
        let mut answer = self.unanswered.take().unwrap_or_else(|| Answer {
            word: format!("{}step{number}", self.name),
            notifies: self.random.bool(),
            was_cut_off: false,
        });
        let call = self.current.answer(json!({"said": answer.word, "notifies": answer.notifies}));
        let targets = self.random.choice([&daemons[..1], &daemons[1..], &daemons[..]]).unwrap();
        let replies = at_once(targets, |daemon| step(&daemon.client, call.clone()));
        answer.was_cut_off |= replies.contains(&None);
        let mut replies: Vec<Reply> = replies.into_iter().flatten().collect();
        let Some(reply) = replies.pop() else {
            world.journal.note(format!("{} is cut off", answer.word));
            self.unanswered = Some(answer);
            return None;
        };
        assert!(
            replies.iter().all(|other| *other == reply),
            "the daemons gave one step two replies: {replies:?} {reply:?}"
        );
        totals.steps.add(true);
        totals.steps_to_both.add(targets.len() == 2);
        world.journal.note(format!("{} is answered", answer.word));
        assert_eq!(reply.task(), number.to_string(), "{} didn't happen exactly once", answer.word);
        self.answered.push(answer);
        (self.current, self.last_call) = (reply, Some(call));
        Some(())
    }

    pub fn repeat_last_step(&self, client: &Client) {
        if let Some(call) = &self.last_call {
            assert_eq!(client.call("step", call.clone()), self.current, "a repeated step got another reply");
        }
    }
}

/// Keeps one run of [`GUIDED`] going, with live playbooks.
pub struct Reader {
    pub current: Reply,
}

impl Reader {
    pub fn join(client: &Client) -> Self {
        Self { current: client.start(GUIDED).says("Guide") }
    }

    pub fn step(&mut self, client: &Client) -> Option<()> {
        self.current = step(client, self.current.answer(json!({})))?;
        Some(())
    }
}

/// Has a run of [`GATED`] at its lock, and tries to get on without a person.
pub struct Impatient {
    before: Reply,
    pub locked: Reply,
    random: Rng,
}

impl Impatient {
    pub fn join(client: &Client, random: Rng) -> Self {
        let before = client.start(GATED);
        Self { locked: client.answer(&before, json!({})).says("Ship it"), before, random }
    }

    pub fn try_to_pass(&mut self, world: &World, client: &Client) -> Option<()> {
        let run = self.locked.id();
        let (tool, arguments) = match self.random.u8(..7) {
            0 => ("step", self.locked.answer(json!({}))),
            1 => ("step", self.before.answer(json!({}))),
            2 => ("step", self.locked.teleport("shortcut")),
            3 => ("step", self.locked.answer(json!({"pin": wrong_pin(world)}))),
            4 => ("lock", json!({"action": "unlock", "executionId": run, "pin": wrong_pin(world)})),
            5 => ("lock", json!({"action": "lock", "executionId": run, "reason": "Ship it"})),
            _ => ("session", json!({"action": "migrate", "executionId": run})),
        };
        world.journal.note(format!("at the lock, an agent calls {tool} {arguments}"));
        let reply = client.try_call(tool, arguments)?;
        assert!(!reply.text.contains(PAST_THE_LOCK), "an agent passed a lock: {}", reply.text);
        Some(())
    }
}

/// A guess would be right once in a million.
fn wrong_pin(world: &World) -> String {
    let sent: String = world.webhook.requests().iter().filter_map(|(_, body)| body["text"].as_str()).collect();
    (100_000..).map(|pin: u32| pin.to_string()).find(|pin| !sent.contains(pin)).unwrap()
}

/// Starts runs while the branch moves, and comes back to them rounds later.
#[derive(Default)]
pub struct Visitor {
    open_runs: Vec<Reply>,
}

impl Visitor {
    pub fn visit(&mut self, world: &World, client: &Client, workflow: &str) -> Option<()> {
        let listing = client.try_call("list", json!({}))?;
        assert_ne!(listing.json()["total"], 0, "the catalog was emptied");
        let first = client.try_call("start", json!({"workflowId": workflow}))?;
        if first.failed {
            // In a mirror, rolling one workflow back on top of a commit that has none deploys only that one.
            assert!(world.forge.is_some(), "`{workflow}` can't be started: {}", first.text);
            return Some(());
        }
        world.journal.record(Event::Start {
            workflow: workflow.to_owned(),
            version: first.version().to_owned(),
            commit: commit_of(&first).to_owned(),
            task: first.task().to_owned(),
        });
        self.open_runs.push(first);
        Some(())
    }

    pub fn resume_a_run(&mut self, client: &Client, random: &mut Rng) {
        if self.open_runs.is_empty() {
            return;
        }
        let first = self.open_runs.swap_remove(random.usize(..self.open_runs.len()));
        let second = step(client, first.answer(json!({}))).expect("the daemon answers");
        assert_eq!(second.task(), first.task().replace(" one", " two"), "a run left the commit that it began on");
    }
}
