use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};

use super::Api;
use super::problem::{MEDIA_TYPE, Problem};
use crate::support::search::{EventPage, Search};

/// Search the log
#[utoipa::path(get, path = "/v1/events", operation_id = "search_events", tag = "operating", security(("token" = [])), params(
    ("name" = Option<String>, Query, description = "An event type."),
    ("id" = Option<String>, Query, description = "The publisher's id of an event."),
    ("where" = Option<Vec<String>>, Query, description = "`PATH=VALUE`, such as `customer.id=42`. All must hold."),
    ("ignore_case" = Option<bool>, Query, description = "Letter case does not count in the values of `where`."),
    ("since" = Option<String>, Query, description = "A time of acceptance with a zone, or how long ago, such as `15m`."),
    ("limit" = Option<usize>, Query, description = "From 1 to 1,000. The default is 100."),
    ("next" = Option<String>, Query, description = "From the page before."),
), responses(
    (status = 200, description = "Newest first. It stops early after half a second", body = EventPage),
    (status = "4XX", description = "400 a bad parameter, 401", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn search(
    State(api): State<Arc<Api>>,
    parameters: Result<Query<Vec<(String, String)>>, QueryRejection>,
) -> Result<Json<EventPage>, Problem> {
    let search = Search::parse(&parameters?, api.services.clock.now())?;
    Ok(Json(search.run(&api.services).await?.into()))
}
