//! Who holds a credential. Nothing is remembered here, so `doctor` can ask as the server does.

use std::sync::Arc;

use axum::http::HeaderValue;
use secrecy::ExposeSecret;

use super::SignInError;
use super::hook::Hook;
use super::oauth::{Introspection, Jwt, OAuth};
use crate::clock::{Clock, Timestamp};
use crate::config::{DEVELOPER, Secret, Settings};
use crate::http::{bearer_token_in, same_secret};
use crate::metrics::Requests;
use crate::protocol::{Entrance, Identity};

#[derive(Clone)]
pub struct Holder {
    pub identity: Arc<Identity>,
    /// When the token runs out.
    pub expires_at: Option<Timestamp>,
}

pub struct Credentials {
    tokens: Vec<(Secret, Arc<Identity>)>,
    oauth: Option<OAuth>,
    /// The settings allow one of these two at most.
    introspection: Option<Introspection>,
    hook: Option<Hook>,
}

const UNKNOWN: &str = "The token is not known";

impl Credentials {
    pub fn new(settings: &Settings, clock: Clock, requests: &Requests) -> anyhow::Result<Self> {
        let auth = &settings.auth;
        let tokens = auth.tokens.iter().map(|entry| {
            let identity = Identity {
                principal: Some(entry.principal.as_str().into()),
                claims: entry.claims.clone(),
                ..Identity::default()
            };
            (entry.token.clone(), Arc::new(identity))
        });
        let developer = auth.dev_token.iter().map(|token| {
            let identity = Identity {
                principal: Some(DEVELOPER.into()),
                entrance: Entrance::Developer,
                ..Identity::default()
            };
            (token.clone(), Arc::new(identity))
        });
        Ok(Self {
            tokens: tokens.chain(developer).collect(),
            oauth: OAuth::new(settings, clock)?,
            introspection: Introspection::new(auth)?,
            hook: Hook::new(
                auth.authenticate_url.as_ref(),
                auth.hook_timeout,
                &requests.authenticate_hook,
            )?,
        })
    }

    /// The holder of one of `auth.tokens`, or of `auth.dev_token`.
    pub fn configured(&self, authorization: &HeaderValue) -> Option<&Arc<Identity>> {
        let token = bearer_token_in(authorization)?;
        // Every entry is compared, so the time taken says nothing about which one matched.
        let matching = (self.tokens.iter())
            .filter(|(known, _)| same_secret(known.get().expose_secret(), token));
        matching.fold(None, |_, (_, identity)| Some(identity))
    }

    /// `None` for a credential that only `ask` can judge.
    pub async fn verify(&self, authorization: &HeaderValue) -> Result<Option<Holder>, SignInError> {
        let can_ask = self.introspection.is_some() || self.hook.is_some();
        if let Some(identity) = self.configured(authorization) {
            return Ok(Some(Holder::for_good(identity.clone())));
        }
        if let Some((token, oauth)) = bearer_token_in(authorization).zip(self.oauth.as_ref()) {
            match Jwt::read(token) {
                Jwt::Readable(header) => return oauth.verify(token, &header).await.map(Some),
                Jwt::SignedWith(algorithm) if !can_ask => {
                    return Err(oauth.unsupported(&algorithm).await);
                }
                Jwt::SignedWith(_) | Jwt::None => {}
            }
        }
        if can_ask {
            return Ok(None);
        }
        let detail = match self.oauth {
            Some(_) => {
                "it is neither in auth.tokens nor a JWT. For opaque tokens, set auth.oauth.introspection"
            }
            None => {
                "it is not in auth.tokens or auth.dev_token, and neither auth.oauth nor auth.authenticate_url is set"
            }
        };
        Err(SignInError::invalid(UNKNOWN, detail))
    }

    /// Asks the provider or the application.
    pub async fn ask(&self, authorization: &HeaderValue) -> Result<Holder, SignInError> {
        let no_answer = |setting: &'static str| {
            move |error| SignInError::unavailable(format!("{setting} gave no answer: {error:#}"))
        };
        if let Some(hook) = &self.hook {
            let holder = hook.who_holds(authorization).await;
            let holder = holder.map_err(no_answer("auth.authenticate_url"))?;
            let refused =
                || SignInError::invalid(UNKNOWN, "auth.authenticate_url answered 401 or 403");
            return Ok(Holder::for_good(holder.ok_or_else(refused)?.into()));
        }
        let provider = self.introspection.as_ref().zip(self.oauth.as_ref());
        let Some(((introspection, oauth), token)) = provider.zip(bearer_token_in(authorization))
        else {
            return Err(SignInError::invalid(UNKNOWN, "it is no bearer token"));
        };
        let claims = introspection.claims_of(token).await;
        let claims = claims.map_err(no_answer("auth.oauth.introspection"))?;
        let detail = "the provider says so. It may have expired, been revoked, or be another's to introspect";
        oauth.accept_introspected(
            claims.ok_or_else(|| SignInError::invalid("The token is not active", detail))?,
        )
    }
}

impl Holder {
    pub(super) fn for_good(identity: Arc<Identity>) -> Self {
        Self {
            identity,
            expires_at: None,
        }
    }
}
