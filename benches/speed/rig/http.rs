//! A client light enough not to be what is measured, and listeners that stay off its thread.

use std::cell::Cell;

use axum::Router;
use axum::http::{Request, Response, request};
use axum::serve::ListenerExt;
use bytes::Bytes;
use futures_util::future::try_join_all;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

pub type Call = Request<Full<Bytes>>;

pub struct Connection(SendRequest<Full<Bytes>>);

/// Stops on drop.
pub struct Listener {
    pub url: String,
    _stop: DropGuard,
}

pub fn post(path: &str) -> request::Builder {
    Request::post(path)
        .header("host", "127.0.0.1")
        .header("content-type", "application/json")
}

impl Connection {
    pub async fn open(url: &Url) -> anyhow::Result<Self> {
        let socket = TcpStream::connect(url.authority()).await?;
        socket.set_nodelay(true)?;
        let (sender, driver) = handshake(TokioIo::new(socket)).await?;
        tokio::spawn(driver);
        Ok(Self(sender))
    }

    /// Fails unless the status is a success.
    pub async fn send(&mut self, call: Call) -> anyhow::Result<Response<Incoming>> {
        self.0.ready().await?;
        let response = self.0.send_request(call).await?;
        let status = response.status();
        if !status.is_success() {
            let body = response.collect().await?.to_bytes();
            anyhow::bail!("{status}: {}", String::from_utf8_lossy(&body));
        }
        Ok(response)
    }

    pub async fn fetch(&mut self, call: Call) -> anyhow::Result<Bytes> {
        Ok(self.send(call).await?.collect().await?.to_bytes())
    }
}

/// Does `work` for each number below `count`, on whichever connection is free.
pub async fn over_connections(
    url: &Url,
    connections: usize,
    count: usize,
    work: impl AsyncFn(&mut Connection, usize) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let next = Cell::new(0);
    let workers = (0..connections).map(|_| async {
        let mut connection = Connection::open(url).await?;
        while next.get() < count {
            work(&mut connection, next.replace(next.get() + 1)).await?;
        }
        Ok(())
    });
    try_join_all(workers).await.map(drop)
}

impl Listener {
    pub fn start(router: Router) -> anyhow::Result<Self> {
        let socket = std::net::TcpListener::bind("127.0.0.1:0")?;
        socket.set_nonblocking(true)?;
        let url = format!("http://{}", socket.local_addr()?);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let stop = CancellationToken::new();
        let serving = stop.clone().run_until_cancelled_owned(async {
            let listener =
                TcpListener::from_std(socket)?.tap_io(|socket| drop(socket.set_nodelay(true)));
            axum::serve(listener, router).await
        });
        std::thread::spawn(move || runtime.block_on(serving));
        Ok(Self {
            url,
            _stop: stop.drop_guard(),
        })
    }
}
