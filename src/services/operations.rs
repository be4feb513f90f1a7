//! What an operator can ask of a deployment. The command line calls these directly, or through `/api` with `--server`.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::adapters::git;
use crate::adapters::store::{RunFilter, Scope};
use crate::model::words;
use crate::services::access::{self, Caller};
use crate::services::app::App;
use crate::services::authoring::Rollback;
use crate::services::deploy::status::LoggedDeploy;
use crate::services::error::{Error, Result};
use crate::services::runs::{Move, RunSummary};

#[derive(Serialize, Deserialize)]
#[serde(tag = "operation", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Operation {
    Status,
    /// The deploy log's last word on a revision, or null while it has none.
    Verdict {
        revision: String,
    },
    Log {
        id: Option<String>,
        limit: Option<usize>,
    },
    Deploys {
        limit: Option<usize>,
    },
    Runs {
        #[serde(flatten)]
        filter: RunFilter,
        limit: Option<usize>,
        offset: Option<usize>,
    },
    Run {
        id: String,
    },
    Cancel {
        id: String,
        reason: Option<String>,
    },
    Approve {
        id: String,
    },
    Migrate {
        id: Option<String>,
        workflow: Option<String>,
        to: Option<String>,
        #[serde(default)]
        dry_run: bool,
    },
    Prune {
        older_than_seconds: u64,
        #[serde(default)]
        dry_run: bool,
    },
    Export {
        id: String,
    },
    Replay {
        revision: String,
        workflows: Option<Vec<String>>,
        limit: usize,
    },
    Rollback(Rollback),
    Tokens,
    CreateToken {
        name: String,
        scope: Scope,
    },
    RevokeToken {
        name: String,
    },
}

impl Operation {
    /// The least scope that may ask. The services check the rest, such as who owns a run.
    fn scope(&self) -> Scope {
        match self {
            Self::Runs { .. } | Self::Run { .. } | Self::Cancel { .. } | Self::Migrate { .. } | Self::Export { .. } => {
                Scope::Run
            }
            Self::Status | Self::Verdict { .. } | Self::Log { .. } | Self::Deploys { .. } | Self::Replay { .. } => {
                Scope::Author
            }
            Self::Approve { .. } | Self::Prune { .. } | Self::Rollback(_) => Scope::Admin,
            Self::Tokens | Self::CreateToken { .. } | Self::RevokeToken { .. } => Scope::Admin,
        }
    }

    /// Whether it reads or writes runs or tokens, and so needs the real store.
    pub fn needs_store(&self) -> bool {
        !matches!(self, Self::Status | Self::Verdict { .. } | Self::Log { .. } | Self::Rollback(_))
    }

    pub async fn perform(self, app: &App, caller: &Caller) -> Result<Value> {
        caller.require(self.scope(), "this operation")?;
        let App { deployer, runs, store, .. } = app;
        let all = |limit: Option<usize>| limit.unwrap_or(usize::MAX);
        Ok(match self {
            Self::Status => {
                let live = deployer.refresh().await;
                match &live.trouble {
                    Some(trouble) if live.deployed.is_none() => return Err(trouble.clone()),
                    _ => json!(deployer.status(&live)),
                }
            }
            Self::Verdict { revision } => verdict(app, &revision).await?,
            Self::Log { id, limit } => {
                let live = deployer.current().await?;
                let unknown = |id: &str| {
                    Error::not_found(format!("`{}` has no releases", words::clip(id, 100)))
                        .hint("`flowpin status` lists the ids")
                };
                let unit = id.map(|id| live.unit(&id).ok_or_else(|| unknown(&id))).transpose()?;
                json!({"releases": live.ledger.releases(unit.as_ref()).into_iter().take(all(limit)).collect::<Vec<_>>()})
            }
            Self::Deploys { limit } => {
                let live = deployer.current().await?;
                let records = live.ledger.records().iter().rev().take(all(limit));
                json!({"deploys": records.map(|record| LoggedDeploy::from(&**record)).collect::<Vec<_>>()})
            }
            Self::Runs { filter, limit, offset } => {
                json!(runs.list(caller, filter, limit.unwrap_or(50), offset.unwrap_or(0)).await?)
            }
            Self::Run { id } => {
                let mut details = json!(runs.details(caller, &id).await?);
                details["history"] = json!(runs.history(caller, &id, usize::MAX, 0).await?.0);
                details
            }
            Self::Cancel { id, reason } => json!(RunSummary::from(&runs.stop(caller, &id, reason.as_deref()).await?)),
            Self::Approve { id } => json!(RunSummary::from(&runs.approve(caller, &id, None).await?)),
            Self::Migrate { id, workflow, to, dry_run } => {
                let how = Move { pin: to.as_deref(), dry_run, by_admin: caller.scope == Scope::Admin };
                let migrations = match (id, workflow) {
                    (Some(id), None) => vec![runs.migrate(caller, &id, how).await?],
                    (None, Some(workflow)) => runs.migrate_all(caller, &workflow, how).await?,
                    _ => return Err(Error::invalid("name either a run or a workflow")),
                };
                json!({"migrations": migrations})
            }
            Self::Prune { older_than_seconds, dry_run } => {
                let (runs, pins) = runs.prune(caller, Duration::from_secs(older_than_seconds), dry_run).await?;
                json!({"runs": runs, "pins": pins, "dryRun": dry_run})
            }
            Self::Export { id } => runs.export(caller, &id).await?,
            Self::Replay { revision, workflows, limit } => {
                let catalog = deployer.catalog(deployer.revision(&revision)?).await?;
                json!({"workflows": runs.replay(caller, &catalog, workflows.as_deref(), limit).await?})
            }
            Self::Rollback(request) => json!(app.authoring.rollback(caller, &request, false).await?),
            Self::Tokens => json!({"tokens": store.tokens().await?}),
            Self::CreateToken { name, scope } => {
                json!({"token": access::create_token(store, &name, scope).await?, "name": name, "scope": scope})
            }
            Self::RevokeToken { name } => {
                access::revoke_token(store, &name).await.map(|()| json!({"revoked": name}))?
            }
        })
    }
}

async fn verdict(app: &App, revision: &str) -> Result<Value> {
    let live = app.deployer.current().await?;
    let commit = app.deployer.revision(revision);
    // A hash may name a commit that hasn't arrived yet, or one that was turned away.
    let hex = if git::is_hash(revision) { revision.to_lowercase() } else { commit.clone()?.to_string() };
    // A commit that came in through a merge has no record of its own.
    let merged = || {
        let (commit, deployed) = (commit.ok()?, live.ledger.deployed()?);
        (app.deployer.repo().reader().merge_base(commit, git::oid(&deployed.commit)?) == Some(commit))
            .then_some(deployed)
    };
    let is_live = |commit: &str| live.ledger.chain().iter().any(|record| record.commit == commit);
    let own = live.ledger.record(&hex).filter(|record| record.refusal().is_some() || is_live(&record.commit));
    Ok(json!(own.or_else(merged).map(|record| LoggedDeploy::from(&**record))))
}
