use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::*;

/// Returns once it has subscribed.
async fn listen(app: &TestApp, flags: &[&str]) -> Child {
    let mut child = command(app.directory.path())
        .args([
            "listen",
            "order.created",
            "--token",
            "alice-token",
            "--url",
            &app.mcp_url(),
        ])
        .args(flags)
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
    let interrupt = format!("kill -INT {}", child.id().unwrap());
    Ran::of(Command::new("sh").args(["-c", &interrupt]))
        .await
        .exits(0);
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
