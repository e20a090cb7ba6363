//! One id from several origins.

use super::*;

const SOURCES: &str = "
[sources.shop]
verify = { header = 'x-sig' }
secret = 'the-secret'
events = ['note']
name = 'note'
id = '{body.id}'
data = '{body.data}'

[sources.till]
verify = { header = 'x-sig' }
secret = 'the-secret'
events = ['note']
name = 'note'
id = '{body.id}'
data = '{body.data}'

[[events]]
name = 'note'
audience = 'authenticated'
payload_schema = { type = 'object', properties = { text.type = 'string', tag.type = 'string' } }
";
/// `printf source:till | sha256sum`. A repeat after an upgrade must find the id that it had before.
const FROM_TILL: &str = "1~be9195fa1a11";

async fn start() -> (TestApp, Value) {
    let app = TestApp::builder().catalog(SOURCES).start().await;
    let cursor = app.newest_cursor().await;
    (app, cursor)
}

async fn webhook(app: &TestApp, source: &str, text: impl Into<Value>) -> Reply {
    let body = json!({ "id": 1, "data": { "text": text.into() } }).to_string();
    let request = app.to_source(source);
    let signed = request.header("x-sig", hex::encode(tag(SECRET, &body)));
    Reply::of(signed.body(body)).await
}

fn plain(id: &str, text: &str) -> Value {
    json!({ "name": "note", "id": id, "data": { "text": text } })
}

fn cloud(source: &str, text: &str) -> Value {
    json!({ "specversion": "1.0", "type": "note", "source": source, "id": "1", "data": { "text": text } })
}

fn answer(id: impl Into<Value>, duplicate: bool) -> Value {
    json!({ "id": id.into(), "duplicate": duplicate })
}

async fn texts(app: &TestApp, cursor: &Value) -> Value {
    let events = app.agent("alice").events_after(cursor, "note").await;
    let events = events.as_array().unwrap().iter();
    events.map(|one| one["data"]["text"].clone()).collect()
}

#[tokio::test]
async fn two_webhook_sources_may_both_count_from_one() {
    let (app, cursor) = start().await;
    let sent = async |source, text: Value| webhook(&app, source, text).await.expect(202);
    assert_eq!(sent("shop", json!("a")).await, answer("1", false));
    // What does not fit is no repeat of another source's event.
    webhook(&app, "till", 5).await.problem(422);
    assert_eq!(sent("till", json!("b")).await, answer(FROM_TILL, false));
    for text in [json!("a"), json!("b"), json!("other"), json!(5)] {
        assert_eq!(sent("shop", text.clone()).await, answer("1", true));
        assert_eq!(sent("till", text).await, answer(FROM_TILL, true));
    }
    let events = app.agent("alice").events_after(&cursor, "note").await;
    assert_eq!(event_ids(&events), ["1", FROM_TILL]);
    assert_eq!(texts(&app, &cursor).await, json!(["a", "b"]));
}

#[tokio::test]
async fn the_same_event_by_another_way_in_is_a_duplicate() {
    let (app, cursor) = start().await;
    app.publish(plain("1", "a")).await;
    let by_webhook = webhook(&app, "shop", "a").await.expect(202);
    let as_cloud_event = app.post("/v1/events", cloud("/a", "a")).await.expect(202);
    assert_eq!(by_webhook, answer("1", true));
    assert_eq!(as_cloud_event, answer("1", true));

    let mut for_alice = cloud("/a", "a");
    for_alice["principals"] = app.principal("alice").into();
    let narrower = app.post("/v1/events", for_alice).await.expect(202);
    assert_eq!(narrower["duplicate"], false);
    assert_eq!(texts(&app, &cursor).await, json!(["a", "a"]));
}

#[tokio::test]
async fn cloud_events_of_two_sources_are_two_events_even_with_equal_data() {
    let (app, cursor) = start().await;
    let batch = json!([cloud("/a", "x"), cloud("/b", "x"), cloud("/b", "x")]);
    let answers = app.post("/v1/events/batch", batch).await.expect(202);
    let from_b = &answers["events"][1]["id"];
    assert!(from_b.as_str().unwrap().starts_with("1~"));
    let expected = [
        answer("1", false),
        answer(from_b.clone(), false),
        answer(from_b.clone(), true),
    ];
    assert_eq!(answers["events"], json!(expected));

    let binary = async |source| {
        let headers = [
            ("ce-specversion", "1.0"),
            ("ce-type", "note"),
            ("ce-id", "1"),
            ("ce-source", source),
        ];
        let reply = post_with(&app, "/v1/events", &headers, r#"{"text":"x"}"#).await;
        reply.expect(202)
    };
    assert_eq!(binary("/b").await, answer(from_b.clone(), true));
    assert_eq!(binary("/c").await["duplicate"], false);
    for source in ["/a", "/b", "/c"] {
        let changed = app.post("/v1/events", cloud(source, "y")).await;
        changed.problem(409);
    }
    assert_eq!(texts(&app, &cursor).await, json!(["x", "x", "x"]));
}

#[tokio::test]
async fn a_suffixed_id_holds_after_the_plain_one_was_trimmed() {
    let (app, _) = start().await;
    app.publish(plain("1", "a")).await;
    app.relayed().await;
    app.advance(4 * 24 * HOUR);
    webhook(&app, "till", "b").await.expect(202);
    app.relayed().await;
    app.advance(4 * 24 * HOUR);
    assert_eq!(app.sweep().await.events_trimmed, 1);

    let repeat = webhook(&app, "till", "b").await.expect(202);
    assert_eq!(repeat, answer(FROM_TILL, true));
    let first = webhook(&app, "shop", "c").await.expect(202);
    assert_eq!(first, answer("1", false));
}

#[tokio::test]
async fn an_event_whose_two_ids_are_both_taken_is_refused_and_not_dropped() {
    let (app, _) = start().await;
    app.publish_all([plain("1", "a"), plain(FROM_TILL, "b")])
        .await;
    webhook(&app, "till", "c").await.problem(409);
}

#[tokio::test]
async fn a_repeat_is_compared_under_todays_keep_and_clip() {
    let (app, _) = start().await;
    let mut event = plain("1", "a long text");
    event["data"]["tag"] = "dropped later".into();
    app.publish(event.clone()).await;
    let narrower = format!("{SOURCES}keep = ['text']\nclip.text = 4");
    app.reload_with(&narrower).await.expect(200);

    let repeat = app.post("/v1/events", event).await.expect(202);
    assert_eq!(repeat, answer("1", true));
    let by_webhook = webhook(&app, "shop", "a long text").await.expect(202);
    assert_eq!(by_webhook, answer("1", true));
    app.post("/v1/events", plain("1", "b")).await.problem(409);
}

#[tokio::test]
async fn only_what_an_erasure_removed_counts_as_equal() {
    let (app, _) = start().await;
    let for_all_of = |principals: &[&str]| {
        let mut event = plain("2", "b");
        event["principals"] = json!(principals);
        event
    };
    app.publish_all([plain("1", "a"), for_all_of(&["ann", "ben"])])
        .await;
    for erasure in [
        json!({ "where": { "text": "a" } }),
        json!({ "principal": "ann" }),
    ] {
        app.post("/v1/erasures", erasure).await.expect(200);
    }
    let by_webhook = webhook(&app, "shop", "a").await.expect(202);
    assert_eq!(by_webhook, answer("1", true));
    let repeat = app.post("/v1/events", for_all_of(&["ann", "ben"])).await;
    assert_eq!(repeat.expect(202), answer("2", true));
    let for_another = app.post("/v1/events", for_all_of(&["cy"])).await;
    for_another.problem(409);
}
