//! A TCP proxy on loopback that delays each direction, and counts round trips.
//!
//! It sleeps on threads, since Tokio's timers round up to a millisecond.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Takes no more connections after a drop. Each open one lasts until one of its ends closes.
pub struct Proxy {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    each_way: Mutex<Duration>,
    round_trips: AtomicUsize,
    is_dropped: AtomicBool,
}

/// Bytes, and when they may go on.
type Flight = (Instant, Vec<u8>);

impl Proxy {
    /// At first without delay.
    pub fn before(server: Vec<SocketAddr>) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (address, shared) = (listener.local_addr()?, Arc::<Shared>::default());
        let accepting = shared.clone();
        thread::spawn(move || {
            let clients = listener.incoming().flatten();
            for client in clients.take_while(|_| !accepting.is_dropped.load(SeqCst)) {
                // A failure closes the client's connection, and so fails its line.
                accepting.link(client, &server).ok();
            }
        });
        Ok(Self { address, shared })
    }

    pub fn set_delay(&self, each_way: Duration) {
        *self.shared.each_way.lock() = each_way;
    }

    /// How often a client has sent first or after an answer, over all connections.
    pub fn round_trips(&self) -> usize {
        self.shared.round_trips.load(SeqCst)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.is_dropped.store(true, SeqCst);
        // Only a connection wakes the thread that accepts.
        TcpStream::connect(self.address).ok();
    }
}

impl Shared {
    fn link(self: &Arc<Self>, client: TcpStream, server: &[SocketAddr]) -> io::Result<()> {
        let server = TcpStream::connect(server)?;
        let is_answered = Arc::new(AtomicBool::new(true));
        let (shared, was_answered) = (self.clone(), is_answered.clone());
        let count = move || {
            if was_answered.swap(false, SeqCst) {
                shared.round_trips.fetch_add(1, SeqCst);
            }
        };
        let requests = deliver(server.try_clone()?, || {})?;
        let answers = deliver(client.try_clone()?, move || is_answered.store(true, SeqCst))?;
        self.collect(client, requests, count);
        self.collect(server, answers, || {});
        Ok(())
    }

    /// It reads on while earlier bytes wait, so pipelined requests share one delay.
    fn collect(
        self: &Arc<Self>,
        mut from: TcpStream,
        flights: mpsc::Sender<Flight>,
        on_read: impl Fn() + Send + 'static,
    ) {
        let shared = self.clone();
        thread::spawn(move || {
            let mut buffer = vec![0; 64 * 1024];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                let due = Instant::now() + *shared.each_way.lock();
                on_read();
                if flights.send((due, buffer[..length].to_vec())).is_err() {
                    return;
                }
            }
        });
    }
}

fn deliver(
    mut to: TcpStream,
    before_write: impl Fn() + Send + 'static,
) -> io::Result<mpsc::Sender<Flight>> {
    to.set_nodelay(true)?;
    let (sender, flights) = mpsc::channel::<Flight>();
    thread::spawn(move || {
        for (due, bytes) in flights {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            before_write();
            if to.write_all(&bytes).is_err() {
                break;
            }
        }
        to.shutdown(Shutdown::Write).ok();
    });
    Ok(sender)
}
