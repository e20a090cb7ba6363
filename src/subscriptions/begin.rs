//! Beginning a life: record it, create its destination, confirm it.

use std::sync::Arc;

use super::Subscriptions;
use super::look_up::LookedUp;
use super::shared_edit::{Needs, SharedEdit};
use super::subscribe::{Request, check_room};
use crate::clock::Timestamp;
use crate::config::SubscriptionSettings;
use crate::destinations::{Route, TenantGuard};
use crate::outpost::Priority;
use crate::protocol::ids::Life;
use crate::protocol::{Cursor, DeliveryMode, Dialect, EventsError, Position, SubscribeResult};
use crate::store::{EndReason, Lookup, Replay, Stage, Start, Subscription};

/// A receiver gets the names of all who share a publish in two headers, which this keeps under 4 KiB.
const MAX_SHARERS: usize = 100;

enum Recorded {
    Pending(Box<Subscription>, Box<Route>),
    AlreadyLive,
    /// Each subscribe that fails in an outage leaves a row. Past a point they must go before another is added.
    TooManyLeftovers,
}

impl Subscriptions {
    /// `None` when it turned out to be live already, or was ended on the way.
    pub(super) async fn begin(
        &self,
        guard: TenantGuard<'_>,
        request: &Arc<Request>,
        verified_at: Timestamp,
    ) -> Result<Option<SubscribeResult>, EventsError> {
        let replay = self.replay_start(request).await?;
        let max_rows = (self.settings.subscriptions.max_per_principal).saturating_mul(2);
        let mut recorded = self.record(request, verified_at, max_rows).await?;
        if let Recorded::TooManyLeftovers = recorded {
            (self
                .destinations
                .reconcile(&guard, None, Priority::Subscribe))
            .await?;
            recorded = self.record(request, verified_at, usize::MAX).await?;
        }
        let Recorded::Pending(row, route) = recorded else {
            return Ok(None);
        };
        let installed = self.destinations.install(
            &guard,
            &row,
            &route,
            &request.looked_up.secret,
            Priority::Subscribe,
        );
        if !installed.await? {
            self.store
                .subscriptions
                .update(row.life, |row| {
                    row.end(EndReason::TenantFull, self.clock.now())
                })
                .await?;
            return Err(EventsError::LimitReached {
                limit: "subscriptions",
                max: None,
            });
        }
        let (row, floor) = match self.confirm(request, row.life, &route, replay).await {
            Ok(Some(confirmed)) => confirmed,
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
            tenant = row.tenant.as_str(),
            event = row.name,
            "subscribed"
        );
        Ok(Some(SubscribeResult {
            cursor: (row.dialect == Dialect::Final).then_some(floor),
            truncated: replay.is_some_and(|start| start.truncated),
            id: row.id,
            refresh_before: row.expires_at,
            delivery_status: None,
        }))
    }

    /// Writes the pending row, so that no crash can leave a destination that we do not know of.
    async fn record(
        &self,
        request: &Arc<Request>,
        verified_at: Timestamp,
        max_rows: usize,
    ) -> Result<Recorded, EventsError> {
        let interest = &request.interest;
        let hidden_through = match interest.event_type.derivation {
            Some(_) => {
                (self
                    .permissions
                    .hidden_through(interest, &request.looked_up.head))
                .await?
            }
            None => Position::START,
        };
        let rows = Lookup {
            tenants: [request.looked_up.tenant.clone()].into(),
            deleted_ids: [request.looked_up.id.clone()].into(),
            ..Lookup::default()
        };
        let needs = Needs {
            anonymous_count: interest.identity.is_anonymous(),
            ..request.needs(rows)
        };
        let (request, settings) = (request.clone(), self.settings.clone());
        let record = move |edit: &mut SharedEdit| {
            let rows = edit.rows_of(&request.looked_up.tenant);
            if rows.filter(|row| row.stage != Stage::Deleted).count() >= max_rows {
                return Ok(Recorded::TooManyLeftovers);
            }
            check_may_begin(edit, &request, &settings.subscriptions)?;
            Ok(record_pending(edit, &request, verified_at, hidden_through))
        };
        self.edit_with_others(needs, record).await?
    }

