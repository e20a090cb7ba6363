//! Each way of signing: right, wrong, missing, old and rotated.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mcp_outpost::protocol::ids;
use reqwest::Method;

use super::*;

const STRIPE: &str =
    "[sources.stripe]\nverify = 'stripe'\nsecret = 'the-secret'\nevents = ['invoice.*']";

fn seconds(app: &TestApp) -> i64 {
    app.clock.now().0 / 1000
}

#[tokio::test]
async fn either_listed_secret_signs_and_nothing_is_read_before_the_signature_fits() {
    let app = with_sources("").start().await;
    let (url, before) = (app.mcp_url(), app.newest_cursor().await);
    let signed_by = |secret| Delivery {
        secret,
        ..Delivery::of("issues", secret)
    };
    for body in [issue("A"), "not JSON".into()] {
        signed_by("another").send(&url, body).await.problem(401);
    }
    let changed = signed_by(SECRET).request(&url, issue("A"));
    Reply::of(changed.body(issue("A") + " ")).await.problem(401);
    let whole = hex::encode(tag(SECRET, "{}"));
    for signature in [
        "",
        "sha256=",
        "sha256=é",
        &format!("sha256={}", &whole[..32]),
        &whole,
    ] {
        let request = app
            .to_source("github")
            .header("x-hub-signature-256", signature.as_bytes());
        Reply::of(request.body("{}")).await.problem(401);
    }
    let unsigned = Reply::of(app.to_source("github").body("{}")).await;
    assert!(unsigned.text.contains("x-hub-signature-256"));
    assert_eq!(
        (unsigned.status, unsigned.header("www-authenticate")),
        (401, "")
    );
    assert_eq!(app.newest_cursor().await, before);
    assert_eq!(app.source_count("github", "unverified").await, 9.0);
    assert_eq!(app.source_count("github", "refused").await, 0.0);

    for secret in ["the-old-secret", SECRET] {
        signed_by(secret).send(&url, issue("A")).await.expect(202);
    }
}

#[tokio::test]
async fn stripe_signs_a_time_and_its_envelope_gives_the_event() {
    let app = with_sources(STRIPE).start().await;
    let (start, now) = (app.newest_cursor().await, seconds(&app));
    let body = r#"{"id":"evt_1","type":"invoice.paid","created":1772360100,"data":{"object":{"accountId":"acme"}}}"#;
    let signature = |secret, time| hex::encode(tag(secret, format!("{time}.{body}")));
    let send = |header: String| {
        Reply::of(
            app.to_source("stripe")
                .header("stripe-signature", header)
                .body(body),
        )
    };
    let (old, early) = (now - 310, now + 900);
    for (header, cause) in [
        (
            format!("t={old},v1={}", signature(SECRET, old)),
            "five minutes",
        ),
        (
            format!("t={early},v1={}", signature(SECRET, early)),
            "five minutes",
        ),
        (format!("t={},v1=00", i64::MIN), "five minutes"),
        (
            format!("t={now},v1={}", signature(SECRET, old)),
            "no secret",
        ),
        (
            format!("t={now},v0={}", signature(SECRET, now)),
            "no secret",
        ),
        (format!("v1={}", signature(SECRET, now)), "stripe-signature"),
    ] {
        let reply = send(header).await;
        assert!(reply.text.contains(cause), "{cause}: {}", reply.text);
        reply.problem(401);
    }
    let [next, ours] = ["the-next", SECRET].map(|secret| signature(secret, now - 120));
    send(format!("t={},v1={next},v1={ours}", now - 120))
        .await
        .expect(202);

    let events = app
        .agent("alice")
        .events_after(&start, "invoice.paid")
        .await;
    assert_eq!(event_ids(&events), ["evt_1"]);
    assert_eq!(events[0]["timestamp"], "2026-03-01T10:15:00Z");
    assert_eq!(events[0]["data"], json!({ "accountId": "acme" }));
}

