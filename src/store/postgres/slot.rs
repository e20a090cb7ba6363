//! A place for one session, which is opened when it is needed. A queue is waited out for as long as Postgres
//! answers, and no longer.

use std::sync::Arc;

use deadpool_postgres::ClientWrapper;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_postgres::Statement;

use super::request::{self, Request};
use super::{Connector, STATEMENT_TIMEOUT, silent, within};
use crate::store::database::closed;
use crate::store::row::Row;
use crate::store::{Result, StoreError};

pub struct Slot {
    connector: Arc<Connector>,
    state: Mutex<State>,
    connecting: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
enum State {
    Vacant,
    Open(Arc<ClientWrapper>),
    /// Whoever was queueing at that time gives up too.
    Unreachable(StoreError, Instant),
    Closed,
}

/// A session that fails is handed out no more, and closes with its last connection.
pub struct Connection {
    slot: Arc<Slot>,
    session: Arc<ClientWrapper>,
    /// While set, dropping this closes the session too, which rolls back what is open in it.
    pub is_in_transaction: bool,
}

impl Slot {
    pub fn new(connector: &Arc<Connector>) -> Arc<Self> {
        Arc::new(Self {
            connector: connector.clone(),
            state: Mutex::new(State::Vacant),
            connecting: tokio::sync::Mutex::default(),
        })
    }

    pub async fn connection(self: &Arc<Self>, queued_at: Instant) -> Result<Connection> {
        let _one_connects = self.connecting.lock().await;
        let state = self.state.lock().clone();
        let session = match state {
            State::Open(session) if !session.is_closed() => session,
            State::Unreachable(error, at) if at > queued_at => return Err(error),
            State::Closed => return Err(closed()),
            stale => {
                drop(stale);
                self.connect().await?
            }
        };
        Ok(Connection {
            slot: self.clone(),
            is_in_transaction: false,
            session,
        })
    }

    async fn connect(&self) -> Result<Arc<ClientWrapper>> {
        let connected = self.connector.connect().await.map(Arc::new);
        match (&mut *self.state.lock(), &connected) {
            (State::Closed, _) => return Err(closed()),
            (state, Ok(session)) => *state = State::Open(session.clone()),
            (state, Err(error)) => *state = State::Unreachable(error.clone(), Instant::now()),
        }
        connected
    }

    pub fn close(&self) {
        *self.state.lock() = State::Closed;
    }
}

impl Connection {
    pub async fn prepare(&self, sql: &str) -> Result<Statement> {
        let outcome = within(STATEMENT_TIMEOUT, self.session.prepare_cached(sql)).await;
        self.discard_on_error(outcome)
    }

    /// Gives the rows of each request, after one round trip.
    pub async fn send(&self, requests: Vec<Request<'_>>) -> Result<Vec<Vec<Row>>> {
        self.discard_on_error(request::pipeline(&self.session, requests).await)
    }

    fn discard_on_error<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| match *error == silent() {
            true => self.discard(State::Unreachable(silent(), Instant::now())),
            false => self.discard(State::Vacant),
        })
    }

    fn discard(&self, next: State) {
        let mut state = self.slot.state.lock();
        if matches!(&*state, State::Open(session) if Arc::ptr_eq(session, &self.session)) {
            *state = next;
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.is_in_transaction {
            self.discard(State::Vacant);
        }
    }
}
