//! Writes into a declaration all that it takes from its payload schema, so that a replica needs only the result.

use std::sync::Arc;

use serde_json::Value;

use super::declaration::{Declaration, Mistake, Operator};
use super::schema::slim;
use super::{Audience, FieldPath, Kind, Schema, Shape, Trim, implied};

type Declared = Declaration<Arc<Schema>>;

pub fn against_schema(mut declared: Declared) -> Result<Declared, Mistake> {
    let Some(schema) = declared.payload_schema.clone() else {
        return Ok(declared);
    };
    if declared.describe.is_some() && declared.keep.is_none() {
        return Err(Mistake::new(
            "describe",
            "goes with keep; add that, or remove this",
        ));
    }
    let is_trimmed = Trim::of(&declared).is_some();
    let has_quotes = paths_in(&mut declared).any(|(_, path)| path.with_literal_quotes().is_some());
    // A reload then need not parse the schemas of types that stay as they are.
    if !is_trimmed && !has_quotes && !declared.arguments.values().any(implied::needs_schema) {
        return Ok(declared);
    }
    let in_payload = |remedy: String| Mistake::new("payload_schema", remedy);
    let mut json = schema.resolved().map_err(in_payload)?;
    keep_literal_quotes(&mut declared, &json);
    check_keep(&mut declared, &Shape::of(&json))?;
    check_clip(&declared, &Shape::of(&json))?;
    check_untrusted(&mut declared, &Shape::of(&json))?;
    if let Some(trim) = Trim::of(&declared) {
        json = slim(&json, &trim, declared.describe.as_deref()).map_err(in_payload)?;
        declared.payload_schema = Some(Schema::new(&json).map_err(in_payload)?.into());
    }
    for (name, argument) in &mut declared.arguments {
        implied::fill_in(argument, &Shape::of(&json))
            .map_err(|mistake| mistake.in_argument(name))?;
    }
    Ok(declared)
}

/// The paths of the audience and the arguments, each with its key.
fn paths_in(declared: &mut Declared) -> impl Iterator<Item = (String, &mut FieldPath)> {
    let audience = match &mut declared.audience {
        Some(Audience::Rule(rule)) => rule.fields_mut(),
        _ => Vec::new(),
    };
    let audience = audience
        .into_iter()
        .map(|field| ("audience.field".to_owned(), field));
    let arguments = declared.arguments.iter_mut().flat_map(|(name, argument)| {
        argument
            .paths_mut()
            .map(move |(key, path)| (format!("arguments.{name}.{key}"), path))
    });
    audience.chain(arguments)
}

/// Where the schema has a key with the quotes in it, the path means that key.
fn keep_literal_quotes(declared: &mut Declared, schema: &Value) {
    for (_, path) in paths_in(declared) {
        let is_named = |literal: &FieldPath| {
            let mut steps = literal.steps().iter();
            steps
                .try_fold(Shape::of(schema), |parent, step| parent.member(step))
                .is_some()
        };
        if let Some(literal) = path.with_literal_quotes().filter(is_named) {
            *path = literal;
        }
    }
}

fn check_keep(declared: &mut Declared, payload: &Shape) -> Result<(), Mistake> {
    let Some(kept) = declared.keep.clone() else {
        return Ok(());
    };
    for path in &kept {
        described(path, payload).map_err(|remedy| Mistake::new("keep", remedy))?;
    }
    drop_unkept_omits(declared, &kept, payload, |path| Some(path.clone()))?;
    let clipped = Vec::from_iter(
        declared
            .clip
            .keys()
            .map(|path| ("clip".to_owned(), path.clone())),
    );
    let described = declared.describe.clone().into_iter().flatten();
    let described = described.map(|path| ("describe".to_owned(), path));
    let read = paths_in(declared).map(|(key, path)| (key, path.clone()));
    for (key, path) in read.chain(clipped).chain(described) {
        if !path.overlaps_any(&kept) {
            return Err(Mistake::new(
                key,
                format!("{path} is not kept; add it to keep"),
            ));
        }
    }
    Ok(())
}

/// To omit what is not kept is needless, and no mistake unless it is misspelt. `in_payload` gives the field that a path shows.
pub fn drop_unkept_omits(
    declared: &mut Declared,
    kept: &[FieldPath],
    payload: &Shape,
    in_payload: impl Fn(&FieldPath) -> Option<FieldPath>,
) -> Result<(), Mistake> {
    let unkept = |path: &FieldPath| in_payload(path).filter(|field| !field.overlaps_any(kept));
    for (name, argument) in &mut declared.arguments {
        let Some(omitted) = &mut argument.omit else {
            continue;
        };
        for field in omitted.iter().filter_map(unkept) {
            described(&field, payload)
                .map_err(|remedy| Mistake::new("omit", remedy).in_argument(name))?;
        }
        omitted.retain(|path| unkept(path).is_none());
    }
    Ok(())
}

fn check_clip(declared: &Declared, payload: &Shape) -> Result<(), Mistake> {
    let mistake = |remedy: String| Mistake::new("clip", remedy);
    for path in declared.clip.keys() {
        if declared
            .audience
            .iter()
            .any(|audience| audience.fields().contains(path))
        {
            return Err(mistake(format!(
                "{path} decides who receives the event, so it cannot be clipped"
            )));
        }
        let Some(field) = described(path, payload).map_err(mistake)? else {
            continue;
        };
        let kinds = field.kinds();
        if !(kinds.is_unknown()
            || kinds.has(Kind::String)
            || field.items().kinds().has(Kind::String))
        {
            return Err(mistake(format!(
                "{path} is of type {kinds}, and only text can be clipped"
            )));
        }
    }
    Ok(())
}

/// One that is not kept is needless, and no mistake unless it is misspelt.
fn check_untrusted(declared: &mut Declared, payload: &Shape) -> Result<(), Mistake> {
    let mistake = |remedy: String| Mistake::new("untrusted", remedy);
    // A hook may decide by what every subscriber gives, though hardly by a search for words.
    let mut arguments = Vec::from_iter(declared.arguments.values());
    arguments.retain(|one| one.is_always_given() && one.operator() != Operator::Includes);
    let mut deciding = Vec::from_iter(arguments.into_iter().flat_map(|one| one.tested()).cloned());
    deciding.extend(declared.audience.iter().flat_map(Audience::fields));
    for path in &declared.untrusted {
        described(path, payload).map_err(mistake)?;
        if path.overlaps_any(&deciding) {
            return Err(mistake(format!(
                "{path} decides who receives the event, so it must stay as it is"
            )));
        }
    }
    if let Some(kept) = &declared.keep {
        declared.untrusted.retain(|path| path.overlaps_any(kept));
    }
    Ok(())
}

/// `None` inside an object of which the schema lists no field, where no name can be told to be misspelt.
fn described<'a>(path: &FieldPath, payload: &Shape<'a>) -> Result<Option<Shape<'a>>, String> {
    let mut parent = payload.clone();
    for step in path.steps().chunks(1) {
        let may_be_object = |kinds: super::Kinds| {
            kinds.is_unknown() || kinds.has(Kind::Object) || kinds.has(Kind::Array)
        };
        parent = match parent.field(step) {
            Ok(field) => field,
            Err(_) if parent.member_names().is_empty() && may_be_object(parent.kinds()) => {
                return Ok(None);
            }
            Err(remedy) => return Err(remedy),
        };
    }
    Ok(Some(parent))
}
