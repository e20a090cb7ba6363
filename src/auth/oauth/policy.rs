//! What the claims of an access token must say, whether it was a JWT or introspected.

use std::time::Duration;

use serde_json::{Value, json};

use super::audience::Audience;
use super::{Claims, find, kind, texts};
use crate::auth::{Holder, SignInError};
use crate::clock::{Clock, Timestamp};
use crate::config::{OAuthSettings, ServerSettings, TENANT_PLACEHOLDER, Tenants};
use crate::protocol::Identity;

/// The provider's clock may be ahead of ours. Expiry has no such allowance, since a stream ends on it.
const NOT_BEFORE_ALLOWANCE: Duration = Duration::from_mins(1);
pub(super) const INCOMPLETE: &str = "The token lacks iss, aud or exp";
/// Supabase and Clerk let a user write these.
pub const USER_EDITED_CLAIMS: [&str; 2] = ["user_metadata", "unsafe_metadata"];

pub struct Policy {
    settings: OAuthSettings,
    audience: Audience,
    clock: Clock,
}

impl Policy {
    pub fn new(
        settings: &OAuthSettings,
        server: &ServerSettings,
        clock: Clock,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            settings: settings.clone(),
            audience: Audience::new(settings, server)?,
            clock,
        })
    }

    pub fn accept(&self, mut claims: Claims) -> Result<Holder, SignInError> {
        remove_unverified(&mut claims);
        let tenant = self.check_issuer(&claims)?;
        kind::check_is_bearer_access_token(&claims)?;
        kind::check_is_not_anonymous(&claims)?;
        if !self.settings.allow_guests {
            kind::check_is_not_guest(&claims)?;
        }
        self.audience.check(&claims)?;
        let expires_at = Some(self.check_times(&claims)?);
        self.check_scopes(&claims)?;
        let identity = Identity {
            principal: Some(self.principal(&claims, tenant)?.into()),
            claims,
            ..Identity::default()
        };
        Ok(Holder {
            identity: identity.into(),
            expires_at,
        })
    }

    pub fn assume_issuer(&self, claims: &mut Claims) {
        let issuer = issuer_of_tenant(&self.settings.issuer, claims);
        claims.entry("iss").or_insert(issuer.into());
    }

    /// Gives the token's tenant, where the issuer has many.
    fn check_issuer<'a>(&self, claims: &'a Claims) -> Result<Option<&'a str>, SignInError> {
        let lacking = || SignInError::invalid(INCOMPLETE, "it has no iss");
        let named = claims.get("iss").ok_or_else(lacking)?;
        let expected = issuer_of_tenant(&self.settings.issuer, claims);
        if !texts(named).any(|issuer| issuer == expected) {
            return Err(SignInError::invalid(
                "The token is from another issuer",
                format!("its iss is {named}, and auth.oauth.issuer asks for {expected:?}"),
            ));
        }
        let Some(tenants) = &self.settings.tenants else {
            return Ok(None);
        };
        let tid = claims.get("tid").unwrap_or(&Value::Null);
        let tenant = tid
            .as_str()
            .filter(|id| Tenants::is_id(id) && tenants.admit(id));
        tenant.map(Some).ok_or_else(|| {
            SignInError::invalid(
                "The token is from a tenant that is not let in",
                format!("its tid is {tid}, which auth.oauth.tenants does not list"),
            )
        })
    }

    /// By our own clock. Gives the expiry.
    fn check_times(&self, claims: &Claims) -> Result<Timestamp, SignInError> {
        let time = |seconds: &Value| Some(Timestamp((seconds.as_f64()? * 1000.0) as i64));
        let now = self.clock.now();
        let lacking = || SignInError::invalid(INCOMPLETE, "it has no exp that is a number");
        let expires_at = claims.get("exp").and_then(time).ok_or_else(lacking)?;
        if expires_at <= now {
            return Err(expired(expires_at));
        }
        match claims.get("nbf") {
            Some(nbf) if time(nbf).is_none_or(|start| start > now + NOT_BEFORE_ALLOWANCE) => {
                let detail = format!("its nbf is {nbf}, and it is now {}", now.0 / 1000);
                Err(SignInError::invalid("The token is not valid yet", detail))
            }
            _ => Ok(expires_at),
        }
    }

    /// Providers write `scope` or `scp`, as one string or as a list.
    fn check_scopes(&self, claims: &Claims) -> Result<(), SignInError> {
        let written = ["scope", "scp"]
            .into_iter()
            .filter_map(|name| claims.get(name));
        let held = Vec::from_iter(written.flat_map(texts).flat_map(str::split_whitespace));
        let mut required = self.settings.required_scopes().iter();
        match required.find(|scope| !held.contains(&scope.as_str())) {
            Some(scope) => Err(SignInError::InsufficientScope {
                detail: format!(
                    "it holds {}, and not {scope:?}. If tokens spell a scope otherwise than clients ask for it, set auth.oauth.required_scopes",
                    json!(held)
                ),
            }),
            None => Ok(()),
        }
    }

    fn principal(&self, claims: &Claims, tenant: Option<&str>) -> Result<String, SignInError> {
        let usual = okta_user_id(claims).map_or("sub", |_| "uid");
        let name = self.settings.principal_claim.as_deref().unwrap_or(usual);
        let value = match find(claims, name)[..] {
            [Value::String(text)] if !text.is_empty() => Some(text.clone()),
            [Value::Number(number)] if !number.is_f64() => Some(number.to_string()),
            _ => None,
        };
        let principal = value.map(|value| match tenant {
            Some(tenant) => format!("{tenant}:{value}"),
            None => value,
        });
        principal
            .filter(|one| Identity::is_principal(one))
            .ok_or_else(|| {
                let reason = match name {
                    "sub" => "The token has no usable sub",
                    _ => "The token does not name its holder",
                };
                let rule = Identity::PRINCIPAL_RULE;
                SignInError::invalid(reason, format!("its {name} is the principal, and {rule}"))
            })
    }
}

pub fn expired(at: Timestamp) -> SignInError {
    let detail = format!("it ran out at {}", at.to_whole_seconds());
    SignInError::invalid("The token has expired", detail)
}

pub fn issuer_of_tenant(issuer: &str, claims: &Claims) -> String {
    match claims.get("tid").and_then(Value::as_str) {
        Some(tenant) => issuer.replace(TENANT_PLACEHOLDER, tenant),
        None => issuer.to_owned(),
    }
}

/// Okta's `sub` is a login, which can pass to another person. Its `uid` cannot, and always starts so.
pub fn okta_user_id(claims: &Claims) -> Option<&str> {
    let id = claims.get("uid")?.as_str()?;
    id.starts_with("00u").then_some(id)
}

/// What the holder could have typed in must decide nothing, in an audience or in a hook.
fn remove_unverified(claims: &mut Claims) {
    for name in USER_EDITED_CLAIMS {
        claims.shift_remove(name);
    }
    for name in ["email", "phone_number"] {
        let verified = claims.get(&format!("{name}_verified"));
        if verified.is_some_and(|verified| kind::says(verified, "false")) {
            claims.shift_remove(name);
        }
    }
}
