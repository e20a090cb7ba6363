use super::*;

async fn note(app: &TestApp, mut params: Value) -> String {
    params["name"] = OPENED.into();
    let found = app.agent("alice").get_events(params).await;
    assert_eq!(found["events"], json!([]));
    found["note"].as_str().unwrap_or_default().into()
}

async fn fill(app: &TestApp) {
    let repos = ["web", "web", "docs", "cli", "infra", "sdk", "api"];
    let of_acme = |(n, repo)| {
        let author = json!({ "email": "ada@a.example" });
        issue(
            n,
            json!({ "repo": format!("acme/{repo}"), "ref": "refs/heads/main", "author": author, "title": "Hi\u{E0041}" }),
        )
    };
    app.publish_all(repos.iter().enumerate().map(of_acme)).await;
    app.publish(issue(
        "theirs",
        json!({ "org": "globex", "repo": "acme/apii-secret" }),
    ))
    .await;
}

#[tokio::test]
async fn a_call_that_finds_nothing_is_told_what_there_was() {
    let app = app_with("").await;
    assert_eq!(
        note(&app, json!({})).await,
        "There were no recent events of this type."
    );
    fill(&app).await;
    for (arguments, told) in [
        (
            json!({ "repo": "acme/apii" }),
            r#"`repo` stopped all of them: repo had values such as "acme/api", "#,
        ),
        (
            json!({ "repo": "Acme/API" }),
            r#"values such as "acme/api", "#,
        ),
        (
            json!({ "repo": "acme/web", "ref": "main" }),
            r#"type. The argument `ref` stopped all of them: ref had values such as "refs/heads/main". These"#,
        ),
        (json!({ "state": "a" }), "none had a value at state"),
        (json!({ "titleIncludes": "x" }), r#"such as "Hi"."#),
    ] {
        for wait in [0.0, 0.05] {
            let note = note(&app, json!({ "arguments": arguments, "waitSeconds": wait })).await;
            assert!(
                note.contains("7 recent events") && note.contains(told),
                "{note}"
            );
            assert!(
                note.matches("acme/").count() <= 5 && !note.contains("secret"),
                "{note}"
            );
        }
    }
    let cursor = app.newest_cursor().await;
    assert_eq!(
        note(
            &app,
            json!({ "arguments": { "repo": "x" }, "cursor": cursor })
        )
        .await,
        ""
    );
    assert_eq!(app.get("/v1/usage").await.expect(200)["usage"], json!([]));
}

#[tokio::test]
async fn a_hint_shows_nothing_that_the_hook_an_omit_or_a_revocation_keeps_back() {
    let hook = Hook::start().await;
    let app = TestApp::builder()
        .catalog(issues(""))
        .set("auth.authorize_url", &hook.url)
        .start()
        .await;
    fill(&app).await;
    let by_email = |redact: Value| json!({ "arguments": { "email": "x", "redact": redact } });
    assert!(note(&app, by_email(false.into())).await.contains("ada@"));
    assert_eq!(note(&app, by_email(true.into())).await, "");

    let required = issues("").replace("field = \"repo\"", "field = \"repo\", required = true");
    app.reload_with(&required).await.expect(200);
    let told = note(&app, json!({ "arguments": { "repo": "acme/apii" } })).await;
    assert_eq!(
        told,
        "There were no recent events of this type with this `repo`."
    );
    let told = note(
        &app,
        json!({ "arguments": { "repo": "acme/web", "ref": "main" } }),
    )
    .await;
    assert!(told.contains("of 2 recent events"), "{told}");

    app.reload_with(&issues("")).await.expect(200);
    let by_repo = json!({ "arguments": { "repo": "x" } });
    let principal = json!({ "principal": app.principal("alice") });
    app.post("/v1/revocations", &principal).await.expect(200);
    assert!(
        note(&app, by_repo.clone())
            .await
            .contains("no recent events")
    );
    app.publish(issue("later", json!({ "repo": "acme/web" })))
        .await;
    hook.decide(|asked| {
        (
            200,
            json!({ "allow": asked["arguments"]["repo"].is_string() }),
        )
    });
    app.post("/v1/rechecks", &principal).await.expect(200);
    assert_eq!(note(&app, by_repo).await, "");
}
