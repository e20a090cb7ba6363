//! Reading the files of tokens and keys again, so that one can be replaced with no restart.

use std::fmt;
use std::path::PathBuf;

use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use super::secret_files::{Unresolved, read};
use super::secret_keys::SecretKind;
use super::{ConfigError, Secret, Settings, SourceSettings};

pub struct SecretFiles {
    unresolved: Unresolved,
    files: Mutex<Vec<SecretFile>>,
}

pub struct SecretFile {
    key: String,
    kind: SecretKind,
    path: PathBuf,
    /// What it held when it was last usable.
    text: SecretString,
    /// The problem that was last logged, so that each is logged once.
    problem: Option<String>,
}

impl SecretFile {
    pub fn new(key: &str, kind: SecretKind, path: PathBuf, text: String) -> Self {
        Self {
            key: key.to_owned(),
            kind,
            path,
            text: text.into(),
            problem: None,
        }
    }
}

impl SecretFiles {
    pub fn new(unresolved: Unresolved, files: Vec<SecretFile>) -> Self {
        let files = files.into();
        Self { unresolved, files }
    }

    /// The settings with the newest text of one file, if that has changed. It must pass what a start checks.
    fn reread(
        &self,
        files: &[SecretFile],
        file: &SecretFile,
    ) -> Result<Option<(Settings, String)>, ConfigError> {
        let newer = read(&file.key, &file.path)?;
        if newer == file.text.expose_secret() {
            return Ok(None);
        }
        let settings = self.unresolved.resolve(|wanted| {
            let known = files.iter().find(|one| one.key == wanted.key);
            let text = known.map(|one| match one.key == file.key {
                true => &newer,
                false => one.text.expose_secret(),
            });
            Ok(text.map(|text| wanted.kind.value_of(text)))
        })?;
        settings.check()?;
        Ok(Some((settings, newer)))
    }
}

impl Settings {
    /// Where the secret `key` was read from.
    pub fn file_of(&self, key: &str) -> Option<PathBuf> {
        let files = self.secret_files.as_ref()?.files.lock();
        let file = files.iter().find(|file| file.key == key);
        file.map(|file| file.path.clone())
    }

    /// It blocks on the disk. A file that cannot be used leaves its old value in force.
    pub fn reread_secret_files(&self) {
        let Some(secret_files) = &self.secret_files else {
            return;
        };
        let mut files = secret_files.files.lock();
        for index in 0..files.len() {
            // A connection keeps the URL that it was made with.
            if matches!(files[index].kind, SecretKind::Url(_)) {
                continue;
            }
            let outcome = secret_files.reread(&files, &files[index]);
            let file = &mut files[index];
            let logged = file.problem.take();
            match outcome {
                Ok(None) => {}
                Ok(Some((newer, text))) => {
                    self.take_secrets_of(&newer);
                    file.text = text.into();
                    tracing::info!(setting = file.key, "a secret was replaced from its file");
                }
                Err(ConfigError(problem)) => {
                    if logged.as_ref() != Some(&problem) {
                        tracing::warn!(setting = file.key, problem, "a secret keeps its old value");
                    }
                    file.problem = Some(problem);
                }
            }
        }
    }

    /// `newer` is from the same configuration, and so has the same secrets in the same order.
    fn take_secrets_of(&self, newer: &Self) {
        for (own, newer) in self.tokens().zip(newer.tokens()) {
            own.replace_with(newer);
        }
        for pair in self.sources.values().zip(newer.sources.values()) {
            if let (SourceSettings::Webhook(own), SourceSettings::Webhook(newer)) = pair {
                own.keys.replace_with(&newer.keys);
            }
        }
    }

    fn tokens(&self) -> impl Iterator<Item = &Secret> {
        let (internal, auth) = (&self.internal, &self.auth);
        let introspection = auth.oauth.iter().flat_map(|oauth| &oauth.introspection);
        (internal.all_tokens().map(|one| one.secret))
            .chain(&self.outpost.api_key)
            .chain(&auth.dev_token)
            .chain(auth.tokens.iter().map(|entry| &entry.token))
            .chain(introspection.map(|one| &one.client_secret))
    }
}

impl fmt::Debug for SecretFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretFiles").finish_non_exhaustive()
    }
}
