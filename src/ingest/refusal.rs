use std::fmt;

use crate::catalog::Mismatch;

/// Why an event is not accepted.
#[derive(Debug)]
pub struct Refusal {
    pub cause: Cause,
    pub detail: String,
    /// The field at fault, as a JSON Pointer into the event.
    pub pointer: Option<String>,
    /// The event type, as the publisher named it.
    pub name: Option<Box<str>>,
    pub position: Position,
    /// What operators see in place of a pointer and a detail that may hold some of the payload.
    pub(super) redacted: Option<Box<Mismatch>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Malformed,
    UnknownType,
    Invalid,
    TooLarge,
    /// Its id was accepted with other data.
    Conflict,
    /// A new catalog would trim it otherwise, and its whole payload is gone. It may be sent again.
    CatalogChanged,
}

/// Where an event stands among those that came with it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    pub index: Option<usize>,
    pub line: Option<usize>,
}

impl Refusal {
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self {
            cause,
            detail: detail.into(),
            pointer: None,
            name: None,
            position: Position::default(),
            redacted: None,
        }
    }

    pub fn invalid(pointer: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(Cause::Invalid, detail).at(pointer)
    }

    pub fn too_large(detail: String) -> Self {
        Self::new(Cause::TooLarge, detail)
    }

    pub fn not_json(error: &serde_json::Error) -> Self {
        Self::unreadable(format!("not JSON: {error}"), error.line())
    }

    /// `detail` may quote the text.
    pub fn unreadable(detail: String, line: usize) -> Self {
        let redacted = Mismatch {
            pointer: String::new(),
            problem: "not JSON".into(),
        };
        Self {
            position: Position {
                index: None,
                line: Some(line),
            },
            redacted: Some(redacted.into()),
            ..Self::new(Cause::Malformed, detail)
        }
    }

    pub fn at(self, pointer: impl Into<String>) -> Self {
        Self {
            pointer: Some(pointer.into()),
            ..self
        }
    }

    pub fn of_type(self, name: &str) -> Self {
        Self {
            name: Some(name.into()),
            ..self
        }
    }

    pub fn placed(self, position: Position) -> Self {
        Self { position, ..self }
    }
}

impl Cause {
    pub const ALL: [Self; 6] = [
        Self::Malformed,
        Self::UnknownType,
        Self::Invalid,
        Self::TooLarge,
        Self::Conflict,
        Self::CatalogChanged,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::Malformed => "malformed",
            Self::UnknownType => "unknown_type",
            Self::Invalid => "invalid",
            Self::TooLarge => "too_large",
            Self::Conflict => "conflict",
            Self::CatalogChanged => "catalog_changed",
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pointer {
            Some(pointer) => write!(f, "{pointer}: {}", self.detail),
            None => f.write_str(&self.detail),
        }
    }
}