    /// From this edit on, the relay owes the subscription every event that it selects. Also gives its first watermark.
    async fn confirm(
        &self,
        request: &Arc<Request>,
        life: Life,
        route: &Route,
        replay: Option<Start>,
    ) -> Result<Option<(Subscription, Cursor)>, EventsError> {
        let needs = request.needs(Lookup::of_lives([life]));
        let (request, filter_hash) = (request.clone(), route.filter_hash());
        let confirm = move |edit: &mut SharedEdit| {
            request.check_still_permitted(&edit.revocations)?;
            let Some(mut row) = edit
                .row(life)
                .filter(|row| row.stage == Stage::Pending)
                .cloned()
            else {
                return Ok(None);
            };
            let floor = replay.map_or(edit.head.newest, |start| start.after);
            row.enter(Stage::Active, edit.now);
            row.expires_at = edit.now + request.grant;
            row.secret_hash = Some(request.looked_up.secret.hash());
            row.filter_hash = Some(filter_hash);
            (row.start_position, row.floor_position) = (edit.head.newest.position, floor.position);
            if row.floor_position < row.start_position {
                row.ask_for_replay(row.floor_position, row.start_position);
            }
            Ok(Some((edit.save(row), floor)))
        };
        self.edit_with_others(needs, confirm).await?
    }
}

fn check_may_begin(
    edit: &SharedEdit,
    request: &Request,
    settings: &SubscriptionSettings,
) -> Result<(), EventsError> {
    let (id, interest) = (&request.looked_up.id, &request.interest);
    // A reload since the request was checked had no row to end.
    edit.catalog.carry_over(
        &interest.event_type,
        DeliveryMode::Webhook,
        &interest.identity,
        &interest.arguments,
    )?;
    request.check_still_permitted(&edit.revocations)?;
    let others = edit
        .rows_of(&request.looked_up.tenant)
        .filter(|row| row.id != *id);
    check_room(settings, others.filter(|row| row.is_live(edit.now)).count())?;
    if interest.identity.is_anonymous()
        && edit.count_anonymous_besides(id) >= settings.max_anonymous
    {
        return Err(EventsError::LimitReached {
            limit: "subscriptions",
            max: Some(settings.max_anonymous),
        });
    }
    Ok(())
}

fn record_pending(
    edit: &mut SharedEdit,
    request: &Request,
    verified_at: Timestamp,
    hidden_through: Position,
) -> Recorded {
    let Request {
        looked_up,
        interest,
        dialect,
        ..
    } = request;
    let LookedUp {
        id, tenant, url, ..
    } = looked_up;
    let now = edit.now;
    let base_id_is_taken = edit.rows_of(tenant).any(|row| row.destination_id == *id);
    let unended = edit.rows_of(tenant).filter(|row| !row.stage.is_over());
    let (earlier, others): (Vec<_>, Vec<_>) = unended.partition(|row| row.id == *id);
    let sharers = Vec::from_iter(
        others
            .into_iter()
            .filter(|row| row.name == interest.event_type.name),
    );
    // One publish has one `webhook-id`, which a receiver must not see for two subscriptions.
    let url_is_in_use = sharers.iter().any(|row| row.url == *url);
    let may_share = *dialect == Dialect::Draft && !url_is_in_use && sharers.len() < MAX_SHARERS;
    let earlier = earlier.first().map(|&row| row.clone());
    let (life, destination_id) = match earlier {
        Some(live) if live.is_live(now) => return Recorded::AlreadyLive,
        // An earlier try that Outpost never confirmed.
        Some(pending) if pending.stage == Stage::Pending => (pending.life, pending.destination_id),
        lapsed => {
            if let Some(mut lapsed) = lapsed {
                lapsed.end_if_lapsed(now);
                edit.save(lapsed);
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
        shares_through: Position::START,
        stage: Stage::Pending,
        stage_at: now,
        created_at: now,
        expires_at: now + request.grant,
        start_position: Position::START,
        floor_position: Position::START,
        hidden_through,
        allowed_sources: request.allowed_sources.clone(),
        secret_hash: None,
        filter_hash: None,
        end_reason: None,
        termination: None,
        replay: Replay::default(),
        rewind_to: None,
        refreshed_at: request.looked_up.received_at,
        secret_at: request.looked_up.received_at,
        revision: 0,
        life,
        destination_id,
        verified_at,
    };
    let route = Route::of(&row, &edit.catalog);
    if may_share && route.can_share {
        row.shares_through = Subscription::STILL_SHARING;
    }
    Recorded::Pending(edit.save(row).into(), route.into())
}
