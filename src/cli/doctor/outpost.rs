//! Asking a managed Outpost how it is set, and trying out a self-hosted one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use url::Url;

use super::finding::{Finding, Report, Status, Variables};
use super::requirements::{BLOCK_PRIVATE, DESTINATIONS, MODE, Requirements, wrong_mode};
use super::{Args, destinations};
use crate::catalog::Catalog;
use crate::cli::terminal;
use crate::config::{Settings, is_loopback};
use crate::outpost::{
    ANY_LOOPBACK_PORT, Outpost, OutpostError, Priority, Requests, Signing, Trial,
};
use crate::store::Inspection;

/// Each one counted is a request.
const MAX_DESTINATIONS_TRIED: usize = 200;
const PRIVATE: &str = "private addresses";
const PASS_A_PUBLIC_URL: &str = "Pass --bind, and as --callback-url a public URL that leads there";
/// Two requests each time, of the 240 that a minute allows.
const READ_INTERVAL: Duration = Duration::from_secs(2);

struct Examination<'a> {
    args: &'a Args,
    url: &'a Url,
    outpost: Requests<'a>,
    needs: Requirements<'a>,
    store: &'a Inspection,
}

pub async fn examine(
    args: &Args,
    settings: &Settings,
    catalog: &Catalog,
    store: &Inspection,
    report: &mut Report,
) -> anyhow::Result<()> {
    let (Some(url), Some(key)) = (&settings.outpost.url, &settings.outpost.api_key) else {
        return Ok(());
    };
    let outpost = Outpost::new(url.clone(), key, &settings.outpost, Arc::default())?;
    let examination = Examination {
        args,
        url,
        store,
        outpost: outpost.at(Priority::Relay),
        needs: Requirements { settings, catalog },
    };
    if let Err(error) = examination.run(report).await {
        let remedy = match error.downcast_ref() {
            Some(OutpostError::Unauthorized) => {
                "Use the project's API key: API_KEY, if it is self-hosted"
            }
            Some(OutpostError::Throttled(_)) => "Wait, and run this again",
            Some(OutpostError::Refused { .. } | OutpostError::Failed { .. }) => {
                "See Outpost's log or dashboard"
            }
            Some(_) => {
                "outpost.url is like http://host:3333/api/v1, or https://api.outpost.hookdeck.com/2025-07-01"
            }
            None => "Pass another --bind",
        };
        report.checks.push(
            Status::Failed
                .of("Outpost", format!("{error:#}"))
                .remedy(remedy),
        );
    }
    Ok(())
}

