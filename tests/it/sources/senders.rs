//! What senders do beyond a preset's usual form.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;

fn source(verify: &str, secret: &str, more: &str) -> String {
    format!(
        "[sources.app]\nverify = '{verify}'\nsecret = '{secret}'\nevents = ['status.*']\n{more}"
    )
}

async fn changes(app: &TestApp, start: &Value) -> Value {
    app.agent("alice")
        .events_after(start, "status.changed")
        .await
}

#[tokio::test]
async fn svix_signs_a_flat_body_and_only_the_signed_id_counts() {
    let secret = new_secret();
    let app = with_sources(&source("standard-webhooks", &secret, ""))
        .start()
        .await;
    let (start, now) = (app.newest_cursor().await, app.clock.now().0 / 1000);
    let body = json!({ "type": "status.changed", "up": true });
    let signer = standardwebhooks::Webhook::new(&secret).unwrap();
    let signature = signer
        .sign("msg_1", now, body.to_string().as_bytes())
        .unwrap();
    let request = || {
        let request = app
            .to_source("app")
            .header("svix-id", "msg_1")
            .header("svix-timestamp", now);
        request
            .header("svix-signature", &signature)
            .body(body.to_string())
    };
    Reply::of(request()).await.expect(202);
    Reply::of(request().header("webhook-id", "msg_2"))
        .await
        .problem(401);
    let events = changes(&app, &start).await;
    assert_eq!(event_ids(&events), ["msg_1"]);
    assert_eq!(events[0]["data"], body);
}

#[tokio::test]
async fn a_thin_event_of_stripes_is_its_own_data() {
    let app = with_sources(&source("stripe", SECRET, "")).start().await;
    let (start, now) = (app.newest_cursor().await, app.clock.now().0 / 1000);
    let body = json!({ "id": "evt_1", "type": "status.changed", "created": "2026-03-01T10:15:00.000Z", "related_object": { "id": "mtr_1" } });
    let signature = format!(
        "t={now},v1={}",
        hex::encode(tag(SECRET, format!("{now}.{body}")))
    );
    let request = app.to_source("app").header("stripe-signature", signature);
    Reply::of(request.body(body.to_string())).await.expect(202);
    assert_eq!(changes(&app, &start).await[0]["data"], body);
}

#[tokio::test]
async fn the_recipe_for_connect_gives_an_account_only_its_own_live_events() {
    let manual = include_str!("../../../docs/sources.md");
    let mut blocks = manual
        .split("```toml\n")
        .filter_map(|rest| rest.split("```").next());
    let recipe = blocks
        .find(|block| block.contains("[sources.connect]"))
        .unwrap();
    let recipe = recipe.replace("secret_file = \"stripe-secret\"", "secret = 'the-secret'");
    let tokens =
        "[{ principal = 'ann', token = 'ann-token', claims = { stripe_account = 'acct_1' } }]";
    let app = with_sources(&recipe)
        .set("auth.tokens", tokens)
        .start()
        .await;
    let now = app.clock.now().0 / 1000;
    for (id, account, livemode) in [
        ("own", "acct_1", true),
        ("other", "acct_2", true),
        ("test", "acct_1", false),
    ] {
        let body = json!({ "id": id, "type": "payout.paid", "account": account, "livemode": livemode, "data": { "object": { "id": "po_1" } } });
        let signature = format!(
            "t={now},v1={}",
            hex::encode(tag(SECRET, format!("{now}.{body}")))
        );
        let request = app
            .to_source("connect")
            .header("stripe-signature", signature);
        Reply::of(request.body(body.to_string())).await.expect(202);
    }
    let found = app
        .agent("ann")
        .get_events(json!({ "name": "payout.paid" }))
        .await;
    assert_eq!(event_ids(&found["events"]), ["own"]);
}

#[tokio::test]
async fn a_retry_of_hookdecks_is_a_repeat_and_a_sender_may_want_200() {
    let source = source("hookdeck", SECRET, "name = 'status.changed'\nstatus = 200");
    let app = with_sources(&source).start().await;
    let start = app.newest_cursor().await;
    for id in ["evt_1", "evt_1", "evt_2"] {
        let request = app.to_source("app").header("x-hookdeck-eventid", id);
        let request = request.header("x-hookdeck-signature", STANDARD.encode(tag(SECRET, "{}")));
        Reply::of(request.body("{}")).await.expect(200);
    }
    assert_eq!(event_ids(&changes(&app, &start).await), ["evt_1", "evt_2"]);
}
