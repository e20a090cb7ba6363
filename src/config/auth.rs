use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use smart_default::SmartDefault;
use url::Url;

use super::{OAuthSettings, Secret};
use crate::clock::DurationText;

/// The principal of `dev_token`.
pub const DEVELOPER: &str = "dev";

#[derive(Clone, Debug, Deserialize, SmartDefault, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AuthSettings {
    pub anonymous: bool,
    pub dev_token: Option<Secret>,
    /// One was configured beside `oauth` or `authenticate_url`.
    #[serde(skip)]
    pub ignores_dev_token: bool,
    pub dev_principal: Option<String>,
    /// `--open`: `dev_principal` signs in anyone, and none of them as the developer.
    #[serde(skip)]
    pub is_open: bool,
    pub authenticate_url: Option<Url>,
    pub claims_url: Option<Url>,
    pub authorize_url: Option<Url>,
    #[default(Duration::from_secs(5))]
    #[serde(with = "humantime_serde")]
    #[schemars(with = "DurationText")]
    pub hook_timeout: Duration,
    pub tokens: Vec<StaticToken>,
    pub oauth: Option<OAuthSettings>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StaticToken {
    pub principal: String,
    pub token: Secret,
    #[serde(default)]
    pub claims: Map<String, Value>,
}

impl AuthSettings {
    /// The first setting that lets in someone other than the developer.
    pub fn real_sign_in(&self) -> Option<&'static str> {
        let settings = [
            ("auth.oauth", self.oauth.is_some()),
            ("auth.authenticate_url", self.authenticate_url.is_some()),
            ("auth.tokens", !self.tokens.is_empty()),
            ("auth.anonymous", self.anonymous),
        ];
        let mut set = settings.into_iter().filter(|(_, is_set)| *is_set);
        set.next().map(|(key, _)| key)
    }

    pub fn has_developer(&self) -> bool {
        self.dev_token.is_some() || (self.dev_principal.is_some() && !self.is_open)
    }
}
