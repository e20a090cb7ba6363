//! `init`: writes a configuration to start from.

mod adding;
mod arguments;
mod asyncapi;
mod candidate;
mod configuration;
mod decision;
mod described;
mod document;
mod draft;
mod event_name;
mod field;
mod names;
mod openapi;
mod outline;
mod private_folder;
mod role;
mod sample;
mod schema;
mod secrets;
mod source;

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use serde_json::Value;

use self::adding::Existing;
use self::decision::Decision;
use self::draft::Draft;
use self::private_folder::{DEV_TOKEN, TENANT_TOKEN, ignore_in_git, make_secret};
use self::source::Source;
use super::configuration::USUAL_FILE;
use super::event_file::{Entry, EventFile};
use super::terminal::{Page, printable, shell_word};
use crate::catalog::{Audience, Catalog};
use crate::clock::Timestamp;
use crate::config::Document;
use crate::ingest::envelope;
use crate::protocol::json;
use crate::words::counted;

const EXAMPLES: &str = r#"Examples:
  mcp-outpost init
  mcp-outpost init --sample event.json
  mcp-outpost init --sample payload.json --name ticket.opened
  mcp-outpost init --sample events.jsonl --tenant organizationId=org_id
  mcp-outpost init --from openapi.yaml --only 'issues.*'
  mcp-outpost init --add --sample refund.json

A sample is an event as you would publish it, {"name": "ticket.opened", "data": {...}}, or a CloudEvent.
Several, as an array or JSON Lines, make a better draft: a field is required only if there are several and all have it."#;

/// Write a commented configuration, with event types drafted from a sample or an API document
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("material").args(["sample", "from"]))]
pub struct Args {
    /// A JSON or JSON Lines file of events, or - for standard input [default: the orders example]
    #[arg(long, short, value_name = "FILE")]
    sample: Option<PathBuf>,
    /// The event type, for a sample that holds only payloads
    #[arg(long, requires = "sample")]
    name: Option<String>,
    /// An OpenAPI document with webhooks or callbacks, or an AsyncAPI 2 or 3 document, in JSON or YAML
    #[arg(long, value_name = "FILE", conflicts_with = "sample")]
    from: Option<PathBuf>,
    /// Draft only the event types whose names match. It may be repeated
    #[arg(long, value_name = "GLOB", requires = "from")]
    only: Vec<String>,
    #[command(flatten)]
    decision: Decision,
    /// The file to write. Payload schemas go beside it [default: ./mcp-outpost.toml]
    #[arg(long, short, value_name = "FILE", env = "MCP_OUTPOST_CONFIG")]
    config: Option<PathBuf>,
    /// Add the types that it lacks to the end of an existing configuration
    #[arg(long, requires = "material", conflicts_with = "force")]
    add: bool,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let sample = args.sample.as_deref().map(EventFile::read).transpose()?;
    let config = args.config.as_deref().unwrap_or(Path::new(USUAL_FILE));
    let mut page = Page::default();
    let existing = args.add.then(|| Existing::read(config)).transpose()?;
    let mut drafts = match (&sample, &args.from) {
        (Some(sample), _) => sample::drafts(sample, args.name.as_deref(), &args.decision)?,
        (None, Some(path)) => {
            document::drafts(path, &args.only, config, &args.decision, &mut page)?
        }
        (None, None) => Vec::new(),
    };
    if let Some(sample) = &sample {
        check_publishable(sample, args.name.as_deref(), &rehearse(&drafts)?)?;
    }
    if let Some(existing) = &existing {
        existing.drop_declared(&mut drafts, &mut page);
        if drafts.is_empty() {
            page.line("There is nothing to add.");
            return page.print();
        }
    }
    let (configuration, audiences) = match drafts.is_empty() {
        true => configuration::of_example(&args.decision)?,
        false => configuration::of_drafts(&drafts),
    };
    let mut source = Source::of(&drafts, existing.as_ref().map_or(&[], |one| &one.names));
    let mut files = schema_files(&drafts, config);
    let mut written = vec![config.to_owned()];
    written.extend(files.iter().map(|(path, _)| path.clone()));
    if let Some(existing) = &existing {
        if let Some(drafted) = &source
            && existing.has(drafted, &drafts, &mut page)?
        {
            source = None;
        }
        let tables = source
            .iter()
            .map(Source::to_toml)
            .chain(drafts.iter().map(Draft::to_toml));
        write(&files, false)?;
        existing.append(&String::from_iter(tables), &files)?;
    } else {
        files.insert(0, (config.to_owned(), configuration));
        write(&files, args.force)?;
        written.extend(make_secret(config, DEV_TOKEN)?);
    }
    if let Some(source) = &source {
        written.extend(make_secret(config, &source.secret_file())?);
    }
    if args.decision.tenant_claim().is_some() && !args.add {
        written.extend(make_secret(config, TENANT_TOKEN)?);
    }
    written.extend(ignore_in_git(config)?);
    for path in written {
        page.line(format_args!("Wrote {}", path.display()));
    }
    page.blank();
    if !drafts.is_empty() {
        page.line(format_args!(
            "Drafted {}.",
            counted(drafts.len(), "event type")
        ));
    }
    say_what_is_undecided(&audiences, &args.decision, &mut page);
    if let Some(source) = &source {
        source.next_step().lines().for_each(|line| page.line(line));
    }
    if args.add {
        page.line(match source {
            Some(_) => "Read the new [[events]] at its end. Then run mcp-outpost check, and restart for the new source.",
            None => "Read the new [[events]] at its end. Then run mcp-outpost check, and mcp-outpost reload.",
        });
        return page.print();
    }
    if let Some(claim) = args.decision.tenant_claim() {
        say_how_to_be_a_tenant(claim, config, &mut page);
    }
    page.line("Read its [[events]] at the end. Then, each in a terminal of its own:");
    page.blank();
    page.indented(&next_steps(args, sample.as_ref(), &drafts)?);
    page.blank();
    page.line("If you have an MCP server already, set server.upstream to add events to its URL,");
    page.line("and server.upstream_get_events for agents that speak only tools.");
    page.print()
}

