//! Values as people really write them.

use crate::harness::*;

const CATALOG: &str = r#"
[[events]]
name = "e"
audience = @
payload_schema = { type = "object", properties = { path.type = "string", street.type = "string", at.type = ["number", "string"], visibility.enum = ["public", "private"] } }
arguments.path = { field = "path", match = "glob" }
arguments.street = { field = "street", ignore_case = true }
arguments.after = { field = "at", match = "gt", as = "time" }
"#;

async fn app_with(audience: &str, events: &[(&str, Value)]) -> (TestApp, Value) {
    let app = TestApp::builder()
        .catalog(CATALOG.replace('@', audience))
        .start()
        .await;
    let cursor = app.newest_cursor().await;
    app.publish_all(
        events
            .iter()
            .map(|(id, data)| json!({ "name": "e", "id": id, "data": data })),
    )
    .await;
    (app, cursor)
}

#[tokio::test]
async fn braces_folded_case_and_unix_times_match_in_every_mode() {
    let events = [
        (
            "1",
            json!({ "path": "src/ui/a.tsx", "street": "STRAẞE", "at": 1_600_000_000_000_u64 }),
        ),
        (
            "2",
            json!({ "path": "src/a.css", "street": "Strasse", "at": 1_800_000_000_000_u64 }),
        ),
        ("3", json!({ "at": "1800000000" })),
        ("4", json!({ "at": "next Tuesday" })),
    ];
    let (app, cursor) = app_with("'authenticated'", &events).await;
    for (arguments, ids) in [
        (json!({ "path": "src/**/*.{ts,tsx}" }), &["1"][..]),
        (json!({ "street": "straße" }), &["1", "2"]),
        (json!({ "after": "2026-01-01T00:00:00Z" }), &["2", "3"]),
    ] {
        let params = json!({ "name": "e", "cursor": cursor, "arguments": arguments });
        Everywhere::resume(app.agent("alice"), params)
            .await
            .assert_got(&app, ids)
            .await;
    }
    let listed = app.agent("alice").call("events/list", json!({})).await.text;
    assert!(listed.contains("{a,b} either"), "{listed}");
    let warned = app.get("/v1/refusals").await.expect(200)["refusals"].take();
    assert_eq!(
        (&warned[0]["pointer"], &warned[0]["count"], &warned[1]),
        (&json!("/data/at"), &json!(1), &Value::Null)
    );
}

#[tokio::test]
async fn an_audience_can_be_some_or_anyone_where_a_field_has_a_value() {
    let audience = "{ any = [{ claim = 'org_id', has = 'acme' }, { field = 'visibility', value = 'public' }] }";
    let events = [
        ("1", json!({ "visibility": "public" })),
        ("2", json!({ "visibility": "private" })),
        ("3", json!({})),
    ];
    let (app, cursor) = app_with(audience, &events).await;
    for (name, ids) in [("alice", &["1", "2", "3"][..]), ("bob", &["1"])] {
        let params = json!({ "name": "e", "cursor": cursor });
        Everywhere::resume(app.agent(name), params)
            .await
            .assert_got(&app, ids)
            .await;
    }
    for (field, value, remedy) in [
        ("visibility", "'pubic'", "is never"),
        ("path", "1", "of type string"),
        ("path", "['a']", "one string"),
    ] {
        let audience = format!("{{ field = '{field}', value = {value} }}");
        let refused = app.reload_with(&CATALOG.replace('@', &audience)).await;
        assert!(refused.text.contains(remedy), "{refused:?}");
    }
}
