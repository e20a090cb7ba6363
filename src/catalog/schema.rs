use jsonschema::error::ValidationErrorKind;
use jsonschema::{PatternOptions, Validator};
use serde_json::Value;

/// A compiled JSON Schema that fetches nothing, and whose patterns run in linear time.
#[derive(Debug)]
pub struct Schema {
    pub json: Value,
    validator: Validator,
}

/// Where a value breaks its schema. The value is not quoted, since it may be anything.
#[derive(Debug, PartialEq)]
pub struct Mismatch {
    /// A JSON Pointer.
    pub pointer: String,
    pub problem: String,
}

impl Schema {
    pub fn compile(json: Value) -> Result<Self, String> {
        let options = jsonschema::options()
            .offline()
            .with_pattern_options(PatternOptions::regex());
        match options.build(&json) {
            Ok(validator) => Ok(Self { json, validator }),
            Err(error) => Err(format!(
                "mend the JSON Schema at #{}: {error}",
                error.instance_path()
            )),
        }
    }

    pub fn check(&self, value: &Value) -> Result<(), Mismatch> {
        if self.validator.is_valid(value) {
            return Ok(());
        }
        self.validator.validate(value).map_err(|error| {
            let member = match error.kind() {
                ValidationErrorKind::Required { property } => property.as_str(),
                ValidationErrorKind::AdditionalProperties { unexpected } => {
                    unexpected.first().map(String::as_str)
                }
                _ => None,
            };
            let path = error.instance_path();
            let pointer =
                member.map_or_else(|| path.to_string(), |member| path.join(member).to_string());
            Mismatch {
                pointer,
                problem: error.masked().to_string(),
            }
        })
    }
}
