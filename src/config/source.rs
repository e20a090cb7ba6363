use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use super::layers::layered;
use super::secret_files::Unresolved;
use super::{InternalSettings, Secret, Settings};

/// A mistake in the configuration, with where it is and how to fix it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub String);

/// Where the configuration comes from. It is read again on a reload.
#[derive(Clone, Debug)]
pub enum Source {
    File(PathBuf),
    /// The reference configuration, with paths relative to the working directory.
    Example,
}

/// A configuration as read: TOML, but not yet checked.
#[derive(Debug, Default)]
pub struct Document {
    pub table: toml::Table,
    /// The file that it was read from.
    pub path: Option<PathBuf>,
    /// What its paths are relative to.
    pub directory: PathBuf,
}

/// Variables, by name and value.
pub trait Environment: IntoIterator<Item = (String, String)> {}

impl<T: IntoIterator<Item = (String, String)>> Environment for T {}

impl Source {
    pub const EXAMPLE: &str = include_str!("../../config/mcp-outpost.toml");

    pub fn read(&self) -> Result<Document, ConfigError> {
        match self {
            Self::Example => Document::parse(Self::EXAMPLE, Path::new("")),
            Self::File(path) => {
                let in_file =
                    |problem: String| ConfigError(format!("{}: {problem}", path.display()));
                let text = crate::text::read(path).map_err(|error| in_file(error.to_string()))?;
                let mut document = Document::parse(&text, path.parent().unwrap_or(path))
                    .map_err(|error| in_file(error.0))?;
                document.path = Some(path.clone());
                Ok(document)
            }
        }
    }
}

impl Document {
    pub fn parse(text: &str, directory: &Path) -> Result<Self, ConfigError> {
        // The parser's own message quotes the line, which may hold a key.
        let table = text.parse().map_err(|error: toml::de::Error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text
                .bytes()
                .take(offset)
                .filter(|&byte| byte == b'\n')
                .count()
                + 1;
            let is_pasted = text
                .lines()
                .nth(line - 1)
                .is_some_and(|line| line.contains(['\u{a0}', '“', '”']));
            let hint = if is_pasted {
                "; this line has a no-break space or a curly quote"
            } else {
                ""
            };
            ConfigError(format!("line {line}: {}{hint}", error.message()))
        })?;
        Ok(Self {
            table,
            path: None,
            directory: directory.to_owned(),
        })
    }

    /// Everything but the event types, with `environment` laid over it.
    pub fn settings(&self, environment: impl Environment) -> Result<Settings, ConfigError> {
        self.unresolved(environment, is_setting)?.read_files()
    }

    /// As `settings`, with a made-up value for each secret that is in a file or absent.
    pub fn settings_without_secrets(
        &self,
        environment: impl Environment,
    ) -> Result<Settings, ConfigError> {
        self.unresolved(environment, is_setting)?.without_secrets()
    }

    /// `internal.listen` and `internal.token`, for a client of the server, whose shell may lack its other secrets.
    pub fn internal_settings(
        &self,
        environment: impl Environment,
    ) -> Result<InternalSettings, ConfigError> {
        let keys = ["listen", "token", "token_file"];
        let internal = self.part(environment, "internal", &keys)?.internal;
        internal.check_values()?;
        Ok(internal)
    }

    /// For a client that brings its own token.
    pub fn internal_address(
        &self,
        environment: impl Environment,
    ) -> Result<SocketAddr, ConfigError> {
        let part = self.part(environment, "internal", &["listen"])?;
        Ok(part.internal.listen)
    }

    /// `None` where the server would ignore it.
    pub fn dev_token(&self, environment: impl Environment) -> Result<Option<Secret>, ConfigError> {
        let part = self.part(environment, "auth", &["dev_token", "dev_token_file"])?;
        Ok(part.auth.dev_token)
    }

    fn part(
        &self,
        environment: impl Environment,
        section: &str,
        keys: &[&str],
    ) -> Result<Settings, ConfigError> {
        let unresolved = self.unresolved(environment, |name| name == section)?;
        unresolved.read_only(section, keys)
    }

    fn unresolved(
        &self,
        environment: impl Environment,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Unresolved, ConfigError> {
        let tree = layered(&self.table, environment, is_wanted)?;
        Ok(Unresolved::new(tree, &self.directory))
    }
}

fn is_setting(section: &str) -> bool {
    !["events", super::include::KEY].contains(&section)
}

impl From<config::ConfigError> for ConfigError {
    fn from(error: config::ConfigError) -> Self {
        Self(error.to_string())
    }
}
