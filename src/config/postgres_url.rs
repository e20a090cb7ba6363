//! A Postgres URL, as `psql` reads it. It may hold a password, so no message quotes a value.

mod options;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use options::Options;

const DEFAULT_SCHEMA: &str = "mcp_outpost";
const DEFAULT_PORT: u16 = 5432;
const MAX_SCHEMA_LENGTH: usize = 63;

#[derive(Clone)]
pub struct PostgresUrl {
    /// One for each host, in order. Never empty.
    pub hosts: Vec<Config>,
    /// Only lower-case letters, digits and underscores, so it is safe to write into SQL.
    pub schema: String,
    pub verify: Verify,
    /// The authorities to trust in place of the system's.
    pub root_certificates: Option<PathBuf>,
    /// `sslcert` and `sslkey`.
    pub client_certificate: Option<[PathBuf; 2]>,
}

/// How much of the server's certificate is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verify {
    Nothing,
    Authority,
    AuthorityAndName,
}

impl FromStr for PostgresUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::read(Options::parse(text, |name| std::env::var(name).ok())?)
    }
}

impl PostgresUrl {
    /// Takes out the options that the driver does not know, and leaves it the rest.
    fn read(mut options: Options) -> Result<Self, String> {
        let schema = schema_name(options.take("schema"))?;
        let (mut mode, mut verify) = ssl_mode(options.take("sslmode").as_deref())?;
        let mut root_certificates = options.take("sslrootcert").map(PathBuf::from);
        // As libpq reads them.
        if root_certificates
            .take_if(|path| path == Path::new("system"))
            .is_some()
        {
            (mode, verify) = (SslMode::Require, Verify::AuthorityAndName);
        } else if root_certificates.is_some() {
            verify = verify.max(Verify::Authority);
        } else if verify == Verify::Authority {
            return Err("needs an sslrootcert for sslmode=verify-ca".into());
        }
        let client_certificate = match (options.take("sslcert"), options.take("sslkey")) {
            (Some(certificate), Some(key)) => Some([certificate.into(), key.into()]),
            (None, None) => None,
            _ => return Err("needs both sslcert and sslkey, or neither".into()),
        };
        let [names, addresses, ports] =
            ["host", "hostaddr", "port"].map(|key| options.take_list(key));
        let mut shared = options.into_config()?;
        shared.ssl_mode(mode);
        Ok(Self {
            hosts: each_host(&shared, &names, &addresses, &ports)?,
            schema,
            verify,
            root_certificates,
            client_certificate,
        })
    }

    pub(super) fn files(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let client = self.client_certificate.iter_mut().flatten();
        self.root_certificates.iter_mut().chain(client)
    }
}

fn each_host(
    shared: &Config,
    names: &[String],
    addresses: &[String],
    ports: &[String],
) -> Result<Vec<Config>, String> {
    let names = if names.is_empty() { addresses } else { names };
    if names.is_empty() || names.iter().any(String::is_empty) {
        return Err("must look like postgres://user:password@host/database".into());
    }
    if ![0, names.len()].contains(&addresses.len()) || ![0, 1, names.len()].contains(&ports.len()) {
        return Err(
            "must have one port or one for each host, and no hostaddr or one for each".into(),
        );
    }
    let host = |(index, name): (usize, &String)| {
        let port = match ports.get(index).or(ports.first()) {
            Some(port) if !port.is_empty() => {
                port.parse().map_err(|_| "has a port that is no number")?
            }
            _ => DEFAULT_PORT,
        };
        let mut config = shared.clone();
        config.host(name).port(port);
        if let Some(address) = addresses.get(index) {
            config.hostaddr(
                address
                    .parse()
                    .map_err(|_| "has a hostaddr that is no IP address")?,
            );
        }
        Ok(config)
    };
    names.iter().enumerate().map(host).collect()
}

fn ssl_mode(word: Option<&str>) -> Result<(SslMode, Verify), &'static str> {
    Ok(match word {
        Some("disable") => (SslMode::Disable, Verify::Nothing),
        None | Some("allow" | "prefer") => (SslMode::Prefer, Verify::Nothing),
        Some("require") => (SslMode::Require, Verify::Nothing),
        Some("verify-ca") => (SslMode::Require, Verify::Authority),
        Some("verify-full") => (SslMode::Require, Verify::AuthorityAndName),
        _ => {
            return Err(
                "must have an sslmode of disable, allow, prefer, require, verify-ca or verify-full",
            );
        }
    })
}

