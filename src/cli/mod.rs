//! The commands.

mod configuration;
mod demo;
mod listen;
mod serve;
mod signals;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::config::ConfigError;

const AFTER_HELP: &str = "\
Start with: mcp-outpost demo
Exit codes: 0 success, 1 the operation failed, 2 wrong usage or a mistake in the configuration.";

/// MCP Events for any application, delivered by Hookdeck Outpost
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Serve(serve::Args),
    Listen(Box<listen::Args>),
}

pub async fn run() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Demo(demo::Args {}) => demo::run().await,
        Command::Serve(args) => serve::run(args).await,
        Command::Listen(args) => listen::run(*args).await,
    };
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        usage.exit();
    }
    eprintln!("error: {error:#}");
    ExitCode::from(if error.is::<ConfigError>() { 2 } else { 1 })
}
