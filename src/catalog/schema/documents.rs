//! The JSON and YAML documents that schemas lie in, and where a `$ref` leads. Nothing is ever fetched.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::protocol::json::pointer_to;

type Reader = fn(&Path) -> Result<Value, String>;

/// Each file is read once, however many schemas name it.
pub struct Documents {
    reader: Reader,
    read: HashMap<Url, Rc<Document>>,
}

struct Document {
    url: Url,
    json: Value,
    /// The pointers of what has an `$id` or an anchor.
    named: OnceCell<HashMap<Url, String>>,
}

/// A value in a document.
#[derive(Clone)]
pub struct Place {
    document: Rc<Document>,
    pub pointer: String,
}

impl Documents {
    pub fn new(reader: Reader) -> Self {
        Self {
            reader,
            read: HashMap::new(),
        }
    }

    pub fn open(&mut self, path: &Path) -> Result<Place, String> {
        let url = file_url(path)?;
        if let Some(known) = self.read.get(&url) {
            return Ok(Place {
                document: known.clone(),
                pointer: String::new(),
            });
        }
        let place = Place::root_of((self.reader)(path)?, url.clone());
        self.read.insert(url, place.document.clone());
        Ok(place)
    }

    /// It is read again if it is needed again.
    pub fn close(&mut self, root: &Place) {
        self.read.remove(&root.document.url);
    }

    /// Where a reference leads that stands at `from`, in a schema whose base URI is `base`.
    pub(super) fn resolve(
        &mut self,
        from: &Place,
        base: &Url,
        reference: &str,
    ) -> Result<Place, String> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let target = match address {
            "" => base.clone(),
            _ => base
                .join(address)
                .map_err(|error| format!("the $ref {reference:?} is no URI: {error}"))?,
        };
        let resource = match from.named(&target) {
            Some(resource) => resource,
            None => self.beside(from, &target, reference)?,
        };
        resource
            .at(fragment)
            .map_err(|problem| format!("cannot follow the $ref {reference:?}: {problem}"))
    }

    /// Where an OpenAPI or AsyncAPI object that may be a reference leads in the end.
    pub fn follow(&mut self, place: Place) -> Result<Place, String> {
        self.follow_while(place, |_| true)
    }

    /// As `follow`, for a schema, where what stands beside a `$ref` counts too.
    pub fn follow_bare(&mut self, place: Place) -> Result<Place, String> {
        self.follow_while(place, |schema| {
            schema.as_object().is_some_and(|keys| keys.len() == 1)
        })
    }

    fn follow_while(
        &mut self,
        mut place: Place,
        may_leave: fn(&Value) -> bool,
    ) -> Result<Place, String> {
        for _ in 0..32 {
            let Some(reference) = place.value()["$ref"]
                .as_str()
                .filter(|_| may_leave(place.value()))
            else {
                return Ok(place);
            };
            place = self.resolve(&place, &place.base(), reference)?;
        }
        Err(format!(
            "the $ref at #{} goes round in a circle",
            place.pointer
        ))
    }

    /// Files lie beside each other as their `$id`s do.
    fn beside(&mut self, from: &Place, target: &Url, reference: &str) -> Result<Place, String> {
        let root = from.root();
        let file = match target.scheme() {
            "file" => Some(target.clone()),
            _ => root
                .base()
                .make_relative(target)
                .and_then(|relative| root.document.url.join(&relative).ok()),
        };
        let path = file.and_then(|file| file.to_file_path().ok());
        match path.filter(|path| path.is_file()) {
            Some(path) => self.open(&path),
            None if target.scheme() == "file" => Err(format!(
                "the $ref {reference:?} names no file; a path is relative to the file that holds it"
            )),
            None => Err(format!(
                "the $ref {reference:?} is never fetched; save that schema beside this one, and name its file"
            )),
        }
    }
}

impl Place {
    /// A schema that is written inside another file, whose references are relative to that.
    pub fn inline(json: Value, file: &Path) -> Result<Self, String> {
        Ok(Self::root_of(json, file_url(file)?))
    }

    fn root_of(json: Value, url: Url) -> Self {
        let document = Document {
            url,
            json,
            named: OnceCell::new(),
        }
        .into();
        Self {
            document,
            pointer: String::new(),
        }
    }

    /// Null where there is none.
    pub fn value(&self) -> &Value {
        self.document
            .json
            .pointer(&self.pointer)
            .unwrap_or(&Value::Null)
    }

    pub fn child(&self, key: &str) -> Self {
        self.with_pointer(format!("{}{}", self.pointer, pointer_to(key)))
    }

