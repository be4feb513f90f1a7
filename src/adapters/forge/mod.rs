//! A forge's pull requests, comments and commit statuses. Gitea's API is GitHub's, but for a few names.

mod address;
mod approvals;
mod checks;
mod client;
mod pipelines;
mod statuses;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{OnceCell, Semaphore};

use self::address::Address;
pub use self::address::web_origin;
use self::client::Client;
pub use self::pipelines::PIPELINE_FILE;
pub use self::statuses::{CommitStatus, Light, Posting};
use crate::model::error::{ErrorKind, Result};
use crate::model::ids::CommitId;
use crate::model::proposal::PROPOSALS;
use crate::model::words;

/// However many runs wait for a status, the forge gets no more of their requests at once.
const POLLS_AT_ONCE: usize = 4;
const TITLE_CHARS: usize = 200;
const KNOWN_HEADS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Github,
    Gitlab,
    Gitea,
}

/// Which forge a mirror's remote is on. This is a stored format, as a part of the settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ForgeSettings {
    pub kind: Kind,
    /// Where the API's address doesn't follow from the remote.
    pub url: Option<String>,
    pub status_name: String,
}

pub struct Forge {
    kind: Kind,
    client: Client,
    repository: String,
    status_name: String,
    /// The token's account. That of a GitHub App has none.
    account: OnceCell<Option<u64>>,
    polls: Semaphore,
    /// The real head of each of Gitea's pull requests, by what its list says of it.
    heads: quick_cache::sync::Cache<String, CommitId>,
    /// Whether a merge request has shown a pipeline of the project's own.
    has_seen_pipelines: AtomicBool,
}

/// Anyone may have opened it, so nothing here is trusted but the forge's own facts.
pub struct PullRequest {
    pub number: u64,
    pub head: CommitId,
    pub url: String,
    /// None where it comes from a fork.
    pub branch: Option<String>,
    /// On GitLab, the status of a fork's merge request belongs to the fork, where the token may have no rights.
    pub may_lack_status: bool,
    /// Only for a proposal's that the daemon has opened. There the forge takes the daemon for the author, and lets the real ones approve.
    pub approvers: Option<BTreeSet<String>>,
}

#[cfg(test)]
impl PullRequest {
    pub fn numbered(number: u64) -> Self {
        let head = CommitId::parse(&"0".repeat(40)).expect("a hash");
        Self { number, head, url: format!("pulls/{number}"), branch: None, may_lack_status: false, approvers: None }
    }
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Github, Self::Gitlab, Self::Gitea];

    pub fn name(self) -> &'static str {
        match self {
            Self::Github => "github",
            Self::Gitlab => "gitlab",
            Self::Gitea => "gitea",
        }
    }

    /// The most items that one page of a list has.
    fn page_size(self) -> usize {
        if self == Self::Gitea { 50 } else { 100 }
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Github => "GitHub",
            Self::Gitlab => "GitLab",
            Self::Gitea => "Gitea",
        })
    }
}

impl Forge {
    pub fn new(settings: &ForgeSettings, remote: &str, token: &str) -> Result<Self> {
        let ForgeSettings { kind, url, status_name } = settings.clone();
        let Address { api, repository } = Address::of(kind, remote, url.as_deref())?;
        let client = Client::new(kind, api, token.to_owned())?;
        Ok(Self {
            kind,
            client,
            repository,
            status_name,
            account: OnceCell::new(),
            polls: Semaphore::new(POLLS_AT_ONCE),
            heads: quick_cache::sync::Cache::new(KNOWN_HEADS),
            has_seen_pipelines: AtomicBool::new(false),
        })
    }

    /// Fails while a rate limit lasts, and for a moment after the forge was out of reach.
    pub fn ensure_unpaused(&self) -> Result<()> {
        self.client.ensure_unpaused()
    }

    /// The ref under which the remote has a pull request's head, also that of a fork.
    pub fn head_ref(&self, request: &PullRequest) -> String {
        let folder = if self.kind == Kind::Gitlab { "merge-requests" } else { "pull" };
        format!("refs/{folder}/{}/head", request.number)
    }

    fn requests_path(&self) -> String {
        format!("{}/{}", self.repository, if self.kind == Kind::Gitlab { "merge_requests" } else { "pulls" })
    }

    fn paging(&self) -> String {
        format!("{}={}", if self.kind == Kind::Gitea { "limit" } else { "per_page" }, self.kind.page_size())
    }

    /// The open pull requests into a branch.
    pub async fn open_requests(&self, base: &str) -> Result<Vec<PullRequest>> {
        let encoded = utf8_percent_encode(base, NON_ALPHANUMERIC);
        let filter = match self.kind {
            Kind::Github => format!("state=open&base={encoded}"),
            Kind::Gitlab => format!("state=opened&target_branch={encoded}"),
            Kind::Gitea => format!("state=open&base_branch={encoded}"),
        };
        let items = self.client.list(&self.requests_path(), &format!("{filter}&{}", self.paging()), true).await?;
        // An older Gitea ignores the filter. A merge request whose branch is empty or gone has no head.
        let mut requests = Vec::new();
        for item in items.iter().filter(|item| goes_into(item, base)) {
            if let Some(request) = self.read_request(item) {
                let mut request = PullRequest { head: self.real_head(&request, &item["updated_at"]).await?, ..request };
                if request.branch.as_ref().is_some_and(|it| it.starts_with(PROPOSALS))
                    && is_by(item, self.account().await?)
                {
                    request.approvers = Some(self.approvers(&request).await?);
                }
                requests.push(request);
            }
        }
        Ok(requests)
    }

