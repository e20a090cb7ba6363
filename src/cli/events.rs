//! `events`: searches the log.

use reqwest::Method;

use super::server::ServerFlags;
use super::terminal::{Format, Page};
use crate::catalog::clip;
use crate::support::FieldTest;
use crate::support::search::{EventPage, EventView};

const DATA_CHARS: usize = 100;
const EXAMPLES: &str = "\
Examples:
  mcp-outpost events
  mcp-outpost events order.created --where customer.id=42 --since 2h
  mcp-outpost events --id ord_1 --json";

/// Search the log, newest first
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Only this event type
    #[arg(value_name = "NAME")]
    name: Option<String>,
    /// Only the event that was published with this id
    #[arg(long)]
    id: Option<String>,
    /// Only those whose payload has this value. It may be repeated
    #[arg(long = "where", value_name = "PATH=VALUE")]
    tests: Vec<FieldTest>,
    /// Letter case does not count in the values of --where
    #[arg(long, requires = "tests")]
    ignore_case: bool,
    /// Only those accepted since a time, such as 2026-03-01T09:30:00Z, or within the last while, such as 15m
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// How many to show
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    server: ServerFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (server, limit) = (args.server.connect()?, usize::from(args.limit));
    let tests = Vec::from_iter(args.tests.iter().map(|test| ("where", test.to_string())));
    let mut found = EventPage::default();
    loop {
        let request = server
            .request(Method::GET, &["events"])
            .query(&[
                ("name", &args.name),
                ("id", &args.id),
                ("since", &args.since),
                ("next", &found.next),
            ])
            .query(&[("limit", limit - found.events.len())])
            .query(&[("ignore_case", args.ignore_case.then_some(true))])
            .query(&tests);
        let page: EventPage = server.send(request).await?;
        found.events.extend(page.events);
        found.notes.extend(page.notes);
        found.next = page.next;
        if found.next.is_none() || found.events.len() >= limit {
            return args.format.print(&found, describe);
        }
    }
}

fn describe(page: &mut Page, EventPage { events, notes, .. }: &EventPage) {
    if events.is_empty() {
        notes.iter().for_each(|note| page.line(note));
        return page
            .line("The log has no such event. If one was published, see `mcp-outpost refusals`.");
    }
    let row = |event: &EventView| {
        [
            event.accepted_at.to_whole_seconds(),
            event.name.clone(),
            event.id.clone(),
            clip(event.data.get(), DATA_CHARS).into(),
        ]
    };
    page.table(["ACCEPTED", "EVENT", "ID", "DATA"], events.iter().map(row));
}
