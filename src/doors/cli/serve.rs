//! `serve` and `mcp`: the two long-running commands.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::http::Uri;
use axum::serve::ListenerExt;
use rmcp::ServiceExt;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::args::{Place, Serve};
use super::{Answer, channels, init, output, program, variable};
use crate::adapters::git::Repo;
use crate::doors::http::guard::{Hosts, is_loopback};
use crate::doors::http::{self, Daemon};
use crate::doors::mcp;
use crate::model::words;
use crate::services::app::{App, Setup};
use crate::services::deploy::{Mode, Settings, follow};
use crate::services::error::{Error, Result};
use crate::services::hooks;

const DEFAULT_POLL: Duration = Duration::from_secs(30);
/// For the requests that are open when a stop is asked for.
const GRACE: Duration = Duration::from_secs(15);

/// Resolves on SIGTERM or SIGINT. The handlers are in place once this function returns.
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let listen =
        |kind| signal(kind).map_err(|error| Error::unavailable(format!("could not listen for signals: {error}")));
    let (mut terminate, mut interrupt) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

async fn bind(address: &str) -> Result<(TcpListener, SocketAddr)> {
    let bound = TcpListener::bind(address).await.and_then(|listener| Ok((listener.local_addr()?, listener)));
    bound.map(|(address, listener)| (listener, address)).map_err(|error| match error.kind() {
        std::io::ErrorKind::AddrInUse => Error::unavailable(format!("{address} is already in use"))
            .hint("stop the program that listens there, or pass another port, such as `--listen 127.0.0.1:7421`"),
        _ => Error::invalid(format!("could not listen on `{address}`: {error}")).hint("`--listen` takes HOST:PORT"),
    })
}

fn settings(place: &Place, options: &Serve, address: SocketAddr) -> Result<(Settings, Hosts)> {
    let own = if address.ip().is_unspecified() { SocketAddr::from(([127, 0, 0, 1], address.port())) } else { address };
    let public_url =
        options.public_url.as_ref().map_or(format!("http://{own}"), |url| url.trim_end_matches('/').to_owned());
    let uri = public_url
        .parse::<Uri>()
        .ok()
        .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.path() == "/");
    let host =
        uri.as_ref().and_then(Uri::host).filter(|_| !public_url.contains(['\'', '?', '@'])).ok_or_else(|| {
            Error::invalid(format!("`{public_url}` can't be the public URL"))
                .hint("write a scheme and a host, such as `https://flowpin.example.com`")
        })?;
    let without_port =
        |host: &String| host.parse::<axum::http::uri::Authority>().map_or(host.clone(), |it| it.host().to_owned());
    let names = options.allowed_host.iter().map(without_port).chain([host.to_owned()]).collect();
    let signers = options.allowed_signers.as_ref().map(|file| file.canonicalize().map_err(Error::io("read", file)));
    let settings = Settings {
        branch: place.branch()?.unwrap_or_else(|| Settings::default().branch),
        mirror: options.follow.is_some(),
        push_tags: options.push_tags,
        allowed_signers: signers.transpose()?,
        review_edits: options.review_edits.unwrap_or(options.follow.is_some()),
        external_database: place.database.is_some(),
        public_url,
    };
    Ok((settings, Hosts { names, any_address: !address.ip().is_loopback() }))
}

