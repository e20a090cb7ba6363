//! What the configuration needs of Outpost, held against what Outpost has.

use std::time::Duration;

use super::finding::{Finding, Status, Variables};
use crate::catalog::Catalog;
use crate::config::Settings;
use crate::outpost::ProjectConfig;

pub const MODE: &str = "webhook mode";
const RETRIES: &str = "retry schedule";
pub const DESTINATIONS: &str = "destination limit";
pub const BLOCK_PRIVATE: &str = "DESTINATIONS_BLOCK_PRIVATE_ADDRESSES";
const DEFAULT_MAX_DESTINATIONS: usize = 20;

pub struct Requirements<'a> {
    pub settings: &'a Settings,
    pub catalog: &'a Catalog,
}

impl Requirements<'_> {
    pub fn topics(&self, held: &[String]) -> Finding {
        let names = self
            .catalog
            .types()
            .filter(|one| one.offers(crate::protocol::DeliveryMode::Webhook).is_ok());
        let missing: Vec<_> = names
            .map(|one| one.name.clone())
            .filter(|name| !held.contains(name))
            .collect();
        match (held, &missing[..]) {
            // Naming ours would shut out every other topic.
            ([], _) => Status::Ok.of("topics", "none are set, so Outpost takes any"),
            (_, []) => Status::Ok.of("topics", "Outpost has one for every event type"),
            _ => Status::Failed
                .of("topics", format!("Outpost lacks {}", missing.join(", ")))
                .set(ProjectConfig::TOPICS, [held, &missing].concat().join(",")),
        }
    }

    pub fn of_managed(&self, config: &ProjectConfig) -> [Finding; 3] {
        let limit = config.get(ProjectConfig::MAX_DESTINATIONS).parse();
        [
            managed_mode(config),
            self.retries(Some(config.get(ProjectConfig::RETRY_SCHEDULE))),
            self.destinations(limit.unwrap_or(DEFAULT_MAX_DESTINATIONS)),
        ]
    }

    /// `held` is `None` where Outpost does not tell.
    pub fn retries(&self, held: Option<&str>) -> Finding {
        let Some(wanted) = self.schedule() else {
            return Status::Ok.of(
                RETRIES,
                "retries.mode is by-status, so Outpost's own is not used",
            );
        };
        let finding = match held.map(|held| held.replace(' ', "")) {
            Some(held) if held == wanted => {
                return Status::Ok.of(RETRIES, format!("{held} seconds, as in retries.schedule"));
            }
            None => Status::Unknown.of(RETRIES, "a self-hosted Outpost does not tell"),
            Some(held) if held.is_empty() => Status::Failed.of(
                RETRIES,
                "none is set, so Outpost backs off for hours, past retries.window",
            ),
            Some(held) => {
                let total = held
                    .split(',')
                    .filter_map(|wait| wait.parse::<f64>().ok())
                    .sum::<f64>();
                if total < self.settings.retries.window.as_secs_f64() {
                    Status::Warning.of(
                        RETRIES,
                        format!("{held} seconds, and not as in retries.schedule"),
                    )
                } else {
                    Status::Failed.of(
                        RETRIES,
                        format!("{held} seconds, which outlasts retries.window"),
                    )
                }
            }
        };
        finding.set(ProjectConfig::RETRY_SCHEDULE, wanted)
    }

    pub fn destinations(&self, room: usize) -> Finding {
        let (subscriptions, wanted) = (self.settings.subscriptions.max_per_principal, self.room());
        let finding = if room >= wanted {
            return Status::Ok.of(
                DESTINATIONS,
                format!("a tenant has room for the {wanted} that a principal can need"),
            );
        } else if room >= subscriptions {
            Status::Warning.of(
                DESTINATIONS,
                format!("{room} per tenant leaves too few for `terminated` envelopes"),
            )
        } else {
            Status::Failed.of(
                DESTINATIONS,
                format!(
                    "{room} per tenant, and subscriptions.max_per_principal is {subscriptions}"
                ),
            )
        };
        finding.set(ProjectConfig::MAX_DESTINATIONS, wanted)
    }

    /// A subscription that ends with `terminated` has a second destination for a while.
    pub fn room(&self) -> usize {
        self.settings
            .subscriptions
            .max_per_principal
            .saturating_mul(2)
    }

    pub fn environment(&self) -> Variables {
        let mut variables = Variables::from([
            (ProjectConfig::WEBHOOK_MODE, "standard".into()),
            (BLOCK_PRIVATE, "true".into()),
            (ProjectConfig::MAX_DESTINATIONS, self.room().to_string()),
            // The default is 1, where one slow receiver stalls all.
            ("DELIVERY_MAX_CONCURRENCY", "64".into()),
        ]);
        variables.extend(
            self.schedule()
                .map(|schedule| (ProjectConfig::RETRY_SCHEDULE, schedule)),
        );
        variables
    }

    /// In Outpost's spelling, which has only whole seconds. `None` when we retry.
    fn schedule(&self) -> Option<String> {
        let retries = &self.settings.retries;
        let seconds = |delay: Duration| delay.as_secs_f64().ceil().to_string();
        let waits: Vec<_> = retries.delays().map(seconds).collect();
        retries.are_left_to_outpost().then(|| waits.join(","))
    }
}

pub fn wrong_mode(evidence: &str) -> Finding {
    Status::Failed
        .of(
            MODE,
            format!("{evidence}, so agents would refuse every delivery"),
        )
        .set(ProjectConfig::WEBHOOK_MODE, "standard")
}

fn managed_mode(config: &ProjectConfig) -> Finding {
    if config.signs_as_standard() {
        return Status::Ok.of(MODE, "standard");
    }
    let finding = wrong_mode("the project does not send the Standard Webhooks headers");
    match config.get(ProjectConfig::HEADER_PREFIX) {
        "" => finding,
        _ => finding.set(ProjectConfig::HEADER_PREFIX, "webhook-"),
    }
}
