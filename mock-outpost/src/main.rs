use std::{
    error::Error,
    io::{self, Write},
    net::SocketAddr,
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use clap::{Parser, builder::NonEmptyStringValueParser};
use mock_outpost::{MockOutpost, Options};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// A stand-in for Hookdeck Outpost, for development and tests. Prints its URL once it listens.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// Port 0 picks a free one
    #[arg(long, value_name = "ADDR")]
    listen: SocketAddr,
    /// The bearer token that every request must carry
    #[arg(long, value_name = "KEY", value_parser = NonEmptyStringValueParser::new())]
    api_key: String,
    /// The topics that exist [default: any]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    topics: Vec<String>,
    /// The wait before each automatic retry
    #[arg(long, value_name = "SECONDS", value_delimiter = ',', value_parser = seconds, default_value = "1,5,30")]
    retry_schedule: Vec<Duration>,
    /// Destinations per tenant
    #[arg(long, value_name = "N", default_value_t = 20)]
    max_destinations: usize,
    /// Keep tenants and destinations here across restarts
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// How late attempts are listed
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "0")]
    attempt_lag: Duration,
    /// Serve /config, as the managed service does
    #[arg(long)]
    managed: bool,
    /// How long a change to /config takes to show
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "0")]
    restart_time: Duration,
    /// Refuse destinations at private addresses and reserved names. No name is looked up
    #[arg(long)]
    block_private_addresses: bool,
}

fn seconds(text: &str) -> Result<Duration, Box<dyn Error + Send + Sync>> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

#[tokio::main]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let asked = std::env::var("RUST_LOG")
        .ok()
        .and_then(|targets| targets.parse().ok());
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(io::stderr))
        .with(asked.unwrap_or_else(|| Targets::new().with_default(tracing::Level::ERROR)))
        .init();
    let Err(error) = run(arguments).await else {
        return ExitCode::SUCCESS;
    };
    let cause = error
        .source()
        .map(|cause| format!(": {cause}"))
        .unwrap_or_default();
    eprintln!("mock-outpost: {error}{cause}");
    ExitCode::FAILURE
}

async fn run(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    // Before the URL is printed, since whoever reads it may signal at once.
    let stop = stop_signal()?;
    let outpost = MockOutpost::start(Options {
        listen: arguments.listen,
        topics: arguments.topics,
        retry_schedule: arguments.retry_schedule,
        max_destinations: arguments.max_destinations,
        data: arguments.data,
        attempt_lag: arguments.attempt_lag,
        managed: arguments.managed,
        restart_time: arguments.restart_time,
        block_private_addresses: arguments.block_private_addresses,
        ..Options::new(arguments.api_key)
    })
    .await?;
    writeln!(io::stdout(), "{}", outpost.url())?;
    stop.await;
    outpost.shutdown().await;
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future> {
    Ok(tokio::signal::ctrl_c())
}
