//! What the commands do for sources.

use super::*;
use crate::sources::Delivery;

/// In the shape of GitHub's document.
fn document(marks: Value) -> String {
    let text = json!({ "type": "string" });
    let object = |properties| json!({ "type": "object", "properties": properties });
    let schema = object(json!({
        "action": text, "issue": object(json!({ "title": text })), "repository": object(json!({ "full_name": text })),
    }));
    let webhook = |id: &str| {
        let mut post = marks.clone();
        post["operationId"] = id.into();
        post["requestBody"] = json!({ "content": { "application/json": { "schema": schema } } });
        (id.replace('/', "-"), json!({ "post": post }))
    };
    let webhooks = Value::from_iter(["issues/opened", "issues/closed", "push"].map(webhook));
    json!({ "openapi": "3.1.0", "webhooks": webhooks }).to_string()
}

async fn drafted_from(document: &str) -> (tempfile::TempDir, Ran, toml::Table) {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("api.json"), document).unwrap();
    let ran = Ran::of(command(directory.path()).args(["init", "--from", "api.json"])).await;
    let ran = ran.exits(0);
    let draft = std::fs::read_to_string(directory.path().join("mcp-outpost.toml"));
    (directory, ran, draft.unwrap().parse().unwrap())
}

#[tokio::test]
async fn githubs_document_leads_to_an_agent_that_hears_of_one_repositorys_issues() {
    let (directory, ran, draft) = drafted_from(&document(json!({ "x-github": {} }))).await;
    let source = &draft["sources"]["github"];
    assert_eq!(json!(source["events"]), json!(["issues.*", "push"]));
    let file = directory
        .path()
        .join(source["secret_file"].as_str().unwrap());
    let secret = std::fs::read_to_string(file).unwrap();
    let secret = secret.trim();
    ran.says("/sources/github").never_says(secret);

    let mut serve = command(directory.path());
    serve.arg("serve").envs(
        ["SERVER", "INTERNAL"].map(|port| (format!("MCP_OUTPOST_{port}__LISTEN"), "127.0.0.1:0")),
    );
    let served = Served::start(serve, directory.path()).await;
    let params = json!({ "name": "issues.opened", "arguments": { "repository": "acme/shop" } });
    let agent = developer(&served, directory.path()).by_the_book();
    let (mut stream, _) = agent.stream(params).await;
    for id in ["acme/other", "acme/shop"] {
        let body = json!({ "action": "opened", "issue": { "title": "A" }, "repository": { "full_name": id } });
        let event = "issues";
        let delivery = Delivery { event, id, secret };
        delivery
            .send(&served.mcp_url, body.to_string())
            .await
            .expect(202);
    }
    assert_eq!(stream.event().await["eventId"], "acme/shop");
}

#[tokio::test]
async fn anothers_document_drafts_no_source() {
    let (_directory, ran, draft) = drafted_from(&document(json!({}))).await;
    ran.never_says("/sources/");
    assert!(!draft.contains_key("sources"));
}

#[tokio::test]
async fn a_source_without_a_secret_does_not_start() {
    let builder = TestApp::builder().set("sources.github.verify", "github");
    let mut app = builder
        .set("sources.github.events", "['order.*']")
        .prepare()
        .await;
    configured(&app, &["serve"])
        .await
        .exits(2)
        .says("secret is required");
    app.settings
        .insert("sources.github.secret".into(), String::new());
    configured(&app, &["serve"])
        .await
        .exits(2)
        .says("secret must not be empty");
}

#[tokio::test]
async fn doctor_checks_each_webhook_source() {
    let source = |name: &str, rest: &str| format!("[sources.{name}]\nsecret = 'hunter2'\n{rest}\n");
    let file = [
        source("a", "verify = 'github'\nevents = ['order.*']"),
        source(
            "b",
            "verify = { header = 'x-sig' }\nevents = ['order.*']\nname = '{body.type}'",
        ),
        source("c", "verify = 'github'\nevents = ['mention.*']"),
        source("d", "verify = 'github'\nevents = ['isues.*']"),
        TestApp::CATALOG.into(),
    ];
    let app = TestApp::builder()
        .mock()
        .catalog(file.concat())
        .prepare()
        .await;
    let ran = configured(&app, &["doctor", "--json"]).await;
    let report = ran.exits(1).never_says("hunter2").json();
    let checks = report["checks"].as_array().unwrap().iter();
    let findings = Vec::from_iter(checks.filter(|one| one["check"] == "source"));
    let expected = [
        ("ok", "/sources/a"),
        ("warning", "sent twice"),
        ("failed", "listed principals"),
        ("failed", "ignores every webhook"),
        ("warning", "isues.*"),
    ];
    assert_eq!(findings.len(), expected.len(), "{report}");
    for (finding, (status, detail)) in findings.into_iter().zip(expected) {
        let says_it = finding["detail"].as_str().unwrap().contains(detail);
        assert!(finding["status"] == status && says_it, "{finding}");
    }
}

#[tokio::test]
async fn outbox_sql_quotes_the_tables_name_and_refuses_one_that_is_none() {
    let directory = tempfile::tempdir().unwrap();
    let run = async |table| {
        Ran::of(command(directory.path()).args(["outbox-sql", "--table", table])).await
    };
    let ran = run(r#"Events."Out Box""#).await;
    ran.exits(0).says(r#"CREATE TABLE "events"."Out Box" ("#);
    for table in ["a; DROP TABLE b", r#""a"" b""#, "\"a\nb\"", "a.b.c", ""] {
        run(table).await.exits(2).never_says("CREATE");
    }
}
