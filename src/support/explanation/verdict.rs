//! From the evidence to one outcome. The ledger counts first, since the gate can only say what holds today.

use super::Outcome;
use crate::catalog::{Condition, Obstacle, Origin, Selection};
use crate::clock::Timestamp;
use crate::protocol::Event;
use crate::store::{
    EndReason, Loss, LossCause, Parked, Reason, Stage, Subscription, Webhook, WebhookKind,
    WebhookState,
};

const VALUES_SHOWN: usize = 5;
const CHARS_SHOWN: usize = 80;

type Verdict = (Outcome, String);

pub struct Evidence<'a> {
    pub event: &'a Event,
    pub row: &'a Subscription,
    pub selection: Option<&'a Selection>,
    /// Oldest first.
    pub webhooks: &'a [Webhook],
    pub parked: Option<&'a Parked>,
    pub loss: Option<&'a Loss>,
    /// Why its lane has yet to come to the event.
    pub behind: Option<Reason>,
    pub is_relayed: bool,
    pub is_before_ledger: bool,
}

fn given_up(cause: LossCause) -> Verdict {
    let cause = cause.sentence();
    (
        Outcome::GivenUp,
        format!("it matched, and was given up: {cause}"),
    )
}

impl Evidence<'_> {
    pub fn verdict(&self) -> Verdict {
        (self.recorded())
            .or_else(|| self.named_in_a_loss())
            .or_else(|| self.outside_its_life())
            .or_else(|| self.stopped())
            .or_else(|| self.within_a_loss())
            .unwrap_or_else(|| self.not_handed_over())
    }

    /// A run of losses also covers events that its lane was never owed.
    fn named_in_a_loss(&self) -> Option<Verdict> {
        let loss = self
            .loss
            .filter(|loss| loss.lane == self.row.direct_lane())?;
        (loss.first == loss.last).then(|| given_up(loss.cause))
    }

    fn within_a_loss(&self) -> Option<Verdict> {
        let cause = self.loss?.cause.sentence();
        let detail = format!(
            "it was not sent. It would match today, and is among events that were given up: {cause}"
        );
        Some((Outcome::GivenUp, detail))
    }

    /// A resend counts only once it has arrived.
    fn recorded(&self) -> Option<Verdict> {
        let delivered = self
            .webhooks
            .iter()
            .find(|one| one.state == WebhookState::Delivered);
        let newest = self
            .webhooks
            .iter()
            .rfind(|one| one.kind == WebhookKind::Event);
        let webhook = delivered.or(newest)?;
        let code = webhook.last_attempt.as_ref().map(|last| &*last.code);
        let so_far = code.map_or(
            "it matched and Outpost took it, but no attempt is on record".into(),
            |code| format!("it matched, but every attempt so far has failed, the last with {code}"),
        );
        let is_open = if code.is_some() {
            Outcome::Failed
        } else {
            Outcome::HandedOver
        };
        Some(match webhook.state {
            WebhookState::Delivered => (
                Outcome::Delivered,
                format!("it matched, and the callback answered {}", code?),
            ),
            WebhookState::HandedOver if code.is_none() => {
                (is_open, format!("{so_far}. That can take half a minute"))
            }
            WebhookState::HandedOver | WebhookState::Failing => (is_open, so_far),
            WebhookState::Missed => (
                is_open,
                format!("{so_far}. It is sent again when the callback is back"),
            ),
            WebhookState::Declined => (
                Outcome::Failed,
                "it matched, and the callback declined it with 410".into(),
            ),
            WebhookState::Ended => (
                Outcome::Ended,
                format!("{so_far}. Then the subscription ended ({})", self.end().1),
            ),
            WebhookState::Withheld if self.event.is_erased() => (
                Outcome::Erased,
                format!("{so_far}. Then the event was erased"),
            ),
            WebhookState::Withheld => (
                Outcome::NotInAudience,
                format!("{so_far}. Then the subscriber lost access to it"),
            ),
            WebhookState::GivenUp => given_up(webhook.cause?),
            // A replay has yet to come to it.
            WebhookState::Superseded => return None,
        })
    }

    fn stopped(&self) -> Option<Verdict> {
        let obstacle = self.selection?.obstacle(self.event)?;
        let (outcome, cause) = obstacle_in_words(&obstacle, self.event);
        let fate = match self.is_before_ledger {
            true => "it is from before this store kept a record of deliveries",
            false => "it was not sent",
        };
        Some((
            outcome,
            format!("{fate}. It would not match today: {cause}"),
        ))
    }

    fn outside_its_life(&self) -> Option<Verdict> {
        let Self { event, row, .. } = self;
        if event.position <= row.floor_position {
            let began = row.created_at.to_whole_seconds();
            return Some((
                Outcome::BeganLater,
                format!(
                    "it was not sent. The subscription began at {began}, after the event, and did not replay that far back"
                ),
            ));
        }
        let (time, reason) = self.end();
        (time <= event.accepted_at).then(|| {
            (
                Outcome::Ended,
                format!("it was not sent. The subscription was over before the event ({reason})"),
            )
        })
    }

    fn not_handed_over(&self) -> Verdict {
        let row = self.row;
        let (outcome, detail) = match (self.parked, self.behind) {
            (None, None) if self.is_before_ledger => (
                Outcome::Unknown,
                "it is from before this store kept a record of deliveries",
            ),
            _ if row.stage.is_over() => {
                let (_, reason) = self.end();
                return (
                    Outcome::Ended,
                    format!(
                        "it was not sent. It would match today, but the subscription has ended ({reason})"
                    ),
                );
            }
            _ if row.stage == Stage::Pending => (
                Outcome::Waiting,
                "it has not been sent. Outpost has not confirmed its destination",
            ),
            _ if self.selection.is_none() => (
                Outcome::Parked,
                "it has not been sent. The catalog does not fit the subscription",
            ),
            (Some(_), _) | (_, Some(_)) if row.stage == Stage::Suspended => (
                Outcome::Parked,
                "it has not been sent. It would match today, and its destination is disabled or gone until the agent refreshes",
            ),
            (Some(Parked { reason, .. }), _) => {
                return (
                    Outcome::Parked,
                    format!(
                        "it has not been sent. It would match today. {reason}. Once that is fixed: mcp-outpost deliveries --resend"
                    ),
                );
            }
            (_, Some(reason)) => {
                return (
                    Outcome::Waiting,
                    format!(
                        "it has not been sent. It would match today, and is still owed: {}",
                        reason.sentence()
                    ),
                );
            }
            _ if !self.is_relayed => (
                Outcome::Waiting,
                "it has not been sent, as far as is on record. It would match today, and the relay has yet to hand it to Outpost",
            ),
            _ => (
                Outcome::NotSent,
                "it was not sent. It would match today, so the catalog or the subscriber's claims may have changed since",
            ),
        };
        (outcome, detail.into())
    }

    /// A time by which it was or will be over.
    fn end(&self) -> (Timestamp, EndReason) {
        let lapse = (self.row.expires_at, EndReason::Lapsed);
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
        Obstacle::OfAnotherSource => (
            Outcome::NotInAudience,
            "auth.authorize_url had not allowed its source when it was last asked".into(),
        ),
        Obstacle::Fails(condition) => {
            let (origin, found) = (&condition.origin, found(condition, event));
            let outcome = match origin {
                Origin::Audience => Outcome::NotInAudience,
                Origin::Argument(_) => Outcome::FilteredOut,
            };
            (
                outcome,
                format!("{origin} requires that {condition}, and {found}"),
            )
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
