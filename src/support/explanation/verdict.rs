//! From the evidence to one outcome. What Outpost logged counts first, since all else is inferred.

use super::Outcome;
use crate::catalog::{Condition, Obstacle, Origin, Selection};
use crate::clock::Timestamp;
use crate::protocol::Event;
use crate::store::{LossCause, Parked, Reason, Stage, Subscription};
use crate::support::attempts::AttemptView;

const VALUES_SHOWN: usize = 5;
const CHARS_SHOWN: usize = 80;

type Verdict = (Outcome, String);

pub struct Evidence<'a> {
    pub event: &'a Event,
    pub row: &'a Subscription,
    pub selection: Option<&'a Selection>,
    pub parked: Option<&'a Parked>,
    pub lost_by: Option<LossCause>,
    /// Why its lane has yet to come to the event.
    pub behind: Option<Reason>,
    pub is_missed: bool,
    pub is_relayed: bool,
    pub has_outposts_log: bool,
}

fn of_attempts(attempts: &[AttemptView]) -> Option<Verdict> {
    if let Some(success) = attempts.iter().find(|attempt| attempt.succeeded) {
        return Some((
            Outcome::Delivered,
            format!("it matched, and the callback answered {}", success.code),
        ));
    }
    let last = attempts.last()?;
    Some((
        Outcome::Failed,
        format!(
            "it matched, but every attempt so far has failed, the last with {}",
            last.code
        ),
    ))
}

impl Evidence<'_> {
    pub fn verdict(&self, attempts: &[AttemptView]) -> Verdict {
        match of_attempts(attempts) {
            Some(delivered @ (Outcome::Delivered, _)) => delivered,
            Some((outcome, detail)) if self.is_missed => (
                outcome,
                format!("{detail}. It is sent again when the callback is back"),
            ),
            Some(failed) => self.given_up().unwrap_or(failed),
            None => (self.outside_its_life().or_else(|| self.stopped()))
                .or_else(|| self.given_up())
                .unwrap_or_else(|| self.under_way()),
        }
    }

    fn given_up(&self) -> Option<Verdict> {
        let cause = self.lost_by?.sentence();
        Some((
            Outcome::GivenUp,
            format!("it matched, and was given up: {cause}"),
        ))
    }

    fn stopped(&self) -> Option<Verdict> {
        let obstacle = self.selection?.obstacle(self.event)?;
        Some(obstacle_in_words(&obstacle, self.event))
    }

    fn outside_its_life(&self) -> Option<Verdict> {
        let Self { event, row, .. } = self;
        if event.position <= row.floor_position {
            let began = row.created_at.to_whole_seconds();
            return Some((
                Outcome::BeganLater,
                format!("it began at {began}, after the event, and did not replay that far back"),
            ));
        }
        let (time, reason) = self.end();
        (time <= event.accepted_at).then(|| {
            (
                Outcome::Ended,
                format!("it was over before the event ({reason})"),
            )
        })
    }

    fn under_way(&self) -> Verdict {
        let row = self.row;
        let (outcome, detail) = match (self.parked, self.behind) {
            _ if !self.has_outposts_log && row.stage.is_over() => (
                Outcome::Unknown,
                "it has ended, and Outpost's log cannot be read",
            ),
            _ if row.stage.is_over() => {
                let (_, reason) = self.end();
                return (
                    Outcome::Ended,
                    format!(
                        "it has ended ({reason}), which drops what is queued, and Outpost has logged no attempt"
                    ),
                );
            }
            _ if row.stage == Stage::Pending => (
                Outcome::Waiting,
                "Outpost has not confirmed its destination",
            ),
            _ if self.selection.is_none() => {
                (Outcome::Parked, "the catalog does not fit the subscription")
            }
            (Some(_), _) | (_, Some(_)) if row.stage == Stage::Suspended => (
                Outcome::Parked,
                "it matched, and its destination is disabled or gone until the agent refreshes",
            ),
            (Some(Parked { reason, .. }), _) => {
                return (
                    Outcome::Parked,
                    format!(
                        "it matched. {reason}. Once that is mended: mcp-outpost deliveries --resend"
                    ),
                );
            }
            (_, Some(reason)) => {
                return (
                    Outcome::Waiting,
                    format!("it matched, and is still owed: {}", reason.sentence()),
                );
            }
            _ if !self.is_relayed => (
                Outcome::Waiting,
                "it matched, and the relay has yet to hand it to Outpost",
            ),
            _ if !self.has_outposts_log => (
                Outcome::HandedOver,
                "it matched and Outpost took it, but its log cannot be read",
            ),
            _ => (
                Outcome::HandedOver,
                "it matched and Outpost took it, but has logged no attempt. Its log runs up to 10 s late",
            ),
        };
        (outcome, detail.into())
    }

    /// A time by which it was or will be over.
    fn end(&self) -> (Timestamp, &str) {
        let lapse = (self.row.expires_at, Subscription::LAPSED);
        self.row.ending(self.row.expires_at).unwrap_or(lapse)
    }
}

pub fn obstacle_in_words(obstacle: &Obstacle<'_>, event: &Event) -> Verdict {
    match obstacle {
        Obstacle::Erased => (Outcome::Erased, "the event was erased".into()),
        Obstacle::Outdated => (Outcome::GivenUp, LossCause::Outdated.sentence().into()),
        Obstacle::OfEarlierAudience => (
            Outcome::NotInAudience,
            "it was derived for an earlier audience, which did not include this one".into(),
        ),
        Obstacle::NotListed => (
            Outcome::NotInAudience,
            "the event's principals do not include this one".into(),
        ),
        Obstacle::Revoked => (
            Outcome::NotInAudience,
            "it is from before a revocation, or stands for an event that is".into(),
        ),
        Obstacle::Fails(condition) => {
            let needs = format!("requires that {condition}, and {}", found(condition, event));
            match &condition.origin {
                Origin::Audience => (Outcome::NotInAudience, format!("the audience rule {needs}")),
                Origin::Argument(name) => {
                    (Outcome::FilteredOut, format!("the argument {name} {needs}"))
                }
            }
        }
    }
}

fn found(condition: &Condition, event: &Event) -> String {
    let values = condition.found_in(event, VALUES_SHOWN).join(", ");
    match values.char_indices().nth(CHARS_SHOWN) {
        _ if values.is_empty() => "the event has no such field".into(),
        Some((cut, _)) => format!("the event has {}…", &values[..cut]),
        None => format!("the event has {values}"),
    }
}
