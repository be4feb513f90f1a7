//! The browsers and clients that have signed in: one's own, or for an admin everyone's.

use crate::adapters::system;
use crate::model::access::{Principal, Session};
use crate::services::api::prelude::*;

pub struct ListSessions;

pub struct Sessions {
    pub sessions: Vec<Session>,
    /// Only for an admin.
    pub people: Vec<Principal>,
}

/// Takes a session's id, and gives the session unless that had ended before.
pub struct EndSession(pub String);

fn only_owner(caller: &Caller) -> Option<&str> {
    (!caller.is_admin_in_person()).then_some(&caller.principal.name)
}

impl Operation for ListSessions {
    type Output = Sessions;
    const ACTION: &'static str = "listing sign-ins";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyRead;

    fn scope(&self, caller: &Caller) -> Scope {
        caller.any_scope()
    }

    async fn perform(self, app: &App, caller: &Caller) -> Result<Sessions> {
        let people = if only_owner(caller).is_none() { app.auth.people().await? } else { Vec::new() };
        Ok(Sessions { sessions: app.store.sessions(only_owner(caller), system::now()).await?, people })
    }
}

impl Operation for EndSession {
    type Output = Option<Session>;
    const ACTION: &'static str = "ending a sign-in";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    fn scope(&self, caller: &Caller) -> Scope {
        caller.any_scope()
    }

    async fn perform(self, app: &App, caller: &Caller) -> Result<Option<Session>> {
        let session =
            app.store.session(&self.0).await?.filter(|it| only_owner(caller).is_none_or(|own| own == it.owner));
        if let Some(session) = &session {
            app.auth.end(session, &caller.principal.name, None).await?;
        }
        Ok(session)
    }
}
