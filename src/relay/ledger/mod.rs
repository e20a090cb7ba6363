//! Keeping the ledger: `lookups` asks Outpost, `rules` and `callbacks` decide, and `Ledger` stores the result.

mod callbacks;
mod lookups;
mod rules;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tokio::sync::mpsc::UnboundedSender;

pub use callbacks::probe_interval;
pub use lookups::Lookups;
pub use rules::{Input, Rules};

use super::Signal;
use crate::clock::{Clock, Timestamp};
use crate::metrics::{Activity, Metrics};
use crate::protocol::Identity;
use crate::protocol::ids::Life;
use crate::services::Services;
use crate::store::{
    Addressee, Amount, Callback, LedgerEdit, LedgerStore, Loss, RelayStore, Step, StoreError,
    SubscriptionStore, Webhook, WebhookKey, WebhookKind, WebhookState,
};
use crate::usage::Usage;
use callbacks::Tally;
use rules::Context;

/// This many missed webhooks with no success between them put the lane behind.
pub const MISSES_WHEN_DOWN: usize = 20;

pub struct Ledger {
    pub rules: Rules,
    store: LedgerStore,
    relay: RelayStore,
    subscriptions: SubscriptionStore,
    clock: Clock,
    metrics: Arc<Metrics>,
    usage: Arc<Usage>,
    signals: UnboundedSender<Signal>,
}

/// One subscription's part in one change.
struct Account {
    addressee: Addressee,
    callback: Callback,
    /// As it is stored.
    stored: Callback,
    tally: Tally,
}

/// What follows from one change, beside its rows.
#[derive(Default)]
struct Effects {
    losses: Vec<Loss>,
    activity: Activity,
    /// Who was woken by which type, with how many bytes.
    woken: Vec<(Arc<Identity>, String, usize)>,
    attempted_through: Option<Timestamp>,
}

impl Ledger {
    pub fn new(services: &Services, signals: UnboundedSender<Signal>) -> Self {
        Self {
            rules: Rules::new(&services.settings, services.driver.lookup_interval()),
            store: services.store.ledger.clone(),
            relay: services.store.relay.clone(),
            subscriptions: services.store.subscriptions.clone(),
            clock: services.clock.clone(),
            metrics: services.metrics.clone(),
            usage: services.usage.clone(),
            signals,
        }
    }

    pub async fn apply_one(&self, key: &WebhookKey, input: Input) -> Result<(), StoreError> {
        self.apply(HashMap::from([(key.clone(), input)]), &[]).await
    }

    /// Applies each input to its row as that is now, and adds `successors`, in one transaction.
    pub async fn apply(
        &self,
        mut inputs: HashMap<WebhookKey, Input>,
        successors: &[Webhook],
    ) -> Result<(), StoreError> {
        let mut keys = Vec::from_iter(inputs.keys());
        keys.sort_unstable();
        let mut lives = Vec::from_iter(keys.iter().map(|key| key.life));
        lives.sort_unstable();
        lives.dedup();
        let addressees = self.store.addressees(&lives).await?;
        let mut edit = self.store.edit_ledger().await?;
        let (mut rows, callbacks) = edit.read(&keys, &lives).await?;
        let (mut accounts, mut effects) =
            (open_accounts(addressees, callbacks), Effects::default());

        // First, so that each row is judged beside all that its callback has accepted.
        for row in &rows {
            if let Some(Input::LookedUp { attempts, .. }) = inputs.get_mut(&row.key) {
                let mut account = accounts.get_mut(&row.key.life);
                let destination = account
                    .as_ref()
                    .map(|one| one.addressee.destination_of(row.kind));
                attempts.retain(|one| Some(&one.destination_id) == destination.as_ref());
                for attempt in attempts
                    .iter()
                    .filter(|one| Some(one.time) > row.attempted_at())
                {
                    account
                        .iter_mut()
                        .for_each(|one| callbacks::observe(&mut one.callback, attempt));
                    effects.activity.failures += usize::from(!attempt.succeeded());
                }
            }
        }
        let now = self.clock.now();
        for row in &mut rows {
            let Some(input) = inputs.remove(&row.key) else {
                continue;
            };
            let (before, account) = (row.clone(), accounts.get_mut(&row.key.life));
            let context = Context {
                addressee: account.as_ref().map(|one| &one.addressee),
                succeeded_at: account.as_ref().and_then(|one| one.callback.succeeded_at),
                now,
            };
            self.rules.advance(row, input, &context);
            effects.add(&before, row, account, &mut edit);
        }
        edit.save(&rows);
        edit.add(successors);

        accounts.retain(|_, one| !one.addressee.is_erased());
        let (mut changed, mut with_missed) = (Vec::new(), Vec::new());
        for Account {
            mut callback,
            stored,
            tally,
            ..
        } in accounts.into_values()
        {
            if callbacks::set_pace(&mut callback, &tally, now) {
                with_missed.push((callback.clone(), tally.has_new_miss));
            }
            changed.extend((callback != stored).then_some(callback));
        }
        edit.save_callbacks(&changed);
        effects.write(&mut edit);
        edit.commit().await?;
        for (state, outcome) in WebhookState::CLOSED {
            let closed = rows
                .iter()
                .filter(|row| row.kind == WebhookKind::Event && row.state == state);
            self.metrics.deliveries(outcome, closed.count());
        }
        effects
            .losses
            .iter()
            .for_each(|loss| loss.report(&self.metrics));
        for (identity, name, bytes) in effects.woken {
            self.usage
                .count(&identity, &name, Amount { events: 1, bytes });
        }
        self.signal_lanes(&with_missed).await
    }

