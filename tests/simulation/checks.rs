//! The promises, each held against the model while nobody writes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use super::agents::{Counter, Impatient, Reader, commit_of};
use super::daemon::Served;
use super::launches::Launcher;
use super::model::{Model, Release};
use super::people::Draft;
use super::project::{GUIDED, Guide, NOTE};
use super::world::World;
use crate::support::*;

/// Flowpin leaves a lock alone until it is about two seconds old. The rest is for a busy machine.
const PATIENCE: Duration = Duration::from_secs(30);

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_else(|| panic!("no `{key}` in {value}"))
}

fn list<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().unwrap_or_else(|| panic!("no `{key}` in {value}"))
}

/// Tries less and less often, since each try costs CPU and fills the report.
fn in_the_end(mut pause: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(pause);
        pause = pause.mul_f32(1.4);
    }
    true
}

/// A push or an edit that has the branch to itself. Only a lock that the kill left excuses a refusal, and only at first.
pub fn lone_write_succeeds(what: &str, has_stale_lock: bool, mut write: impl FnMut() -> Option<String>) {
    if has_stale_lock {
        let has_succeeded = in_the_end(Duration::from_millis(800), || write().is_some());
        assert!(has_succeeded, "a lone {what} keeps failing after a kill that left a lock");
    } else {
        assert!(write().is_some(), "a lone {what} fails after the restart");
    }
}

pub fn work_tree_holds_only(world: &World, draft: Option<Draft>) {
    let expected: Vec<_> = draft.into_iter().map(Draft::status_line).collect();
    assert_eq!(world.uncommitted(), expected, "the work tree has other changes than the person's own");
    if let Some(draft) = draft {
        assert_eq!(world.served.read(draft.path()), Draft::TEXT, "a person's uncommitted work was changed");
    }
}

pub fn acknowledged_commits_are_on_the_branch(model: &mut Model) {
    let tip = model.history.tip();
    let on_branch = model.history.ancestry(&tip.id);
    let lost: Vec<_> = model.acknowledged.iter().filter(|commit| !on_branch.contains(*commit)).collect();
    assert!(lost.is_empty(), "acknowledged commits left the branch without a force-push: {lost:?}");
}

/// Gives the commit that is served.
pub fn newest_good_commit_is_served_whole(world: &World, served: &Served, model: &mut Model) -> String {
    let tip = model.history.tip();
    let mut status = Value::Null;
    let has_caught_up = in_the_end(Duration::from_millis(30), || {
        status = served.ask("status");
        world.forge.is_none() || status["tip"] == tip.id
    });
    assert!(has_caught_up, "the mirror never catches up with {}: {status}", tip.id);
    let deployed = model.history.commit(text(&status, "deployed"));
    assert!(deployed.is_good(), "a broken or empty commit is served: {status}");
    if tip.is_good() {
        assert_eq!(deployed.id, tip.id, "the tip is good, and isn't served: {status}");
    } else {
        last_good_commit_is_served(model, &deployed.id);
    }

    let workflows = list(&status, "workflows");
    let listed: BTreeMap<_, _> = workflows.iter().map(|it| (text(it, "id"), text(it, "description"))).collect();
    let committed = deployed.workflows.iter().map(|(id, it)| (id.as_str(), text(&it["metadata"], "description")));
    assert_eq!(listed, committed.collect(), "what is served isn't the whole of {}", deployed.id);
    for workflow in workflows {
        model.learn_version(Release::of_workflow(text(workflow, "id"), text(workflow, "version")), &deployed.id);
    }
    deployed.id.clone()
}

/// Below a bad merge, either side may hold the last good commit, depending on which tips the mirror happened to fetch.
fn last_good_commit_is_served(model: &mut Model, deployed: &str) {
    let tip = model.history.tip();
    let mut newest_good = tip.clone();
    while !newest_good.is_good() {
        newest_good = model.history.commit(&newest_good.parents[0]);
    }
    let is_newer = newest_good.id != deployed && model.history.ancestry(&newest_good.id).contains(deployed);
    assert!(!is_newer, "{deployed} is served, though {} is good and newer", newest_good.id);
    if !model.was_forced {
        assert!(model.history.ancestry(&tip.id).contains(deployed), "{deployed} is served, and isn't on the branch");
        let ancestry = model.history.ancestry(deployed);
        assert!(model.served.iter().all(|it| ancestry.contains(it)), "the service went back to {deployed}");
    }
}

