use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;

use super::Api;
use super::problem::{MEDIA_TYPE, Problem};
use crate::ingest::Cause;
use crate::outpost::{Operation, OutpostError};
use crate::protocol::Position;
use crate::services::Services;
use crate::store::{LossCause, Reason, StoreError, WebhookState};
use crate::support::status::{OutpostState, RelayStatus, age_of_event_after};

const STORE_PATIENCE: Duration = Duration::from_secs(5);

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "operating", responses((status = 200, description = "Alive", body = String)))]
pub async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether events can be accepted
///
/// Outpost is not asked, because events are accepted while it is unreachable.
#[utoipa::path(get, path = "/readyz", tag = "operating", responses(
    (status = 200, description = "Ready", body = String),
    (status = 503, description = "The store cannot be written to", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn readyz(State(api): State<Arc<Api>>) -> Result<&'static str, Problem> {
    let probed = tokio::time::timeout(STORE_PATIENCE, api.services.store.probe()).await;
    probed.map_err(|_| {
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the store does not answer")
    })??;
    Ok("ok\n")
}

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "operating", responses((status = 200, description = "OpenMetrics text", body = String)))]
pub async fn metrics(State(api): State<Arc<Api>>) -> impl IntoResponse {
    let metrics = &api.services.metrics;
    show_zeros(&api.services);
    let (read, written) = tokio::join!(
        tokio::time::timeout(STORE_PATIENCE, read_gauges(&api.services)),
        tokio::time::timeout(STORE_PATIENCE, api.services.store.probe()),
    );
    metrics
        .store_writable
        .set(matches!(written, Ok(Ok(()))).into());
    metrics.store_up.set(matches!(read, Ok(Ok(()))).into());
    let content_type = (
        "content-type",
        "application/openmetrics-text; version=1.0.0; charset=utf-8",
    );
    ([content_type], metrics.render())
}

async fn read_gauges(services: &Services) -> Result<(), StoreError> {
    let Services { store, metrics, .. } = services;
    let age_after = async |position: Position| {
        let age = age_of_event_after(services, position).await?;
        Ok::<_, StoreError>(age.as_secs().cast_signed())
    };
    let RelayStatus {
        outpost,
        position,
        lag,
    } = RelayStatus::read(services).await?;
    metrics
        .outpost_up
        .set(matches!(outpost, OutpostState::Answers(_)).into());
    let head = store.log.head().await?;
    metrics
        .relay_lag_events
        .set((head.newest.position - position).max(0));
    metrics.relay_lag_seconds.set(lag.as_secs().cast_signed());
    let derived_through = store.derived.derived_through().await?;
    let unread = derived_through.map_or(0, |through| head.newest.position - through);
    metrics.derive_lag_events.set(unread.max(0));

    let behind = store.relay.count_lanes_behind().await?;
    for reason in Reason::ALL {
        let counted = behind.iter().find(|(counted, ..)| *counted == reason);
        metrics.lanes_behind(reason.label(), counted.map_or(0, |&(_, lanes, _)| lanes));
    }
    let last = behind.iter().map(|&(.., position)| position).min();
    let last = last
        .unwrap_or(head.newest.position)
        .max(head.floor.position);
    metrics.lane_lag_seconds.set(if behind.is_empty() {
        0
    } else {
        age_after(last).await?
    });

    metrics.parked.set(store.jobs.count_parked().await? as i64);
    let open = store.ledger.count_open_webhooks().await?;
    for (gauge, state) in [
        (&metrics.unconfirmed, WebhookState::HandedOver),
        (&metrics.failing, WebhookState::Failing),
        (&metrics.missed, WebhookState::Missed),
    ] {
        let counted = open.iter().find(|(counted, _)| *counted == state);
        gauge.set(counted.map_or(0, |&(_, rows)| rows as i64));
    }
    let suspended = store.subscriptions.count_suspended_subscriptions().await?;
    metrics.suspended.set(suspended as i64);
    metrics
        .subscriptions
        .set(store.subscriptions.count_live_subscriptions().await? as i64);
    Ok(())
}

/// An alert on a counter's increase misses its first count unless it was zero before.
fn show_zeros(
    Services {
        metrics, catalog, ..
    }: &Services,
) {
    let catalog = catalog.loaded();
    let causes = Cause::ALL.map(Cause::label);
    metrics.expect_events("", &causes);
    for event_type in catalog.published() {
        metrics.expect_events(&event_type.name, &causes);
    }
    for (_, outcome) in WebhookState::CLOSED {
        metrics.deliveries(outcome, 0);
    }
    for (name, _) in catalog.derived() {
        metrics.derived(name, 0);
    }
    for cause in LossCause::GIVEN_UP {
        metrics.given_up(cause.label(), 0);
    }
    for operation in Operation::ALL {
        metrics.expect_outpost_errors(operation.label(), &OutpostError::KINDS);
    }
}