    /// The members of an object or the items of an array, each with its key.
    pub fn children(&self) -> Vec<(String, Self)> {
        let keys: Vec<String> = match self.value() {
            Value::Object(members) => members.keys().cloned().collect(),
            Value::Array(items) => (0..items.len()).map(|index| index.to_string()).collect(),
            _ => Vec::new(),
        };
        keys.into_iter()
            .map(|key| (key.clone(), self.child(&key)))
            .collect()
    }

    /// What a URI's fragment names from here: a JSON Pointer or an anchor.
    pub fn at(&self, fragment: &str) -> Result<Self, String> {
        let decoded = percent_decode_str(fragment).decode_utf8_lossy();
        let found = if decoded.is_empty() || decoded.starts_with('/') {
            let place = self.with_pointer(format!("{}{decoded}", self.pointer));
            Some(place).filter(|place| !place.value().is_null())
        } else {
            self.named(&with_anchor(&self.base(), fragment))
        };
        found.ok_or_else(|| format!("there is nothing at #{fragment}"))
    }

    /// The same for the same value, however it was reached.
    pub fn address(&self) -> (Url, String) {
        (self.document.url.clone(), self.pointer.clone())
    }

    pub(super) fn parent(&self) -> Option<Self> {
        Some(self.with_pointer(self.pointer.rsplit_once('/')?.0.into()))
    }

    pub(super) fn root(&self) -> Self {
        self.with_pointer(String::new())
    }

    /// The base URI inside this value.
    pub(super) fn base(&self) -> Url {
        let ends = self
            .pointer
            .match_indices('/')
            .map(|(end, _)| end)
            .chain([self.pointer.len()]);
        let enclosing = ends.filter_map(|end| self.document.json.pointer(&self.pointer[..end]));
        enclosing.fold(self.document.url.clone(), |base, schema| {
            base_within(&base, schema).unwrap_or(base)
        })
    }

    fn with_pointer(&self, pointer: String) -> Self {
        Self {
            document: self.document.clone(),
            pointer,
        }
    }

    fn named(&self, url: &Url) -> Option<Self> {
        let Document {
            url: own,
            json,
            named,
        } = &*self.document;
        if url == own {
            return Some(self.root());
        }
        let named = named.get_or_init(|| {
            let mut named = HashMap::new();
            index(json, own, "", &mut named);
            named
        });
        named
            .get(url)
            .map(|pointer| self.with_pointer(pointer.clone()))
    }
}

/// The base URI that a schema's `$id` sets.
pub(super) fn base_within(outer: &Url, schema: &Value) -> Option<Url> {
    let mut base = outer
        .join(id_of(schema).filter(|id| !id.starts_with('#'))?)
        .ok()?;
    base.set_fragment(None);
    Some(base)
}

fn id_of(schema: &Value) -> Option<&str> {
    // Draft 4 wrote `id`, which elsewhere is just a word.
    let old = || {
        schema.get("id").filter(|id| {
            schema.get("$schema").is_some() || id.as_str().is_some_and(|id| id.starts_with('#'))
        })
    };
    // An OpenAPI document names itself with `$self`.
    let own = schema.get("$id").or(schema.get("$self"));
    own.or_else(old)?.as_str()
}

fn index(json: &Value, outer: &Url, pointer: &str, named: &mut HashMap<Url, String>) {
    let own = base_within(outer, json);
    let base = own.as_ref().unwrap_or(outer);
    let anchors = [
        json["$anchor"].as_str(),
        json["$dynamicAnchor"].as_str(),
        id_of(json).and_then(|id| id.strip_prefix('#')),
    ];
    let anchors = anchors
        .into_iter()
        .flatten()
        .map(|anchor| with_anchor(base, anchor));
    for name in anchors.chain(own.clone()) {
        named.entry(name).or_insert_with(|| pointer.to_owned());
    }
    let members = json
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (pointer_to(key), value));
    let items = json
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, item)| (format!("/{index}"), item));
    for (step, child) in members
        .chain(items)
        .filter(|(_, child)| child.is_object() || child.is_array())
    {
        index(child, base, &format!("{pointer}{step}"), named);
    }
}

fn with_anchor(base: &Url, anchor: &str) -> Url {
    let mut url = base.clone();
    url.set_fragment(Some(anchor));
    url
}

fn file_url(path: &Path) -> Result<Url, String> {
    let absolute = std::path::absolute(path).ok();
    // Parsing it again folds `..` away.
    let url = absolute.and_then(|path| Url::from_file_path(path).ok()?.as_str().parse().ok());
    url.ok_or_else(|| format!("cannot tell where {} is", path.display()))
}
