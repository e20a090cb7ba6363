//! A preset that passes on only a body's `data` cannot feed a type whose schema is the whole body.

use std::sync::Arc;

use super::WrittenWebhook;
use crate::catalog::{CatalogError, Declaration, Mistake, Schema, Shape};

pub fn check_unwrapped(
    configuration: &toml::Table,
    declarations: &[Declaration<Arc<Schema>>],
) -> Result<(), CatalogError> {
    for written in WrittenWebhook::all_in(configuration).filter(WrittenWebhook::unwraps_by_default)
    {
        let (source, events) = (written.name, written.events);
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
