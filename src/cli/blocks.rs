//! `blocks`: revocations that last.

use reqwest::Method;
use serde_json::{Map, Value};

use super::server::ServerFlags;
use super::terminal::{Format, Page};
use super::usage::object;
use crate::api::blocks::BlockRequest;
use crate::support::actions::Blocked;
use crate::support::blocks::{BlockList, BlockView};
use crate::words::counted;

const EXAMPLES: &str = r#"Examples:
  mcp-outpost blocks
  mcp-outpost blocks add --claims '{"org_id":"acme"}' --reason "The account is closed"
  mcp-outpost blocks add --principal alice --name order.created --until 2h
  mcp-outpost blocks lift blk_417fd8f28cedc4c325b6deff604e5533"#;

/// List, add or lift blocks, which refuse a caller in every mode
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    server: ServerFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List those that are in force (the default)
    #[command(after_help = EXAMPLES)]
    List,
    /// End what this selects, and refuse it from now on
    #[command(after_help = EXAMPLES, group = clap::ArgGroup::new("selector").required(true).multiple(true))]
    Add {
        /// Only this principal
        #[arg(long, group = "selector")]
        principal: Option<String>,
        /// Only callers who have these claims
        #[arg(long, value_name = "JSON", value_parser = object, group = "selector")]
        claims: Option<Map<String, Value>>,
        /// Only this event type, and those derived from it
        #[arg(long, group = "selector")]
        name: Option<String>,
        /// What the agent is told [default: Access revoked]
        #[arg(long)]
        reason: Option<String>,
        /// A time with a zone, or a length such as 2h [default: until it is lifted]
        #[arg(long)]
        until: Option<String>,
    },
    /// Lift one. The events from while it lasted stay hidden
    #[command(after_help = EXAMPLES)]
    Lift { block: String },
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (server, format) = (args.server.connect()?, args.format);
    match args.action.unwrap_or(Action::List) {
        Action::List => {
            let request = server.request(Method::GET, &["blocks"]);
            format.print(&server.send(request).await?, describe)
        }
        Action::Add {
            principal,
            claims,
            name,
            reason,
            until,
        } => {
            let block = BlockRequest {
                principal,
                claims,
                name,
                reason,
                until,
            };
            let request = server.request(Method::POST, &["blocks"]).json(&block);
            format.print(
                &server.send(request).await?,
                |page, Blocked { id, revoked }| {
                    let revoked = counted(*revoked, "webhook subscription");
                    page.line(format_args!("Blocked as {id}, and revoked {revoked}"));
                },
            )
        }
        Action::Lift { block } => {
            let request = server.request(Method::DELETE, &["blocks", &block]);
            format.print(&server.send(request).await?, |page, lifted: &BlockView| {
                page.line(format_args!("Lifted {}", lifted.id));
            })
        }
    }
}

fn describe(page: &mut Page, BlockList { blocks }: &BlockList) {
    let row = |one: &BlockView| {
        [
            one.id.clone(),
            one.until
                .map_or("lifted".into(), |end| end.to_whole_seconds()),
            (one.subscription.clone()).unwrap_or_else(|| one.selector.to_string()),
            one.reason.clone(),
        ]
    };
    match blocks.is_empty() {
        true => page.line("Nobody is blocked."),
        false => page.table(
            ["BLOCK", "UNTIL", "SELECTS", "REASON"],
            blocks.iter().map(row),
        ),
    }
}
