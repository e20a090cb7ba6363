//! What the application and its operators do. Each sends its request again until it has an answer, as the manual says.

use std::time::Duration;

use rand::RngExt;
use serde_json::{Value, json};

use super::{Run, SUBSCRIBERS};
use crate::model::{DERIVED, Event, ORGS, PRINCIPALS, Policy, SOURCE};

impl Run {
    pub(super) async fn insist(&mut self, path: &str, body: Value) {
        for _ in 0..20 {
            if path == "/v1/erasures" {
                self.audit.let_go();
            }
            let status = self.server.post(path, &body).await;
            self.recover().await;
            match status {
                Some(200 | 202) => return,
                // The store's part is done, and the sweeper finishes Outpost's.
                Some(503) if path == "/v1/erasures" && body["principal"].is_string() => return,
                None | Some(503) => tokio::time::sleep(Duration::from_millis(100)).await,
                Some(status) => panic!("{path} answered {status}"),
            }
        }
        self.world
            .state
            .lock()
            .fail(None, None, format!("{path} never succeeded"));
        self.stop_if_failed();
    }

    pub(super) async fn publish_some(&mut self) {
        for _ in 0..self.pick(&[0, 1, 1, 1, 2, 2, 3, 3, 4, 25]) {
            self.publish_one().await;
        }
    }

    /// Gives its number.
    pub(super) async fn publish_one(&mut self) -> u64 {
        let event = Event {
            org: self.pick(&ORGS),
            team: self.pick(&["red", "red", "blue"]),
            only_for: self
                .rng
                .random_ratio(1, 8)
                .then(|| self.rng.random_range(..PRINCIPALS)),
            published_at: self.now(),
        };
        let n = self.world.state.lock().model.events.len() as u64 + 1;
        let data = json!({ "n": n, "org": event.org, "team": event.team, "note": "hello", "secret": "hush", "unkept": 1 });
        let mut body = json!({ "name": SOURCE, "id": n.to_string(), "data": data });
        if let Some(principal) = event.only_for {
            body["principals"] = json!([format!("p{principal}")]);
        }
        self.world
            .note(None, Some(n), format!("published: {event:?}"));
        {
            let state = &mut *self.world.state.lock();
            state.model.events.insert(n, event.clone());
            for party in 0..state.model.interests.len() {
                let is_waiting = match state.subscribers.get_mut(party) {
                    Some(one) if one.cursor.is_some() => true,
                    Some(one) => {
                        one.outside_grants
                            .extend((event.published_at > one.granted_at_most).then_some(n));
                        self.latest + 10_000 < one.expires_at
                    }
                    None => self.readers.has_cursor(party),
                };
                if is_waiting && state.model.interests[party].name == SOURCE {
                    state.model.owe(party, vec![n]);
                }
            }
        }
        self.insist("/v1/events", body).await;
        n
    }

    async fn change_policy(&mut self, policy: Policy, path: &str, body: Value) {
        self.world.note(None, None, format!("{path}: {policy:?}"));
        {
            let model = &mut self.world.state.lock().model;
            model.policies.push(policy);
            model.forgive_what_is_not_allowed();
        }
        self.insist(path, body).await;
        self.world.state.lock().model.policies = vec![policy];
        self.world.note(None, None, "answered");
    }

    pub(super) async fn reload(&mut self) {
        let mut policy = self.world.state.lock().model.policy();
        let before = policy.catalog;
        let catalog = &mut policy.catalog;
        *[
            &mut catalog.by_org,
            &mut catalog.keeps_note,
            &mut catalog.omits_note,
            &mut catalog.is_digest,
        ][self.rng.random_range(..4_usize)] ^= true;
        self.server.write_catalog(policy.catalog);
        self.facts.reloads.push(self.world.elapsed());
        self.change_policy(policy, "/v1/catalog/reload", json!({}))
            .await;
        self.world.reach("reload");
        // A reload ends those whose payload loses a field.
        let has_narrowed = before.keeps_note && !policy.catalog.keeps_note;
        for party in 0..SUBSCRIBERS {
            let is_derived = self.world.state.lock().model.interests[party].name == DERIVED;
            if (has_narrowed || is_derived)
                && self
                    .audit
                    .open_life(&super::subscribers::url(party))
                    .is_none()
            {
                self.end(party);
            }
        }
    }

    pub(super) async fn recheck(&mut self, principal: usize) {
        let mut policy = self.world.state.lock().model.policy();
        policy.org_of[principal] = self.pick(&ORGS);
        let body = json!({ "principal": format!("p{principal}") });
        self.change_policy(policy, "/v1/rechecks", body).await;
        self.world.reach("recheck");
    }

    async fn shut_out(&mut self, principal: usize, path: &str) {
        self.world.note(None, None, format!("{path}: p{principal}"));
        self.facts.ever_revoked[principal] = true;
        let interests = self.world.state.lock().model.interests.clone();
        for party in (0..interests.len()).filter(|&party| interests[party].principal == principal) {
            self.end(party);
        }
        self.insist(path, json!({ "principal": format!("p{principal}") }))
            .await;
        self.world.note(None, None, "answered");
    }

    pub(super) async fn revoke(&mut self, principal: usize) {
        self.shut_out(principal, "/v1/revocations").await;
        self.world.reach("revocation");
        let model = &mut self.world.state.lock().model;
        model.hidden_through[principal] = model.events.len() as u64;
    }

    pub(super) async fn erase_principal(&mut self, principal: usize) {
        self.facts.counts_lost.push(self.world.elapsed());
        self.shut_out(principal, "/v1/erasures").await;
        self.world.reach("erased principal");
    }

    pub(super) async fn erase_event(&mut self) {
        let newest = self.world.state.lock().model.events.len() as u64;
        let n = newest.saturating_sub(self.rng.random_range(..5_u64)).max(1);
        if n <= newest {
            self.erase(n).await;
        }
    }

    pub(super) async fn erase(&mut self, n: u64) {
        self.world.note(None, Some(n), "is being erased");
        {
            let model = &mut self.world.state.lock().model;
            model.owed.retain(|_, held| !held.contains(&n));
        }
        self.insist("/v1/erasures", json!({ "where": { "n": n } }))
            .await;
        self.world.state.lock().model.erased.insert(n);
        self.world.note(None, Some(n), "is erased");
        self.world.reach("erased event");
    }
}
