//! What several sources have in common, as if they were one.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::SOURCE_EVENT;
use crate::catalog::declaration::ArgumentDeclaration;
use crate::catalog::{Bundle, EventType, FieldPath, Mistake, Schema, Shape};
use crate::protocol::DeliveryMode;

pub const EVENTS_ARGUMENT: &str = "events";

type Arguments = IndexMap<String, ArgumentDeclaration>;

/// What a derived type takes from its source, or from several.
pub struct Heritage {
    pub payload: Arc<Schema>,
    pub arguments: Arguments,
    pub delivery: Option<Vec<DeliveryMode>>,
}

impl Heritage {
    pub fn of_one(source: &EventType) -> Self {
        Self {
            payload: source.payload.clone(),
            arguments: source.declaration.arguments.clone(),
            delivery: source.declaration.delivery.clone(),
        }
    }

    pub fn of_several(first: &EventType, all: &[&EventType]) -> Result<Self, Mistake> {
        let mistake = |remedy| Mistake::new("from", remedy);
        let is_alike = |one: &&&EventType| {
            one.audience == first.audience && one.array_fields() == first.array_fields()
        };
        if let Some(other) = all.iter().find(|one| !is_alike(one)) {
            return Err(mistake(format!(
                "the sources must have one audience, with fields of the same type, and those of {} and {} differ",
                first.name, other.name
            )));
        }
        let mut delivery = first.delivery.clone();
        delivery.retain(|mode| all.iter().all(|one| one.delivery.contains(mode)));
        Ok(Self {
            payload: schema(all)
                .and_then(|json| Schema::new(&json))
                .map_err(mistake)?
                .into(),
            arguments: arguments(all).map_err(mistake)?,
            delivery: Some(delivery),
        })
    }
}

/// A branch for each schema that the sources have.
fn schema(sources: &[&EventType]) -> Result<Value, String> {
    let mut by_schema = IndexMap::<_, (_, Vec<&str>)>::new();
    for source in sources {
        let entry = by_schema.entry(source.payload.hash());
        entry
            .or_insert((&source.payload, Vec::new()))
            .1
            .push(&source.name);
    }
    let (mut branches, mut definitions, mut dialects) = (Vec::new(), Map::new(), IndexSet::new());
    for (payload, names) in by_schema.into_values() {
        let payload = payload.resolved()?;
        if Shape::of(&payload).member(SOURCE_EVENT).is_some() {
            return Err(format!(
                "{} has a field {SOURCE_EVENT}, where its name would go; rename that field, or leave it out of keep",
                names.join(", ")
            ));
        }
        let prefix = format!("{}:", branches.len());
        let mut bundle = Bundle::of_value(payload, &format!("#/$defs/{prefix}"))?;
        let own = std::mem::take(&mut bundle.definitions).into_iter();
        definitions.extend(own.map(|(name, one)| (format!("{prefix}{name}"), one)));
        allow_source_event(&mut bundle.root, &mut definitions);
        let root = bundle.root.as_object_mut().ok_or("it is no object")?;
        dialects.insert(root.shift_remove("$schema"));
        root.entry("properties").or_insert(json!({}))[SOURCE_EVENT] = json!({ "enum": names });
        branches.push(bundle.root);
    }
    let mut schema = json!({
        "type": "object",
        "required": [SOURCE_EVENT],
        "properties": { SOURCE_EVENT: { "type": "string", "description": "The type of the event that this is.", "enum": names_of(sources) } },
        "anyOf": branches,
    });
    if let Some(dialect) = dialects.into_iter().flatten().next() {
        schema["$schema"] = dialect;
    }
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
    Ok(schema)
}

/// In every part of the schema that describes the payload itself, and allows no other members than it lists.
fn allow_source_event(schema: &mut Value, definitions: &mut Map<String, Value>) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    if schema.contains_key("additionalProperties") || schema.contains_key("unevaluatedProperties") {
        let members = schema
            .entry("properties")
            .or_insert(json!({}))
            .as_object_mut();
        members.map(|members| members.insert(SOURCE_EVENT.into(), json!({})));
    }
    let reference = schema.get("$ref").and_then(Value::as_str);
    // Taken out meanwhile, which ends a cycle.
    if let Some(name) = reference.and_then(|one| one.strip_prefix("#/$defs/"))
        && let Some(mut referred) = definitions.get_mut(name).map(Value::take)
    {
        allow_source_event(&mut referred, definitions);
        definitions.insert(name.to_owned(), referred);
    }
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let parts = schema.get_mut(keyword).and_then(Value::as_array_mut);
        parts
            .into_iter()
            .flatten()
            .for_each(|part| allow_source_event(part, definitions));
    }
}

