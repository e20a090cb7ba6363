use std::time::Duration;

use chrono::Utc;
use serde_json::{Value, json};

use crate::rig::{Rig, SUB_1, column, until};

/// The events `0` to `4`, each in a millisecond of its own, of which `1` and `3` failed.
async fn five_attempts() -> Rig {
    let rig = Rig::start().await;
    for (id, status) in [200, 500, 200, 500, 200].into_iter().enumerate() {
        rig.receiver.answer(status);
        rig.deliver(&id.to_string(), json!({"eligible_for_retry": false}))
            .await;
        let ended = Utc::now().timestamp_millis();
        until(async || Utc::now().timestamp_millis() > ended).await;
    }
    rig
}

fn event_ids(page: &Value) -> String {
    column(page, "event_id")
        .iter()
        .filter_map(Value::as_str)
        .collect()
}

#[tokio::test]
async fn a_query_selects_attempts() {
    let rig = five_attempts().await;
    let middle = rig.attempts("event_id=2", "time").await.remove(0);
    for (query, expected) in [
        ("", "43210"),
        ("dir=asc&limit=2", "01"),
        ("status=failed", "31"),
        ("status=failed&time[gte]=MIDDLE", "3"),
        ("time[gte]=MIDDLE", "432"),
        ("time[gt]=MIDDLE", "43"),
        ("time[lte]=MIDDLE&time[gte]=2020-01-01", "210"),
        ("time[lt]=MIDDLE&time[gt]=MIDDLE", ""),
        ("event_id[]=1&event_id[]=4&event_id[]=4", "41"),
        ("tenant_id=alice&destination_id=sub_1&status=success", "420"),
        ("tenant_id=bob&event_id=1", ""),
        ("destination_id=sub_2", ""),
        ("topic=invoice.paid", ""),
    ] {
        let path = format!("/attempts?{query}").replace("MIDDLE", middle.as_str().unwrap());
        assert_eq!(event_ids(&rig.api.get(&path).await), expected, "{query}");
    }
}

/// The event ids of each page, two to a page, following `next` to the end.
async fn pages(rig: &Rig, dir: &str) -> Vec<String> {
    let path = format!("{SUB_1}/attempts?limit=2&dir={dir}");
    let mut page = rig.api.get(&path).await;
    let mut seen = vec![event_ids(&page)];
    while let Some(cursor) = page["pagination"]["next"].as_str() {
        page = rig.api.get(&format!("{path}&next={cursor}")).await;
        seen.push(event_ids(&page));
    }
    seen
}

#[tokio::test]
async fn pages_lead_from_the_newest_to_the_oldest() {
    assert_eq!(
        pages(&five_attempts().await, "desc").await,
        ["43", "21", "0"]
    );
}

#[tokio::test]
async fn ascending_pages_repeat_the_millisecond_of_their_cursor() {
    let mut ids: Vec<_> = pages(&five_attempts().await, "asc")
        .await
        .concat()
        .chars()
        .collect();
    assert!(ids.len() > 5);
    ids.dedup();
    assert_eq!(String::from_iter(ids), "01234");
}

#[tokio::test]
async fn prev_leads_back() {
    let rig = five_attempts().await;
    let later = rig.api.get("/attempts?dir=asc&limit=4").await;
    let cursor = later["pagination"]["next"].as_str().unwrap();
    let earlier = rig
        .api
        .get(&format!("/attempts?dir=asc&limit=2&prev={cursor}"))
        .await;
    assert_eq!(event_ids(&earlier), "12");
}

#[tokio::test]
async fn a_bad_query_is_refused_and_a_large_limit_capped() {
    let rig = Rig::start().await;
    for (query, status) in [
        ("dir=up", 422),
        ("time[gte]=noon", 422),
        ("order_by=id", 422),
        ("next=x", 400),
    ] {
        assert_eq!(
            rig.api.status("GET", &format!("/attempts?{query}")).await,
            status,
            "{query}"
        );
    }
    assert_eq!(
        rig.api.get("/attempts?limit=5000").await["pagination"]["limit"],
        1000
    );
}

#[tokio::test]
async fn attempts_outlive_their_destination() {
    let rig = five_attempts().await;
    rig.api.ok("DELETE", SUB_1, json!(null)).await;
    assert_eq!(
        event_ids(&rig.api.get(&format!("{SUB_1}/attempts")).await),
        "43210"
    );
}

#[tokio::test]
async fn a_late_attempt_is_listed_in_the_end() {
    let rig = Rig::with(|options| options.attempt_lag = Duration::from_millis(50)).await;
    rig.deliver("evt_1", json!({})).await;
    until(async || rig.attempts("", "event_id").await == ["evt_1"]).await;
}
