//! A type has the name that is sent, and the drafted source hands it what its schema describes.

use super::*;

fn enveloped(name: Value) -> Value {
    let order = object(json!({ "id": text(), "status": { "enum": ["paid", "refunded"] } }));
    object(
        json!({ "id": text(), "type": name, "created_at": { "type": "integer" }, "data": order }),
    )
}

#[tokio::test]
async fn a_key_gives_way_to_the_name_in_the_body() {
    let of = |key: &str, name: Value| post(object(json!({ key: name, "id": text() })));
    let shared = json!({ "enum": ["invoice-paid", "invoice-voided"] });
    let showing = |name: &str| {
        let mut item = of("type", json!({ "enum": ["a.b", "a.c"] }));
        item["post"]["requestBody"]["content"]["application/json"]["example"] =
            json!({ "type": name });
        item
    };
    let mut by_example = of("type", text());
    by_example["post"]["requestBody"]["content"]["application/json"]["example"] =
        json!({ "type": "user.created" });
    for (webhooks, names) in [
        (
            json!({ "first": showing("a.c"), "second": showing("a.b") }),
            json!(["a.c", "a.b"]),
        ),
        (
            json!({ "a.b": of("event", json!({ "enum": ["a.b", "a.c", "ping"] })) }),
            json!(["a.b", "a.c", "ping"]),
        ),
        (
            json!({ "onParcel": of("type", json!({ "enum": ["parcel_sent", "parcel_lost"] })) }),
            json!(["parcel_sent", "parcel_lost"]),
        ),
        (
            json!({ "pingHook": of("type", json!({ "const": "ping" })) }),
            json!(["ping"]),
        ),
        (
            json!({ "order_paid": of("type", json!({ "const": "order.paid" })) }),
            json!(["order.paid"]),
        ),
        (
            json!({ "OrderPaidEvent": of("event", json!({ "enum": ["order_paid"] })) }),
            json!(["order_paid"]),
        ),
        (
            json!({ "UserCreated": by_example }),
            json!(["user.created"]),
        ),
        (
            json!({ "all": of("type", json!({ "enum": ["a.b", "a.c"] })) }),
            json!(["a.b", "a.c"]),
        ),
        (
            json!({ "InvoicePaid": of("eventType", shared.clone()), "invoice-lost": of("eventType", shared) }),
            json!(["invoice-paid", "invoice-lost"]),
        ),
        (
            json!({ "paid": of("type", json!({ "enum": ["credit_card", "bank_transfer"] })) }),
            json!(["paid"]),
        ),
        (
            json!({ "paid": of("type", json!({ "const": "notification" })) }),
            json!(["paid"]),
        ),
        (
            json!({ "any": post(json!({ "oneOf": [enveloped(json!({ "const": "a.b" })), enveloped(json!({ "const": "a.c" }))] })) }),
            json!(["a.b", "a.c"]),
        ),
    ] {
        let drafted = Drafted::document(openapi(webhooks, json!({}))).await;
        assert_eq!(drafted.names(), names);
    }
}

#[tokio::test]
async fn a_free_action_of_githubs_is_no_part_of_the_name() {
    let of = |id: &str, action: Value| {
        let mut item = post(object(json!({ "action": action })));
        item["post"]["operationId"] = id.into();
        item["post"]["x-github"] = json!({});
        item
    };
    let webhooks = json!({ "a": of("repository-dispatch/sample.collected", text()), "b": of("star/created", json!({ "enum": ["created"] })) });
    let drafted = Drafted::document(openapi(webhooks, json!({}))).await;
    assert_eq!(
        drafted.names(),
        json!(["repository_dispatch", "star.created"])
    );
    let events = &drafted.table()["sources"]["github"]["events"];
    assert_eq!(*events, json!(["repository_dispatch", "star.*"]));
}

