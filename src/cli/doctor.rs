//! `doctor`: checks all that the configuration points at, and says how to fix it.

mod claims;
mod destinations;
mod finding;
mod local;
mod outpost;
mod provider;
mod requirements;
mod sources;
mod token;
mod upstream;

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::ensure;
use url::Url;

use self::finding::{Report, Status};
use super::configuration::SettingsFlags;
use super::terminal::Format;
use super::usage::http_url;
use crate::words::counted;

const EXAMPLES: &str = "\
Examples:
  mcp-outpost doctor
  mcp-outpost doctor --apply
  mcp-outpost doctor --token - < token.txt
  mcp-outpost doctor --bind 127.0.0.1:9000 --callback-url https://my-tunnel.example

It can run beside the server, and never makes or changes the store. A self-hosted Outpost is tried out
on a throwaway tenant, because it does not tell how it is set.
Exit codes: 0 no check failed, 1 one did, 2 a mistake in the configuration.";

/// Check the store, Outpost, the issuer, the upstream and the sources, and say how to fix each
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    config: SettingsFlags,
    /// Explain this token, in place of checking the store and Outpost. With -, read it from stdin
    #[arg(long, allow_hyphen_values = true, conflicts_with_all = ["apply", "bind"])]
    token: Option<String>,
    /// Change a managed project's settings, keeping its topics. They apply to the whole project
    #[arg(long)]
    apply: bool,
    /// How long --apply waits for the project to restart with its changes
    #[arg(long, value_name = "DURATION", requires = "apply", default_value = "90s", value_parser = humantime::parse_duration)]
    wait: Duration,
    /// Where to listen for the test delivery [default: 127.0.0.1, if Outpost is on this machine]
    #[arg(long, value_name = "ADDR")]
    bind: Option<SocketAddr>,
    /// The URL at which Outpost reaches --bind, such as a tunnel's
    #[arg(long, value_name = "URL", requires = "bind", value_parser = http_url)]
    callback_url: Option<Url>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (settings, catalog) = args.config.load()?;
    let mut report = Report::default();
    if let Some(token) = &args.token {
        report.checks = token::explain(token, &settings, &catalog).await?;
    } else {
        let (findings, store) = local::store(&settings).await;
        report.checks.extend(findings);
        outpost::examine(&args, &settings, &catalog, &store, &mut report).await?;
        report
            .checks
            .extend(provider::examine(&settings, &catalog).await?);
        report.checks.extend(upstream::examine(&settings).await?);
        report
            .checks
            .extend(sources::examine(&settings, &catalog).await);
        report.checks.extend(local::settings(&settings, &catalog));
    }
    args.format.print(&report, Report::describe)?;
    let failed = report
        .checks
        .iter()
        .filter(|one| one.status == Status::Failed)
        .count();
    ensure!(failed == 0, "{} failed", counted(failed, "check"));
    Ok(())
}
