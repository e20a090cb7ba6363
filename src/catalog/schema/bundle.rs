//! One schema that stands alone, from a place in a document and all that it refers to.

use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};
use url::Url;

use super::documents::{Documents, Place, base_within};
use super::openapi;
use super::walk::{
    DEFINITIONS, DEFS_PREFIX, REFERENCES, has_member, has_only_pointers, schemas_under,
};
use crate::catalog::{FieldPath, Shape};

/// The validator has these built in.
const META_SCHEMAS: &str = "://json-schema.org/";
const NAMING: [&str; 6] = [
    "$id",
    "id",
    "$anchor",
    "$dynamicAnchor",
    "$recursiveAnchor",
    "$schema",
];

/// Every reference in it is a prefix and the name of a definition.
pub struct Bundle {
    pub root: Value,
    pub definitions: Map<String, Value>,
    /// Whether it says more than the original does when read alone as JSON Schema.
    differs: bool,
}

/// The definitions of many schemas, each copied once however many refer to it.
#[derive(Default)]
pub struct SharedBundle {
    names: Names,
    root: Value,
}

/// The steps that led to a schema which is followed only towards some fields. `None` for one that is copied whole.
type Way<'a> = Option<&'a [String]>;
/// By a definition's address, and its way.
type Names = IndexMap<((Url, String), Option<Vec<String>>), String>;

struct Bundler<'a> {
    documents: &'a mut Documents,
    start: &'a Place,
    prefix: &'a str,
    draft: Option<Value>,
    /// Where there are some, a member that is on the way to none of them is left without a schema.
    fields: Option<&'a [FieldPath]>,
    names: Names,
    pending: Vec<(String, Place, Way<'a>)>,
    definitions: Map<String, Value>,
    differs: bool,
}

#[derive(Clone, Copy)]
struct Context<'a> {
    way: Way<'a>,
    /// Of a member or an item, and not of the value that the copied schema itself describes.
    is_nested: bool,
}

impl Documents {
    /// The schema at a place. A whole document that needs nothing else stays just as it was written.
    ///
    /// With `fields` it may describe those alone, since in a large document everything leads to everything.
    pub fn schema_at(
        &mut self,
        place: &Place,
        fields: Option<&[FieldPath]>,
    ) -> Result<Value, String> {
        let (written, is_whole) = (place.value(), place.pointer.is_empty());
        let is_openapi = |key: &str, value: &Value| {
            (key == "nullable" && *value == true) || key == "discriminator"
        };
        if is_whole && has_only_pointers(written) && !has_member(written, &is_openapi) {
            return Ok(written.clone());
        }
        let bundler = Bundler {
            fields,
            ..Bundler::new(self, place, DEFS_PREFIX)
        };
        let bundle = bundler.finish()?;
        Ok(if is_whole && !bundle.differs {
            written.clone()
        } else {
            bundle.into_schema()
        })
    }
}

impl Bundle {
    /// Of a schema that refers to no file.
    pub fn of_value(schema: Value, prefix: &str) -> Result<Self, String> {
        let mut no_files =
            Documents::new(|path| Err(format!("{} is outside the schema", path.display())));
        let start = Place::inline(schema, Path::new("/schema"))?;
        Bundler::new(&mut no_files, &start, prefix).finish()
    }

    pub fn into_schema(mut self) -> Value {
        if self.root.is_object() && !self.definitions.is_empty() {
            self.root["$defs"] = self.definitions.into();
        }
        self.root
    }
}

impl SharedBundle {
    /// The schema at a place, for `shape_of`.
    pub fn add(&mut self, documents: &mut Documents, place: &Place) -> Result<Value, String> {
        let mut bundler = Bundler::new(documents, place, DEFS_PREFIX);
        let known = self.names.len();
        bundler.names = std::mem::take(&mut self.names);
        if let Value::Object(definitions) = self.root["$defs"].take() {
            bundler.definitions = definitions;
        }
        let schema = bundler.copy_all();
        if schema.is_err() {
            for (_, unfinished) in bundler.names.drain(known..) {
                bundler.definitions.swap_remove(&unfinished);
            }
        }
        (self.names, self.root["$defs"]) = (bundler.names, bundler.definitions.into());
        schema
    }

    pub fn shape_of<'a>(&'a self, schema: &'a Value) -> Shape<'a> {
        Shape::within(&self.root, schema)
    }
}

impl<'a> Bundler<'a> {
    fn new(documents: &'a mut Documents, start: &'a Place, prefix: &'a str) -> Self {
        let places = [start, &start.root()];
        Self {
            draft: (places.iter()).find_map(|place| place.value().get("$schema").cloned()),
            documents,
            start,
            prefix,
            fields: None,
            names: Names::new(),
            pending: Vec::new(),
            definitions: Map::new(),
            differs: false,
        }
    }

    fn finish(mut self) -> Result<Bundle, String> {
        let mut root = self.copy_all()?;
        if let Some((root, draft)) = root.as_object_mut().zip(self.draft) {
            root.shift_insert(0, "$schema".into(), draft);
        }
        Ok(Bundle {
            root,
            definitions: self.definitions,
            differs: self.differs,
        })
    }

    fn copy_all(&mut self) -> Result<Value, String> {
        let (start, way) = (self.start, self.fields.map(|_| &[][..]));
        let root = match self.family_of(start, way) {
            Some(family) => json!({ "anyOf": family }),
            None => self.copy(start, way)?,
        };
        while let Some((name, place, way)) = self.pending.pop() {
            let definition = self.copy(&place, way)?;
            self.definitions.insert(name, definition);
        }
        Ok(root)
    }

