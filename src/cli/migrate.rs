use std::io::Write;
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};

use crate::config::{ConfigError, PostgresUrl};
use crate::store;

const EXAMPLES: &str = "\
Examples:
  mcp-outpost migrate --from mcp-outpost.db --to postgres://app@db.internal/app

Stop the server first. It copies everything or nothing, and the file keeps its contents.
Subscription ids and cursors stay valid.";

/// Copy a SQLite store into an empty one on Postgres
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The SQLite file
    #[arg(long, value_name = "FILE")]
    from: PathBuf,
    /// The new store.url. The variable keeps a password out of the list of processes
    // Parsed later, because clap would quote a value that it refuses.
    #[arg(
        long,
        value_name = "URL",
        env = "MCP_OUTPOST_STORE__URL",
        hide_env_values = true
    )]
    to: String,
}

pub async fn run(Args { from, to }: Args) -> anyhow::Result<()> {
    let to: PostgresUrl = to
        .trim()
        .parse()
        .map_err(|rule| ConfigError(format!("--to {rule}")))?;
    if !from.is_file() {
        return Err(ConfigError(format!("--from: there is no file {}", from.display())).into());
    }
    let style =
        ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} rows, {eta} left")?;
    let bar = ProgressBar::no_length().with_style(style);
    let show = |copied, total| {
        bar.set_length(total as u64);
        bar.set_position(copied as u64);
    };
    let copied = Box::pin(store::copy(&from, &to, show)).await;
    bar.finish_and_clear();
    writeln!(
        std::io::stdout(),
        "Copied {} rows to {to}. Set store.url to it, and start the server.",
        copied?
    )?;
    Ok(())
}
