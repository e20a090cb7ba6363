//! `listen --cursor-file`.

use std::path::{Path, PathBuf};

use super::*;

const FILE: [&str; 2] = ["--cursor-file", "orders.cursor"];

async fn start() -> (TestApp, PathBuf) {
    let builder = TestApp::builder().set("limits.poll_interval", "100ms");
    let app = builder.start().await;
    let file = app.directory.path().join(FILE[1]);
    (app, file)
}

async fn publish(app: &TestApp, ids: &[&str]) {
    let orders = ids.iter().map(|id| order(id, 150, "USD"));
    app.publish_all(orders).await;
}

async fn cursor_now(app: &TestApp) -> String {
    let cursor = app.agent("alice").cursor_now().await;
    cursor.as_str().unwrap().into()
}

async fn run(app: &TestApp, flags: &[&str]) -> Ran {
    Ran::of(listen_command(app, &FILE).args(flags)).await
}

/// Sorted, since webhooks come in any order.
fn printed(ran: Ran) -> Vec<String> {
    let lines = ran.exits(0).stdout;
    let ids = lines.lines().map(|line| line.split("  ").nth(2).unwrap());
    let mut ids: Vec<_> = ids.map(String::from).collect();
    ids.sort();
    ids
}

fn read(file: &Path) -> String {
    std::fs::read_to_string(file).unwrap()
}

#[tokio::test]
async fn every_mode_resumes_after_a_kill_and_repeats_nothing() {
    for mode in ["push", "poll", "webhook"] {
        let (app, file) = start().await;
        let flags = [FILE[0], FILE[1], "--mode", mode];
        publish(&app, &["earlier"]).await;
        listen(&app, &flags).await.kill().await.unwrap();
        publish(&app, &["a"]).await;
        let ran = run(&app, &["--mode", mode, "--count", "1"]).await;
        assert_eq!(printed(ran.never_says("pass --cursor")), ["a"], "{mode}");

        let mut child = listen(&app, &flags).await;
        publish(&app, &["b"]).await;
        let past_b = cursor_now(&app).await;
        eventually("b to be saved", async || {
            read(&file).contains(&past_b) || read(&file).contains("printed \"b\"")
        })
        .await;
        child.kill().await.unwrap();
        let killed = Ran::awaiting(child.wait_with_output()).await;
        killed.says("  b  ").never_says("  a  ");

        publish(&app, &["c", "d"]).await;
        let ran = run(&app, &["--mode", mode, "--count", "2"]).await;
        assert_eq!(printed(ran), ["c", "d"], "{mode}");
    }
}

#[tokio::test]
async fn a_webhook_replays_though_its_subscription_is_still_alive() {
    let (app, file) = start().await;
    let receiver = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = receiver.local_addr().unwrap().to_string();
    drop(receiver);
    let flags = ["--mode", "webhook", "--bind", &address];
    let mut child = listen(&app, &[&FILE[..], &flags].concat()).await;
    let before = read(&file);
    publish(&app, &["a"]).await;
    eventually("a to be saved", async || read(&file) != before).await;
    child.kill().await.unwrap();

    // As if the kill had come between the webhook's 200 and the print.
    std::fs::write(&file, before).unwrap();
    let ran = run(&app, &[&flags[..], &["--count", "1"]].concat()).await;
    assert_eq!(printed(ran), ["a"]);
}

#[tokio::test]
async fn events_that_do_not_match_move_the_file_too() {
    let (app, file) = start().await;
    let flags = [FILE[0], FILE[1], "--mode", "poll", "--arg", "currency=EUR"];
    let _child = listen(&app, &flags).await;
    publish(&app, &["dollars"]).await;
    let now = cursor_now(&app).await + "\n";
    eventually("the cursor to move", async || read(&file) == now).await;
}

#[tokio::test]
async fn an_event_that_could_not_be_printed_comes_again() {
    let (app, _) = start().await;
    let mut child = listen(&app, &FILE).await;
    drop(child.stdout.take());
    publish(&app, &["a"]).await;
    Ran::awaiting(child.wait_with_output()).await.exits(0);
    assert_eq!(printed(run(&app, &["--count", "1"]).await), ["a"]);
}

#[tokio::test]
async fn the_cursor_flag_counts_only_while_the_file_has_none() {
    let (app, file) = start().await;
    let cursor = cursor_now(&app).await;
    publish(&app, &["a", "b"]).await;
    let flags = ["--cursor", &cursor, "--count", "1"];
    assert_eq!(printed(run(&app, &flags).await), ["a"]);
    assert_eq!(printed(run(&app, &flags).await), ["b"]);
    std::fs::write(&file, "\n").unwrap();
    assert_eq!(printed(run(&app, &flags).await), ["a"]);
}

#[tokio::test]
async fn a_file_that_an_editor_saved_reads_the_same() {
    let (app, file) = start().await;
    let cursor = cursor_now(&app).await;
    publish(&app, &["a", "b"]).await;
    let text = format!("\u{feff}\r\n {cursor} \r\n\r\nprinted \"a\"\r\n\r\n");
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, mode) in [(utf16, "push"), (text.into_bytes(), "poll")] {
        std::fs::write(&file, bytes).unwrap();
        let ran = run(&app, &["--mode", mode, "--count", "1"]).await;
        assert_eq!(printed(ran), ["b"]);
        assert_eq!(read(&file), cursor_now(&app).await + "\n");
    }
}

#[tokio::test]
async fn a_bad_file_is_named_with_its_fault_and_left_alone() {
    let (app, file) = start().await;
    for (bytes, fault) in [
        (&b"nonsense\n"[..], "not a cursor that this server gave out"),
        (b"[server]\n\nstrict = true\n", "line 3 should be"),
        (b"caf\xe9", "line 1 is not UTF-8"),
        (b"c\x001\x00", "line 1 is not UTF-8"),
    ] {
        std::fs::write(&file, bytes).unwrap();
        run(&app, &[]).await.exits(1).says(FILE[1]).says(fault);
        assert_eq!(std::fs::read(&file).unwrap(), bytes);
    }
    let ran = Ran::of(&mut listen_command(&app, &[FILE[0], "."])).await;
    ran.exits(1).says("not a regular file");
}

#[tokio::test]
async fn a_file_that_cannot_be_written_ends_the_run() {
    let (app, _) = start().await;
    let child = listen(&app, &[FILE[0], "state/orders.cursor"]).await;
    let folder = app.directory.path().join("state");
    std::fs::remove_dir_all(&folder).unwrap();
    std::fs::write(&folder, "in the way").unwrap();
    publish(&app, &["a"]).await;
    let ran = Ran::awaiting(child.wait_with_output()).await;
    ran.exits(1).says("cannot write the cursor file");
}

#[tokio::test]
async fn a_subscription_without_cursors_is_said_not_to_resume() {
    let (app, file) = start().await;
    let flags = ["--mode", "webhook", "--dialect", "draft"];
    let mut command = listen_command(&app, &FILE);
    let mut child = command.args(flags).stderr(Stdio::piped()).spawn().unwrap();
    let mut status = BufReader::new(child.stderr.take().unwrap()).lines();
    for expected in ["Listening", "--cursor-file cannot resume"] {
        let line = within_patience(expected, status.next_line()).await;
        assert!(line.unwrap().unwrap().contains(expected), "{expected}");
    }
    assert!(!file.exists());
}
