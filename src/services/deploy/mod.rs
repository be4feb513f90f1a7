//! Deploys: keeping the ledger, the tags and the served commit in step with the deploy branch.
//!
//! | Part | Job |
//! | --- | --- |
//! | [`Reconciler`] | the one writer of the ledger |
//! | [`Snapshot`] | answers reads, resolves pins and channels, and never waits for a deploy |
//! | [`Catalogs`] | lists and loads the files of any commit |
//! | [`forecast`] | what would become of files that aren't deployed |
//! | [`Upstream`] | the remote of a mirror |
//! | [`push_gate`] | lets a push in, or refuses it |

mod admission;
pub mod branch;
mod catalogs;
mod channels;
mod checkpoint;
mod compiler;
pub mod emptiness;
mod forecast;
pub mod keep;
mod mirror;
mod publish;
mod push_gate;
mod push_note;
mod reconciler;
mod recorded;
mod refs;
mod resolve;
mod route;
mod site;
mod snapshot;
mod switches;
mod tag_pushes;
mod tags;
mod upstream;
mod walk;
mod watch;

use std::sync::Arc;

pub use self::catalogs::Catalogs;
pub use self::channels::Assignment;
pub use self::compiler::{catalog_of, listing};
pub use self::forecast::{Blame, End};
pub use self::mirror::{adopt_default_branch, open_mirror};
pub use self::push_gate::Push;
pub use self::reconciler::{Mode, Reconciler};
pub use self::refs::pull_request_folder;
pub use self::resolve::Resolved;
pub use self::site::Site;
pub use self::snapshot::{Listed, Snapshot};
pub use self::upstream::{DEFAULT_TIMEOUT, Moved, Upstream};
pub use self::walk::Judgement;
pub use self::watch::watch;

/// The parts, put together for one repository.
pub struct Deploy {
    pub site: Arc<Site>,
    pub reconciler: Arc<Reconciler>,
    /// Only a mirror has one.
    pub upstream: Option<Arc<Upstream>>,
}

impl Deploy {
    pub fn new(site: Site, mode: Mode) -> Self {
        let site = Arc::new(site);
        let reconciler = Arc::new(Reconciler::new(site.clone(), mode));
        let upstream = site.settings.mirror.then(|| Arc::new(Upstream::new(site.clone(), reconciler.clone())));
        Self { site, reconciler, upstream }
    }
}
