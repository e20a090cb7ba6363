//! `doctor --token`: what the server would make of one token.

use std::collections::BTreeSet;
use std::io::Read;

use axum::http::HeaderValue;
use indexmap::IndexMap;
use serde_json::json;

use super::finding::{Finding, Status};
use crate::auth::{Credentials, Holder, Hook};
use crate::catalog::{Catalog, Rule, claim};
use crate::cli::usage::usage;
use crate::clock::Clock;
use crate::config::Settings;
use crate::metrics::Metrics;
use crate::protocol::{EventsError, Identity};
use crate::text;

/// As much as the server takes of a request's headers.
const MAX_BYTES: u64 = 128 * 1024;
/// Of a claim's values, and of event types.
const MAX_SHOWN: usize = 20;

pub async fn explain(
    token: &str,
    settings: &Settings,
    catalog: &Catalog,
) -> anyhow::Result<Vec<Finding>> {
    let authorization = authorization(token)?;
    let requests = Metrics::default().requests;
    let credentials = Credentials::new(settings, Clock::default(), &requests)?;
    let holder = match credentials.verify(&authorization).await.transpose() {
        Some(verified) => verified,
        None => credentials.ask(&authorization).await,
    };
    let holder = match holder {
        Ok(holder) => holder,
        Err(error) => {
            return Ok(vec![
                Status::Failed.of("token", format!("{error}: {}", error.detail())),
            ]);
        }
    };
    let mut findings = vec![accepted(&holder)];
    let auth = &settings.auth;
    if let Some(oauth) = &auth.oauth {
        findings.extend(super::claims::examine(auth, oauth, catalog));
    }
    findings.extend(super::claims::of_okta_login(&holder.identity));
    findings.extend(super::upstream::with_token(settings, &authorization).await?);
    let identity = match Hook::new(
        auth.claims_url.as_ref(),
        auth.hook_timeout,
        &requests.claims_hook,
    )? {
        Some(hook) => hook.add_claims(&holder.identity).await,
        None => Ok((*holder.identity).clone()),
    };
    match identity {
        Ok(identity) => {
            findings.extend(claims(&identity, catalog).chain(event_types(&identity, catalog)))
        }
        Err(error) => findings.push(Status::Failed.of(
            "claims",
            format!("auth.claims_url gave no answer: {error:#}"),
        )),
    }
    if auth.authorize_url.is_some() {
        let detail =
            "auth.authorize_url has the last word, and is asked with each subscription's arguments";
        findings.push(Status::Unknown.of("hook", detail));
    }
    Ok(findings)
}

/// From a token, or from the header that it was copied with. `-` reads it from stdin.
fn authorization(given: &str) -> anyhow::Result<HeaderValue> {
    let mut bytes = Vec::new();
    match given {
        "-" => drop(std::io::stdin().take(MAX_BYTES).read_to_end(&mut bytes)?),
        _ => bytes.extend(given.bytes()),
    }
    let text = text::decode(&bytes)?;
    let is_label = |word: &&str| ["authorization:", "bearer"].contains(&&*word.to_lowercase());
    let words = Vec::from_iter(text.split_whitespace().skip_while(is_label));
    let header = match words[..] {
        [token] => format!("Bearer {token}").try_into().ok(),
        _ => None,
    };
    header.ok_or_else(|| usage("--token takes one token, with no spaces or line breaks inside it"))
}

fn accepted(holder: &Holder) -> Finding {
    let principal = json!(holder.identity.principal);
    let until = holder
        .expires_at
        .map(|end| format!(", until {}", end.to_whole_seconds()));
    Status::Ok.of(
        "token",
        format!(
            "signs in the principal {principal}{}",
            until.unwrap_or_default()
        ),
    )
}

/// Those that audiences read.
fn claims(identity: &Identity, catalog: &Catalog) -> impl Iterator<Item = Finding> {
    let rules = catalog.types().filter_map(|one| one.audience.rule());
    let names: BTreeSet<_> = rules.flat_map(Rule::claims).collect();
    names.into_iter().map(|name| {
        let values = claim::values(identity, name);
        if !values.is_empty() {
            let values = some_of(values.iter().map(|value| json!(value).to_string()));
            return Status::Ok.of("claim", format!("{name} is {values}"));
        }
        let known = some_of(identity.all_claims().into_iter().map(|(name, _)| name));
        Status::Warning
            .of("claim", format!("{name} is missing or empty"))
            .remedy(format!(
                "Have the provider or auth.claims_url add it. The caller's claims are: {known}"
            ))
    })
}

fn event_types(identity: &Identity, catalog: &Catalog) -> impl Iterator<Item = Finding> {
    let mut by_refusal = IndexMap::<_, Vec<_>>::new();
    for event_type in catalog.types() {
        let refusal = event_type
            .check_open_to(identity)
            .err()
            .map(|error| match error {
                EventsError::Forbidden { reason } => reason.to_string(),
                other => other.to_string(),
            });
        by_refusal
            .entry(refusal)
            .or_default()
            .push(event_type.name.clone());
    }
    by_refusal.sort_keys();
    by_refusal
        .into_iter()
        .map(|(refusal, names)| match refusal {
            None => Status::Ok.of("opens", names.join(", ")),
            Some(refusal) => Status::Warning.of("closed", format!("{}. {refusal}", some_of(names))),
        })
}

pub fn some_of(items: impl IntoIterator<Item = String>) -> String {
    let items = Vec::from_iter(items);
    match items.split_at_checked(MAX_SHOWN) {
        _ if items.is_empty() => "none".into(),
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => items.join(", "),
    }
}
