use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::rule::Rule;
use super::{Condition, FieldPath};
use crate::protocol::{EventsError, Identity};

/// Who may receive an event type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum Audience {
    Public,
    Authenticated,
    /// Principals whose claims pass it.
    Rule(Rule),
    /// The principals that each publish names.
    Listed,
    /// A draft's. It admits the developer alone.
    Undecided,
}

impl Audience {
    pub const CHOICES: &str =
        r#"write "public", "authenticated", "listed" or { field = "accountId", claim = "org_id" }"#;

    /// What this audience adds to a caller's conditions. Forbidden when no event could be for them.
    pub(super) fn conditions_for(
        &self,
        identity: &Identity,
        array_fields: &[FieldPath],
    ) -> Result<Vec<Condition>, EventsError> {
        if *self != Self::Public && identity.principal.is_none() {
            return Err(EventsError::forbidden("Sign in to receive this event"));
        }
        if *self == Self::Undecided && !identity.is_developer() {
            let reason = "This event's audience is undecided, so only the developer receives it";
            return Err(EventsError::forbidden(reason));
        }
        let Some(rule) = self.rule() else {
            return Ok(Vec::new());
        };
        rule.conditions_for(identity, array_fields)
            .map_err(|lacking| EventsError::forbidden(format!("This event needs {lacking}")))
    }

    /// The fields that it tests, each once.
    pub fn fields(&self) -> Vec<FieldPath> {
        self.rule().map(Rule::fields).unwrap_or_default()
    }

    pub fn rule(&self) -> Option<&Rule> {
        match self {
            Self::Rule(rule) => Some(rule),
            _ => None,
        }
    }
}

impl fmt::Display for Audience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Public => f.write_str("anyone"),
            Self::Authenticated => f.write_str("any principal"),
            Self::Listed => f.write_str("the principals that each publish lists"),
            Self::Undecided => f.write_str("the developer alone, until its audience is decided"),
            Self::Rule(rule) => write!(f, "principals whose {rule}"),
        }
    }
}

impl TryFrom<Value> for Audience {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value.as_str() {
            Some("public") => Ok(Self::Public),
            Some("authenticated") => Ok(Self::Authenticated),
            Some("listed") => Ok(Self::Listed),
            Some("undecided") => Ok(Self::Undecided),
            None if value.is_object() => Rule::parse(&value).map(Self::Rule),
            _ => Err(format!("{value} is no audience; {}", Self::CHOICES)),
        }
    }
}

impl From<Audience> for Value {
    fn from(audience: Audience) -> Self {
        match audience {
            Audience::Public => "public".into(),
            Audience::Authenticated => "authenticated".into(),
            Audience::Listed => "listed".into(),
            Audience::Undecided => "undecided".into(),
            Audience::Rule(rule) => rule.to_json(),
        }
    }
}

impl schemars::JsonSchema for Audience {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Audience".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "anyOf": [
            { "enum": ["public", "authenticated", "listed", "undecided"] },
            {
                "type": "object",
                "additionalProperties": false,
                "properties": {
                    "field": { "type": ["string", "array"] }, "claim": { "type": "string" }, "has": {}, "value": {},
                    "all": { "type": "array" }, "any": { "type": "array" },
                },
            },
        ] })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_audience_says_whom_it_admits_and_a_misspelt_one_lists_the_choices() {
        let by_org = Audience::try_from(json!({ "field": "org", "claim": "org_id" }));
        assert!(by_org.unwrap().to_string().contains("org_id"));
        let mistake = Audience::try_from(json!("everyone")).unwrap_err();
        assert!(mistake.contains(Audience::CHOICES), "{mistake}");
    }
}
