//! The ways in which OpenAPI, AsyncAPI and YAML let a document say the same.

use super::*;

#[tokio::test]
async fn references_are_followed_wherever_they_stand_and_an_unread_form_is_named() {
    let body = |content: Value| json!({ "post": { "requestBody": { "content": content } } });
    let order = object(json!({ "id": text() }));
    let document = json!({ "openapi": "3.2.0", "$self": "https://acme.example/api/root.json",
        "webhooks": {
            "in.file": { "post": { "$ref": "operation.json" } },
            "as.media": body(json!({ "application/json": { "$ref": "#/components/mediaTypes/Order" } })),
            "by.self": post(json!({ "$ref": "https://acme.example/api/root.json#/components/schemas/Order" })),
            "as.xml": body(json!({ "application/xml": { "schema": order } })),
            "as.stream": body(json!({ "application/jsonl": { "itemSchema": order } })),
        },
        "components": { "schemas": { "Order": order }, "mediaTypes": { "Order": { "schema": order } } } });
    let operation = post(order)["post"].to_string();
    let files = [
        ("root.json", document.to_string()),
        ("operation.json", operation),
    ];
    let drafted = Drafted::of("--from", &files).await;
    assert_eq!(drafted.names(), json!(["in.file", "as.media", "by.self"]));
    drafted
        .ran
        .says("application/xml is not read")
        .says("(itemSchema) is not read");
}

#[tokio::test]
async fn a_trait_gives_a_message_its_description() {
    let message = json!({ "traits": [{ "$ref": "#/components/messageTraits/told" }], "payload": object(json!({ "id": text() })) });
    let components = json!({ "messages": { "lit": message }, "messageTraits": { "told": { "summary": "A lamp was lit." } } });
    let drafted = Drafted::document(json!({ "asyncapi": "3.0.0", "components": components })).await;
    assert_eq!(
        drafted.table()["events"][0]["description"],
        "A lamp was lit."
    );
}

#[tokio::test]
async fn yaml_may_have_huge_integers_and_thousands_of_aliases() {
    let shared = String::from_iter((0..200).map(|number| format!("  key{number}: value\n")));
    let aliases = String::from_iter((0..3000).map(|_| "- *shared\n"));
    let yaml = format!(
        "openapi: 3.0.3\nx-shared: &shared\n{shared}x-uses:\n{aliases}webhooks:\n  paid:\n    post:\n      requestBody:\n        content:\n          \
         application/json:\n            schema:\n              properties:\n                \
         total: {{ type: integer, minimum: -9223372036854776000, maximum: 18446744073709552000, default: ~ }}\n"
    );
    assert!(
        Drafted::of("--from", &[("api.yaml", yaml)])
            .await
            .keeps("total")
    );
}

#[tokio::test]
async fn null_is_allowed_beside_a_reference_and_a_parent_has_its_childrens_fields() {
    let mut method = object(json!({ "kind": text() }));
    method["discriminator"] = json!({ "propertyName": "kind" });
    let child =
        |field: &str| json!({ "allOf": [named("Method"), object(json!({ field: text() }))] });
    let mut bare = named("User");
    bare["nullable"] = true.into();
    let payment = object(
        json!({ "method": named("Method"), "payer": { "nullable": true, "allOf": [named("User")] }, "payee": bare }),
    );
    let schemas = json!({ "Method": method, "Card": child("brand"), "Bank": child("bank_name"), "User": object(json!({ "id": text() })) });
    let drafted = Drafted::document(openapi(json!({ "paid": post(payment) }), schemas)).await;
    drafted.write(
        "mcp-outpost.toml",
        drafted.text().replace("= \"warn\"", "= \"strict\""),
    );
    let served = drafted.serve().await;
    let payloads = [
        json!({ "kind": "Card", "brand": "visa" }),
        json!({ "kind": "Bank", "bank_name": "Acme" }),
    ]
    .map(|method| json!({ "method": method, "payer": null, "payee": null }));
    for data in &payloads {
        served
            .publish(json!({ "name": "paid", "data": data }))
            .await;
    }
    assert_eq!(
        drafted.received(&served, "paid", json!({})).await,
        json!(payloads)
    );
}

/// Which is what keeps the cost of a type from growing with its document.
#[tokio::test]
async fn a_schema_is_followed_only_towards_what_is_kept() {
    let schemas = json!({ "Order": object(json!({ "id": text(), "shop": named("Missing") })) });
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("api.json"),
        openapi(json!({}), schemas).to_string(),
    )
    .unwrap();
    for (keep, code) in [("id", 0), ("shop.id", 2), ("shop", 2)] {
        let catalog = format!(
            "[auth]\nanonymous = true\n[[events]]\nname = 'paid'\naudience = 'public'\npayload_schema = 'api.json#/components/schemas/Order'\nkeep = ['{keep}']"
        );
        std::fs::write(folder.path().join("mcp-outpost.toml"), catalog).unwrap();
        Ran::of(command(folder.path()).arg("check"))
            .await
            .exits(code);
    }
}
