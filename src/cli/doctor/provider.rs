//! The checks of the identity provider.

use url::Url;

use super::claims;
use super::finding::{Finding, Status};
use crate::auth::{Introspection, KeySet, ServerMetadata};
use crate::catalog::Catalog;
use crate::config::{OAuthSettings, OneOrMore, Settings, TENANT_PLACEHOLDER};
use crate::protocol::ids;
use crate::words::counted;

/// Supabase's `aud`, which is no client's id.
const SUPABASE_AUDIENCE: &str = "authenticated";

pub async fn examine(settings: &Settings, catalog: &Catalog) -> anyhow::Result<Vec<Finding>> {
    let auth = &settings.auth;
    let Some(oauth) = &auth.oauth else {
        return Ok(Vec::new());
    };
    let mut findings = keys(oauth).await;
    // What keeps us from the keys would be reported again for each server.
    if findings.iter().all(|one| one.status != Status::Failed) {
        findings.extend(authorization_servers(oauth, catalog).await);
    }
    findings.extend(id_tokens(oauth));
    findings.extend(entra_scopes(oauth, settings.server.resource.as_deref()));
    findings.extend(claims::examine(auth, oauth, catalog));
    if let Some(introspection) = Introspection::new(auth)? {
        findings.push(try_out(&introspection).await);
    }
    Ok(findings)
}

async fn keys(oauth: &OAuthSettings) -> Vec<Finding> {
    // A provider of opaque tokens need have no keys.
    let without_keys = match oauth.introspection {
        Some(_) => Status::Warning,
        None => Status::Failed,
    };
    let keys = match KeySet::fetch(oauth).await {
        Ok(keys) => keys,
        Err(error) => {
            let remedy = "Make auth.oauth.issuer exactly the iss of your tokens. Without discovery, set its jwks_url";
            return vec![
                without_keys
                    .of("issuer", format!("{error:#}"))
                    .remedy(remedy),
            ];
        }
    };
    let status = if keys.usable.is_empty() {
        without_keys
    } else {
        Status::Ok
    };
    let usable = counted(keys.usable.len(), "signing key");
    let mut findings = vec![status.of(
        "issuer",
        format!("{} publishes {usable} that we can use", oauth.issuer),
    )];
    findings.extend(keys.unusable.iter().map(|key| {
        let detail = format!("tokens under the key {key} are refused");
        Status::Warning
            .of("issuer's key", detail)
            .remedy(KeySet::SUPPORTED)
    }));
    findings
}

/// Looks each up as a client does.
async fn authorization_servers(oauth: &OAuthSettings, catalog: &Catalog) -> Vec<Finding> {
    let (check, servers) = ("sign-in", oauth.authorization_servers());
    let set_it = "Set auth.oauth.authorization_server to the issuer in the metadata of the server where users sign in";
    if servers.is_empty() {
        let detail = "auth.oauth.issuer is no URL, so clients are not told where to sign in";
        return vec![Status::Warning.of(check, detail).remedy(set_it)];
    }
    let mut findings = Vec::new();
    for server in servers {
        let metadata = match ServerMetadata::fetch(&server).await {
            Ok(metadata) => metadata,
            Err(error) => {
                // An issuer with no discovery can still serve clients that are handed their tokens.
                let status = match oauth.tenants {
                    Some(_) => Status::Failed,
                    None => Status::Warning,
                };
                let detail = format!("clients cannot look up {server}: {error:#}");
                findings.push(status.of(check, detail).remedy(set_it));
                continue;
            }
        };
        let name = &metadata.issuer;
        findings.push(if *name == server {
            Status::Ok.of(check, format!("clients sign in at {server}"))
        } else {
            let remedy = match name.contains(TENANT_PLACEHOLDER) {
                true => "List the tenants' ids in auth.oauth.tenants, and remove auth.oauth.authorization_server",
                false => set_it,
            };
            let detail = format!("{server} calls itself {name:?}, so MCP clients refuse it");
            Status::Failed.of(check, detail).remedy(remedy)
        });
        findings.extend(claims::of_clerks_sessions(&metadata, catalog));
    }
    findings
}

/// An ID token's `aud` is a client's id, and it need have no other sign of what it is.
fn id_tokens(oauth: &OAuthSettings) -> Option<Finding> {
    let OneOrMore(audiences) = oauth.audience.as_ref()?;
    let may_be_a_client = |one: &&String| Url::parse(one).is_err() && *one != SUPABASE_AUDIENCE;
    let client = audiences.iter().find(may_be_a_client)?;
    let is_aud_enough = oauth.audience_claims() == ["aud"] && oauth.required_scopes().is_empty();
    is_aud_enough.then(|| {
        let detail = format!("the audience {client:?} is no URI and no scope is required, so a client of that id could sign in with ID tokens");
        let remedy = "Set auth.oauth.scopes, or have tokens issued for server.public_url and remove auth.oauth.audience";
        Status::Failed.of("audience", detail).remedy(remedy)
    })
}

/// Clients send `resource=public_url`, which Entra refuses beside a scope of another URI.
fn entra_scopes(oauth: &OAuthSettings, resource: Option<&str>) -> Option<Finding> {
    let is_entra =
        oauth.tenants.is_some() || (oauth.issuer).starts_with("https://login.microsoftonline.com/");
    let under_us = format!("{}/", resource?.trim_end_matches('/'));
    let is_foreign = |scope: &&String| scope.contains("://") && !scope.starts_with(&under_us);
    let scope = oauth.scopes.iter().find(is_foreign).filter(|_| is_entra)?;
    let detail = format!("Entra refuses clients that ask for {scope:?} (AADSTS9010010)");
    let remedy = format!(
        "Make server.public_url the Application ID URI, and write auth.oauth.scopes as \"{under_us}NAME\""
    );
    Some(Status::Failed.of("scopes", detail).remedy(remedy))
}

async fn try_out(introspection: &Introspection) -> Finding {
    let check = "introspection";
    match introspection.claims_of(&ids::random()).await {
        Ok(None) => Status::Ok.of(check, "the provider takes our client's credentials"),
        Ok(Some(_)) => Status::Failed
            .of(check, "the provider calls a made-up token active")
            .remedy("Point auth.oauth.introspection.url at its introspection endpoint"),
        Err(error) => Status::Failed
            .of(check, format!("{error:#}"))
            .remedy("Check url, client_id and client_secret in auth.oauth.introspection"),
    }
}
