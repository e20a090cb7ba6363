//! Blocking a principal. Its agents keep their cursors, and so ask for the events of the meantime afterwards.

use axum::http::Method;
use serde_json::{Value, json};

use super::{MINUTE, Run};

impl Run {
    pub(super) async fn toggle_block(&mut self, principal: usize) {
        let is_blocked = self.world.state.lock().model.blocked[principal];
        match is_blocked {
            true => self.lift_blocks(principal).await,
            false => self.block(principal, Value::Null).await,
        }
    }

    pub(super) async fn block_for_a_while(&mut self, principal: usize) {
        self.lift_blocks(principal).await;
        self.block(principal, "10m".into()).await;
        self.publish_some().await;
        self.read().await;
        self.unblock(principal);
        self.pass(11 * MINUTE, 11 * MINUTE).await;
        self.world.reach("expired block");
    }

    async fn block(&mut self, principal: usize, until: Value) {
        let name = format!("p{principal}");
        self.world
            .note(None, None, format!("{name} is being blocked until {until}"));
        self.facts.ever_revoked[principal] = true;
        {
            let state = &mut *self.world.state.lock();
            let interests = state.model.interests.clone();
            state
                .model
                .forgive(|to, _| interests[to].principal == principal);
            for (subscriber, interest) in state.subscribers.iter_mut().zip(interests) {
                if interest.principal == principal {
                    (subscriber.expires_at, subscriber.told_at) = (0, self.world.elapsed());
                }
            }
        }
        self.insist("/v1/blocks", json!({ "principal": name, "until": until }))
            .await;
        self.world.state.lock().model.blocked[principal] = true;
        self.world.note(None, None, "answered");
    }

    /// A request that was sent again after a crash may have made two.
    pub(super) async fn lift_blocks(&mut self, principal: usize) {
        if !self.world.state.lock().model.blocked[principal] {
            return;
        }
        self.unblock(principal);
        loop {
            let listed = self.server.send(Method::GET, "/v1/blocks").await;
            self.recover().await;
            let Some(blocks) = listed["blocks"].as_array() else {
                continue;
            };
            let Some(block) = blocks
                .iter()
                .find(|one| one["principal"] == format!("p{principal}"))
            else {
                return self.world.reach("lifted block");
            };
            let path = format!("/v1/blocks/{}", block["id"].as_str().unwrap());
            self.server.send(Method::DELETE, &path).await;
            self.recover().await;
        }
    }

    fn unblock(&mut self, principal: usize) {
        self.world
            .note(None, None, format!("p{principal}'s block is about to end"));
        let model = &mut self.world.state.lock().model;
        model.blocked[principal] = false;
        model.hidden_through[principal] = model.events.len() as u64;
    }
}
