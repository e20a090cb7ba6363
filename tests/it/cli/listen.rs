mod cursor_file;
mod exec;

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::*;

fn listen_command(app: &TestApp, flags: &[&str]) -> Command {
    let mut command = command(app.directory.path());
    command
        .args(["listen", "order.created", "--token", "alice-token"])
        .args(["--url", &app.mcp_url()])
        .args(flags);
    command
}

/// Returns once it has subscribed.
async fn listen(app: &TestApp, flags: &[&str]) -> Child {
    let mut child = listen_command(app, flags)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut status = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    let first = within_patience("listen to subscribe", status.next_line())
        .await
        .unwrap()
        .unwrap();
    assert!(first.starts_with("Listening"), "{first}");
    child
}

#[tokio::test]
async fn every_mode_prints_what_its_arguments_select() {
    for mode in ["webhook", "push", "poll"] {
        let app = TestApp::builder()
            .set("limits.poll_interval", "100ms")
            .start()
            .await;
        let child = listen(
            &app,
            &[
                "--mode",
                mode,
                "--arg",
                "minTotal=100",
                "--count",
                "1",
                "--json",
            ],
        )
        .await;
        app.publish_all([order("small", 1, "USD"), order("large", 150, "USD")])
            .await;
        let output = within_patience("the event", child.wait_with_output())
            .await
            .unwrap();
        assert!(output.status.success(), "{mode}: {output:?}");
        let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(printed["eventId"], "large", "{mode}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn ctrl_c_unsubscribes_and_exits_0() {
    let app = TestApp::start().await;
    let child = listen(&app, &[]).await;
    app.outpost.destination(&app.tenant("alice")).await;
    press_ctrl_c(&child).await;
    let output = within_patience("listen to stop", child.wait_with_output())
        .await
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(app.metric("subscriptions").await, 0.0);
}

#[tokio::test]
async fn a_revocation_ends_it_with_the_reason_and_exit_1() {
    let app = TestApp::start().await;
    let child = listen(&app, &["--mode", "push"]).await;
    ask(
        &app,
        &[
            "subscriptions",
            "revoke",
            "--name",
            "order.created",
            "--reason",
            "Closed",
        ],
    )
    .await
    .exits(0);
    let output = within_patience("listen to stop", child.wait_with_output())
        .await
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("Closed"),
        "{output:?}"
    );
}

#[tokio::test]
async fn a_count_that_ends_inside_a_page_resumes_with_the_next_event() {
    let app = TestApp::start().await;
    let start = app.agent("alice").cursor_now().await;
    app.publish_all((0..110).map(|n| order(&format!("o{n}"), 1, "USD")))
        .await;
    for mode in ["poll", "push"] {
        let mut cursor = start.as_str().unwrap().to_owned();
        for (count, first) in [("2", "  o0  "), ("103", "  o2  "), ("1", "  o105  ")] {
            let flags = ["--mode", mode, "--count", count, "--cursor", &cursor];
            let ran = Ran::of(&mut listen_command(&app, &flags)).await;
            let ran = ran.exits(0).never_says("may repeat");
            assert!(
                ran.stdout.lines().next().unwrap().contains(first),
                "{mode}: {}",
                ran.stdout
            );
            cursor = ran.stderr.split_once("--cursor ").unwrap().1.trim().into();
        }
    }
}

#[tokio::test]
async fn a_webhooks_cursor_is_said_to_lag() {
    let app = TestApp::start().await;
    let child = listen(&app, &["--count", "1"]).await;
    app.publish(order("o1", 1, "USD")).await;
    let ran = Ran::awaiting(child.wait_with_output()).await;
    ran.exits(0).says("--cursor ").says("events may repeat");
}

#[tokio::test]
async fn a_refused_callback_falls_back_to_push_unless_a_webhook_was_asked_for() {
    let app = TestApp::builder()
        .set("callbacks.allow_local", false)
        .start()
        .await;
    let cursor = app.agent("alice").cursor_now().await;
    app.publish(order("o1", 1, "USD")).await;
    let flags = ["--count", "1", "--cursor", cursor.as_str().unwrap()];
    Ran::of(&mut listen_command(&app, &flags))
        .await
        .exits(0)
        .says("the webhook was refused")
        .says("by push")
        .says("  o1  ");
    Ran::of(&mut listen_command(&app, &["--mode", "webhook"]))
        .await
        .exits(1)
        .says("--callback-url");
}
