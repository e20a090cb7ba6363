//! What an operator can find out and do: through the API.

mod erasing;
mod near_misses;
mod refusals;
mod searching;
mod sending;
mod subscriptions;

use crate::harness::*;

/// An order whose customer has this email address.
pub fn order_of(id: &str, email: &str) -> Value {
    let mut event = order(id, 150, "USD");
    event["data"]["customer"] = json!({ "email": email, "country": "DE" });
    event
}

fn mention(id: &str, principals: &[&str]) -> Value {
    json!({ "name": "mention.created", "id": id, "data": { "text": format!("text of {id}") }, "principals": principals })
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[key].clone())
        .collect()
}

impl TestApp {
    /// A search stops early on a busy machine, so this follows `next` unless the page is full.
    async fn found(&self, query: &str) -> Value {
        let limit = query.split('&').find_map(|one| one.strip_prefix("limit="));
        let limit = limit.map_or(100, |limit| limit.parse().unwrap());
        let (mut events, mut path) = (Vec::new(), format!("/v1/events?{query}"));
        loop {
            let page = self.get(&path).await.expect(200);
            events.extend(page["events"].as_array().unwrap().iter().cloned());
            match page["next"].as_str().filter(|_| events.len() < limit) {
                Some(next) => path = format!("/v1/events?{query}&next={next}"),
                None => return column(&events.into(), "id"),
            }
        }
    }

    async fn listed(&self, query: &str) -> Value {
        self.get(&format!("/v1/subscriptions?{query}"))
            .await
            .expect(200)["subscriptions"]
            .take()
    }

    async fn refusals(&self) -> Value {
        self.get("/v1/refusals").await.expect(200)["refusals"].take()
    }

    pub async fn erase(&self, erasure: Value) -> Value {
        self.post("/v1/erasures", erasure).await.expect(200)
    }
}
