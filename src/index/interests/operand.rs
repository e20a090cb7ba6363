//! What a condition reads of an event.

use serde_json::Value;

use crate::catalog::FieldPath;
use crate::protocol::Event;

#[derive(Clone, PartialEq, Hash)]
pub struct Operand {
    pub fields: Box<[FieldPath]>,
    pub ignores_case: bool,
}

impl Operand {
    pub fn values<'a>(&self, event: &'a Event) -> Vec<&'a Value> {
        let at = |field: &FieldPath| match self.ignores_case {
            true => field.folded(event).iter().collect(),
            false => field.values(event),
        };
        self.fields.iter().flat_map(at).collect()
    }
}

/// With its items in place of each array.
pub fn flattened<'a>(values: &[&'a Value]) -> impl Iterator<Item = &'a Value> {
    values.iter().flat_map(|&value| match value {
        Value::Array(items) => items.as_slice(),
        _ => std::slice::from_ref(value),
    })
}
