//! `audit`: who changed what.

use reqwest::Method;
use serde_json::json;

use super::server::ServerFlags;
use super::terminal::{Format, Page};
use crate::api::audit::AuditQuery;
use crate::store::AuditEntry;
use crate::support::LARGEST_PAGE;
use crate::support::audit::AuditPage;
use crate::words::in_words;

const EXAMPLES: &str = "\
Examples:
  mcp-outpost audit
  mcp-outpost audit --limit 100000 --json";

/// List who changed what, and who signed in to the console, newest first
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// At most so many
    #[arg(long, default_value = "100")]
    limit: std::num::NonZeroUsize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    server: ServerFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (server, limit) = (args.server.connect()?, args.limit.get());
    let mut all = AuditPage::default();
    loop {
        let query = AuditQuery {
            limit: Some(LARGEST_PAGE.min(limit - all.audit.len())),
            next: all.next,
        };
        let request = server.request(Method::GET, &["audit"]).query(&query);
        let page: AuditPage = server.send(request).await?;
        all.audit.extend(page.audit);
        all.next = page.next;
        if all.next.is_none() || all.audit.len() >= limit {
            return args.format.print(&all, describe);
        }
    }
}

fn describe(page: &mut Page, AuditPage { audit, .. }: &AuditPage) {
    let row = |one: &AuditEntry| {
        [
            one.at.to_whole_seconds(),
            one.actor.clone(),
            one.action.clone(),
            in_words(one.outcome),
            json!(one.details).to_string(),
        ]
    };
    match audit.is_empty() {
        true => page.line("Nothing has been changed."),
        false => page.table(
            ["TIME", "ACTOR", "ACTION", "OUTCOME", "DETAILS"],
            audit.iter().map(row),
        ),
    }
}
