//! A rule as it is written in the configuration, and in words.

use std::fmt;

use serde_json::{Value, json};

use super::Rule;
use crate::catalog::{Scalar, claim};

const FORMS: &str = r#"write { field = "accountId", claim = "org_id" }, { claim = "roles", has = "admin" }, { field = "visibility", value = "public" }, { all = [...] } or { any = [...] }"#;

impl Rule {
    pub(in crate::catalog) fn parse(json: &Value) -> Result<Self, String> {
        let unknown = || format!("{json} is no audience rule; {FORMS}");
        let members = json.as_object().ok_or_else(unknown)?;
        let mut keys = Vec::from_iter(members.keys().map(String::as_str));
        keys.sort_unstable();
        match (&keys[..], json["claim"].as_str()) {
            (["all"], _) => each("all", &json["all"], Self::parse).map(Self::All),
            (["any"], _) => each("any", &json["any"], Self::parse).map(Self::Any),
            (["claim", "field"], Some(claim)) => {
                let shares = |field: &Value| {
                    Ok(Self::Shares {
                        field: field.as_str().ok_or_else(unknown)?.to_owned().try_into()?,
                        claim: claim.to_owned(),
                    })
                };
                match &json["field"] {
                    fields @ Value::Array(_) => each("field", fields, shares).map(Self::Any),
                    field => shares(field),
                }
            }
            (["field", "value"], _) => Ok(Self::Is {
                field: json["field"].as_str().ok_or_else(unknown)?.to_owned().try_into()?,
                value: claim::value(&json["value"]).and(Scalar::new(&json["value"])).ok_or_else(|| {
                    format!("value takes one string, number or boolean, and not {}; join several with any", json["value"])
                })?,
            }),
            (["claim", "has"], Some(claim))
                if claim::value(&json["has"]).is_some() || json["has"] == "" =>
            {
                Ok(Self::Has {
                    claim: claim.to_owned(),
                    value: json["has"].clone(),
                })
            }
            (["claim", "has"], Some(_)) => Err(format!(
                "has takes one string, number or boolean, and not {}; join several with any or all",
                json["has"]
            )),
            _ => Err(unknown()),
        }
    }

    pub(in crate::catalog) fn to_json(&self) -> Value {
        let each = |rules: &[Self]| Value::from_iter(rules.iter().map(Self::to_json));
        match self {
            Self::Shares { field, claim } => json!({ "field": field, "claim": claim }),
            Self::Has { claim, value } => json!({ "claim": claim, "has": value }),
            Self::Is { field, value } => json!({ "field": field, "value": value }),
            Self::All(rules) => json!({ "all": each(rules) }),
            Self::Any(rules) => json!({ "any": each(rules) }),
        }
    }
}

/// An empty `all` would admit everyone, which must never happen by accident.
fn each(
    key: &str,
    list: &Value,
    parse: impl Fn(&Value) -> Result<Rule, String>,
) -> Result<Vec<Rule>, String> {
    let items = list.as_array().filter(|items| !items.is_empty());
    let items = items.ok_or_else(|| format!("{key} must be a list of at least one; {FORMS}"))?;
    items.iter().map(parse).collect()
}

/// It follows "principals whose".
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rules, word) = match self {
            Self::Shares { field, claim } => return write!(f, "{claim} has the event's {field}"),
            Self::Has { claim, value } => return write!(f, "{claim} has {value}"),
            Self::Is { field, value } => return write!(f, "event's {field} is {}", json!(value)),
            Self::All(rules) => (rules, " and "),
            Self::Any(rules) => (rules, " or "),
        };
        let part = |rule: &Self| match rule {
            Self::All(_) | Self::Any(_) => format!("({rule})"),
            _ => rule.to_string(),
        };
        f.write_str(&Vec::from_iter(rules.iter().map(part)).join(word))
    }
}
