//! Which hosts and origins a request may name.

use std::net::IpAddr;

use axum::http::Uri;
use axum::http::uri::Authority;

/// The names under which the daemon may be addressed. Any other could be a DNS rebinding attack.
pub struct Hosts {
    /// The public URL's host, and those of `--allowed-host`.
    pub names: Vec<String>,
    /// Beyond loopback, clients may use any of the machine's addresses. An address can't be rebound.
    pub any_address: bool,
}

impl Hosts {
    fn is_named(&self, host: &str) -> bool {
        self.names.iter().any(|name| name.eq_ignore_ascii_case(host))
    }

    pub(super) fn allows(&self, authority: &Authority) -> bool {
        match authority.host().trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if address.is_loopback() || self.any_address => true,
            _ => is_loopback(authority.host()) || self.is_named(authority.host()),
        }
    }

    /// A page on another port of this machine is foreign too.
    pub(super) fn allows_origin(&self, origin: &str, host: &Authority) -> bool {
        let origin =
            origin.parse::<Uri>().ok().filter(|uri| uri.scheme().is_some()).and_then(|uri| uri.into_parts().authority);
        origin.is_some_and(|origin| match is_loopback(origin.host()) {
            true => is_loopback(host.host()) && origin.port_u16() == host.port_u16(),
            false => origin == *host || self.is_named(origin.host()),
        })
    }
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
}
