//! The checks of the store and the settings.

use std::time::Duration;

use super::finding::{Finding, Status};
use crate::cli::development::for_development_only;
use crate::config::Settings;
use crate::store::{FailedSweeps, Store};
use crate::words::counted;

/// Outpost's retries read its attempt log, which by default is written this often.
const ATTEMPT_LOG_LAG: Duration = Duration::from_secs(10);

/// One or two may be a passing outage.
const MANY_FAILED_SWEEPS: usize = 3;

pub async fn store(settings: &Settings) -> Vec<Finding> {
    let url = &settings.store.url;
    let found = match Store::inspect(url).await {
        Ok(found) => found,
        Err(error) => {
            let failed = Status::Failed.of("store", format!("{url}: {error}"));
            return vec![failed.remedy("Mend that, or point store.url elsewhere")];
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
    findings.extend(found.failed_sweeps.map(sweeps));
    findings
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

pub fn settings(settings: &Settings) -> Vec<Finding> {
    let mut warnings = Vec::from_iter(for_development_only(settings));
    let retries = &settings.retries;
    if retries.are_left_to_outpost() && retries.delays().any(|delay| delay <= ATTEMPT_LOG_LAG) {
        warnings.push((
            "retries.schedule has a wait of 10 s or less, and Outpost's retries wait on a log that is up to 10 s late",
            "Make every wait longer than 10 s",
        ));
    }
    let warn = |(risk, remedy)| Status::Warning.of("settings", risk).remedy(remedy);
    let unmatchable = settings.server.unmatchable_entries();
    let unmatchable = unmatchable.map(|warning| Status::Warning.of("settings", warning));
    warnings.into_iter().map(warn).chain(unmatchable).collect()
}
