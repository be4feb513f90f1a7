//! Short-lived URLs. Each carries a secret of its own, so it needs no token.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::adapters::store::Store;
use crate::services::access::Caller;
use crate::services::authoring::Destination;
use crate::services::error::{Error, Result};
use crate::services::system;

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Grant {
    /// The files of the `materialize` node that the run stands at.
    Files {
        run: String,
    },
    Upload {
        caller: Caller,
        workflow: Option<String>,
        destination: Destination,
    },
    Download {
        caller: Caller,
        commit: String,
        path: String,
    },
}

/// Gives the URL.
pub async fn issue(store: &Store, base: &str, grant: &Grant, lifetime: Duration) -> Result<String> {
    let secret = system::secret()?;
    store.add_grant(&secret, grant, system::now(), system::after(lifetime)).await?;
    Ok(format!("{base}/transfer/{secret}"))
}

/// What the secret allows. It ends with the token that asked for it.
pub async fn look_up(store: &Store, secret: &str) -> Result<Grant> {
    let grant = store.grant(secret, system::now()).await?.ok_or_else(gone)?;
    if let Grant::Upload { caller, .. } | Grant::Download { caller, .. } = &grant
        && !caller.is_local()
        && !store
            .tokens()
            .await?
            .iter()
            .any(|token| token.name == caller.name && token.scope >= caller.scope && !token.revoked)
    {
        return Err(gone());
    }
    Ok(grant)
}

/// Uses a single-use grant up.
pub async fn spend(store: &Store, secret: &str) -> Result<()> {
    if store.spend_grant(secret).await? { Ok(()) } else { Err(gone()) }
}

fn gone() -> Error {
    Error::not_found("this URL has expired or has been used")
        .hint("ask for a new one, with `token` or with `session` action `current_step`")
}
