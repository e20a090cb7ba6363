//! `auth.oauth`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::rules::require;
use super::{ConfigError, is_tamper_proof};

/// In an issuer that serves many tenants, it stands for the token's `tid`.
pub const TENANT_PLACEHOLDER: &str = "{tenantid}";
/// Entra's name for the endpoints that serve every tenant.
const EVERY_TENANT: &str = "common";

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OAuthSettings {
    /// Text, not a `Url`: it is compared with `iss` exactly, and parsing would add a slash.
    pub issuer: String,
    /// Where clients sign in, if that is not `issuer`.
    authorization_server: Option<String>,
    #[schemars(with = "Option<OneOrMore>")]
    pub tenants: Option<Tenants>,
    /// Whether Entra's guests count as members of the tenant that invited them.
    #[serde(default)]
    pub allow_guests: bool,
    /// `server.public_url` when absent.
    pub audience: Option<OneOrMore>,
    audience_claim: Option<OneOrMore>,
    /// When absent, `sub`, or `uid` in Okta's tokens.
    pub principal_claim: Option<String>,
    pub jwks_url: Option<Url>,
    /// What clients are told to ask for.
    #[serde(default)]
    pub scopes: Vec<String>,
    required_scopes: Option<Vec<String>>,
    pub introspection: Option<IntrospectionSettings>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IntrospectionSettings {
    pub url: Url,
    pub client_id: String,
    pub client_secret: super::Secret,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct OneOrMore(pub Vec<String>);

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "OneOrMore")]
pub enum Tenants {
    Any,
    Only(Vec<String>),
}

impl OAuthSettings {
    /// Where clients are told to sign in. They refuse a server whose metadata has another name, as `common` does.
    pub fn authorization_servers(&self) -> Vec<String> {
        match (&self.authorization_server, &self.tenants) {
            (None, Some(Tenants::Only(tenants))) => {
                tenants.iter().map(|one| self.issuer_of(one)).collect()
            }
            (None, _) if !self.issuer.contains("://") => Vec::new(),
            _ => vec![self.key_server()],
        }
    }

    /// Whose metadata says where the keys are.
    pub fn key_server(&self) -> String {
        match (&self.authorization_server, &self.tenants) {
            (Some(server), _) => server.clone(),
            (None, Some(Tenants::Only(tenants))) if tenants.len() == 1 => {
                self.issuer_of(&tenants[0])
            }
            _ => self.issuer_of(EVERY_TENANT),
        }
    }

    /// Entra writes a tenant's id in lower case, and its portal does not always.
    fn issuer_of(&self, tenant: &str) -> String {
        self.issuer
            .replace(TENANT_PLACEHOLDER, &tenant.to_lowercase())
    }

    pub fn audience_claims(&self) -> Vec<&str> {
        match &self.audience_claim {
            Some(OneOrMore(names)) => names.iter().map(String::as_str).collect(),
            None => vec!["aud"],
        }
    }

    pub fn required_scopes(&self) -> &[String] {
        self.required_scopes.as_ref().unwrap_or(&self.scopes)
    }

    pub(super) fn check(&self) -> Result<(), ConfigError> {
        let check = |holds, key, rule| require(holds, &format!("auth.oauth.{key}"), rule);
        let has_placeholder = self.issuer.contains(TENANT_PLACEHOLDER);
        check(
            self.tenants.is_some() || !has_placeholder,
            "tenants",
            r#"is required with {tenantid} in the issuer: list the tenants' ids, or write "any""#,
        )?;
        check(
            self.tenants.is_none() || has_placeholder,
            "issuer",
            "must hold {tenantid} where auth.oauth.tenants is set",
        )?;
        if let Some(Tenants::Only(tenants)) = &self.tenants {
            let are_ids = tenants
                .iter()
                .all(|one| one != "any" && Tenants::is_id(one));
            check(are_ids, "tenants", r#"must be "any", or list tenants' ids"#)?;
        }

        let rule = "must be an https URL, or http on loopback";
        let is_safe = |url: &str| url.parse().is_ok_and(|url| is_tamper_proof(&url));
        let has_keys_elsewhere = self.jwks_url.is_some() || self.authorization_server.is_some();
        let is_bare_name = has_keys_elsewhere && !self.issuer.contains("://");
        check(is_bare_name || is_safe(&self.issuer), "issuer", rule)?;
        let introspection = self.introspection.as_ref().map(|one| one.url.as_str());
        for (key, url) in [
            ("authorization_server", self.authorization_server.as_deref()),
            ("jwks_url", self.jwks_url.as_ref().map(Url::as_str)),
            ("introspection.url", introspection),
        ] {
            check(url.is_none_or(is_safe), key, rule)?;
        }

        let in_scope = |byte: u8| byte.is_ascii_graphic() && byte != b'"' && byte != b'\\';
        let is_scope = |scope: &String| !scope.is_empty() && scope.bytes().all(in_scope);
        for (key, scopes) in [
            ("scopes", &self.scopes[..]),
            ("required_scopes", self.required_scopes()),
        ] {
            let rule = "must list one scope per entry, with no spaces or quotes";
            check(scopes.iter().all(is_scope), key, rule)?;
        }
        let is_named = self.principal_claim.as_deref() != Some("");
        check(is_named, "principal_claim", "must not be empty")
    }
}

impl Tenants {
    /// No id has a colon, so `TID:VALUE` can be read in one way only.
    pub fn is_id(text: &str) -> bool {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        !text.is_empty() && text.bytes().all(is_plain)
    }

    pub fn admit(&self, tenant: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Only(tenants) => tenants.iter().any(|one| one.eq_ignore_ascii_case(tenant)),
        }
    }
}

impl From<OneOrMore> for Tenants {
    fn from(OneOrMore(tenants): OneOrMore) -> Self {
        match tenants == ["any"] {
            true => Self::Any,
            false => Self::Only(tenants),
        }
    }
}

impl TryFrom<Value> for OneOrMore {
    type Error = &'static str;

    fn try_from(json: Value) -> Result<Self, Self::Error> {
        let text = |item: &Value| match item {
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        };
        let texts: Option<Vec<_>> = match &json {
            Value::Array(items) => items.iter().map(text).collect(),
            one => text(one).map(|text| vec![text]),
        };
        let texts = texts.filter(|texts| !texts.is_empty());
        texts
            .map(Self)
            .ok_or("expected a string, or a list of at least one")
    }
}

impl schemars::JsonSchema for OneOrMore {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "OneOrMore".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": ["string", "integer", "array"], "items": { "type": ["string", "integer"] }, "minItems": 1 })
    }
}
