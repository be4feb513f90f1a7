//! `serve` and `mcp`: the two long-running commands.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;

use super::environment::{channels, stop_signal};
use super::prelude::*;
use super::provider;
use crate::adapters::forge::{self, ForgeSettings};
use crate::adapters::{hooks, open_files};
use crate::doors::console::SIGN_IN_CALLBACK;
use crate::doors::http::{self, Hosts, connections, is_loopback};
use crate::doors::mcp::{self, Endpoint, ToolList};
use crate::doors::times::duration;
use crate::model::access::Caller;
use crate::model::agent::Client;
use crate::services::api::{GetOverview, Status};
use crate::services::daemon::{Daemon, Exposure, Origin, Setup};

/// For the requests that are open when a stop is asked for.
const GRACE: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Serve {
    /// The address to listen on. Beyond loopback, it takes a token or a provider
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7420")]
    listen: String,
    /// Make a repository of its own from the template, if the folder is missing
    #[arg(long, conflicts_with = "follow")]
    init: bool,
    /// Keep a mirror of this remote at --repo, and deploy from it
    #[arg(long, value_name = "URL", requires = "repo")]
    follow: Option<String>,
    /// How often to look for new commits [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    poll: Option<Duration>,
    /// Give a fetch up after this long [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = duration, requires = "follow")]
    fetch_timeout: Option<Duration>,
    /// Push release tags to the followed remote
    #[arg(long, requires = "follow")]
    push_tags: bool,
    /// Review the remote's pull requests and open those of proposals, with the token in FLOWPIN_FORGE_TOKEN
    #[arg(long, value_name = "KIND", value_parser = one_of(forge::Kind::ALL, forge::Kind::name), requires = "follow")]
    forge: Option<forge::Kind>,
    /// The address of the forge's API, where it doesn't follow from the remote's
    #[arg(long, value_name = "URL", requires = "forge")]
    forge_url: Option<String>,
    /// The name of the commit status, for a second project in one repository
    #[arg(long, value_name = "NAME", default_value = "flowpin", requires = "forge")]
    forge_status: String,
    /// Send agents' edits and authors' pushes to proposals/ [default: on with --follow]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    review_edits: Option<bool>,
    /// Deploy only commits that an SSH key in this file signed
    #[arg(long, value_name = "FILE")]
    allowed_signers: Option<PathBuf>,
    /// For a project in a folder, let `author` tokens clone and push the whole repository
    #[arg(long)]
    share_repository: bool,
    /// The address in links, and a host that a proxy may send. Beyond loopback, it takes a token or a provider
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Another host name that requests may use; repeatable
    #[arg(long, value_name = "HOST")]
    allowed_host: Vec<String>,
    #[command(flatten)]
    provider: provider::Options,
    /// The form of log lines, on standard error. RUST_LOG sets their level
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    pub log_format: Format,
}

#[derive(clap::Args)]
pub struct Mcp {
    /// Which list of tools: the grouped one has `execution` and `workflow`, as Moira's newest workflows expect
    #[arg(long, value_enum, default_value_t, value_name = "LIST")]
    tools: ToolList,
}

async fn bind(address: &str) -> Result<(SocketAddr, TcpListener)> {
    let bound = TcpListener::bind(address).await.and_then(|listener| Ok((listener.local_addr()?, listener)));
    bound.map_err(|error| match error.kind() {
        std::io::ErrorKind::AddrInUse => Error::unavailable(format!("{address} is already in use"))
            .hint("stop the program that listens there, or pass another port, such as `--listen 127.0.0.1:7421`"),
        _ => Error::invalid(format!("could not listen on `{address}`: {error}")).hint("`--listen` takes HOST:PORT"),
    })
}

/// The URL for links, and the names that requests may use.
fn addresses(options: &Serve, address: SocketAddr) -> Result<(String, Hosts)> {
    let own = if address.ip().is_unspecified() { SocketAddr::from(([127, 0, 0, 1], address.port())) } else { address };
    let public_url =
        options.public_url.as_ref().map_or(format!("http://{own}"), |url| url.trim_end_matches('/').to_owned());
    let is_usable = |url: &url::Url| matches!(url.scheme(), "http" | "https") && url.path() == "/";
    let parsed = public_url.parse().ok().filter(is_usable).filter(|_| !public_url.contains(['\'', '?', '@', '#', ' ']));
    let parsed = parsed.ok_or_else(|| {
        Error::invalid(format!("`{public_url}` can't be the public URL"))
            .hint("write a scheme and a host, such as `https://flowpin.example.com`")
    })?;
    // What is no host can't be in a request either.
    let others = options.allowed_host.iter().filter_map(|host| host.parse().ok()).collect();
    Ok((public_url, Hosts { public_url: parsed, others, any_address: !address.ip().is_loopback() }))
}

