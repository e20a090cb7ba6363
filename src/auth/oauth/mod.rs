//! Access tokens from the operator's identity provider: JWTs, and opaque ones by introspection.

mod audience;
mod discovery;
mod introspection;
mod jwk;
mod key_set;
mod keys;
mod kind;
mod policy;

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::{AlgorithmFamily, Header, Validation};
use serde_json::{Map, Value};

pub use discovery::ServerMetadata;
pub use introspection::Introspection;
pub use key_set::KeySet;
pub use policy::{USER_EDITED_CLAIMS, expired, okta_user_id};

use super::{Holder, SignInError};
use crate::catalog::claim;
use crate::clock::Clock;
use crate::config::Settings;
use keys::Keys;
use policy::Policy;

type Claims = Map<String, Value>;

pub struct OAuth {
    policy: Policy,
    keys: Arc<Keys>,
}

/// What a token's first part says of it.
pub enum Jwt {
    Readable(Box<Header>),
    /// An algorithm that we cannot check.
    SignedWith(String),
    None,
}

impl Jwt {
    pub fn read(token: &str) -> Self {
        if let Ok(header) = jsonwebtoken::decode_header(token) {
            return Self::Readable(header.into());
        }
        let algorithm = || {
            let header = URL_SAFE_NO_PAD.decode(token.split_once('.')?.0).ok()?;
            let header: Value = serde_json::from_slice(&header).ok()?;
            header["alg"].as_str().map(str::to_owned)
        };
        algorithm().map_or(Self::None, Self::SignedWith)
    }
}

impl OAuth {
    pub fn new(settings: &Settings, clock: Clock) -> anyhow::Result<Option<Self>> {
        let Some(oauth) = &settings.auth.oauth else {
            return Ok(None);
        };
        Ok(Some(Self {
            policy: Policy::new(oauth, &settings.server, clock.clone())?,
            keys: Arc::new(Keys::new(oauth.clone(), clock)),
        }))
    }

    pub async fn verify(&self, token: &str, header: &Header) -> Result<Holder, SignInError> {
        if AlgorithmFamily::Hmac.algorithms().contains(&header.alg) {
            return Err(SignInError::invalid(
                "The token must be signed with an asymmetric algorithm",
                format!("it is signed with {:?}", header.alg),
            ));
        }
        kind::check_header(header)?;
        if let Some(claims) = signed_claims(token, header, &*self.keys.known().await) {
            return self.policy.accept(claims);
        }
        let keys = self.keys.newest(header).await?;
        match signed_claims(token, header, &keys) {
            Some(claims) => self.policy.accept(claims),
            None => Err(keys.refusal_of(header)),
        }
    }

    /// The provider vouches for these itself, so it need not name itself in them.
    pub fn accept_introspected(&self, mut claims: Claims) -> Result<Holder, SignInError> {
        self.policy.assume_issuer(&mut claims);
        self.policy.accept(claims)
    }

    pub async fn unsupported(&self, algorithm: &str) -> SignInError {
        // Fetching them logs those that we cannot use.
        self.keys.known().await;
        SignInError::invalid(
            key_set::UNSUPPORTED,
            format!("it is signed with {algorithm:?}. {}", KeySet::SUPPORTED),
        )
    }
}

/// `None` unless one of the keys signed it.
fn signed_claims(token: &str, header: &Header, keys: &KeySet) -> Option<Claims> {
    // The signature alone, since `Policy` judges the claims of both kinds of token.
    let mut validation = Validation::new(header.alg);
    validation.required_spec_claims.clear();
    (validation.validate_exp, validation.validate_aud) = (false, false);
    keys.fitting(header).find_map(|key| {
        let decoded = jsonwebtoken::decode(token, &key.public, &validation).ok()?;
        Some(decoded.claims).filter(|claims| key.may_sign(claims))
    })
}

fn find<'a>(claims: &'a Claims, name: &str) -> Vec<&'a Value> {
    claim::find(name, |top| claims.get(top))
}

/// A string, or those of a list.
fn texts(json: &Value) -> impl Iterator<Item = &str> {
    let items = json
        .as_array()
        .map_or(std::slice::from_ref(json), Vec::as_slice);
    items.iter().filter_map(Value::as_str)
}
