use std::path::PathBuf;

use crate::callback::guarded_client;
use crate::catalog::Catalog;
use crate::config::{
    ConfigError, Document, PostgresUrl, Settings, Source, SourceSettings, StoreUrl,
};
use crate::store::postgres_tls;

/// What `init` writes, and the other commands look for.
pub const USUAL_FILE: &str = "mcp-outpost.toml";

/// The `--config` flag.
#[derive(clap::Args)]
pub struct ConfigFlag {
    /// The configuration file [default: ./mcp-outpost.toml, or without one the built-in orders example]
    #[arg(
        long,
        short,
        value_name = "FILE",
        env = "MCP_OUTPOST_CONFIG",
        global = true
    )]
    config: Option<PathBuf>,
}

impl ConfigFlag {
    pub fn source(&self) -> Source {
        // A broken link counts, or the example would run, open to all, in place of a file that went missing.
        let usual =
            || Some(PathBuf::from(USUAL_FILE)).filter(|path| path.symlink_metadata().is_ok());
        let file = self.config.clone().or_else(usual);
        file.map_or(Source::Example, Source::File)
    }

    pub fn is_given(&self) -> bool {
        self.config.is_some()
    }
}

/// The flags of the commands that read all of the configuration.
#[derive(clap::Args)]
pub struct SettingsFlags {
    #[command(flatten)]
    config: ConfigFlag,
    /// Let auth.dev_principal sign in anyone, through a tunnel too. For a trial, with events that anyone may see
    #[arg(long)]
    open: bool,
}

impl SettingsFlags {
    pub fn source(&self) -> Source {
        self.config.source()
    }

    pub fn load(&self) -> Result<(Settings, Catalog), ConfigError> {
        let document = self.source().read()?;
        self.complete(document.settings(environment())?, &document)
    }

    pub fn load_without_secrets(&self) -> Result<(Settings, Catalog), ConfigError> {
        let document = self.source().read()?;
        self.complete(document.settings_without_secrets(environment())?, &document)
    }

    fn complete(
        &self,
        mut settings: Settings,
        document: &Document,
    ) -> Result<(Settings, Catalog), ConfigError> {
        settings.auth.is_open = self.open;
        settings.check_dev_principal()?;
        check_authorities(&settings)?;
        let catalog = document.catalog()?;
        settings.check_catalog(&catalog)?;
        Ok((settings, catalog))
    }
}

pub fn environment() -> impl Iterator<Item = (String, String)> {
    // `env::vars` would panic on any variable that is not Unicode, ours or not.
    std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
}

/// A certificate is parsed only when a client is built with it.
fn check_authorities(settings: &Settings) -> Result<(), ConfigError> {
    if settings.callbacks.ca_file.is_some() {
        guarded_client(settings).map_err(|error| ConfigError(format!("{error:#}")))?;
    }
    if let StoreUrl::Postgres(url) = &settings.store.url {
        check_certificates("store.url", url)?;
    }
    for (name, source) in &settings.sources {
        if let SourceSettings::Outbox(outbox) = source {
            check_certificates(&format!("sources.{}.outbox", name.as_str()), &outbox.url)?;
        }
    }
    Ok(())
}

fn check_certificates(key: &str, url: &PostgresUrl) -> Result<(), ConfigError> {
    if url.root_certificates.is_some() || url.client_certificate.is_some() {
        postgres_tls(url).map_err(|error| ConfigError(format!("{key}: {error}")))?;
    }
    Ok(())
}
