//! `init --add`.

use super::*;

const MORE: &str = r#"{"name":"paid","data":{"other":1}}
{"name":"refunded","data":{"id":"r1"}}"#;
const ADD: [&str; 4] = ["init", "--add", "--sample", "more.jsonl"];

#[tokio::test]
async fn it_adds_what_is_lacking_after_the_last_byte() {
    let drafted = Drafted::samples("paid", &[json!({ "id": "p1" })]).await;
    let before = format!("\u{feff}{}# My own words", drafted.text()).replace('\n', "\r\n");
    let schema = drafted.read("paid.schema.json");
    drafted.write("mcp-outpost.toml", &before);
    drafted.write("more.jsonl", MORE);
    drafted
        .run(&ADD)
        .await
        .exits(0)
        .says("left as they are: paid.");
    let after = drafted.text();
    assert!(after.starts_with(&before) && !after.replace("\r\n", "").contains('\n'));
    assert_eq!(drafted.read("paid.schema.json"), schema);
    drafted.run(&["check"]).await.exits(0).says("refunded");
    drafted.run(&ADD).await.exits(0).says("nothing to add");
    assert_eq!(drafted.text(), after);
}

#[tokio::test]
async fn what_does_not_fit_changes_nothing() {
    let drafted = Drafted::samples("other", &[json!({ "id": "p1" })]).await;
    drafted.write("mcp-outpost.toml", "events = []\n");
    drafted.write("more.jsonl", MORE);
    let ran = drafted.run(&ADD).await;
    assert_ne!(ran.code, Some(0));
    ran.says("left as it was");
    assert_eq!(drafted.text(), "events = []\n");
    assert!(!drafted.folder.path().join("refunded.schema.json").exists());
}

#[tokio::test]
async fn a_source_is_added_once_and_what_it_would_ignore_is_named() {
    let drafted = Drafted::samples("other", &[json!({ "id": "p1" })]).await;
    let hook = post(object(
        json!({ "type": text(), "data": object(json!({ "id": text() })) }),
    ));
    let webhooks = json!({ "order.paid": hook, "order.lost": hook, "user.left": hook });
    drafted.write("api.json", openapi(webhooks, json!({})).to_string());
    let add = async |only| {
        drafted
            .run(&["init", "--add", "--from", "api.json", "--only", only])
            .await
            .exits(0)
    };
    add("order.paid").await.says("restart for the new source");
    add("order.lost").await.never_says("ignores");
    add("user.left")
        .await
        .says("The source webhooks ignores these")
        .says("\"user.left\"");
    assert_eq!(
        drafted.names(),
        json!(["other", "order.paid", "order.lost", "user.left"])
    );
    drafted.serve().await;
}

#[tokio::test]
async fn a_sender_gets_no_type_of_the_applications_and_no_source_that_would_empty_its_own() {
    let drafted = Drafted::samples("order.created", &[json!({ "id": "p1" })]).await;
    let hook = post(object(
        json!({ "type": text(), "data": object(json!({ "id": text() })) }),
    ));
    let webhooks = json!({ "order.created": hook, "order.paid": hook });
    drafted.write("api.json", openapi(webhooks, json!({})).to_string());
    let (before, add) = (drafted.text(), ["init", "--add", "--from", "api.json"]);
    for keys in [
        "verify = 'standard-webhooks'\nevents = ['order.*']",
        "verify = 'Standard_Webhooks'\nevents = 'order.*'\ndata = '{body.data}'",
    ] {
        drafted.write(
            "mcp-outpost.toml",
            format!("{before}[sources.shop]\n{keys}"),
        );
        drafted
            .run(&add)
            .await
            .exits(1)
            .says("the source shop would pass on only a part");
    }

    drafted.write("mcp-outpost.toml", before);
    drafted.run(&add).await.exits(0);
    assert_eq!(
        drafted.table()["sources"]["webhooks"]["events"],
        json!(["order.paid"])
    );
}
