use std::convert::Infallible;
use std::future::ready;
use std::net::IpAddr;
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, Uri};
use axum::response::IntoResponse;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Listener;

/// Bounds both a request's headers, where a token may list thousands of groups, and what is held back for a slow reader.
const BUFFER_BYTES: usize = 128 * 1024;

/// What a connection is given to send its request when there is no room to spare.
const GRACE: Duration = Duration::from_secs(1);
/// Past this many refusals under way, a connection is closed without a word.
const MAX_REFUSALS: usize = 32;

/// This also ends idle connections, so it is longer than a load balancer keeps one.
const HEADER_TIMEOUT: Duration = Duration::from_secs(100);

/// The address that a request came from, in its extensions.
#[derive(Clone, Copy, Debug)]
pub struct Peer(pub IpAddr);

/// Serves until `stopping`, then lets requests under way finish. Dropping this cuts them off.
///
/// `axum::serve` would wait for ever on headers that trickle in.
pub async fn serve(listener: impl Into<Listener>, router: Router, stopping: CancellationToken) {
    let mut listener = listener.into();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(BUFFER_BYTES);
    let router = TowerToHyperService::new(router);
    let (mut connections, mut refusals) = (JoinSet::new(), JoinSet::new());
    // Short of the cap, so that idle connections make room before anyone is refused.
    let (crowded, crowd) = (watch::Sender::new(false), listener.cap - listener.cap / 8);
    loop {
        let is_crowded = connections.len() >= crowd;
        crowded.send_if_modified(|was| std::mem::replace(was, is_crowded) != is_crowded);
        let (socket, peer) = tokio::select! {
            biased;
            () = stopping.cancelled() => break,
            Some(_) = connections.join_next() => continue,
            Some(_) = refusals.join_next() => continue,
            accepted = listener.accept() => accepted,
        };
        if connections.len() >= listener.cap {
            listener.warn("this port has all the connections that it may, and refuses more");
            if refusals.len() < MAX_REFUSALS {
                refusals.spawn(refuse(http.clone(), socket));
            }
            continue;
        }
        socket.set_nodelay(true).ok();
        let router = router.clone();
        let service = service_fn(move |mut request: hyper::Request<_>| {
            request.extensions_mut().insert(Peer(peer.ip()));
            if let Some(uri) = without_trailing_slash(request.uri()) {
                *request.uri_mut() = uri;
            }
            router.call(request)
        });
        let mut connection = Box::pin(http.serve_connection(TokioIo::new(socket), service));
        let (stopping, mut crowded) = (stopping.child_token(), crowded.subscribe());
        connections.spawn(async move {
            let must_make_room = async {
                sleep(GRACE).await;
                crowded.wait_for(|is_crowded| *is_crowded).await.ok();
            };
            tokio::select! {
                biased;
                _ = connection.as_mut() => return,
                () = stopping.cancelled() => {}
                () = must_make_room => {}
            }
            // An idle connection closes now, and any other after its response.
            connection.as_mut().graceful_shutdown();
            connection.await.ok();
        });
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}

async fn refuse(http: http1::Builder, socket: TcpStream) {
    let service = service_fn(|_| {
        let headers = [("retry-after", "1"), ("connection", "close")];
        let text = "This server has too many connections. Try again";
        let response = (StatusCode::SERVICE_UNAVAILABLE, headers, text).into_response();
        ready(Ok::<_, Infallible>(response))
    });
    timeout(GRACE, http.serve_connection(TokioIo::new(socket), service))
        .await
        .ok();
}

/// A well-known path ends in that of another URL, whose slash is its own.
fn without_trailing_slash(uri: &Uri) -> Option<Uri> {
    let path = uri.path().strip_suffix('/')?.trim_end_matches('/');
    if path.is_empty() || path.starts_with("/.well-known/") {
        return None;
    }
    let query = uri.query().map(|query| format!("?{query}"));
    format!("{path}{}", query.unwrap_or_default()).parse().ok()
}
