use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;

use super::Api;
use super::problem::{MEDIA_TYPE, Problem};
use crate::services::Services;
use crate::store::StoreError;

const STORE_PATIENCE: Duration = Duration::from_secs(5);

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "operating", responses((status = 200, description = "Alive", body = String)))]
pub async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether events can be accepted
///
/// Outpost is not asked, because events are accepted while it is away.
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
    let read = tokio::time::timeout(STORE_PATIENCE, read_gauges(&api.services)).await;
    metrics.store_up.set(matches!(read, Ok(Ok(()))).into());
    let content_type = (
        "content-type",
        "application/openmetrics-text; version=1.0.0; charset=utf-8",
    );
    ([content_type], metrics.render().unwrap_or_default())
}

async fn read_gauges(
    Services {
        store,
        metrics,
        clock,
        ..
    }: &Services,
) -> Result<(), StoreError> {
    let position = store.relay_position().await?;
    metrics.relay_lag_events.set(
        store
            .head()
            .await?
            .newest
            .position
            .saturating_sub(position)
            .max(0),
    );
    let waited = store
        .event_at(position + 1)
        .await?
        .map(|oldest| clock.now().since(oldest.accepted_at));
    metrics
        .relay_lag_seconds
        .set(waited.unwrap_or_default().as_secs().cast_signed());
    metrics.parked.set(store.count_parked().await? as i64);
    metrics
        .subscriptions
        .set(store.count_live_subscriptions().await? as i64);
    Ok(())
}
