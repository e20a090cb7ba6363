//! A payload's fields, each parsed on first use. A condition reads a field or two, and many events meet none.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use serde_json::Value;
use serde_json::value::RawValue;

use super::json;

#[derive(Clone, Debug, Default)]
pub struct Fields(OnceLock<HashMap<String, Field>>);

#[derive(Clone, Debug)]
struct Field {
    span: Range<usize>,
    value: OnceLock<Option<Value>>,
}

impl Fields {
    /// `payload` must be the same at every call.
    pub(super) fn get(&self, payload: &str, name: &str) -> Option<&Value> {
        let Field { span, value } = self.0.get_or_init(|| locate(payload)).get(name)?;
        let parse = || serde_json::from_str(payload.get(span.clone())?).ok();
        value.get_or_init(parse).as_ref()
    }
}

fn locate(payload: &str) -> HashMap<String, Field> {
    let members: HashMap<String, &RawValue> = serde_json::from_str(payload).unwrap_or_default();
    let field = |raw| Field {
        span: json::span(payload, raw),
        value: OnceLock::new(),
    };
    members
        .into_iter()
        .map(|(name, raw)| (name, field(raw)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_reads_as_in_the_parsed_payload() {
        let payload = r#"{"k":1,"é":{"a":[1.50,"}"]},"\u006b":"last","none":null}"#;
        let (fields, whole) = (Fields::default(), payload.parse::<Value>().unwrap());
        for name in ["k", "é", "none", "a", "k"] {
            assert_eq!(fields.get(payload, name), whole.get(name), "{name}");
        }
    }
}
