//! Restarts, reloads and retention.

use mcp_outpost::clock::Clock;
use mcp_outpost::store::{NewEvent, Store};

use super::*;

const DAY: std::time::Duration = std::time::Duration::from_hours(24);

#[tokio::test]
async fn a_window_that_closed_while_the_server_was_down_fires_once_at_the_start() {
    let mut app = app_with("digest = '1h'").await;
    app.publish_all([edit("e1", 1), edit("e2", 2)]).await;
    app.derived().await;
    app.stop().await;
    app.advance(2 * HOUR);
    app.start_again().await;
    assert_eq!(bodies(&app.given_to("alice").await), json!([["e1", "e2"]]));
    app.restart().await;
    app.pass(2 * HOUR).await;
    assert_eq!(app.ids_given().await, ["e2"]);
}

/// As a replica that does not lead would, while none does.
async fn append_unread(app: &TestApp, clock: &Clock, hours_and_ids: &[(u32, &str)]) {
    let url = app.settings["store.url"].clone();
    let url = match url.contains("://") {
        true => url,
        false => app.directory.path().join(url).display().to_string(),
    };
    let store = Store::open(&url.try_into().unwrap(), clock.clone())
        .await
        .unwrap();
    let revision = store.log.head().await.unwrap().catalog_revision;
    for &(hours, id) in hours_and_ids {
        clock.advance(hours * HOUR);
        let event = NewEvent {
            name: "issue.updated".into(),
            id: id.into(),
            timestamp: None,
            data: serde_json::value::to_raw_value(&edit(id, 1)["data"]).unwrap(),
            principals: None,
            traceparent: None,
            origin: Default::default(),
            form: Default::default(),
        };
        store.append(vec![event], revision).await.unwrap();
    }
    store.close().await;
}

#[tokio::test]
async fn a_backlog_goes_by_the_times_of_acceptance_and_outlasts_retention() {
    let mut app = app_with("debounce = '2h'").await;
    app.stop().await;
    let backlog = [(0, "e1"), (1, "e2"), (3, "e3"), (3, "e4"), (1, "e5")];
    append_unread(&app, &app.clock, &backlog).await;
    app.advance(30 * DAY);
    app.start_again().await;
    assert_eq!(app.ids_given().await, ["e2", "e3", "e5"]);
}

#[tokio::test]
async fn a_new_type_starts_from_now_and_so_does_one_that_comes_back() {
    let app = TestApp::builder().catalog(SOURCE).start().await;
    let with_digest = catalog("digest = '1h'");
    app.publish(edit("before", 1)).await;
    app.reload_with(&with_digest).await.expect(200);
    app.publish(edit("e1", 1)).await;
    app.pass(HOUR).await;
    app.publish(edit("removed", 1)).await;
    app.derived().await;
    app.reload_with(SOURCE).await.expect(200);
    app.publish(edit("between", 1)).await;
    app.reload_with(&with_digest).await.expect(200);
    app.publish(edit("e2", 1)).await;
    app.pass(HOUR).await;
    assert_eq!(
        bodies(&app.given_to("alice").await),
        json!([["e1"], ["e2"]])
    );
}

#[tokio::test]
async fn a_new_key_rebuilds_the_open_windows_and_repeats_nothing() {
    let app = app_with("by = ['number']\ndebounce = '2h'").await;
    let edit = |id, number, repo| edit_with(id, json!({ "number": number, "repo": repo }));
    app.publish_all([edit("a1", 1, "a"), edit("given", 2, "a")])
        .await;
    app.pass(HOUR).await;
    app.publish(edit("b1", 1, "b")).await;
    app.pass(HOUR + 10 * MINUTE).await;
    assert_eq!(app.ids_given().await, ["given"]);

    // One window now spans the event that was given. The second change must still leave that out.
    let reloaded = app
        .reload_with(&catalog("debounce = '2h'"))
        .await
        .expect(200);
    assert_eq!(
        reloaded["changes"][0]["changed"],
        json!(["description", "derivation"])
    );
    assert_eq!(app.ids_given().await, ["given"]);
    let finer = catalog("by = ['repo', 'number']\ndebounce = '2h'");
    app.reload_with(&finer).await.expect(200);
    app.pass(HOUR).await;
    assert_eq!(app.ids_given().await, ["given", "a1", "b1"]);

    app.sweep().await;
    let store = &app.running().services.store;
    eventually("the retired windows to go", async || {
        app.sweep().await;
        let first = store.derived.series_of(CALM).await.unwrap().remove(0);
        store.derived.next_due(&first).await.unwrap().is_none()
    })
    .await;
}

#[tokio::test]
async fn a_cooldown_goes_on_under_a_new_key() {
    let app = app_with("cooldown = '2h'").await;
    app.publish_all([edit("e1", 1), edit("held", 2)]).await;
    app.derived().await;
    app.reload_with(&catalog("by = ['number']\ncooldown = '2h'"))
        .await
        .expect(200);
    app.publish_all([edit("e2", 1), edit("e3", 2)]).await;
    assert_eq!(app.ids_given().await, ["e1", "e3"]);
}

#[tokio::test]
async fn retention_waits_for_an_open_window_and_no_longer() {
    let app = app_with("digest = '10d'").await;
    app.publish_all([edit("e1", 1), edit("e2", 1)]).await;
    app.derived().await;
    assert_eq!(app.outlive_retention().await, 0);
    app.pass(2 * DAY).await;
    assert_eq!(bodies(&app.given_to("alice").await), json!([["e1", "e2"]]));
    assert_eq!(app.sweep().await.events_trimmed, 2);
}

#[tokio::test]
async fn a_quiet_key_is_forgotten_after_retention() {
    let app = app_with("changed = 'status'").await;
    app.publish(edit("e1", 1)).await;
    app.pass(6 * DAY).await;
    app.publish(edit("e2", 1)).await;
    app.pass(6 * DAY).await;
    let store = &app.running().services.store;
    let series = store.derived.series_of(CALM).await.unwrap().remove(0);
    assert!(store.derived.next_due(&series).await.unwrap().is_some());
    app.pass(DAY).await;
    assert_eq!(store.derived.next_due(&series).await.unwrap(), None);
    app.publish(edit("e3", 1)).await;
    assert_eq!(app.ids_given().await, ["e1", "e3"]);
}

#[tokio::test]
async fn an_id_that_is_used_again_after_retention_loses_no_event() {
    let app = app_with("digest = '3d'").await;
    app.publish(edit("e1", 1)).await;
    app.relayed().await;
    app.pass(8 * DAY).await;
    assert_eq!(app.sweep().await.events_trimmed, 1);
    app.publish(edit("e1", 2)).await;
    app.pass(3 * DAY).await;
    let given = app.given_to("alice").await;
    assert_eq!(bodies(&given), json!([["e1"], ["e1"]]));
    assert!(event_ids(&given)[1].starts_with("evt_"));
}

#[tokio::test]
async fn of_two_leaders_only_one_commits_a_step() {
    let app = app_with("digest = '1h'").await;
    let services = &app.running().services;
    let publish = async {
        for id in numbered(0..20) {
            app.publish(edit(&id, 1)).await;
            app.advance(HOUR);
        }
        app.given_to("alice").await
    };
    tokio::select! {
        given = publish => assert_eq!(event_ids(&given), numbered(0..20)),
        never = mcp_outpost::derive::run(services) => match never {},
    }
}
