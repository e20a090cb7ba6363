use jsonschema::error::ValidationErrorKind;
use jsonschema::json::JsonText;
use jsonschema::{PatternOptions, Validator};
use serde_json::Value;

/// A compiled JSON Schema that fetches nothing, and whose patterns run in linear time.
#[derive(Debug)]
pub struct Schema {
    pub json: Value,
    validator: Validator<JsonText>,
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
        let options = jsonschema::options_for::<JsonText>()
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

    /// Reads the text in place, which is several times quicker than building its value.
    pub fn check(&self, json: &str) -> Result<(), Mismatch> {
        let document = JsonText::parse(json.as_bytes()).map_err(|error| Mismatch {
            pointer: String::new(),
            problem: format!("holds a value that others could not read: {error}"),
        })?;
        if self.validator.is_valid(document.root()) {
            return Ok(());
        }
        self.validator.validate(document.root()).map_err(|error| {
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
