//! Short-lived URLs. Each carries a secret of its own, so it needs no token.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Auth;
use crate::adapters::store::Store;
use crate::adapters::system;
use crate::model::access::Caller;
use crate::model::edit::Destination;
use crate::model::error::{Error, Next, Result};
use crate::model::ids::{CommitId, RunId, WorkflowId};

/// What a URL allows. This is a stored format.
#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Grant {
    /// The files of the `materialize` node that the run stands at.
    Files {
        run: RunId,
    },
    /// The files of a skill that the run uses.
    Skill {
        run: RunId,
        name: String,
    },
    Upload {
        caller: Caller,
        workflow: Option<WorkflowId>,
        destination: Destination,
    },
    Download {
        caller: Caller,
        commit: CommitId,
        path: String,
    },
    /// A start that has been prepared. Its secret is no URL's, but a tool call's.
    Start {
        caller: Caller,
        run: RunId,
        request: serde_json::Value,
    },
}

/// A secret that has been found valid.
pub struct Ticket {
    secret: String,
    pub grant: Grant,
}

impl Grant {
    /// Stores the grant, and gives its URL.
    pub async fn issue(&self, store: &Store, public_url: &str, lifetime: Duration) -> Result<String> {
        let secret = system::secret()?;
        store.add_grant(&secret, self, system::now(), system::after(lifetime)).await?;
        Ok(format!("{public_url}/transfer/{secret}"))
    }
}

impl Ticket {
    pub async fn redeem(store: &Store, auth: &Auth, secret: String) -> Result<Self> {
        let ticket = Self { grant: store.grant(&secret, system::now()).await?.ok_or_else(gone)?, secret };
        // A grant ends with the credential that asked for it.
        if auth.still_allows(&ticket.caller()).await? { Ok(ticket) } else { Err(gone()) }
    }

    /// Whose rights the bearer has, for the one thing that the grant names.
    pub fn caller(&self) -> Caller {
        match &self.grant {
            Grant::Files { .. } | Grant::Skill { .. } => Caller::local(),
            Grant::Upload { caller, .. } | Grant::Download { caller, .. } | Grant::Start { caller, .. } => {
                caller.clone()
            }
        }
    }

    /// Uses the grant up.
    pub async fn spend(&self, store: &Store) -> Result<()> {
        if store.spend_grant(&self.secret).await? { Ok(()) } else { Err(gone()) }
    }
}

pub fn gone() -> Error {
    Error::not_found("this URL has expired or has been used").next(Next::AskForUrl)
}