    /// Gitea's list goes on showing the head that a pull request had when it was closed, also once it is open again.
    async fn real_head(&self, listed: &PullRequest, updated: &Value) -> Result<CommitId> {
        if self.kind != Kind::Gitea {
            return Ok(listed.head);
        }
        let ask =
            async { Ok(self.read_request(&self.look_up(listed.number).await?).map_or(listed.head, |it| it.head)) };
        self.heads.get_or_insert_async(&format!("{} {} {updated}", listed.number, listed.head), ask).await
    }

    /// One pull request, with the fields that a list leaves out.
    async fn look_up(&self, number: u64) -> Result<Value> {
        let _turn = self.polls.acquire().await;
        self.client.get(&format!("{}/{number}", self.requests_path())).await
    }

    /// The pull request, if it is open and doesn't go into this branch.
    pub async fn open_into_another(&self, number: u64, base: &str) -> Result<Option<PullRequest>> {
        let item = match self.look_up(number).await {
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(None),
            item => item?,
        };
        let is_open = item["state"] == "open" || item["state"] == "opened";
        Ok(self.read_request(&item).filter(|_| is_open && !goes_into(&item, base)))
    }

    fn read_request(&self, item: &Value) -> Option<PullRequest> {
        let (head, base) = (&item["head"], &item["base"]);
        let [number, commit, url, branch, source, target] = match self.kind {
            Kind::Gitlab => ["iid", "sha", "web_url", "source_branch", "source_project_id", "target_project_id"]
                .map(|key| &item[key]),
            _ => [
                &item["number"],
                &head["sha"],
                &item["html_url"],
                &head["ref"],
                &head["repo"]["id"],
                &base["repo"]["id"],
            ],
        };
        // Gitea also takes pull requests that any reader pushes to `refs/for/`. Those have no branch.
        let has_own_branch = source == target && !head["ref"].as_str().is_some_and(|it| it.starts_with("refs/pull/"));
        Some(PullRequest {
            number: number.as_u64()?,
            head: CommitId::parse(commit.as_str()?)?,
            url: web_url(url)?,
            branch: branch.as_str().filter(|_| has_own_branch).map(str::to_owned),
            may_lack_status: self.kind == Kind::Gitlab && source != target,
            approvers: None,
        })
    }

    /// Opens a pull request, or finds the one that the branch has. Gives its URL.
    pub async fn open_request(&self, branch: &str, base: &str, title: &str, text: &str) -> Result<String> {
        let title = words::clip(title, TITLE_CHARS);
        let body = match self.kind {
            Kind::Gitlab => json!({
                "source_branch": branch, "target_branch": base, "title": title, "description": text,
                "remove_source_branch": true,
            }),
            Kind::Github | Kind::Gitea => json!({"head": branch, "base": base, "title": title, "body": text}),
        };
        match self.client.write(Method::POST, &self.requests_path(), &body).await {
            Ok(made) => {
                web_url(&made["html_url"]).or(web_url(&made["web_url"])).ok_or_else(|| self.client.not_understood())
            }
            // Each forge has its own words for a second pull request of one branch.
            Err(error) if error.kind == ErrorKind::Refused => {
                let mut open = self.open_requests(base).await?.into_iter();
                open.find(|request| request.branch.as_deref() == Some(branch)).map(|request| request.url).ok_or(error)
            }
            Err(error) => Err(error),
        }
    }

    /// Gives the pull request one comment of this token's that starts with the marker, and has this text after it.
    pub async fn keep_comment(&self, request: &PullRequest, marker: &str, text: &str) -> Result<()> {
        let comments = match self.kind {
            Kind::Gitlab => format!("{}/{}/notes", self.requests_path(), request.number),
            Kind::Github | Kind::Gitea => format!("{}/issues/{}/comments", self.repository, request.number),
        };
        let account = self.account().await?;
        // Anyone can write the marker, and a comment that they can edit must not pass for the report.
        let is_ours = |comment: &&Value| {
            is_by(comment, account) && comment["body"].as_str().is_some_and(|body| body.starts_with(marker))
        };
        let body = format!("{marker}\n{}", text.trim_end());
        let all = self.client.list(&comments, &self.paging(), false).await?;
        let (method, route) =
            match all.iter().find(is_ours).and_then(|ours| Some((ours["id"].as_u64()?, &ours["body"]))) {
                Some((_, old)) if *old == body => return Ok(()),
                Some((id, _)) if self.kind == Kind::Gitlab => (Method::PUT, format!("{comments}/{id}")),
                Some((id, _)) => (Method::PATCH, format!("{}/issues/comments/{id}", self.repository)),
                None => (Method::POST, comments),
            };
        self.client.write(method, &route, &json!({"body": body})).await.map(drop)
    }

    async fn account(&self) -> Result<Option<u64>> {
        self.account.get_or_try_init(|| self.read_account()).await.copied()
    }

    async fn read_account(&self) -> Result<Option<u64>> {
        match self.client.get("user").await {
            Err(error) if error.kind == ErrorKind::Forbidden && self.kind == Kind::Github => Ok(None),
            user => user?["id"].as_u64().map(Some).ok_or_else(|| self.client.not_understood()),
        }
    }
}

/// Whether the token's account has made a comment or a pull request.
fn is_by(item: &Value, account: Option<u64>) -> bool {
    let author = item.get("user").or(item.get("author")).unwrap_or_default();
    account.map_or(author["type"] == "Bot", |id| author["id"] == id)
}

fn goes_into(request: &Value, base: &str) -> bool {
    request["base"]["ref"] == base || request["target_branch"] == base
}

/// The console links to it, so it has to be a web address.
fn web_url(value: &Value) -> Option<String> {
    value.as_str().filter(|url| web_origin(url).is_some()).map(str::to_owned)
}