impl Examination<'_> {
    async fn run(&self, report: &mut Report) -> anyhow::Result<()> {
        let topics = self.needs.topics(&self.outpost.topics().await?);
        let origin = self.url.origin().ascii_serialization();
        report
            .checks
            .push(Status::Ok.of("Outpost", format!("{origin} takes the key")));
        report
            .checks
            .extend(destinations::examine(self.outpost, self.store).await?);
        let Some(config) = self.outpost.project_config().await? else {
            report.environment = self.needs.environment();
            report.environment.extend(topics.changes.clone());
            report.checks.extend([topics, self.needs.retries(None)]);
            let trial = Trial::begin(self.outpost, "doctor").await?;
            let tried = self.try_out(&trial, report).await;
            return tried.and(
                trial
                    .end()
                    .await
                    .context("cannot delete the throwaway tenant"),
            );
        };

        let mut findings =
            Vec::from_iter([topics].into_iter().chain(self.needs.of_managed(&config)));
        if self.args.apply && !changes(&findings).is_empty() {
            let wanted = changes(&findings);
            self.outpost
                .configure_project(&wanted)
                .await
                .context("nothing was applied")?;
            report.applied = wanted;
            findings = self.after_restart().await?.unwrap_or_else(|| {
                let unconfirmed =
                    "the changes are saved, and do not show yet: the deployment restarts";
                vec![
                    Status::Unknown
                        .of("project", unconfirmed)
                        .remedy("Run doctor again in a minute"),
                ]
            });
        }
        report.to_apply = changes(&findings);
        report.checks.extend(findings);
        if self.needs.settings.outpost.requests_per_minute.is_none() {
            let unpaced = Status::Warning.of(
                "request limit",
                "a managed project has one, and we learn it only from a 429",
            );
            report.checks.push(
                unpaced.remedy("Set outpost.requests_per_minute: 240, unless you had it raised"),
            );
        }
        Ok(())
    }

    /// What Outpost says once it has the changes, and not what it was told. `None` if it does not say so in time.
    async fn after_restart(&self) -> anyhow::Result<Option<Vec<Finding>>> {
        let (began, mut has_told) = (Instant::now(), false);
        loop {
            match self.read_project().await {
                Ok(findings) if changes(&findings).is_empty() => return Ok(Some(findings)),
                Err(error @ OutpostError::Unauthorized) => return Err(error.into()),
                // While it restarts it may answer as before, or not at all.
                _ if began.elapsed() >= self.args.wait => return Ok(None),
                _ if std::mem::replace(&mut has_told, true) => {}
                _ => terminal::status("Saved. Waiting for the deployment to restart"),
            }
            tokio::time::sleep(READ_INTERVAL).await;
        }
    }

    async fn read_project(&self) -> Result<Vec<Finding>, OutpostError> {
        let topics = self.needs.topics(&self.outpost.topics().await?);
        let config = self.outpost.project_config().await?;
        let settings = self
            .needs
            .of_managed(&config.ok_or(OutpostError::NotFound)?);
        Ok([topics].into_iter().chain(settings).collect())
    }

    async fn try_out(&self, trial: &Trial<'_>, report: &mut Report) -> anyhow::Result<()> {
        let takes_private = trial.takes_private_addresses().await?;
        let bind = self
            .args
            .bind
            .or(is_loopback(self.url).then_some(ANY_LOOPBACK_PORT));
        let public_url = self.args.callback_url.as_ref();
        let signing = match bind {
            Some(bind) => trial.test_delivery(bind, public_url).await?,
            None => Signing::Unknown,
        };
        report.checks.push(match signing {
            Signing::Standard => {
                Status::Ok.of(MODE, "standard: a test delivery's signature was verified")
            }
            Signing::Other => wrong_mode("a test delivery had no Standard Webhooks signature"),
            Signing::Unknown => match trial.signing_by_secret().await? {
                Signing::Standard => {
                    Status::Ok.of(MODE, "standard: it refused a secret of another form")
                }
                Signing::Other => {
                    wrong_mode("it took a secret that Standard Webhooks cannot sign with")
                }
                Signing::Unknown => Status::Unknown
                    .of(MODE, "Outpost took none of the test destinations")
                    .remedy(PASS_A_PUBLIC_URL),
            },
        });
        let wanted = self.needs.room();
        let room = trial
            .room(wanted.min(MAX_DESTINATIONS_TRIED), public_url)
            .await?;
        report.checks.push(self.private_addresses(takes_private));
        report.checks.push(match room {
            None => Status::Unknown
                .of(
                    DESTINATIONS,
                    format!("{wanted} per tenant are needed, and only public ones can be counted"),
                )
                .remedy(PASS_A_PUBLIC_URL),
            Some(room @ MAX_DESTINATIONS_TRIED) if room < wanted => Status::Unknown.of(
                DESTINATIONS,
                format!("at least {room} per tenant, and {wanted} are needed"),
            ),
            Some(room) => self.needs.destinations(room),
        });
        Ok(())
    }

    /// Our own address check covers only the challenge. A name can point elsewhere by the time of a delivery.
    fn private_addresses(&self, takes_private: bool) -> Finding {
        let settings = self.needs.settings;
        if !takes_private {
            return Status::Ok.of(PRIVATE, "Outpost refused a destination that is not public");
        }
        if settings.outpost.egress_is_filtered {
            let trusted = "Outpost takes them, and outpost.egress_is_filtered says that a proxy stops the deliveries";
            return Status::Ok.of(PRIVATE, trusted);
        }
        let taken = "Outpost takes a private address, so a subscriber could aim it at your network";
        if !settings.must_check_egress() {
            return Status::Warning.of(PRIVATE, taken).set(BLOCK_PRIVATE, true);
        }
        let refused = format!("{taken}. New webhook subscribes are refused");
        let remedy = format!(
            "Set {BLOCK_PRIVATE}=true in Outpost, or outpost.egress_is_filtered if a proxy guards it"
        );
        let finding = Status::Failed.of(PRIVATE, refused);
        finding.set(BLOCK_PRIVATE, true).remedy(remedy)
    }
}

fn changes(findings: &[Finding]) -> Variables {
    findings
        .iter()
        .flat_map(|finding| finding.changes.clone())
        .collect()
}