pub async fn http(place: &Place, options: Serve) -> Answer {
    let stop = stop_signal()?;
    open_files::raise_limit();
    let (address, listener) = bind(&options.listen).await?;
    let (public_url, hosts) = addresses(&options, address)?;
    let exposure = match &hosts {
        Hosts { any_address: true, .. } => Exposure::Network(address),
        _ if hosts.names().all(is_loopback) => Exposure::Loopback,
        Hosts { .. } => Exposure::Proxy,
    };
    let signers = options.allowed_signers.map(|file| file.canonicalize().map_err(Error::io("read", &file)));
    let setup = Setup {
        overrides: place.overrides()?,
        origin: match options.follow {
            Some(url) => {
                let forge = |kind| ForgeSettings { kind, url: options.forge_url, status_name: options.forge_status };
                let forge = options.forge.map(forge);
                Origin::Remote { url, fetch_timeout: options.fetch_timeout, push_tags: options.push_tags, forge }
            }
            None => Origin::Local { init: options.init },
        },
        poll: options.poll,
        review_edits: options.review_edits,
        allowed_signers: signers.transpose()?,
        share_repository: options.share_repository,
        sign_in: options.provider.sign_in(&public_url)?,
        public_url,
        exposure,
        channels: channels(),
        program: program()?,
    };
    let daemon = Arc::new(Daemon::serve(&place.folder(), setup).await?);

    let router = http::router(daemon.clone(), hosts, variable("FLOWPIN_WEBHOOK_SECRET"));
    let (stopping, stopped) = tokio::sync::oneshot::channel::<()>();
    let server =
        tokio::spawn(connections::serve(listener, router, connections::SILENCE, async { drop(stopped.await) }));
    // The greeting waits for the first deploy, and a stop must not.
    tokio::spawn(greet(daemon.clone()));
    stop.await;
    tracing::info!("stopping");
    drop(stopping);
    let _ = tokio::time::timeout(GRACE, futures_util::future::join(server, daemon.stop_tasks())).await;
    Ok(true)
}

async fn greet(daemon: Arc<Daemon>) -> Result<()> {
    let status = daemon.api.call(&Caller::local(), GetOverview { deploys: 0 }).await?.status;
    let auth = daemon.api.auth();
    print_greeting(&daemon, &status, auth.sign_in().is_err() && auth.authenticate(None).await.is_err());
    if let Ok(sign_in) = auth.sign_in()
        && let Err(error) = sign_in.provider.check().await
    {
        tracing::warn!(cause = error.one_line(), "nobody can sign in for now");
    }
    // A new mirror is empty until its first fetch, which is no cause for a warning.
    if let Some(reason) = &status.reason
        && (status.follow.is_none() || status.tip.is_some())
    {
        tracing::warn!("{reason}");
    }
    Ok(())
}

fn print_greeting(daemon: &Daemon, status: &Status, needs_a_token: bool) {
    let settings = daemon.api.settings();
    let repo = daemon.repo();
    let url = &settings.public_url;
    let what = match status.deployed {
        Some(commit) => format!("{} at {}", words::count(status.workflows.len(), "workflow"), commit.short()),
        None => "nothing yet".to_owned(),
    };
    let clients = Client::ALL.map(Client::name).join(", ");
    let token = if needs_a_token { ", with its token in FLOWPIN_TOKEN" } else { "" };
    let edit = match &status.follow {
        Some(remote) => format!("Edit: push to `{}` of {}, which this daemon follows.", settings.branch, remote.url),
        None if settings.review_edits => {
            format!("Edit, and push to a branch under `proposals/` for review:\n  git clone {url}/repo.git workflows")
        }
        None => format!("Edit, and deploy with `git push`:\n  git clone {url}/repo.git workflows"),
    };
    output::line(format!(
        "flowpin serves {what}, from {folder}`{branch}` of {root}\n\n  \
           Console  {url}/\n  MCP      {url}/mcp\n  Git      {url}/repo.git\n\n\
         Connect an agent ({clients}){token}:\n  \
           flowpin connect claude --server {url}\n\n\
         {edit}\n",
        branch = settings.branch,
        root = repo.root().display(),
        folder = status.path.as_ref().map(|path| format!("{path}/ on ")).unwrap_or_default(),
    ));
    if let Some(sign_in) = &settings.sign_in {
        output::line(format!(
            "People sign in at {}, which has to allow the redirect URI {url}{SIGN_IN_CALLBACK}. For commands and git:\n  flowpin login --server {url}\n",
            sign_in.issuer
        ));
    }
    if let Some(warning) = &status.warning {
        output::line(format!("WARNING: {warning}.\n"));
    }
    if !settings.mirror && !hooks::guards_pushes(repo) {
        output::line(
            "A push over a path or SSH is checked only after it lands. `flowpin hook install` refuses a bad one.\n",
        );
    }
}

pub async fn stdio(place: &Place, Mcp { tools }: Mcp) -> Answer {
    let stop = stop_signal()?;
    place.warn_if_unserved_clone();
    let daemon = Daemon::for_one_client(place.repo()?, &place.overrides()?, channels()).await?;
    let serving = mcp::stdio::serve(Endpoint::new(daemon.api.clone(), Arc::default(), tools));
    tokio::select! {
        ended = serving => ended.map(|()| true),
        () = stop => Ok(true),
    }
}
