//! Values that a test will look at, and cannot judge.

use serde_json::Value;

use super::kind::{Kind, Kinds};
use super::{EventType, FieldPath, Mismatch, Shape};
use crate::protocol::json::pointer_to;

/// The fields that the audience and the arguments test.
#[derive(Debug)]
pub struct TestedFields(Vec<Tested>);

#[derive(Debug)]
struct Tested {
    path: FieldPath,
    kinds: Kinds,
    item_kinds: Kinds,
}

impl TestedFields {
    pub fn of(event_type: &EventType) -> Self {
        let schema = event_type.resolved_payload();
        let arguments = event_type.declaration.arguments.values();
        let paths = arguments.flat_map(|argument| argument.tested());
        let tested = |path: &FieldPath| {
            let field = Shape::of(&schema).field(path.steps()).ok()?;
            Some(Tested {
                path: path.clone(),
                kinds: field.kinds(),
                item_kinds: field.items().kinds(),
            })
        };
        let of_audience = event_type.audience.fields();
        Self(paths.chain(&of_audience).filter_map(tested).collect())
    }

    /// What `payload_check = "warn"` still refuses: a value of the wrong type.
    pub fn check(&self, payload: &Value) -> Result<(), Mismatch> {
        let Some(Tested { path, kinds, .. }) = self.0.iter().find(|one| one.is_wrong_in(payload))
        else {
            return Ok(());
        };
        Err(Mismatch {
            pointer: pointer_of(path),
            problem: format!(
                "subscriptions test this field, so it must be of the schema's type: {kinds}"
            ),
        })
    }
}

impl EventType {
    /// The first value that an argument's `as` cannot read. No bound would ever admit it.
    pub(super) fn unreadable_in(&self, payload: &str) -> Option<Mismatch> {
        let mut parsed = None;
        self.arguments.iter().find_map(|argument| {
            let scale = argument.comparison.scale.as_ref()?;
            let payload: &Value = parsed.get_or_insert_with(|| payload.parse().unwrap_or_default());
            let is_unreadable = |value: &Value| !value.is_null() && scale.rank(value).is_none();
            let mut fields = self.declaration.arguments.get(&*argument.name)?.tested();
            let path = fields.find(|path| {
                path.any_in(payload, |value| match value {
                    Value::Array(items) => items.iter().any(is_unreadable),
                    one => is_unreadable(one),
                })
            })?;
            Some(Mismatch {
                pointer: pointer_of(path),
                problem: format!(
                    "for the argument {} to read it, it {}",
                    argument.name,
                    scale.expects()
                ),
            })
        })
    }
}

fn pointer_of(path: &FieldPath) -> String {
    path.steps().iter().map(|step| pointer_to(step)).collect()
}

impl Tested {
    fn is_wrong_in(&self, payload: &Value) -> bool {
        let is_wrong = |value: &Value, kinds: &Kinds| {
            !(value.is_null() || kinds.is_unknown() || kinds.has(Kind::of(value)))
        };
        self.path.any_in(payload, |value| {
            let mut items = value.as_array().into_iter().flatten();
            is_wrong(value, &self.kinds) || items.any(|item| is_wrong(item, &self.item_kinds))
        })
    }
}
