use std::net::IpAddr;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// Bounds both a request's headers and what is held back for a slow reader.
const BUFFER_BYTES: usize = 64 * 1024;

/// This also ends idle connections, so it is longer than a load balancer keeps one.
const HEADER_TIMEOUT: Duration = Duration::from_secs(100);

/// The address that a request came from, in its extensions.
#[derive(Clone, Copy, Debug)]
pub struct Peer(pub IpAddr);

/// Serves until `stopping`, then lets requests under way finish. Dropping this cuts them off.
///
/// `axum::serve` would wait for ever on headers that trickle in.
pub async fn serve(mut listener: TcpListener, router: Router, stopping: CancellationToken) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(BUFFER_BYTES);
    let router = TowerToHyperService::new(router);
    let mut connections = JoinSet::new();
    loop {
        let (socket, peer) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            Some(_) = connections.join_next() => continue,
            () = stopping.cancelled() => break,
        };
        socket.set_nodelay(true).ok();
        let router = router.clone();
        let service = service_fn(move |mut request: hyper::Request<_>| {
            request.extensions_mut().insert(Peer(peer.ip()));
            router.call(request)
        });
        let mut connection = Box::pin(http.serve_connection(TokioIo::new(socket), service));
        let stopping = stopping.child_token();
        connections.spawn(async move {
            if stopping
                .run_until_cancelled(connection.as_mut())
                .await
                .is_none()
            {
                connection.as_mut().graceful_shutdown();
                connection.await.ok();
            }
        });
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}
