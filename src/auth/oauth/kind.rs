//! Tokens that the issuer signed and that still sign nobody in.

use jsonwebtoken::Header;
use serde_json::{Value, json};

use super::{Claims, find, texts};
use crate::auth::SignInError;

const NOT_AN_ACCESS_TOKEN: &str = "The token is not an access token";
/// Cognito's, introspection's and Keycloak's names for a token's kind.
const KIND_CLAIMS: [&str; 3] = ["token_use", "token_type", "typ"];
const OTHER_KINDS: [&str; 7] = [
    "id",
    "id_token",
    "refresh",
    "refresh_token",
    "offline",
    "logout",
    "dpop",
];
/// How Supabase, Better Auth, Firebase and Cognito's identity pools mark a visitor who has no account.
const ANONYMOUS: [(&str, &str); 4] = [
    ("is_anonymous", "true"),
    ("isAnonymous", "true"),
    ("firebase.sign_in_provider", "anonymous"),
    ("amr", "unauthenticated"),
];

/// RFC 8725 has each other kind of JWT name itself, as `logout+jwt` does.
pub fn check_header(header: &Header) -> Result<(), SignInError> {
    let typ = header.typ.as_deref().unwrap_or_default().to_lowercase();
    let typ = typ.trim_start_matches("application/");
    if typ.ends_with("+jwt") && typ != "at+jwt" {
        let detail = format!("its header's typ is {typ:?}");
        return Err(SignInError::invalid(NOT_AN_ACCESS_TOKEN, detail));
    }
    Ok(())
}

/// ID tokens have the keys and the issuer of access tokens, and a refresh token introspects as active.
pub fn check_is_bearer_access_token(claims: &Claims) -> Result<(), SignInError> {
    if claims.get("cnf").is_some_and(|key| !key.is_null()) {
        return Err(SignInError::invalid(
            "The token is bound to a key, and this server takes only bearer tokens",
            "it has cnf, whose proof we cannot check. Turn off DPoP or mutual TLS for this resource",
        ));
    }
    match sign_of_another_kind(claims) {
        Some(sign) => Err(SignInError::invalid(NOT_AN_ACCESS_TOKEN, sign)),
        None => Ok(()),
    }
}

fn sign_of_another_kind(claims: &Claims) -> Option<String> {
    let text = |name| claims.get(name).and_then(Value::as_str);
    for name in KIND_CLAIMS {
        if let Some(kind) = text(name).filter(|kind| OTHER_KINDS.contains(&&*kind.to_lowercase())) {
            return Some(format!("its {name} is {kind:?}"));
        }
    }
    let first_of = |names: &[&'static str]| {
        let mut names = names.iter().copied();
        names.find(|name| claims.contains_key(*name))
    };
    if let Some(hash) = first_of(&["at_hash", "c_hash"]) {
        return Some(format!("it has {hash}, as an ID token does"));
    }
    // Some access tokens have the signs below too. They also have scopes or, from Entra, `azpacr`.
    if first_of(&["scope", "scp", "azpacr"]).is_some() {
        return None;
    }
    if claims.contains_key("nonce") {
        return Some("it has a nonce and no scope, as an ID token does".into());
    }
    let mut audiences = claims.get("aud").into_iter().flat_map(texts);
    audiences
        .any(|audience| Some(audience) == text("azp"))
        .then(|| "its aud is its own client and it has no scope, as with an ID token".into())
}

pub fn check_is_not_anonymous(claims: &Claims) -> Result<(), SignInError> {
    for (name, mark) in ANONYMOUS {
        if find(claims, name).into_iter().any(|held| says(held, mark)) {
            return Err(SignInError::invalid(
                "The token is an anonymous visitor's. Sign in with an account",
                format!("its {name} is {mark}, and anyone can get such a token"),
            ));
        }
    }
    Ok(())
}

/// Entra gives a guest the `tid` of the tenant that invited them. `acct` is optional, and `idp` names their own provider.
pub fn check_is_not_guest(claims: &Claims) -> Result<(), SignInError> {
    let text = |name| claims.get(name).and_then(Value::as_str);
    let is_entras = |tenant: &&str| text("iss").is_some_and(|issuer| issuer.contains(tenant));
    let Some(tenant) = text("tid").filter(is_entras) else {
        return Ok(());
    };
    let sign = match (claims.get("acct"), text("idp")) {
        (Some(acct), _) if says(acct, "1") => "its acct is 1".into(),
        (None, Some(idp)) if !idp.contains(tenant) => format!("its idp is {}", json!(idp)),
        _ => return Ok(()),
    };
    Err(SignInError::invalid(
        "The token is a guest's, and not a member's",
        format!("{sign}. To let guests count as members, set auth.oauth.allow_guests"),
    ))
}

/// Providers write booleans and numbers as text too.
pub fn says(json: &Value, word: &str) -> bool {
    match json {
        Value::Bool(_) | Value::Number(_) => word.parse::<Value>().is_ok_and(|word| word == *json),
        _ => texts(json).any(|text| text.eq_ignore_ascii_case(word)),
    }
}
