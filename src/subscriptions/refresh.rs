//! Refreshing a live subscription. Only a new secret or a lost destination needs Outpost; all else is done if it is there.

use std::sync::Arc;
use std::time::Duration;

use futures_util::try_join;
use tokio::sync::oneshot;

use super::Subscriptions;
use super::shared_edit::SharedEdit;
use super::status::delivery_status;
use super::subscribe::Request;
use crate::clock::Timestamp;
use crate::destinations::{Route, StepError, TenantGuard, metadata};
use crate::outpost::Priority;
use crate::protocol::ids::Life;
use crate::protocol::{Cursor, Dialect, EventsError, SubscribeResult};
use crate::store::{Callback, Lookup, Stage, Subscription};

/// For this long after a destination was found to be gone, Outpost may have lost others too.
const IN_DOUBT_FOR: Duration = Duration::from_mins(5);

/// What updating a destination found.
#[derive(Clone, Copy, Default)]
struct Updated {
    /// It was as it should be.
    was_intact: bool,
    was_suspended: bool,
    truncated: bool,
}

/// How its deliveries stand.
struct Progress {
    callback: Option<Callback>,
    /// With whether a `gap` is owed. A `draft` client has no use for either.
    watermark: Option<(Cursor, bool)>,
}

impl Subscriptions {
    /// `None` when the life ended on the way.
    pub(super) async fn refresh(
        self: &Arc<Self>,
        request: &Arc<Request>,
        found: &Subscription,
        verified_at: Timestamp,
    ) -> Result<Option<SubscribeResult>, EventsError> {
        let life = found.life;
        let is_unchanged = |row: &Subscription| {
            row.stage == Stage::Active && row.secret_hash == Some(request.looked_up.secret.hash())
        };
        // The three go side by side, since each takes two trips to the store.
        let (pass_on, renewed) = oneshot::channel();
        let renewal = async {
            let row = self.renew(request, life, verified_at).await?;
            let unchanged = row
                .as_ref()
                .filter(|row| is_unchanged(found) && is_unchanged(row));
            let is_checked = unchanged.is_some();
            pass_on.send(unchanged.cloned()).ok();
            Ok::<_, EventsError>(row.map(|row| (row, is_checked)))
        };
        let check = async {
            let check = is_unchanged(found).then(|| {
                self.clone()
                    .check_destination(request.clone(), life, renewed)
            });
            Ok(match check {
                Some(check) => self.wait_or_detach(check).await.flatten(),
                None => None,
            })
        };
        let (renewal, mut updated, mut progress) =
            try_join!(renewal, check, self.progress_of(found))?;
        let Some((mut row, is_checked)) = renewal else {
            return Ok(None);
        };
        if updated.is_none() && (!is_checked || self.are_destinations_in_doubt().await?) {
            updated = Some(self.update_destination(request, life).await?);
        }
        let updated = updated.unwrap_or_default();
        if !updated.was_intact {
            row = match self.store.subscriptions.subscription(life).await? {
                Some(row) if row.stage == Stage::Active => row,
                Some(row) if row.stage == Stage::Suspended => {
                    return Err(EventsError::Unavailable("Webhook delivery"));
                }
                _ => return Ok(None),
            };
            progress = self.progress_of(&row).await?;
        }
        // From before the renewal, since the relay resumes the lane as soon as it sees that.
        let behind = request
            .looked_up
            .lanes_behind
            .iter()
            .find(|(lane, _)| *lane == row.direct_lane());
        let status = delivery_status(
            progress.callback.as_ref(),
            behind.map(|&(_, behind)| behind),
            updated.was_suspended,
            self.clock.now(),
        );
        let (cursor, owes_gap) = progress.watermark.unzip();
        Ok(Some(SubscribeResult {
            id: row.id,
            refresh_before: row.expires_at,
            cursor,
            truncated: updated.truncated || owes_gap == Some(true),
            delivery_status: Some(status),
        }))
    }

