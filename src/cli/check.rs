//! `check`: validates the configuration, with no network, no store and no secrets.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde_json::{Map, Value, json};

use super::changes::{ENDS, EXPOSES, list_risks, parts};
use super::configuration::SettingsFlags;
use super::development::for_development_only;
use super::terminal::{Format, Page};
use crate::catalog::{Catalog, Change};
use crate::config::{ConfigError, Source};
use crate::words::counted;

const EXAMPLES: &str = "\
Examples:
  mcp-outpost check
  mcp-outpost check --config production.toml --json
  mcp-outpost check --config events/tickets.toml
  mcp-outpost check --against ../main/mcp-outpost.toml

Exit codes: 0 valid, 1 a change since --against could end a subscriber or let someone see more,
2 a mistake in the configuration.";

/// Validate the configuration offline, and review each event type: its inputSchema, its size and any warnings
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    config: SettingsFlags,
    /// List what changed in the event types since this earlier configuration
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (settings, catalog) = args.config.load_without_secrets()?;
    if let Some(earlier) = &args.against {
        return compare(args, &catalog, earlier);
    }
    let events: Vec<Value> = catalog.types().map(|one| json!(one.descriptor())).collect();
    let sizes = Map::from_iter(
        catalog
            .types()
            .map(|one| (one.name.clone(), one.listed_bytes().into())),
    );
    let warnings: Vec<_> = for_development_only(&settings, &catalog)
        .into_iter()
        .map(|one| one.risk)
        .collect();
    let of_types = catalog.types().flat_map(|one| one.warnings());
    let doubts: Vec<_> = settings
        .server
        .unmatchable_entries()
        .chain(of_types)
        .collect();
    let all = warnings
        .iter()
        .copied()
        .chain(doubts.iter().map(String::as_str));
    let report =
        json!({ "events": events, "listed_bytes": sizes, "warnings": Vec::from_iter(all) });
    args.format.print(&report, |page, _| {
        describe(page, &catalog);
        for warning in &warnings {
            page.line(format_args!("For development only: {warning}."));
        }
        for warning in &doubts {
            page.line(format_args!("Warning: {warning}."));
        }
        for key in &settings.absent_secrets {
            page.line(format_args!("Not set here: {key}, which serve needs."));
        }
        let count = counted(events.len(), "event type");
        page.line(match args.config.source() {
            Source::File(path) => format!("{} is valid, with {count}.", path.display()),
            Source::Example => "There is no mcp-outpost.toml here, so this is the built-in example. `mcp-outpost init` writes one.".into(),
        });
    })
}

fn compare(args: &Args, catalog: &Catalog, path: &Path) -> anyhow::Result<()> {
    let earlier = Source::File(path.to_owned()).read()?;
    let in_earlier = |error| ConfigError(format!("--against {}: {error}", path.display()));
    let changes = catalog.changes_since(&earlier.catalog_after(catalog).map_err(in_earlier)?);
    let shared = args.config.source().read()?.shared_includes(&earlier)?;
    let warnings = Vec::from_iter(shared.iter().map(|path| {
        format!(
            "both include {}, so no change in it can show. Compare with a whole checkout, as `git worktree add` makes",
            path.display()
        )
    }));
    let report = json!({ "changes": changes, "warnings": warnings });
    args.format.print(&report, |page, _| {
        for warning in &warnings {
            page.line(format_args!("Warning: {warning}."));
        }
        if changes.is_empty() {
            return page.line(format_args!(
                "No event type differs from {}.",
                path.display()
            ));
        }
        let row = |change: &Change| {
            [
                change.name.clone(),
                parts(&change.changed, change.breaking.as_deref()),
            ]
        };
        page.table(["EVENT", "CHANGED"], changes.iter().map(row));
        page.blank();
        let each = || changes.iter().map(|one| (&one.name, &one.risks));
        list_risks(page, ENDS, each().map(|(name, risks)| (name, &risks.ends)));
        list_risks(
            page,
            EXPOSES,
            each().map(|(name, risks)| (name, &risks.exposes)),
        );
    })?;
    let risky = changes.iter().filter(|change| change.is_risky()).count();
    ensure!(
        risky == 0,
        "the changes to {} could end a subscriber, or let someone see more",
        counted(risky, "event type")
    );
    Ok(())
}

fn describe(page: &mut Page, catalog: &Catalog) {
    for event_type in catalog.types() {
        let descriptor = json!(event_type.descriptor());
        let modes = descriptor["delivery"].as_array().into_iter().flatten();
        let modes: Vec<_> = modes.filter_map(Value::as_str).collect();
        page.line(&event_type.name);
        page.line(format_args!(
            "  for {}, by {}",
            event_type.audience,
            modes.join(", ")
        ));
        if let Some(derivation) = &event_type.derivation {
            page.line(format_args!("  {derivation}"));
        }
        let bytes = event_type.listed_bytes();
        page.line(format_args!(
            "  {bytes} bytes in events/list, or about {} tokens",
            bytes / 4
        ));
        page.indented(&format!("inputSchema {:#}", descriptor["inputSchema"]));
        page.blank();
    }
}