#[tokio::test]
async fn the_drafted_source_gives_an_agent_the_order() {
    let webhooks = json!({ "order_paid": post(enveloped(json!({ "const": "order.paid" }))) });
    let drafted = Drafted::document(openapi(webhooks, json!({}))).await;
    let secret = new_secret();
    drafted.write(".mcp-outpost/webhooks-secret", &secret);
    let served = drafted.serve().await;
    let send = async |id: &str, body: &Value| {
        let now = std::time::UNIX_EPOCH
            .elapsed()
            .unwrap()
            .as_secs()
            .cast_signed();
        let signer = standardwebhooks::Webhook::new(&secret).unwrap();
        let signature = signer.sign(id, now, body.to_string().as_bytes()).unwrap();
        let request = http().post(served.mcp_url.replace("/mcp", "/sources/webhooks"));
        let request = request.header("svix-id", id).header("svix-timestamp", now);
        Reply::of(
            request
                .header("svix-signature", signature)
                .body(body.to_string()),
        )
        .await
    };
    let body = json!({ "id": "evt_1", "type": "order.paid", "created_at": 1772360100, "data": { "id": "ord_1", "status": "paid" } });
    send("msg_1", &body).await.expect(202);
    let received = drafted.received(&served, "order.paid", json!({ "id": "ord_1" }));
    assert_eq!(received.await, json!([body]));

    let other_shape = json!({ "name": "order.paid", "data": { "status": "paid" } });
    let request = http().post(format!("{}/v1/events", served.internal_url));
    Reply::of(request.json(&other_shape)).await.problem(422);

    drafted.write(
        "mcp-outpost.toml",
        drafted.text().replace("\ndata = \"{body}\"", ""),
    );
    let checked = drafted.run(&["check"]).await;
    checked
        .exits(2)
        .says("passes on only its data")
        .says("data = \"{body}\"");
}

#[tokio::test]
async fn a_sender_with_a_signature_of_its_own_gets_no_source() {
    let mut item = post(enveloped(json!({ "const": "order.paid" })));
    item["post"]["parameters"] = json!([{ "name": "Acme-Signature", "in": "header" }]);
    let drafted = Drafted::document(openapi(json!({ "order.paid": item }), json!({}))).await;
    assert_eq!(drafted.table()["sources"], Value::Null);
}

#[tokio::test]
async fn a_callback_of_cloud_events_takes_them_as_they_come() {
    let mut parent =
        object(json!({ "specversion": text(), "type": text(), "data": { "type": "object" } }));
    parent["discriminator"] =
        json!({ "propertyName": "type", "mapping": { "org.acme.changed": "Changed" } });
    let data = object(json!({ "sessionId": text(), "status": text() }));
    let schemas = json!({ "Event": parent, "Changed": { "allOf": [named("Event"), object(json!({ "data": data }))] } });
    let mut document = openapi(json!({}), schemas);
    let operation = json!({ "callbacks": { "notify": { "{$request.body#/sink}": post(json!({ "allOf": [named("Event")] })) } } });
    document["paths"] = json!({ "/sessions": { "post": operation, "put": operation } });
    let drafted = Drafted::document(document).await;
    assert_eq!(drafted.names(), json!(["org.acme.changed"]));

    let (served, data) = (
        drafted.serve().await,
        json!({ "sessionId": "s1", "status": "lost" }),
    );
    let event = json!({ "specversion": "1.0", "id": "1", "source": "/s", "type": "org.acme.changed", "data": data });
    served.publish(event).await;
    let received = drafted.received(&served, "org.acme.changed", json!({ "status": ["lost"] }));
    assert_eq!(received.await, json!([data]));
}

#[tokio::test]
async fn the_source_reads_the_field_that_has_the_name_and_no_doubtful_time() {
    let mut body = enveloped(json!({ "const": "event" }));
    body["properties"]["event_type"] = json!({ "const": "order.paid" });
    body["properties"]["created_at"] = text();
    let drafted = Drafted::document(openapi(json!({ "paid": post(body) }), json!({}))).await;
    let source = &drafted.table()["sources"]["webhooks"];
    assert_eq!(source["name"], "{body.event_type}");
    assert_eq!(source["timestamp"], Value::Null);
}
