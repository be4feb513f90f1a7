//! Which hosts and origins a request may name.

use std::net::IpAddr;

use axum::http::uri::Authority;
use url::Url;

/// The names under which the daemon may be addressed. Any other could be a DNS rebinding attack.
pub struct Hosts {
    pub public_url: Url,
    /// Those of `--allowed-host`, each with its port if it has one.
    pub others: Vec<Authority>,
    /// Beyond loopback, clients may use any of the machine's addresses. An address can't be rebound.
    pub any_address: bool,
}

impl Hosts {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.others.iter().map(Authority::host).chain(self.public_url.host_str())
    }

    pub(super) fn allows(&self, authority: &Authority) -> bool {
        let host = authority.host();
        let is_named = self.names().any(|name| name.eq_ignore_ascii_case(host));
        is_named || is_loopback(host) || self.any_address && address(host).is_some()
    }

    /// A page on another port of the same machine is foreign too, and so is a plain one beside a site with TLS.
    pub(super) fn allows_origin(&self, origin: &str, addressed: &Authority) -> bool {
        let Ok(origin) = Url::parse(origin) else { return false };
        let Some(name) = origin.host_str() else { return false };
        let is_at = |place: &Authority| {
            let same_name = place.host().eq_ignore_ascii_case(name) || is_loopback(place.host()) && is_loopback(name);
            same_name
                && match place.port_u16() {
                    Some(port) => origin.port_or_known_default() == Some(port),
                    // A proxy may have dropped the port. Then only the public URL says which one is ours.
                    None if self.public_url.host_str() == Some(name) => false,
                    None => origin.port().is_none() && ["https", self.public_url.scheme()].contains(&origin.scheme()),
                }
        };
        origin.origin() == self.public_url.origin() || is_at(addressed) || self.others.iter().any(is_at)
    }
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|it| it.is_loopback())
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_has_to_match_in_scheme_host_and_port() {
        for (public_url, host, origin, allowed) in [
            ("http://127.0.0.1:7420", "localhost:7420", "http://localhost:7420", true),
            ("http://127.0.0.1:7420", "localhost:7420", "http://localhost:3000", false),
            ("http://127.0.0.1:7420", "localhost:9000", "http://localhost:9000", true),
            ("http://127.0.0.1:7420", "localhost:7420", "null", false),
            ("https://localhost:7543", "localhost", "https://localhost:7543", true),
            ("https://localhost:7543", "localhost", "http://localhost", false),
            ("https://localhost:7543", "localhost", "https://localhost", false),
            ("https://A.example", "a.example", "https://a.example", true),
            ("https://a.example:443", "127.0.0.1:7420", "https://a.example", true),
            ("https://a.example", "a.example", "http://a.example", false),
            ("https://a.example", "a.example", "https://a.example:8443", false),
            ("https://a.example", "a.example:7420", "http://a.example:7420", true),
            ("https://a.example", "b.example", "https://b.example", true),
            ("https://a.example", "b.example", "http://b.example", false),
            ("https://a.example", "b.example", "https://b.example:8443", false),
            ("https://a.example", "c.example", "https://c.example:8443", true),
        ] {
            let others = ["b.example", "c.example:8443"].map(Authority::from_static).into();
            let hosts = Hosts { public_url: public_url.parse().unwrap(), others, any_address: false };
            assert_eq!(hosts.allows_origin(origin, &Authority::from_static(host)), allowed, "{origin} at {host}");
        }
    }
}
