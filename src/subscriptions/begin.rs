//! Beginning a life: record it, create its destination, confirm it.

use super::Subscriptions;
use super::subscribe::Request;
use crate::clock::Timestamp;
use crate::destinations::{Route, StepError, TenantGuard};
use crate::outpost::Priority;
use crate::protocol::ids::Life;
use crate::protocol::{DeliveryMode, Dialect, EventsError, SubscribeResult};
use crate::store::{Replay, Stage, Start, Subscription};

/// A receiver gets the names of all who share a publish in two headers, which this keeps under 4 KiB.
const MAX_SHARERS: usize = 100;

impl Subscriptions {
    /// `None` when it turned out to be live already, or was ended on the way.
    pub(super) async fn begin(
        &self,
        guard: TenantGuard<'_>,
        request: &Request,
        verified_at: Timestamp,
    ) -> Result<Option<SubscribeResult>, EventsError> {
        let replay = self.replay_start(request).await?;
        self.clear_leftovers(&guard, request).await?;
        let Some(row) = self.record(request, verified_at).await? else {
            return Ok(None);
        };
        let route = self.destinations.route_of(&row).await?;
        let installed =
            self.destinations
                .install(&guard, &row, &route, &request.secret, Priority::Subscribe);
        if !installed.await? {
            self.store
                .update(row.life, |row| {
                    row.end("Outpost had no room for it", self.clock.now())
                })
                .await?;
            return Err(EventsError::LimitReached {
                limit: "subscriptions",
                max: None,
            });
        }
        let row = match self.confirm(request, row.life, &route, replay).await {
            Ok(Some(row)) => row,
            // The destination exists for nothing. Should this fail too, the sweeper has the row.
            unconfirmed => {
                self.destinations
                    .reconcile(&guard, None, Priority::Subscribe)
                    .await
                    .ok();
                return unconfirmed.map(|_| None);
            }
        };
        tracing::info!(
            subscription = row.id,
            tenant = row.tenant,
            event = row.name,
            "subscribed"
        );
        Ok(Some(SubscribeResult {
            cursor: self.watermark(&row).await?,
            truncated: replay.is_some_and(|start| start.truncated),
            id: row.id,
            refresh_before: row.expires_at,
            delivery_status: None,
        }))
    }

    pub(super) fn check_room(
        &self,
        tenant_rows: &[Subscription],
        id: &str,
    ) -> Result<(), EventsError> {
        let max = self.settings.subscriptions.max_per_principal;
        let others = tenant_rows
            .iter()
            .filter(|row| row.id != id && row.is_live(self.clock.now()));
        if others.count() >= max {
            return Err(EventsError::LimitReached {
                limit: "subscriptions",
                max: Some(max),
            });
        }
        Ok(())
    }

    /// Each subscribe that fails in an outage leaves a row. Past a point they must go before another is added.
    async fn clear_leftovers(
        &self,
        guard: &TenantGuard<'_>,
        request: &Request,
    ) -> Result<(), StepError> {
        let rows = self.store.subscriptions_of(&request.tenant).await?;
        if rows.len()
            < self
                .settings
                .subscriptions
                .max_per_principal
                .saturating_mul(2)
        {
            return Ok(());
        }
        self.destinations
            .reconcile(guard, None, Priority::Subscribe)
            .await
    }

