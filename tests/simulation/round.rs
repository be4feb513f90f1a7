//! One round: everyone works at once until the kill, then what was killed restarts and the promises are checked.

use std::thread::ScopedJoinHandle;

use fastrand::Rng;

use super::agents::{Counter, Impatient, Reader, Visitor};
use super::checks;
use super::crews::Crew;
use super::daemon::{Served, at_once};
use super::editor::{Edit, Editor};
use super::journal::Totals;
use super::killer::{Fuse, Kill};
use super::launches::Launcher;
use super::model::Model;
use super::people::{Draft, Errand, Person, Road};
use super::project::{Change, EDITED, GUIDED, LONER, NOTE, PLAIN};
use super::relays::Relay;
use super::world::World;
use crate::support::*;

const PEOPLE: usize = 3;
/// The others fall behind meanwhile, which gives their next pull something to merge.
const PEOPLE_AT_ONCE: usize = 2;
const COUNTERS: usize = 3;
const LAUNCHERS: usize = 2;
/// Enough for a run to get through both its locks in about one round.
const EARLY_MOVES: usize = 3;
/// What an agent does once the kill is near. Counting calls, and not time, bounds the cost of a round.
const CALLS_NEAR_THE_KILL: usize = 2;

/// All that the seed decides about a round. It is drawn first, so that no race changes what later rounds draw.
struct Plan {
    /// The daemon that the checks ask. Whoever keeps to one daemon for the round counts on from it.
    witness: usize,
    errands: Vec<(Errand, Road)>,
    edits: Vec<Edit>,
    visited: &'static str,
    draft: Option<Draft>,
    collects_garbage: bool,
    kill: Kill,
    prunes_objects: bool,
    pushes_first: bool,
    lone_road: Road,
    renews_reader: bool,
    resumes_a_run: bool,
}

impl Plan {
    fn draw(random: &mut Rng, world: &World, model: &Model) -> Self {
        let layout = world.layout;
        let mut errands: Vec<_> =
            (0..PEOPLE_AT_ONCE).map(|_| (Errand::draw(random), Road::draw(random, layout))).collect();
        if random.u8(..5) == 0 {
            errands[0].0 = Errand::Force(random.usize(1..4));
        }
        let draw_edit = |random: &mut Rng| {
            let workflow = if random.bool() { GUIDED } else { random.choice(PLAIN).unwrap() };
            let version = model.draw_version(&mut random.fork(), workflow);
            if random.u8(..3) == 0 { Edit::RollBack { workflow: workflow.to_owned(), version } } else { Edit::Reword }
        };
        let draft = Draft::draw(random, layout);
        let kill = Kill::draw(random, layout);
        Self {
            witness: random.usize(..2),
            errands,
            edits: (0..random.usize(1..3)).map(|_| draw_edit(random)).collect(),
            visited: random.choice(PLAIN).unwrap(),
            draft,
            collects_garbage: random.u8(..8) == 0,
            // A daemon that lives on may be writing.
            prunes_objects: random.u8(..4) == 0 && kill.victims.len() == 2,
            kill,
            pushes_first: random.bool() && draft != Some(Draft::Modified),
            lone_road: Road::draw(random, layout),
            renews_reader: random.u8(..3) == 0,
            resumes_a_run: random.bool(),
        }
    }
}

pub struct Simulation<'w> {
    world: &'w World,
    totals: &'w Totals,
    random: Rng,
    daemons: [Served; 2],
    model: Model,
    people: Vec<Person<'w>>,
    loner: Person<'w>,
    editor: Editor<'w>,
    counters: Vec<Counter>,
    launchers: Vec<Launcher<'w>>,
    relay: Relay,
    crew: Crew,
    reader: Reader,
    impatient: Impatient,
    visitor: Visitor,
}

