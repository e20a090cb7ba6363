use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use humantime_serde::Serde;
use schemars::JsonSchema;
use serde::Deserialize;
use smart_default::SmartDefault;
use url::Url;

use super::InternalSettings;
use super::allowed::AllowedHost;
use super::rotation::SecretFiles;
use super::{AuthSettings, Secret, SourceName, SourceSettings, StoreUrl};
use crate::catalog::Budget;
use crate::clock::DurationText;
use crate::protocol::Dialect;

const MINUTE: Duration = Duration::from_mins(1);
const HOUR: Duration = Duration::from_hours(1);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub server: ServerSettings,
    pub internal: InternalSettings,
    pub store: StoreSettings,
    pub outpost: OutpostSettings,
    pub retries: RetrySettings,
    pub subscriptions: SubscriptionSettings,
    pub callbacks: CallbackSettings,
    pub auth: AuthSettings,
    pub limits: LimitSettings,
    pub log: LogSettings,
    #[schemars(with = "BTreeMap<String, SourceSettings>")]
    pub sources: BTreeMap<SourceName, SourceSettings>,
    #[serde(skip)]
    pub(super) secret_files: Option<Arc<SecretFiles>>,
    /// The secrets that a start needs, and that were made up here because nothing gives them.
    #[serde(skip)]
    pub absent_secrets: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, SmartDefault, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSettings {
    #[default(SocketAddr::from((Ipv4Addr::LOCALHOST, 8080)))]
    pub listen: SocketAddr,
    pub public_url: Option<Url>,
    /// `public_url` as written. Providers compare it as text, and parsing would add a slash.
    #[serde(skip)]
    pub resource: Option<String>,
    pub upstream: Option<Url>,
    pub upstream_get_events: bool,
    #[schemars(with = "Vec<String>")]
    pub allowed_hosts: Vec<AllowedHost>,
    pub allowed_origins: Vec<Url>,
    pub dialect: DialectSetting,
    pub strict: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DialectSetting {
    #[default]
    Auto,
    Draft,
    Final,
}

impl DialectSetting {
    pub fn fixed(self) -> Option<Dialect> {
        match self {
            Self::Auto => None,
            Self::Draft => Some(Dialect::Draft),
            Self::Final => Some(Dialect::Final),
        }
    }
}

#[derive(Clone, Debug, Deserialize, SmartDefault, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StoreSettings {
    #[default(StoreUrl::Sqlite("mcp-outpost.db".into()))]
    #[schemars(with = "String")]
    pub url: StoreUrl,
    #[default(7 * 24 * HOUR)]
    #[serde(with = "humantime_serde")]
    #[schemars(with = "DurationText")]
    pub retention: Duration,
}

#[derive(Clone, Debug, Deserialize, SmartDefault, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OutpostSettings {
    pub url: Option<Url>,
    pub api_key: Option<Secret>,
    #[default(NonZeroUsize::MIN.saturating_add(31))]
    pub concurrency: NonZeroUsize,
    pub requests_per_minute: Option<NonZeroU32>,
    #[default(true)]
    pub test_delivery: bool,
    pub egress_is_filtered: bool,
}

#[derive(Clone, Debug, Deserialize, SmartDefault, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RetrySettings {
    pub mode: RetryMode,
    #[default([MINUTE / 2, 2 * MINUTE, 10 * MINUTE].map(Serde::from).into())]
    #[schemars(with = "Vec<DurationText>")]
    pub schedule: Vec<Serde<Duration>>,
    #[default(15 * MINUTE)]
    #[serde(with = "humantime_serde")]
    #[schemars(with = "DurationText")]
    pub window: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RetryMode {
    /// Outpost retries every failure, on its own schedule.
    #[default]
    Outpost,
    /// We ask for each retry, and only after a failure that may pass.
    ByStatus,
}

impl RetrySettings {
    pub fn are_left_to_outpost(&self) -> bool {
        self.mode == RetryMode::Outpost
    }

    pub fn delays(&self) -> impl Iterator<Item = Duration> {
        self.schedule.iter().map(|delay| **delay)
    }
}

#[derive(Clone, Debug, Deserialize, SmartDefault, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SubscriptionSettings {
    #[default(HOUR)]
    #[serde(with = "humantime_serde")]
    #[schemars(with = "DurationText")]
    pub default_ttl: Duration,
    #[default(MINUTE)]
    #[serde(with = "humantime_serde")]
    #[schemars(with = "DurationText")]
    pub min_ttl: Duration,
    #[default(24 * HOUR)]
    #[serde(with = "humantime_serde")]
    #[schemars(with = "DurationText")]
    pub max_ttl: Duration,
    #[default(20)]
    pub max_per_principal: usize,
    pub max_per_minute: Option<NonZeroU32>,
    pub budget: Option<Budget>,
    #[default(1000)]
    pub max_anonymous: usize,
    #[default(5 * MINUTE)]
    #[serde(with = "humantime_serde")]
    #[schemars(with = "DurationText")]
    pub rotation_grace: Duration,
    #[default("*/30 * * * * *")]
    pub sweep: String,
}

#[derive(Clone, Debug, Deserialize, SmartDefault, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CallbackSettings {
    pub allow_local: bool,
    #[default(Duration::from_secs(10))]
    #[serde(with = "humantime_serde")]
    #[schemars(with = "DurationText")]
    pub timeout: Duration,
    #[default(24 * HOUR)]
    #[serde(with = "humantime_serde")]
    #[schemars(with = "DurationText")]
    pub verified_for: Duration,
    #[default(count(600))]
    pub challenges_per_minute: NonZeroU32,
    pub ca_file: Option<PathBuf>,
}

/// What one principal may ask of one replica, and the pace that polls are told to keep.
#[derive(Clone, Debug, Deserialize, SmartDefault, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LimitSettings {
    #[default(count(300))]
    pub subscribes_per_minute: NonZeroU32,
    #[default(count(6000))]
    pub polls_per_minute: NonZeroU32,
    #[default(50)]
    pub streams_per_principal: usize,
    /// Of all agents together.
    #[default(count(50_000))]
    pub connections: NonZeroU32,
    #[default(Duration::from_secs(5))]
    #[serde(with = "humantime_serde")]
    #[schemars(with = "DurationText")]
    pub poll_interval: Duration,
    #[default(Duration::from_secs(10))]
    #[serde(with = "humantime_serde")]
    #[schemars(with = "DurationText")]
    pub request_timeout: Duration,
}

#[derive(Clone, Debug, Deserialize, SmartDefault, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LogSettings {
    pub format: LogFormat,
    pub level: LogLevel,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
    Trace,
}

fn count(at_least_one: u32) -> NonZeroU32 {
    NonZeroU32::new(at_least_one).unwrap_or(NonZeroU32::MIN)
}
