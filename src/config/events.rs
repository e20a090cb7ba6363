//! From the `[[events]]` of a configuration, and the schema files that they name, to a catalog.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::sources::check_unwrapped;
use super::{ConfigError, Document, read_schema_file};
use crate::catalog::{
    Catalog, CatalogError, Declaration, Documents, FieldPath, Mistake, Place, Schema,
};

/// Each file is read once, however many event types name it.
struct SchemaFiles<'a> {
    /// That of the file whose event types are being read.
    directory: &'a Path,
    read: HashMap<(PathBuf, Option<Vec<FieldPath>>), Arc<Schema>>,
    documents: Documents,
}

impl Document {
    /// With the included files. A mistake names the file, the event, the key and the remedy.
    pub fn catalog(&self) -> Result<Catalog, ConfigError> {
        self.catalog_after(&Catalog::default())
    }

    /// As `catalog`, sharing with `previous` what has not changed.
    pub fn catalog_after(&self, previous: &Catalog) -> Result<Catalog, ConfigError> {
        let included = self.included()?;
        let mut files = SchemaFiles {
            directory: &self.directory,
            read: HashMap::new(),
            documents: Documents::new(read_schema_file),
        };
        let mut declarations = self.declarations(&mut files)?;
        for document in &included {
            files.directory = &document.directory;
            let more = document.declarations(&mut files);
            declarations.extend(more.map_err(|error| in_files([document], error))?);
        }
        if declarations.is_empty() && !self.table.contains_key("events") {
            return Err(ConfigError(
                "no event types are declared: add an [[events]] table".into(),
            ));
        }
        check_unwrapped(&self.table, &declarations)?;
        Catalog::build(declarations, previous).map_err(|error| {
            if included.is_empty() {
                return error.into();
            }
            let all = [self].into_iter().chain(&included);
            in_files(all.filter(|one| one.declares(&error)), &error)
        })
    }

    fn declarations(
        &self,
        files: &mut SchemaFiles,
    ) -> Result<Vec<Declaration<Arc<Schema>>>, ConfigError> {
        let declarations = self.entries()?.iter().zip(1..).map(|(entry, number)| {
            declaration(entry, files).map_err(|mistake| match name_of(entry) {
                Some(name) => mistake.of_event(name),
                None => CatalogError {
                    event: format!("number {number}"),
                    mistake,
                },
            })
        });
        Ok(declarations.collect::<Result<_, _>>()?)
    }

    fn entries(&self) -> Result<&[toml::Value], ConfigError> {
        match self.table.get("events") {
            Some(toml::Value::Array(entries)) => Ok(entries),
            Some(_) => Err(ConfigError(
                "events must be a list: write [[events]], not [events]".into(),
            )),
            None => Ok(&[]),
        }
    }

    fn declares(&self, mistaken: &CatalogError) -> bool {
        let entries = self.entries().unwrap_or_default();
        let mut names = entries.iter().filter_map(name_of);
        names.any(|name| format!("{name:?}") == mistaken.event)
    }
}

fn name_of(entry: &toml::Value) -> Option<&str> {
    entry.get("name")?.as_str()
}

fn in_files<'a>(
    documents: impl IntoIterator<Item = &'a Document>,
    mistake: impl Display,
) -> ConfigError {
    let paths = documents.into_iter().filter_map(|one| one.path.as_ref());
    let paths = Vec::from_iter(paths.map(|path| path.display().to_string()));
    ConfigError(format!("{}: {mistake}", paths.join(" and ")))
}

fn declaration(
    entry: &toml::Value,
    files: &mut SchemaFiles,
) -> Result<Declaration<Arc<Schema>>, Mistake> {
    let mut declared: Declaration<Value> = serde_path_to_error::deserialize(entry.clone())
        .map_err(|error| {
            let key = error.path().to_string();
            let key = if key == "." { "name".into() } else { key };
            Mistake::new(key, error.inner().message())
        })?;
    let mut arguments = declared.arguments.iter();
    if let Some((name, _)) = arguments.find(|(_, one)| one.resolved != Default::default()) {
        return Err(
            Mistake::new("resolved", "is read from the payload schema; remove it")
                .in_argument(name),
        );
    }
    let mut fields = declared.named_fields();
    // `check_unwrapped` looks at it, kept or not.
    fields
        .iter_mut()
        .for_each(|fields| fields.push(FieldPath::top_level("type")));
    let schema = declared.payload_schema.take().map(|given| match given {
        Value::String(file) => files.get(&file, fields),
        inline => files.inline(inline),
    });
    let schema = schema
        .transpose()
        .map_err(|remedy| Mistake::new("payload_schema", remedy))?;
    Ok(declared.with_payload(schema))
}

impl SchemaFiles<'_> {
    /// A file's name, and after a `#` a place in it.
    fn get(
        &mut self,
        reference: &str,
        fields: Option<Vec<FieldPath>>,
    ) -> Result<Arc<Schema>, String> {
        let key = (self.directory.join(reference), fields);
        if let Some(schema) = self.read.get(&key) {
            return Ok(schema.clone());
        }
        let has_place = |_: &_| !self.directory.join(reference).exists();
        let (file, fragment) = reference
            .split_once('#')
            .filter(has_place)
            .unwrap_or((reference, ""));
        let document = self.documents.open(&self.directory.join(file))?;
        let place = document
            .at(fragment)
            .map_err(|problem| format!("in {file}, {problem}"))?;
        let schema = self.schema_at(&place, key.1.as_deref())?;
        // Parsed, it takes ten times the room, and only a place in it would need it again.
        if fragment.is_empty() {
            self.documents.close(&document);
        }
        self.read.insert(key, schema.clone());
        Ok(schema)
    }

    fn inline(&mut self, schema: Value) -> Result<Arc<Schema>, String> {
        let place = Place::inline(schema, &self.directory.join("payload_schema"))?;
        self.schema_at(&place, None)
    }

    fn schema_at(
        &mut self,
        place: &Place,
        fields: Option<&[FieldPath]>,
    ) -> Result<Arc<Schema>, String> {
        Schema::new(&self.documents.schema_at(place, fields)?).map(Arc::new)
    }
}

impl From<CatalogError> for ConfigError {
    fn from(error: CatalogError) -> Self {
        Self(error.to_string())
    }
}
