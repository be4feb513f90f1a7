//! Accepts connections, and drops those whose client has gone silent.
//!
//! Only time spent waiting for the client counts, so neither a long call nor a slow transfer is cut. A git child needs
//! no signal: its pipes close with the connection, and it then cleans up after itself.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use futures_util::{StreamExt, stream};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;

/// How long a client may keep the daemon waiting: for a request's headers, for more of its body, or to take more of
/// the response.
pub const SILENCE: Duration = Duration::from_secs(50);
const ACCEPT_RETRY: Duration = Duration::from_secs(1);

/// Serves until `stop` resolves, and then until the requests that are open have been answered.
pub async fn serve(listener: TcpListener, router: Router, silence: Duration, stop: impl Future<Output = ()>) {
    let (stopping, _) = watch::channel(());
    let mut stop = pin!(stop);
    loop {
        tokio::select! {
            socket = accept(&listener) => drop(tokio::spawn(converse(socket, router.clone(), silence, stopping.subscribe()))),
            () = &mut stop => break,
        }
    }
    drop(listener);
    stopping.send_replace(());
    stopping.closed().await;
}

async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => return socket,
            Err(error) if matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) => {}
            Err(error) => {
                tracing::error!(%error, "could not accept a connection; check the hard limit on open files");
                sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

async fn converse(socket: TcpStream, router: Router, silence: Duration, mut stopping: watch::Receiver<()>) {
    // Without it the connection still works, only with more delay.
    let _ = socket.set_nodelay(true);
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |request: Request<Incoming>| router.call(request.map(|it| watched(it, silence))));
    let mut socket = TimeoutWriter::new(socket);
    socket.set_timeout(Some(silence));
    let mut builder = http1::Builder::new();
    // This deadline also runs between two requests.
    builder.timer(TokioTimer::new()).header_read_timeout(silence);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(Box::pin(socket)), service));
    let ended = tokio::select! {
        ended = &mut connection => ended,
        _ = stopping.changed() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    let Err(error) = ended else { return };
    match error.source().and_then(|cause| cause.downcast_ref()).map(io::Error::kind) {
        Some(ErrorKind::TimedOut) => tracing::warn!("dropped a client that stopped reading its response"),
        _ => tracing::debug!(%error, "a connection was dropped"),
    }
}

/// A request's body that fails when its next part doesn't come in time.
fn watched(body: Incoming, silence: Duration) -> Body {
    let parts = stream::unfold(Body::new(body).into_data_stream(), move |mut parts| async move {
        let part = match timeout(silence, parts.next()).await {
            Ok(part) => part?.map_err(io::Error::other),
            Err(_) => {
                tracing::warn!("dropped a client that went silent in the middle of a request");
                Err(io::Error::other(format!("the client was silent for {}", humantime::format_duration(silence))))
            }
        };
        Some((part, parts))
    });
    Body::from_stream(parts.fuse())
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;

    use axum::body::Bytes;
    use axum::handler::Handler;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::sync::{mpsc, oneshot};

    use super::*;

    const SHORT: Duration = Duration::from_millis(500);
    const PATIENCE: Duration = Duration::from_secs(60);
    const GET: &str = "GET / HTTP/1.1\r\nHost: x\r\n\r\n";
    const POST: &str = "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 30\r\n\r\n";

    async fn listen() -> (TcpListener, SocketAddr) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        (listener, address)
    }

    async fn send(address: SocketAddr, text: &str) -> TcpStream {
        let mut client = TcpStream::connect(address).await.unwrap();
        client.write_all(text.as_bytes()).await.unwrap();
        client
    }

    /// A client that has sent the text to a server with a short deadline.
    async fn client_of<T: 'static>(handler: impl Handler<T, ()>, text: &str) -> TcpStream {
        let (listener, address) = listen().await;
        tokio::spawn(serve(listener, Router::new().fallback(handler), SHORT, std::future::pending()));
        send(address, text).await
    }

    async fn until_dropped(mut client: TcpStream) -> String {
        let mut received = String::new();
        timeout(PATIENCE, client.read_to_string(&mut received)).await.expect("the server hangs up").unwrap();
        received
    }

    async fn counting_bytes(body: Bytes) -> String {
        format!("{} bytes", body.len())
    }

    #[tokio::test]
    async fn a_client_that_sends_nothing_or_half_its_headers_is_dropped() {
        for sent in ["", "GET / HTTP/1.1\r\nHo"] {
            assert_eq!(until_dropped(client_of(counting_bytes, sent).await).await, "");
        }
    }

    #[tokio::test]
    async fn a_client_is_dropped_between_requests() {
        assert!(until_dropped(client_of(counting_bytes, GET).await).await.ends_with("0 bytes"));
    }

    #[tokio::test]
    async fn a_client_is_dropped_in_the_middle_of_a_body_that_is_answered_as_it_arrives() {
        let echo = async |body: Body| body;
        assert!(until_dropped(client_of(echo, &format!("{POST}half")).await).await.contains("half"));
    }

    #[tokio::test]
    async fn a_response_that_is_not_read_is_let_go() {
        let (let_go, mut was_let_go) = mpsc::channel(1);
        let endless = async move || {
            let (held, released) = oneshot::channel::<()>();
            tokio::spawn(async move {
                let _ = released.await;
                let_go.send(()).await
            });
            Body::from_stream(stream::repeat_with(move || {
                let _ = &held;
                io::Result::Ok(vec![0; 64 * 1024])
            }))
        };
        let _client = client_of(endless, GET).await;
        assert!(timeout(PATIENCE, was_let_go.recv()).await.is_ok());
    }

    #[tokio::test]
    async fn a_slow_body_may_take_longer_than_the_deadline() {
        let mut client = client_of(counting_bytes, POST).await;
        for _ in 0..30 {
            sleep(SHORT / 15).await;
            client.write_all(b"x").await.unwrap();
        }
        assert!(until_dropped(client).await.ends_with("30 bytes"));
    }

    #[tokio::test]
    async fn a_call_may_take_longer_than_the_deadline() {
        let slow = async || {
            sleep(3 * SHORT).await;
            "done"
        };
        assert!(until_dropped(client_of(slow, GET).await).await.ends_with("done"));
    }

    #[tokio::test]
    async fn a_stop_answers_open_requests_and_waits_for_no_idle_client() {
        let (listener, address) = listen().await;
        let (stop, mut stopped) = mpsc::channel(1);
        let stopping = async move || {
            stop.send(()).await.unwrap();
            sleep(SHORT).await;
            "done"
        };
        let router = Router::new().fallback(stopping);
        let server = tokio::spawn(serve(listener, router, 10 * PATIENCE, async move { stopped.recv().await.unwrap() }));
        let _idle = send(address, "").await;
        assert!(until_dropped(send(address, GET).await).await.ends_with("done"));
        assert!(timeout(PATIENCE, server).await.is_ok());
    }
}
