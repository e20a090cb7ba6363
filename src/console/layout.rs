//! What surrounds every page.

use axum::Extension;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::parts::{Tone, empty, notice};
use super::viewer::Viewer;
use crate::support::SupportError;

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Overview,
    Events,
    Subscriptions,
    Catalog,
    Refusals,
    Usage,
    Blocks,
    Audit,
}

const SECTIONS: [(Section, &str, &str); 8] = [
    (Section::Overview, "Overview", "/console"),
    (Section::Events, "Events", "/console/events"),
    (
        Section::Subscriptions,
        "Subscriptions",
        "/console/subscriptions",
    ),
    (Section::Catalog, "Catalog", "/console/catalog"),
    (Section::Refusals, "Refusals", "/console/refusals"),
    (Section::Usage, "Usage", "/console/usage"),
    (Section::Blocks, "Blocks", "/console/blocks"),
    (Section::Audit, "Audit", "/console/audit"),
];

impl Viewer {
    /// A body that could not be made is replaced by the reason.
    pub fn page(
        self,
        section: Section,
        title: &str,
        body: Result<Markup, SupportError>,
    ) -> Response {
        match body {
            Ok(body) => self.frame(Some(section), title, &body).into_response(),
            Err(error) => self.error(error.status(), &error.to_string()),
        }
    }

    /// The page of a form that was refused, with the reason above it.
    pub fn page_after_failure(
        self,
        section: Section,
        title: &str,
        failure: &SupportError,
        body: Result<Markup, SupportError>,
    ) -> Response {
        let body = body.map(|body| html! { (notice(Tone::Bad, failure.to_string())) (body) });
        let viewer = Self { done: None, ..self };
        (failure.status(), viewer.page(section, title, body)).into_response()
    }

    pub fn error(self, status: StatusCode, detail: &str) -> Response {
        let title = status.canonical_reason().unwrap_or_default();
        let body = html! {
            h1 { (title) }
            (empty(detail, &html! { a href="/console" { "Go to the overview" } }))
        };
        (status, self.frame(None, title, &body)).into_response()
    }

    fn frame(self, current: Option<Section>, title: &str, body: &Markup) -> Html<String> {
        let framed = html! {
            a.skip href="#content" { "Skip to the content" }
            header.side {
                a href="/console" { (brand()) }
                nav aria-label="Sections" {
                    @for (section, name, path) in SECTIONS {
                        a href=(path) aria-current=[(Some(section) == current).then_some("page")] { (name) }
                    }
                }
                footer {
                    p.keys { kbd { "/" } " search " kbd { "j" } kbd { "k" } " rows" }
                    @if !self.may_manage && !self.may_erase { span.badge { "read only" } }
                    @if self.can_sign_out {
                        form method="post" action="/console/sign-out" { button.quiet { "Sign out" } }
                    }
                }
            }
            main #content tabindex="-1" {
                @if let Some(done) = self.done { (notice(Tone::Good, done.sentence())) }
                (body)
            }
        };
        document(title, &framed)
    }
}

pub async fn not_found(Extension(viewer): Extension<Viewer>) -> Response {
    viewer.error(StatusCode::NOT_FOUND, "The console has no such page")
}

pub fn brand() -> Markup {
    html! { span.brand { img src="/console/icon.svg" alt="" width="22" height="22"; "mcp-outpost" } }
}

pub fn document(title: &str, body: &Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · mcp-outpost" }
                link rel="icon" href="/console/icon.svg";
                link rel="stylesheet" href="/console/console.css";
                script type="module" src="/console/console.js" {}
            }
            body { (body) }
        }
    };
    Html(page.into_string())
}
