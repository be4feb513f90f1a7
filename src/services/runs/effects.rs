//! The engine's effects, for real.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Runs;
use crate::adapters::store::{Lease, Leased};
use crate::adapters::system;
use crate::model::engine::{
    Delegation, Delivery, Effects, Lock, LockRequest, Note, NoteFilter, NoteRead, Notification, Prompt, Unavailable,
};
use crate::model::error::{Error, Result};
use crate::model::evidence::Concluded;
use crate::model::evidence::command::{Order, Report, shell_line};
use crate::model::limits;
use crate::model::output_file::OutputFile;
use crate::model::release::Unit;
use crate::model::run::Run;
use crate::model::workflow::Catalog;
use crate::services::auth::grants::Grant;

const FILES_LIFETIME: Duration = Duration::from_secs(15 * 60);
/// An agent may come to need a script long after it was given the task.
const SKILL_LIFETIME: Duration = Duration::from_hours(24);
/// For so long, a request mentions that the same lock was declined.
const RECENT: Duration = Duration::from_hours(7 * 24);

/// What one transition has done outside the run. If its change has to be computed again, nothing is sent again.
#[derive(Default)]
pub struct Outbox {
    sent: Vec<(Notification, Delivery)>,
    lock: Option<(LockRequest, Lock, Delivery)>,
    /// What the last computation saw of the notes.
    pub reads: BTreeSet<NoteRead>,
    /// The last computation lacked a lease for a notification, and from there on only pretended to send.
    pub has_pretended: bool,
    /// The owners of the notes that were read before a notification. It may say what was read, and that has to stay true
    /// until the commit.
    pub quoted_owners: BTreeSet<String>,
}

impl Outbox {
    pub fn has_sent(&self) -> bool {
        !self.sent.is_empty() || self.lock.is_some()
    }

    pub fn begin_computation(&mut self) {
        self.reads.clear();
        self.has_pretended = false;
    }
}

pub struct RealEffects<'a> {
    runs: &'a Runs,
    run: &'a Run,
    outbox: &'a mut Outbox,
    leases: &'a [Lease],
    /// How many notifications this computation of the step has asked for.
    asked: usize,
}

impl Runs {
    /// The files of the `materialize` node that the run stands at.
    pub async fn files(&self, run: &Run) -> Result<Vec<OutputFile>> {
        run.ensure_running()?;
        let engine = self.step_context(run).await?.engine;
        Ok(engine.files(&run.state, &mut RealEffects::new(self, run, &mut Outbox::default(), &[])).await?)
    }

    /// A line for a shell that unpacks a skill of the run outside the work tree, and prints where.
    pub async fn skill_command(&self, run: &Run, name: &str) -> Result<String> {
        if !self.serves_http {
            let repo = &self.deploy.site.repo;
            let (root, project) = (repo.root().to_string_lossy(), repo.project().to_string());
            return Ok(shell_line(["flowpin", "skill", name, "--run", &run.id, "--repo", &root, "--path", &project]));
        }
        let grant = Grant::Skill { run: run.id.clone(), name: name.to_owned() };
        let url = grant.issue(&self.store, &self.settings.public_url, SKILL_LIFETIME).await?;
        Ok(format!("(cd \"$(mktemp -d)\" && curl -fsS '{url}' | tar -xf - && pwd)"))
    }

    /// The task that the run stands at, in parts.
    pub async fn prompt(&self, run: &Run) -> Result<Prompt> {
        let engine = self.step_context(run).await?.engine;
        Ok(engine.show(&run.state, &mut RealEffects::new(self, run, &mut Outbox::default(), &[])).await?.0)
    }

    /// What the command node that the run stands at asks for.
    pub async fn order(&self, run: &Run) -> Result<Order> {
        let engine = self.context(run).await?;
        Ok(engine.order(&run.state, &mut RealEffects::new(self, run, &mut Outbox::default(), &[])).await?)
    }

    /// What a report comes to at that node.
    pub async fn judge(&self, run: &Run, report: &Report) -> Result<Concluded> {
        let engine = self.context(run).await?;
        Ok(engine.judge(&run.state, report, &mut RealEffects::new(self, run, &mut Outbox::default(), &[]))?)
    }
}

