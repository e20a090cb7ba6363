//! Derived event types. Their windows are hours long, so only the test's clock closes one.

mod declaring;
mod explaining;
mod lasting;
mod ordering;
mod permissions;
mod rules;
mod several;

use crate::harness::*;

const SOURCE: &str = include_str!("source.toml");
/// The name of the derived type in `catalog`.
pub const CALM: &str = "issue.calm";

pub fn catalog(rule: &str) -> String {
    format!("{SOURCE}\n[[events]]\nname = '{CALM}'\nfrom = 'issue.updated'\n{rule}\n")
}

async fn app_with(rule: &str) -> TestApp {
    TestApp::builder().catalog(catalog(rule)).start().await
}

/// Of an issue of Alice's organisation. Its body is its id.
pub fn edit(id: &str, number: usize) -> Value {
    edit_with(id, json!({ "number": number }))
}

fn edit_with(id: &str, more: Value) -> Value {
    let mut event = json!({ "name": "issue.updated", "id": id, "data": { "org": "acme", "number": 1, "body": id } });
    let data = event["data"].as_object_mut().unwrap();
    data.extend(more.as_object().unwrap().clone());
    event
}

/// Each event of the derived type that the log has for this agent.
pub async fn poll_all(agent: &Agent, arguments: Value) -> Value {
    let params = json!({ "name": CALM, "arguments": arguments, "since": "2000-01-01T00:00:00Z", "maxEvents": 100 });
    agent.get_events(params).await["events"].take()
}

/// The bodies that each summary shows.
pub fn bodies(summaries: &Value) -> Value {
    let of_summary = |summary: &Value| {
        let shown = summary["data"]["events"].as_array().unwrap().iter();
        Value::from_iter(shown.map(|payload| payload["body"].clone()))
    };
    summaries
        .as_array()
        .unwrap()
        .iter()
        .map(of_summary)
        .collect()
}

impl TestApp {
    /// Waits until each derived type has read the log, and closed the windows that are due.
    pub async fn derived(&self) {
        let services = &self.running().services;
        let (store, now) = (&services.store, self.clock.now());
        let newest = store.log.head().await.unwrap().newest.position;
        let catalog = services.catalog.latest().await.unwrap();
        for (name, derivation) in catalog.derived() {
            eventually(name, async || {
                let series = store.derived.series_of(name).await.unwrap().pop().unwrap();
                series.derivation == *derivation
                    && series.position >= newest
                    && store
                        .derived
                        .next_due(&series)
                        .await
                        .unwrap()
                        .is_none_or(|due| due > now)
            })
            .await;
        }
        eventually("the head to show what was derived", async || {
            store.log.head().await.unwrap().newest
                == store.derived.present().await.unwrap().0.newest
        })
        .await;
    }

    pub async fn pass(&self, time: std::time::Duration) {
        self.advance(time);
        self.derived().await;
    }

    async fn given_to(&self, name: &str) -> Value {
        self.derived().await;
        poll_all(&self.agent(name), json!({})).await
    }

    async fn ids_given(&self) -> Vec<String> {
        event_ids(&self.given_to("alice").await)
    }
}