pub async fn http(place: &Place, options: Serve) -> Answer {
    let stop = stop_signal()?;
    let (listener, address) = bind(&options.listen).await?;
    let (settings, hosts) = settings(place, &options, address)?;
    let folder = place.folder();
    let repo = match &options.follow {
        Some(url) => follow::open_mirror(&folder, url, &settings.branch)?,
        None if options.init && init::is_vacant(&folder) => init::create(&folder, &settings.branch)?,
        None => place.repo()?,
    };
    let database = place.database.clone();
    let setup = Setup {
        repo: repo.clone(),
        settings: settings.clone(),
        mode: Mode::Publish,
        database,
        channels: channels(),
        serves_http: true,
    };
    let app = App::open(setup).await?;
    let has_tokens = app.store.has_tokens().await?;
    if !has_tokens && !address.ip().is_loopback() {
        return Err(Error::invalid(format!("without a token, anyone who reaches {address} could deploy and approve"))
            .hint(format!("first run `flowpin token create NAME --scope admin --repo {}`", repo.root().display())));
    }
    if !has_tokens && !hosts.names.iter().all(|name| is_loopback(name)) {
        tracing::warn!(
            "there are no tokens, so everyone who gets through the proxy is an admin; run `flowpin token create`"
        );
    }
    settings.save(&repo)?;

    let (poll, fetch) =
        (options.poll.unwrap_or(DEFAULT_POLL).max(Duration::from_millis(50)), Arc::<tokio::sync::Notify>::default());
    let daemon = Arc::new(Daemon {
        app: app.clone(),
        metrics: Arc::default(),
        hosts,
        webhook_secret: variable("FLOWPIN_WEBHOOK_SECRET"),
        fetch: fetch.clone(),
        program: program()?,
        database: place.database.clone(),
        capacity: <_>::default(),
    });
    let background = tokio::spawn(async move {
        let live = app.deployer.refresh().await;
        greet(&app, &repo, has_tokens);
        if let Some(reason) = app.deployer.status(&live).reason.filter(|_| !settings.mirror || live.tip.is_some()) {
            tracing::warn!("{reason}");
        }
        let watch = app.deployer.clone().watch(poll);
        let timeout = options.fetch_timeout.unwrap_or(follow::DEFAULT_TIMEOUT);
        let follow = futures_util::future::OptionFuture::from(
            settings.mirror.then(|| app.deployer.clone().follow(poll, timeout, fetch)),
        );
        tokio::join!(watch, follow, app.runs.clone().remind());
    });

    let (stopping, stopped) = tokio::sync::oneshot::channel::<()>();
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let server = axum::serve(listener, http::router(daemon)).with_graceful_shutdown(async { drop(stopped.await) });
    let server = tokio::spawn(server.into_future());
    stop.await;
    tracing::info!("stopping");
    drop(stopping);
    background.abort();
    let _ = tokio::time::timeout(GRACE, futures_util::future::join(server, background)).await;
    Ok(true)
}

fn greet(app: &App, repo: &Repo, has_tokens: bool) {
    let (settings, live) = (app.deployer.settings(), app.deployer.last());
    let url = &settings.public_url;
    let what = match &live.deployed {
        Some(deployed) => format!(
            "{} at {}",
            words::count(live.workflows().len(), "workflow"),
            words::short(&deployed.commit.to_string())
        ),
        None => "nothing yet".to_owned(),
    };
    let (claude, codex, cursor) = match has_tokens {
        true => (
            r#" --header "Authorization: Bearer $FLOWPIN_TOKEN""#,
            " --bearer-token-env-var FLOWPIN_TOKEN",
            r#", "headers": {"Authorization": "Bearer ${env:FLOWPIN_TOKEN}"}"#,
        ),
        false => ("", "", ""),
    };
    let edit = match &app.deployer.shared.remote {
        Some(remote) => format!("Edit: push to `{}` of {remote}, which this daemon follows.", settings.branch),
        None => format!("Edit, and deploy with `git push`:\n  git clone {url}/repo.git workflows"),
    };
    output::line(format!(
        "flowpin serves {what}, from `{branch}` of {root}\n\n  \
           Console  {url}/\n  MCP      {url}/mcp\n  Git      {url}/repo.git\n\n\
         Connect an agent:\n  \
           Claude Code  claude mcp add --transport http flowpin {url}/mcp{claude}\n  \
           Codex        codex mcp add flowpin --url {url}/mcp{codex}\n  \
           Cursor       in .cursor/mcp.json: {{\"mcpServers\": {{\"flowpin\": {{\"url\": \"{url}/mcp\"{cursor}}}}}}}\n\n\
         {edit}\n",
        branch = settings.branch,
        root = repo.root().display(),
    ));
    if !settings.mirror && !hooks::guards_pushes(repo) {
        output::line(
            "A push over a path or SSH is checked only after it lands. `flowpin hook install` refuses a bad one.\n",
        );
    }
}

pub async fn stdio(place: &Place) -> Answer {
    let stop = stop_signal()?;
    let app = place.open_store(Mode::Record).await?;
    tokio::spawn(app.runs.clone().remind());
    let serving = async {
        let service = mcp::Server { app, metrics: Arc::default() }.serve(rmcp::transport::stdio()).await;
        match service {
            Ok(service) => service.waiting().await.map(drop).map_err(Error::from),
            Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Error::invalid(format!("the client didn't start a session: {error}"))),
        }
    };
    tokio::select! {
        ended = serving => ended.map(|()| true),
        () = stop => Ok(true),
    }
}