impl<'a> RealEffects<'a> {
    pub(super) fn new(runs: &'a Runs, run: &'a Run, outbox: &'a mut Outbox, leases: &'a [Lease]) -> Self {
        Self { runs, run, outbox, leases, asked: 0 }
    }

    fn asking_for(&self, lock: &Lock, pin: &str) -> String {
        let (workflow, url) = (&self.run.workflow, lock.url(&self.runs.url(&self.run.id)));
        let mut request = lock.excerpt();
        if request != lock.reason {
            request += " (the link has the rest)";
        }
        request.extend(lock.recent_decline.iter().map(|decline| format!("\n\n{decline}")));
        if lock.needs_names() {
            return format!("{workflow} needs the approval of {}: {request}\n\nDecide at {url}", lock.deciders());
        }
        format!(
            "{workflow} needs your approval: {request}\n\nPIN: {pin}\n\nGive the PIN to the agent, or decide at {url}"
        )
    }

    /// Nothing where the notification has to wait for a computation that has the leases for it.
    async fn deliver(&mut self, notification: &Notification) -> Option<Delivery> {
        if self.run.preview || self.runs.channels.only_pretend {
            return Some(Delivery::Shown);
        }
        if self.runs.channels.can_send(notification) {
            let outbox = &mut *self.outbox;
            outbox.quoted_owners.extend(outbox.reads.iter().map(|read| self.run.saves_notes_as(read.workflow())));
            let is_held = |owner: &String| self.leases.iter().any(|lease| lease.on == Leased::Notes(owner.clone()));
            outbox.has_pretended |= self.leases.is_empty() || !outbox.quoted_owners.iter().all(is_held);
        }
        if self.outbox.has_pretended {
            return None;
        }
        let delivery = self.runs.channels.send(notification).await;
        if let Delivery::AllFailed(cause) | Delivery::Partial(cause) = &delivery {
            tracing::warn!(run = self.run.id.as_str(), cause, "a notification failed");
        }
        Some(delivery)
    }
}

type Effect<T> = std::result::Result<T, Unavailable>;