    fn copy(&mut self, place: &Place, way: Way<'a>) -> Result<Value, String> {
        let (mut schema, is_nested) = (place.value().clone(), false);
        let context = Context { way, is_nested };
        self.rewrite(&mut schema, place, &place.base(), context)?;
        Ok(schema)
    }

    fn rewrite(
        &mut self,
        schema: &mut Value,
        from: &Place,
        base: &Url,
        context: Context<'a>,
    ) -> Result<(), String> {
        let Some(schema) = schema.as_object_mut() else {
            return Ok(());
        };
        // A discriminator's mapping would lead out of the bundle.
        schema.retain(|key, _| {
            let key = key.as_str();
            !NAMING.contains(&key) && !DEFINITIONS.contains(&key) && key != "discriminator"
        });
        if self.draft.is_none() {
            openapi::modernize(schema);
        }
        for (keyword, value) in schema.iter_mut() {
            for (inner, context) in self.wanted_under(keyword, value, context) {
                let own = base_within(base, inner);
                self.rewrite(inner, from, own.as_ref().unwrap_or(base), context)?;
            }
        }
        for keyword in REFERENCES {
            let reference = schema.get(keyword).and_then(Value::as_str);
            let Some(reference) = reference.filter(|reference| !reference.contains(META_SCHEMAS))
            else {
                continue;
            };
            let target = self.target_of(keyword, reference, from, base)?;
            schema.shift_remove(keyword);
            // A child's own reference to its parent must not lead back to the child.
            let may_be_child = context.is_nested && !schema.contains_key("anyOf");
            let family = may_be_child.then(|| self.family_of(&target, context.way));
            match family.flatten() {
                Some(family) => schema.insert("anyOf".into(), family),
                None => schema.insert("$ref".into(), self.refer(target, context.way)),
            };
        }
        self.differs |= openapi::allow_null(schema);
        Ok(())
    }

    /// Empties the others.
    fn wanted_under<'v>(
        &self,
        keyword: &str,
        value: &'v mut Value,
        outer: Context<'a>,
    ) -> Vec<(&'v mut Value, Context<'a>)> {
        let nests = ["properties", "additionalProperties", "items"].contains(&keyword);
        let inner = |way| Context {
            way,
            is_nested: outer.is_nested || nests,
        };
        let Some(way) = outer.way.filter(|_| keyword == "properties") else {
            // A field may also be a key of a map.
            let way = outer.way.filter(|_| keyword != "additionalProperties");
            let schemas = schemas_under(keyword, value).into_iter();
            return schemas.map(|one| (one, inner(way))).collect();
        };
        let wanted = |(name, member): (&String, &'v mut Value)| {
            let paths = self.fields.into_iter().flatten().map(FieldPath::steps);
            let through =
                paths.filter(|steps| steps.starts_with(way) && steps.get(way.len()) == Some(name));
            let Some(shortest) = through.min_by_key(|steps| steps.len()) else {
                *member = json!({});
                return None;
            };
            let (way, rest) = shortest.split_at(way.len() + 1);
            Some((member, inner(rest.first().map(|_| way))))
        };
        value
            .as_object_mut()
            .into_iter()
            .flatten()
            .filter_map(wanted)
            .collect()
    }

    /// References to a parent's children and to itself, unless it lists them on its own.
    fn family_of(&mut self, parent: &Place, way: Way<'a>) -> Option<Value> {
        let written = parent.value();
        written.get("discriminator")?;
        let children = match written.get("oneOf").or(written.get("anyOf")) {
            Some(_) => return None,
            None => self.documents.children_of(parent),
        };
        children.first()?;
        self.differs = true;
        let members = children.into_iter().map(|(_, child)| child);
        let members = members.chain([parent.clone()]);
        let references = members.map(|one| json!({ "$ref": self.refer(one, way) }));
        Some(Value::from_iter(IndexSet::<Value>::from_iter(references)))
    }

    fn target_of(
        &mut self,
        keyword: &str,
        reference: &str,
        from: &Place,
        base: &Url,
    ) -> Result<Place, String> {
        let target = self.documents.resolve(from, base, reference)?;
        // A dynamic reference prefers the outermost schema that has the same anchor.
        let anchor = |place: &Place| match keyword {
            "$dynamicRef" => place.value().get("$dynamicAnchor").cloned(),
            "$recursiveRef" => place.value().get("$recursiveAnchor").cloned(),
            _ => None,
        };
        let outermost = anchor(&target).and_then(|name| {
            let found = self.start.at(name.as_str().unwrap_or_default()).ok();
            found.filter(|place| anchor(place).as_ref() == Some(&name))
        });
        Ok(outermost.unwrap_or(target))
    }

    fn refer(&mut self, target: Place, way: Way<'a>) -> Value {
        let name = self.name_of(target, way);
        format!("{}{name}", self.prefix).into()
    }

    fn name_of(&mut self, target: Place, way: Way<'a>) -> String {
        let key = (target.address(), way.map(<[_]>::to_vec));
        if let Some(name) = self.names.get(&key) {
            return name.clone();
        }
        let (url, pointer) = &key.0;
        self.differs |= *url != self.start.address().0;
        let last = if pointer.is_empty() {
            url.path()
        } else {
            pointer
        }
        .rsplit('/')
        .next();
        let is_odd = |c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c);
        let mut name = last.unwrap_or_default().replace(is_odd, "_");
        if way.is_some() {
            name.push_str(".part");
        }
        while name.is_empty() || self.definitions.contains_key(&name) {
            name = format!("{name}_{}", self.names.len());
        }
        self.definitions.insert(name.clone(), Value::Null);
        self.pending.push((name.clone(), target, way));
        self.names.insert(key, name.clone());
        name
    }
}
