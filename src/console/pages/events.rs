//! Searching the log, and following it.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Query, State};
use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};

use super::{Parameters, given};
use crate::console::layout::Section;
use crate::console::paging::Paging;
use crate::console::parts::{
    EVENT_COLUMNS, Tone, empty, event_row, field, grouped, heading, notice, table, type_field,
};
use crate::console::viewer::Viewer;
use crate::console::{Console, links};
use crate::protocol::Position;
use crate::services::Services;
use crate::support::search::{Results, Search};
use crate::support::{LARGEST_PAGE, SupportError};

const PATH: &str = "/console/events";

pub async fn search(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Query(parameters): Parameters,
) -> Response {
    let body = render(&console.services, &parameters).await;
    viewer.page(Section::Events, "Events", body)
}

/// The rows that have come since the page was made. Its script asks for them.
pub async fn tail(
    State(console): State<Arc<Console>>,
    Query(mut parameters): Parameters,
) -> Response {
    let (after, services) = (
        given(&parameters, "after").parse().unwrap_or(0),
        &console.services,
    );
    parameters.retain(|(key, _)| key != "after");
    let paging = Paging {
        path: PATH,
        parameters: &parameters,
    };
    let newer = async {
        let search = Search::parse(&parameters, services.clock.now())?;
        let search = Search {
            after: Position(after),
            limit: LARGEST_PAGE,
            ..search
        };
        let results = search.run(services).await?;
        let passed_over = results.next.map(|next| {
            let link =
                html! { a href=(paging.link_to(&next.to_string())) { "More came in between" } };
            [link, html! {}, html! {}, html! {}]
        });
        Ok::<_, SupportError>(rows(&search, &results, &paging, passed_over))
    };
    match newer.await {
        Ok(rows) => Html(rows.into_string()).into_response(),
        Err(error) => (error.status(), error.to_string()).into_response(),
    }
}

async fn render(
    services: &Services,
    parameters: &[(String, String)],
) -> Result<Markup, SupportError> {
    let (catalog, head) = (
        services.catalog.latest().await?,
        services.store.log.head().await?,
    );
    let paging = Paging {
        path: PATH,
        parameters,
    };
    let mut query = parameters.to_vec();
    query.retain(|(key, _)| key != "back");
    let search = Search::parse(&query, services.clock.now());
    let tests = paging
        .filter()
        .filter(|(key, value)| *key == "where" && !value.is_empty());
    let logged = usize::try_from(head.newest.position - head.floor.position).unwrap_or(0);
    let outcome = match &search {
        Ok(search) => found(search, &search.run(services).await?, &paging, logged),
        Err(mistake) => notice(Tone::Bad, mistake.to_string()),
    };
    Ok(html! {
        (heading("Events", "What was accepted, newest first. Open one to see who got it, and what stopped the others."))
        form.filters role="search" action=(PATH) {
            @for (_, test) in tests { (field("Where", "where", test, "")) }
            (field("Where", "where", "", "customer.id=42"))
            (type_field(given(parameters, "name"), &catalog))
            (field("Event id", "id", given(parameters, "id"), "any"))
            (field("Since", "since", given(parameters, "since"), "2h, or a time"))
            label.check { input type="checkbox" name="ignore_case" value="true" checked[given(parameters, "ignore_case") == "true"]; "Any case" }
            button.primary { "Search" }
            @if paging.is_first() && search.is_ok() {
                button #live type="button" aria-pressed="false" hidden { "Live" }
            }
        }
        (outcome)
    })
}

fn found(search: &Search, results: &Results, paging: &Paging, logged: usize) -> Markup {
    let is_filtered = paging.filter().any(|(_, value)| !value.is_empty());
    let next = results.next.map(|next| next.to_string());
    let count = html! { (results.events.len()) " shown, of " (grouped(logged)) " in the log" };
    html! {
        @for note in &results.notes { (notice(Tone::Warning, note)) }
        (rows(search, results, paging, None))
        p.muted #trimmed hidden { "Only the newest rows are kept here. Reload to page through them all." }
        @match (results.events.is_empty(), &next) {
            (true, Some(_)) => (empty("None so far", &html! { "The log goes further back." })),
            (true, None) if is_filtered => (empty("No event matches", &html! {
                "If one was published, it may be among the " a href="/console/refusals" { "refusals" } ", or older than " code { "store.retention" } "."
            })),
            (true, None) => (empty("The log is empty", &html! {
                "Turn on Live, and publish an event:" pre { "mcp-outpost publish NAME --data '{…}'" }
            })),
            (false, _) => {}
        }
        (paging.footer(count, next.as_deref(), "Older events"))
    }
}

fn rows(search: &Search, results: &Results, paging: &Paging, last: Option<[Markup; 4]>) -> Markup {
    let after = results.span.through.to_string();
    let tail = links::with_query(
        "/console/events/tail",
        paging.filter().chain([("after", &*after)]),
    );
    let rows = results
        .events
        .iter()
        .map(|event| event_row(event, &search.tests));
    html! {
        div #results.events data-tail=(tail) hidden[results.events.is_empty()] {
            (table(EVENT_COLUMNS, rows.chain(last)))
        }
    }
}
