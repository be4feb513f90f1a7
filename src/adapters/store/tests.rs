//! One suite for both databases. The PostgreSQL half is ignored unless asked for, and needs FLOWPIN_TEST_POSTGRES:
//! the URL of a server, without a database, on which databases may be created.

use serde_json::json;

use super::*;
use crate::model::access::Token;
use crate::model::audit::{Act, Audited};
use crate::model::engine::{Awaited, Draft, Note, NoteFilter, NoteRead, State, Wait};
use crate::model::ids::CommitId;
use crate::model::run::{Event, Run, RunStatus, Standing, StateChange};
use crate::model::workflow::value::Variable;

macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod on_sqlite {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $test() {
                let dir = tempfile::tempdir().unwrap();
                super::$test(super::sqlite_in(&dir).await).await;
            })*
        }
        mod on_postgres {
            $(#[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs PostgreSQL"]
            async fn $test() {
                super::$test(super::fresh_postgres().await).await;
            })*
        }
    };
}

on_both!(
    a_step_commits_once,
    a_step_with_a_stale_note_commits_nothing,
    runs_are_filtered_counted_and_pruned,
    the_totals_follow_every_change_of_a_run,
    a_page_of_events_is_bounded_by_bytes,
    a_lease_has_one_holder_and_keeps_others_from_the_run_and_the_notes,
    a_key_starts_one_run,
    a_prune_spares_a_run_that_is_reopened_meanwhile,
    every_events_state_comes_back,
    notes_have_versions_owners_and_filters,
    a_change_of_notes_is_held_back_once_a_read_is_stale,
    the_ledger_takes_one_of_two_writers,
    the_ledger_is_about_one_branch,
    a_column_of_the_wrong_type_is_an_error,
    tokens_and_grants_end,
    old_versions_of_notes_are_dropped_and_give_their_room_back,
);

async fn sqlite_in(dir: &tempfile::TempDir) -> Store {
    Store::open(&Address::Sqlite(dir.path().join("db"))).await.unwrap()
}

async fn fresh_postgres() -> Store {
    Store::open(&empty_postgres().await).await.unwrap()
}

async fn empty_postgres() -> Address {
    let server = std::env::var("FLOWPIN_TEST_POSTGRES").expect("FLOWPIN_TEST_POSTGRES is set");
    let (client, connection) =
        tokio_postgres::connect(&format!("{server}/postgres"), tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    let name = format!("test_{}", uuid::Uuid::new_v4().simple());
    client.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
    Address::Postgres(format!("{server}/{name}"))
}

fn commit_id(digit: char) -> CommitId {
    CommitId::parse(&digit.to_string().repeat(40)).unwrap()
}

fn run(id: &str, seq: i64) -> Run {
    let stored = json!({
        "id": id, "owner": "ci", "workflow": "w", "version": "1.0.0", "commit": commit_id('1'), "livePlaybooks": true, "preview": false,
        "status": "running", "seq": seq, "attempt": "0-a", "advances": 0, "createdAt": 1, "updatedAt": 5, "note": "nul \0 and ж",
        "log": {"wholeAt": 0, "bytes": 0}, "state": {"frames": [{"workflow": "w", "node": "ask"}]},
    });
    serde_json::from_value(stored).unwrap()
}

fn audited() -> Audited {
    Audited::OfSite { at: 1, by: "ci".into(), act: Act::Pruned { runs: 0 } }
}

fn note(key: &str, tags: &[&str], previous: Option<&Note>) -> Note {
    Draft::from_json(&json!({"key": key, "value": "v\0", "tags": tags})).unwrap().after(previous, 1)
}

fn at_a_gate() -> Wait {
    Wait::new(Awaited::Answer { gate: Some("a person".into()) })
}

/// What a commit holds besides the run and its event.
#[derive(Default)]
struct Extras<'a> {
    before: Option<Columns>,
    change: Option<&'a StateChange>,
    notes: &'a [Note],
    start_key: Option<&'a StartKey>,
    leases: &'a [Lease],
}

