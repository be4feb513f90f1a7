//! Prepares the git program to answer one request of a clone, a fetch or a push.

use tokio::process::Command;

use crate::adapters::git::Git;
use crate::adapters::hooks;
use crate::model::limits;
use crate::services::api::prelude::*;

pub struct ServeGit {
    pub service: GitService,
    /// What the client said of the protocol's version.
    pub protocol: String,
    /// The first request of an exchange only lists the refs.
    pub lists_refs: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum GitService {
    #[serde(rename = "git-upload-pack")]
    Fetch,
    #[serde(rename = "git-receive-pack")]
    Push,
}

impl GitService {
    pub fn subcommand(self) -> &'static str {
        match self {
            Self::Fetch => "upload-pack",
            Self::Push => "receive-pack",
        }
    }
}

impl Operation for ServeGit {
    /// It reads the request, and writes the response.
    type Output = Command;
    const ACTION: &'static str = "using the repository";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Command> {
        let is_shared = app.repo.project().is_top() || app.hosting.as_ref().is_some_and(|it| it.shares_repository);
        if !is_shared {
            let advice =
                "the project is only a folder of it; ask an admin, who can also pass `serve --share-repository`";
            caller.require(Scope::Admin, "using the whole repository").map_err(|error| error.hint(advice))?;
        }
        let mut git = app.repo.git().env("GIT_PROTOCOL", self.protocol).config("uploadpack.hideRefs", "refs/flowpin");
        if self.service == GitService::Push {
            app.deploy.ensure_takes_pushes()?;
            git = git.config("receive.advertisePushOptions", "true");
            if !self.lists_refs {
                git = for_push(git, app, caller)?;
            }
        }
        let git = git.args([self.service.subcommand(), "--stateless-rpc"]);
        let git = git.args(self.lists_refs.then_some("--advertise-refs")).args([app.repo.git_dir()]);
        Ok(git.into_async())
    }
}

/// Tells the hooks who is pushing, and what this daemon was started with.
fn for_push(git: Git, app: &App, caller: &Caller) -> Result<Git> {
    let hosting = app.hosting.as_ref().ok_or_else(|| Error::bug("a push reached a process that serves no HTTP"))?;
    let mut git = git
        .config("core.hooksPath", hooks::for_http_push(&app.repo)?)
        .config("receive.denyCurrentBranch", "updateInstead")
        .config("receive.maxInputSize", limits::PUSH_BYTES.to_string())
        .env("FLOWPIN_BIN", &hosting.program)
        .env(hooks::PROJECT_VARIABLE, app.repo.project().to_string())
        .env("FLOWPIN_BRANCH", &app.settings.branch);
    if let Some(database) = &hosting.database {
        git = git.env("FLOWPIN_DATABASE", database.url());
    }
    if !caller.is_local() {
        git = git.env(hooks::PUSHER_VARIABLE, &caller.principal.name);
    }
    if app.settings.review_edits && !caller.has(Scope::Admin) {
        git = git.env(hooks::PROPOSALS_ONLY_VARIABLE, "1");
    }
    Ok(git)
}
