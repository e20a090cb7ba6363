//! Accepting connections, up to a cap.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep};

const MAX_INTERNAL: usize = 10_000;
/// Assumed where the limit on open files cannot be read.
const USUAL_DESCRIPTORS: u64 = 1024;
const RETRY_DELAY: Duration = Duration::from_millis(100);
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

pub struct Listener {
    socket: TcpListener,
    pub(super) cap: usize,
    warned_at: Option<Instant>,
}

/// How many connections each port may have, so that neither takes the descriptors of the other, or of the store.
pub struct ConnectionCaps {
    pub agents: usize,
    pub internal: usize,
}

impl ConnectionCaps {
    /// Raises the soft limit on open files as far as it goes, and shares that out.
    pub fn claim(wanted: usize, has_upstream: bool) -> Self {
        let descriptors = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(USUAL_DESCRIPTORS);
        let descriptors = descriptors.try_into().unwrap_or(usize::MAX);
        // A request that is passed on takes a second one.
        let each = if has_upstream { 2 } else { 1 };
        let caps = Self {
            agents: wanted.min(descriptors / 2 / each),
            internal: MAX_INTERNAL.min(descriptors / 4),
        };
        if caps.agents < wanted {
            let connections = caps.agents;
            tracing::info!(
                descriptors,
                connections,
                "the limit on open files lowers limits.connections"
            );
        }
        caps
    }
}

impl Listener {
    pub fn new(socket: TcpListener, cap: usize) -> Self {
        Self {
            socket,
            cap,
            warned_at: None,
        }
    }

    pub(super) async fn accept(&mut self) -> (TcpStream, SocketAddr) {
        loop {
            match self.socket.accept().await {
                Ok(accepted) => return accepted,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    self.warn(&format!("cannot accept a connection: {error}"));
                    sleep(RETRY_DELAY).await;
                }
            }
        }
    }

    /// Now and then, since it holds for every connection of a flood.
    pub(super) fn warn(&mut self, trouble: &str) {
        if self
            .warned_at
            .is_none_or(|at| at.elapsed() >= WARNING_INTERVAL)
        {
            self.warned_at = Some(Instant::now());
            let port = self.socket.local_addr().map_or(0, |address| address.port());
            tracing::warn!(port, cap = self.cap, "{trouble}");
        }
    }
}

impl From<TcpListener> for Listener {
    fn from(socket: TcpListener) -> Self {
        Self::new(socket, usize::MAX)
    }
}
