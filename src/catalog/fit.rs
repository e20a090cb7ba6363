//! Whether a declared argument fits the payload that it acts on.

use super::FieldPath;
use super::declaration::{Mistake, Operator};
use super::shape::{Kind, Shape};

pub fn check_filter(
    path: &FieldPath,
    operator: Operator,
    given: &Shape,
    payload: &Shape,
) -> Result<(), Mistake> {
    let field = payload
        .typed_field(path)
        .map_err(|remedy| Mistake::new("field", remedy))?;
    let (fitting, needs): (&[Kind], _) = match operator {
        Operator::Eq | Operator::In => (
            &Kind::SCALARS,
            "a string, number or boolean (an array takes \"contains\")",
        ),
        Operator::Gt | Operator::Gte | Operator::Lt | Operator::Lte => {
            (&[Kind::Number, Kind::String], "a number or string")
        }
        Operator::Prefix | Operator::Suffix => (&[Kind::String], "a string"),
        Operator::Contains => (&[Kind::Array], "an array"),
    };
    let name = format!("{operator:?}").to_lowercase();
    if !field.kinds().are_among(fitting) {
        let remedy = format!(
            "{name:?} needs {needs}, but {path} is of type {}; choose another match",
            field.kinds()
        );
        return Err(Mistake::new("match", remedy));
    }
    if operator == Operator::In && !given.kinds().are_among(&[Kind::Array]) {
        return Err(Mistake::new(
            "schema",
            "\"in\" takes a list; set type = \"array\" with typed items",
        ));
    }
    let compared = if operator == Operator::Contains {
        field.items()
    } else {
        field
    }
    .kinds();
    let operand = if operator == Operator::In {
        given.items()
    } else {
        given.clone()
    }
    .kinds();
    let comparable: Vec<Kind> = compared.besides_null().collect();
    if operand.are_among(&Kind::SCALARS)
        && (compared.is_unknown() || operand.are_among(&comparable))
    {
        return Ok(());
    }
    let remedy = format!(
        "a value of type {operand} never matches {path}, of type {compared}; give them one type"
    );
    Err(Mistake::new("schema", remedy))
}

pub fn check_split(
    fields: &[FieldPath],
    separator: &str,
    given: &Shape,
    payload: &Shape,
) -> Result<(), Mistake> {
    if fields.is_empty() || separator.is_empty() {
        return Err(Mistake::new(
            "fields",
            "list at least one field, and a separator such as \"/\"",
        ));
    }
    if !given.kinds().are_among(&[Kind::String]) {
        return Err(Mistake::new(
            "schema",
            "only a string can be split; set type = \"string\"",
        ));
    }
    for path in fields {
        let kinds = payload
            .typed_field(path)
            .map_err(|remedy| Mistake::new("fields", remedy))?
            .kinds();
        if !kinds.are_among(&[Kind::String]) {
            return Err(Mistake::new(
                "fields",
                format!("{path} is of type {kinds}; list only string fields"),
            ));
        }
    }
    Ok(())
}

pub fn check_omit(fields: &[FieldPath], given: &Shape, payload: &Shape) -> Result<(), Mistake> {
    if !given.kinds().are_among(&[Kind::Boolean]) {
        return Err(Mistake::new(
            "schema",
            "omit is a switch; set type = \"boolean\"",
        ));
    }
    for path in fields {
        let field = |steps| {
            payload
                .field(steps)
                .map_err(|remedy| Mistake::new("omit", remedy))
        };
        field(path.steps())?;
        if let [parent @ .., name] = path.steps()
            && field(parent)?.requires(name)
        {
            let remedy = format!(
                "the payload schema requires {path}; make it optional there, or do not omit it"
            );
            return Err(Mistake::new("omit", remedy));
        }
    }
    Ok(())
}
