//! How to reach the server that a URL names, with or without TLS.

use std::time::Duration;

use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::fault::fault;
use super::tls::{self, Identity, Trust};
use super::url::{Parameters, SYSTEM_ROOTS};
use crate::adapters::store::error::{Error, Result};
use crate::model::words;

/// Short enough to try a second host before the call's deadline.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const TCP_TIMEOUT: Duration = Duration::from_secs(30);
/// Where libpq has its socket on Linux distributions, and where it has it elsewhere.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
/// Parameters of libpq that change nothing about who is reached, or how safely.
const IGNORED: [&str; 6] = ["client_encoding", "gssdelegation", "gsslib", "krbsrvname", "sslcompression", "sslsni"];

pub struct Server {
    config: Config,
    tls: MakeRustlsConnect,
    security: Security,
}

/// What `sslmode` and `sslrootcert` come to.
#[derive(Debug, PartialEq)]
struct Security {
    first: SslMode,
    /// What to try where the first way is turned down.
    second: Option<SslMode>,
    trust: Trust,
}

impl Security {
    fn of(mode: Option<&str>, roots: Option<String>, hosts: &str) -> Result<Self> {
        let is_socket = |host: &str| host.starts_with('/');
        let is_local = |host| is_socket(host) || matches!(host, "localhost" | "127.0.0.1" | "::1");
        let names_system = roots.as_deref() == Some(SYSTEM_ROOTS);
        let mode = match mode {
            Some(mode) => mode,
            None if names_system => "verify-full",
            None if roots.is_none() && hosts.split(',').all(is_local) => "allow",
            None => "prefer",
        };
        let is_strict = matches!(mode, "require" | "verify-ca" | "verify-full");
        let trust = match roots {
            _ if names_system => Trust::System,
            // `require` asks more here than in libpq, where it takes any certificate.
            Some(path) => Trust::File { path, checks_name: is_strict && mode != "verify-ca" },
            None if is_strict => Trust::System,
            None => Trust::Anyone,
        };
        let (first, second) = match mode {
            "disable" => (SslMode::Disable, None),
            "allow" => (SslMode::Disable, Some(SslMode::Require)),
            // Unlike libpq, this never goes on in plain text with a server that has offered TLS.
            "prefer" => (SslMode::Prefer, None),
            _ if is_strict => (SslMode::Require, None),
            _ => {
                let modes = "disable, allow, prefer, require, verify-ca or verify-full";
                return Err(Error::Url(format!("`sslmode` must be {modes}")));
            }
        };
        // PostgreSQL offers no TLS on a Unix socket.
        if mode == "disable" || hosts.split(',').all(is_socket) {
            return Ok(Self { first: SslMode::Disable, second: None, trust: Trust::Anyone });
        }
        Ok(Self { first, second, trust })
    }
}

impl Server {
    pub fn at(url: &str) -> Result<Self> {
        let mut parameters = Parameters::parse(url)?;
        let addresses = parameters.take("hostaddr");
        let hosts = parameters.take("host").or(addresses.clone()).unwrap_or_else(|| socket_folder().to_owned());
        // libpq takes JDBC's `ssl=true` too.
        let jdbc_mode = parameters.take("ssl").map(|ssl| if ssl == "true" { "require".to_owned() } else { ssl });
        let mode = parameters.take("sslmode").or(jdbc_mode);
        let security = Security::of(mode.as_deref(), parameters.take("sslrootcert"), &hosts)?;
        let needs_tls13 = parameters.take("ssl_min_protocol_version").is_some_and(|it| it.ends_with("1.3"));
        let tls = MakeRustlsConnect::new(tls::config(&security.trust, identity(&mut parameters)?, needs_tls13)?);

        let mut config = driver_config(parameters)?;
        for host in hosts.split(',') {
            config.host(host);
        }
        for address in addresses.iter().flat_map(|addresses| addresses.split(',')) {
            config.hostaddr(address.parse().map_err(|_| Error::Url("`hostaddr` must be an IP address".into()))?);
        }
        Ok(Self { config, tls, security })
    }

