//! What a JSON Schema says about fields and their types, as far as the catalog's checks need it.

use std::collections::{BTreeSet, HashSet, VecDeque};

use indexmap::IndexSet;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

use super::FieldPath;
use super::kind::{Kind, Kinds};

/// Every subschema that may describe one value, with combinators and `$ref`s to pointers followed.
#[derive(Clone)]
pub struct Shape<'a> {
    root: &'a Value,
    /// Those from which the others were reached.
    outermost: Vec<&'a Value>,
    parts: Vec<&'a Value>,
}

impl<'a> Shape<'a> {
    pub fn of(schema: &'a Value) -> Self {
        Self::within(schema, schema)
    }

    /// Of a schema whose references point into `root`.
    pub(super) fn within(root: &'a Value, schema: &'a Value) -> Self {
        Self::gather(root, vec![schema], &[])
    }

    pub fn kinds(&self) -> Kinds {
        let mut kinds = BTreeSet::new();
        for part in &self.parts {
            let named =
                one_or_many(part.get("type")).filter_map(|name| Kind::deserialize(name).ok());
            let listed = one_or_many(part.get("enum"))
                .chain(part.get("const"))
                .map(Kind::of);
            kinds.extend(named.chain(listed));
        }
        Kinds(kinds)
    }

    /// Its enum, in the schema's order and without null. `None` where other values are allowed too.
    pub fn values(&self) -> Option<Vec<&'a Value>> {
        let values = listed_by_any(self.root, self.outermost.iter().copied(), &mut 512);
        values.filter(|values| !values.is_empty())
    }

    /// The shortest enum of any part, which also holds where another part leaves the value open.
    pub fn narrowest_values(&self) -> Option<Vec<&'a Value>> {
        let each = (self.outermost.iter()).filter_map(|part| listed(self.root, part, &mut 512));
        let each = each.filter(|values| !values.is_empty());
        each.min_by_key(Vec::len)
    }

    /// What any of its parts says under a keyword.
    pub fn keyword(&self, name: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(name))
    }

    pub fn items(&self) -> Self {
        Self::gather(
            self.root,
            self.parts
                .iter()
                .filter_map(|part| part.get("items"))
                .collect(),
            &[],
        )
    }

    /// The field at `path`, or a remedy that lists the fields that do exist.
    pub fn field(&self, path: &[String]) -> Result<Self, String> {
        path.iter().try_fold(self.clone(), |parent, step| {
            parent
                .member(step)
                .or_else(|| parent.map_value())
                .ok_or_else(|| {
                    let known = Vec::from_iter(BTreeSet::from_iter(parent.member_names()));
                    let choice = match known.join(", ") {
                        known if known.is_empty() => known,
                        known => format!(", or use one of: {known}"),
                    };
                    format!("the payload schema has no field {step:?}; add it there{choice}")
                })
        })
    }

    pub fn typed_field(&self, path: &FieldPath) -> Result<Self, String> {
        let field = self.field(path.steps())?;
        if field.kinds().is_unknown() {
            return Err(format!(
                "the payload schema gives {path} no type; add one there"
            ));
        }
        Ok(field)
    }

    pub fn requires(&self, name: &str) -> bool {
        self.through_arrays()
            .iter()
            .any(|part| one_or_many(part.get("required")).any(|key| key == name))
    }

    /// The first field of this shape that `newer` removes or retypes, in words.
    pub fn first_break_in(&self, newer: &Self) -> Option<String> {
        let mut pending = vec![("data".to_owned(), self.clone(), newer.clone())];
        let mut seen = HashSet::new();
        while let Some((path, old, new)) = pending.pop() {
            // A recursive schema comes back to a pair that was compared already.
            if old.parts.is_empty() || !seen.insert((old.addresses(), new.addresses())) {
                continue;
            }
            let (was, is) = (old.kinds(), new.kinds());
            if is.retypes(&was) {
                return Some(format!("{path} was of type {was}, and is of type {is}"));
            }
            pending.push((format!("{path}[]"), old.items(), new.items()));
            for name in BTreeSet::from_iter(old.member_names()) {
                let Some((old, new)) = old.member(name).zip(new.member(name)) else {
                    return Some(format!("{path}.{name} was removed"));
                };
                pending.push((format!("{path}.{name}"), old, new));
            }
        }
        None
    }

    pub fn member(&self, name: &str) -> Option<Self> {
        let found: Vec<_> = self
            .through_arrays()
            .iter()
            .filter_map(|part| part.get("properties")?.get(name))
            .collect();
        (!found.is_empty()).then(|| Self::gather(self.root, found, &[]))
    }

    /// The shallowest first. Where a schema is recursive, they are very many.
    pub fn fields(&self) -> impl Iterator<Item = (FieldPath, Self)> {
        let inside = |steps: &[String], shape: &Self| {
            let member = |name: &str| {
                FieldPath::of(&[steps, &[name.to_owned()]].concat()).zip(shape.member(name))
            };
            Vec::from_iter(shape.member_names().into_iter().filter_map(member))
        };
        let mut pending = VecDeque::from(inside(&[], self));
        std::iter::from_fn(move || {
            let (path, shape) = pending.pop_front()?;
            pending.extend(inside(path.steps(), &shape));
            Some((path, shape))
        })
    }

    /// What a map holds under any key.
    pub fn map_value(&self) -> Option<Self> {
        let parts = self.through_arrays().into_iter();
        let found: Vec<_> = parts
            .filter_map(|part| part.get("additionalProperties"))
            .filter(|schema| schema.as_object().is_some_and(|keys| !keys.is_empty()))
            .collect();
        (!found.is_empty()).then(|| Self::gather(self.root, found, &[]))
    }

    /// In the schema's order.
    pub fn member_names(&self) -> IndexSet<&'a str> {
        let parts = self.through_arrays().into_iter();
        let objects = parts.filter_map(|part| part.get("properties")?.as_object());
        objects
            .flat_map(|members| members.keys().map(String::as_str))
            .collect()
    }

    fn through_arrays(&self) -> Vec<&'a Value> {
        Self::gather(self.root, self.parts.clone(), &["items"]).parts
    }

    fn addresses(&self) -> Vec<*const Value> {
        self.parts.iter().copied().map(std::ptr::from_ref).collect()
    }

    fn gather(root: &'a Value, mut pending: Vec<&'a Value>, also_through: &[&str]) -> Self {
        let (outermost, mut parts, mut seen) = (pending.clone(), Vec::new(), HashSet::new());
        while let Some(part) = pending.pop() {
            if !seen.insert(std::ptr::from_ref(part)) {
                continue;
            }
            parts.push(part);
            pending.extend(referred(root, part));
            for keyword in ["allOf", "anyOf", "oneOf"].iter().chain(also_through) {
                pending.extend(one_or_many(part.get(keyword)));
            }
        }
        Self {
            root,
            outermost,
            parts,
        }
    }
}

