use std::path::PathBuf;

use crate::catalog::Catalog;
use crate::config::{ConfigError, Settings, Source};

/// The `--config` flag.
#[derive(clap::Args)]
pub struct ConfigFlag {
    /// The configuration file [default: the built-in orders example]
    #[arg(long, short, value_name = "FILE", env = "MCP_OUTPOST_CONFIG")]
    config: Option<PathBuf>,
}

impl ConfigFlag {
    pub fn source(&self) -> Source {
        self.config.clone().map_or(Source::Example, Source::File)
    }

    pub fn load(&self) -> Result<(Settings, Catalog), ConfigError> {
        let document = self.source().read()?;
        // `env::vars` would panic on any variable that is not Unicode, ours or not.
        let environment = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Ok((document.settings(environment)?, Catalog::load(&document)?))
    }
}
