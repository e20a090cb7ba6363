//! Opening sessions, and hearing other replicas' announcements on one of them.

use std::future::poll_fn;
use std::sync::{Arc, Weak};

use deadpool_postgres::ClientWrapper;
use tokio::sync::{Mutex, Notify, oneshot};
use tokio::time::sleep;
use tokio_postgres::{AsyncMessage, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use super::hosts::Hosts;
use super::{FROZEN_AFTER, PING_INTERVAL, STATEMENT_TIMEOUT, pooler, tls, within};
use crate::config::PostgresUrl;
use crate::protocol::ids;
use crate::store::Result;

pub struct Connector {
    /// Also the name of the channel for announcements.
    pub schema: String,
    /// What this replica's announcements carry, so that it can pass over its own.
    pub replica: String,
    hosts: Hosts,
    tls: MakeRustlsConnect,
    announcements: Arc<Notify>,
    /// Held by every open session. Once none is left, a pooler may have been restarted in another mode.
    pooler_checked: Mutex<Weak<()>>,
}

impl Connector {
    pub fn new(url: &PostgresUrl) -> Result<Self> {
        Ok(Self {
            schema: url.schema.clone(),
            replica: ids::random(),
            tls: tls::connector(url)?,
            announcements: Arc::default(),
            hosts: Hosts::new(url),
            pooler_checked: Mutex::default(),
        })
    }

    /// Dropping the session closes it at once, whatever it is waiting for.
    pub async fn connect(&self) -> Result<ClientWrapper> {
        self.hosts
            .first_that_answers(|host| self.connect_to(host))
            .await
    }

    async fn connect_to(&self, host: Config) -> Result<ClientWrapper> {
        let (client, mut connection) = host.connect(self.tls.clone()).await?;
        let (announcements, replica) = (self.announcements.clone(), self.replica.clone());
        let (vouch, vouched) = oneshot::channel::<Arc<()>>();
        let driver = tokio::spawn(async move {
            let _vouched = vouched;
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await
            {
                if matches!(message, AsyncMessage::Notification(from) if from.payload() != replica)
                {
                    announcements.notify_one();
                }
            }
        });
        let session = ClientWrapper::new(client, driver);
        vouch.send(self.check_pooler(&host, &session).await?).ok();
        session.batch_execute(&self.settings()).await?;
        Ok(session)
    }

    async fn check_pooler(&self, host: &Config, session: &ClientWrapper) -> Result<Arc<()>> {
        let mut checked = self.pooler_checked.lock().await;
        if let Some(proof) = checked.upgrade() {
            return Ok(proof);
        }
        let (other, connection) = host.connect(self.tls.clone()).await?;
        let _driver = AbortOnDropHandle::new(tokio::spawn(connection));
        pooler::require_sessions([session, &other]).await?;
        let proof = Arc::new(());
        *checked = Arc::downgrade(&proof);
        Ok(proof)
    }

    /// `tcp_user_timeout` is for a replica that froze while it was being sent rows. No plan is kept,
    /// because one that was made while a table was small reads all of it once it has grown.
    fn settings(&self) -> String {
        let (frozen, statement) = (FROZEN_AFTER.as_millis(), STATEMENT_TIMEOUT.as_millis());
        format!(
            "SET search_path = \"{}\"; \
             SET idle_in_transaction_session_timeout = {frozen}; SET tcp_user_timeout = {frozen}; \
             SET statement_timeout = {statement}; SET lock_timeout = 0; \
             SET default_transaction_isolation = 'read committed'; \
             SET plan_cache_mode = force_custom_plan; SET jit = off; \
             SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'",
            self.schema
        )
    }

    pub async fn announced(&self) {
        self.announcements.notified().await;
    }

    pub async fn listen(self: Arc<Self>) {
        loop {
            if let Err(error) = self.listen_until_cut_off().await {
                tracing::debug!(%error, "cannot listen for other replicas");
            }
            sleep(PING_INTERVAL).await;
        }
    }

    async fn listen_until_cut_off(&self) -> Result<()> {
        let session = self.connect().await?;
        let listen = format!("LISTEN \"{}\"", self.schema);
        within(STATEMENT_TIMEOUT, session.batch_execute(&listen)).await?;
        // For whatever was announced while nobody listened.
        self.announcements.notify_one();
        loop {
            sleep(PING_INTERVAL).await;
            within(STATEMENT_TIMEOUT, session.check_connection()).await?;
        }
    }
}
