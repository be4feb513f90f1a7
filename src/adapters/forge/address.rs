//! From a remote's URL to the address of its forge's API.

use gix::url::Scheme;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::Kind;
use crate::model::error::{Error, Result};

#[derive(Debug, PartialEq)]
pub struct Address {
    /// Without a slash at its end.
    pub api: String,
    /// The repository's part of a route, such as `repos/acme/agents`.
    pub repository: String,
}

/// The scheme, host and port of a remote that git reaches over HTTP.
pub fn web_origin(remote: &str) -> Option<String> {
    let url = reqwest::Url::parse(remote).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    Some(url.origin().ascii_serialization())
}

impl Address {
    /// `named` is the address that the user gave, of the API or of the site.
    pub fn of(kind: Kind, remote: &str, named: Option<&str>) -> Result<Self> {
        let unclear = |what: &str| Error::invalid(format!("the remote's URL doesn't say {what}"));
        let url = gix::url::parse(remote).map_err(|_| unclear("where the forge is"))?;
        let path = url.path.to_string();
        let path = path.trim_end_matches('/').trim_end_matches(".git");
        let names: Vec<&str> = path.split('/').filter(|name| !name.is_empty()).collect();
        let folders = names.len().checked_sub(2).ok_or_else(|| unclear("whose repository it is"))?;

        let site = match named {
            Some(named) => named.trim_end_matches('/').to_owned(),
            None => {
                let host = url.host().ok_or_else(|| unclear("where the forge is").hint("pass `--forge-url`"))?;
                let origin = web_origin(remote).unwrap_or_else(|| format!("https://{host}"));
                match kind {
                    Kind::Github if host == "github.com" || host == "ssh.github.com" => "https://api.github.com".into(),
                    Kind::Github if host.ends_with(".ghe.com") => format!("https://api.{host}"),
                    Kind::Github => format!("{origin}/api/v3"),
                    Kind::Gitlab => origin,
                    // Gitea has no groups, so anything before the owner is where the site is.
                    Kind::Gitea => [&[origin.as_str()], &names[..folders]].concat().join("/"),
                }
            }
        };
        let site_url = reqwest::Url::parse(&site).ok();
        let is_plain = |url: &reqwest::Url| url.username().is_empty() && url.query().is_none();
        let site_url = site_url.filter(|url| web_origin(&site).is_some() && is_plain(url)).ok_or_else(|| {
            Error::invalid("`--forge-url` takes a plain address, such as `https://git.example.com/api/v4`")
        })?;
        let api = match kind {
            Kind::Gitlab if !site.ends_with("/api/v4") => format!("{site}/api/v4"),
            Kind::Gitea if !site.ends_with("/api/v1") => format!("{site}/api/v1"),
            _ => site,
        };
        let encoded = |name: &str| utf8_percent_encode(name, ESCAPED).to_string();
        let repository = match kind {
            Kind::Github | Kind::Gitea => format!("repos/{}/{}", encoded(names[folders]), encoded(names[folders + 1])),
            Kind::Gitlab if url.scheme == Scheme::File => format!("projects/{}", encoded(&names[folders..].join("/"))),
            Kind::Gitlab => {
                // Groups nest, so only the site's own folder is not part of the name.
                let site_folder = format!("{}/", site_url.path().trim_end_matches("/api/v4").trim_matches('/'));
                let name = names.join("/");
                format!("projects/{}", encoded(name.strip_prefix(&site_folder).unwrap_or(&name)))
            }
        };
        Ok(Self { api, repository })
    }
}

pub const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_follows_from_the_remote() {
        use Kind::*;
        for (kind, remote, named, expected) in [
            (Github, "git@github.com:acme/a.js.git", None, "https://api.github.com/repos/acme/a.js"),
            (Github, "https://me:pw@github.com/acme/a/", None, "https://api.github.com/repos/acme/a"),
            (Github, "ssh://git@git.example:2222/acme/a.git", None, "https://git.example/api/v3/repos/acme/a"),
            (Github, "https://acme.ghe.com/acme/a", None, "https://api.acme.ghe.com/repos/acme/a"),
            (Github, "/srv/acme/a.git", Some("http://localhost:1/"), "http://localhost:1/repos/acme/a"),
            (Gitlab, "git@gitlab.com:acme/team/a.git", None, "https://gitlab.com/api/v4/projects/acme%2Fteam%2Fa"),
            (
                Gitlab,
                "https://x.example/lab/acme/a",
                Some("https://x.example/lab"),
                "https://x.example/lab/api/v4/projects/acme%2Fa",
            ),
            (Gitea, "http://localhost:3000/git/acme/a.git", None, "http://localhost:3000/git/api/v1/repos/acme/a"),
            (
                Gitea,
                "git@x.example:acme/a",
                Some("http://x.example:1/api/v1"),
                "http://x.example:1/api/v1/repos/acme/a",
            ),
        ] {
            let address = Address::of(kind, remote, named).unwrap();
            assert_eq!(format!("{}/{}", address.api, address.repository), expected);
        }
    }

    #[test]
    fn a_folder_as_the_remote_needs_the_address() {
        let error = Address::of(Kind::Gitea, "/srv/acme/a.git", None).unwrap_err();
        assert_eq!(error.advice(), Some("pass `--forge-url`"));
    }
}
