use super::*;

/// Notes each event that it is given. It fails for `bad`, and the first time for `flaky`.
const COMMAND: &str = r#"event=$(cat); printf '%s\n' "$event" >> seen
case $event in *bad*) exit 3;; *flaky*) [ -e tried ] || { touch tried; exit 1; };; esac"#;

fn seen(app: &TestApp) -> Vec<String> {
    let lines = std::fs::read_to_string(app.directory.path().join("seen")).unwrap();
    event_ids(
        &lines
            .lines()
            .map(|line| line.parse::<Value>().unwrap())
            .collect(),
    )
}

async fn run(app: &TestApp, mode: &str, more: &[&str]) -> (Option<i32>, String) {
    let flags = [&["--mode", mode, "--exec", COMMAND], more].concat();
    let output = listen_command(app, &flags).output().await.unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

async fn gives_up_and_can_skip(mode: &str) {
    let app = TestApp::start().await;
    let (cursor, hostile) = (app.newest_cursor().await, "$(touch pwned)'; touch pwned #");
    app.publish_all([hostile, "flaky", "bad", "last"].map(|id| order(id, 1, "USD")))
        .await;
    let (code, status) = run(&app, mode, &["--cursor", cursor.as_str().unwrap()]).await;
    assert_eq!(
        (code, seen(&app)),
        (
            Some(1),
            [&[hostile, "flaky", "flaky"][..], &["bad"; 10]]
                .concat()
                .iter()
                .map(|&id| id.into())
                .collect()
        )
    );
    assert!(!app.directory.path().join("pwned").exists());

    let cursor_after = |words| {
        status
            .split(words)
            .nth(1)
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap()
    };
    let resumed = app
        .agent("alice")
        .poll(json!({ "cursor": cursor_after("from here, pass --cursor") }))
        .await
        .result();
    assert_eq!(event_ids(&resumed["events"]), ["bad", "last"]);
    let past = [
        "--count",
        "1",
        "--cursor",
        cursor_after("skip that event, pass --cursor"),
    ];
    assert_eq!(run(&app, mode, &past).await.0, Some(0));
    assert_eq!(seen(&app)[13..], ["last"]);
}

#[tokio::test]
async fn a_command_gets_each_event_until_it_succeeds_or_has_failed_ten_times() {
    tokio::join!(gives_up_and_can_skip("push"), gives_up_and_can_skip("poll"));
}

#[tokio::test]
async fn an_event_whose_command_was_killed_comes_again() {
    let app = TestApp::start().await;
    let mut child = listen(
        &app,
        &[
            "--cursor-file",
            "cursor",
            "--exec",
            "touch began; exec sleep 5",
        ],
    )
    .await;
    app.publish(order("o1", 1, "USD")).await;
    eventually("the command", async || {
        app.directory.path().join("began").exists()
    })
    .await;
    child.kill().await.unwrap();
    assert_eq!(
        run(&app, "poll", &["--cursor-file", "cursor", "--count", "1"])
            .await
            .0,
        Some(0)
    );
    assert_eq!(seen(&app), ["o1"]);
    let (code, status) = run(&app, "webhook", &[]).await;
    assert!(
        code == Some(2) && status.contains("push or poll"),
        "{status}"
    );
}