pub fn deploy_log_is_true(served: &Served, model: &mut Model) {
    let log = served.ask("deploys");
    let deploys = list(&log, "deploys");
    assert!(deploys.len() >= model.checked_deploys, "the deploy log lost entries");
    for deploy in deploys.iter().rev().skip(model.checked_deploys).filter(|it| it["accepted"] == true) {
        assert!(model.history.commit(text(deploy, "commit")).is_good(), "a broken or empty commit deployed: {deploy}");
        assert!(deploy["forcePushed"] == false || model.was_forced, "a force-push is logged that wasn't: {deploy}");
    }
    model.checked_deploys = deploys.len();
}

pub fn versions_hold(world: &World, served: &Served, model: &mut Model) {
    let log = served.ask("log");
    let entries = list(&log, "releases");
    tags_never_move(world, model);
    for entry in entries.iter().filter(|it| it["action"] != "deleted") {
        assert!(model.tags.contains_key(&release_of(entry)), "a release has no tag: {entry}");
    }
    only_a_return_yanks(entries, model);

    let listed: BTreeSet<_> = entries.iter().map(release_of).collect();
    let dropped: BTreeSet<_> = model.tags.keys().filter(|release| !listed.contains(release)).cloned().collect();
    let news: Vec<_> = dropped.difference(&model.dropped).collect();
    assert!(news.is_empty() || model.was_forced, "releases were withdrawn without a force-push: {news:?}");
    model.dropped = dropped;
}

fn release_of(entry: &Value) -> Release {
    let unit = format!("{}s/{}", text(entry, "kind"), text(entry, "id"));
    Release { unit, version: text(entry, "version").to_owned() }
}

fn tags_never_move(world: &World, model: &mut Model) {
    let listing = world.served.git("for-each-ref '--format=%(refname:strip=2) %(objectname) %(*objectname)' refs/tags");
    let mut tags = BTreeMap::new();
    for line in listing.ok().stdout.lines() {
        let [name, tag, commit] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("not a tag: {line}") };
        let (unit, version) = name.rsplit_once("/v").unwrap();
        let release = Release { unit: unit.to_owned(), version: version.to_owned() };
        if !model.tags.contains_key(&release) {
            model.learn_version(release.clone(), commit);
        }
        tags.insert(release, tag.to_owned());
    }
    for (release, tag) in &model.tags {
        assert_eq!(tags.get(release), Some(tag), "the tag of {release:?} moved or went");
    }
    model.tags = tags;
}

/// A rollback or a revert is a commit that descends from one release, and has the content of an earlier one.
fn only_a_return_yanks(entries: &[Value], model: &mut Model) {
    let (mut last_commits, mut replaced) = (HashMap::new(), BTreeSet::new());
    for entry in entries.iter().rev() {
        let (release, commit) = (release_of(entry), text(entry, "commit"));
        let last_commit = last_commits.insert(release.unit.clone(), commit);
        if entry["action"] != "restored" {
            continue;
        }
        model.learn_version(release.clone(), commit);
        let ancestry = model.history.ancestry(commit);
        assert!(last_commit.is_none_or(|it| ancestry.contains(it)), "a side branch passed for a revert: {entry}");
        replaced.extend(entry["from"].as_str().map(|from| Release { version: from.to_owned(), ..release }));
    }
    for entry in entries.iter().filter(|it| it["yanked"] == true) {
        assert!(replaced.contains(&release_of(entry)), "a release is yanked, and nothing replaced it: {entry}");
    }
}

pub fn every_step_happened_once(client: &Client, counters: &[Counter]) {
    for counter in counters {
        counter.repeat_last_step(client);
        let history = json!({"action": "history", "executionId": counter.current.id(), "limit": 1});
        let events = client.call("session", history).json()["total"].take();
        assert_eq!(events, counter.answered.len() + 1, "a run's history isn't its start and its answered steps");
    }
}

