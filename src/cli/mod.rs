//! The commands.

mod audit;
mod blocks;
mod changes;
mod check;
mod configuration;
mod deliveries;
mod demo;
mod development;
mod doctor;
mod erase;
mod event_file;
mod events;
mod explain;
mod init;
mod listen;
mod migrate;
mod mode_check;
mod outbox_sql;
mod payload;
mod publish;
mod refusals;
mod reload;
mod serve;
mod server;
mod signals;
mod subscriptions;
mod terminal;
mod tooling;
mod usage;
mod usage_report;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::config::ConfigError;

const VERSION: &str = concat!(
    env!("CARGO_PKG_VERSION"),
    " (",
    env!("MCP_OUTPOST_COMMIT"),
    ")"
);
const AFTER_HELP: &str = "\
Start with: mcp-outpost demo
Exit codes: 0 success, 1 the operation failed, 2 wrong usage or a mistake in the configuration.";

/// MCP Events for any application, delivered by Hookdeck Outpost
#[derive(Parser)]
#[command(version = VERSION, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Init(init::Args),
    Check(check::Args),
    Doctor(doctor::Args),
    Serve(serve::Args),
    Listen(Box<listen::Args>),
    Publish(publish::Args),
    Subscriptions(subscriptions::Args),
    Deliveries(deliveries::Args),
    Events(events::Args),
    Explain(explain::Args),
    Refusals(refusals::Args),
    Usage(usage_report::Args),
    Blocks(blocks::Args),
    Erase(erase::Args),
    Audit(audit::Args),
    Reload(reload::Args),
    Migrate(migrate::Args),
    OutboxSql(outbox_sql::Args),
    Completions(tooling::CompletionsArgs),
    ConfigSchema(tooling::ConfigSchemaArgs),
}

pub async fn run() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Demo(demo::Args {}) => demo::run().await,
        Command::Init(args) => init::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Doctor(args) => doctor::run(args).await,
        Command::Serve(args) => serve::run(args).await,
        Command::Listen(args) => listen::run(*args).await,
        Command::Publish(args) => publish::run(args).await,
        Command::Subscriptions(args) => subscriptions::run(args).await,
        Command::Deliveries(args) => deliveries::run(args).await,
        Command::Explain(args) => explain::run(args).await,
        Command::Events(args) => events::run(args).await,
        Command::Refusals(args) => refusals::run(args).await,
        Command::Usage(args) => usage_report::run(args).await,
        Command::Blocks(args) => blocks::run(args).await,
        Command::Audit(args) => audit::run(args).await,
        Command::Erase(args) => erase::run(args).await,
        Command::Reload(args) => reload::run(args).await,
        Command::Migrate(args) => migrate::run(args).await,
        Command::OutboxSql(args) => outbox_sql::run(&args),
        Command::Completions(args) => tooling::completions(&args),
        Command::ConfigSchema(_) => tooling::config_schema(),
    };
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        usage.exit();
    }
    format!("error: {error:#}")
        .lines()
        .for_each(terminal::status);
    ExitCode::from(if error.is::<ConfigError>() { 2 } else { 1 })
}