    /// Writes the pending row, so that no crash can leave a destination that we do not know of.
    async fn record(
        &self,
        request: &Request,
        verified_at: Timestamp,
    ) -> Result<Option<Subscription>, EventsError> {
        let Request {
            id,
            tenant,
            interest,
            url,
            dialect,
            ..
        } = request;
        let base_id_is_taken = self.store.has_destination_named(id).await?;
        let hidden_through = match interest.event_type.derivation {
            Some(_) => (self.permissions.hidden_through(interest, &request.head)).await?,
            None => 0,
        };
        let (mut edit, catalog) = self.catalog.edit().await?;
        // A reload since the request was checked had no row to end.
        catalog.carry_over(
            &interest.event_type,
            DeliveryMode::Webhook,
            &interest.identity,
            &interest.arguments,
        )?;
        request.check_still_permitted(&mut edit).await?;
        let mut rows = edit.unended_of_tenant(tenant).await?;
        self.check_room(&rows, id)?;
        let max = self.settings.subscriptions.max_anonymous;
        if interest.identity.is_anonymous() && edit.count_anonymous_besides(id).await? >= max {
            return Err(EventsError::LimitReached {
                limit: "subscriptions",
                max: Some(max),
            });
        }

        let now = self.clock.now();
        let earlier = rows
            .iter()
            .position(|row| row.id == *id)
            .map(|index| rows.swap_remove(index));
        let (life, destination_id) = match earlier {
            Some(live) if live.is_live(now) => return Ok(None),
            // An earlier try that Outpost never confirmed.
            Some(pending) if pending.stage == Stage::Pending => {
                (pending.life, pending.destination_id)
            }
            lapsed => {
                if let Some(mut lapsed) = lapsed {
                    lapsed.end_if_lapsed(now);
                    edit.save([&lapsed]);
                }
                // A destination made under an old one's id would inherit its queue.
                let life = Life::random();
                (
                    life,
                    if base_id_is_taken {
                        format!("{id}_{life}")
                    } else {
                        id.clone()
                    },
                )
            }
        };
        rows.retain(|row| row.name == interest.event_type.name);
        // One publish has one `webhook-id`, which a receiver must not see for two subscriptions.
        let url_is_in_use = rows.iter().any(|row| row.url == *url);
        let may_share = *dialect == Dialect::Draft && !url_is_in_use && rows.len() < MAX_SHARERS;
        let mut row = Subscription {
            id: id.clone(),
            tenant: tenant.clone(),
            identity: (*interest.identity).clone(),
            name: interest.event_type.name.clone(),
            arguments: interest.arguments.clone(),
            payload_hash: interest.event_type.payload.hash().to_owned(),
            url: url.clone(),
            dialect: *dialect,
            client: request.client.clone(),
            shares_through: 0,
            stage: Stage::Pending,
            stage_at: now,
            created_at: now,
            expires_at: now + request.grant,
            start_position: 0,
            floor_position: 0,
            hidden_through,
            allowed_sources: request.allowed_sources.clone(),
            secret_hash: None,
            filter_hash: None,
            end_reason: None,
            termination: None,
            replay: Replay::default(),
            rewind_to: None,
            refreshed_at: request.received_at,
            secret_at: request.received_at,
            revision: 0,
            life,
            destination_id,
            verified_at,
        };
        if may_share && Route::of(&row, &catalog).can_share {
            row.shares_through = Subscription::STILL_SHARING;
        }
        edit.save([&row]);
        edit.commit().await?;
        Ok(Some(row))
    }

    /// From this edit on, the relay owes the subscription every event that it selects.
    async fn confirm(
        &self,
        request: &Request,
        life: Life,
        route: &Route,
        replay: Option<Start>,
    ) -> Result<Option<Subscription>, EventsError> {
        let mut edit = self.store.edit().await?;
        request.check_still_permitted(&mut edit).await?;
        let Some(mut row) = edit
            .subscription(life)
            .await?
            .filter(|row| row.stage == Stage::Pending)
        else {
            return Ok(None);
        };
        let now = self.clock.now();
        row.enter(Stage::Active, now);
        row.expires_at = now + request.grant;
        row.secret_hash = Some(request.secret.hash());
        row.filter_hash = Some(route.filter_hash());
        row.start_position = edit.head().newest.position;
        row.floor_position = replay.map_or(row.start_position, |start| start.after.position);
        if row.floor_position < row.start_position {
            row.ask_for_replay(row.floor_position, row.start_position);
        }
        edit.save([&row]);
        edit.commit().await?;
        Ok(Some(row))
    }
}
