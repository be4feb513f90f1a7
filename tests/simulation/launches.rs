//! Runs that people steer: an agent answers, people decide two locks in a row, and admins rewind and prune.
//!
//! A run gets one *move* at a time, which is a few calls at the same moment. Its history then says which of them took
//! effect and in what order, and [`Course`] says whether that was allowed.

use fastrand::Rng;

use super::course::{Act, Course, has_yet_to_move_on};
use super::daemon::{Served, at_once};
use super::journal::Totals;
use super::killer::Fuse;
use super::project::LAUNCH;
use super::world::World;
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Acknowledged,
    Refused,
    CutOff,
}

#[derive(Debug)]
struct Call {
    act: Act,
    /// No other call has this word. It is the answer, the comment or the reason.
    word: String,
    /// One for each daemon that it was sent to.
    fates: Vec<Fate>,
}

impl Call {
    fn has(&self, fate: Fate) -> bool {
        self.fates.contains(&fate)
    }
}

/// An approval of the first lock, whose word goes into the shared note and a notification.
pub struct Staging {
    pub word: String,
    pub took_effect: bool,
    pub is_near_a_kill: bool,
}

/// Keeps one run of [`LAUNCH`] going, and starts another when that has been pruned.
pub struct Launcher<'w> {
    world: &'w World,
    totals: &'w Totals,
    name: String,
    random: Rng,
    course: Option<Course>,
    /// The calls of the last move, until its outcome has been checked.
    unchecked: Vec<Call>,
    /// Whether the kill may have fallen during that move. Either daemon may act on a decision, whichever took it.
    is_near_a_kill: bool,
    calls: usize,
    pub stagings: Vec<Staging>,
}

impl<'w> Launcher<'w> {
    pub fn join(world: &'w World, totals: &'w Totals, name: String, random: Rng) -> Self {
        Self {
            world,
            totals,
            name,
            random,
            course: None,
            unchecked: Vec::new(),
            is_near_a_kill: false,
            calls: 0,
            stagings: Vec::new(),
        }
    }

    /// Gives nothing where a daemon didn't answer. That ends its part in the round.
    pub fn make_a_move(&mut self, daemons: &[Served; 2], fuse: &Fuse) -> Option<()> {
        let first = self.random.usize(..2);
        let Some(course) = &self.course else { return self.start(&daemons[first]) };
        let acts = draw_acts(&mut self.random, course);
        if acts.contains(&Act::Answer) {
            // An agent can't answer a task that it hasn't been given.
            let resume = json!({"action": "current_step", "executionId": course.id()});
            daemons[first].client.try_call("session", resume)?.says("Your next task");
        }
        let is_sent_twice = self.random.u8(..3) == 0;
        let mut sends = Vec::new();
        for (index, act) in acts.into_iter().enumerate() {
            self.calls += 1;
            let word = format!("{}call{}", self.name, self.calls);
            let copies = if act == Act::Answer && is_sent_twice { 2 } else { 1 };
            sends.extend((0..copies).map(|copy| (index, &daemons[(first + index + copy) % 2])));
            self.unchecked.push(Call { act, word, fates: Vec::new() });
        }
        let fates = at_once(&sends, |(index, daemon)| self.send(course, &self.unchecked[*index], daemon));
        for ((index, _), fate) in sends.iter().zip(&fates) {
            self.unchecked[*index].fates.push(*fate);
        }
        self.is_near_a_kill = fuse.has_blown();
        self.world.journal.note(format!("at {course}: {:?}", self.unchecked));
        if fates.contains(&Fate::CutOff) { None } else { self.check(&daemons[1 - first]) }
    }

    fn start(&mut self, daemon: &Served) -> Option<()> {
        let step = daemon.client.try_call("start", json!({"workflowId": LAUNCH}))?;
        if step.failed {
            // In a mirror, rolling one workflow back on top of a commit that has none deploys only that one.
            assert!(self.world.forge.is_some(), "`{LAUNCH}` can't be started: {}", step.text);
            return Some(());
        }
        let (status, shown) = daemon.post("run", &json!({"id": step.id()}))?;
        assert_eq!(status, 200, "a run that has just started is gone: {shown}");
        self.course = Some(Course::begin(shown));
        Some(())
    }

    fn send(&self, course: &Course, Call { act, word, .. }: &Call, daemon: &Served) -> Fate {
        let (id, lock) = (course.id(), &course.shown["lock"]["id"]);
        let response = match act {
            Act::Answer => {
                let step = json!({"processId": id, "attemptId": course.shown["attemptId"], "input": {"said": word}});
                daemon.client.try_call("step", step).map(|it| (if it.failed { 400 } else { 200 }, json!(it.text)))
            }
            Act::Approve => daemon.post("approve", &json!({"id": id, "lock": lock, "comment": word})),
            Act::Decline => daemon.post("decline", &json!({"id": id, "lock": lock, "reason": word})),
            Act::Rewind(to) => daemon.post("rewind", &json!({"id": id, "to": to, "reason": word})),
            Act::Prune => daemon.post("prune", &json!({"olderThanSeconds": 0})),
        };
        match response {
            None => Fate::CutOff,
            Some((200, reply)) => {
                self.totals.pruned_runs.add(reply["runs"].as_u64().map_or(0, |runs| usize::try_from(runs).unwrap()));
                Fate::Acknowledged
            }
            Some((_, reply)) => {
                self.world.journal.note(format!("{word} is refused: {reply}"));
                Fate::Refused
            }
        }
    }

