//! `refusals`: what the server turned away lately.

use reqwest::Method;

use super::server::ServerFlags;
use super::terminal::{Format, Page};
use crate::support::refusals::RefusalList;
use crate::words::{counted, in_words};

const EXAMPLES: &str = "\
Examples:
  mcp-outpost refusals
  mcp-outpost refusals --json";

/// List the publishes and subscribes that were refused lately, each with its remedy
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    server: ServerFlags,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let server = args.server.connect()?;
    let request = server.request(Method::GET, &["refusals"]);
    args.format.print(&server.send(request).await?, describe)
}

fn describe(page: &mut Page, RefusalList { refusals }: &RefusalList) {
    if refusals.is_empty() {
        return page.line("Nothing was refused since the server started.");
    }
    for one in refusals {
        let refused = &one.refused;
        let about = [&refused.name, &refused.principal, &refused.client]
            .into_iter()
            .flatten();
        page.line(format_args!(
            "{}  {} {}, {}{}",
            one.last_at.to_whole_seconds(),
            in_words(refused.kind),
            refused.outcome,
            counted(one.count, "time"),
            String::from_iter(about.map(|text| format!("  {text}"))),
        ));
        match &refused.pointer {
            Some(pointer) => page.line(format_args!("  {pointer}: {}", refused.reason)),
            None => page.line(format_args!("  {}", refused.reason)),
        }
        page.indented(&one.remedy);
        page.blank();
    }
}
