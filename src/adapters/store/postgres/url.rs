//! Reads a URL as libpq does. The driver reads the part before the query. Of a query it refuses much that `psql` takes,
//! and it adds a `host` or a `port` there to the earlier ones, where libpq replaces them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use crate::adapters::store::error::{Error, Result};
use crate::model::words;

const FILE_PARAMETERS: [&str; 3] = ["sslrootcert", "sslcert", "sslkey"];
/// The value of `sslrootcert` that names no file.
pub const SYSTEM_ROOTS: &str = "system";

/// All that a URL says, under libpq's keywords. An empty value counts as none.
#[derive(Default)]
pub struct Parameters(BTreeMap<String, Vec<u8>>);

/// The part before the query, and the query. A password may hold a `?`.
fn split_query(url: &str) -> (&str, &str) {
    let start = url.find("://").map_or(0, |at| at + 3);
    let hosts = start + credentials(&url[start..]).map_or(0, str::len);
    url[hosts..].find('?').map_or((url, ""), |at| (&url[..hosts + at], &url[hosts + at + 1..]))
}

fn credentials(after_scheme: &str) -> Option<&str> {
    let (credentials, _) = after_scheme.split_once('@')?;
    // An `@` may also be in the query, after the database's name.
    let is_in_query = credentials.split_once('/').is_some_and(|(_, rest)| rest.contains('?'));
    (!is_in_query).then_some(credentials)
}

impl Parameters {
    pub fn parse(url: &str) -> Result<Self> {
        let (base, query) = split_query(url);
        let base: Config = base.parse().map_err(|error| Error::Url(words::causes(&error)))?;
        let name = |host: &Host| match host {
            Host::Tcp(name) => name.clone(),
            Host::Unix(folder) => folder.to_string_lossy().into_owned(),
        };
        let mut this = Self::default();
        this.set("user", base.get_user().unwrap_or_default());
        this.set("password", base.get_password().unwrap_or_default());
        this.set("dbname", base.get_dbname().unwrap_or_default());
        this.set("host", base.get_hosts().iter().map(name).collect::<Vec<_>>().join(","));
        this.set("port", base.get_ports().iter().map(u16::to_string).collect::<Vec<_>>().join(","));
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').ok_or_else(|| Error::Url("a parameter has no `=`".into()))?;
            this.set(&percent_decode_str(key).decode_utf8_lossy(), percent_decode_str(value).collect::<Vec<_>>());
        }
        Ok(this)
    }

    fn set(&mut self, key: &str, value: impl Into<Vec<u8>>) {
        self.0.extend(Some((key.to_owned(), value.into())).filter(|(_, value)| !value.is_empty()));
    }

    pub fn take_bytes(&mut self, key: &str) -> Option<Vec<u8>> {
        self.0.remove(key)
    }

    pub fn take(&mut self, key: &str) -> Option<String> {
        self.take_bytes(key).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// What hasn't been taken, in libpq's form `key='value'`.
    pub fn into_keywords(self) -> String {
        let quoted = |value: &[u8]| String::from_utf8_lossy(value).replace('\\', r"\\").replace('\'', r"\'");
        self.0.iter().map(|(key, value)| format!("{key}='{}' ", quoted(value))).collect()
    }
}

/// The same URL, for a process that runs in another folder.
pub fn with_absolute_paths(url: &str) -> String {
    let absolute = |pair: &str| {
        let (key, value) = pair.split_once('=').filter(|(key, _)| FILE_PARAMETERS.contains(key))?;
        let path: Vec<u8> = percent_decode_str(value).collect();
        let path = std::path::absolute(OsStr::from_bytes(&path)).ok().filter(|_| value != SYSTEM_ROOTS)?;
        Some(format!("{key}={}", percent_encode(path.as_os_str().as_bytes(), NON_ALPHANUMERIC)))
    };
    match split_query(url) {
        (_, "") => url.to_owned(),
        (base, query) => {
            let pairs: Vec<_> = query.split('&').map(|pair| absolute(pair).unwrap_or(pair.to_owned())).collect();
            format!("{base}?{}", pairs.join("&"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keywords(url: &str) -> String {
        Parameters::parse(url).unwrap().into_keywords()
    }

    #[test]
    fn the_query_overrides_the_rest() {
        assert_eq!(keywords("postgres://a@h:1/d?port=2&user=b@c"), "dbname='d' host='h' port='2' user='b@c' ");
    }

    #[test]
    fn a_password_may_look_like_other_parts() {
        assert_eq!(
            keywords("postgres://u:a?sslmode=b'%40@h"),
            r"host='h' password='a?sslmode=b\'@' port='5432' user='u' "
        );
    }

    #[test]
    fn each_host_has_its_own_port() {
        assert_eq!(keywords("postgresql://[::1]:1,h,%2Frun:3"), "host='::1,h,/run' port='1,5432,3' ");
    }

    #[test]
    fn a_relative_file_becomes_absolute() {
        let mut parameters = Parameters::parse(&with_absolute_paths("postgres://h?sslrootcert=ca.pem")).unwrap();
        assert_eq!(parameters.take("sslrootcert").as_deref(), std::path::absolute("ca.pem").unwrap().to_str());
    }

    proptest::proptest! {
        #[test]
        fn no_url_panics(rest in r"[a:@/?&=,%\[\]ж]{0,16}") {
            let _ = Parameters::parse(&with_absolute_paths(&format!("postgres://{rest}")));
        }
    }
}
