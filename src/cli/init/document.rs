//! Event types, drafted from an OpenAPI or AsyncAPI document.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};

use super::decision::Decision;
use super::described::Described;
use super::draft::Draft;
use super::outline::{Evidence, MAX_FIELDS, Survey};
use super::source::Preset;
use super::{asyncapi, names, openapi};
use crate::catalog::{Catalog, Declaration, Documents, Glob, Place, Schema, SharedBundle};
use crate::cli::terminal::{Page, printable};
use crate::config::read_schema_file;

const MAX_DEPTH: usize = 8;
/// A type that lists larger loses descriptions, and then some fields.
const USUAL_BYTES: usize = 2560;
const FEWER_FIELDS: [usize; 3] = [16, 13, 10];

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
    let events = match root.value() {
        json if json.get("asyncapi").is_some() => asyncapi::messages(&root, &mut documents),
        json if json.get("openapi").or(json.get("swagger")).is_some() => {
            openapi::webhooks(&root, &mut documents)
        }
        _ => bail!("{shown} is neither OpenAPI nor AsyncAPI; for sample events, pass --sample"),
    };
    ensure!(
        !events.is_empty(),
        "{shown} describes no webhooks, callbacks or messages; write an [[events]] table with payload_schema = \"{shown}#/components/schemas/NAME\", or pass --sample"
    );
    let mut bundle = SharedBundle::default();
    let mut events = names::as_sent(events, &mut documents, &mut bundle);
    select(&mut events, only)?;
    let mut drafter = Drafter {
        directory: std::path::absolute(config)?.with_file_name(""),
        documents,
        bundle,
        decision,
    };
    let mut drafts = Vec::new();
    let mut first_problem = None;
    for event in events {
        let name = event.name.clone();
        match drafter.draft(event) {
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

struct Drafter<'a> {
    documents: Documents,
    bundle: SharedBundle,
    /// The configuration's.
    directory: PathBuf,
    decision: &'a Decision,
}

impl Drafter<'_> {
    fn draft(&mut self, event: Described) -> Result<Draft, String> {
        let mut place = event.payload.clone()?;
        let mut schema = self.bundle.add(&mut self.documents, &place)?;
        let mut examples = Vec::from_iter(&event.examples);
        let body = self.bundle.shape_of(&schema);
        let mut preset = Preset::fitting(&event, &body);
        // The internal port takes a CloudEvent as it is, and its `data` is the payload.
        if body.member("specversion").is_some() {
            place = self
                .data_of(&place, 0)
                .ok_or("it is a CloudEvent with no schema for its data")?;
            schema = self.bundle.add(&mut self.documents, &place)?;
            examples.iter_mut().for_each(|one| *one = &one["data"]);
            preset = None;
        }
        let (file, pointer) = place.address();
        let file = file
            .to_file_path()
            .map_err(|()| "its schema is in no file")?;
        let file = relative(&file, &self.directory);
        let evidence = Evidence {
            name: &event.name,
            shape: self.bundle.shape_of(&schema),
            samples: &[],
            examples: &examples,
            mentions: event.mentions(),
        };
        let audience = self.decision.audience_for(&evidence.shape);
        let survey = Survey::of(&evidence);
        let mut draft = Draft {
            outline: survey.outline(&audience, MAX_FIELDS),
            audience,
            name: event.name.clone(),
            description: event.description(),
            schema_reference: format!("{}#{}", file.display(), pointer.replace('%', "%25")),
            own_schema: None,
            lists_principals: false,
            preset,
            is_terse: false,
        };
        let mut is_large = |draft: &Draft| {
            listed_bytes(draft, &place, &mut self.documents).map(|bytes| bytes > USUAL_BYTES)
        };
        draft.is_terse = is_large(&draft)?;
        let mut fewer = FEWER_FIELDS.into_iter();
        while draft.is_terse
            && is_large(&draft)?
            && let Some(most) = fewer.next()
        {
            draft.outline = survey.outline(&draft.audience, most);
        }
        Ok(draft)
    }

    /// What extends another schema says more than that does, so it is asked first.
    fn data_of(&mut self, body: &Place, depth: usize) -> Option<Place> {
        let own = body.child("properties").child("data");
        if own.value().is_object() {
            return self.documents.follow_bare(own).ok();
        }
        let referred = body
            .value()
            .get("$ref")
            .and_then(|_| self.documents.follow(body.clone()).ok());
        let parts = body
            .child("allOf")
            .children()
            .into_iter()
            .rev()
            .map(|(_, part)| part);
        let mut parts = parts.chain(referred).filter(|_| depth < MAX_DEPTH);
        parts.find_map(|part| self.data_of(&part, depth + 1))
    }
}

/// Each is built by itself, so that one type that will not do spoils no other.
fn listed_bytes(draft: &Draft, place: &Place, documents: &mut Documents) -> Result<usize, String> {
    #[derive(serde::Deserialize)]
    struct Table {
        events: [Declaration<String>; 1],
    }
    let Table { events: [declared] } =
        toml::from_str(&draft.to_toml()).map_err(|error| error.to_string())?;
    let schema = documents.schema_at(place, declared.named_fields().as_deref())?;
    let declared = declared.with_payload(Some(Arc::new(Schema::new(&schema)?)));
    let built = Catalog::build(vec![declared], &Catalog::default());
    let catalog = built.map_err(|error| error.mistake.remedy)?;
    Ok(catalog.types().map(|one| one.listed_bytes()).sum())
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
