//! Whether a token was issued for this server.

use anyhow::Context;
use serde_json::json;
use url::Url;

use super::policy::INCOMPLETE;
use super::{Claims, find, texts};
use crate::auth::SignInError;
use crate::config::{OAuthSettings, OneOrMore, ServerSettings};

pub struct Audience {
    /// What an `aud` may be.
    resources: Vec<String>,
    /// `auth.oauth.audience`.
    configured: Vec<String>,
    /// Whether a fitting `aud` is enough.
    goes_by_aud: bool,
    /// The other claims of `audience_claim`, such as `client_id`.
    client_claims: Vec<String>,
}

impl Audience {
    pub fn new(settings: &OAuthSettings, server: &ServerSettings) -> anyhow::Result<Self> {
        let url = server.public_url.as_ref();
        let url = url.context("auth.oauth needs server.public_url")?.as_str();
        let spellings = [url, url.trim_end_matches('/')].map(String::from);
        let mut spellings = Vec::from_iter(spellings.into_iter().chain(server.resource.clone()));
        spellings.dedup();

        let names = settings.audience_claims();
        let client_claims = names.iter().filter(|name| **name != "aud");
        let client_claims = Vec::from_iter(client_claims.map(ToString::to_string));
        let (configured, resources) = match &settings.audience {
            None => (spellings.clone(), spellings),
            Some(OneOrMore(given)) if client_claims.is_empty() => (given.clone(), given.clone()),
            // `audience` names clients then, and a client that asks for a resource asks for `public_url`.
            Some(OneOrMore(given)) => (given.clone(), [given.clone(), spellings].concat()),
        };
        Ok(Self {
            resources,
            configured,
            goes_by_aud: names.contains(&"aud"),
            client_claims,
        })
    }

    pub fn check(&self, claims: &Claims) -> Result<(), SignInError> {
        let named = |name: &str| Vec::from_iter(find(claims, name).into_iter().flat_map(texts));
        let clients = Vec::from_iter(self.client_claims.iter().flat_map(|name| named(name)));
        let has_aud = (claims.get("aud")).is_some_and(|aud| {
            !aud.is_null() && (self.client_claims.is_empty() || *aud != json!([]))
        });
        let mut ours = named("aud");
        ours.retain(|aud| self.resources.iter().any(|one| one == aud));
        if has_aud && ours.is_empty() {
            return Err(for_another("aud", &claims["aud"], &self.resources));
        }
        // Beside clients in `audience`, an `aud` that is no URI is a client. A token with nothing else is its ID token.
        let is_for_us = |aud: &&str| {
            self.client_claims.is_empty() || !clients.is_empty() || Url::parse(aud).is_ok()
        };
        let is_our_client = |client: &&str| self.configured.iter().any(|one| one == client);
        if (self.goes_by_aud && ours.iter().any(is_for_us)) || clients.iter().any(is_our_client) {
            return Ok(());
        }
        let names = self.client_claims.join(" or ");
        Err(match (&clients[..], &names[..]) {
            ([], "") => SignInError::invalid(
                INCOMPLETE,
                "it has no aud. If another claim says whom it is for, such as client_id, name that in auth.oauth.audience_claim",
            ),
            ([], _) => SignInError::invalid(
                INCOMPLETE,
                format!("it has no {names}, so it may be an ID token"),
            ),
            _ => for_another(&names, &json!(clients), &self.configured),
        })
    }
}

fn for_another(claim: &str, value: &serde_json::Value, ours: &[String]) -> SignInError {
    SignInError::invalid(
        "The token is for another audience",
        format!(
            "its {claim} is {value}, and auth.oauth.audience allows {}",
            json!(ours)
        ),
    )
}
