//! Refreshing a live subscription. Only a new secret or a lost destination needs Outpost; all else is done if it is there.

use std::sync::Arc;
use std::time::Duration;

use super::Subscriptions;
use super::status::delivery_status;
use super::subscribe::Request;
use crate::clock::Timestamp;
use crate::destinations::{Route, StepError, TenantGuard, metadata};
use crate::outpost::Priority;
use crate::protocol::ids::Life;
use crate::protocol::{EventsError, SubscribeResult};
use crate::store::{Lane, Stage, Subscription};

/// For this long after a destination was found to be gone, Outpost may have lost others too.
const IN_DOUBT_FOR: Duration = Duration::from_mins(5);

/// What updating a destination found.
#[derive(Clone, Copy, Default)]
struct Updated {
    was_suspended: bool,
    truncated: bool,
}

impl Subscriptions {
    /// `None` when the life ended on the way.
    pub(super) async fn refresh(
        self: &Arc<Self>,
        request: &Arc<Request>,
        life: Life,
        verified_at: Timestamp,
    ) -> Result<Option<SubscribeResult>, EventsError> {
        // First, since the relay resumes the lane as soon as it sees the refresh.
        let tenant = request.tenant.as_str().into();
        let behind = self.store.behind(&Lane::Direct { tenant, life }).await?;
        let Some(row) = self.renew(request, life, verified_at).await? else {
            return Ok(None);
        };
        let is_unchanged =
            row.stage == Stage::Active && row.secret_hash == Some(request.secret.hash());
        let mut updated = None;
        if is_unchanged {
            let check = self.clone().check_destination(request.clone(), life);
            updated = self.wait_or_detach(check).await.flatten();
        }
        if updated.is_none() && (!is_unchanged || self.are_destinations_in_doubt().await?) {
            updated = Some(
                self.update_destination(request, life, Priority::Subscribe)
                    .await?,
            );
        }
        let updated = updated.unwrap_or_default();
        let row = match self.store.subscription(life).await? {
            Some(row) if row.stage == Stage::Active => row,
            Some(row) if row.stage == Stage::Suspended => {
                return Err(EventsError::Unavailable("Webhook delivery"));
            }
            _ => return Ok(None),
        };
        let callback = self.store.callbacks(&[life]).await?.pop();
        let status = delivery_status(
            callback.as_ref(),
            behind,
            updated.was_suspended,
            self.clock.now(),
        );
        let cursor = self.watermark(&row).await?;
        // After the cursor, which passes a loss only once its gap is owed.
        let truncated = updated.truncated || self.store.owes_gap(life).await?;
        Ok(Some(SubscribeResult {
            id: row.id,
            refresh_before: row.expires_at,
            cursor,
            truncated,
            delivery_status: Some(status),
        }))
    }

    /// Needs no lock, so it never waits for work that is stuck on Outpost.
    async fn renew(
        &self,
        request: &Request,
        life: Life,
        verified_at: Timestamp,
    ) -> Result<Option<Subscription>, EventsError> {
        let (mut edit, catalog) = self.catalog.edit().await?;
        request.check_still_permitted(&mut edit).await?;
        let row = edit.subscription(life).await?;
        let now = self.clock.now();
        let Some(mut row) = row.filter(|row| row.is_live(now)) else {
            return Ok(None);
        };
        row.verified_at = row.verified_at.max(verified_at);
        if !request.is_overtaken(&row, |row| row.refreshed_at) {
            row.expires_at = now + request.grant;
            row.refreshed_at = request.received_at;
            row.identity = (*request.interest.identity).clone();
            row.allowed_sources.clone_from(&request.allowed_sources);
            row.client = request.client.clone().or(row.client);
        }
        if Route::of(&row, &catalog).needs_new_filter(&row) {
            row.filter_hash = None;
        }
        edit.save([&row]);
        edit.probe_now(&row);
        edit.commit().await?;
        Ok(Some(row))
    }

    /// With a request to spare. Without one, it waits for what the checks under way find out.
    async fn check_destination(
        self: Arc<Self>,
        request: Arc<Request>,
        life: Life,
    ) -> Option<Updated> {
        let under_way = self.spare_checks.read().await;
        let updated = self
            .update_destination(&request, life, Priority::Spare)
            .await;
        drop(under_way);
        if updated.is_err() && self.outpost.is_limited() {
            drop(self.spare_checks.write().await);
        }
        updated.ok()
    }

    /// Whether a refresh that had no request to spare must look at its destination all the same.
    async fn are_destinations_in_doubt(&self) -> Result<bool, EventsError> {
        Ok(self.outpost.is_limited()
            && self.clock.now() < self.store.last_suspended_at().await? + IN_DOUBT_FOR)
    }

    /// Brings the destination up to date, and restores it if it is disabled, gone or has another secret.
    async fn update_destination(
        &self,
        request: &Request,
        life: Life,
        priority: Priority,
    ) -> Result<Updated, EventsError> {
        self.in_line(&request.tenant, |guard| {
            self.update_under(guard, request, life, priority)
        })
        .await
    }

    async fn update_under(
        &self,
        guard: TenantGuard<'_>,
        request: &Request,
        life: Life,
        priority: Priority,
    ) -> Result<Updated, EventsError> {
        let Some(row) = self
            .store
            .subscription(life)
            .await?
            .filter(|row| row.stage.is_open())
        else {
            return Ok(Updated::default());
        };
        // The newer secret stands.
        if request.is_overtaken(&row, |row| row.secret_at) {
            return Ok(Updated::default());
        }
        let route = self.destinations.route_of(&row).await?;
        if row.stage == Stage::Active
            && row.secret_hash == Some(request.secret.hash())
            && !route.needs_new_filter(&row)
        {
            let touched = self
                .outpost
                .at(priority)
                .set_metadata(&row.tenant, &row.destination_id, &metadata(&row))
                .await;
            let held = touched.map_err(|_| EventsError::Unavailable("Webhook delivery"))?;
            match held.filter(|held| held.disabled_at.is_none()) {
                Some(held) if route.is_held_as(&held.filter) => return Ok(Updated::default()),
                Some(_) => {}
                None => drop(
                    self.store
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
                .take_if(|hash| *hash != request.secret.hash());
            row.filter_hash.take_if(|hash| *hash != route.filter_hash());
            if !takes_events {
                row.suspend(self.clock.now());
            }
        };
        self.store.update(row.life, note).await?;
        if let Some(held) = held
            && self
                .destinations
                .overwrite(
                    guard,
                    row,
                    route,
                    &request.secret,
                    held,
                    Priority::Subscribe,
                )
                .await?
        {
            return Ok(true);
        }
        self.destinations
            .install(guard, row, route, &request.secret, Priority::Subscribe)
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
        let mut edit = self.store.edit().await?;
        let mut updated = Updated::default();
        let Some(mut row) = edit
            .subscription(life)
            .await?
            .filter(|row| row.stage.is_open())
        else {
            return Ok(updated);
        };
        (row.secret_hash, row.secret_at) = (Some(request.secret.hash()), request.received_at);
        row.filter_hash = Some(route.filter_hash());
        if row.stage == Stage::Suspended {
            let now = self.clock.now();
            row.enter(Stage::Active, now);
            edit.resume_jobs(&row);
            updated = Updated {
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
