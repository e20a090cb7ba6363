//! Writes into a derived type's declaration all that it takes from its source.

use std::sync::Arc;

use super::union::Heritage;
use super::{Derivation, Rule, Sources, deciding_fields, key_fields, sources, summary};
use crate::catalog::{
    Catalog, Declaration, EventType, FieldPath, Kind, Mistake, PayloadCheck, Schema, Shape, resolve,
};
use crate::words::closest;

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
    let sources = sources_named(&from, published, derived)?;
    let (&[source, ..], in_source) = (&sources[..], |remedy| Mistake::new("from", remedy)) else {
        return Ok(declared);
    };
    check_nothing_is_redeclared(&declared)?;
    let (from, heritage) = match from {
        Sources::One(_) => (from, Heritage::of_one(source)),
        Sources::Several(_) => (
            Sources::Several(sources.iter().map(|one| one.name.clone()).collect()),
            Heritage::of_several(source, &sources)?,
        ),
    };
    declared.from = Some(from.clone());
    let payload = heritage.payload.resolved().map_err(in_source)?;
    for field in &declared.by {
        check_scalar(field, &Shape::of(&payload)).map_err(|remedy| Mistake::new("by", remedy))?;
    }

    declared.audience = Some(source.audience.clone());
    declared.delivery = declared.delivery.or(heritage.delivery);
    let own = std::mem::replace(&mut declared.arguments, heritage.arguments.clone());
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

    declared.payload_schema = Some(heritage.payload);
    if let Rule::Changed(field) = &rule {
        check_changed(field, &key, &Shape::of(&payload))
            .map_err(|remedy| Mistake::new("changed", remedy))?;
    }
    if rule.summarizes() {
        for (name, argument) in &mut declared.arguments {
            let is_own = !heritage.arguments.contains_key(name);
            if let Some(omitted) = &mut argument.omit {
                *omitted = summary::omitted(omitted, &key, is_own)
                    .map_err(|mistake| mistake.in_argument(name))?;
            }
        }
        let schema =
            summary::schema(&payload, &from.to_string(), &key).and_then(|json| Schema::new(&json));
        declared.payload_schema = Some(schema.map_err(in_source)?.into());
    }
    let derivation = Derivation {
        source: from,
        by: Vec::new(),
        key,
        rule,
    };
    declared.description = Some(match declared.description {
        Some(own) => format!("{} {derivation}", own.trim_end()),
        None => derivation.to_string(),
    });
    Ok(declared)
}

/// `published` are as they were declared, since only a whole schema tells a field that is not kept from a misspelt one.
pub fn drop_needless_omits(declared: &mut Declared, published: &[Declared]) -> Result<(), Mistake> {
    let from = declared.from.clone();
    let from = from.filter(|_| declared.arguments.values().any(|one| one.omit.is_some()));
    let is_source = |one: &&Declared| from.as_ref().is_some_and(|from| from.select(&one.name));
    let sources = Vec::from_iter(published.iter().filter(is_source));
    let Some(kept) = sources
        .iter()
        .map(|one| one.keep.clone())
        .collect::<Option<Vec<_>>>()
    else {
        return Ok(());
    };
    let summarizes = Rule::of(declared)?.is_some_and(|rule| rule.summarizes());
    let in_source = |field: &FieldPath| match summarizes {
        true => summary::in_source(field),
        false => Some(field.clone()),
    };
    let (kept, mut outcome) = (kept.concat(), Ok(()));
    for schema in sources.iter().filter_map(|one| one.payload_schema.as_ref()) {
        let whole = (schema.resolved()).map_err(|remedy| Mistake::new("from", remedy))?;
        outcome = resolve::drop_unkept_omits(declared, &kept, &Shape::of(&whole), in_source);
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

/// At least one, in order of name.
fn sources_named<'a>(
    from: &Sources,
    published: &'a Catalog,
    derived: &[String],
) -> Result<Vec<&'a EventType>, Mistake> {
    let names = || published.types().map(|one| &*one.name);
    let mut patterns = from.names().iter();
    let Some(name) = patterns.find(|pattern| !names().any(|name| sources::selects(pattern, name)))
    else {
        let selected = published.types().filter(|one| from.select(&one.name));
        return Ok(selected.map(AsRef::as_ref).collect());
    };
    let problem = match derived.contains(name) {
        true => format!("{name:?} is derived itself, and so cannot be a source"),
        false => format!("there is no event type {name:?}"),
    };
    let remedy = match closest(name, names()) {
        names if names.is_empty() => "declare a type that is published, and name that".into(),
        names => format!("use one of: {names}"),
    };
    Err(Mistake::new("from", format!("{problem}; {remedy}")))
}

fn check_nothing_is_redeclared(declared: &Declared) -> Result<(), Mistake> {
    let of_the_source = [
        ("audience", declared.audience.is_some()),
        ("payload_schema", declared.payload_schema.is_some()),
        ("keep", declared.keep.is_some()),
        ("clip", !declared.clip.is_empty()),
        ("untrusted", !declared.untrusted.is_empty()),
        ("describe", declared.describe.is_some()),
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
