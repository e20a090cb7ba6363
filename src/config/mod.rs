//! Settings: one TOML file, overridden by the environment. `config/mcp-outpost.toml` explains each.

mod address;
mod allowed;
mod auth;
mod events;
mod exposure;
mod include;
mod internal;
mod json_schema;
mod layers;
mod oauth;
mod postgres_url;
mod rotation;
mod rules;
mod schema_file;
mod secret;
mod secret_files;
mod secret_keys;
mod settings;
mod source;
mod sources;
mod store_url;

pub use address::{is_loopback, is_tamper_proof, reachable};
pub use auth::{AuthSettings, DEVELOPER};
pub use internal::{InternalSettings, InternalToken, Right};
pub use json_schema::json_schema;
pub use oauth::{IntrospectionSettings, OAuthSettings, OneOrMore, TENANT_PLACEHOLDER, Tenants};
pub use postgres_url::{PostgresUrl, Verify};
pub use schema_file::read_schema_file;
pub use secret::{Rotating, Secret};
pub use settings::*;
pub use source::{ConfigError, Document, Source};
pub use sources::*;
pub use store_url::StoreUrl;
