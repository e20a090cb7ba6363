//! What is kept, and what never is.

use super::*;

#[tokio::test]
async fn no_secret_of_a_sample_is_kept_whatever_it_is_called() {
    let sample = json!({ "id": "pay_1", "card": { "number": "n", "last4": "4242" }, "otp_code": "482913", "sms": { "code": 77123 },
        "verificationCode": "x", "message": "Use 482913 to sign in", "note": "1234 is your security code", "funding": "4242 4242 4242 4242",
        "reset_url": "u", "next": "Open https://acme.example/in?token=abc now", "byDevice": { "dev-1": { "password": "p" } },
        "country_code": "NL", "order": { "number": "4711" } });
    let drafted = Drafted::samples("paid", &[sample]).await;
    let keep = json!(["id", "country_code", "card.last4", "order.number"]);
    assert_eq!(drafted.table()["events"][0]["keep"], keep);
}

#[tokio::test]
async fn a_documents_example_shows_a_secret_and_a_token_may_be_an_id() {
    let uuid = json!({ "type": "string", "format": "uuid" });
    let mut item = post(object(
        json!({ "card_token": uuid, "reset_token": uuid, "bearer_token": uuid, "subject": text(), "status": text() }),
    ));
    item["post"]["requestBody"]["content"]["application/json"]["example"] =
        json!({ "subject": "123456 is your verification code", "status": "queued" });
    let drafted = Drafted::document(openapi(json!({ "email.created": item }), json!({}))).await;
    assert_eq!(
        drafted.table()["events"][0]["keep"],
        json!(["card_token", "status"])
    );
}

#[tokio::test]
async fn a_required_outcome_is_kept_however_deep_it_lies() {
    for are_all_required in [false, true] {
        let others = ["id", "name", "amount", "title", "type", "at"]
            .iter()
            .flat_map(|role| (0..6).map(move |number| (format!("f{number}_{role}"), text())));
        let mut payment = object(Value::from_iter(others));
        if !are_all_required {
            payment["required"] = json!([]);
        }
        let response = object(json!({ "success": { "type": "boolean" } }));
        payment["properties"]["gateway"] = object(json!({ "response": response }));
        payment["required"]
            .as_array_mut()
            .unwrap()
            .push("gateway".into());
        let body = object(json!({ "id": text(), "live": text(), "payment": payment }));
        let drafted =
            Drafted::document(openapi(json!({ "payment.ended": post(body) }), json!({}))).await;
        assert!(drafted.keeps("payment.gateway.response.success"));
        assert!(
            drafted
                .text()
                .contains("field = \"payment.gateway.response.success\"")
        );
    }
}

#[tokio::test]
async fn the_next_events_map_has_other_keys_and_its_text_may_be_null() {
    let sample = |apart: &str| json!({ "body": "Hello", "stock": { "SKU-1": { "left": 1 } }, "votes": { apart: 1 }, "address": { "line1": "a", "line2": "b" } });
    let drafted = Drafted::samples("counted", &[sample("ann"), sample("ben")]).await;
    assert!(drafted.keeps("address.line1"));
    let served = drafted.serve().await;
    let next = json!({ "body": null, "stock": { "SKU-9": { "left": 4 } }, "votes": { "cy": 2 } });
    served
        .publish(json!({ "name": "counted", "data": next }))
        .await;
    assert_eq!(
        drafted.received(&served, "counted", json!({})).await,
        json!([next])
    );
}

#[tokio::test]
async fn a_tenant_inside_a_list_is_never_proposed_and_is_warned_of() {
    let drafted = Drafted::samples(
        "settled",
        &[json!({ "address": { "organization": "Acme" }, "metadata": { "org_id": "a" }, "entries": [{ "account_id": "a", "amount": 1 }] })],
    )
    .await;
    assert!(drafted.text().contains("No field seems to say whose"));
    let rule = "= { field = \"entries.account_id\", claim = \"org_id\" }";
    drafted.write(
        "mcp-outpost.toml",
        drafted.text().replace("= \"undecided\"", rule),
    );
    drafted
        .run(&["check"])
        .await
        .exits(0)
        .says("inside the list entries");
}

#[tokio::test]
async fn arguments_go_by_the_action_the_description_and_the_author() {
    let label = object(json!({ "name": text() }));
    let user = object(json!({ "login": text(), "type": { "enum": ["User", "Bot"] } }));
    let ticket = object(
        json!({ "state": { "enum": ["open", "held", "done"] }, "urgent": { "type": "boolean" }, "user": user, "labels": { "type": "array", "items": label } }),
    );
    let mut item = post(object(
        json!({ "action": text(), "ticket": ticket, "label": label }),
    ));
    item["post"]["description"] = "A label was added. See `urgent`.".into();
    let drafted = Drafted::document(openapi(json!({ "ticket.labeled": item }), json!({}))).await;
    let served = drafted.serve().await;
    let payloads = [("Bug", "User", "open", true), ("Docs", "Bot", "done", false)].map(|(added, kind, state, urgent)| {
        json!({ "ticket": { "state": state, "urgent": urgent, "user": { "type": kind }, "labels": [{ "name": "Bug" }] }, "label": { "name": added } })
    });
    for data in &payloads {
        served
            .publish(json!({ "name": "ticket.labeled", "data": data }))
            .await;
    }
    for arguments in [
        json!({ "label": "bug" }),
        json!({ "excludeBots": true }),
        json!({ "state": ["open", "held"] }),
        json!({ "urgent": true }),
    ] {
        let received = drafted.received(&served, "ticket.labeled", arguments.clone());
        assert_eq!(received.await, json!([payloads[0]]), "{arguments}");
    }
}

#[tokio::test]
async fn a_wordy_document_loses_descriptions_before_it_loses_fields() {
    let wordy = |kind: &str| json!({ "type": kind, "description": format!("In cents{}.", ", and so on".repeat(30)) });
    let mut fields =
        Value::from_iter((0..17).map(|number| (format!("thing{number}_id"), wordy("string"))));
    fields["amount"] = wordy("integer");
    let drafted =
        Drafted::document(openapi(json!({ "paid": post(object(fields)) }), json!({}))).await;
    let report = drafted.run(&["check", "--json"]).await.json();
    let fields = report["events"][0]["payloadSchema"]["properties"]
        .as_object()
        .unwrap();
    let described = fields
        .iter()
        .filter(|(_, field)| field["description"].is_string());
    assert_eq!(Vec::from_iter(described.map(|(name, _)| name)), ["amount"]);
    assert_eq!(fields.len(), 18);
}

#[tokio::test]
async fn a_field_belongs_to_what_the_event_is_named_after() {
    for (name, secret) in [
        ("api_key.created", "key"),
        ("card.issued", "number"),
        ("secret.created", "value"),
        ("user.verification_requested", "code"),
        ("password_reset", "link"),
    ] {
        let drafted = Drafted::samples(name, &[json!({ "id": "1", secret: "x" })]).await;
        assert_eq!(drafted.table()["events"][0]["keep"], json!(["id"]));
    }
}
