//! `serve`'s check that Outpost signs as Standard Webhooks. Agents drop any other delivery without a word.

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::config::{OutpostSettings, is_loopback};
use crate::outpost::{ANY_LOOPBACK_PORT, Outpost, OutpostError, Priority, Signing, Trial};

const RETRY_BACKOFF: Duration = Duration::from_secs(5);
/// Enough for a healthy Outpost to answer before the relay sends it anything, and too short to notice.
const HEAD_START: Duration = Duration::from_millis(250);
const TO_CLEAN_UP: Duration = Duration::from_secs(2);

/// The check, which goes on beside the server when Outpost is slow or unreachable.
pub struct ModeCheck {
    task: JoinSet<anyhow::Result<()>>,
    stop: CancellationToken,
}

impl ModeCheck {
    pub async fn start(settings: OutpostSettings) -> anyhow::Result<Self> {
        let (mut task, stop) = (JoinSet::new(), CancellationToken::new());
        task.spawn(run(settings, stop.clone()));
        if let Ok(Some(finished)) = timeout(HEAD_START, task.join_next()).await {
            finished??;
        }
        Ok(Self { task, stop })
    }

    /// Never resolves if the check passes.
    pub async fn refusal(&mut self) -> anyhow::Error {
        match self.task.join_next().await {
            Some(Ok(Err(refusal))) => refusal,
            _ => std::future::pending().await,
        }
    }

    pub async fn stop(mut self) {
        self.stop.cancel();
        timeout(TO_CLEAN_UP, self.task.join_next()).await.ok();
    }
}

/// Fails only when Outpost is known to be in another mode. It waits out outages and failures, until `stop`.
async fn run(settings: OutpostSettings, stop: CancellationToken) -> anyhow::Result<()> {
    let (Some(url), Some(key)) = (&settings.url, &settings.api_key) else {
        return Ok(());
    };
    let outpost = Outpost::new(url.clone(), key, &settings, Arc::default())?;
    let mut last_logged = None;
    let signing = loop {
        let error = match signing(&outpost, &settings, &stop).await {
            Ok(signing) => break signing,
            Err(error) => error,
        };
        match error.downcast_ref() {
            None | Some(OutpostError::Refused { .. }) => {
                tracing::warn!(%error, "the check of Outpost's webhook mode failed");
                break Signing::Unknown;
            }
            Some(passing) if last_logged.replace(passing.kind()) != Some(passing.kind()) => {
                tracing::warn!(%error, "Outpost's webhook mode will be checked when it answers");
            }
            Some(_) => {}
        }
        if stop
            .run_until_cancelled(tokio::time::sleep(RETRY_BACKOFF))
            .await
            .is_none()
        {
            return Ok(());
        }
    };
    if signing == Signing::Unknown && !stop.is_cancelled() {
        tracing::warn!(
            "Outpost's webhook mode cannot be told from here. It needs DESTINATIONS_WEBHOOK_MODE=standard; `mcp-outpost doctor` can test that"
        );
    }
    ensure!(
        signing != Signing::Other,
        "Outpost does not sign as Standard Webhooks, so agents would refuse every delivery. \
         It needs DESTINATIONS_WEBHOOK_MODE=standard; `mcp-outpost doctor` says how to set that"
    );
    Ok(())
}

async fn signing(
    outpost: &Outpost,
    settings: &OutpostSettings,
    stop: &CancellationToken,
) -> anyhow::Result<Signing> {
    let outpost = outpost.at(Priority::Relay);
    let Some(config) = stop.run_until_cancelled(outpost.project_config()).await else {
        return Ok(Signing::Unknown);
    };
    match config? {
        Some(managed) if managed.signs_as_standard() => Ok(Signing::Standard),
        Some(_) => Ok(Signing::Other),
        None if !settings.test_delivery => Ok(Signing::Unknown),
        None => {
            let trial = Trial::begin(outpost, "serve").await?;
            let can_reach_us = settings.url.as_ref().is_some_and(is_loopback);
            let tested = stop
                .run_until_cancelled(try_out(&trial, can_reach_us))
                .await;
            trial.end().await.ok();
            tested.unwrap_or(Ok(Signing::Unknown))
        }
    }
}

async fn try_out(trial: &Trial<'_>, can_reach_us: bool) -> anyhow::Result<Signing> {
    if can_reach_us {
        let delivered = trial.test_delivery(ANY_LOOPBACK_PORT, None).await?;
        if delivered != Signing::Unknown {
            return Ok(delivered);
        }
    }
    trial.signing_by_secret().await
}
