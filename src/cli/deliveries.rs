//! `deliveries`: what Outpost tried for a subscription, and what it has yet to take from us.

use reqwest::Method;

use super::server::ServerFlags;
use super::terminal::{Format, Page};
use crate::api::parked::{Discarded, ParkedList, Resent};
use crate::support::attempts::{AttemptList, AttemptView};
use crate::words::counted;

const EXAMPLES: &str = "\
Examples:
  mcp-outpost deliveries sub_417fd8f28cedc4c325b6deff604e5533
  mcp-outpost deliveries --parked
  mcp-outpost deliveries --resend
  mcp-outpost deliveries --discard --tenant mcp_alice

A publish is parked when Outpost will not take it, as with a topic that it lacks. It is tried again
at least every five minutes, and given up after store.retention.";

/// Show Outpost's attempts for a subscription, or list, re-send and discard parked publishes
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("subject").required(true))]
pub struct Args {
    /// A subscription's id, from `mcp-outpost subscriptions`
    #[arg(group = "subject")]
    subscription: Option<String>,
    /// List the parked publishes, oldest first
    #[arg(long, group = "subject")]
    parked: bool,
    /// Try every parked publish again now
    #[arg(long, group = "subject")]
    resend: bool,
    /// Give up parked publishes for good
    #[arg(long, group = "subject")]
    discard: bool,
    /// With --discard, only this tenant's, as --parked shows it
    #[arg(long, conflicts_with_all = ["subscription", "parked", "resend"])]
    tenant: Option<String>,
    /// How many to show
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    server: ServerFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let server = args.server.connect()?;
    let list = |route| {
        server
            .request(Method::GET, route)
            .query(&[("limit", args.limit)])
    };
    if let Some(id) = &args.subscription {
        let route = ["subscriptions", id, "attempts"];
        args.format
            .print(&server.send(list(&route)).await?, describe_attempts)
    } else if args.parked {
        args.format
            .print(&server.send(list(&["parked"])).await?, describe_parked)
    } else if args.discard {
        let request = server.request(Method::POST, &["parked", "discard"]);
        let discarded = server
            .send(request.query(&[("tenant", &args.tenant)]))
            .await?;
        args.format
            .print(&discarded, |page, Discarded { discarded }| {
                page.line(format_args!(
                    "Gave up {}",
                    counted(*discarded, "parked publish")
                ));
            })
    } else {
        let request = server.request(Method::POST, &["parked", "resend"]);
        args.format
            .print(&server.send(request).await?, |page, Resent { resent }| {
                page.line(format_args!(
                    "Trying {} again now",
                    counted(*resent, "parked publish")
                ));
            })
    }
}

fn describe_attempts(page: &mut Page, AttemptList { attempts }: &AttemptList) {
    if attempts.is_empty() {
        return page.line("Outpost has logged no attempt. Its log runs up to 10 seconds late.");
    }
    let row = |attempt: &AttemptView| {
        [
            attempt.time.to_whole_seconds(),
            attempt.webhook_id.clone(),
            attempt.number.to_string(),
            if attempt.succeeded {
                "delivered"
            } else {
                "failed"
            }
            .into(),
            attempt.code.clone(),
        ]
    };
    page.table(
        ["TIME", "WEBHOOK-ID", "ATTEMPT", "RESULT", "ANSWER"],
        attempts.iter().map(row),
    );
}

fn describe_parked(page: &mut Page, ParkedList { parked, total }: &ParkedList) {
    if parked.is_empty() {
        return page.line("Nothing is parked.");
    }
    let rows = parked.iter().map(|one| {
        [
            one.name.clone(),
            one.id.clone(),
            one.tenant.clone(),
            one.next_try_at.to_whole_seconds(),
            one.reason.clone(),
        ]
    });
    page.table(["EVENT", "ID", "TENANT", "NEXT TRY", "REASON"], rows);
    page.blank();
    page.line(format_args!(
        "{} in all. Once the cause is fixed: mcp-outpost deliveries --resend",
        counted(*total, "parked publish")
    ));
}