pub fn note_has_every_answer_once(client: &Client, counters: &[Counter], launchers: &[Launcher<'_>]) {
    let note = client.call("notes", json!({"action": "get", "key": NOTE})).json();
    let words = count_words([text(&note, "value")]);
    for answer in counters.iter().flat_map(|counter| &counter.answered) {
        assert_eq!(words.get(answer.word.as_str()), Some(&1), "the shared note doesn't have {} once", answer.word);
    }
    for staging in launchers.iter().flat_map(|launcher| &launcher.stagings) {
        let count = *words.get(staging.word.as_str()).unwrap_or(&0);
        assert_eq!(count, usize::from(staging.took_effect), "how often the shared note has {}", staging.word);
    }
}

pub fn notifications_repeat_only_around_a_kill(world: &World, counters: &[Counter], launchers: &[Launcher<'_>]) {
    let requests = world.webhook.requests();
    let words = count_words(requests.iter().filter_map(|(_, body)| body["text"].as_str()));
    for answer in counters.iter().flat_map(|counter| &counter.answered) {
        let allowed = match (answer.notifies, answer.was_cut_off) {
            (false, _) => 0..=0,
            (true, false) => 1..=1,
            (true, true) => 1..=2,
        };
        let sent = words.get(answer.word.as_str()).unwrap_or(&0);
        assert!(allowed.contains(sent), "{} was notified {sent} times, and not {allowed:?}", answer.word);
    }
    // An approval that lost a race has to have told nobody.
    for staging in launchers.iter().flat_map(|launcher| &launcher.stagings) {
        let due = usize::from(staging.took_effect);
        let allowed = due..=due + usize::from(staging.is_near_a_kill);
        let sent = words.get(staging.word.as_str()).unwrap_or(&0);
        assert!(allowed.contains(sent), "{} was notified {sent} times, and not {allowed:?}", staging.word);
    }
}

fn count_words<'a>(texts: impl IntoIterator<Item = &'a str>) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::new();
    for word in texts.into_iter().flat_map(str::split_whitespace) {
        *counts.entry(word).or_default() += 1;
    }
    counts
}

/// The reader's last step has to be one that was taken while `served` was.
pub fn playbook_is_live_where_it_fits(reader: &Reader, served: &str, model: &mut Model) {
    let (own, live) = (model.history.commit(commit_of(&reader.current)), model.history.commit(served));
    let guide = Guide::of(&own.workflows[GUIDED]);
    let expected = [live, own].iter().find_map(|commit| guide.render(commit.playbooks.get(&guide.playbook)?));
    assert_eq!(Some(reader.current.task()), expected.as_deref(), "a run reads the wrong text of its playbook");
}

pub fn lock_is_still_closed(client: &Client, agent: &Impatient) {
    let locked = client.call("session", json!({"action": "executions", "status": ["locked"]}));
    assert!(locked.text.contains(agent.locked.id()), "a lock opened without a person: {}", locked.text);
}

/// Totals are kept apart from the runs, and every kind of change has to keep them true.
pub fn lists_count_their_runs(served: &Served, launchers: &[Launcher<'_>]) {
    let all = served.ask_with("runs", &json!({"limit": 100_000}));
    let runs = list(&all, "executions");
    let holds = |mut filter: Value, is_selected: &dyn Fn(&Value) -> bool| {
        filter["limit"] = json!(1);
        let count = runs.iter().filter(|run| is_selected(run)).count();
        assert_eq!(served.ask_with("runs", &filter)["total"], count, "the total of {filter} isn't that of its runs");
    };
    holds(json!({}), &|_| true);
    holds(json!({"waiting": true}), &|run| run["waitingFor"].is_string());
    for status in ["running", "completed", "stopped"] {
        holds(json!({"statuses": [status]}), &|run| run["status"] == status);
    }
    for id in launchers.iter().filter_map(Launcher::open_run) {
        assert!(runs.iter().any(|run| run["executionId"] == id), "the open run {id} isn't listed");
    }
}
