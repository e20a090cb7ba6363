//! The derived type. It runs through every kill, and each change of the audience changes its key.

use serde_json::{Value, json};

use crate::audience::{self, Audience};
use crate::model::Summary;
use crate::publisher::PRINCIPALS;
use crate::run::World;

/// All that the log has, once they count every event.
pub async fn summaries(world: &World) -> Vec<Summary> {
    // Under it the first principal may read every summary.
    audience::reload(world, Audience::Loose).await;
    let events = world.history.lock().events.len();
    let counts_all = || async {
        let summaries = read_all(world).await;
        summaries.iter().map(|one| one.count).sum::<usize>() >= events
    };
    assert!(world.wait_for("the summaries", counts_all).await);
    read_all(world).await
}

async fn read_all(world: &World) -> Vec<Summary> {
    let (mut summaries, mut from) = (Vec::new(), json!({ "since": "2000-01-01T00:00:00Z" }));
    loop {
        let page = world
            .insist("summaries", || read(world, from.clone()))
            .await;
        let events = page["events"].as_array().unwrap();
        summaries.extend(events.iter().map(|event| summary(&event["data"])));
        if page["hasMore"] != true {
            return summaries;
        }
        from = json!({ "cursor": page["cursor"] });
    }
}

async fn read(world: &World, mut arguments: Value) -> Option<Value> {
    (arguments["name"], arguments["maxEvents"]) = ("order.digest".into(), 100.into());
    let params = json!({ "name": "get_events", "arguments": arguments });
    let request = (world.http.post(world.cluster.pick().await.mcp_url))
        .bearer_auth(PRINCIPALS[0].0)
        .header("accept", "application/json, text/event-stream")
        .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }));
    let mut reply: Value = request.send().await.ok()?.json().await.ok()?;
    Some(reply["result"]["structuredContent"].take()).filter(|page| page["events"].is_array())
}

fn summary(data: &Value) -> Summary {
    let number = |value: &Value| value.as_u64().unwrap() as usize;
    let shown = data["events"].as_array().unwrap().iter();
    Summary {
        shop: number(&data["shop"]) as u32,
        org: data["org"].as_str().map(str::to_owned),
        count: number(&data["count"]),
        shown: shown.map(|event| number(&event["number"])).collect(),
    }
}