async fn commit_with(store: &Store, run: &Run, extras: Extras<'_>) -> bool {
    let Extras { before, change, notes, start_key, leases } = extras;
    let before = before.or((run.seq > 0).then(|| Columns::from(run)));
    let stored = json!({"seq": run.seq, "at": 1, "kind": "stepped", "by": "ci", "input": {"answer": {"n": run.seq}}, "node": "ask", "visited": ["ask"]});
    let event = Event {
        attempt: Some(format!("a{}", run.seq)),
        reply: Some(format!("reply\0{}", run.seq)),
        ..serde_json::from_value(stored).unwrap()
    };
    let notes = vec![NoteChange { owner: run.saves_notes_as(None), reads: Vec::new(), writes: notes.iter().collect() }];
    store.commit(Commit { run, before, event: &event, change, notes, result: None, start_key, leases }).await.unwrap()
}

async fn commit_notes(store: &Store, run: &Run, notes: &[Note]) -> bool {
    commit_with(store, run, Extras { notes, ..<_>::default() }).await
}

async fn put_note(store: &Store, note: &Note) -> bool {
    let change = NoteChange { owner: "ci".into(), reads: Vec::new(), writes: vec![note] };
    store.change_notes(&change).await.unwrap()
}

async fn prune(store: &Store, before: i64) -> usize {
    store.delete_ended_before(before, |_| audited()).await.unwrap()
}

async fn commit(store: &Store, run: &Run) -> bool {
    commit_with(store, run, Extras::default()).await
}

async fn a_step_commits_once(store: Store) {
    assert!(
        commit(&store, &run("r", 0)).await
            && !commit(&store, &run("r", 0)).await
            && !commit(&store, &run("r", 2)).await
    );
    let next = run("r", 1);
    let racers = futures_util::future::join_all((0..16).map(|_| commit(&store, &next))).await;
    assert_eq!(racers.iter().filter(|won| **won).count(), 1);
    assert_eq!(json!(store.run(&"r".into()).await.unwrap()), json!(next));
    assert_eq!(store.events(&"r".into(), 0, 10).await.unwrap().len(), 2);
    let event = store.event_of_attempt(&"r".into(), 0, "a1").await.unwrap().unwrap();
    assert_eq!((event.reply.as_deref(), event.trail.visited), (Some("reply\x001"), vec!["ask".to_owned()]));
    assert!(
        store.event_of_attempt(&"r".into(), 0, "other").await.unwrap().is_none()
            && store.run(&"r\0' OR 1=1".into()).await.unwrap().is_none()
    );
}

async fn a_step_with_a_stale_note_commits_nothing(store: Store) {
    assert!(commit_notes(&store, &run("r", 0), &[note("taken", &[], None)]).await);
    assert!(!commit_notes(&store, &run("r", 1), &[note("new", &[], None), note("taken", &[], None)]).await);
    assert_eq!(
        (store.run(&"r".into()).await.unwrap().unwrap().seq, store.events(&"r".into(), 0, 9).await.unwrap().len()),
        (0, 1)
    );
    assert!(store.note("ci", "new").await.unwrap().is_none());
}

async fn runs_are_filtered_counted_and_pruned(store: Store) {
    let mut waiting = Run { workflow: "other".into(), ..run("b", 0) };
    waiting.state.wait = Some(Wait { until: Some(100), ..at_a_gate() });
    let ended = Run { status: RunStatus::Completed, owner: "dev".into(), commit: commit_id('2'), ..run("c", 0) };
    for run in [run("a", 0), waiting, ended] {
        assert!(commit(&store, &run).await);
    }
    let ids = async |filter, offset| {
        store.runs(&filter, 2, offset).await.unwrap().into_iter().map(|run| run.id.to_string()).collect::<String>()
    };
    assert_eq!((ids(RunFilter::default(), 0).await, ids(RunFilter::default(), 2).await), ("cb".into(), "a".into()));
    assert_eq!(ids(RunFilter { standings: vec![Standing::Running], ..<_>::default() }, 0).await, "ba");
    assert_eq!(ids(RunFilter { waiting: true, ..<_>::default() }, 0).await, "b");
    assert_eq!(
        ids(RunFilter { owner: Some("dev".into()), workflows: vec!["w".into(), "x".into()], ..<_>::default() }, 0)
            .await,
        "c"
    );
    assert_eq!(json!(store.count_runs_by_workflow(&RunFilter::default()).await.unwrap()), json!({"other": 1, "w": 2}));
    assert_eq!((store.due_runs(99, 9).await.unwrap().len(), store.due_runs(100, 9).await.unwrap().len()), (0, 1));

    assert_eq!([store.count_ended_before(6).await.unwrap(), prune(&store, 5).await, prune(&store, 6).await], [1, 0, 1]);
    assert_eq!(
        (store.commits_in_use().await.unwrap(), store.events(&"c".into(), 0, 9).await.unwrap().len()),
        (vec![commit_id('1')], 0)
    );
}

