//! The routing headers that repeat parts of a request: `Mcp-Name` and `Mcp-Param-*`.

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use super::Subscription;

const BASE64_START: &str = "=?base64?";
const BASE64_END: &str = "?=";

pub fn routing(subscription: &Subscription, input_schema: &Value) -> HeaderMap {
    let mut headers = HeaderMap::new();
    insert(&mut headers, "mcp-name", &subscription.name);
    mirror(&mut headers, &subscription.arguments, input_schema);
    headers
}

/// Adds a header for each argument that its schema marks with `x-mcp-header`.
fn mirror(headers: &mut HeaderMap, value: &Value, schema: &Value) {
    let text = match value {
        Value::Object(members) => {
            for (key, member) in members {
                mirror(headers, member, &schema["properties"][key]);
            }
            return;
        }
        Value::Null | Value::Array(_) => return,
        Value::String(text) => text.clone(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    };
    if let Some(name) = schema["x-mcp-header"].as_str() {
        insert(headers, &format!("mcp-param-{name}"), &text);
    }
}

fn insert(headers: &mut HeaderMap, name: &str, text: &str) {
    let name = HeaderName::try_from(name);
    if let (Ok(name), Ok(value)) = (name, HeaderValue::try_from(encode(text))) {
        headers.insert(name, value);
    }
}

fn encode(text: &str) -> String {
    let plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with(BASE64_START) && text.ends_with(BASE64_END));
    if plain {
        text.to_owned()
    } else {
        format!("{BASE64_START}{}{BASE64_END}", BASE64_STANDARD.encode(text))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_that_a_header_would_change_is_encoded() {
        assert_eq!(encode("order.created"), "order.created");
        assert_eq!(encode("é"), "=?base64?w6k=?=");
        assert_eq!(encode(" a"), "=?base64?IGE=?=");
        assert_eq!(encode("a\r\nb"), "=?base64?YQ0KYg==?=");
        assert_eq!(encode("=?base64??="), "=?base64?PT9iYXNlNjQ/Pz0=?=");
    }

    #[test]
    fn only_marked_arguments_are_mirrored() {
        let schema = json!({"properties": {
            "region": {"x-mcp-header": "Region"},
            "absent": {"x-mcp-header": "Absent"},
            "place": {"properties": {"floor": {"x-mcp-header": "Floor"}}},
        }});
        let arguments = json!({"region": "eu", "place": {"floor": 3}, "sender": "a@example.com"});
        let headers = routing(&Subscription::new("alarm", arguments), &schema);
        assert_eq!(headers.len(), 3);
        assert_eq!(headers["mcp-name"], "alarm");
        assert_eq!(headers["mcp-param-region"], "eu");
        assert_eq!(headers["mcp-param-floor"], "3");
    }
}
