use std::io::IsTerminal;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::{LogFormat, LogLevel, LogSettings};
use crate::traces::{self, Exporter};

/// Only our own lines are shown. Libraries log whole requests and query parameters, secrets and all.
pub fn init(settings: &LogSettings) -> Option<Exporter> {
    let level = match settings.level {
        LogLevel::Error => Level::ERROR,
        LogLevel::Warn => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
        LogLevel::Trace => Level::TRACE,
    };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    let lines = match settings.format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    let ours = |level| Targets::new().with_target("mcp_outpost", level);
    // The last says when spans cannot be sent.
    let logged = ours(level)
        .with_target("mock_outpost", level)
        .with_target("opentelemetry", Level::WARN.min(level));
    let (exporter, problem) = match Exporter::from_environment() {
        Ok(exporter) => (exporter, None),
        Err(problem) => (None, Some(problem)),
    };
    let traced = ours(Level::INFO).with_target(traces::TARGET, Level::INFO);
    let spans = exporter.as_ref().map(|one| one.layer().with_filter(traced));
    tracing_subscriber::registry()
        .with(lines.with_filter(logged))
        .with(spans)
        .init();
    // A cluster may set those variables for every program, so they must not stop a start.
    if let Some(problem) = problem {
        tracing::warn!("no traces are sent: {problem}");
    }
    exporter
}