fn schema_name(name: Option<String>) -> Result<String, &'static str> {
    let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
    Some(name.unwrap_or_else(|| DEFAULT_SCHEMA.into()))
        .filter(|name| (1..=MAX_SCHEMA_LENGTH).contains(&name.len()) && name.bytes().all(is_plain))
        .ok_or("must have a schema of 1 to 63 lower-case letters, digits and underscores")
}

/// Where it is, without the credentials.
impl fmt::Display for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = |config: &Config| {
            let host = match config.get_hosts().first() {
                Some(Host::Tcp(host)) => host,
                _ => "",
            };
            format!(
                "{host}:{}",
                config.get_ports().first().unwrap_or(&DEFAULT_PORT)
            )
        };
        let places: Vec<_> = self.hosts.iter().map(place).collect();
        let database = self.hosts.first().and_then(Config::get_dbname);
        write!(
            f,
            "postgres://{}/{}",
            places.join(","),
            database.unwrap_or_default()
        )
    }
}

impl fmt::Debug for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, environment: &[(&str, &str)]) -> Result<PostgresUrl, String> {
        let variable = |name: &str| {
            let found = environment.iter().find(|(known, _)| *known == name);
            found.map(|(_, value)| (*value).to_owned())
        };
        PostgresUrl::read(Options::parse(text, variable)?)
    }

    #[test]
    fn an_option_overrides_the_same_part_of_the_url() {
        for (text, place) in [
            ("postgres://db/app?port=5433", "db:5433/app"),
            (
                "postgres://db:1/app?port=2&host=other&dbname=x",
                "other:2/x",
            ),
            ("postgresql:///app?host=a,b&port=7", "a:7,b:7/app"),
            ("postgres://a:1,[::1],c:3/app", "a:1,::1:5432,c:3/app"),
            ("postgres:///app?hostaddr=127.0.0.1", "127.0.0.1:5432/app"),
            (
                "postgres://db/app?target_session_attrs=primary&sslmode=allow",
                "db:5432/app",
            ),
            (
                "postgres://db/app?keepalives_count=3&gssencmode=disable&",
                "db:5432/app",
            ),
        ] {
            assert_eq!(
                read(text, &[]).unwrap().to_string(),
                format!("postgres://{place}")
            );
        }
    }

    #[test]
    fn the_environment_fills_only_what_the_url_leaves_out() {
        let environment = [
            ("PGPASSWORD", r"it's \ secret"),
            ("PGUSER", "env"),
            ("PGPORT", "6432"),
            ("PGSSLMODE", "verify-full"),
        ];
        let url = read("postgres://u@db/app", &environment).unwrap();
        assert_eq!(url.hosts[0].get_password(), Some(&br"it's \ secret"[..]));
        assert_eq!(
            (url.hosts[0].get_user(), url.hosts[0].get_ports()),
            (Some("u"), &[6432][..])
        );
        assert_eq!(url.verify, Verify::AuthorityAndName);

        let url = read("postgres://u:a+%FF@db:1/app?sslmode=disable", &environment).unwrap();
        assert_eq!(url.hosts[0].get_password(), Some(&b"a+\xff"[..]));
        assert_eq!(
            (url.verify, url.hosts[0].get_ports()),
            (Verify::Nothing, &[1][..])
        );
    }

    #[test]
    fn a_refusal_names_the_option_and_never_a_value() {
        for (options, name) in [
            ("passfile=hunter2", "passfile"),
            ("sslpassword=hunter2", "sslpassword"),
            ("pgbouncer=true", "pgbouncer"),
            ("gssencmode=require", "gssencmode"),
            ("target_session_attrs=standby", "target_session_attrs"),
            ("connect_timeout=hunter2", "connect_timeout"),
            ("sslcert=hunter2", "sslkey"),
            ("port=1,2", "port"),
            ("password=x&hunter2=y", "%26"),
        ] {
            let refusal = read(&format!("postgres://db/app?{options}"), &[]).unwrap_err();
            assert!(
                refusal.contains(name) && !refusal.contains("hunter2"),
                "{refusal}"
            );
        }
    }
}
