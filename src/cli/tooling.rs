//! `completions` and `config-schema`: what shells and editors need.

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use super::terminal::ignore_closed_pipe;
use crate::config;

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  mcp-outpost completions bash > ~/.local/share/bash-completion/completions/mcp-outpost
  mcp-outpost completions fish > ~/.config/fish/completions/mcp-outpost.fish";

const SCHEMA_EXAMPLES: &str = "\
Examples:
  mcp-outpost config-schema > mcp-outpost.schema.json

Then make this the first line of mcp-outpost.toml: #:schema ./mcp-outpost.schema.json";

/// Print the script with which a shell completes these commands
#[derive(clap::Args)]
#[command(after_help = COMPLETIONS_EXAMPLES)]
pub struct CompletionsArgs {
    /// The shell that reads it
    shell: Shell,
}

/// Print the JSON Schema with which an editor completes and checks the configuration
#[derive(clap::Args)]
#[command(after_help = SCHEMA_EXAMPLES)]
pub struct ConfigSchemaArgs {}

pub fn completions(args: &CompletionsArgs) -> anyhow::Result<()> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "mcp-outpost", &mut script);
    // For bash it spells a name with a hyphen in two ways, and then completes nothing after a command.
    let script = String::from_utf8(script)?.replace("mcp__subcmd__outpost", "mcp__outpost");
    ignore_closed_pipe(std::io::stdout().write_all(script.as_bytes()))
}

pub fn config_schema() -> anyhow::Result<()> {
    ignore_closed_pipe(writeln!(std::io::stdout(), "{:#}", config::json_schema()))
}