async fn the_totals_follow_every_change_of_a_run(store: Store) {
    let mut random = fastrand::Rng::with_seed(19);
    let statuses = [RunStatus::Running, RunStatus::Completed, RunStatus::Stopped];
    for round in 0..120 {
        let id = format!("r{}", random.u8(..12));
        let stored = store.run(&id.as_str().into()).await.unwrap();
        let mut next = run(&id, stored.as_ref().map_or(0, |stored| stored.seq + 1));
        (next.owner, next.status) = (format!("o{}", random.u8(..2)), statuses[random.usize(..3)]);
        (next.state.wait, next.has_failed) = (random.bool().then(at_a_gate), random.bool());
        let extras = || Extras { before: stored.as_ref().map(Columns::from), ..<_>::default() };
        assert!(commit_with(&store, &next, extras()).await);
        assert!(!commit_with(&store, &next, extras()).await, "a lost race counts nothing");
        if round % 30 == 29 {
            tokio::join!(prune(&store, 6), prune(&store, 6));
        }
        let filter = RunFilter {
            owner: random.bool().then(|| "o1".into()),
            standings: Standing::ALL.into_iter().filter(|_| random.bool()).collect(),
            waiting: random.bool(),
            ..<_>::default()
        };
        assert_eq!(store.count_runs(&filter).await.unwrap(), store.runs(&filter, 99, 0).await.unwrap().len());
    }
}

async fn a_page_of_events_is_bounded_by_bytes(store: Store) {
    for seq in 0..5 {
        assert!(commit(&store, &run("r", seq)).await);
    }
    for (limit, bytes, expected) in [(9, 1, 1), (9, 9_999, 4), (2, 9_999, 2)] {
        assert_eq!(store.events_within(&"r".into(), 1, limit, bytes).await.unwrap().len(), expected);
    }
}