    /// Holds back the lane of a callback that is down, and lets that of one which is back go on.
    async fn signal_lanes(&self, callbacks: &[(Callback, bool)]) -> Result<(), StoreError> {
        if callbacks.is_empty() {
            return Ok(());
        }
        let lives = Vec::from_iter(callbacks.iter().map(|(callback, _)| callback.life));
        let in_a_row = self.store.count_missed_in_a_row(&lives).await?;
        for ((callback, has_new_miss), in_a_row) in callbacks.iter().zip(in_a_row) {
            // A send fails only once the scheduler has ended.
            if in_a_row < MISSES_WHEN_DOWN {
                self.signals
                    .send(Signal::ReceiverBack(callback.lane()))
                    .ok();
            } else if *has_new_miss {
                self.subscriptions
                    .leave_shared_lane(&[callback.life], None)
                    .await?;
                self.signals
                    .send(Signal::ReceiverDown(callback.lane()))
                    .ok();
            }
        }
        Ok(())
    }
}

fn open_accounts(addressees: Vec<Addressee>, callbacks: Vec<Callback>) -> BTreeMap<Life, Account> {
    let mut callbacks =
        HashMap::<_, _>::from_iter(callbacks.into_iter().map(|one| (one.life, one)));
    let open = |addressee: Addressee| {
        let (life, tenant) = (addressee.life, addressee.tenant.clone());
        let stored = callbacks
            .remove(&life)
            .unwrap_or_else(|| Callback::new(life, tenant));
        let (callback, tally) = (stored.clone(), Tally::default());
        (
            life,
            Account {
                addressee,
                callback,
                stored,
                tally,
            },
        )
    };
    addressees.into_iter().map(open).collect()
}

impl Effects {
    fn add(
        &mut self,
        before: &Webhook,
        after: &Webhook,
        account: Option<&mut Account>,
        edit: &mut LedgerEdit,
    ) {
        let has_new_attempt = after.attempts > before.attempts;
        if before.state == WebhookState::HandedOver && has_new_attempt {
            self.attempted_through = self.attempted_through.max(Some(before.requested_at()));
        }
        let is_delivered = after.state == WebhookState::Delivered;
        self.activity.deliveries += usize::from(is_delivered);
        let Some(Account {
            addressee,
            callback,
            tally,
            ..
        }) = account.filter(|one| !one.addressee.is_erased())
        else {
            // The tombstone takes the row of its `terminated` with it.
            if !after.state.is_open() && after.kind != WebhookKind::Terminated {
                edit.delete(&after.key);
            }
            return;
        };
        let [was_missed, is_missed] = [before, after].map(|row| row.state == WebhookState::Missed);
        if is_delivered && !matches!(after.kind, WebhookKind::Gap | WebhookKind::Terminated) {
            (self.woken).push((
                addressee.identity.clone(),
                addressee.name.clone(),
                after.bytes,
            ));
        }
        tally.accepted += usize::from(is_delivered);
        tally.failed_again += usize::from(was_missed && is_missed && has_new_attempt);
        tally.has_new_miss |= is_missed && !was_missed;
        tally.has_room |=
            was_missed && before.step() == Some(Step::Lookup) && after.step() != Some(Step::Lookup);
        match (after.kind, after.state, after.cause) {
            (WebhookKind::Event, WebhookState::GivenUp, Some(cause)) => {
                self.losses
                    .push(Loss::of_one(callback.lane(), after.key.position, cause));
            }
            (WebhookKind::Gap, WebhookState::GivenUp | WebhookState::Superseded, _) => {
                edit.owe_gap(callback.life)
            }
            _ => {}
        }
    }

    fn write(&self, edit: &mut LedgerEdit) {
        edit.record_losses(&self.losses);
        if self.activity != Activity::default() {
            edit.add_activity(self.activity);
        }
        if let Some(time) = self.attempted_through {
            edit.note_attempted(time);
        }
    }
}
