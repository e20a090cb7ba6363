//! `keep`, `clip`, `omit` and erasures, on events that were stored before them.

use super::*;

#[tokio::test]
async fn a_field_taken_out_of_keep_shows_nowhere_again() {
    let digest = "from = 'a'\ndigest = '1h'";
    let mut app = builder(&with(&[BY_ORG, REDACT], digest)).start().await;
    let start = app.newest_cursor().await;
    app.publish(event(1)).await;
    app.pass(2 * HOUR).await;
    app.publish(event(2)).await;
    app.derived().await;

    let narrow = "keep = ['n', 'org', 'note']\nclip = { note = 4 }";
    let narrowed = with(
        &[
            BY_ORG,
            REDACT,
            narrow,
            "arguments.note = { field = 'note' }",
        ],
        digest,
    );
    app.reload_with(&narrowed).await.expect(200);
    app.pass(2 * HOUR).await;
    app.restart().await;

    let kept = |n| json!({ "n": n, "org": "acme", "note": "a l…" });
    let summary = |n| json!({ "org": "acme", "count": 1, "events": [kept(n)] });
    let alice = app.agent("alice");
    let summaries = polled(&alice, "d", json!({}), &start).await;
    assert_eq!(summaries, (json!([summary(1), summary(2)]), false));
    let probe = polled(&alice, "a", json!({ "note": "a long note" }), &start).await;
    assert_eq!(probe.0, json!([]));

    let params = json!({ "name": "a", "arguments": { "note": "a l…" }, "cursor": start });
    let mut interest = Everywhere::resume(alice, params).await;
    assert_eq!(
        interest.assert_got(&app, &["1", "2"]).await,
        [kept(1), kept(2)]
    );
}

#[tokio::test]
async fn text_in_place_of_an_object_stays_only_if_it_is_like_an_id() {
    let (longest, too_long) = ("x".repeat(128), "x".repeat(129));
    let cases = [
        (json!(r#"{"plan":"pro","token":"hush"}"#), Value::Null),
        (json!("plan: pro"), Value::Null),
        (json!(too_long), Value::Null),
        (json!(longest), json!(longest)),
        (json!("meta_1"), json!("meta_1")),
        (
            json!({ "plan": "pro", "token": "hush" }),
            json!({ "plan": "pro" }),
        ),
    ];
    for hiding in [
        "keep = ['org', 'meta.plan']",
        "arguments.redact = { omit = ['meta.token'], schema = { type = 'boolean', default = true } }",
    ] {
        let app = builder(&with(&[BY_ORG], "")).start().await;
        let start = app.newest_cursor().await;
        let events = || {
            cases
                .iter()
                .map(|(meta, _)| json!({ "name": "a", "data": { "org": "acme", "meta": meta } }))
        };
        app.publish_all(events()).await;
        app.reload_with(&with(&[BY_ORG, hiding], ""))
            .await
            .expect(200);
        app.publish_all(events()).await;

        let left = cases.iter().chain(&cases);
        let left = left.map(|(_, meta)| json!({ "org": "acme", "meta": meta }));
        let got = polled(&app.agent("alice"), "a", json!({}), &start).await;
        assert_eq!(got.0, Value::from_iter(left), "{hiding}");
    }
}

#[tokio::test]
async fn a_misspelt_omit_is_a_mistake_though_it_is_not_kept() {
    let app = builder(&with(&[BY_ORG], "")).start().await;
    let keep = "keep = ['org']";
    for (field, status) in [("secrte", 422), ("secret", 200)] {
        let omit = format!("arguments.redact = {{ omit = ['{field}'] }}");
        for catalog in [
            with(&[BY_ORG, keep, &omit], ""),
            with(
                &[BY_ORG, keep],
                &format!("from = 'a'\ndebounce = '1h'\n{omit}"),
            ),
            with(
                &[BY_ORG, keep],
                &format!("from = 'a'\ndigest = '1h'\n{omit}"),
            ),
        ] {
            let reply = app.reload_with(&catalog).await;
            assert_eq!(
                reply.text.contains("secrte"),
                status == 422,
                "{}",
                reply.text
            );
            reply.expect(status);
        }
    }
}

#[tokio::test]
async fn a_slow_stream_is_not_given_what_was_erased_meanwhile() {
    let app = builder(&with(&[BY_ORG], "")).start().await;
    let (mut stream, _) = app.agent("alice").stream(json!({ "name": "a" })).await;
    // More than the sockets hold, so that the stream still waits with the last of them.
    for n in 0..60 {
        let mut large = event(n);
        large["data"]["note"] = "x".repeat(250_000).into();
        app.publish(large).await;
    }
    app.erase(json!({ "where": { "secret": "hush" } })).await;
    app.publish(json!({ "name": "a", "id": "last", "data": { "org": "acme" } }))
        .await;

    let mut before_the_erasure = 0;
    loop {
        let event = stream.event().await;
        assert!(event["data"].is_object(), "{}", event["eventId"]);
        if event["eventId"] == "last" {
            break;
        }
        before_the_erasure += 1;
    }
    assert!(before_the_erasure < 60);
}

#[tokio::test]
async fn the_consoles_trial_shows_what_an_agent_would_get() {
    let app = builder(&with(&[BY_ORG, REDACT], "")).start().await;
    app.publish(event(1)).await;
    app.post("/v1/revocations", json!({ "principal": "ann" }))
        .await
        .expect(200);
    app.publish(event(2)).await;
    let query = [
        ("arguments", r#"{"redact":true}"#),
        ("claims", r#"{"org_id":"acme"}"#),
        ("principal", "ann"),
    ];
    let trial = http()
        .get(app.internal_url("/console/catalog/a"))
        .query(&query);
    let page = Reply::of(trial).await.text;
    assert!(page.contains("1 stopped by a revocation"), "{page}");
    assert!(page.contains("a long note") && !page.contains("hush"));
}