    /// After the restart. A decision whose call was cut off may be stored, and then has to move the run with no other call.
    pub fn check_after_the_kill(&mut self, daemon: &Served) {
        if let Some(course) = self.course.as_ref().filter(|_| self.unchecked.iter().any(|call| call.has(Fate::CutOff)))
        {
            let show = || daemon.post("run", &json!({"id": course.id()})).expect("the daemon answers").1;
            eventually("a decided run moves on", || !has_yet_to_move_on(&show()));
        }
        self.check(daemon).expect("the daemon answers");
    }

    /// Holds the run against the last move. Gives nothing where the daemon didn't answer.
    fn check(&mut self, daemon: &Served) -> Option<()> {
        let Some(id) = self.course.as_ref().map(Course::id) else { return Some(()) };
        let (status, shown) = daemon.post("run", &json!({"id": id}))?;
        let (mut course, calls) = (self.course.take()?, std::mem::take(&mut self.unchecked));
        let was_at_first_lock = course.node() == "first";
        match status {
            404 => could_have_been_pruned(&course, &calls),
            200 => {
                let sent: Vec<_> = calls.iter().map(|call| (call.act, call.word.as_str())).collect();
                let effective = course.follow(shown, &sent);
                replies_were_true(&course, &calls, &effective);
                self.course = Some(course);
            }
            _ => panic!("{course} can't be read: {shown}"),
        }
        for call in calls {
            self.totals.count_act(call.act, call.has(Fate::Acknowledged));
            self.totals.steps_to_both.add(call.fates.len() == 2 && call.has(Fate::Acknowledged));
            if was_at_first_lock && call.act == Act::Approve {
                let took_effect = self.course.as_ref().is_some_and(|course| course.acted_on.contains(&call.word));
                self.stagings.push(Staging { took_effect, is_near_a_kill: self.is_near_a_kill, word: call.word });
            }
        }
        match &mut self.course {
            Some(course) if self.random.bool() => course.agent_comes_back(&daemon.client),
            _ => Some(()),
        }
    }

    /// The run's id, if nothing may prune it.
    pub fn open_run(&self) -> Option<&str> {
        self.course.as_ref().filter(|course| course.is_open()).map(Course::id)
    }
}

/// Each goes to the other daemon than the one before it.
fn draw_acts(random: &mut Rng, course: &Course) -> Vec<Act> {
    let rewind = Act::Rewind(random.choice(course.tasks()).unwrap());
    let mut acts = match (course.node(), random.u8(..8)) {
        (_, 0) if !course.is_open() => return vec![rewind],
        (_, 1) if !course.is_open() => return vec![Act::Prune],
        _ if !course.is_open() => return vec![rewind, Act::Prune],
        ("plan" | "ship", _) => vec![Act::Answer],
        (_, 0) => vec![Act::Decline],
        (_, 1..3) => vec![Act::Approve, Act::Decline],
        (_, 3) => vec![Act::Approve, Act::Approve],
        _ => vec![Act::Approve],
    };
    match random.u8(..12) {
        0 => acts = vec![rewind],
        1 => acts.push(rewind),
        2 => acts.push(Act::Prune),
        _ => {}
    }
    acts
}

fn could_have_been_pruned(course: &Course, calls: &[Call]) {
    // After a rewind, the other calls of its move name an attempt or a lock that is no longer the run's.
    let was_reopened = calls.iter().any(|call| matches!(call.act, Act::Rewind(_)) && call.has(Fate::Acknowledged));
    let may_have_ended = |call: &Call| course.is_ended_by(call.act) && call.fates != [Fate::Refused];
    let had_ended = !course.is_open() || calls.iter().any(may_have_ended);
    assert!(had_ended && !was_reopened, "an open run was pruned: {course}, after {calls:?}");
}

fn replies_were_true(course: &Course, calls: &[Call], effective: &[String]) {
    for call in calls.iter().filter(|call| call.act != Act::Prune) {
        if call.has(Fate::Acknowledged) {
            assert!(effective.contains(&call.word), "{call:?} is lost: {course}");
        } else if !call.has(Fate::CutOff) {
            assert!(!effective.contains(&call.word), "{call:?} took effect all the same: {course}");
            assert!(!effective.is_empty(), "{call:?}, though no other call was first: {course}");
        }
    }
}
