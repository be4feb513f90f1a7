//! Opening, using and ending sessions.

use std::time::Duration;

use super::Auth;
use crate::adapters::system;
use crate::model::access::{Caller, Key, KeyPurpose, Principal, Scope, Scopes, Session, SessionKind};
use crate::model::audit::{Act, Audited};
use crate::model::error::Result;

/// Of a cookie, and of each refresh token.
pub(super) const LIFETIME: Duration = Duration::from_hours(30 * 24);

pub(super) fn new_key(purpose: KeyPurpose, lifetime: Duration) -> Result<Key> {
    Ok(Key { secret: purpose.prefix().to_owned() + &system::secret()?, expires_at: system::after(lifetime) })
}

impl Auth {
    pub(super) fn new_session(&self, owner: &str, kind: SessionKind, title: String, scope: Scopes) -> Result<Session> {
        let (id, owner, audience, now) =
            (system::secret()?, owner.to_owned(), self.settings.public_url.clone(), system::now());
        Ok(Session { id, owner, kind, title, scope, audience, client: None, created_at: now, last_used_at: now })
    }

    pub(super) async fn open(&self, session: &Session, keys: &[Key], owner: &Principal) -> Result<()> {
        let act = Act::SignedIn { client: session.title.clone(), scope: session.scope.within(owner.scopes) };
        let record = Audited::OfSite { at: system::now(), by: session.owner.clone(), act };
        Ok(self.store.add_session(session, keys, &record).await?)
    }

    /// Gives the secret for its cookie.
    pub async fn admit_browser(&self, owner: &Principal, title: String) -> Result<Key> {
        let session = self.new_session(&owner.name, SessionKind::Browser, title, Scope::Admin.into())?;
        let key = new_key(KeyPurpose::Cookie, LIFETIME)?;
        self.open(&session, std::slice::from_ref(&key), owner).await.map(|()| key)
    }

    pub async fn by_cookie(&self, secret: &str) -> Result<Caller> {
        self.by_key(secret, KeyPurpose::Cookie).await
    }

    /// With when the key was replaced, if it was. A browser sends a cookie only to the host that set it, so that needs no audience.
    pub(super) async fn session_with(
        &self,
        secret: &str,
        purpose: KeyPurpose,
    ) -> Result<Option<(Session, Option<i64>)>> {
        if !secret.starts_with(purpose.prefix()) {
            return Ok(None);
        }
        let found = self.store.session_with_key(secret, system::now()).await?;
        Ok(found.filter(|(session, _)| purpose == KeyPurpose::Cookie || session.audience == self.settings.public_url))
    }

    /// Nothing where its owner has none of its scopes any more.
    pub(super) async fn caller_in(&self, session: &Session) -> Result<Option<Caller>> {
        Ok(self
            .owner(&session.owner)
            .await?
            .map(|owner| session.caller(owner))
            .filter(|it| !it.principal.scopes.is_empty()))
    }

    pub(super) async fn by_key(&self, secret: &str, purpose: KeyPurpose) -> Result<Caller> {
        let found = self.session_with(secret, purpose).await?;
        let (session, _) =
            found.ok_or_else(|| self.unauthorized("this sign-in has expired, was ended, or is for another daemon"))?;
        let caller = self.caller_in(&session).await?;
        caller
            .inspect(|caller| self.note_use(caller))
            .ok_or_else(|| self.unauthorized(&format!("{} no longer has access", session.owner)))
    }

    pub async fn end(&self, session: &Session, by: &str, reason: Option<&str>) -> Result<()> {
        let act = Act::SessionEnded {
            owner: session.owner.clone(),
            client: session.title.clone(),
            reason: reason.map(str::to_owned),
        };
        Ok(self.store.end_session(&session.id, &Audited::OfSite { at: system::now(), by: by.to_owned(), act }).await?)
    }
}
