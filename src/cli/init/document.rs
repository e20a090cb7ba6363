//! Event types, drafted from an OpenAPI or AsyncAPI document.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;

use super::decision::Decision;
use super::described::Described;
use super::draft::Draft;
use super::outline::Outline;
use super::{asyncapi, openapi};
use crate::catalog::{Catalog, Declaration, Documents, Glob, Schema};
use crate::cli::terminal::{Page, printable};
use crate::config::read_schema_file;

/// The drafts refer to the document from `config`. What cannot be drafted is named on the page.
pub fn drafts(
    path: &Path,
    only: &[String],
    config: &Path,
    decision: &Decision,
    page: &mut Page,
) -> anyhow::Result<Vec<Draft>> {
    let mut documents = Documents::new(read_schema_file);
    let root = documents
        .open(path)
        .map_err(|problem| anyhow!(printable(problem)))?;
    let shown = path.display();
    let mut events = match root.value() {
        json if json.get("asyncapi").is_some() => asyncapi::messages(&root, &mut documents),
        json if json.get("openapi").or(json.get("swagger")).is_some() => {
            openapi::webhooks(&root, &mut documents)
        }
        _ => bail!("{shown} is neither OpenAPI nor AsyncAPI; for sample events, pass --sample"),
    };
    ensure!(
        !events.is_empty(),
        "{shown} describes no webhooks or messages; write an [[events]] table with payload_schema = \"{shown}#/components/schemas/NAME\", or pass --sample"
    );
    name_for_topics(&mut events);
    select(&mut events, only)?;
    let directory = std::path::absolute(config)?.with_file_name("");
    let mut drafts = Vec::new();
    let mut first_problem = None;
    for event in events {
        let name = event.name.clone();
        match draft(event, &mut documents, &directory, decision) {
            Ok(draft) => drafts.push(draft),
            Err(problem) => {
                page.line(format_args!("Skipped {name}: {problem}"));
                first_problem.get_or_insert(format!("{name}: {problem}"));
            }
        }
    }
    ensure!(
        !drafts.is_empty(),
        "{shown} makes no event type. {}",
        printable(first_problem.unwrap_or_default())
    );
    Ok(drafts)
}

/// A name takes only some characters, and each name only once.
fn name_for_topics(events: &mut [Described]) {
    let mut taken = std::collections::HashSet::new();
    for event in events {
        let parts = event
            .name
            .split(|c: char| !c.is_ascii_alphanumeric() && !"._-:/".contains(c));
        let mut stem = Vec::from_iter(parts.filter(|part| !part.is_empty())).join("_");
        stem.truncate(128);
        event.name = stem.clone();
        for number in 2.. {
            if taken.insert(event.name.clone()) {
                break;
            }
            event.name = format!("{stem}_{number}");
        }
    }
}

fn select(events: &mut Vec<Described>, only: &[String]) -> anyhow::Result<()> {
    let mut globs = Vec::new();
    for pattern in only {
        let glob = Glob::new(pattern).context("a glob of --only is too long")?;
        let some = Vec::from_iter(events.iter().take(5).map(|event| &*event.name)).join(", ");
        let matches_any = events.iter().any(|event| glob.matches(&event.name));
        ensure!(
            matches_any,
            "--only {pattern:?} matches no event type; they have names such as {some}"
        );
        globs.push(glob);
    }
    events.retain(|event| globs.is_empty() || globs.iter().any(|glob| glob.matches(&event.name)));
    Ok(())
}

fn draft(
    event: Described,
    documents: &mut Documents,
    directory: &Path,
    decision: &Decision,
) -> Result<Draft, String> {
    let place = event.payload?;
    let schema = documents.schema_at(&place)?;
    let (file, pointer) = place.address();
    let file = file
        .to_file_path()
        .map_err(|()| "its schema is in no file")?;
    let file = relative(&file, directory);
    let audience = decision.audience_for(&schema);
    let draft = Draft {
        outline: Outline::of(&event.name, &schema, &[], &audience),
        audience,
        name: event.name,
        description: event.description,
        schema_reference: format!("{}#{}", file.display(), pointer.replace('%', "%25")),
        own_schema: None,
        lists_principals: false,
        is_from_github: event.is_from_github,
    };
    rehearse(&draft, &schema)?;
    Ok(draft)
}

/// Each by itself, so that one type that will not do spoils no other.
fn rehearse(draft: &Draft, schema: &Value) -> Result<(), String> {
    #[derive(serde::Deserialize)]
    struct Table {
        events: [Declaration<String>; 1],
    }
    let Table { events: [declared] } =
        toml::from_str(&draft.to_toml()).map_err(|error| error.to_string())?;
    let declared = declared.with_payload(Some(Arc::new(Schema::new(schema)?)));
    let built = Catalog::build(vec![declared], &Catalog::default());
    built.map(drop).map_err(|error| error.mistake.remedy)
}

/// From `directory`, unless the two have only the root in common. Both are absolute.
fn relative(file: &Path, directory: &Path) -> PathBuf {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let (file, directory) = (real(file), real(directory));
    let shared = file
        .components()
        .zip(directory.components())
        .take_while(|(one, other)| one == other)
        .count();
    if shared <= 1
        || directory
            .components()
            .any(|part| part == Component::ParentDir)
    {
        return file;
    }
    let up = directory
        .components()
        .skip(shared)
        .map(|_| Component::ParentDir);
    up.chain(file.components().skip(shared)).collect()
}
