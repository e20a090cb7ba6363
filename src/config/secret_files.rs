//! From the layered settings to typed ones, with each `KEY_file` replaced by what its file holds.

use std::path::{Path, PathBuf};

use config::{Value, ValueKind};

use super::layers::variable_of;
use super::rotation::{SecretFile, SecretFiles};
use super::secret_keys::{SECRET_KEYS, SecretKind, Table, table_of};
use super::{ConfigError, Settings};

/// Settings whose secrets may still be names of files.
#[derive(Clone)]
pub struct Unresolved {
    tree: Value,
    directory: PathBuf,
    ignores_dev_token: bool,
}

/// A secret that the settings do not spell out.
pub struct Wanted<'a> {
    pub key: &'a str,
    pub kind: SecretKind,
    /// `None` for one that is required and absent.
    pub file: Option<PathBuf>,
}

impl Unresolved {
    pub fn new(mut tree: Value, directory: &Path) -> Self {
        let ignores_dev_token = section(&mut tree, "auth").is_some_and(|auth| {
            let supersedes = |key: &String| key == "oauth" || key.starts_with("authenticate_url");
            let before = auth.len();
            if auth.keys().any(supersedes) {
                auth.retain(|key, _| !matches!(&**key, "dev_token" | "dev_token_file"));
            }
            auth.len() < before
        });
        Self {
            tree,
            directory: directory.to_owned(),
            ignores_dev_token,
        }
    }

    pub fn read_files(self) -> Result<Settings, ConfigError> {
        let mut files = Vec::new();
        let mut settings = self.resolve(|Wanted { key, kind, file }| {
            let Some(path) = file else { return Ok(None) };
            let text = read(key, &path)?;
            let value = kind.value_of(&text);
            files.push(SecretFile::new(key, kind, path, text));
            Ok(Some(value))
        })?;
        settings.check()?;
        settings.secret_files = Some(SecretFiles::new(self, files).into());
        Ok(settings)
    }

    pub fn without_secrets(self) -> Result<Settings, ConfigError> {
        let mut absent = Vec::new();
        let mut settings = self.resolve(|wanted| {
            absent.extend(wanted.file.is_none().then(|| wanted.key.to_owned()));
            Ok(Some(wanted.kind.made_up()))
        })?;
        settings.check()?;
        settings.absent_secrets = absent;
        Ok(settings)
    }

    /// These keys of one section, with all else at its default and nothing checked.
    pub fn read_only(mut self, name: &str, keys: &[&str]) -> Result<Settings, ConfigError> {
        if let Some(table) = section(&mut self.tree, name) {
            table.retain(|key, _| keys.contains(&&**key));
        }
        self.resolve(|Wanted { key, kind, file }| {
            let text = file.map(|path| read(key, &path)).transpose()?;
            Ok(text.map(|text| kind.value_of(&text)))
        })
    }

    pub fn resolve(
        &self,
        mut find: impl FnMut(Wanted) -> Result<Option<Value>, ConfigError>,
    ) -> Result<Settings, ConfigError> {
        let mut tree = self.tree.clone();
        for secret in &SECRET_KEYS {
            for (key, table) in secret.places(&mut tree) {
                let file = table.shift_remove(&format!("{}_file", secret.name));
                let file = match (table.get(secret.name), file) {
                    (Some(_), Some(_)) => {
                        let problem = format!("{key} and {key}_file are both set: remove one");
                        return Err(ConfigError(problem));
                    }
                    (Some(written), None) => {
                        refuse_variables(&key, written)?;
                        continue;
                    }
                    (None, None) if !(secret.is_required_by)(table) => continue,
                    (None, None) => None,
                    (None, Some(path)) => Some(self.directory.join(path_in(&key, path)?)),
                };
                let (key, kind) = (&*key, secret.kind);
                let value = find(Wanted { key, kind, file })?;
                table.extend(value.map(|value| (secret.name.to_owned(), value)));
            }
        }
        let resource = section(&mut tree, "server").and_then(|server| server.get("public_url"));
        let resource = resource.map(|written| written.to_string().trim().to_owned());
        let mut settings: Settings = tree.try_deserialize()?;
        settings.server.resource = resource;
        settings.auth.ignores_dev_token = self.ignores_dev_token;
        settings.store.url.resolve_paths(&self.directory);
        for source in settings.sources.values_mut() {
            source.resolve_paths(&self.directory);
        }
        let ca_file = settings.callbacks.ca_file.take();
        settings.callbacks.ca_file = ca_file.map(|path| self.directory.join(path));
        Ok(settings)
    }
}