    async fn progress_of(&self, row: &Subscription) -> Result<Progress, EventsError> {
        let watermark = async {
            match row.dialect {
                Dialect::Final => (self
                    .store
                    .relay
                    .watermark_and_gap(&row.tenant, row.life, row.floor_position)
                    .await)
                    .map(Some),
                Dialect::Draft => Ok(None),
            }
        };
        let lives = [row.life];
        let (mut callbacks, watermark) = try_join!(self.store.ledger.callbacks(&lives), watermark)?;
        Ok(Progress {
            callback: callbacks.pop(),
            watermark,
        })
    }

    /// Needs no lock, so it never waits for work that is stuck on Outpost.
    async fn renew(
        &self,
        request: &Arc<Request>,
        life: Life,
        verified_at: Timestamp,
    ) -> Result<Option<Subscription>, EventsError> {
        let (needs, request) = (request.needs(Lookup::of_lives([life])), request.clone());
        let renew = move |edit: &mut SharedEdit| {
            request.check_still_permitted(&edit.revocations)?;
            let Some(mut row) = edit.row(life).filter(|row| row.is_live(edit.now)).cloned() else {
                return Ok(None);
            };
            row.verified_at = row.verified_at.max(verified_at);
            if !request.is_overtaken(&row, |row| row.refreshed_at) {
                row.expires_at = edit.now + request.grant;
                row.refreshed_at = request.looked_up.received_at;
                row.identity = (*request.interest.identity).clone();
                row.allowed_sources.clone_from(&request.allowed_sources);
                row.client = request.client.clone().or(row.client);
            }
            if Route::of(&row, &edit.catalog).needs_new_filter(&row) {
                row.filter_hash = None;
            }
            edit.probe_now(life);
            Ok(Some(edit.save(row)))
        };
        self.edit_with_others(needs, renew).await?
    }

    /// With a request to spare, once the row is `renewed`. Without one, it waits for what the checks under way find out.
    async fn check_destination(
        self: Arc<Self>,
        request: Arc<Request>,
        life: Life,
        renewed: oneshot::Receiver<Option<Subscription>>,
    ) -> Option<Updated> {
        let under_way = self.spare_checks.read().await;
        let check = async |guard| {
            let stored = self.store.subscriptions.subscription(life).await?;
            let Ok(Some(renewed)) = renewed.await else {
                return Ok(None);
            };
            // The read may have come before the renewal. Either way the newer is from under the lock.
            let row = stored.map(|stored| match stored.revision >= renewed.revision {
                true => stored,
                false => renewed,
            });
            (self
                .update_under(guard, &request, row, Priority::Spare)
                .await)
                .map(Some)
        };
        let updated = self.in_line(&request.looked_up.tenant, check).await;
        drop(under_way);
        if updated.is_err() && self.outpost.is_limited() {
            drop(self.spare_checks.write().await);
        }
        updated.ok().flatten()
    }

    /// Whether a refresh that had no request to spare must look at its destination all the same.
    async fn are_destinations_in_doubt(&self) -> Result<bool, EventsError> {
        Ok(self.outpost.is_limited()
            && (self.clock.now()).age_of(self.store.subscriptions.last_suspended_at().await?)
                < IN_DOUBT_FOR)
    }

    /// Brings the destination up to date, and restores it if it is disabled, gone or has another secret.
    async fn update_destination(
        &self,
        request: &Request,
        life: Life,
    ) -> Result<Updated, EventsError> {
        let update = async |guard| {
            let row = self.store.subscriptions.subscription(life).await?;
            self.update_under(guard, request, row, Priority::Subscribe)
                .await
        };
        self.in_line(&request.looked_up.tenant, update).await
    }

