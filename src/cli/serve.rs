use std::io::Write;

use futures_util::StreamExt;
use serde_json::{Value, json};

use super::configuration::SettingsFlags;
use super::development::{Risk, for_development_only};
use super::mode_check::ModeCheck;
use super::signals;
use super::terminal::{printable, shell_word};
use crate::app::App;
use crate::clock::Clock;
use crate::config::{Source, SourceSettings, reachable};
use crate::logging;
use crate::support::audit::Actor;

const EXAMPLES: &str = "\
Examples:
  mcp-outpost serve
  mcp-outpost serve --config mcp-outpost.toml
  mcp-outpost serve --config test.toml --json

SIGHUP reloads the event types. SIGTERM and Ctrl-C finish what is under way, then exit 0.
It exits 1 as soon as it learns that Outpost is not in standard webhook mode, or if a background task stops.";

/// Serve agents on /mcp, and take the application's events on the internal port
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    config: SettingsFlags,
    /// Once it is ready, print its addresses as one line of JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (settings, catalog) = args.config.load()?;
    let source = args.config.source();
    let traces = logging::init(&settings.log);
    for Risk { risk, remedy, .. } in for_development_only(&settings, &catalog) {
        tracing::warn!("{risk}. {remedy}");
    }
    for warning in settings.server.unmatchable_entries() {
        tracing::warn!("{warning}");
    }
    let (stop_requested, hangups) = (signals::stop_requested()?, signals::hangups()?);
    let mut mode_check = ModeCheck::start(settings.outpost.clone()).await?;
    let app = match App::start(settings, catalog, source.clone(), Clock::default()).await {
        Ok(app) => app,
        Err(error) => {
            mode_check.stop().await;
            return Err(error);
        }
    };
    // Nobody may be reading, and that is no reason not to serve.
    match args.json {
        true => writeln!(std::io::stdout(), "{}", addresses(&app)).ok(),
        false => announce(&app, &source).ok(),
    };
    let reload = |()| async {
        app.actions.reload(Actor::named("(signal)")).await.ok();
    };
    let outcome = tokio::select! {
        () = hangups.take_until(stop_requested).for_each(reload) => Ok(()),
        refusal = mode_check.refusal() => Err(refusal),
        failure = app.failure() => Err(failure),
    };
    tracing::info!("shutting down");
    tokio::join!(app.shutdown(), mode_check.stop());
    if let Some(traces) = traces {
        traces.shut_down().await;
    }
    outcome
}

fn addresses(app: &App) -> Value {
    let (agents, internal) = (reachable(app.mcp_address), reachable(app.internal_address));
    let sources = app.services.settings.sources.iter();
    let webhooks = sources.filter(|(_, settings)| matches!(settings, SourceSettings::Webhook(_)));
    let source_urls = webhooks.map(|(name, _)| {
        let name = name.as_str();
        (name, format!("http://{agents}/sources/{name}"))
    });
    json!({
        "mcp_url": format!("http://{agents}/mcp"),
        "internal_url": format!("http://{internal}"),
        "publish_url": format!("http://{internal}/v1/events"),
        "console_url": format!("http://{internal}/console"),
        "source_urls": Value::from_iter(source_urls),
    })
}

fn announce(app: &App, source: &Source) -> std::io::Result<()> {
    let (mcp, internal) = (
        format!("http://{}/mcp", reachable(app.mcp_address)),
        format!("http://{}", reachable(app.internal_address)),
    );
    let mut out = std::io::stdout().lock();
    writeln!(
        out,
        "Agents connect to {mcp}\nThe application publishes to {internal}/v1/events\nThe console is at {internal}/console"
    )?;
    if app.services.settings.auth.dev_token.is_some() {
        let token = match app.services.settings.file_of("auth.dev_token") {
            Some(path) => format!("$(cat {})", printable(shell_word(path.display()))),
            None => "<auth.dev_token>".into(),
        };
        writeln!(
            out,
            "`mcp-outpost listen` finds the developer's token. Give another client the header \"Authorization: Bearer {token}\""
        )?;
    }
    for (name, settings) in &app.services.settings.sources {
        if let SourceSettings::Webhook(_) = settings {
            let (name, address) = (name.as_str(), reachable(app.mcp_address));
            writeln!(
                out,
                "Webhooks of {name} go to http://{address}/sources/{name}"
            )?;
        }
    }
    if matches!(source, Source::Example) {
        let program = std::env::args_os().next().unwrap_or_default();
        let order =
            r#"{"name":"order.created","data":{"orderId":"ord_1","total":150,"currency":"USD"}}"#;
        writeln!(
            out,
            "\nThis is the orders example. In a second terminal, subscribe:\n"
        )?;
        writeln!(
            out,
            "  {} listen order.created --url {mcp} --arg minTotal=100",
            printable(shell_word(program.display()))
        )?;
        writeln!(
            out,
            "\nIn a third, publish:\n\n  curl {internal}/v1/events -d '{order}'\n"
        )?;
    }
    Ok(())
}
