//! What an argument's field and match imply: its schema, and how the field is read.

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::declaration::{ArgumentDeclaration, Mistake, Operator, Reading};
use super::fit::compared;
use super::{Kind, Kinds, Shape, glob};

pub fn needs_schema(argument: &ArgumentDeclaration) -> bool {
    argument.schema.is_none() || argument.reading.is_some() || argument.operator().is_textual()
}

pub fn fill_in(argument: &mut ArgumentDeclaration, payload: &Shape) -> Result<(), Mistake> {
    let operator = argument.operator();
    let (mut kinds, mut values) = (Kinds::default(), Some(IndexSet::new()));
    for path in argument.field.iter().flat_map(|fields| &fields.0) {
        let field = compared(path, operator, payload)?;
        kinds.extend(field.kinds());
        values = values.zip(field.values()).map(|(mut all, more)| {
            all.extend(more);
            all
        });
        let may_be_array = payload
            .field(path.steps())
            .is_ok_and(|field| field.kinds().has(Kind::Array));
        argument.resolved.in_array |= operator.is_textual() && may_be_array;
    }
    let values = values.map(|values| Vec::from_iter(values.into_iter().cloned()));
    if argument.reading == Some(Reading::Enum) {
        let remedy =
            "the payload schema gives this field no enum; list its values there, from the lowest";
        argument.resolved.order = values.clone().ok_or_else(|| Mistake::new("as", remedy))?;
    }
    if argument.schema.is_none() {
        argument.schema = schema_of(argument, &kinds, values).as_object().cloned();
    }
    Ok(())
}

fn schema_of(argument: &ArgumentDeclaration, kinds: &Kinds, values: Option<Vec<Value>>) -> Value {
    let operator = argument.operator();
    let one = match argument.reading {
        _ if argument.when.is_some() || argument.omit.is_some() => {
            return json!({ "type": "boolean" });
        }
        _ if operator == Operator::Glob => {
            json!({ "type": "string", "maxLength": glob::MAX_CHARS })
        }
        _ if operator.is_textual() || argument.fields.is_some() => json!({ "type": "string" }),
        Some(Reading::Decimal) => json!({ "type": ["number", "string"] }),
        Some(Reading::Time) => json!({ "type": "string", "format": "date-time" }),
        reading => {
            let mut schema = json!({ "type": scalar_types(kinds) });
            // Another case, or a bound between two of them, is none of the field's values.
            let is_a_value = reading.is_some() || !(argument.ignore_case || operator.is_order());
            if let Some(values) = values.filter(|_| is_a_value) {
                schema["enum"] = values.into();
            }
            schema
        }
    };
    match operator {
        Operator::In => json!({ "type": "array", "items": one, "minItems": 1 }),
        _ => one,
    }
}

fn scalar_types(kinds: &Kinds) -> Value {
    let is_scalar = |kind: &&Kind| match kind {
        Kind::Integer => !kinds.0.contains(&Kind::Number),
        other => Kind::SCALARS.contains(other),
    };
    match Vec::from_iter(kinds.0.iter().filter(is_scalar))[..] {
        [] => json!(Kind::SCALARS),
        [one] => json!(one),
        ref several => json!(several),
    }
}