    /// `row` was read under `guard`.
    async fn update_under(
        &self,
        guard: TenantGuard<'_>,
        request: &Request,
        row: Option<Subscription>,
        priority: Priority,
    ) -> Result<Updated, EventsError> {
        let Some(row) = row.filter(|row| row.stage.is_open()) else {
            return Ok(Updated::default());
        };
        let life = row.life;
        // The newer secret stands.
        if request.is_overtaken(&row, |row| row.secret_at) {
            return Ok(Updated::default());
        }
        let route = self.destinations.route_of(&row).await?;
        if row.stage == Stage::Active
            && row.secret_hash == Some(request.looked_up.secret.hash())
            && !route.needs_new_filter(&row)
        {
            let touched = self
                .outpost
                .at(priority)
                .set_metadata(&row.tenant, &row.destination_id, &metadata(&row))
                .await;
            let held = touched.map_err(|_| EventsError::Unavailable("Webhook delivery"))?;
            match held.filter(|held| held.disabled_at.is_none()) {
                Some(held) if route.is_held_as(&held.filter) => {
                    return Ok(Updated {
                        was_intact: true,
                        ..Updated::default()
                    });
                }
                Some(_) => {}
                None => drop(
                    self.store
                        .subscriptions
                        .update(life, |row| row.suspend(self.clock.now()))
                        .await?,
                ),
            }
        }
        if !self.restore(&guard, request, &row, &route).await? {
            return Err(EventsError::LimitReached {
                limit: "subscriptions",
                max: None,
            });
        }
        self.resume(request, life, &route).await
    }

    async fn restore(
        &self,
        guard: &TenantGuard<'_>,
        request: &Request,
        row: &Subscription,
        route: &Route,
    ) -> Result<bool, StepError> {
        let held = self
            .outpost
            .at(Priority::Subscribe)
            .destination(&row.tenant, &row.destination_id)
            .await?;
        let takes_events = held.as_ref().is_some_and(|held| held.disabled_at.is_none());
        let note = |row: &mut Subscription| {
            row.secret_hash
                .take_if(|hash| *hash != request.looked_up.secret.hash());
            row.filter_hash.take_if(|hash| *hash != route.filter_hash());
            if !takes_events {
                row.suspend(self.clock.now());
            }
        };
        self.store.subscriptions.update(row.life, note).await?;
        if let Some(held) = held
            && self
                .destinations
                .overwrite(
                    guard,
                    row,
                    route,
                    &request.looked_up.secret,
                    held,
                    Priority::Subscribe,
                )
                .await?
        {
            return Ok(true);
        }
        self.destinations
            .install(
                guard,
                row,
                route,
                &request.looked_up.secret,
                Priority::Subscribe,
            )
            .await
    }

    /// Records a restored destination. If it had been suspended, what it missed is now due.
    async fn resume(
        &self,
        request: &Request,
        life: Life,
        route: &Route,
    ) -> Result<Updated, EventsError> {
        let replay = self.replay_start(request).await?;
        let (mut edit, mut rows) = self
            .store
            .subscriptions
            .edit_with(&Lookup::of_lives([life]))
            .await?;
        let mut updated = Updated::default();
        let Some(mut row) = rows.pop().filter(|row| row.stage.is_open()) else {
            return Ok(updated);
        };
        (row.secret_hash, row.secret_at) = (
            Some(request.looked_up.secret.hash()),
            request.looked_up.received_at,
        );
        row.filter_hash = Some(route.filter_hash());
        if row.stage == Stage::Suspended {
            let now = self.clock.now();
            row.enter(Stage::Active, now);
            edit.resume_jobs(&row);
            updated = Updated {
                was_intact: false,
                was_suspended: true,
                truncated: replay.is_some_and(|start| start.truncated),
            };
            let after = replay.map(|start| start.after.position.max(row.floor_position));
            // Not the relay's stored position: Outpost may have taken and dropped events past that.
            let newest = edit.head().newest.position;
            if let Some(after) = after.filter(|&after| after < newest) {
                row.ask_for_replay(after, newest);
                edit.supersede_jobs(&row, after);
            }
        }
        edit.save([&row]);
        edit.commit().await?;
        Ok(updated)
    }
}
