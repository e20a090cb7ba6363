//! What the overview lists as needing attention. With none, all is clear.

use crate::console::links;
use crate::console::parts::{Tone, roughly};
use crate::refusals::{Asked, Refused};
use crate::store::Reason;
use crate::support::overview::{ATTEMPT_OVERDUE_AFTER, Overview};
use crate::support::status::{NOTABLE_LAG, OutpostState};
use crate::words::{counted, who};

pub struct Concern {
    pub tone: Tone,
    pub title: String,
    pub detail: String,
    pub link: Option<String>,
}

impl Concern {
    fn new(tone: Tone, title: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            tone,
            title: title.into(),
            detail: detail.into(),
            link: None,
        }
    }

    fn of_state(self, state: &str) -> Self {
        let link = Some(links::subscriptions([("state", state)]));
        Self { link, ..self }
    }
}

/// The gravest first.
pub fn all(overview: &Overview) -> Vec<Concern> {
    let mut concerns = of_tasks(overview);
    concerns.extend(of_subscriptions(overview));
    concerns.extend(of_deliveries(overview));
    concerns.extend(of_intake(overview));
    concerns.sort_by_key(|concern| concern.tone);
    concerns
}

fn of_tasks(overview: &Overview) -> Vec<Concern> {
    let mut concerns = Vec::from_iter(match &overview.relay.outpost {
        OutpostState::Answers(_) => None,
        OutpostState::Fails(cause) => Some(Concern::new(
            Tone::Bad,
            cause,
            "Events are accepted, and their webhooks wait in the log. Run mcp-outpost doctor.",
        )),
        OutpostState::Unknown => Some(Concern::new(
            Tone::Bad,
            "It is unknown whether webhooks are being sent",
            "No replica has lately reported that it relays and sweeps. One reports a few seconds after it starts.",
        )),
    });
    if overview.relay.lag >= NOTABLE_LAG {
        let title = format!("Webhooks are {} late", roughly(overview.relay.lag));
        concerns.push(
            Concern::new(
                Tone::Bad,
                title,
                "The relay has yet to hand events to Outpost. They wait in the log.",
            )
            .of_state("behind"),
        );
    }
    if overview.derive_lag >= NOTABLE_LAG {
        let title = format!("Derived events are {} late", roughly(overview.derive_lag));
        concerns.push(Concern::new(
            Tone::Bad,
            title,
            "A derived type has yet to read some of its source's events.",
        ));
    }
    concerns.extend(overview.failed_sweeps.iter().map(|failed| {
        let detail = format!(
            "Ended destinations and old events stay until one works. The latest: {}.",
            failed.error
        );
        Concern::new(Tone::Bad, counted(failed.count, "failed sweep"), detail)
    }));
    concerns
}

fn of_subscriptions(overview: &Overview) -> Vec<Concern> {
    let mut concerns = Vec::from_iter(overview.one_failing.iter().map(|one| {
        let detail = format!(
            "{} at {}: {}.",
            who(one.principal.as_deref()),
            one.callback,
            one.health.detail
        );
        Concern::new(
            Tone::Bad,
            counted(overview.failing, "failing callback"),
            detail,
        )
        .of_state("failing")
    }));
    if overview.suspended > 0 {
        let title = counted(overview.suspended, "suspended subscription");
        let detail = "Outpost has disabled or lost their destinations. Events wait for each agent's next refresh.";
        concerns.push(Concern::new(Tone::Bad, title, detail).of_state("suspended"));
    }
    let is_listed = |reason| matches!(reason, Reason::ReceiverDown | Reason::Suspended);
    let behind = overview
        .behind
        .iter()
        .filter(|(reason, _)| !is_listed(*reason));
    concerns.extend(behind.map(|&(reason, lanes)| {
        let detail = format!(
            "Events wait for a subscriber because {}.",
            reason.sentence()
        );
        Concern::new(
            Tone::Warning,
            format!("{} behind", counted(lanes, "lane")),
            detail,
        )
        .of_state("behind")
    }));
    concerns
}

fn of_deliveries(overview: &Overview) -> Vec<Concern> {
    let mut concerns = Vec::from_iter(overview.oldest_parked.iter().map(|oldest| {
        let detail = format!(
            "The oldest: {}. Once that is fixed, run mcp-outpost deliveries --resend.",
            oldest.reason
        );
        Concern::new(
            Tone::Bad,
            counted(overview.parked, "parked publish"),
            detail,
        )
        .of_state("parked")
    }));
    concerns.extend(overview.lost.iter().map(|&(cause, events)| {
        let title = format!("{} given up in the last day", counted(events, "event"));
        Concern::new(Tone::Bad, title, format!("For each, {}.", cause.sentence())).of_state("lost")
    }));
    if overview.unattempted > 0 {
        let title = format!(
            "{} with no attempt on record",
            counted(overview.unattempted, "webhook")
        );
        let overdue = roughly(ATTEMPT_OVERDUE_AFTER);
        let detail = format!(
            "Outpost took them over {overdue} ago. It is slow, has dropped them, or does not show its log."
        );
        concerns.push(Concern::new(Tone::Warning, title, detail));
    }
    if overview.retrying > 0 && overview.failing == 0 {
        let title = format!(
            "{} being tried again",
            counted(overview.retrying, "failed webhook")
        );
        concerns.push(Concern::new(
            Tone::Warning,
            title,
            "No live subscription's last attempt has failed.",
        ));
    }
    concerns
}

fn of_intake(overview: &Overview) -> Vec<Concern> {
    let down = overview.sources.iter().filter(|source| source.is_down);
    let mut concerns = Vec::from_iter(down.map(|source| Concern {
        tone: Tone::Bad,
        title: format!("The outbox {} cannot be read", source.name),
        detail: "Its rows wait in the table. Run mcp-outpost doctor.".into(),
        link: None,
    }));
    let (publishes, requests): (Vec<_>, Vec<_>) = overview
        .refusals
        .iter()
        .partition(|one| one.refused.kind == Asked::Publish);
    let (ignored, publishes): (Vec<_>, Vec<_>) = publishes
        .into_iter()
        .partition(|one| one.refused.outcome == Refused::IGNORED);
    let (warned, refused) = publishes
        .into_iter()
        .partition(|one| one.refused.outcome == "warned");
    for (refusals, what) in [
        (refused, "Publishes were refused"),
        (requests, "Agents were refused"),
        (warned, "Payloads that do not fit were accepted"),
        (ignored, "Webhooks were ignored"),
    ] {
        concerns.extend(refusals.first().map(|latest| {
            let refused = &latest.refused;
            let about = [&refused.principal, &refused.name, &refused.pointer]
                .into_iter()
                .flatten();
            Concern {
                tone: Tone::Warning,
                title: format!(
                    "{what} in the last hour, for {}",
                    counted(refusals.len(), "reason")
                ),
                detail: format!(
                    "The latest: {}{}.",
                    String::from_iter(about.map(|text| format!("{text}, "))),
                    refused.reason
                ),
                link: Some("/console/refusals".into()),
            }
        }));
    }
    concerns
}
