use chrono::DateTime;
use mock_outpost::filter;
use serde_json::{Value, json};

use crate::rig::{Rig, SUB_1};

const RECORDED_RECEIVER: &str = "http://127.0.0.1:9000";

fn lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Blanks what differs from run to run: the clock's times and the ids of attempts.
fn stable(mut reply: Value) -> Value {
    match &mut reply {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| *item = stable(item.take())),
        Value::Object(fields) => {
            let is_attempt = fields.contains_key("attempt_number");
            for (key, field) in fields {
                *field = match (key.as_str(), field.as_str()) {
                    ("created_at" | "updated_at" | "disabled_at" | "time", Some(time)) => {
                        json!({"is_time": DateTime::parse_from_rfc3339(time).is_ok()})
                    }
                    ("id", Some(_)) if is_attempt => json!("an id"),
                    _ => stable(field.take()),
                };
            }
        }
        _ => {}
    }
    reply
}

#[tokio::test]
async fn answers_every_recorded_exchange_alike() {
    let rig =
        Rig::empty(|options| options.topics = vec!["order.created".into(), "invoice.paid".into()])
            .await;
    let recording = include_str!("../data/outpost-exchanges.jsonl")
        .replace(RECORDED_RECEIVER, &rig.receiver.url);
    for exchange in lines(&recording) {
        let text = |key: &str| exchange[key].as_str().unwrap();
        let (status, reply) = rig
            .api
            .call(text("method"), text("path"), exchange["body"].clone())
            .await;
        let recorded = (
            exchange["status"].clone(),
            stable(exchange["reply"].clone()),
        );
        assert_eq!((json!(status), stable(reply)), recorded, "{}", text("what"));
        rig.outpost.idle().await;
    }
}

#[tokio::test]
async fn decides_every_recorded_filter_alike() {
    let rig = Rig::start().await;
    for (number, case) in lines(include_str!("../data/outpost-filters.jsonl"))
        .iter()
        .enumerate()
    {
        let data = json!({"data": case["data"]});
        assert_eq!(
            filter::matches(&case["filter"], &data),
            case["matches"],
            "{case}"
        );

        rig.api
            .ok("PATCH", SUB_1, json!({"filter": case["filter"]}))
            .await;
        let reply = rig.publish(&format!("evt_{number}"), data).await;
        assert_eq!(
            reply["destination_ids"] == json!(["sub_1"]),
            case["matches"],
            "{case}"
        );
    }
}
