//! Someone whom the provider signs in: their name, their scopes, and how long the provider's word holds.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::principal::{Principal, PrincipalKind};
use crate::model::roster::{GROUP, is_persons_name, is_plain};
use crate::model::scope::Scopes;

const NAME_CHARS: usize = 90;
/// How long a sign-in holds where the provider can't be asked again without the person.
const UNRENEWED: Duration = Duration::from_hours(12);
/// How long one holds otherwise. Some providers go on renewing an account that may no longer sign in.
const RENEWED: Duration = Duration::from_hours(7 * 24);

/// What the provider says of someone. Only the first two say who it is. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub issuer: String,
    pub subject: String,
    pub login: Option<String>,
    /// Only one that the provider has verified, in lower case.
    pub email: Option<String>,
    pub groups: Vec<String>,
}

/// This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Person {
    pub name: String,
    #[serde(flatten)]
    pub identity: Identity,
    pub signed_in_at: i64,
    /// When the provider last vouched for them, and when it was last asked to.
    pub confirmed_at: i64,
    pub asked_at: i64,
    /// The provider's refresh token, encrypted.
    pub renewal: Option<String>,
    /// Until they sign in again.
    pub is_dropped: bool,
}

/// How old the provider's word on a person is.
#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    Fresh,
    /// To be asked for again, and good enough if the provider doesn't answer.
    Due,
    Stale,
    /// Only a new sign-in will do.
    Lapsed,
}

/// One `--grant`, such as `group:platform=admin`. This is a stored format, as a part of the settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScopeRule {
    whom: Whom,
    scope: Scopes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Whom {
    Group(String),
    Domain(String),
    Email(String),
}

impl Identity {
    /// The names that a new person may get, best first: `ada@example.com` or else `@ada`, and then the same with `~2` and so on.
    /// So only a verified address gives a name that looks like one.
    pub fn names(&self) -> impl Iterator<Item = String> + use<> {
        let is_fit = |email: &&String| {
            is_persons_name(email) && !email.contains('~') && !email.starts_with('@') && email.len() <= NAME_CHARS
        };
        let first = self.email.as_ref().filter(is_fit).cloned().unwrap_or_else(|| {
            let login = self.login.as_ref().unwrap_or(&self.subject).to_lowercase();
            format!(
                "@{}",
                login.chars().map(|c| if is_plain(c) { c } else { '-' }).take(NAME_CHARS).collect::<String>()
            )
        });
        std::iter::once(first.clone()).chain((2..).map(move |number| format!("{first}~{number}")))
    }

    pub fn scopes(&self, rules: &[ScopeRule]) -> Scopes {
        let domain = self.email.as_ref().and_then(|email| Some(email.rsplit_once('@')?.1));
        let applies = |rule: &&ScopeRule| match &rule.whom {
            Whom::Group(group) => self.groups.contains(group),
            Whom::Domain(named) => domain == Some(named),
            Whom::Email(email) => self.email.as_ref() == Some(email),
        };
        rules.iter().filter(applies).flat_map(|rule| rule.scope.iter()).collect()
    }
}

impl Person {
    /// Nothing where they have no access.
    pub fn principal(&self, issuer: &str, rules: &[ScopeRule]) -> Option<Principal> {
        let Identity { groups, email, .. } = self.identity.clone();
        let scopes = self.identity.scopes(rules);
        let principal = Principal { name: self.name.clone(), kind: PrincipalKind::Person, scopes, groups, email };
        (!self.is_dropped && self.identity.issuer == issuer && !scopes.is_empty()).then_some(principal)
    }

    /// The provider is asked again after `interval`, and has to have answered within `patience`.
    pub fn freshness(&self, now: i64, interval: Duration, patience: Duration) -> Freshness {
        let is_past = |since: i64, time: Duration| i128::from(now - since) >= time.as_millis().cast_signed();
        match self.renewal {
            None if is_past(self.signed_in_at, UNRENEWED) => Freshness::Lapsed,
            Some(_) if is_past(self.signed_in_at, RENEWED) => Freshness::Lapsed,
            Some(_) if is_past(self.confirmed_at, patience) => Freshness::Stale,
            Some(_) if is_past(self.asked_at, interval) => Freshness::Due,
            _ => Freshness::Fresh,
        }
    }
}

impl FromStr for ScopeRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let usage = || "write group:NAME=SCOPE, domain:example.com=SCOPE or email:ADDRESS=SCOPE".to_owned();
        let (whom, scopes) = text.rsplit_once('=').ok_or_else(usage)?;
        let named = |prefix: &str| whom.strip_prefix(prefix).filter(|name| !name.is_empty());
        let whom = (named(GROUP).map(|group| Whom::Group(group.to_owned())))
            .or(named("domain:").filter(|it| !it.contains(['@', '*'])).map(|it| Whom::Domain(it.to_lowercase())))
            .or(named("email:").filter(|it| it.contains('@')).map(|it| Whom::Email(it.to_lowercase())));
        let scope = Scopes::try_from(scopes.replace(',', " "))?;
        whom.filter(|_| !scope.is_empty()).map(|whom| Self { whom, scope }).ok_or_else(usage)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::scope::Scope;

    #[test]
    fn rules_add_up_and_a_domain_is_the_whole_end_of_an_address() {
        let rules = ["domain:Example.com=run", "group:cn=ops,o=acme=approve,author"].map(|it| it.parse().unwrap());
        let scopes = |email: &str, group: &str| {
            Identity { email: Some(email.into()), groups: vec![group.into()], ..Identity::default() }
                .scopes(&rules)
                .to_string()
        };
        assert_eq!(scopes("a@example.com", "cn=ops,o=acme"), "approve author");
        assert_eq!(scopes("a@example.com", "ops"), "run");
        for email in ["a@not-example.com", "a@x.example.com", "example.com@other.org"] {
            assert_eq!(scopes(email, ""), "");
        }
        for wrong in ["platform=admin", "group:=run", "group:a=", "group:a=root", "domain:*.example.com=run"] {
            assert!(wrong.parse::<ScopeRule>().is_err(), "{wrong}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(33), ..ProptestConfig::default() })]

        #[test]
        fn no_login_gives_the_name_of_a_token_or_an_address(login in "(local|ada@example.com|group:ops|\\PC{0,120})") {
            for name in (Identity { login: Some(login), ..Identity::default() }).names().take(3) {
                prop_assert!(is_persons_name(&name) && name.rfind('@') == Some(0) && name.len() <= 100);
            }
        }

        #[test]
        fn a_credential_never_adds_a_scope(own: [bool; 4], ceiling: [bool; 4]) {
            let [own, ceiling] = [own, ceiling].map(|picks| Scope::ALL.into_iter().zip(picks).filter(|it| it.1).map(|it| it.0).collect::<Scopes>());
            for scope in Scope::ALL {
                prop_assert_eq!(own.within(ceiling).has(scope), own.has(scope) && ceiling.has(scope));
            }
            prop_assert_eq!(Scopes::try_from(own.to_string()), Ok(own));
        }
    }
}
