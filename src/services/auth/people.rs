//! Signing people in at the provider, and asking it again whether it still knows them.

use std::sync::Arc;
use std::time::Duration;

use super::Auth;
use crate::adapters::oidc::{Attempt, Provider};
use crate::adapters::store::{Leased, Store};
use crate::adapters::system;
use crate::model::access::{FLOWPIN, Freshness, Identity, Person, Principal, ScopeRule};
use crate::model::audit::{Act, Audited};
use crate::model::error::{Error, ErrorKind, Result};
use crate::model::words;
use crate::services::settings::SignInSettings;

/// What a daemon with a provider is started with.
pub struct SignIn {
    pub provider: Provider,
    pub grants: Vec<ScopeRule>,
    /// How long the provider's word on a person holds.
    pub recheck: Duration,
    /// Where a client's metadata document may come from.
    pub client_hosts: Vec<String>,
}

fn by_flowpin(act: Act) -> Audited {
    Audited::OfSite { at: system::now(), by: FLOWPIN.to_owned(), act }
}

/// A refresh token may work only once, so one process at a time changes a person.
fn lease_on(name: &str) -> Leased {
    Leased::News(format!("person {name}"))
}

impl SignIn {
    pub fn settings(&self) -> SignInSettings {
        SignInSettings { issuer: self.provider.issuer.clone(), grants: self.grants.clone() }
    }

    /// How long the provider's word holds while it doesn't answer, and how long an access token lasts.
    pub fn patience(&self) -> Duration {
        self.recheck.saturating_mul(4)
    }

    fn freshness(&self, person: &Person) -> Freshness {
        if person.is_dropped {
            Freshness::Fresh
        } else {
            person.freshness(system::now(), self.recheck, self.patience())
        }
    }

    /// Stores what the provider has just said.
    async fn confirm(&self, store: &Store, person: &mut Person, identity: Identity) -> Result<()> {
        let scope = identity.scopes(&self.grants);
        let change = (scope != person.identity.scopes(&self.grants))
            .then(|| Act::ScopesChanged { name: person.name.clone(), scope });
        (person.identity, person.is_dropped) = (identity, false);
        (person.confirmed_at, person.asked_at) = (system::now(), system::now());
        Ok(store.update_person(person, change.map(by_flowpin).as_ref()).await?)
    }

    async fn ask_about(&self, store: &Store, person: &mut Person) -> Result<Identity> {
        let too_long_ago = || Error::new(ErrorKind::Unauthorized, "the last sign-in is too long ago");
        let renewal = person.renewal.as_ref().filter(|_| self.freshness(person) != Freshness::Lapsed);
        let issued = self.provider.renew(renewal.ok_or_else(too_long_ago)?).await?;
        if let Some(renewal) = self.provider.renewal(&issued)? {
            // The old one may be void now, whatever comes next.
            person.renewal = Some(renewal);
            store.update_person(person, None).await?;
        }
        self.provider.identify(&person.identity.subject, &issued).await
    }

    async fn recheck(&self, store: &Store, name: &str) -> Result<Option<Person>> {
        let Some(mut person) = store.person(name).await? else { return Ok(None) };
        let freshness = self.freshness(&person);
        if freshness == Freshness::Fresh {
            return Ok(Some(person));
        }
        match self.ask_about(store, &mut person).await {
            Ok(identity) => self.confirm(store, &mut person, identity).await?,
            Err(error) if error.kind == ErrorKind::Unauthorized => {
                (person.is_dropped, person.renewal) = (true, None);
                let act = Act::PersonDropped { name: name.to_owned(), reason: error.message };
                store.update_person(&person, Some(&by_flowpin(act))).await?;
            }
            Err(error) if freshness == Freshness::Due => {
                tracing::warn!(person = name, cause = error.message, "could not ask the provider; will try again");
                person.asked_at = system::now();
                store.update_person(&person, None).await?;
            }
            Err(error) => return Err(error),
        }
        Ok(Some(person))
    }
}

impl Auth {
    pub fn sign_in(&self) -> Result<&SignIn> {
        self.sign_in.as_deref().ok_or_else(|| {
            Error::not_found("this daemon has no sign-in provider")
                .hint("use a token, or start it with `--oidc-issuer`")
        })
    }

    fn principal_of(&self, person: &Person) -> Option<Principal> {
        self.settings.sign_in.as_ref().and_then(|it| person.principal(&it.issuer, &it.grants))
    }

    /// Those who have access, by the provider's last word.
    pub async fn people(&self) -> Result<Vec<Principal>> {
        Ok(self.store.people().await?.iter().filter_map(|person| self.principal_of(person)).collect())
    }

    pub(super) async fn person(&self, name: &str) -> Result<Option<Principal>> {
        let mut person = self.store.person(name).await?;
        let is_due = |sign_in: &&Arc<SignIn>| {
            person.as_ref().is_some_and(|it| {
                it.identity.issuer == sign_in.provider.issuer && sign_in.freshness(it) != Freshness::Fresh
            })
        };
        if let Some(sign_in) = self.sign_in.as_ref().filter(is_due).cloned() {
            // On a task of its own, a new refresh token isn't lost when the caller hangs up.
            let (store, name) = (self.store.clone(), name.to_owned());
            let rechecking = tokio::spawn(async move {
                let lease = store.lease(&lease_on(&name)).await?;
                let person = sign_in.recheck(&store, &name).await;
                store.release(lease).await;
                person
            });
            person = rechecking.await.map_err(|error| Error::unavailable("flowpin is stopping").caused_by(error))??;
        }
        Ok(person.and_then(|person| self.principal_of(&person)))
    }

    /// The person whom the provider has sent back with a code.
    pub async fn welcome(&self, attempt: &Attempt, code: &str) -> Result<Principal> {
        let sign_in = self.sign_in()?;
        let (identity, renewal) = sign_in.provider.sign_in(attempt, code).await?;
        let no_access = no_access(&identity);
        let mut person = match self.store.person_who_is(&identity).await? {
            Some(person) => person,
            // A provider may be open to the world, and a stranger takes no name.
            None if identity.scopes(&sign_in.grants).is_empty() => return Err(no_access),
            None => self.enrol(&identity).await?,
        };
        let lease = self.store.lease(&lease_on(&person.name)).await?;
        (person.renewal, person.signed_in_at) = (renewal, system::now());
        let confirmed = sign_in.confirm(&self.store, &mut person, identity).await;
        self.store.release(lease).await;
        confirmed.and_then(|()| self.principal_of(&person).ok_or(no_access))
    }

    async fn enrol(&self, identity: &Identity) -> Result<Person> {
        for name in identity.names() {
            let person = Person {
                name,
                identity: identity.clone(),
                signed_in_at: 0,
                confirmed_at: 0,
                asked_at: 0,
                renewal: None,
                is_dropped: true,
            };
            self.store.add_person(&person).await?;
            if let Some(person) = self.store.person_who_is(identity).await? {
                return Ok(person);
            }
        }
        Err(Error::bug("the names have run out"))
    }
}

fn no_access(Identity { email, groups, .. }: &Identity) -> Error {
    let address = email.as_ref().map_or("no verified address".to_owned(), |email| format!("the address `{email}`"));
    let groups =
        if groups.is_empty() { "no groups".to_owned() } else { format!("the groups {}", words::listed(groups, 20)) };
    Error::new(
        ErrorKind::Forbidden,
        format!("the provider knows you, with {address} and {groups}, but that gives you no scope here"),
    )
    .hint("ask an admin, who gives scopes with `serve --grant`")
}
