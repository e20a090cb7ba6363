//! Senders keep no order, and do not always say what an event is about.

use super::*;

fn status_at(id: &str, status: &str, time: &str) -> Value {
    let mut event = edit_with(id, json!({ "status": status }));
    event["timestamp"] = time.into();
    event
}

async fn detail_of(app: &TestApp, id: &str) -> String {
    let explained = app
        .get(&format!("/v1/explanation?name=issue.updated&id={id}"))
        .await;
    explained.expect(200)["derived"][0]["detail"].to_string()
}

#[tokio::test]
async fn a_debounce_settles_on_what_happened_last_also_across_a_restart() {
    let mut app = app_with("debounce = '1h'").await;
    app.publish(status_at("done", "done", "2020-01-01T12:00:00.000900Z"))
        .await;
    app.derived().await;
    app.restart().await;
    app.publish(status_at(
        "running",
        "running",
        "2020-01-01T13:00:00.000100+01:00",
    ))
    .await;
    app.pass(HOUR).await;
    assert_eq!(app.ids_given().await, ["done"]);
    assert!(detail_of(&app, "running").await.contains("was passed over"));
    assert!(detail_of(&app, "done").await.contains("the newest of 2"));

    // A time ahead counts as its acceptance, and of two alike the later to come wins.
    app.publish_all([
        status_at("ahead", "a", "2999-01-01T00:00:00Z"),
        edit("last", 1),
    ])
    .await;
    app.pass(HOUR).await;
    assert_eq!(app.ids_given().await, ["done", "last"]);
}

#[tokio::test]
async fn changed_passes_over_an_older_event_and_a_summary_is_in_the_order_of_their_times() {
    let events = [
        ("b", "done", 2),
        ("a", "running", 1),
        ("c", "done", 3),
        ("d", "failed", 4),
    ];
    let events =
        events.map(|(id, status, day)| status_at(id, status, &format!("2020-01-0{day}T00:00:00Z")));
    let app = app_with("changed = 'status'").await;
    app.publish_all(events.clone()).await;
    assert_eq!(app.ids_given().await, ["b", "d"]);
    assert!(
        detail_of(&app, "a")
            .await
            .contains("since b came before it with a later timestamp")
    );
    assert!(
        detail_of(&app, "c")
            .await
            .contains("that of the event before it")
    );

    for rule in ["digest = '1h'", "burst = { count = 4, within = '1h' }"] {
        let app = app_with(rule).await;
        app.publish_all(events.clone()).await;
        app.pass(HOUR).await;
        assert_eq!(
            bodies(&app.given_to("alice").await),
            json!([["a", "b", "c", "d"]])
        );
    }
}

#[tokio::test]
async fn events_that_lack_a_field_of_by_are_not_folded() {
    for rule in [
        "debounce = '1h'",
        "cooldown = '1h'",
        "digest = '1h'",
        "changed = 'status'",
    ] {
        let catalog = catalog(&format!("by = ['repo']\n{rule}")).replace(
            r#"repo = { type = "string" }"#,
            "repo.type = ['string', 'null']",
        );
        let app = TestApp::builder().catalog(catalog).start().await;
        let of_repo = |id, repo: Value| edit_with(id, json!({ "repo": repo }));
        app.publish_all([
            edit("e1", 1),
            edit("e2", 1),
            of_repo("e3", Value::Null),
            of_repo("e4", Value::Null),
        ])
        .await;
        app.publish_all([
            of_repo("web", "web".into()),
            of_repo("web again", "web".into()),
        ])
        .await;
        app.pass(HOUR).await;
        let given = app.ids_given().await;
        assert_eq!(
            (&given[..4], given.len()),
            (&["e1", "e2", "e3", "e4"].map(String::from)[..], 5),
            "{rule}"
        );
    }
}