impl<'w> Simulation<'w> {
    pub fn begin(world: &'w World, seed: u64, totals: &'w Totals) -> Self {
        let (mut random, mut model) = (Rng::with_seed(seed), Model::of(world));
        let daemons = [0, 1].map(|number| Served::start(world, number));
        let client = &daemons[0].client;
        eventually("the first deploy", || client.get("/readyz").0 == 200);
        checks::versions_hold(world, &daemons[0], &mut model);
        client.call("notes", json!({"action": "save", "key": NOTE, "value": "Answers:"})).says(NOTE);
        Self {
            people: PLAIN[..PEOPLE].iter().map(|name| Person::join(world, name)).collect(),
            loner: Person::join(world, LONER),
            editor: Editor::join(world),
            counters: (0..COUNTERS).map(|it| Counter::join(client, format!("agent{it}"), random.fork())).collect(),
            launchers: (0..LAUNCHERS)
                .map(|it| Launcher::join(world, totals, format!("team{it}"), random.fork()))
                .collect(),
            relay: Relay::join(client, random.fork()),
            crew: Crew::join(client, random.fork()),
            reader: Reader::join(client),
            impatient: Impatient::join(client, random.fork()),
            visitor: Visitor::default(),
            world,
            totals,
            random,
            daemons,
            model,
        }
    }

    pub fn play_round(&mut self) {
        self.world.journal.begin_round();
        self.model.was_forced = false;
        let plan = Plan::draw(&mut self.random, self.world, &self.model);
        self.random.shuffle(&mut self.people);

        self.work_until_the_kill(&plan);
        let has_stale_lock = self.survey_the_damage(&plan);
        if plan.prunes_objects {
            self.world.prune();
        }
        let restarted = at_once(plan.kill.victims, |number| Served::start(self.world, *number));
        for (number, daemon) in plan.kill.victims.iter().zip(restarted) {
            self.daemons[*number] = daemon;
        }
        self.check_the_repair(&plan, has_stale_lock);
        let served = self.check_the_branch(&plan);
        checks::deploy_log_is_true(&self.daemons[plan.witness], &mut self.model);
        checks::versions_hold(self.world, &self.daemons[plan.witness], &mut self.model);
        self.check_the_runs(&plan, &served);

        self.model.served = Some(served);
    }

    fn work_until_the_kill(&mut self, plan: &Plan) {
        let (world, totals, daemons, fuse) = (self.world, self.totals, &self.daemons, &Fuse::default());
        let (client, other_client) = (&daemons[plan.witness].client, &daemons[1 - plan.witness].client);
        if let Some(draft) = plan.draft {
            draft.write(world);
        }
        std::thread::scope(|scope| {
            let mut writers = Vec::new();
            for ((person, &(errand, road)), served) in self.people.iter_mut().zip(&plan.errands).zip(daemons) {
                writers.push(scope.spawn(move || drop(person.run(errand, road, served))));
            }
            writers.push(scope.spawn(|| {
                for edit in &plan.edits {
                    self.editor.run(edit, client);
                }
            }));
            if plan.collects_garbage {
                scope.spawn(|| world.collect_garbage());
            }
            for counter in &mut self.counters {
                scope.spawn(move || call_around(fuse, || counter.step(world, daemons, totals)));
            }
            for launcher in &mut self.launchers {
                scope.spawn(move || {
                    (0..EARLY_MOVES).try_for_each(|_| launcher.make_a_move(daemons, fuse))?;
                    call_around(fuse, || launcher.make_a_move(daemons, fuse))
                });
            }
            scope.spawn(|| call_around(fuse, || self.relay.go_round(daemons, totals)));
            scope.spawn(|| call_around(fuse, || self.crew.do_a_child(daemons, totals)));
            scope.spawn(|| call_around(fuse, || self.reader.step(client)));
            scope.spawn(|| call_around(fuse, || self.impatient.try_to_pass(world, other_client)));
            scope.spawn(|| call_around(fuse, || self.visitor.visit(world, other_client, plan.visited)));
            plan.kill.carry_out(world, daemons, fuse, || writers.iter().all(ScopedJoinHandle::is_finished));
        });
        if let Some(forge) = &world.forge {
            forge.finish_exchanges();
        }
    }

