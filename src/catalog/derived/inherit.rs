//! Writes into a derived type's declaration all that it takes from its source.

use std::sync::Arc;

use super::{Derivation, Rule, deciding_fields, key_fields, summary};
use crate::catalog::{
    Catalog, Declaration, EventType, FieldPath, Kind, Mistake, PayloadCheck, Schema, Shape, resolve,
};

const NAMES_SUGGESTED: usize = 20;

type Declared = Declaration<Arc<Schema>>;

/// `published` has the types that may be sources, and `derived` the names of the others.
pub fn inherit(
    mut declared: Declared,
    published: &Catalog,
    derived: &[String],
) -> Result<Declared, Mistake> {
    let Some((from, rule)) = declared.from.clone().zip(Rule::of(&declared)?) else {
        return Ok(declared);
    };
    let source = source_named(&from, published, derived)?;
    check_nothing_is_redeclared(&declared)?;
    let in_source = |remedy| Mistake::new("from", remedy);
    let payload = source.payload.resolved().map_err(in_source)?;
    for field in &declared.by {
        check_scalar(field, &Shape::of(&payload)).map_err(|remedy| Mistake::new("by", remedy))?;
    }

    declared.audience = Some(source.audience.clone());
    declared.delivery = declared.delivery.or(source.declaration.delivery.clone());
    let own = std::mem::replace(
        &mut declared.arguments,
        source.declaration.arguments.clone(),
    );
    if rule.summarizes() {
        summary::check_key("by", &declared.by)?;
        summary::check_key("from", &source.audience.fields())?;
        summary::check_key("from", deciding_fields(declared.arguments.values()))?;
    }
    let all = declared.arguments.values().chain(own.values());
    let key = key_fields(&declared, &rule, all);
    if rule.summarizes() {
        summary::check_key("arguments", &key)?;
        let is_in_summary = |field: &FieldPath| key.iter().any(|one| one.covers(field));
        (declared.arguments).retain(|_, argument| argument.tested().all(is_in_summary));
    }
    for (name, argument) in own {
        if declared.arguments.insert(name.clone(), argument).is_some() {
            let remedy = format!("is inherited from {from}; remove it, or give it another name");
            return Err(Mistake::new(format!("arguments.{name}"), remedy));
        }
    }

    declared.payload_schema = Some(source.payload.clone());
    if let Rule::Changed(field) = &rule {
        check_changed(field, &key, &Shape::of(&payload))
            .map_err(|remedy| Mistake::new("changed", remedy))?;
    }
    if rule.summarizes() {
        for (name, argument) in &mut declared.arguments {
            let is_own = !source.declaration.arguments.contains_key(name);
            if let Some(omitted) = &mut argument.omit {
                *omitted = summary::omitted(omitted, &key, is_own)
                    .map_err(|mistake| mistake.in_argument(name))?;
            }
        }
        let schema = summary::schema(&payload, &from, &key).and_then(|json| Schema::new(&json));
        declared.payload_schema = Some(schema.map_err(in_source)?.into());
    }
    let derivation = Derivation {
        source: from,
        key,
        rule,
    };
    declared.description = Some(match declared.description {
        Some(own) => format!("{} {derivation}", own.trim_end()),
        None => derivation.to_string(),
    });
    Ok(declared)
}

/// `source` is as it was declared, since only its whole schema tells a field that is not kept from a misspelt one.
pub fn drop_needless_omits(declared: &mut Declared, source: &Declared) -> Result<(), Mistake> {
    let has_omit = declared.arguments.values().any(|one| one.omit.is_some());
    let (true, Some(kept), Some(schema)) = (has_omit, &source.keep, &source.payload_schema) else {
        return Ok(());
    };
    let summarizes = Rule::of(declared)?.is_some_and(|rule| rule.summarizes());
    let in_source = |field: &FieldPath| match summarizes {
        true => summary::in_source(field),
        false => Some(field.clone()),
    };
    let whole = (schema.resolved()).map_err(|remedy| Mistake::new("from", remedy))?;
    resolve::drop_unkept_omits(declared, kept, &Shape::of(&whole), in_source)
}

fn source_named<'a>(
    name: &str,
    published: &'a Catalog,
    derived: &[String],
) -> Result<&'a EventType, Mistake> {
    published.get(name).map(AsRef::as_ref).map_err(|_| {
        let problem = match derived.iter().any(|one| one == name) {
            true => format!("{name:?} is derived itself, and so cannot be a source"),
            false => format!("there is no event type {name:?}"),
        };
        let names = published.types().take(NAMES_SUGGESTED);
        let remedy = match Vec::from_iter(names.map(|one| &*one.name)).join(", ") {
            names if names.is_empty() => "declare a type that is published, and name that".into(),
            names => format!("use one of: {names}"),
        };
        Mistake::new("from", format!("{problem}; {remedy}"))
    })
}

fn check_nothing_is_redeclared(declared: &Declared) -> Result<(), Mistake> {
    let of_the_source = [
        ("audience", declared.audience.is_some()),
        ("payload_schema", declared.payload_schema.is_some()),
        ("keep", declared.keep.is_some()),
        ("clip", !declared.clip.is_empty()),
        (
            "payload_check",
            declared.payload_check != PayloadCheck::default(),
        ),
    ];
    match of_the_source.into_iter().find(|(_, is_set)| *is_set) {
        Some((key, _)) => Err(Mistake::new(
            key,
            "a derived type takes this from its source; remove it",
        )),
        None => Ok(()),
    }
}

fn check_scalar(field: &FieldPath, payload: &Shape) -> Result<(), String> {
    let kinds = payload.typed_field(field)?.kinds();
    let steps = field.steps();
    let is_array = |length| {
        let parent = payload.field(&steps[..length]);
        parent.is_ok_and(|parent| parent.kinds().has(Kind::Array))
    };
    let remedy = "choose a field that is one string, number or boolean";
    if (1..steps.len()).any(is_array) {
        return Err(format!("{field} lies inside an array; {remedy}"));
    }
    if !kinds.unexpanded().are_among(&Kind::SCALARS) {
        return Err(format!("{field} is of type {kinds}; {remedy}"));
    }
    Ok(())
}

fn check_changed(field: &FieldPath, key: &[FieldPath], payload: &Shape) -> Result<(), String> {
    payload.field(field.steps())?;
    if key.iter().any(|one| one.covers(field)) {
        return Err(format!(
            "{field} is part of the key, so it never differs; take it out of by, and let no audience or argument that is required or has a default test it"
        ));
    }
    Ok(())
}
