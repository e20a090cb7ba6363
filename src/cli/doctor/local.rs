//! The checks of the store and the settings.

use std::time::Duration;

use super::finding::{Finding, Status};
use crate::catalog::{Audience, Catalog};
use crate::cli::development::for_development_only;
use crate::config::Settings;
use crate::store::{FailedSweeps, Inspection, Store};
use crate::words::counted;

/// Outpost's retries read its attempt log, which by default is written this often.
const ATTEMPT_LOG_LAG: Duration = Duration::from_secs(10);

/// One or two may be a passing outage.
const MANY_FAILED_SWEEPS: usize = 3;

pub async fn store(settings: &Settings) -> (Vec<Finding>, Inspection) {
    let url = &settings.store.url;
    let mut found = match Store::inspect(url).await {
        Ok(found) => found,
        Err(error) => {
            let failed = Status::Failed.of("store", format!("{url}: {error}"));
            return (
                vec![failed.remedy("Fix that, or point store.url elsewhere")],
                Inspection::default(),
            );
        }
    };
    let mut findings = vec![match found.exists {
        true => Status::Ok.of("store", format!("{url} is one that this version can use")),
        false => Status::Ok.of("store", format!("{url} will be made at the first start")),
    }];
    if !found.open_files.is_empty() {
        let files = Vec::from_iter(found.open_files.iter().map(|file| file.to_string_lossy()));
        let detail = format!("other users of this machine may open {}", files.join(", "));
        let remedy = "A start sets mode 0600. If the server runs, make its user their owner and run chmod 600";
        findings.push(Status::Warning.of("store", detail).remedy(remedy));
    }
    if !found.untrusted_roles.is_empty() {
        let roles = found.untrusted_roles.join(", ");
        let detail = format!("its tables are open to {roles}, and hold every tenant's events");
        let remedy = format!("Run REVOKE ALL ON ALL TABLES IN SCHEMA its_schema FROM {roles}");
        findings.push(Status::Failed.of("store", detail).remedy(remedy));
    }
    findings.extend(found.failed_sweeps.take().map(sweeps));
    (findings, found)
}

fn sweeps(FailedSweeps { count, error }: FailedSweeps) -> Finding {
    let status = match count < MANY_FAILED_SWEEPS {
        true => Status::Warning,
        false => Status::Failed,
    };
    let detail = format!("{} in a row failed: {error}", counted(count, "sweep"));
    status.of("sweep", detail).remedy(
        "Fix that cause, or ended subscriptions and old events stay. The next sweep that works clears this",
    )
}

pub fn settings(settings: &Settings, catalog: &Catalog) -> Vec<Finding> {
    let risks = for_development_only(settings, catalog).into_iter();
    let mut findings = Vec::from_iter(risks.map(|one| {
        let status = match one.admits_strangers {
            true => Status::Failed,
            false => Status::Warning,
        };
        status.of("settings", one.risk).remedy(one.remedy)
    }));
    for key in settings.guessable_secrets_behind_proxy() {
        let guessable = format!("{key} can be guessed, and the public can try");
        let remedy = "Use a random text of at least 16 characters";
        findings.push(Status::Failed.of("settings", guessable).remedy(remedy));
    }
    let retries = &settings.retries;
    if retries.are_left_to_outpost() && retries.delays().any(|delay| delay <= ATTEMPT_LOG_LAG) {
        let early = "retries.schedule has a wait of 10 s or less, and Outpost's retries wait on a log that is up to 10 s late";
        let remedy = "Make every wait longer than 10 s";
        findings.push(Status::Warning.of("settings", early).remedy(remedy));
    }
    let unmatchable = settings.server.unmatchable_entries();
    findings.extend(unmatchable.map(|warning| Status::Warning.of("settings", warning)));
    findings.extend(shared_by_all_tenants(settings, catalog));
    findings
}

/// Someone chose such an audience, and a field's name is only a hint, so this cannot fail.
fn shared_by_all_tenants(settings: &Settings, catalog: &Catalog) -> Option<Finding> {
    let auth = &settings.auth;
    auth.real_sign_in()
        .filter(|_| auth.authorize_url.is_none())?;
    let mut shared = catalog
        .published()
        .filter(|one| matches!(one.audience, Audience::Public | Audience::Authenticated))
        .filter_map(|one| Some((one, one.likely_tenant_fields().into_iter().next()?)));
    let (first, field) = shared.next()?;
    let others = match shared.count() {
        0 => String::new(),
        count => format!(", and so with {}", counted(count, "other type")),
    };
    let (name, audience) = (&first.name, &first.audience);
    let detail = format!("{name} goes to {audience}, whatever its {field}{others}");
    let remedy = format!(
        "If that says whose event it is, write audience = {{ field = \"{field}\", claim = \"…\" }}"
    );
    Some(Status::Warning.of("audiences", detail).remedy(remedy))
}
