//! `store.url`. A Postgres URL may hold a password, so no message quotes any of it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::Deserialize;
use tokio_postgres::config::{Host, SslMode};
use url::form_urlencoded;

const DEFAULT_SCHEMA: &str = "mcp_outpost";
const DEFAULT_PORT: u16 = 5432;
const LONGEST_SCHEMA: usize = 63;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum StoreUrl {
    Sqlite(PathBuf),
    Postgres(Box<PostgresUrl>),
}

#[derive(Clone)]
pub struct PostgresUrl {
    pub connection: tokio_postgres::Config,
    /// Only lower-case letters, digits and underscores, so it is safe to write into SQL.
    pub schema: String,
    pub verify: Verify,
    /// The authorities to trust in place of the system's.
    pub root_certificates: Option<PathBuf>,
}

/// How much of the server's certificate is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verify {
    Nothing,
    Authority,
    AuthorityAndName,
}

impl StoreUrl {
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Sqlite(path) => Some(path),
            Self::Postgres(_) => None,
        }
    }

    pub(super) fn resolve_paths(&mut self, directory: &Path) {
        let path = match self {
            Self::Sqlite(path) => Some(path),
            Self::Postgres(url) => url.root_certificates.as_mut(),
        };
        if let Some(path) = path {
            *path = directory.join(&path);
        }
    }
}

impl TryFrom<String> for StoreUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.starts_with("postgres://") || text.starts_with("postgresql://") {
            return Ok(Self::Postgres(Box::new(text.parse()?)));
        }
        if text.is_empty() || text.contains("://") || text.contains("password=") {
            return Err("must be the path of a SQLite file, or begin with postgres://");
        }
        Ok(Self::Sqlite(text.into()))
    }
}

impl FromStr for PostgresUrl {
    type Err = &'static str;

    /// Takes out the options that the driver does not know, and leaves it the rest.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (before_options, options) = text.split_once('?').unwrap_or((text, ""));
        // Else a part of the password would be taken for the host, which is shown.
        if options.contains('@') || before_options.matches('@').count() > 1 {
            return Err("must have @ written as %40, and ? as %3F, in a password or an option");
        }
        let (mut mode, mut verify) = (SslMode::Prefer, Verify::Nothing);
        let (mut schema, mut root_certificates) = (DEFAULT_SCHEMA.to_owned(), None);
        let mut others = Vec::new();
        for option in options.split('&') {
            let Some((key, value)) = form_urlencoded::parse(option.as_bytes()).next() else {
                continue;
            };
            match &*key {
                "schema" => schema = schema_name(&value)?,
                "sslmode" => (mode, verify) = ssl_mode(&value)?,
                "sslrootcert" => root_certificates = Some(PathBuf::from(&*value)),
                _ => others.push(option),
            }
        }
        // As libpq reads them.
        if root_certificates
            .take_if(|path| path == Path::new("system"))
            .is_some()
        {
            (mode, verify) = (SslMode::Require, Verify::AuthorityAndName);
        } else if root_certificates.is_some() {
            verify = verify.max(Verify::Authority);
        } else if verify == Verify::Authority {
            return Err("needs an sslrootcert for sslmode=verify-ca");
        }
        let mut connection: tokio_postgres::Config =
            format!("{before_options}?{}", others.join("&"))
                .parse()
                .map_err(|_| "has a port or an option that is not understood")?;
        if !text.contains("://") || connection.get_hosts().is_empty() {
            return Err("must look like postgres://user:password@host/database");
        }
        connection.ssl_mode(mode);
        Ok(Self {
            connection,
            schema,
            verify,
            root_certificates,
        })
    }
}

fn ssl_mode(word: &str) -> Result<(SslMode, Verify), &'static str> {
    Ok(match word {
        "disable" => (SslMode::Disable, Verify::Nothing),
        "prefer" => (SslMode::Prefer, Verify::Nothing),
        "require" => (SslMode::Require, Verify::Nothing),
        "verify-ca" => (SslMode::Require, Verify::Authority),
        "verify-full" => (SslMode::Require, Verify::AuthorityAndName),
        _ => {
            return Err(
                "must have an sslmode of disable, prefer, require, verify-ca or verify-full",
            );
        }
    })
}

fn schema_name(name: &str) -> Result<String, &'static str> {
    let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
    ((1..=LONGEST_SCHEMA).contains(&name.len()) && name.bytes().all(is_plain))
        .then(|| name.to_owned())
        .ok_or("must have a schema of 1 to 63 lower-case letters, digits and underscores")
}

impl fmt::Display for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(f),
            Self::Postgres(url) => url.fmt(f),
        }
    }
}

/// Where it is, without the credentials.
impl fmt::Display for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.connection.get_hosts().first() {
            Some(Host::Tcp(host)) => host,
            _ => "",
        };
        let port = self.connection.get_ports().first().unwrap_or(&DEFAULT_PORT);
        let database = self.connection.get_dbname().unwrap_or_default();
        write!(f, "postgres://{host}:{port}/{database}")
    }
}

impl fmt::Debug for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