impl Effects for RealEffects<'_> {
    async fn note(&mut self, address: &str) -> Effect<Option<Note>> {
        let owner = self.run.saves_notes_as(Note::workflow_in(address));
        let saved = self.runs.store.note(&owner, address).await.map_err(Error::from)?;
        let version = saved.as_ref().map_or(0, |note| note.version);
        self.outbox.reads.insert(NoteRead::Key { address: address.to_owned(), version });
        if saved.is_none() && self.run.preview { self.note_as_of(address, u32::MAX).await } else { Ok(saved) }
    }

    async fn note_as_of(&mut self, address: &str, version: u32) -> Effect<Option<Note>> {
        Ok(self.runs.note_as_of(self.run, address, version).await?)
    }

    async fn notes(&mut self, filter: &NoteFilter) -> Effect<Vec<Note>> {
        let (store, owner) = (&self.runs.store, self.run.saves_notes_as(filter.workflow.as_deref()));
        let matching_versions = store.matching_note_versions(&owner, filter).await.map_err(Error::from)?;
        self.outbox.reads.insert(NoteRead::Search { filter: filter.clone(), matching_versions });
        let mut keys = BTreeSet::new();
        for owner in self.run.reads_notes_of(filter.workflow.as_deref()) {
            keys.extend(store.note_keys(&owner, filter).await.map_err(Error::from)?);
        }
        let mut notes = Vec::new();
        let mut bytes = 0;
        for key in keys {
            // With this much the engine refuses the step, so there is no point in reading on.
            if bytes > limits::VARIABLES_BYTES {
                break;
            }
            let note = self.note(&key).await?.filter(|note| !note.deleted && filter.matches(&key, &note.tags));
            bytes += note.as_ref().map_or(0, |note| note.value.len());
            notes.extend(note);
        }
        Ok(notes)
    }

    async fn note_bytes(&mut self, workflow: Option<&str>) -> Effect<usize> {
        Ok(self.runs.store.note_bytes(&self.run.saves_notes_as(workflow)).await.map_err(Error::from)?)
    }

    async fn notify(&mut self, notification: &Notification) -> Effect<Delivery> {
        let position = self.asked;
        self.asked += 1;
        if let Some((_, delivery)) = self.outbox.sent.get(position).filter(|(sent, _)| sent == notification) {
            return Ok(delivery.clone());
        }
        // An earlier try of this step may have sent it, and then failed at a later node.
        let earlier = self.run.state.wait.as_ref().and_then(|wait| wait.sent.get(position));
        let delivery = match earlier.filter(|it| it.is(notification) && it.delivery.reached_someone()) {
            Some(sent) => Some(sent.delivery.clone()),
            None => self.deliver(notification).await,
        };
        let Some(delivery) = delivery.filter(|_| !self.outbox.has_pretended) else { return Ok(Delivery::Delivered) };
        self.outbox.sent.truncate(position);
        self.outbox.sent.push((notification.clone(), delivery.clone()));
        Ok(delivery)
    }

    async fn lock(&mut self, request: LockRequest) -> Effect<(Lock, Delivery)> {
        if let Some((_, lock, delivery)) = self.outbox.lock.clone().filter(|(made_for, ..)| *made_for == request) {
            return Ok((lock, delivery));
        }
        let since = system::ago(RECENT);
        let decline =
            self.runs.store.decline_since(&self.run.owner, &request.place, since).await.map_err(Error::from)?;
        let mut lock = Lock::new(hex::encode(system::random::<16>()?), request.clone());
        lock.recent_decline = decline.map(|decline| decline.to_string());
        let pin = format!("{:06}", u64::from_le_bytes(system::random()?) % 1_000_000);
        let notification = Notification::plain(self.asking_for(&lock, &pin));
        // A channel's error could quote the message, and the agent reads the error.
        let delivery = match self.deliver(&notification).await {
            None => return Ok((lock, Delivery::Delivered)),
            Some(Delivery::Partial(cause)) => Delivery::Partial(cause.replace(&pin, "[PIN]")),
            Some(Delivery::AllFailed(cause)) => Delivery::AllFailed(cause.replace(&pin, "[PIN]")),
            Some(other) => other,
        };
        let lock = if !lock.needs_names() && delivery.reached_someone() { lock.opened_by(&pin) } else { lock };
        self.outbox.lock = Some((request, lock.clone(), delivery.clone()));
        Ok((lock, delivery))
    }

    fn secret(&mut self) -> Effect<String> {
        Ok(system::secret()?)
    }

    fn delegation_id(&mut self) -> String {
        let id = system::run_id();
        id[..id.len() - Delegation::POSITION_DIGITS].to_owned()
    }

    /// Over stdio there is no server, and the URL names the repository.
    fn exec_url(&self, secret: &str) -> String {
        let (repo, route) = (&self.runs.deploy.site.repo, format!("exec/{}/{secret}", self.run.id));
        let local =
            std::path::absolute(repo.root().join(&route)).ok().and_then(|path| url::Url::from_file_path(path).ok());
        let Some(mut url) = local.filter(|_| !self.runs.serves_http) else {
            return format!("{}/{route}", self.runs.settings.public_url);
        };
        if !repo.project().is_top() {
            url.query_pairs_mut().append_pair("path", &repo.project().to_string());
        }
        url.into()
    }

    async fn skill_command(&mut self, name: &str) -> Effect<Option<String>> {
        if self.outbox.has_pretended {
            return Ok(None);
        }
        self.runs.skill_command(self.run, name).await.map(Some).map_err(Into::into)
    }

    async fn skill_version(&mut self, catalog: &Catalog, name: &str) -> Effect<String> {
        Ok(self.runs.deploy.reconciler.recorded().await?.label(&Unit::skill(name), self.run.commit, catalog))
    }

    fn has_forge(&self) -> bool {
        self.runs.settings.forge.is_some()
    }

    async fn files_url(&mut self) -> Effect<Option<String>> {
        if !self.runs.serves_http || self.outbox.has_pretended {
            return Ok(None);
        }
        let grant = Grant::Files { run: self.run.id.clone() };
        Ok(Some(grant.issue(&self.runs.store, &self.runs.settings.public_url, FILES_LIFETIME).await?))
    }
}
