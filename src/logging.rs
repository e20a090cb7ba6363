use std::io::IsTerminal;

use tracing::{Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, Registry};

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
    // The last says when spans cannot be sent.
    let logged = ours(level)
        .with_target("mock_outpost", level)
        .with_target("opentelemetry", Level::WARN.min(level));
    let (exporter, problem) = match Exporter::from_environment() {
        Ok(exporter) => (exporter, None),
        Err(problem) => (None, Some(problem)),
    };
    subscriber(lines.with_filter(logged), exporter.as_ref()).init();
    // A cluster may set those variables for every program, so they must not stop a start.
    if let Some(problem) = problem {
        tracing::warn!("no traces are sent: {problem}");
    }
    exporter
}

fn subscriber(
    lines: impl Layer<Registry> + Send + Sync,
    exporter: Option<&Exporter>,
) -> Box<dyn Subscriber + Send + Sync> {
    let logging = tracing_subscriber::registry().with(lines);
    let traced = ours(Level::INFO).with_target(traces::TARGET, Level::INFO);
    // An absent layer has no filter, and so would have every span made.
    match exporter {
        Some(exporter) => Box::new(logging.with(exporter.layer().with_filter(traced))),
        None => Box::new(logging),
    }
}

fn ours(level: Level) -> Targets {
    Targets::new().with_target("mcp_outpost", level)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_an_exporter_only_the_spans_of_log_lines_are_made() {
        let lines = tracing_subscriber::fmt::layer().with_filter(ours(Level::INFO));
        tracing::subscriber::with_default(subscriber(lines, None), || {
            assert!(tracing::info_span!(target: traces::TARGET, "serve").is_disabled());
            assert!(!tracing::info_span!("publish").is_disabled());
        });
    }
}
