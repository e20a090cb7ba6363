//! Opening sessions, and hearing other replicas' announcements on one of them.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::ClientWrapper;
use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_postgres::config::TargetSessionAttrs;
use tokio_postgres::{AsyncMessage, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{FOR_A_STATEMENT, FROZEN_AFTER, PING_EVERY, tls, within};
use crate::config::PostgresUrl;
use crate::protocol::ids;
use crate::store::Result;

const FOR_EACH_HOST: Duration = Duration::from_secs(2);
const FOR_A_SESSION: Duration = Duration::from_secs(5);

pub struct Connector {
    /// Also the name of the channel for announcements.
    pub schema: String,
    /// What this replica's announcements carry, so that it can pass over its own.
    pub replica: String,
    config: Config,
    tls: MakeRustlsConnect,
    announcements: Arc<Notify>,
}

impl Connector {
    pub fn new(url: &PostgresUrl) -> Result<Self> {
        let mut config = url.connection.clone();
        // A standby would grant advisory locks of its own.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(FOR_EACH_HOST);
        }
        if config.get_application_name().is_none() {
            config.application_name("mcp-outpost");
        }
        Ok(Self {
            schema: url.schema.clone(),
            replica: ids::random(),
            tls: tls::connector(url)?,
            announcements: Arc::default(),
            config,
        })
    }

    /// Dropping the session closes it at once, whatever it is waiting for.
    pub async fn connect(&self) -> Result<ClientWrapper> {
        within(FOR_A_SESSION, async {
            let (client, mut connection) = self.config.connect(self.tls.clone()).await?;
            let (announcements, replica) = (self.announcements.clone(), self.replica.clone());
            let driver = tokio::spawn(async move {
                while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                    if matches!(message, AsyncMessage::Notification(from) if from.payload() != replica) {
                        announcements.notify_one();
                    }
                }
            });
            let session = ClientWrapper::new(client, driver);
            session.batch_execute(&self.settings()).await?;
            Ok(session)
        })
        .await
    }

    /// `tcp_user_timeout` is for a replica that froze while it was being sent rows. No plan is kept,
    /// because one that was made while a table was small reads all of it once it has grown.
    fn settings(&self) -> String {
        let (frozen, statement) = (FROZEN_AFTER.as_millis(), FOR_A_STATEMENT.as_millis());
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
            sleep(PING_EVERY).await;
        }
    }

    async fn listen_until_cut_off(&self) -> Result<()> {
        let session = self.connect().await?;
        let listen = format!("LISTEN \"{}\"", self.schema);
        within(FOR_A_STATEMENT, session.batch_execute(&listen)).await?;
        // For whatever was announced while nobody listened.
        self.announcements.notify_one();
        loop {
            sleep(PING_EVERY).await;
            within(FOR_A_STATEMENT, session.check_connection()).await?;
        }
    }
}
