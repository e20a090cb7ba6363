use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::{Extension, Json};

use super::limit::Limit;
use super::problem::{MEDIA_TYPE, Problem};
use super::{Api, NoParameters};
use crate::support::actions::Revoked;
use crate::support::attempts::{self, AttemptList};
use crate::support::audit::Actor;
use crate::support::subscriptions::{self, Filter, SubscriptionDetails, SubscriptionPage};

/// List webhook subscriptions with their health, open streams, and who polled lately
#[utoipa::path(get, path = "/v1/subscriptions", operation_id = "list_subscriptions", tag = "subscriptions", security(("token" = [])), params(Filter), responses(
    (status = 200, description = "One page, in order of id", body = SubscriptionPage),
    (status = "4XX", description = "400 a bad parameter, 401", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn list(
    State(api): State<Arc<Api>>,
    filter: Result<Query<Filter>, QueryRejection>,
) -> Result<Json<SubscriptionPage>, Problem> {
    Ok(Json(subscriptions::list(&api.services, &filter?.0).await?))
}

/// Show one subscription, with its claims and its earlier lives
#[utoipa::path(get, path = "/v1/subscriptions/{id}", operation_id = "get_subscription", tag = "subscriptions", security(("token" = [])),
    params(("id" = String, Path, description = "The subscription")), responses(
    (status = 200, description = "Live, or ended within store.retention", body = SubscriptionDetails),
    (status = "4XX", description = "400 any parameter, 401, 404 no such subscription", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn show(
    State(api): State<Arc<Api>>,
    Path(id): Path<String>,
    parameters: Result<Query<NoParameters>, QueryRejection>,
) -> Result<Json<SubscriptionDetails>, Problem> {
    parameters?;
    Ok(Json(subscriptions::show(&api.services, &id, None).await?))
}

/// List Outpost's latest attempts to deliver to a subscription
#[utoipa::path(get, path = "/v1/subscriptions/{id}/attempts", operation_id = "list_attempts", tag = "subscriptions", security(("token" = [])),
    params(("id" = String, Path, description = "The subscription"), Limit), responses(
    (status = 200, description = "Newest first. Outpost's log runs up to 10 seconds late", body = AttemptList),
    (status = "4XX", description = "400 a bad parameter, 401, 404 no such subscription", body = Problem, content_type = MEDIA_TYPE),
    (status = 502, description = "Outpost did not give them", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn attempts(
    State(api): State<Arc<Api>>,
    Path(id): Path<String>,
    limit: Result<Query<Limit>, QueryRejection>,
) -> Result<Json<AttemptList>, Problem> {
    Ok(Json(
        attempts::latest(&api.services, &id, None, limit?.get()?).await?,
    ))
}

/// End this subscription and no other
#[utoipa::path(post, path = "/v1/subscriptions/{id}/revoke", operation_id = "revoke_subscription", tag = "subscriptions", security(("token" = [])),
    params(("id" = String, Path, description = "The subscription")), responses(
    (status = 200, description = "It is over. Unlike a revocation, this hides no event from its principal. A `draft` one is also blocked for subscriptions.max_ttl", body = Revoked),
    (status = "4XX", description = "400 any parameter, 401, 404 no such subscription", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn revoke(
    State(api): State<Arc<Api>>,
    Extension(actor): Extension<Actor>,
    Path(id): Path<String>,
    parameters: Result<Query<NoParameters>, QueryRejection>,
) -> Result<Json<Revoked>, Problem> {
    parameters?;
    Ok(Json(api.actions.revoke_one(actor, id).await?))
}
