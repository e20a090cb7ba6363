//! A preset that passes on only a body's `data` cannot feed a type whose schema is the whole body.

use std::sync::Arc;

use serde::Deserialize;

use super::{OneOrMore, Permitted, Scheme, verify};
use crate::catalog::{CatalogError, Declaration, Mistake, Schema, Shape};

/// What a source says of this. Its other keys, and any mistake in these, are for the settings to judge.
#[derive(Deserialize)]
struct Written {
    verify: verify::Written,
    events: OneOrMore<String>,
    data: Option<String>,
}

pub fn check_unwrapped(
    configuration: &toml::Table,
    declarations: &[Declaration<Arc<Schema>>],
) -> Result<(), CatalogError> {
    let sources = configuration.get("sources").and_then(toml::Value::as_table);
    for (source, written) in sources.into_iter().flatten() {
        let Some(events) = unwrapped_by(written) else {
            continue;
        };
        let mut fed = declarations.iter().filter(|one| events.covers(&one.name));
        if let Some(declared) = fed.find(|one| describes_the_body(one)) {
            let remedy = format!(
                "this describes a whole webhook, and the source {source} passes on only its data; set data = \"{{body}}\" in [sources.{source}], or point at the schema of the data"
            );
            return Err(Mistake::new("payload_schema", remedy).of_event(&declared.name));
        }
    }
    Ok(())
}

fn unwrapped_by(source: &toml::Value) -> Option<Permitted> {
    let written = Written::deserialize(source.clone()).ok()?;
    let implied = Scheme::try_from(written.verify).ok()?.implied();
    let unwraps = written.data.is_none() && implied.data != ["{body}"];
    Permitted::of(written.events).ok().filter(|_| unwraps)
}

fn describes_the_body(declared: &Declaration<Arc<Schema>>) -> bool {
    let schema = declared.payload_schema.as_ref();
    schema
        .and_then(|one| one.resolved().ok())
        .is_some_and(|schema| {
            let body = Shape::of(&schema);
            let names = body.member("type").and_then(|name| name.narrowest_values());
            body.member("data").is_some()
                && names.is_some_and(|names| names.iter().any(|name| **name == *declared.name))
        })
}
