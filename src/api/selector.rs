//! The parts of a selector in a request's body. Each mistake here would select everyone or nobody, without a word.

use serde_json::{Map, Value};

use super::problem::{Problem, pointer_to};
use crate::catalog::claim;
use crate::protocol::{Arguments, Identity, json};
use crate::store::{Selector, members};

const PARTS: [&str; 4] = ["principal", "claims", "name", "arguments"];

/// Before the body is typed, after which a null would look like a part that was left out.
pub fn prepare(fields: &mut Map<String, Value>) -> Result<(), Problem> {
    // An unset variable in the application must not widen it to everyone.
    if let Some(part) = PARTS
        .iter()
        .find(|&&part| fields.get(part).is_some_and(Value::is_null))
    {
        let detail = "must not be null; leave it out to select all";
        return Err(Problem::invalid(pointer_to(part), detail));
    }
    json::integer_to_string(fields, "principal");
    Ok(())
}

pub fn check(
    principal: Option<String>,
    claims: Option<Map<String, Value>>,
    name: Option<String>,
    arguments: Option<Map<String, Value>>,
) -> Result<Selector, Problem> {
    if principal.is_none() && claims.is_none() && name.is_none() {
        let detail = "name a principal, claims, an event type, or several of these";
        return Err(Problem::invalid("", detail));
    }
    claims.as_ref().map(check_claims).transpose()?;
    for (pointer, text) in [("/principal", &principal), ("/name", &name)] {
        if text.iter().any(|text| !Identity::is_principal(text)) {
            return Err(Problem::invalid(pointer, Identity::PRINCIPAL_RULE));
        }
    }
    let arguments = Arguments::new(arguments)
        .map_err(|error| Problem::invalid("/arguments", error.to_string()))?;
    Ok(Selector {
        claims: claims.unwrap_or_default(),
        principal,
        name,
        arguments,
    })
}

pub fn check_claims(claims: &Map<String, Value>) -> Result<(), Problem> {
    if claims.is_empty() {
        return Err(Problem::invalid("/claims", "must name at least one claim"));
    }
    for (name, selected) in claims {
        let values = members(selected);
        if values.is_empty() || values.iter().any(|value| claim::value(value).is_none()) {
            return Err(Problem::invalid(
                format!("/claims{}", pointer_to(name)),
                r#"must be a string that is not empty, a number of at most 64 bits, a boolean, or a list of those. Name a nested claim by its path, as in "o.id""#,
            ));
        }
    }
    Ok(())
}