/// What the file of the secret `key` holds, without the white space around it.
pub fn read(key: &str, path: &Path) -> Result<String, ConfigError> {
    let problem = match crate::text::read(path) {
        Ok(text) if text.trim().is_empty() => "it is empty".to_owned(),
        Ok(text) => return Ok(text.trim().to_owned()),
        Err(error) => error.to_string(),
    };
    let remedy = match key {
        "auth.dev_token" => {
            "Make its folder and write the output of `openssl rand -hex 16` to it, or remove the setting"
        }
        _ => "Put the secret in it, or correct the path",
    };
    let path = path.display();
    Err(ConfigError(format!(
        "{key}_file: cannot use {path}: {problem}. {remedy}"
    )))
}

fn section<'a>(tree: &'a mut Value, name: &str) -> Option<&'a mut Table> {
    table_of(table_of(tree)?.get_mut(name)?)
}

fn path_in(key: &str, value: Value) -> Result<String, ConfigError> {
    let path = value.into_string();
    path.map_err(|_| ConfigError(format!("{key}_file must be the path of one file")))
}

/// Taken as it is, `${TOKEN}` would be a secret that anyone can guess.
fn refuse_variables(key: &str, written: &Value) -> Result<(), ConfigError> {
    match &written.kind {
        ValueKind::Array(items) => items.iter().try_for_each(|one| refuse_variables(key, one)),
        ValueKind::String(text) if has_variable(text) => {
            let environment = match variable_of(key) {
                Some(variable) => format!("set {variable} in the environment to the value itself"),
                None => "set the whole list in the environment".to_owned(),
            };
            Err(ConfigError(format!(
                "{key} names a variable, and those are not expanded: name a file in {key}_file, or {environment}"
            )))
        }
        _ => Ok(()),
    }
}

/// As shells, Compose, Kubernetes, templates and Windows write one.
fn has_variable(text: &str) -> bool {
    let is_name = |name: &str| {
        let is_plain = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
        name.starts_with(|c: char| c.is_ascii_uppercase()) && name.chars().all(is_plain)
    };
    let encloses = |(open, close)| {
        let opened = text.split_once(open);
        opened.is_some_and(|(_, rest)| rest.contains(close))
    };
    let is_bare = |part: &str| {
        let between_percents = || part.strip_prefix('%')?.strip_suffix('%');
        let name = part.strip_prefix('$').or_else(between_percents);
        name.is_some_and(is_name)
    };
    let brackets = [("${", "}"), ("$(", ")"), ("{{", "}}")];
    brackets.into_iter().any(encloses) || text.trim().split([':', '@', '/', '=', '&']).any(is_bare)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_told_from_a_secret_with_a_dollar_sign() {
        let variables = "${TOKEN} ${token:-x} $TOKEN $(TOKEN) %TOKEN% {{.Values.token}} whsec_${KEY} \
            postgres://app:$PG_PASSWORD@db/app postgres://app:${PW}@db/app";
        for text in variables.split_whitespace() {
            assert!(has_variable(text), "{text}");
        }
        for text in "pa$$word $2b$10$abc $9XK a{b}c postgres://app:p%40ss%21@db/app".split(' ') {
            assert!(!has_variable(text), "{text}");
        }
    }
}
