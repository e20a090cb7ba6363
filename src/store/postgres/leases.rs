//! Leases are advisory locks, all on one session of their own, so that holding them takes nothing from
//! the pools. That session is always in a transaction, so Postgres ends it when our pings stop.

use std::sync::Arc;
use std::time::Instant;

use deadpool_postgres::ClientWrapper;
use tokio::sync::{Mutex, Semaphore, oneshot, watch};
use tokio::time::sleep;
use tokio_postgres::SimpleQueryMessage;
use tokio_util::sync::CancellationToken;

use super::{Connector, FROZEN_AFTER, PING_INTERVAL, within};
use crate::store::database::closed;
use crate::store::{Lease, Result};

/// Postgres has room for a few thousand locks in all.
const MAX_AT_ONCE: usize = 256;

pub struct Leases {
    connector: Arc<Connector>,
    /// The newest try at a session, and when it ended.
    latest: Mutex<(Result<Arc<Session>>, Instant)>,
    room: Arc<Semaphore>,
    closed: CancellationToken,
}

struct Session {
    client: ClientWrapper,
    /// Postgres does not end the session for silence before then.
    sure_until: watch::Sender<Instant>,
    lost: CancellationToken,
}

impl Leases {
    pub fn new(connector: Arc<Connector>) -> Self {
        Self {
            connector,
            latest: Mutex::new((Err(closed()), Instant::now())),
            room: Arc::new(Semaphore::new(MAX_AT_ONCE)),
            closed: CancellationToken::new(),
        }
    }

    pub async fn try_take(&self, key: i64) -> Result<Option<Lease>> {
        let room = self
            .room
            .clone()
            .acquire_owned()
            .await
            .map_err(|_| closed())?;
        let session = self.session().await?;
        let (reply, answer) = oneshot::channel();
        // In a task, so that a caller who gives up leaves no lock behind.
        tokio::spawn(async move {
            session.hold(key, reply).await;
            drop(room);
        });
        answer.await.map_err(|_| closed())?
    }

    pub fn close(&self) {
        self.room.close();
        self.closed.cancel();
        if let Ok(mut latest) = self.latest.try_lock() {
            latest.0 = Err(closed());
        }
    }

    /// Those who queue behind a try to connect share its outcome.
    async fn session(&self) -> Result<Arc<Session>> {
        let asked_at = Instant::now();
        let mut latest = self.latest.lock().await;
        let is_current = match &*latest {
            (Ok(session), _) => !session.lost.is_cancelled() && !session.client.is_closed(),
            (Err(_), failed_at) => *failed_at > asked_at,
        };
        if !is_current {
            latest.0 = Err(closed());
            *latest = (self.open_session().await, Instant::now());
        }
        latest.0.clone()
    }

    async fn open_session(&self) -> Result<Arc<Session>> {
        let session = Arc::new(Session {
            client: self.connector.connect().await?,
            sure_until: watch::Sender::new(Instant::now()),
            lost: self.closed.child_token(),
        });
        session.ask("BEGIN").await?;
        tokio::spawn(
            session
                .lost
                .clone()
                .run_until_cancelled_owned(session.clone().keep_alive()),
        );
        Ok(session)
    }
}

impl Drop for Leases {
    fn drop(&mut self) {
        self.closed.cancel();
    }
}

impl Session {
    async fn hold(&self, key: i64, reply: oneshot::Sender<Result<Option<Lease>>>) {
        let granted = self
            .ask(&format!("SELECT pg_try_advisory_lock({key})"))
            .await;
        if granted != Ok(true) {
            reply.send(granted.map(|_| None)).ok();
            return;
        }
        let ended = self.lost.child_token();
        reply
            .send(Ok(Some(Lease::new(
                ended.clone(),
                Some(self.sure_until.subscribe()),
            ))))
            .ok();
        ended.cancelled().await;
        // After a failure the session closes, which lets go too.
        if !self.lost.is_cancelled() {
            self.ask(&format!("SELECT pg_advisory_unlock({key})"))
                .await
                .ok();
        }
    }

    async fn keep_alive(self: Arc<Self>) {
        // The locks outlast each transaction, and none gets old enough to alarm an operator.
        while self.ask("COMMIT AND CHAIN").await.is_ok() {
            sleep(PING_INTERVAL).await;
        }
    }

    /// Whether the answer is `true`. Any failure loses the session, and every lease with it.
    async fn ask(&self, sql: &str) -> Result<bool> {
        let sure_until = Instant::now() + FROZEN_AFTER;
        let answer = within(FROZEN_AFTER, self.client.simple_query(sql))
            .await
            .inspect_err(|_| self.lost.cancel())?;
        self.sure_until
            .send_modify(|until| *until = sure_until.max(*until));
        Ok(answer.iter().any(
            |message| matches!(message, SimpleQueryMessage::Row(row) if row.get(0) == Some("t")),
        ))
    }
}
