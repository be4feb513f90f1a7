//! What the operations on runs share: loading a run, and making a change to it durable and happen once.

mod children;
mod context;
mod conversion;
mod decisions;
mod effects;
mod notes;
mod open_task;
mod pace;
mod pending;
mod reach;
mod recording;
mod rejection;
mod resume;
mod statuses;
mod timer;
mod transition;

use std::sync::Arc;

pub use self::decisions::{Decide, Decided, EnterPin, Sequel};
pub use self::open_task::FetchOpenTask;
use self::pace::Pace;
pub use self::pending::{Computed, PendingEvent, Telling};
pub use self::reach::Reached;
pub use self::rejection::rejected;
pub use self::timer::SkipToDeadline;
pub use self::transition::{Change, Changed, Transition};
use super::deploy::Deploy;
use super::figures::Figures;
use super::settings::Settings;
use crate::adapters::delivery::Channels;
use crate::adapters::store::{self, RunFilter, Store};
use crate::model::access::{Caller, Door, Scope};
use crate::model::engine::State;
use crate::model::error::{Code, Error, Next, Result};
use crate::model::ids::RunId;
use crate::model::run::Run;
use crate::model::words;

const CACHE_BYTES: u64 = 20 << 20;
/// What a cached run takes besides its variables, roughly.
const RUN_BYTES: u64 = 8_192;
/// With more runs than these under one start of an id, it counts as ambiguous for everyone.
const MOST_CANDIDATES: usize = 100;

pub struct Runs {
    pub store: Store,
    settings: Arc<Settings>,
    pub deploy: Arc<Deploy>,
    channels: Arc<Channels>,
    figures: Arc<Figures>,
    /// Whether this process serves HTTP, and so can hand out URLs.
    serves_http: bool,
    /// Runs as this process last committed them. Any may be stale, which the guard of the next commit finds out.
    recent: quick_cache::sync::Cache<RunId, Run, BySize>,
    pace: Pace,
}

#[derive(Clone)]
struct BySize;

impl quick_cache::Weighter<RunId, Run> for BySize {
    fn weight(&self, _: &RunId, run: &Run) -> u64 {
        RUN_BYTES + run.state.bytes() as u64
    }
}

impl Runs {
    pub fn new(deploy: Arc<Deploy>, channels: Arc<Channels>, figures: Arc<Figures>, serves_http: bool) -> Self {
        Self {
            store: deploy.site.store.clone(),
            settings: deploy.site.settings.clone(),
            deploy,
            channels,
            figures,
            serves_http,
            // The cache splits its room among shards by the expected count. A low one gives a single shard, in which
            // a large run fits.
            recent: quick_cache::sync::Cache::with_weighter(16, CACHE_BYTES, BySize),
            pace: Pace::default(),
        }
    }

    pub fn url(&self, id: &RunId) -> String {
        format!("{}/runs/{id}", self.settings.public_url)
    }

    /// A command also takes the start of an id, or the end that the console shows. An agent doesn't, since one that it
    /// has cut short is a slip.
    async fn whole_id(&self, caller: &Caller, id: &RunId) -> Result<RunId> {
        if caller.door != Door::Command || id.is_empty() || id.len() >= uuid::fmt::Hyphenated::LENGTH {
            return Ok(id.clone());
        }
        let (owner, waiting) = (caller.listed_owner(true).map(str::to_owned), !caller.has(Scope::Run));
        let filter = RunFilter { id_part: Some(id.to_lowercase()), owner, waiting, ..RunFilter::default() };
        let found = self.store.runs(&filter, MOST_CANDIDATES, 0).await?;
        let visible: Vec<&RunId> = found.iter().filter(|run| run.is_visible_to(caller)).map(|run| &run.id).collect();
        match visible[..] {
            [] if found.len() < MOST_CANDIDATES => Ok(id.clone()),
            [only] if found.len() < MOST_CANDIDATES => Ok(only.clone()),
            _ => Err(Error::invalid(format!("`{id}` fits the ids of several runs: {}", words::listed(&visible, 4)))
                .code(Code::AmbiguousRun)
                .hint("give more of the id")),
        }
    }

    /// A run without its variables. Another owner's run looks like no run at all.
    pub async fn find(&self, caller: &Caller, id: &RunId) -> Result<Run> {
        self.get(Some(caller), &self.whole_id(caller, id).await?).await
    }

    /// The same by its whole id. Without a viewer, it may be anyone's.
    pub async fn get(&self, viewer: Option<&Caller>, id: &RunId) -> Result<Run> {
        match (self.store.run(id).await?, viewer) {
            (Some(run), Some(viewer)) if !run.is_visible_to(viewer) => run.ensure_not_handed_on_from(viewer)?,
            (Some(run), _) => return Ok(run),
            (None, Some(viewer)) => Box::pin(self.ensure_no_unclaimed_child(viewer, id)).await?,
            (None, None) => {}
        }
        let error = Error::not_found(format!("there is no run `{}`", words::clip(id, 100)));
        Err(error.code(Code::RunNotFound).next(Next::ListRuns))
    }

    /// The runs that a child works for, nearest first.
    pub async fn delegators(&self, run: &Run) -> Result<Vec<Run>> {
        let delegator = |run: &Run| run.childhood.as_ref().and(run.parent.clone());
        let (mut all, mut next) = (Vec::<Run>::new(), delegator(run));
        while let Some(id) = next.filter(|id| all.iter().all(|it| it.id != *id)) {
            let found = self.store.run(&id).await?;
            next = found.as_ref().and_then(delegator);
            all.extend(found);
        }
        Ok(all)
    }

    /// A run with its variables.
    pub async fn load(&self, caller: &Caller, id: &RunId) -> Result<Run> {
        self.with_variables(self.find(caller, id).await?).await
    }

    async fn with_variables(&self, mut run: Run) -> Result<Run> {
        let remembered = self.recent.get(&run.id).filter(|it| (run.log.whole_at..=run.seq).contains(&it.seq));
        let (known, next) = remembered.map_or((State::default(), run.log.whole_at), |it| (it.state, it.seq + 1));
        let state = self.store.apply_changes(&run.id, known, next..=run.seq).await?;
        if state.frames.len() != run.state.frames.len() {
            // It may have been pruned between the two reads.
            self.get(None, &run.id).await?;
            return Err(store::damaged(format!("the variables of run `{}` are missing", run.id)).into());
        }
        run.state.frames.iter_mut().zip(state.frames).for_each(|(frame, loaded)| frame.variables = loaded.variables);
        Ok(run)
    }
}
