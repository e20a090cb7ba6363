//! `usage`: who was given the most.

use reqwest::Method;

use super::server::ServerFlags;
use super::terminal::{Format, Page};
use crate::support::usage::{UsageQuery, UsageReport, UsageView};
use crate::words::who;

const EXAMPLES: &str = "\
Examples:
  mcp-outpost usage --since 24h --limit 10
  mcp-outpost usage --by claim:org_id --since 2026-03-01T00:00:00Z --json";

/// Count the events that agents were given, in every mode
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// principal, name, or claim:PATH for a claim that an audience reads [default: principal]
    #[arg(long)]
    by: Option<String>,
    /// A time with a zone, or how long ago, such as 24h [default: all 35 days]
    #[arg(long)]
    since: Option<String>,
    /// Only the largest so many
    #[arg(long)]
    limit: Option<usize>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    server: ServerFlags,
}

pub async fn run(
    Args {
        by,
        since,
        limit,
        format,
        server,
    }: Args,
) -> anyhow::Result<()> {
    let server = server.connect()?;
    let request = server.request(Method::GET, &["usage"]);
    let request = request.query(&UsageQuery { by, since, limit });
    format.print(&server.send(request).await?, describe)
}

fn describe(page: &mut Page, UsageReport { usage, since }: &UsageReport) {
    let row = |one: &UsageView| {
        [
            who(one.key.as_deref()).into(),
            one.events.to_string(),
            one.bytes.to_string(),
        ]
    };
    match usage.is_empty() {
        true => page.line(format_args!(
            "No agent was given an event since {}.",
            since.to_whole_seconds()
        )),
        false => page.table(["KEY", "EVENTS", "BYTES"], usage.iter().map(row)),
    }
}
