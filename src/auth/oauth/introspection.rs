//! Asking the provider about an opaque token, as in RFC 7662.

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use secrecy::ExposeSecret;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::Claims;
use crate::auth::hook::{self, CLAIMS_BYTES};
use crate::config::{AuthSettings, IntrospectionSettings};

pub struct Introspection {
    settings: IntrospectionSettings,
    http: reqwest::Client,
}

impl Introspection {
    pub fn new(auth: &AuthSettings) -> reqwest::Result<Option<Self>> {
        let Some(settings) = auth
            .oauth
            .as_ref()
            .and_then(|one| one.introspection.clone())
        else {
            return Ok(None);
        };
        let http = hook::client(&settings.url, auth.hook_timeout)?;
        Ok(Some(Self { settings, http }))
    }

    /// `None` when the token is not active.
    pub async fn claims_of(&self, token: &str) -> anyhow::Result<Option<Claims>> {
        let IntrospectionSettings {
            url,
            client_id,
            client_secret,
        } = &self.settings;
        // RFC 6749 has both encoded as in a form before they are joined.
        let encoded = |text: &str| String::from_iter(byte_serialize(text.as_bytes()));
        let form = Serializer::new(String::new())
            .extend_pairs([("token", token), ("token_type_hint", "access_token")])
            .finish();
        let request = (self.http.post(url.clone()))
            .basic_auth(
                encoded(client_id),
                Some(encoded(client_secret.get().expose_secret())),
            )
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(ACCEPT, "application/json");
        let response = request.body(form).send().await;
        let response = response.map_err(reqwest::Error::without_url)?;
        let mut claims = hook::answer(response, CLAIMS_BYTES).await?;
        match claims
            .shift_remove("active")
            .and_then(|active| active.as_bool())
        {
            Some(is_active) => Ok(is_active.then_some(claims)),
            None => anyhow::bail!("its answer does not say whether the token is active"),
        }
    }
}