fn say_what_is_undecided(audiences: &[(&str, Audience)], decision: &Decision, page: &mut Page) {
    let undecided = audiences
        .iter()
        .filter(|(_, one)| *one == Audience::Undecided);
    let names = Vec::from_iter(undecided.map(|(name, _)| *name));
    if names.is_empty() {
        return;
    }
    match decision.tenant_field() {
        Some(field) => page.line(format_args!(
            "These have no field {field} that a claim could equal, so their audience stays undecided: {}.",
            names.join(", ")
        )),
        None => page.line("The audience is yours to decide: each is marked DECIDE. --tenant or --audience decides for all."),
    }
    page.line(
        "Only you receive an undecided type, and the server refuses one beside any other sign-in.",
    );
}

fn say_how_to_be_a_tenant(claim: &str, config: &Path, page: &mut Page) {
    let (claim, file) = (Value::from(claim), config.with_file_name(TENANT_TOKEN));
    let file = shell_word(file.display());
    page.line(format_args!(
        "The developer has no claim {claim}. To try it as a tenant, give listen --token \"$(cat {file})\", and add under [auth]:"
    ));
    page.indented(&format!(
        r#"tokens = [{{ principal = "ann", token_file = "{TENANT_TOKEN}", claims = {{ {claim} = "THE-TENANT" }} }}]"#
    ));
}

fn schema_files(drafts: &[Draft], config: &Path) -> Vec<(PathBuf, String)> {
    let file = |draft: &Draft| {
        Some((
            config.with_file_name(&draft.schema_reference),
            format!("{:#}\n", draft.own_schema.as_ref()?),
        ))
    };
    drafts.iter().filter_map(file).collect()
}

/// So that a sample that makes no valid event type leaves nothing behind.
fn rehearse(drafts: &[Draft]) -> anyhow::Result<Catalog> {
    let (configuration, _) = configuration::of_drafts(drafts);
    let scratch = tempfile::tempdir()?;
    write(
        &schema_files(drafts, &scratch.path().join(USUAL_FILE)),
        false,
    )?;
    let catalog = Document::parse(&configuration, scratch.path())?.catalog();
    catalog.map_err(|mistake| {
        anyhow!(
            "the sample makes no valid event type: {}",
            printable(mistake)
        )
    })
}

/// The next steps publish the sample, so what would be refused then is refused now.
fn check_publishable(
    sample: &EventFile,
    name: Option<&str>,
    catalog: &Catalog,
) -> anyhow::Result<()> {
    for Entry { json, line } in sample.entries()? {
        let event = match name.map(Value::from) {
            Some(name) => format!(r#"{{"name":{name},"data":{json}}}"#),
            None => json.to_string(),
        };
        envelope::read_event(&event, catalog, Timestamp(0))
            .map_err(|problem| anyhow!("{}: {}", sample.place(line), printable(problem)))?;
    }
    Ok(())
}

fn write(files: &[(PathBuf, String)], may_replace: bool) -> anyhow::Result<()> {
    for (path, _) in files {
        ensure!(
            may_replace || !path.exists(),
            "{} exists already; pass --force to replace it, or for a configuration --add to add to it",
            path.display()
        );
    }
    for (path, text) in files {
        std::fs::create_dir_all(path.parent().unwrap_or(path))
            .and_then(|()| std::fs::write(path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn next_steps(args: &Args, sample: Option<&EventFile>, drafts: &[Draft]) -> anyhow::Result<String> {
    let config = match &args.config {
        Some(path) => format!(" --config {}", shell_word(path.display())),
        None => String::new(),
    };
    let name = drafts.first().map_or("order.created", |draft| &draft.name);
    let publish = match &args.name {
        Some(name) => format!("mcp-outpost publish{config} {name}"),
        None => format!("mcp-outpost publish{config}"),
    };
    let publish = match args.sample.as_deref().zip(sample) {
        Some((path, _)) if path.is_file() => {
            format!("{publish} --file {}", shell_word(path.display()))
        }
        // A pipe cannot be read again, so the command carries its first event.
        Some((_, piped)) => {
            let entries = piped.entries()?;
            let first = entries.first().map(|entry| json::compact(entry.json.get()));
            let first = shell_word(first.unwrap_or_default());
            format!("printf %s {first} | {publish} --file -")
        }
        None if args.from.is_some() => format!("{publish} {name} --file payload.json"),
        None => format!(
            r#"{publish} {name} --data '{{"orderId":"ord_1","total":150,"currency":"USD"}}'"#
        ),
    };
    Ok(format!(
        "mcp-outpost serve{config}\nmcp-outpost listen{config} {name}\n{publish}"
    ))
}
