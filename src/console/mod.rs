//! `/console`: what `support` knows, as pages. They are rendered here, and work without their script.

mod access;
mod chart;
mod cookie;
mod flash;
mod layout;
mod links;
mod pages;
mod paging;
mod parts;
mod session;
mod viewer;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::http::header::CONTENT_TYPE;
use axum::response::Redirect;
use axum::routing::{MethodRouter, get};
use axum::{Router, middleware};

use crate::config::reachable;
use crate::services::Services;
use crate::support::actions::Actions;
use crate::support::audit::AccessLog;
use pages::{
    audit, blocks, catalog, erasure, event, events, overview, refusals, subscription,
    subscriptions, usage,
};

struct Console {
    services: Services,
    actions: Actions,
    access_log: Arc<AccessLog>,
    /// Where agents connect.
    mcp_url: String,
}

pub fn router(actions: Actions, access_log: Arc<AccessLog>, mcp_address: SocketAddr) -> Router {
    let services = actions.services.clone();
    let public_url = services
        .settings
        .server
        .public_url
        .as_ref()
        .map(ToString::to_string);
    let console = Arc::new(Console {
        mcp_url: public_url.unwrap_or_else(|| format!("http://{}/mcp", reachable(mcp_address))),
        services,
        actions,
        access_log,
    });
    Router::new()
        .route("/console", get(overview::show))
        .route("/console/", get(async || Redirect::permanent("/console")))
        .route("/console/events", get(events::search))
        .route("/console/events/tail", get(events::tail))
        .route("/console/event", get(event::show))
        .route("/console/subscriptions", get(subscriptions::list))
        .route(
            "/console/subscriptions/{id}",
            get(subscription::show).post(subscription::act),
        )
        .route("/console/catalog", get(catalog::list))
        .route("/console/catalog/{*name}", get(catalog::show))
        .route("/console/refusals", get(refusals::list))
        .route("/console/usage", get(usage::show))
        .route("/console/blocks", get(blocks::list).post(blocks::act))
        .route("/console/erasure", get(erasure::show).post(erasure::act))
        .route("/console/audit", get(audit::list))
        .route("/console/{*unknown}", get(layout::not_found))
        .route_layer(middleware::from_fn_with_state(
            console.clone(),
            session::require,
        ))
        .route(
            "/console/sign-in",
            get(session::show_form).post(session::sign_in),
        )
        .route(
            "/console/sign-out",
            get(async || Redirect::to("/console")).post(session::sign_out),
        )
        .route(
            "/console/console.css",
            asset(
                "text/css; charset=utf-8",
                include_str!("assets/console.css"),
            ),
        )
        .route(
            "/console/console.js",
            asset("text/javascript", include_str!("assets/console.js")),
        )
        .route(
            "/console/icon.svg",
            asset("image/svg+xml", include_str!("assets/icon.svg")),
        )
        .route_layer(middleware::from_fn_with_state(
            console.clone(),
            access::keep_other_sites_out,
        ))
        .with_state(console)
}

fn asset(media_type: &'static str, text: &'static str) -> MethodRouter<Arc<Console>> {
    get(async move || ([(CONTENT_TYPE, media_type)], text))
}
