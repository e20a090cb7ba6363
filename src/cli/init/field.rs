//! The fields of a payload that a draft can choose from, at any depth.

use std::collections::VecDeque;

use serde_json::Value;

use super::outline::Evidence;
use super::secrets::Secrets;
use crate::catalog::{FieldPath, Kind, Shape, Words};

/// The nearest come first, so a huge or recursive schema loses only what lies far down.
const MAX_VISITED: usize = 1500;

/// A scalar, a list of scalars, or an object of which the schema names no field.
#[derive(Clone)]
pub struct Field<'a> {
    pub path: FieldPath,
    /// Of each step of the path.
    pub words: Vec<Words>,
    /// The keys that lead to it, without those that only wrap.
    pub owners: Vec<Words>,
    /// The field's, or in a list its items'.
    pub shape: Shape<'a>,
    pub is_list: bool,
    /// Whether the schema requires the outermost thing that it lies in.
    pub is_expected: bool,
    /// Whether it requires every step of the way, and lets no object on it be null.
    pub is_required: bool,
    /// Its values in the samples, without nulls.
    pub seen: Vec<&'a Value>,
}

pub struct Fields<'a> {
    pub found: Vec<Field<'a>>,
    pub secrets: Vec<FieldPath>,
    /// Whether these are all that the payload has.
    pub are_all: bool,
}

/// An object whose members are still to be visited.
struct Parent<'a> {
    steps: Vec<String>,
    shape: Shape<'a>,
    owners: Vec<Words>,
    /// `None` while it only wraps.
    is_expected: Option<bool>,
    is_required: bool,
}

impl<'a> Fields<'a> {
    pub fn of(evidence: &Evidence<'a>) -> Self {
        let (root, secrets) = (&evidence.shape, Secrets::of(evidence));
        let mut fields = Self {
            found: Vec::new(),
            secrets: Vec::new(),
            are_all: true,
        };
        let top = Parent {
            steps: Vec::new(),
            shape: root.clone(),
            owners: Vec::new(),
            is_expected: None,
            is_required: true,
        };
        let (mut objects, mut visited) = (VecDeque::from([top]), 0);
        while let Some(parent) = objects.pop_front() {
            let names = parent.shape.member_names();
            for &name in &names {
                visited += 1;
                let steps = [&parent.steps[..], &[name.to_owned()]].concat();
                let path = FieldPath::of(&steps).filter(|_| visited <= MAX_VISITED);
                let Some((path, shape)) =
                    path.and_then(|path| Some((path, parent.shape.member(name)?)))
                else {
                    fields.are_all = false;
                    break;
                };
                let field = Field::new(path, shape.clone(), &parent, evidence);
                let members = shape.member_names().len();
                let is_write_only = shape.keyword("writeOnly").any(|flag| *flag == true);
                // Such a page is open to whoever has its address, which holds that secret.
                let is_door = name == "url"
                    && names
                        .iter()
                        .any(|other| Words::of(other).is("client_secret"));
                if is_write_only
                    || is_door
                    || secrets.include(&field, &values_at(&field.path, evidence.examples))
                {
                    fields.secrets.push(field.path);
                } else if members == 0 {
                    fields.found.push(field);
                } else if field.shape.kinds().has(Kind::String) {
                    // An id that may be expanded to its object stays an id.
                    fields.are_all = false;
                    fields.found.push(field);
                } else {
                    let holds_all = parent.owners.is_empty()
                        && names.len() <= 2
                        && (members == 1 || members > 8);
                    let own =
                        Some(field.name().clone()).filter(|key| !key.only_wraps() && !holds_all);

                    // A list may be empty, unless it is all that there is.
                    let is_one =
                        !shape.kinds().has(Kind::Null) && (!field.is_list || own.is_none());
                    objects.push_back(Parent {
                        is_expected: (parent.is_expected)
                            .or(own.as_ref().map(|_| field.is_expected && is_one)),
                        owners: parent.owners.iter().cloned().chain(own).collect(),
                        is_required: field.is_required && is_one,
                        steps,
                        shape,
                    });
                }
            }
        }
        fields
    }
}

/// Without nulls, and of a list its items.
fn values_at<'a>(path: &FieldPath, payloads: &[&'a Value]) -> Vec<&'a Value> {
    let mut seen = Vec::new();
    for payload in payloads {
        path.any_in(payload, |value| {
            let values = value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice);
            seen.extend(values.iter().filter(|value| !value.is_null()));
            false
        });
    }
    seen
}

impl<'a> Field<'a> {
    fn new(path: FieldPath, shape: Shape<'a>, parent: &Parent, evidence: &Evidence<'a>) -> Self {
        let is_list = shape.kinds().are_among(&[Kind::Array]);
        let is_demanded = path
            .steps()
            .last()
            .is_some_and(|last| parent.shape.requires(last));
        Self {
            words: path.steps().iter().map(|step| Words::of(step)).collect(),
            owners: parent.owners.clone(),
            shape: if is_list { shape.items() } else { shape },
            is_expected: parent.is_expected.unwrap_or(is_demanded),
            is_required: parent.is_required && is_demanded,
            is_list,
            seen: values_at(&path, evidence.samples),
            path,
        }
    }

    pub fn name(&self) -> &Words {
        &self.words[self.words.len() - 1]
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.shape.kinds().unexpanded().are_among(&[kind])
    }

    /// Where a thing lives has a plain name, such as `project`, unlike `billing_details`.
    pub fn is_in_a_place(&self) -> bool {
        self.is_expected && self.owners.iter().all(|key| key.0.len() == 1)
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
        may_be_object
            && self.shape.member_names().is_empty()
            && self.shape.values().is_none()
            && self.shape.map_value().is_none()
    }

    pub fn longest_seen(&self) -> usize {
        let texts = self.seen.iter().filter_map(|value| value.as_str());
        texts
            .map(|text| text.chars().count())
            .max()
            .unwrap_or_default()
    }
}
