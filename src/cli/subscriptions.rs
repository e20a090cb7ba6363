//! `subscriptions`: lists them, and acts on them.

mod describe;

use reqwest::Method;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::server::{Server, ServerFlags};
use super::terminal::Format;
use super::usage::{object, usage};
use crate::api::manual::{ResendRequest, TestRequest};
use crate::api::rechecks::{RecheckRequest, Rechecked};
use crate::api::revocations::RevocationRequest;
use crate::support::subscriptions::{Filter, States, SubscriptionPage};
use crate::words::counted;

const EXAMPLES: &str = r#"Examples:
  mcp-outpost subscriptions
  mcp-outpost subscriptions --principal alice --json
  mcp-outpost subscriptions --claim org_id=acme
  mcp-outpost subscriptions --state failing
  mcp-outpost subscriptions test sub_417fd8f28cedc4c325b6deff604e5533
  mcp-outpost subscriptions resend sub_417fd8f28cedc4c325b6deff604e5533 ord_1
  mcp-outpost subscriptions revoke --principal alice --reason "Left the team"
  mcp-outpost subscriptions revoke --name order.created --arguments '{"currency":"EUR"}'
  mcp-outpost subscriptions revoke --claims '{"o.id":"acme"}'
  mcp-outpost subscriptions recheck --principal alice"#;

/// List who listens, or show, test, resend to, revoke or recheck subscriptions
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only this principal's
    #[arg(long, global = true)]
    principal: Option<String>,
    /// Only those of this event type
    #[arg(long, global = true)]
    name: Option<String>,
    /// In a list, only those of callers who have this claim
    #[arg(long, value_name = "PATH=VALUE", global = true)]
    claim: Option<String>,
    /// In a list, only those in this state [default: live]
    #[arg(long, global = true)]
    state: Option<States>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    server: ServerFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List them (the default)
    #[command(after_help = EXAMPLES)]
    List,
    /// Show one, with its health, claims and ids in Outpost
    #[command(after_help = EXAMPLES)]
    Show { subscription: String },
    /// Send one a test event, which stays out of the log
    #[command(after_help = EXAMPLES)]
    Test {
        subscription: String,
        /// The payload [default: that of its newest match]
        #[arg(long, value_name = "JSON", value_parser = payload)]
        data: Option<Box<RawValue>>,
    },
    /// Send one an event again, under a new webhook-id
    #[command(after_help = EXAMPLES)]
    Resend {
        subscription: String,
        /// The id that the event was published with
        event: String,
    },
    /// End them, and the matching streams. To stop a caller from subscribing again, add a block
    #[command(after_help = EXAMPLES)]
    Revoke {
        /// This one alone. It then hides no event and ends no stream
        #[arg(conflicts_with_all = ["principal", "name", "claims", "arguments", "reason"])]
        subscription: Option<String>,
        /// Only those of callers who have these claims
        #[arg(long, value_name = "JSON", value_parser = object)]
        claims: Option<Map<String, Value>>,
        /// Only those that have these arguments, whatever others they have
        #[arg(long, value_name = "JSON", value_parser = object)]
        arguments: Option<Map<String, Value>>,
        /// What the subscriber is told [default: Access revoked]
        #[arg(long)]
        reason: Option<String>,
    },
    /// Ask the hooks about --principal again, and narrow, widen or end its subscriptions and streams
    #[command(after_help = EXAMPLES)]
    Recheck,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let server = args.server.connect()?;
    let post = |id: &str, action| server.request(Method::POST, &["subscriptions", id, action]);
    match args.action {
        None | Some(Action::List) => args
            .format
            .print(&list(&server, &args).await?, describe::list),
        // A revocation that ignored it would end more than was meant.
        _ if args.state.is_some() => Err(usage("--state is only for a list")),
        _ if args.claim.is_some() => {
            Err(usage("--claim is only for a list; revoke takes --claims"))
        }
        Some(Action::Show { subscription }) => {
            let request = server.request(Method::GET, &["subscriptions", &subscription]);
            args.format
                .print(&server.send(request).await?, describe::details)
        }
        Some(Action::Test { subscription, data }) => {
            let request = post(&subscription, "test").json(&TestRequest { data });
            args.format
                .print(&server.send(request).await?, describe::sent)
        }
        Some(Action::Resend {
            subscription,
            event,
        }) => {
            let request = post(&subscription, "resend").json(&ResendRequest { id: event });
            args.format
                .print(&server.send(request).await?, describe::sent)
        }
        Some(Action::Revoke {
            subscription: Some(id),
            ..
        }) => args
            .format
            .print(&server.send(post(&id, "revoke")).await?, describe::revoked),
        Some(Action::Revoke {
            subscription: None,
            claims,
            arguments,
            reason,
        }) => {
            let revocation = RevocationRequest {
                principal: args.principal,
                claims,
                name: args.name,
                arguments,
                reason,
            };
            revoke(&server, &revocation, &args.format).await
        }
        Some(Action::Recheck) => match (args.principal, args.name) {
            (Some(principal), None) => recheck(&server, principal, &args.format).await,
            _ => Err(usage("a recheck takes --principal, and no --name")),
        },
    }
}

async fn revoke(
    server: &Server,
    revocation: &RevocationRequest,
    format: &Format,
) -> anyhow::Result<()> {
    if revocation.principal.is_none() && revocation.claims.is_none() && revocation.name.is_none() {
        return Err(usage(
            "say what to revoke with --principal, --name or --claims",
        ));
    }
    let request = server
        .request(Method::POST, &["revocations"])
        .json(revocation);
    format.print(&server.send(request).await?, describe::revoked)
}

async fn recheck(server: &Server, principal: String, format: &Format) -> anyhow::Result<()> {
    let request = server
        .request(Method::POST, &["rechecks"])
        .json(&RecheckRequest { principal });
    format.print(
        &server.send(request).await?,
        |page, Rechecked { changed, ended }| {
            let changed = counted(*changed, "webhook subscription");
            page.line(format_args!("Changed {changed}, and ended {ended}"));
        },
    )
}

async fn list(server: &Server, args: &Args) -> anyhow::Result<SubscriptionPage> {
    let mut filter = Filter {
        principal: args.principal.clone(),
        name: args.name.clone(),
        claim: args.claim.clone(),
        state: args.state,
        limit: Some(1000),
        next: None,
    };
    let mut all = SubscriptionPage::default();
    loop {
        let request = server.request(Method::GET, &["subscriptions"]);
        let page: SubscriptionPage = server.send(request.query(&filter)).await?;
        all.subscriptions.extend(page.subscriptions);
        all.streams.extend(page.streams);
        all.pollers.extend(page.pollers);
        filter.next = page.next;
        if filter.next.is_none() {
            return Ok(all);
        }
    }
}

fn payload(text: &str) -> Result<Box<RawValue>, String> {
    serde_json::from_str(text).map_err(|error| format!("expected JSON: {error}"))
}
