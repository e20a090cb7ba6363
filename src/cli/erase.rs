//! `erase`: removes events or a principal for good.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Map, Value};

use super::server::ServerFlags;
use super::terminal::{Format, Page};
use super::usage::{object, usage};
use crate::api::erasures::ErasureRequest;
use crate::support::FieldTest;
use crate::support::erasure::{Difference, Erased};
use crate::words::counted;

/// An erasure reads the whole log.
const PATIENCE: Duration = Duration::from_hours(1);
const EXAMPLES: &str = r#"Examples:
  mcp-outpost erase --where customer.email=ada@example.com --ignore-case
  mcp-outpost erase --name order.created --where customer.id=42
  mcp-outpost erase --principal alice
  mcp-outpost erase --claims '{"org_id":"acme"}'

It cannot be undone. `mcp-outpost events` with the same --where shows the events that it selects.
A summary that holds one of them goes too."#;

/// Erase events by their content, a principal, or a customer's principals
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("subject").required(true))]
pub struct Args {
    /// The events whose payload has this value. Where it is repeated, all must hold
    #[arg(long = "where", value_name = "PATH=VALUE", group = "subject")]
    tests: Vec<FieldTest>,
    /// With --where, letter case does not count in the values
    #[arg(long, conflicts_with_all = ["principal", "claims"])]
    ignore_case: bool,
    /// With --where, only this event type and those derived from it
    #[arg(long, conflicts_with_all = ["principal", "claims"])]
    name: Option<String>,
    /// This principal's subscriptions and claims, and its place in events' principals
    #[arg(long, group = "subject")]
    principal: Option<String>,
    /// Each principal that is known to have these claims, and no other value of them
    #[arg(long, value_name = "JSON", value_parser = object, group = "subject")]
    claims: Option<Map<String, Value>>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    server: ServerFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let field = |test: &FieldTest| (test.path.to_string(), test.text.as_str().into());
    let fields = Map::from_iter(args.tests.iter().map(field));
    if fields.len() < args.tests.len() {
        return Err(usage(
            "--where names one path twice; erase each value by itself",
        ));
    }
    let erasure = ErasureRequest {
        fields: Some(fields).filter(|fields| !fields.is_empty()),
        name: args.name,
        ignore_case: args.ignore_case,
        principal: args.principal,
        claims: args.claims,
    };
    let server = args.server.connect()?;
    let request = server.request(Method::POST, &["erasures"]).json(&erasure);
    args.format
        .print(&server.send(request.timeout(PATIENCE)).await?, describe)
}

fn describe(page: &mut Page, erased: &Erased) {
    erased.in_words().iter().for_each(|line| page.line(line));
    for near in &erased.left {
        let (events, path) = (counted(near.events, "event"), &near.path);
        let how = match near.difference {
            Difference::LetterCase => "in another letter case; --ignore-case erases those",
            Difference::LongerText => "inside a longer text",
            Difference::OtherPath => "which is another path",
        };
        page.line(format_args!(
            "Left {events} with the value at {path}, {how}"
        ));
    }
    for path in &erased.unknown_paths {
        page.line(format_args!(
            "No event type keeps {path}, and no event has it. Check its spelling"
        ));
    }
}
