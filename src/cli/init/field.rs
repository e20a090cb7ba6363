//! The fields of a payload that a draft can choose from, at any depth.

use std::collections::VecDeque;

use serde_json::Value;

use super::secrets::{is_secret_name, is_secret_value};
use crate::catalog::Words;
use crate::catalog::{FieldPath, Kind, Shape};

/// The nearest come first, so a huge or recursive schema loses only what lies far down.
const MOST_VISITED: usize = 1500;

/// A scalar, a list of scalars, or an object of which the schema names no field.
pub struct Field<'a> {
    pub path: FieldPath,
    /// Of each step of the path.
    pub words: Vec<Words>,
    /// The field's, or in a list its items'.
    pub shape: Shape<'a>,
    pub is_list: bool,
    /// Whether the schema requires the top-level field that it lies in.
    pub is_expected: bool,
    /// Its values in the samples, without nulls.
    pub seen: Vec<&'a Value>,
}

pub struct Fields<'a> {
    pub found: Vec<Field<'a>>,
    pub secrets: Vec<FieldPath>,
    /// Whether these are all that the payload has.
    pub are_all: bool,
}

impl<'a> Fields<'a> {
    pub fn of(schema: &'a Value, samples: &[&'a Value]) -> Self {
        let root = Shape::of(schema);
        let mut fields = Self {
            found: Vec::new(),
            secrets: Vec::new(),
            are_all: true,
        };
        let (mut objects, mut visited) = (VecDeque::from([(Vec::new(), root.clone())]), 0);
        while let Some((parent, object)) = objects.pop_front() {
            for name in object.member_names() {
                visited += 1;
                let steps = [&parent[..], &[name.to_owned()]].concat();
                let path = FieldPath::of(&steps).filter(|_| visited <= MOST_VISITED);
                let Some((path, shape)) = path.and_then(|path| Some((path, object.member(name)?)))
                else {
                    fields.are_all = false;
                    break;
                };
                let field = Field::new(path, shape.clone(), &root, samples);
                if field.is_secret() {
                    fields.secrets.push(field.path);
                } else if shape.member_names().is_empty() {
                    fields.found.push(field);
                } else if field.shape.kinds().has(Kind::String) {
                    // An id that may be expanded to its object stays an id.
                    fields.are_all = false;
                    fields.found.push(field);
                } else {
                    objects.push_back((steps, shape));
                }
            }
        }
        fields
    }
}

impl<'a> Field<'a> {
    fn new(path: FieldPath, shape: Shape<'a>, root: &Shape, samples: &[&'a Value]) -> Self {
        let is_list = shape.kinds().are_among(&[Kind::Array]);
        let mut seen = Vec::new();
        for sample in samples {
            path.any_in(sample, |value| {
                let values = value
                    .as_array()
                    .map_or(std::slice::from_ref(value), Vec::as_slice);
                seen.extend(values.iter().filter(|value| !value.is_null()));
                false
            });
        }
        Self {
            words: path.steps().iter().map(|step| Words::of(step)).collect(),
            shape: if is_list { shape.items() } else { shape },
            is_expected: path
                .steps()
                .first()
                .is_some_and(|first| root.requires(first)),
            is_list,
            seen,
            path,
        }
    }

    pub fn name(&self) -> &Words {
        &self.words[self.words.len() - 1]
    }

    /// The keys that lead to it, without those that only wrap.
    pub fn owners(&self) -> Vec<&Words> {
        let parents = self.words[..self.words.len() - 1].iter();
        parents.filter(|key| !key.only_wraps()).collect()
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.shape.kinds().unexpanded().are_among(&[kind])
    }

    pub fn is_expandable(&self) -> bool {
        self.is(Kind::String) && self.shape.kinds().has(Kind::Object)
    }

    pub fn has_format(&self, name: &str) -> bool {
        self.shape.keyword("format").any(|format| format == name)
    }

    /// Whether there are samples, and each is such a text.
    pub fn is_always(&self, is_such: impl Fn(&str) -> bool) -> bool {
        !self.seen.is_empty()
            && self
                .seen
                .iter()
                .all(|value| value.as_str().is_some_and(&is_such))
    }

    /// It may be an object, and nothing says what that would hold: a sample's `null`, `[]` or `{}`, or a free-form object.
    pub fn is_opaque(&self) -> bool {
        let kinds = self.shape.kinds();
        let may_be_object = kinds.has(Kind::Object) || kinds.besides_null().next().is_none();
        let is_map = |values: &Value| values.as_object().is_some_and(|keys| !keys.is_empty());
        may_be_object
            && self.shape.member_names().is_empty()
            && self.shape.values().is_none()
            && !self.shape.keyword("additionalProperties").any(is_map)
    }

    pub fn longest_seen(&self) -> usize {
        let texts = self.seen.iter().filter_map(|value| value.as_str());
        texts
            .map(|text| text.chars().count())
            .max()
            .unwrap_or_default()
    }

    fn is_secret(&self) -> bool {
        let is_marked = self.has_format("password")
            || self.shape.keyword("writeOnly").any(|flag| *flag == true);
        let is_harmless = self.is(Kind::Boolean) || self.shape.values().is_some();
        is_marked
            || (!is_harmless && is_secret_name(self.name(), self.is(Kind::Number)))
            || self
                .seen
                .iter()
                .filter_map(|value| value.as_str())
                .any(is_secret_value)
    }
}
