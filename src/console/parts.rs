//! What several pages are made of. `html!` escapes all that it is given, and nothing here undoes that.

use std::time::Duration;

use maud::{Markup, Render, html};
use serde_json::Value;

use super::links;
use super::viewer::Viewer;
use crate::catalog::{Catalog, Released, clip};
use crate::clock::Timestamp;
use crate::protocol::{Arguments, Event, ids, json};
use crate::support::FieldTest;
use crate::support::attempts::AttemptView;
use crate::support::health::State;
use crate::support::status::{OutpostState, RelayStatus};
use crate::words::{in_words, who};

const PREVIEW_CHARS: usize = 160;
pub const EVENT_COLUMNS: [&str; 4] = ["Id", "Type", "Accepted", "Payload"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Bad,
    Warning,
    Good,
    Plain,
}

impl Render for Tone {
    fn render_to(&self, class: &mut String) {
        class.push_str(match self {
            Self::Bad => "bad",
            Self::Warning => "warning",
            Self::Good => "good",
            Self::Plain => "plain",
        });
    }
}

impl Viewer {
    /// Such as "3m ago". The time itself is its title.
    pub fn when(self, time: Timestamp) -> Markup {
        let words = match (roughly(self.now.since(time)), roughly(time.since(self.now))) {
            _ if time.0.abs_diff(self.now.0) < 1000 => "just now".into(),
            (ago, _) if time < self.now => format!("{ago} ago"),
            (_, ahead) => format!("in {ahead}"),
        };
        html! { time datetime=(time) title=(time.to_whole_seconds()) { (words) } }
    }
}

/// In its largest unit.
pub fn roughly(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m", seconds / 60),
        seconds @ 3600..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn exactly(time: Timestamp) -> Markup {
    html! { time datetime=(time) { (time.to_whole_seconds().replace('T', " ").replace('Z', " UTC")) } }
}

pub fn heading(title: &str, lead: impl Render) -> Markup {
    html! { header.heading { h1 { (title) } p.muted { (lead) } } }
}

pub fn badge(tone: Tone, text: &str) -> Markup {
    html! { span.badge.(tone) { (text) } }
}

pub fn notice(tone: Tone, text: impl Render) -> Markup {
    html! { p.notice.(tone) role=(if tone == Tone::Bad { "alert" } else { "status" }) { (text) } }
}

/// What stands where a list has nothing, with what to do next.
pub fn empty(title: &str, next: &Markup) -> Markup {
    html! { div.empty { strong { (title) } div { (next) } } }
}

pub fn table<const N: usize>(
    columns: [&str; N],
    rows: impl IntoIterator<Item = [Markup; N]>,
) -> Markup {
    html! {
        table {
            thead { tr { @for column in columns { th scope="col" { (column) } } } }
            tbody {
                @for cells in rows {
                    tr { @for (column, cell) in columns.iter().zip(cells) { td data-label=(column) { div { (cell) } } } }
                }
            }
        }
    }
}

pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Markup)>) -> Markup {
    html! { dl.facts { @for (label, value) in facts { dt { (label) } dd { (value) } } } }
}

pub fn code(text: &str) -> Markup {
    html! { code { (text) } }
}

pub fn json_block(compact: &str) -> Markup {
    html! { pre.json tabindex="0" { (json::indented(compact)) } }
}

pub fn field(label: &str, name: &str, value: &str, example: &str) -> Markup {
    html! { label { (label) input name=(name) value=(value) placeholder=(example) autocomplete="off" spellcheck="false"; } }
}

/// A field for an event type, which suggests the catalog's.
pub fn type_field(value: &str, catalog: &Catalog) -> Markup {
    html! {
        label { "Event type" input name="name" value=(value) list="types" placeholder="any" autocomplete="off" spellcheck="false"; }
        datalist #types { @for one in catalog.types() { option value=(one.name) {} } }
    }
}

pub fn type_link(name: &str) -> Markup {
    html! { a.plain href=(links::event_type(name)) { (name) } }
}

pub fn principal(principal: Option<&str>) -> Markup {
    match principal {
        Some(name) => {
            html! { a.plain href=(links::subscriptions([("principal", name), ("state", "all")])) { (name) } }
        }
        None => html! { span.muted { (who(None)) } },
    }
}

pub fn arguments(arguments: &Arguments) -> Markup {
    match arguments.iter().next() {
        Some(_) => chips(arguments.iter()),
        None => html! { span.muted { "no arguments" } },
    }
}

pub fn chips<'a>(members: impl IntoIterator<Item = (&'a String, &'a Value)>) -> Markup {
    html! { @for (name, value) in members { code.chip { (name) "=" (clip(&value.to_string(), PREVIEW_CHARS)) } " " } }
}

pub fn grouped(count: usize) -> Markup {
    html! { span.whole { (indicatif::HumanCount(count as u64)) } }
}

/// For each form that acts, so that a double click acts once.
pub fn once() -> Markup {
    html! { input type="hidden" name="once" value=(ids::random()); }
}

pub fn resend_button(subscription: &str, event_id: &str) -> Markup {
    html! {
        form.inline method="post" action=(links::subscription(subscription)) {
            (once())
            input type="hidden" name="event" value=(event_id);
            button.small name="action" value="resend" { "Resend" }
        }
    }
}

/// Above a page that says how subscriptions are doing.
pub fn outpost_notice(relay: &RelayStatus) -> Markup {
    match &relay.outpost {
        OutpostState::Answers(_) => html! {},
        OutpostState::Fails(cause) => notice(
            Tone::Bad,
            format!("{cause}. No webhook is sent, and what became of earlier ones may be unknown."),
        ),
        OutpostState::Unknown => notice(
            Tone::Warning,
            "It is unknown whether webhooks are being sent, since no replica has lately reported that it relays.",
        ),
    }
}

pub fn state(state: State) -> Markup {
    let tone = match state {
        State::Active => Tone::Good,
        State::Failing | State::Suspended => Tone::Bad,
        State::Behind => Tone::Warning,
        State::Ended => Tone::Plain,
    };
    badge(tone, &in_words(state))
}

pub fn answer(attempt: &AttemptView) -> Markup {
    badge(
        if attempt.succeeded {
            Tone::Good
        } else {
            Tone::Bad
        },
        &attempt.code,
    )
}

/// As it is stored, for an operator. The fields that were searched for come first.
pub fn event_row(event: &Event, searched: &[FieldTest]) -> [Markup; 4] {
    let found = |test: &FieldTest| {
        let mut values = Vec::new();
        test.path.any_as_written(&event.data, &mut |value| {
            values.push(value.get().to_owned());
            false
        });
        html! { code.chip { (test.path) "=" (clip(&values.join(", "), PREVIEW_CHARS)) } " " }
    };
    let [id, name, accepted, payload] =
        row_of(&event.name, &event.id, event.accepted_at, event.data.get());
    [
        id,
        name,
        accepted,
        html! { @for test in searched { (found(test)) } (payload) },
    ]
}

/// As an agent gets it.
pub fn released_row(released: &Released) -> [Markup; 4] {
    let (seen, accepted_at) = (released.occurrence(), released.cursor().accepted_at);
    row_of(seen.name, seen.event_id, accepted_at, seen.data.as_json())
}

fn row_of(name: &str, id: &str, accepted_at: Timestamp, data: &str) -> [Markup; 4] {
    [
        html! { a.id href=(links::event(name, id)) { (id) } },
        html! { (name) },
        exactly(accepted_at),
        html! { code.preview { (clip(data, PREVIEW_CHARS)) } },
    ]
}