    /// Gives whether the kill left a lock file.
    fn survey_the_damage(&mut self, plan: &Plan) -> bool {
        let (locks, mut changes) = (self.world.lock_files(), self.world.uncommitted());
        changes.retain(|line| plan.draft.is_none_or(|draft| draft.status_line() != *line));
        self.world.journal.note(format!("the kill left the locks {locks:?} and the changes {changes:?}"));
        self.totals.kills.add(true);
        self.totals.took_both.add(plan.kill.victims.len() == 2);
        self.totals.left_a_lock.add(!locks.is_empty());
        self.totals.left_a_half_updated_tree.add(!changes.is_empty());
        self.update_the_model();
        !locks.is_empty()
    }

    fn update_the_model(&mut self) {
        let events = self.world.journal.take_news();
        self.totals.count(&events);
        self.model.learn(&events);
    }

    /// Gives the commit that is served.
    fn check_the_branch(&mut self, plan: &Plan) -> String {
        self.update_the_model();
        checks::acknowledged_commits_are_on_the_branch(&mut self.model);
        checks::newest_good_commit_is_served_whole(self.world, &self.daemons[plan.witness], &mut self.model)
    }

    /// Either a push or an edit may be the first to meet what the kill left. The push also mends a mirror's bad tip.
    fn check_the_repair(&mut self, plan: &Plan, has_stale_lock: bool) {
        self.check_the_branch(plan);
        let tip = self.model.history.tip();
        let pushes_first = plan.pushes_first || !tip.is_good() || !tip.workflows.contains_key(EDITED);
        self.write_alone(pushes_first, plan, has_stale_lock);
        checks::work_tree_holds_only(self.world, plan.draft);
        if let Some(draft) = plan.draft {
            draft.discard(self.world);
        }
        self.check_the_branch(plan);
        self.write_alone(!pushes_first, plan, false);
        checks::work_tree_holds_only(self.world, None);
    }

    fn write_alone(&mut self, is_push: bool, plan: &Plan, has_stale_lock: bool) {
        let served = &self.daemons[1 - plan.witness];
        if is_push {
            let push = || self.loner.run(Errand::Afresh(Change::Reword), plan.lone_road, served);
            checks::lone_write_succeeds("push", has_stale_lock, push);
        } else {
            checks::lone_write_succeeds("edit", has_stale_lock, || self.editor.run(&Edit::Reword, &served.client));
        }
    }

    fn check_the_runs(&mut self, plan: &Plan, served: &str) {
        let (world, witness) = (self.world, &self.daemons[plan.witness]);
        let client = &witness.client;
        for counter in self.counters.iter_mut().filter(|counter| counter.is_cut_off()) {
            counter.step(world, &self.daemons, self.totals).expect("the daemon answers");
            self.totals.resent_steps.add(true);
        }
        for launcher in &mut self.launchers {
            launcher.check_after_the_kill(witness);
        }
        self.relay.check_after_the_kill(&self.daemons, self.totals);
        self.crew.check_after_the_kill(&self.daemons, self.totals);
        checks::every_step_happened_once(client, &self.counters);
        checks::note_has_every_answer_once(client, &self.counters, &self.launchers);
        checks::notifications_repeat_only_around_a_kill(world, &self.counters, &self.launchers);
        checks::lists_count_their_runs(witness, &self.launchers);
        checks::lock_is_still_closed(client, &self.impatient);

        // The first step may have been taken before the kill, and then gets the reply that was stored for it.
        for _ in 0..2 {
            self.reader.step(client).expect("the daemon answers");
        }
        checks::playbook_is_live_where_it_fits(&self.reader, served, &mut self.model);
        if plan.renews_reader {
            self.reader = Reader::join(client);
        }
        if plan.resumes_a_run {
            self.visitor.resume_a_run(client, &mut self.random.fork());
        }
    }
}

/// One call as the round begins, when all agents race, and more when the kill is near. The first without an answer is
/// the last.
fn call_around(fuse: &Fuse, mut call: impl FnMut() -> Option<()>) -> Option<()> {
    call()?;
    fuse.wait_until_lit();
    (0..CALLS_NEAR_THE_KILL).take_while(|_| !fuse.has_blown()).try_for_each(|_| call())
}