async fn a_lease_has_one_holder_and_keeps_others_from_the_run_and_the_notes(store: Store) {
    commit(&store, &run("r", 0)).await;
    let mut leases = Vec::new();
    for on in [Leased::Run("r".into()), Leased::Notes("ci".into())] {
        let racers = futures_util::future::join_all((0..8).map(|_| store.try_lease(&on))).await;
        leases.extend(racers.into_iter().filter_map(Result::unwrap));
    }
    assert_eq!(leases.len(), 2);
    let (next, notes) = (run("r", 1), [note("n", &[], None)]);
    assert!(!commit(&store, &next).await && !put_note(&store, &notes[0]).await);
    assert!(commit_with(&store, &next, Extras { notes: &notes, leases: &leases, ..<_>::default() }).await);

    // The commit has released both. A lease that has lapsed goes to another, whom its old holder can't take it from.
    let lapsed = store.try_lease(&leases[0].on).await.unwrap().unwrap();
    store.database.transact(vec![sql!("UPDATE leases SET ends_at = 1")]).await.unwrap();
    let taken_over = store.try_lease(&lapsed.on).await.unwrap().unwrap();
    store.release(lapsed).await;
    let end = async || store.database.lookup(sql!("SELECT ends_at FROM leases")).await.unwrap()[0].int(0).unwrap();
    let first_end = end().await;
    // Its holder renews it before anyone else can have it.
    while end().await == first_end {
        assert!(store.try_lease(&taken_over.on).await.unwrap().is_none());
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    assert!(!commit(&store, &run("r", 2)).await);
    store.release(taken_over).await;
    assert!(commit(&store, &run("r", 2)).await);
}

async fn a_key_starts_one_run(store: Store) {
    let key = StartKey { hash: "k".into(), request: "q".into() };
    for (id, is_first) in [("one", true), ("two", false)] {
        assert_eq!(
            commit_with(&store, &run(id, 0), Extras { start_key: Some(&key), ..<_>::default() }).await,
            is_first
        );
    }
    assert_eq!(store.started_by("k").await.unwrap(), Some(("one".into(), "q".into())));
    assert!(store.run(&"two".into()).await.unwrap().is_none());
}

async fn a_prune_spares_a_run_that_is_reopened_meanwhile(store: Store) {
    let ended = |id| Run { status: RunStatus::Stopped, ..run(id, 0) };
    assert!(commit(&store, &ended("a")).await && commit(&store, &ended("b")).await);
    // The prune asks for its record between reading the runs and deleting them.
    let reopen = std::sync::Once::new();
    let record = |runs| {
        let (next, extras) = (run("b", 1), Extras { before: Some(Columns::from(&ended("b"))), ..<_>::default() });
        let reopening = || tokio::runtime::Handle::current().block_on(commit_with(&store, &next, extras));
        reopen.call_once(|| assert!(tokio::task::block_in_place(reopening)));
        Audited::OfSite { at: 1, by: "ci".into(), act: Act::Pruned { runs } }
    };
    assert_eq!(store.delete_ended_before(6, record).await.unwrap(), 1);
    assert_eq!(store.events(&"b".into(), 0, 9).await.unwrap().len(), 2);
    assert!(matches!(store.audit(0, 9, 0).await.unwrap()[..], [Audited::OfSite { act: Act::Pruned { runs: 1 }, .. }]));
}

async fn every_events_state_comes_back(store: Store) {
    let (mut run, mut states) = (run("r", 0), vec![State::default()]);
    for seq in 0..30 {
        run.seq = seq;
        run.state.frames[0].variables.set(&format!("v{}", seq % 3), Variable::data(seq.to_string().repeat(900).into()));
        let change = run.log.append(seq, states.last().unwrap(), &mut run.state, true);
        assert!(commit_with(&store, &run, Extras { change: change.as_ref(), ..<_>::default() }).await);
        states.push(run.state.clone());
    }
    assert!(run.log.whole_at > 0);
    for (seq, state) in (0..).zip(&states[1..]) {
        assert!(store.state_at(&run.id, seq).await.unwrap().unwrap().has_variables_of(state), "{seq}");
    }
}

async fn notes_have_versions_owners_and_filters(store: Store) {
    let first = note("a_1", &["old"], None);
    let gone = Note { deleted: true, ..note("gone", &[], Some(&first)) };
    for note in [
        &first,
        &note("a_1", &["t"], Some(&first)),
        &note("ab1", &[], None),
        &note("B", &["t"], None),
        &note("gone", &[], None),
        &gone,
    ] {
        assert!(put_note(&store, note).await);
    }
    assert!(!put_note(&store, &first).await && store.note("dev", "a_1").await.unwrap().is_none());
    let keys = async |tag: Option<&str>, part: Option<&str>| {
        let filter = NoteFilter {
            workflow: None,
            tag: tag.map(Into::into),
            key_parts: part.map(Into::into).into_iter().collect(),
        };
        store.note_keys("ci", &filter).await.unwrap().join(" ")
    };
    assert_eq!(
        [keys(None, None).await, keys(Some("t"), None).await, keys(None, Some("a_")).await],
        ["B a_1 ab1", "B a_1", "a_1"]
    );
    assert_eq!([keys(Some("old"), None).await, keys(None, Some("A")).await], ["", ""]);
    assert_eq!(store.note_versions("ci", "a_1", 1, 9).await.unwrap(), [first]);
}

async fn a_change_of_notes_is_held_back_once_a_read_is_stale(store: Store) {
    let holds = async |read: &NoteRead| {
        let change = NoteChange { owner: "ci".into(), reads: vec![read], writes: Vec::new() };
        store.change_notes(&change).await.unwrap()
    };
    let filter = NoteFilter { workflow: None, tag: Some("t".into()), key_parts: vec!["a".into(), "b".into()] };
    let matching_versions = store.matching_note_versions("ci", &filter).await.unwrap();
    let reads = [NoteRead::Key { address: "ab".into(), version: 0 }, NoteRead::Search { filter, matching_versions }];
    for (written, is_unrelated) in
        [(note("a", &["t"], None), true), (note("abc", &["tt"], None), true), (note("ab", &["t"], None), false)]
    {
        assert!(put_note(&store, &written).await);
        assert_eq!([holds(&reads[0]).await, holds(&reads[1]).await], [is_unrelated; 2], "{written:?}");
    }
}

async fn the_ledger_takes_one_of_two_writers(store: Store) {
    assert!(
        store.append_ledger("main", 0, &["a", "b"], &[]).await.unwrap()
            && !store.append_ledger("main", 1, &["x", "y"], &[]).await.unwrap()
    );
    assert!(store.append_ledger("main", 2, &["c"], &[]).await.unwrap());
    assert_eq!(store.ledger::<String>(1).await.unwrap(), ["b", "c"]);
    store.put_file("f", vec![0, 255]).await.unwrap();
    assert_eq!((store.file("f").await.unwrap(), store.has_file("g").await.unwrap()), (Some(vec![0, 255]), false));
}

async fn tokens_and_grants_end(store: Store) {
    let token: Token = serde_json::from_str(r#"{"name": "ci", "scope": "run", "createdAt": 1}"#).unwrap();
    assert!(!store.is_closed().await.unwrap() && store.add_token("one", &token, &audited()).await.unwrap());
    assert!(!store.add_token("two", &token, &audited()).await.unwrap() && store.token("one").await.unwrap().is_some());
    assert!(
        store.revoke_token("ci", &audited()).await.unwrap()
            && store.token("one").await.unwrap().is_none()
            && store.is_closed().await.unwrap()
    );
    assert!(store.add_token("two", &token, &audited()).await.unwrap());

    store.add_grant("s", &"what", 0, 10).await.unwrap();
    assert_eq!(
        (store.grant("s", 9).await.unwrap(), store.grant::<String>("s", 10).await.unwrap()),
        (Some("what".to_owned()), None)
    );
    assert!(store.spend_grant("s").await.unwrap() && !store.spend_grant("s").await.unwrap());
}

async fn old_versions_of_notes_are_dropped_and_give_their_room_back(store: Store) {
    let first = note("a", &[], None);
    let second = Note { updated_at: 10, ..note("a", &[], Some(&first)) };
    let deletion = Note { version: 3, updated_at: 20, deleted: true, ..second.clone() };
    let all = [first, second, deletion];
    assert!(commit_notes(&store, &run("r", 0), &all).await);
    assert_eq!(store.note_bytes("ci").await.unwrap(), all.iter().map(Note::bytes).sum::<usize>());
    let outdated =
        async |time| store.notes_outdated_before(time).await.unwrap().pop().map(|it| (it.versions, it.deletion));
    assert_eq!(
        [outdated(10).await, outdated(20).await, outdated(21).await],
        [None, Some((vec![1], None)), Some((vec![1, 2], Some(3)))]
    );
    for _ in 0..2 {
        store.drop_note_versions("ci", "a", &[1, 2], &mut None).await.unwrap();
        assert_eq!(store.note_bytes("ci").await.unwrap(), all[2].bytes());
    }
    assert!(store.note_versions_read().await.unwrap().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_sqlite_store_is_copied_whole_or_not_at_all() {
    let address = empty_postgres().await;
    let dir = tempfile::tempdir().unwrap();
    let source = sqlite_in(&dir).await;
    for seq in 0..250 {
        commit_notes(&source, &run("r", seq), &[note(&format!("n{seq}"), &[], None)]).await;
    }
    source.append_ledger("main", 0, &["a"], &[]).await.unwrap();
    let cut_short = Copying::begin(&address).await.unwrap();
    assert!(commit(&cut_short.target, &run("r", 0)).await && commit(&cut_short.target, &run("stale", 0)).await);
    assert!(matches!(Store::open(&address).await, Err(Error::HalfCopied)));
    let again = Copying::begin(&address).await.unwrap();
    assert!(cut_short.fill(&source).await.is_err());
    again.fill(&source).await.unwrap();
    let target = Store::open(&address).await.unwrap();
    assert!(target.run(&"stale".into()).await.unwrap().is_none());
    assert_eq!(
        json!(target.events(&"r".into(), 0, 999).await.unwrap()),
        json!(source.events(&"r".into(), 0, 999).await.unwrap())
    );
    assert_eq!(target.note_keys("ci", &NoteFilter::default()).await.unwrap().len(), 250);
    assert!(commit(&target, &run("r", 250)).await && Copying::begin(&address).await.is_err());
}

async fn the_ledger_is_about_one_branch(store: Store) {
    assert_eq!(store.deploy_branch().await.unwrap(), None);
    assert!(store.append_ledger("main", 0, &["a"], &[]).await.unwrap());
    assert!(!store.append_ledger("draft", 1, &["b"], &[]).await.unwrap());
    assert!(!store.claim_deploy_branch("draft").await.unwrap());
    store.move_deploy_branch("draft").await.unwrap();
    assert!(!store.append_ledger("main", 1, &["b"], &[]).await.unwrap());
    assert!(store.append_ledger("draft", 1, &["c"], &[]).await.unwrap());
    assert_eq!(store.ledger::<String>(0).await.unwrap(), ["a", "c"]);
}

async fn a_column_of_the_wrong_type_is_an_error(store: Store) {
    let rows = store.database.lookup(sql!("SELECT name FROM meta")).await.unwrap();
    assert!(matches!(rows[0].int(0), Err(Error::Damaged(_))));
}

/// Opens one store from several threads at once, as processes that start together do.
fn open_together(address: &Address) -> Vec<Result<Option<String>>> {
    let barrier = std::sync::Barrier::new(6);
    let open = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        barrier.wait();
        runtime.block_on(async { Store::open(address).await?.meta("schema").await })
    };
    std::thread::scope(|scope| [(); 6].map(|()| scope.spawn(open)).map(|thread| thread.join().unwrap()).into())
}

/// Takes a store back to schema version 1, and then checks each way in which a migration can go.
async fn migrations_run_once_and_whole(address: Address) {
    let all_are_current = || {
        let versions = open_together(&address).into_iter().map(Result::unwrap);
        versions.for_each(|version| assert!(migrations::is_current(version.as_deref()).unwrap()));
    };
    all_are_current();
    let store = Store::open(&address).await.unwrap();
    let execute = async |sql: &str| store.database.transact(vec![sql!(sql.to_owned())]).await;
    let tables = "runs events start_keys notes ledger tokens people sessions session_keys handshakes grants files audit told run_counts run_marks figures halts \
                  run_totals leases unconverted declines note_totals intents delegations delegation_inputs children trials";
    for table in tables.split(' ') {
        execute(&format!("DROP TABLE {table}")).await.unwrap();
    }
    let first_step = include_str!("migrations/0001_tables.sql").lines().skip(1).collect::<String>();
    for statement in first_step.split_terminator(';').chain(["CREATE INDEX runs_waiting ON runs (id)"]) {
        execute(statement).await.unwrap();
    }
    let insert = "INSERT INTO runs VALUES ('r', 'ci', 'w', '', 'running', 0, 0, 5, NULL, 0, ?1)";
    store.database.transact(vec![sql!(insert, &json!(run("r", 0)).to_string())]).await.unwrap();
    store.set_meta("schema", "1").await.unwrap();

    // The last index of the step is in its way, and the step leaves nothing of the others.
    assert!(Store::open(&address).await.is_err());
    assert_eq!(store.meta("schema").await.unwrap().as_deref(), Some("1"));
    assert!(execute("DROP INDEX runs_by_status").await.is_err());

    execute("DROP INDEX runs_waiting").await.unwrap();
    all_are_current();
    assert_eq!(store.count_runs(&RunFilter::default()).await.unwrap(), 1);

    store.set_meta("schema", "99").await.unwrap();
    assert!(matches!(Store::open(&address).await, Err(Error::Newer(99))));
}

#[tokio::test]
async fn migrations_on_sqlite() {
    let dir = tempfile::tempdir().unwrap();
    migrations_run_once_and_whole(Address::Sqlite(dir.path().join("db"))).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn migrations_on_postgres() {
    migrations_run_once_and_whole(empty_postgres().await).await;
}

#[tokio::test]
async fn no_list_of_runs_reads_the_whole_table() {
    let store = Store::scratch().unwrap();
    for bits in 0..16 {
        let filter = RunFilter {
            owner: (bits & 1 > 0).then(|| "ci".into()),
            workflows: if bits & 2 > 0 { vec!["a".into(), "b".into()] } else { Vec::new() },
            standings: if bits & 4 > 0 { vec![Standing::Running] } else { Vec::new() },
            waiting: bits & 8 > 0,
            ..<_>::default()
        };
        for mut statement in [filter.page(20, 0), filter.select("COUNT(*)", "")] {
            statement.sql = format!("EXPLAIN QUERY PLAN {}", statement.sql).into();
            for row in store.database.lookup(statement).await.unwrap() {
                let step = row.text(3).unwrap();
                let may_scan = bits == 0 && step.contains("COVERING INDEX");
                assert!(!step.starts_with("SCAN runs") || may_scan, "{filter:?}: {step}");
            }
        }
    }
}