    /// The connection lasts until the task that is given with the client is aborted.
    pub async fn connect(&self) -> Result<(Client, tokio::task::AbortHandle)> {
        let attempt = async |mode| self.config.clone().ssl_mode(mode).connect(self.tls.clone()).await;
        let connected = match (attempt(self.security.first).await, self.security.second) {
            (Err(refusal), Some(second)) if may_demand_tls(&refusal) => {
                // The server's own words say more than a failed handshake does.
                attempt(second).await.map_err(|error| if error.code().is_some() { error } else { refusal })
            }
            (first, _) => first,
        };
        let (client, connection) = connected.map_err(|error| tls::lack_of(&error).unwrap_or_else(|| fault(error)))?;
        Ok((client, tokio::spawn(connection).abort_handle()))
    }
}

fn socket_folder() -> &'static str {
    let [usual, other] = SOCKET_FOLDERS;
    if std::path::Path::new(usual).is_dir() { usual } else { other }
}

fn identity(parameters: &mut Parameters) -> Result<Option<Identity>> {
    match (parameters.take("sslcert"), parameters.take("sslkey")) {
        (Some(certificate), Some(key)) => Ok(Some(Identity { certificate, key })),
        (None, None) => Ok(None),
        _ => Err(Error::Url("`sslcert` and `sslkey` go together".into())),
    }
}

/// The driver refuses what it doesn't know, so a demand such as `sslcrl` is never dropped in silence.
fn driver_config(mut parameters: Parameters) -> Result<Config> {
    for key in IGNORED {
        parameters.take(key);
    }
    if parameters.take("gssencmode").is_some_and(|mode| mode == "require") {
        return Err(Error::Url("`gssencmode=require` is not supported".into()));
    }
    let password = parameters.take_bytes("password");
    let fallback_name = parameters.take("fallback_application_name");
    let name = parameters.take("application_name").or(fallback_name).unwrap_or_else(|| "flowpin".to_owned());
    let keepalives = parameters.take("keepalives_count").and_then(|count| count.parse().ok());

    let mut config: Config = parameters.into_keywords().parse().map_err(|error| Error::Url(words::causes(&error)))?;
    config.application_name(name).tcp_user_timeout(TCP_TIMEOUT);
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    if let Some(password) = password {
        config.password(password);
    }
    if let Some(count) = keepalives {
        config.keepalives_retries(count);
    }
    Ok(config)
}

/// A refusal by `pg_hba.conf`, or by PgBouncer, which has one code for everything.
fn may_demand_tls(error: &tokio_postgres::Error) -> bool {
    matches!(error.code(), Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION | &SqlState::PROTOCOL_VIOLATION))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(query: &str) -> String {
        Server::at(&format!("postgres://u:secret@localhost/d?{query}")).err().unwrap().to_string()
    }

    #[test]
    fn the_strict_modes_trust_only_the_system_unless_a_file_is_named() {
        for mode in ["require", "verify-ca", "verify-full"] {
            let expected = Security { first: SslMode::Require, second: None, trust: Trust::System };
            assert_eq!(Security::of(Some(mode), None, "localhost").unwrap(), expected);
        }
    }

    #[test]
    fn another_machine_is_asked_for_tls_first() {
        assert_eq!(Security::of(None, None, "localhost,db").unwrap().first, SslMode::Prefer);
    }

    #[test]
    fn a_parameter_that_cannot_be_honoured_is_named() {
        for (query, name) in [
            ("sslcrl=list.pem", "sslcrl"),
            ("sslmode=sometimes", "sslmode"),
            ("gssencmode=require", "gssencmode"),
            ("sslcert=client.pem", "sslkey"),
            ("sslrootcert=missing.pem", "missing.pem"),
        ] {
            assert!(refusal(query).contains(name), "{}", refusal(query));
        }
    }
}
