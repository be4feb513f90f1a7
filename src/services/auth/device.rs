//! `flowpin login`, by RFC 8628: the command line shows a code, and the person types it into any browser.
//!
//! No link carries the code, so that nobody is let in by one click on a link that someone else has made.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Auth;
use super::oauth::{ensure_person, invalid_grant};
use crate::adapters::system;
use crate::model::access::oauth::{self, COMMAND_LINE, DeviceCodes, Refusal};
use crate::model::access::{Caller, Scopes, Session, SessionKind};
use crate::model::error::{Error, Result};

const LIFETIME: Duration = Duration::from_mins(10);
const POLL_SECONDS: u64 = 2;
/// Anyone may begin one.
const MOST_AT_ONCE: usize = 10_000;
/// No vowels, so that no word comes about.
const LETTERS: &[u8; 16] = b"BCDFGHJKMNPRSTXZ";

/// A command line that waits for a person. This is a stored format.
#[derive(Serialize, Deserialize)]
pub struct Device {
    pub title: String,
    pub scope: Scopes,
    /// Of its `device_code`.
    challenge: String,
}

/// A code's two handshakes, however it was typed: the request, and the person's answer.
fn handshakes(user_code: &str) -> [String; 2] {
    let letters = user_code.replace(|c: char| !c.is_ascii_alphabetic(), "").to_uppercase();
    [format!("device {letters}"), format!("answer {letters}")]
}

fn times() -> [i64; 2] {
    [system::now(), system::after(LIFETIME)]
}

impl Auth {
    pub async fn begin_device(&self, scope: Scopes, machine: Option<&str>) -> Result<DeviceCodes> {
        self.sign_in()?;
        let letters = system::random::<10>()?.map(|byte| char::from(LETTERS[usize::from(byte) % LETTERS.len()]));
        let user_code = letters.chunks(5).map(String::from_iter).collect::<Vec<_>>().join("-");
        let device_code = format!("{user_code}.{}", system::secret()?);
        let title = format!("the command line on {}", oauth::title(machine, "some machine"));
        let (device, [request, _]) =
            (Device { title, scope, challenge: oauth::challenge_of(&device_code) }, handshakes(&user_code));
        if !self.store.add_handshake(&request, &device, times(), MOST_AT_ONCE).await? {
            return Err(Error::unavailable("too many sign-ins are under way").hint("try again in a few minutes"));
        }
        let verification_uri = format!("{}/device", self.settings.public_url);
        Ok(DeviceCodes {
            device_code,
            user_code,
            verification_uri,
            expires_in: LIFETIME.as_secs(),
            interval: POLL_SECONDS,
        })
    }

    /// With only the scopes that the person can give it.
    pub async fn device(&self, user_code: &str, caller: &Caller) -> Result<Device> {
        self.sign_in()?;
        ensure_person(caller)?;
        let [request, _] = handshakes(user_code);
        let device: Device = self.store.handshake(&request, system::now()).await?.ok_or_else(|| {
            Error::not_found("no command line waits with this code").hint("check it, or run `flowpin login` again")
        })?;
        let own = caller.principal.scopes;
        if device.scope.within(own).is_empty() {
            return Err(Error::invalid(format!("it asks for `{}`, and you have `{own}`", device.scope))
                .hint(format!("run `flowpin login --scope {}`", caller.any_scope().name())));
        }
        Ok(Device { scope: device.scope.within(own), ..device })
    }

    /// Only the first answer counts. Gives whether that has let it in for this person.
    pub async fn answer_device(&self, user_code: &str, caller: &Caller, is_allowed: bool) -> Result<bool> {
        let (Device { title, scope, .. }, [_, answer]) = (self.device(user_code, caller).await?, handshakes(user_code));
        let session = self.new_session(&caller.principal.name, SessionKind::Terminal, title, scope)?;
        let session = is_allowed.then(|| Session { client: Some(COMMAND_LINE.to_owned()), ..session });
        if self.store.add_handshake(&answer, &session, times(), usize::MAX).await? {
            return Ok(is_allowed);
        }
        let first: Option<Option<Session>> = self.store.handshake(&answer, system::now()).await?;
        Ok(first.flatten().is_some_and(|it| it.owner == caller.principal.name))
    }

    pub(super) async fn redeem_device_code(&self, device_code: &str) -> Result<Session, Refusal> {
        let ([request, answer], now) = (handshakes(device_code.split('.').next().unwrap_or_default()), system::now());
        let device: Option<Device> = self.store.handshake(&request, now).await.map_err(Error::from)?;
        if device.is_none_or(|device| device.challenge != oauth::challenge_of(device_code)) {
            return Err(Refusal::new("expired_token", "the code has expired"));
        }
        let answered: Option<Option<Session>> = self.store.take_handshake(&answer, now).await.map_err(Error::from)?;
        let session = answered.ok_or_else(|| Refusal::new(Refusal::PENDING, "nobody has entered the code yet"))?;
        let ended: Option<Device> = self.store.take_handshake(&request, now).await.map_err(Error::from)?;
        ended.ok_or_else(|| invalid_grant("the code has been used"))?;
        session.ok_or_else(|| Refusal::new("access_denied", "the sign-in was refused in the browser"))
    }
}