fn arguments(sources: &[&EventType]) -> Result<Arguments, String> {
    let mut by_name = IndexMap::<_, Vec<_>>::new();
    for &source in sources {
        for (name, argument) in &source.declaration.arguments {
            by_name.entry(name).or_default().push((source, argument));
        }
    }
    let mut inherited = Arguments::new();
    for (name, versions) in by_name {
        let common = match versions.iter().any(|(_, one)| one.omit.is_some()) {
            true => Some(common_omit(&versions).ok_or_else(|| {
                format!("the argument {name} does not omit the same in every source that has it; make it so, or rename it in one")
            })?),
            false => common_filter(&versions).filter(|_| versions.len() == sources.len()),
        };
        if let (None, Some((source, _))) = (
            &common,
            versions.iter().find(|(_, one)| one.is_always_given()),
        ) {
            return Err(format!(
                "the argument {name} is required or has a default in {}, so it must mean the same in every source",
                source.name
            ));
        }
        inherited.extend(common.map(|argument| (name.clone(), argument)));
    }
    let by_source = json!({
        "description": "Only events of these types.",
        "field": SOURCE_EVENT,
        "match": "in",
        "schema": { "type": "array", "items": { "type": "string", "enum": names_of(sources) }, "minItems": 1 },
    });
    let by_source = serde_json::from_value(by_source).map_err(|error| error.to_string())?;
    match inherited.insert(EVENTS_ARGUMENT.into(), by_source) {
        None => Ok(inherited),
        Some(_) => Err(format!(
            "the sources have an argument {EVENTS_ARGUMENT}, which this type needs for their names; rename it"
        )),
    }
}

/// A source that does not keep a field need not omit it.
fn common_omit(versions: &[(&EventType, &ArgumentDeclaration)]) -> Option<ArgumentDeclaration> {
    let (_, first) = versions.first()?;
    let all = IndexSet::<&FieldPath>::from_iter(
        versions
            .iter()
            .flat_map(|(_, one)| one.omit.iter().flatten()),
    );
    let agrees = |(source, one): &(&EventType, &ArgumentDeclaration)| {
        let is_unkept = |path: &FieldPath| {
            source
                .declaration
                .keep
                .as_ref()
                .is_some_and(|kept| !path.overlaps_any(kept))
        };
        (one.required, one.default_value()) == (first.required, first.default_value())
            && one
                .omit
                .as_ref()
                .is_some_and(|own| all.iter().all(|path| own.contains(path) || is_unkept(path)))
    };
    versions.iter().all(agrees).then(|| ArgumentDeclaration {
        omit: Some(all.iter().copied().cloned().collect()),
        schema: common_schema(versions),
        ..(*first).clone()
    })
}

/// Their schemas may differ, as where each source has another enum.
fn common_filter(versions: &[(&EventType, &ArgumentDeclaration)]) -> Option<ArgumentDeclaration> {
    let meaning = |one: &ArgumentDeclaration| {
        let mut bare = ArgumentDeclaration {
            schema: None,
            description: None,
            operator: Some(one.operator()),
            ..one.clone()
        };
        bare.resolved.in_array = false;
        (bare, one.default_value().cloned())
    };
    let (_, first) = versions.first()?;
    if versions
        .iter()
        .any(|(_, one)| meaning(one) != meaning(first))
    {
        return None;
    }
    // Otherwise the fields imply one, with every source's enum.
    let schema = common_schema(versions)
        .filter(|one| first.is_always_given() || Some(one) == first.schema.as_ref());
    Some(ArgumentDeclaration {
        schema,
        ..(*first).clone()
    })
}

/// It takes what each of theirs does, since one may be all that limits a source.
fn common_schema(versions: &[(&EventType, &ArgumentDeclaration)]) -> Option<Map<String, Value>> {
    let bare = |(_, one): &(_, &ArgumentDeclaration)| {
        let mut schema = one.schema.clone().unwrap_or_default();
        schema.shift_remove("description");
        schema
    };
    let ((_, first), schemas) = (
        versions.first()?,
        IndexSet::<_>::from_iter(versions.iter().map(bare)),
    );
    if schemas.len() == 1 {
        return first.schema.clone();
    }
    let default = first
        .default_value()
        .map(|value| ("default".into(), value.clone()));
    Some(
        default
            .into_iter()
            .chain([("allOf".into(), json!(schemas))])
            .collect(),
    )
}

fn names_of<'a>(sources: &[&'a EventType]) -> Vec<&'a str> {
    sources.iter().map(|one| &*one.name).collect()
}