#[tokio::test]
async fn standard_webhooks_signs_the_id_and_a_time() {
    let secret = new_secret();
    let source = format!(
        "[sources.app]\nverify = 'standard-webhooks'\nsecret = '{secret}'\nevents = ['status.*']"
    );
    let app = with_sources(&source).start().await;
    let (start, now) = (app.newest_cursor().await, seconds(&app));
    let body =
        r#"{"type":"status.changed","timestamp":"2026-03-01T11:15:00+01:00","data":{"up":true}}"#;
    let sign = |secret: &str| {
        let signer = standardwebhooks::Webhook::new(secret).unwrap();
        signer.sign("msg_1", now, body.as_bytes()).unwrap()
    };
    let send = |id: &str, time: i64, signature: &str| {
        let request = app.to_source("app").header("webhook-id", id);
        let request = request.header("webhook-timestamp", time);
        Reply::of(request.header("webhook-signature", signature).body(body))
    };
    let (ours, other) = (sign(&secret), sign(&new_secret()));
    send("msg_1", now, &other).await.problem(401);
    send("msg_2", now, &ours).await.problem(401);
    send("msg_1", now + 1, &ours).await.problem(401);
    send("msg_1", now, &format!("{other} {ours}"))
        .await
        .expect(202);
    app.advance(6 * MINUTE);
    send("msg_1", now, &ours).await.problem(401);

    let events = app
        .agent("alice")
        .events_after(&start, "status.changed")
        .await;
    assert_eq!(event_ids(&events), ["msg_1"]);
    assert_eq!(events[0]["timestamp"], "2026-03-01T10:15:00Z");
    assert_eq!(events[0]["data"], json!({ "up": true }));
}

#[tokio::test]
async fn a_signature_of_the_body_is_read_from_the_header_that_the_source_names() {
    let (hex, base64) = (
        hex::encode(tag(SECRET, "{}")),
        STANDARD.encode(tag(SECRET, "{}")),
    );
    for (verify, header, signature) in [
        ("'hookdeck'", "x-hookdeck-signature", base64.clone()),
        ("'hookdeck'", "x-hookdeck-signature-2", base64.clone()),
        ("{ header = 'X-Sig', encoding = 'base64' }", "x-sig", base64),
        ("{ header = 'x-sig' }", "x-sig", hex.to_uppercase()),
        (
            "{ header = 'x-sig', prefix = 'v0=' }",
            "x-sig",
            format!("v0=00,{hex}"),
        ),
    ] {
        let source = format!(
            "[sources.app]\nverify = {verify}\nsecret = '{SECRET}'\nevents = ['push']\nname = 'push'"
        );
        let app = with_sources(&source).start().await;
        let request = || app.to_source("app").header("x-hookdeck-eventid", "evt_1");
        let send = |body| Reply::of(request().header(header, &signature).body(body));
        send("{ }").await.problem(401);
        send("{}").await.expect(202);
    }
}

/// A real one, where the environment names it.
#[tokio::test]
async fn an_outpost_is_a_sender_also_while_it_rotates_its_secret() {
    let (ours, next) = (new_secret(), new_secret());
    let source = format!(
        "[sources.outpost]\nverify = 'standard-webhooks'\nsecret = '{ours}'\nevents = ['order.*']\n\
         name = '{{header.webhook-topic}}'\ndata = '{{body}}'"
    );
    let app = with_sources(&source).start().await;
    let (mut stream, _) = app.agent("alice").stream(json!({})).await;
    let call = async |method, path: &str, body| app.outpost.call(method, path, Some(body)).await;
    let tenant = format!("sender_{}", ids::random());
    let destinations = format!("/tenants/{tenant}/destinations");
    call(Method::PUT, &format!("/tenants/{tenant}"), json!({}))
        .await
        .expect(201);
    let destination = json!({
        "id": tenant, "type": "webhook", "topics": ["order.created"],
        "config": { "url": source_url(&app.mcp_url(), "outpost") }, "credentials": { "secret": ours },
    });
    call(Method::POST, &destinations, destination)
        .await
        .expect(201);
    let mut passes_on = async |note: &str| {
        let id = format!("evt_{}", ids::random());
        let data = json!({ "orderId": "o1", "total": 1.5, "currency": "EUR", "note": note });
        let event =
            json!({ "id": id, "tenant_id": tenant, "topic": "order.created", "data": data });
        call(Method::POST, "/publish", event).await.expect(202);
        let heard = stream.event().await;
        assert_eq!((&heard["eventId"], &heard["data"]), (&json!(id), &data));
    };
    passes_on("<&> 🧾").await;

    let until = (chrono::Utc::now() + HOUR).to_rfc3339_opts(chrono::SecondsFormat::Secs, true);
    let rotated = json!({ "credentials": { "secret": next, "previous_secret": ours, "previous_secret_invalid_at": until } });
    call(Method::PATCH, &format!("{destinations}/{tenant}"), rotated)
        .await
        .expect(200);
    passes_on("signed twice").await;
}
