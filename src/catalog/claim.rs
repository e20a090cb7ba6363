//! What a caller has under the name of a claim.

use serde_json::Value;

use super::claimed::is_large;
use super::{FieldPath, Scalar};
use crate::protocol::Identity;

/// `name` is a top-level claim if the caller has that, and else a path. An object stands for those of
/// its keys that are switched on. The claim `sub` is the principal.
pub fn values(identity: &Identity, name: &str) -> Box<[Scalar]> {
    let text = |text: &str| Scalar::Text(text.into());
    if name == "sub" {
        return identity.principal.iter().map(|one| text(one)).collect();
    }
    let mut values = Vec::new();
    for found in find(name, |top| identity.claim(top)) {
        match found {
            Value::Array(items) => values.extend(items.iter().filter_map(value)),
            Value::Object(members) => {
                let held = members
                    .iter()
                    .filter(|(key, flag)| !key.is_empty() && is_on(flag));
                values.extend(held.map(|(key, _)| text(key)));
            }
            one => values.extend(value(one)),
        }
    }
    values.into()
}

/// Whether the claim is `wanted`, or a list that holds it.
pub fn has(identity: &Identity, name: &str, wanted: &Value) -> bool {
    let Some(wanted) = value(wanted) else {
        return false;
    };
    let is_wanted = |held: &Scalar| match (held.digits(), wanted.digits()) {
        (None, None) => *held == wanted,
        (held, wanted) => held == wanted,
    };
    held(identity, name).iter().any(is_wanted)
}

/// For an index: if the caller `has` a value, that value's `spelling` is among these.
pub fn spellings(identity: &Identity, name: &str) -> Vec<String> {
    held(identity, name).iter().map(Scalar::spelling).collect()
}

pub fn spelling(json: &Value) -> Option<String> {
    value(json).as_ref().map(Scalar::spelling)
}

/// OAuth writes its list of scopes as one string.
fn held(identity: &Identity, name: &str) -> Vec<Scalar> {
    let mut held = values(identity, name).into_vec();
    if matches!(name, "scope" | "scp") {
        let lists = held.iter().filter_map(|one| match one {
            Scalar::Text(list) => Some(list.split(' ')),
            _ => None,
        });
        let scopes = Vec::from_iter(lists.flatten().map(|one| Scalar::Text(one.into())));
        held.extend(scopes);
    }
    held
}

/// Providers write a role that is not held in all these ways. An empty object is one that is held, with no details.
fn is_on(flag: &Value) -> bool {
    match flag {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !matches!(&*text.to_ascii_lowercase(), "" | "0" | "false" | "no"),
        Value::Array(items) => !items.is_empty(),
        Value::Object(_) => true,
    }
}

/// The JSON at `name`, among claims that `top_level` gives by their names. A path through a list can find several.
pub fn find<'a>(name: &str, top_level: impl Fn(&str) -> Option<&'a Value>) -> Vec<&'a Value> {
    if let Some(whole) = top_level(name) {
        return vec![whole];
    }
    let mut found = Vec::new();
    if let Ok(path) = FieldPath::try_from(name.to_owned()) {
        path.any_under(top_level, |one| {
            found.push(one);
            false
        });
    }
    found
}

/// A null or an empty text names nobody, and neither does a number whose last digits were lost in parsing.
pub fn value(json: &Value) -> Option<Scalar> {
    match json {
        Value::Null => None,
        Value::String(text) if text.is_empty() => None,
        Value::Number(number) if number.is_f64() && is_large(number) => None,
        _ => Scalar::new(json),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_claim_is_a_name_or_else_a_path() {
        let claims = json!({
            "o": { "id": "acme" },
            "a.b": "flat", "a": { "b": "nested", "c": [1, null, 2] },
            "https://example.com/org": "by url",
            "https://example.com/o": { "id": "under a url" },
            "organization": { "acme": { "id": 7 }, "globex": {} },
            "teams": [{ "id": "t1" }, { "id": "t2" }],
            "$odd..name": true,
            "sub": "not the principal",
        });
        let identity = Identity::signed_in("alice", from_value(claims).unwrap()).unwrap();
        for (name, expected) in [
            ("o.id", json!(["acme"])),
            ("a.b", json!(["flat"])),
            ("a.c", json!([1, 2])),
            ("https://example.com/org", json!(["by url"])),
            (r#""https://example.com/o".id"#, json!(["under a url"])),
            ("organization", json!(["acme", "globex"])),
            ("teams.id", json!(["t1", "t2"])),
            ("teams", json!([])),
            ("$odd..name", json!([true])),
            ("o.id.more", json!([])),
            ("sub", json!(["alice"])),
        ] {
            assert_eq!(json!(values(&identity, name)), expected, "{name}");
        }
    }

    #[test]
    fn only_a_scope_is_a_list_of_words_and_a_rounded_number_is_no_value() {
        let claims = json!({ "role": "not admin", "org": 1e20 });
        let identity = Identity::signed_in("alice", from_value(claims).unwrap()).unwrap();
        assert!(!has(&identity, "role", &json!("admin")));
        assert!(values(&identity, "org").is_empty());
    }

    #[test]
    fn the_application_overrides_a_whole_top_level_claim_and_never_the_principal() {
        let claims = json!({ "o": { "id": "acme" }, "role": "admin", "scope": "read write" });
        let mut identity = Identity::signed_in("alice", from_value(claims).unwrap()).unwrap();
        let answer = json!({ "o": { "name": "Acme" }, "role": null, "sub": "bob" });
        identity.application_claims = from_value(answer).unwrap();
        assert!(values(&identity, "o.id").is_empty());
        assert!(!has(&identity, "role", &json!("admin")));
        assert!(has(&identity, "sub", &json!("alice")));
        assert!(has(&identity, "scope", &json!("write")));
        assert!(!has(&identity, "scope", &json!("rite")));
    }
}
