//! `doctor`, and the check with which `serve` starts.

use reqwest::Method;

use super::*;

fn outpost(managed: bool, standard_mode: bool) -> TestAppBuilder {
    TestApp::builder()
        .mock_with(|mock| (mock.managed, mock.standard_mode) = (managed, standard_mode))
        .set("store.url", "store.db")
        .set("outpost.test_delivery", true)
}

#[track_caller]
fn status<'a>(report: &'a Value, check: &str) -> &'a Value {
    let checks = report["checks"].as_array().unwrap();
    &checks
        .iter()
        .find(|one| one["check"] == check)
        .expect(check)["status"]
}

#[tokio::test]
async fn apply_mends_a_managed_project_keeps_its_topics_and_makes_no_store() {
    let app = outpost(true, false)
        .mock_with(|mock| (mock.topics, mock.max_destinations) = (vec!["theirs".into()], 5))
        .prepare()
        .await;
    let config = async || {
        app.outpost
            .call(Method::GET, "/config", None)
            .await
            .expect(200)
    };
    let before = config().await;
    let report = configured(&app, &["doctor", "--json"])
        .await
        .exits(1)
        .json();
    for check in ["topics", "webhook mode", "destination limit"] {
        assert_eq!(status(&report, check), "failed", "{check}");
    }
    assert_eq!(config().await, before);

    configured(&app, &["doctor", "--apply"])
        .await
        .exits(0)
        .says("Changed in the project");
    let expected = json!({
        "DESTINATIONS_WEBHOOK_MODE": "standard",
        "MAX_DESTINATIONS_PER_TENANT": "40",
        "RETRY_SCHEDULE": "30,120,600",
        "TOPICS": "theirs,invoice.paid,mention.created,order.created,status.changed",
    });
    assert_eq!(config().await, expected);
    assert_eq!(app.directory.path().read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn apply_sets_no_topics_where_any_is_allowed_and_no_schedule_that_is_not_used() {
    let app = outpost(true, false)
        .set("retries.mode", "by-status")
        .prepare()
        .await;
    let report = configured(&app, &["doctor", "--apply", "--json"])
        .await
        .exits(0)
        .json();
    assert_eq!(
        report["applied"],
        json!({ "DESTINATIONS_WEBHOOK_MODE": "standard", "MAX_DESTINATIONS_PER_TENANT": "40" })
    );
}

#[tokio::test]
async fn a_self_hosted_outpost_is_tried_out_beside_a_running_server() {
    for (standard_mode, code, verdict) in [(true, 0, "ok"), (false, 1, "failed")] {
        let app = outpost(false, standard_mode)
            .set("retries.schedule", "['5s']")
            .start()
            .await;
        let report = configured(&app, &["doctor", "--json"])
            .await
            .exits(code)
            .says("10 s or less")
            .json();
        assert_eq!(status(&report, "store"), "ok");
        assert_eq!(status(&report, "webhook mode"), verdict);
        assert_eq!(status(&report, "destination limit"), "warning");
        assert_eq!(
            report["environment"]["DESTINATIONS_BLOCK_PRIVATE_ADDRESSES"],
            "true"
        );
        assert_eq!(app.mock().requests().last().unwrap().method, "DELETE");
    }
}

#[tokio::test]
async fn an_outpost_that_delivers_into_the_network_fails_outside_development() {
    let app = outpost(false, true)
        .set("callbacks.allow_local", false)
        .prepare()
        .await;
    let report = configured(&app, &["doctor", "--json"])
        .await
        .exits(1)
        .json();
    assert_eq!(status(&report, "private addresses"), "failed");
}

#[tokio::test]
async fn a_bad_store_key_and_issuer_are_all_reported_at_once() {
    let mut app = outpost(false, true)
        .set("outpost.api_key", "wrong")
        .set("server.public_url", "https://mcp.example/mcp")
        .set("auth.tokens", "[]")
        .prepare()
        .await;
    app.settings.insert(
        "auth.oauth".into(),
        format!("{{ issuer = '{}' }}", app.outpost.url),
    );
    std::fs::write(app.directory.path().join("store.db"), "not a database").unwrap();
    let report = configured(&app, &["doctor", "--json"])
        .await
        .exits(1)
        .says("3 checks failed")
        .json();
    for check in ["store", "Outpost", "issuer"] {
        assert_eq!(status(&report, check), "failed", "{check}");
    }
}

#[tokio::test]
async fn serve_refuses_an_outpost_in_default_mode() {
    for managed in [true, false] {
        let app = outpost(managed, false).prepare().await;
        Ran::of(&mut app.serve_command())
            .await
            .exits(1)
            .says("DESTINATIONS_WEBHOOK_MODE=standard");
    }
}

#[tokio::test]
async fn serve_starts_during_an_outage_and_checks_when_it_is_over() {
    let app = outpost(true, false).prepare().await;
    app.fault(Rule::new(Fault::Outage));
    let mut served = app.serve().await;
    served.publish(order("o1", 1, "USD")).await;
    app.heal();
    assert_eq!(served.exit().await.code(), Some(1));
}

#[tokio::test]
async fn serve_warns_where_the_mode_cannot_be_known() {
    let app = outpost(false, false)
        .set("outpost.test_delivery", false)
        .prepare()
        .await;
    let served = app.serve().await;
    eventually("the warning", async || {
        served.log().contains("cannot be told")
    })
    .await;
    assert_eq!(app.mock().publish_count(), 0);
}

#[tokio::test]
async fn what_a_killed_test_delivery_leaves_goes_with_the_next() {
    let app = outpost(false, true).prepare().await;
    let left = async || app.outpost.destinations("mcptrial_serve").await;
    app.fault(Faults {
        hold_deliveries: true,
        ..Faults::default()
    });
    let mut served = app.serve().await;
    eventually("the test delivery", async || {
        app.mock().publish_count() == 1
    })
    .await;
    served.kill().await;
    assert_eq!(left().await.len(), 1);

    app.heal();
    let _served = app.serve().await;
    eventually("the tenant to go", async || left().await.is_empty()).await;
}

#[tokio::test]
async fn serve_checks_again_after_outpost_fails_once() {
    let app = outpost(true, false).prepare().await;
    app.fault(Rule::new(Fault::Status(500)).on("GET", "/config").times(1));
    Ran::of(&mut app.serve_command())
        .await
        .exits(1)
        .says("Outpost failed with 500")
        .says("does not sign as Standard Webhooks");
}

#[tokio::test]
async fn an_outpost_that_refuses_private_addresses_shows_its_mode_with_no_delivery() {
    let app = outpost(false, true)
        .mock_with(|mock| mock.block_private_addresses = true)
        .set("callbacks.allow_local", false)
        .prepare()
        .await;
    let report = configured(&app, &["doctor", "--json"])
        .await
        .exits(0)
        .json();
    assert_eq!(status(&report, "private addresses"), "ok");
    assert_eq!(status(&report, "webhook mode"), "ok");
    assert_eq!(status(&report, "destination limit"), "unknown");
    assert_eq!(app.mock().publish_count(), 0);
    assert_eq!(app.mock().requests().last().unwrap().method, "DELETE");

    let wrong = outpost(false, false).mock_with(|mock| mock.block_private_addresses = true);
    let wrong = wrong.prepare().await;
    let report = configured(&wrong, &["doctor", "--json"]).await;
    assert_eq!(status(&report.exits(1).json(), "webhook mode"), "failed");
    let served = Ran::of(&mut wrong.serve_command()).await;
    served.exits(1).says("DESTINATIONS_WEBHOOK_MODE=standard");
    assert_eq!(wrong.mock().publish_count(), 0);
}

#[tokio::test]
async fn an_outpost_that_takes_private_addresses_fails_unless_a_proxy_guards_it() {
    for (is_filtered, code, expected) in [(false, 1, "failed"), (true, 0, "ok")] {
        let app = outpost(false, true)
            .set("callbacks.allow_local", false)
            .set("outpost.egress_is_filtered", is_filtered);
        let report = configured(&app.prepare().await, &["doctor", "--json"]).await;
        assert_eq!(
            status(&report.exits(code).json(), "private addresses"),
            expected
        );
    }
}

#[tokio::test]
async fn apply_waits_for_the_restart_or_says_to_check_again() {
    let restarting_for = |time| outpost(true, false).mock_with(|mock| mock.restart_time = time);
    let app = restarting_for(MINUTE / 60).prepare().await;
    let report = configured(&app, &["doctor", "--apply", "--json"])
        .await
        .exits(0)
        .json();
    assert_eq!(status(&report, "webhook mode"), "ok");

    let app = restarting_for(HOUR).prepare().await;
    let ran = configured(&app, &["doctor", "--apply", "--wait", "0s", "--json"]).await;
    let report = ran.exits(0).says("Run doctor again").json();
    assert_eq!(status(&report, "project"), "unknown");
    assert_eq!(report["applied"]["DESTINATIONS_WEBHOOK_MODE"], "standard");
    assert_eq!(report["to_apply"], json!({}));
}
