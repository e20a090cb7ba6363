mod blame;
mod bundle;
mod compact;
mod discriminator;
mod documents;
mod openapi;
mod slim;
mod walk;

use std::collections::HashMap;
use std::sync::OnceLock;

use jsonschema::json::JsonText;
use jsonschema::{PatternOptions, Validator};
use parking_lot::Mutex;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

pub use self::bundle::{Bundle, SharedBundle};
pub use self::documents::{Documents, Place};
pub use self::slim::first_sentence;
pub(super) use self::slim::slim;
use self::walk::DEFS_PREFIX;
use super::shape::Shape;
use crate::protocol::{ids, json};

/// How often a pattern that looks around may go back, for one string. Past that the string does not fit.
const MAX_BACKTRACKS: usize = 2_000;

/// A JSON Schema that fetches nothing, and whose patterns do a bounded amount of work.
///
/// It is kept as text, which takes a tenth of the memory of a parsed value.
#[derive(Debug)]
pub struct Schema {
    text: Box<RawValue>,
    hash: String,
    validator: OnceLock<Result<Validator<JsonText>, String>>,
    /// The answers of `breaks`, by the older schema's hash, since every subscriber asks the same.
    compared: Mutex<HashMap<String, Option<String>>>,
}

/// Where a value breaks its schema. The value is not quoted, since it may be anything.
#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch {
    /// A JSON Pointer.
    pub pointer: String,
    pub problem: String,
}

impl Schema {
    pub fn new(json: &Value) -> Result<Self, String> {
        let text = to_raw_value(json).map_err(|error| error.to_string())?;
        Ok(Self::from_text(text))
    }

    pub fn from_text(text: Box<RawValue>) -> Self {
        Self {
            hash: ids::digest(16, &[text.get().as_bytes()]),
            validator: OnceLock::new(),
            compared: Mutex::default(),
            text,
        }
    }

    pub fn text(&self) -> &RawValue {
        &self.text
    }

    pub fn hash(&self) -> &str {
        &self.hash
    }

    pub fn parse(&self) -> Result<Value, String> {
        serde_json::from_str(self.text.get()).map_err(|error| error.to_string())
    }

    /// As `parse`, with every `$ref` a plain pointer, which is what a `Shape` follows.
    pub fn resolved(&self) -> Result<Value, String> {
        let json = self.parse()?;
        match walk::has_only_pointers(&json) {
            true => Ok(json),
            false => Bundle::of_value(json, DEFS_PREFIX).map(Bundle::into_schema),
        }
    }

    /// Does the work at the first call. The error says how to fix the schema.
    pub fn compile(&self) -> Result<&Validator<JsonText>, String> {
        let compile = || {
            let json = self.parse()?;
            let options = || jsonschema::options_for::<JsonText>().offline();
            // The linear engine never gives up on a long string, so it has every schema that it can take.
            let linear = options().with_pattern_options(PatternOptions::regex());
            let built = linear.build(&json).or_else(|_| {
                let bounded = PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS);
                options().with_pattern_options(bounded).build(&json)
            });
            built.map_err(|error| {
                format!("fix the JSON Schema at #{}: {error}", error.instance_path())
            })
        };
        self.validator
            .get_or_init(compile)
            .as_ref()
            .map_err(String::clone)
    }

    /// How this schema breaks a reader of payloads that `older` describes, if it does.
    pub fn breaks(&self, older: &Self) -> Option<String> {
        if self.hash == older.hash {
            return None;
        }
        let compare = || match (older.resolved(), self.resolved()) {
            (Ok(older), Ok(newer)) => Shape::of(&older).first_break_in(&Shape::of(&newer)),
            (Err(problem), _) | (_, Err(problem)) => Some(problem),
        };
        let mut compared = self.compared.lock();
        compared
            .entry(older.hash.clone())
            .or_insert_with(compare)
            .clone()
    }

    /// The mismatch without the keys that only the payload has, since the keys of a map are data.
    pub fn without_keys(&self, mismatch: &Mismatch) -> Mismatch {
        let is_known = |step: &str| {
            let key = Value::from(step.replace("~1", "/").replace("~0", "~"));
            step.parse::<u8>().is_ok() || self.text.get().contains(&key.to_string())
        };
        let steps = mismatch.pointer.split('/').skip(1);
        let pointer = steps.map(|step| format!("/{}", if is_known(step) { step } else { "*" }));
        let pointer = String::from_iter(pointer);
        let problem = &mismatch.problem;
        let last = mismatch.pointer.rsplit('/').next().unwrap_or_default();
        let names_keys = problem.contains(" unexpected)")
            || (pointer.ends_with('*') && problem.contains(&format!("\"{last}\"")));
        let problem = if names_keys {
            "the schema allows no such field"
        } else {
            problem
        };
        Mismatch {
            pointer,
            problem: problem.into(),
        }
    }

    /// Reads the text in place, which is several times quicker than building its value.
    pub fn check(&self, json: &str) -> Result<(), Mismatch> {
        let document = JsonText::parse(json.as_bytes()).map_err(|error| Mismatch {
            pointer: json::pointer_to_failure(json.as_bytes()),
            problem: format!("holds a value that others could not read: {error}"),
        })?;
        let validator = self.compile().map_err(|problem| Mismatch {
            pointer: String::new(),
            problem,
        })?;
        if validator.is_valid(document.root()) {
            return Ok(());
        }
        let validated = validator.validate(document.root());
        validated.map_err(|error| blame::cause_of(&error))
    }
}
