//! Whether the claims that decide who gets what can be trusted to.

use super::finding::{Finding, Status};
use super::token::some_of;
use crate::auth::{ServerMetadata, USER_EDITED_CLAIMS, okta_user_id};
use crate::catalog::{Audience, Catalog, Rule};
use crate::config::{AuthSettings, OAuthSettings, Tenants};
use crate::protocol::Identity;

/// Users choose these, or can be given one that was another's.
const NAMES: [&str; 9] = [
    "name",
    "given_name",
    "family_name",
    "nickname",
    "preferred_username",
    "username",
    "cognito:username",
    "unique_name",
    "upn",
];
/// These pass to other people too. One that is verified may still say whom an event is for.
const ADDRESSES: [&str; 2] = ["email", "phone_number"];
/// In Entra, one tenant's administrator cannot give these the values of another's.
const BOUND_TO_A_TENANT: [&str; 5] = ["tid", "iss", "sub", "oid", "groups"];
/// Anyone can get a token from these.
const OPEN_ISSUERS: [&str; 4] = [
    "accounts.google.com",
    "appleid.apple.com",
    "gitlab.com",
    "token.actions.githubusercontent.com",
];
const OKTA_DOMAINS: [&str; 3] = [".okta.com", ".oktapreview.com", ".okta-emea.com"];
const USE_OKTAS_UID: &str = "Set auth.oauth.principal_claim = \"uid\"";

pub fn examine(auth: &AuthSettings, oauth: &OAuthSettings, catalog: &Catalog) -> Vec<Finding> {
    let findings = [
        principal(oauth),
        chosen_by_users(auth, catalog),
        strangers(auth, oauth, catalog),
        other_tenants(auth, oauth, catalog),
    ];
    findings.into_iter().flatten().collect()
}

fn principal(oauth: &OAuthSettings) -> Option<Finding> {
    let claim = oauth.principal_claim.as_deref()?;
    let is_okta = (OKTA_DOMAINS.iter()).any(|domain| issuer_host(oauth).ends_with(domain));
    let remedy = match claim {
        "sub" if is_okta => USE_OKTAS_UID,
        _ if NAMES.contains(&claim) || ADDRESSES.contains(&claim) || is_user_edited(claim) => {
            "Set auth.oauth.principal_claim to an id, such as sub, Okta's uid or Entra's oid"
        }
        _ => return None,
    };
    let detail =
        format!("{claim} can pass to another person, who would get the first one's events");
    Some(Status::Failed.of("principal", detail).remedy(remedy))
}

/// A token shows that it is Okta's under any domain.
pub fn of_okta_login(identity: &Identity) -> Option<Finding> {
    let id = okta_user_id(&identity.claims)?;
    (identity.principal.as_deref() != Some(id)).then(|| {
        let detail = "it is not Okta's uid, so it can pass to another person";
        Status::Failed.of("principal", detail).remedy(USE_OKTAS_UID)
    })
}

pub fn of_clerks_sessions(provider: &ServerMetadata, catalog: &Catalog) -> Option<Finding> {
    let mut scopes = provider.scopes_supported.iter().flatten();
    scopes.find(|scope| *scope == "user:org:read")?;
    let types = types_where(catalog, |audience| reads(audience, |name| name == "o.id"))?;
    let detail = format!("the audience of {types} reads o.id, which Clerk's OAuth tokens lack");
    let remedy = "Read org_id, and add \"user:org:read\" to auth.oauth.scopes";
    Some(Status::Failed.of("claims", detail).remedy(remedy))
}

fn chosen_by_users(auth: &AuthSettings, catalog: &Catalog) -> Option<Finding> {
    let is_chosen = |name: &str| NAMES.contains(&name) || is_user_edited(name);
    let types = types_where(catalog, |audience| reads(audience, is_chosen))?;
    let mut rules = catalog.types().filter_map(|one| one.audience.rule());
    let claim = rules.find_map(|rule| rule.claims().find(|name| is_chosen(name)))?;
    let detail = format!("the audience of {types} reads a claim that users can choose: {claim}");
    let remedy = "Read one that only you can set, such as sub or app_metadata.org_id";
    Some(
        failed_unless(auth.claims_url.is_some())
            .of("claims", detail)
            .remedy(remedy),
    )
}

fn strangers(auth: &AuthSettings, oauth: &OAuthSettings, catalog: &Catalog) -> Option<Finding> {
    let is_open =
        matches!(oauth.tenants, Some(Tenants::Any)) || OPEN_ISSUERS.contains(&issuer_host(oauth));
    let types = types_where(catalog, |audience| {
        is_open && *audience == Audience::Authenticated
    })?;
    let detail = format!("anyone can get a token from this issuer, and then reads {types}");
    let remedy = "Give them an audience that goes by a claim, or \"public\" if they are for anyone";
    Some(
        failed_unless(auth.authorize_url.is_some())
            .of("strangers", detail)
            .remedy(remedy),
    )
}

fn other_tenants(auth: &AuthSettings, oauth: &OAuthSettings, catalog: &Catalog) -> Option<Finding> {
    if matches!(oauth.tenants.as_ref()?, Tenants::Only(tenants) if tenants.len() == 1) {
        return None;
    }
    let types = types_where(catalog, |audience| {
        audience.rule().is_some_and(|rule| !binds_tenant(rule))
    })?;
    let detail = format!(
        "the audience of {types} does not read tid, and each tenant's administrator decides its users' other claims"
    );
    let remedy = "Put it in an `all` with { field = \"YOUR-FIELD\", claim = \"tid\" } or { claim = \"tid\", has = \"TENANT-ID\" }";
    let has_hook = auth.claims_url.is_some() || auth.authorize_url.is_some();
    Some(failed_unless(has_hook).of("tenants", detail).remedy(remedy))
}

/// Whether every way to pass it needs a claim that is bound to a tenant.
fn binds_tenant(rule: &Rule) -> bool {
    match rule {
        Rule::All(rules) => rules.iter().any(binds_tenant),
        Rule::Any(rules) => rules.iter().all(binds_tenant),
        leaf => leaf.claims().any(|name| BOUND_TO_A_TENANT.contains(&name)),
    }
}

/// What a hook of the application answers cannot be told from here.
fn failed_unless(a_hook_may_decide: bool) -> Status {
    match a_hook_may_decide {
        true => Status::Unknown,
        false => Status::Failed,
    }
}

fn is_user_edited(claim: &str) -> bool {
    let top = claim.split('.').next().unwrap_or(claim);
    USER_EDITED_CLAIMS.contains(&top)
}

fn reads(audience: &Audience, is_it: impl Fn(&str) -> bool) -> bool {
    audience.rule().is_some_and(|rule| rule.claims().any(is_it))
}

/// Their names, or `None` if there are none.
fn types_where(catalog: &Catalog, applies: impl Fn(&Audience) -> bool) -> Option<String> {
    let types = catalog.types().filter(|one| applies(&one.audience));
    let names = Vec::from_iter(types.map(|one| one.name.clone()));
    (!names.is_empty()).then(|| some_of(names))
}

fn issuer_host(oauth: &OAuthSettings) -> &str {
    let issuer = oauth.issuer.trim_start_matches("https://");
    issuer.split('/').next().unwrap_or(issuer)
}