fn one_or_many(value: Option<&Value>) -> impl Iterator<Item = &Value> {
    match value {
        Some(Value::Array(values)) => values.iter(),
        Some(one) => std::slice::from_ref(one).iter(),
        None => [].iter(),
    }
}

/// The values that a schema allows besides null, where it lists them all. `fuel` ends a recursive one.
fn listed<'a>(root: &'a Value, schema: &'a Value, fuel: &mut usize) -> Option<Vec<&'a Value>> {
    *fuel = fuel.checked_sub(1)?;
    if let Some(values) = schema.get("enum").or(schema.get("const")) {
        return Some(
            one_or_many(Some(values))
                .filter(|value| !value.is_null())
                .collect(),
        );
    }
    if schema["type"] == "null" {
        return Some(Vec::new());
    }
    let mut all_of = one_or_many(schema.get("allOf")).chain(referred(root, schema));
    all_of
        .find_map(|part| listed(root, part, fuel))
        .or_else(|| {
            let branches = schema.get("anyOf").or(schema.get("oneOf"))?;
            listed_by_any(root, one_or_many(Some(branches)), fuel)
        })
}

fn listed_by_any<'a>(
    root: &'a Value,
    branches: impl Iterator<Item = &'a Value>,
    fuel: &mut usize,
) -> Option<Vec<&'a Value>> {
    let mut values = IndexSet::new();
    for branch in branches {
        values.extend(listed(root, branch, fuel)?);
    }
    Some(Vec::from_iter(values))
}

/// What a schema's `$ref` points at, if it is a pointer into `root`.
pub fn referred<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    let fragment = schema.get("$ref")?.as_str()?.strip_prefix('#')?;
    root.pointer(&percent_decode_str(fragment).decode_utf8().ok()?)
}
