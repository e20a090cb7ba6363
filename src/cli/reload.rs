//! `reload`: has the running server read its event types again.

use reqwest::Method;

use super::changes::{ENDS, EXPOSES, list_risks, parts};
use super::server::ServerFlags;
use super::terminal::{Format, Page};
use crate::api::catalog::{CatalogReloaded, ChangeView};
use crate::words::counted;

const EXAMPLES: &str = "\
Examples:
  mcp-outpost reload --dry-run
  mcp-outpost reload

The server reads its own configuration file. Every replica then uses those event types.";

/// Have the server read its event types again, or say what that would change
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Show the changes, whom they would end and what they would expose, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    server: ServerFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let server = args.server.connect()?;
    let request = server.request(Method::POST, &["catalog", "reload"]);
    let reloaded = server
        .send(request.query(&[("dry_run", args.dry_run)]))
        .await?;
    args.format.print(&reloaded, describe)
}

fn describe(page: &mut Page, reloaded: &CatalogReloaded) {
    let CatalogReloaded {
        revision, changes, ..
    } = reloaded;
    let types = counted(reloaded.event_types, "event type");
    if changes.is_empty() {
        return page.line(format_args!(
            "The file has no changes. The catalog has {types}."
        ));
    }
    page.table(["EVENT", "ENDS", "CHANGED"], changes.iter().map(row));
    page.blank();
    list_risks(page, ENDS, changes.iter().map(|one| (&one.name, &one.ends)));
    list_risks(
        page,
        EXPOSES,
        changes.iter().map(|one| (&one.name, &one.exposes)),
    );
    let ended = counted(reloaded.subscriptions_ended, "webhook subscription");
    page.line(match reloaded.dry_run {
        true => format!("A reload would end {ended}. This was a dry run, and nothing was changed."),
        false => format!("Revision {revision} is in force, with {types}. It ended {ended}."),
    });
}

fn row(change: &ChangeView) -> [String; 3] {
    [
        change.name.clone(),
        change.subscriptions_ended.to_string(),
        parts(&change.changed, change.breaking.as_deref()),
    ]
}
