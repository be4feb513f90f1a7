//! MCP over standard input and output: a message on each line, each of which is one exchange with the endpoint.

use std::sync::Arc;
use std::time::Duration;

use axum::http::request::Parts;
use axum::http::{HeaderValue, Request};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Stdout};
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use super::Endpoint;
use crate::model::access::Caller;
use crate::model::error::{Error, Result};

/// For the calls that are open when the input ends.
const GRACE: Duration = Duration::from_secs(15);

/// Returns when the input ends.
pub async fn serve(endpoint: Endpoint) -> Result<()> {
    let (endpoint, output) = (Arc::new(endpoint), Arc::new(Mutex::new(tokio::io::stdout())));
    let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
    let (mut open_calls, mut client) = (JoinSet::new(), None);
    while let Some(line) = lines.next_segment().await.map_err(Error::io("read", "standard input".as_ref()))? {
        while open_calls.try_join_next().is_some() {}
        let message = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if !message.is_empty() {
            let parsed: Value = serde_json::from_slice(message).unwrap_or_default();
            client = parsed["params"]["clientInfo"]["name"].as_str().map(str::to_owned).or(client);
            let (request, ()) = as_request(&parsed, client.as_deref()).into_parts();
            open_calls.spawn(answer(endpoint.clone(), request, message.to_vec(), output.clone()));
        }
    }
    let _ = tokio::time::timeout(GRACE, async { while open_calls.join_next().await.is_some() {} }).await;
    Ok(())
}

async fn answer(endpoint: Arc<Endpoint>, request: Parts, message: Vec<u8>, output: Arc<Mutex<Stdout>>) {
    let response = endpoint.exchange(request, message.into()).await;
    let answer = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    if answer.starts_with(b"{") || answer.starts_with(b"[") {
        let mut output = output.lock().await;
        // A client that has stopped reading will close the input too.
        let _ = output.write_all(&[&answer[..], b"\n"].concat()).await;
        let _ = output.flush().await;
    }
}

/// Over HTTP, revision 2026-07-28 repeats parts of a message in the headers.
fn as_request(message: &Value, client: Option<&str>) -> Request<()> {
    let mut request = Request::new(());
    *request.method_mut() = axum::http::Method::POST;
    request.extensions_mut().insert(Caller::local());
    let params = &message["params"];
    let name = params["name"].as_str().or(params["uri"].as_str());
    let name = name.map(|name| format!("=?base64?{}?=", BASE64_STANDARD.encode(name)));
    for (key, value) in [
        ("host", Some("localhost")),
        ("user-agent", client),
        ("content-type", Some("application/json")),
        ("mcp-protocol-version", params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str()),
        ("mcp-method", message["method"].as_str()),
        ("mcp-name", name.as_deref()),
    ] {
        if let Some(value) = value.and_then(|value| HeaderValue::from_str(value).ok()) {
            request.headers_mut().insert(key, value);
        }
    }
    request
}
