//! A disk that fills up or takes no writes, and a backlog that must stay on it.
#![cfg(target_os = "linux")]

use crate::harness::*;

fn sized(id: &str, total: u32, bytes: usize) -> Value {
    let mut event = order(id, total, "USD");
    event["data"]["note"] = "x".repeat(bytes).into();
    event
}

async fn on_a_file() -> TestApp {
    let builder = TestApp::builder().mock().set("store.url", "store.db");
    builder.prepare().await
}

#[tokio::test]
async fn a_full_disk_gives_503_keeps_every_202_and_needs_no_restart() {
    let (app, receiver) = (on_a_file().await, Receiver::start().await);
    let mut served = app.serve_on_a_disk_that_can_fill().await;
    served.draft("alice").follow_orders(&receiver).await;
    let start = served.draft("alice").cursor_now().await;
    served.limit("fsize", MIB).await;

    let ids = numbered(0..100);
    let (mut accepted, mut refused) = (Vec::new(), Vec::new());
    for together in ids.chunks(4) {
        let send = |id| served.send("/v1/events", sized(id, 1, 4000));
        let replies = futures_util::future::join_all(together.iter().map(|id| send(id))).await;
        for (id, reply) in together.iter().zip(replies) {
            if reply.status == 202 {
                accepted.push(id.clone());
            } else {
                assert_eq!(reply.header("retry-after"), "1");
                reply.problem(503);
                refused.push(id);
            }
        }
    }
    assert!(!accepted.is_empty() && !refused.is_empty(), "{accepted:?}");

    served.limit("fsize", "unlimited").await;
    let again = served.send("/v1/events", sized(refused[0], 1, 4000)).await;
    assert_eq!(again.expect(202)["duplicate"], false);
    accepted.push(refused[0].clone());
    accepted.sort();
    receiver.wait_for(accepted.len()).await;
    assert_eq!(receiver.orders(), accepted);

    served.kill().await;
    let served = app.serve().await;
    let polled = served.draft("alice").poll(json!({ "cursor": start })).await;
    let mut on_disk = event_ids(&polled.result()["events"]);
    on_disk.sort();
    assert_eq!(on_disk, accepted);
}

#[tokio::test]
async fn a_disk_that_takes_no_write_is_not_ready_promises_nothing_and_still_delivers() {
    let app = on_a_file().await;
    let (receiver, newcomer) = (Receiver::start().await, Receiver::start().await);
    let served = app.serve_on_a_disk_that_can_fill().await;
    let alice = served.draft("alice");
    alice.follow_orders(&receiver).await;
    let start = alice.cursor_now().await;
    app.fault(Fault::Outage);
    served.publish(order("before", 1, "USD")).await;
    let file = rusqlite::Connection::open(app.directory.path().join("store.db")).unwrap();
    let outage = "SELECT outage IS NOT NULL FROM relay_state";
    let shows_outage = async || file.query_row(outage, [], |row| row.get(0)).unwrap();
    eventually("the outage's record", shows_outage).await;
    served.limit("fsize", 0).await;
    app.heal();

    served.fetch("/readyz").await.problem(503);
    assert_eq!(served.fetch("/healthz").await.status, 200);
    assert!(
        served
            .fetch("/metrics")
            .await
            .text
            .contains("store_writable 0\n")
    );
    for (path, body) in [
        ("/v1/events", order("refused", 1, "USD")),
        ("/v1/events/batch", json!([order("refused", 1, "USD")])),
        ("/v1/revocations", json!({ "name": "order.created" })),
    ] {
        served.send(path, body).await.problem(503);
    }
    for reply in [
        alice.follow_orders_with(&newcomer, json!({})).await,
        alice.follow_orders_with(&receiver, json!({})).await,
        alice
            .unsubscribe("order.created", json!({}), &receiver)
            .await,
    ] {
        assert_eq!(reply.error(-32603)["retryable"], true);
    }
    let polled = alice.poll(json!({ "cursor": start })).await.result();
    assert_eq!(event_ids(&polled["events"]), ["before"]);
    receiver.wait_for(1).await;

    served.limit("fsize", "unlimited").await;
    assert_eq!(served.fetch("/readyz").await.status, 200);
    alice.follow_orders(&newcomer).await;
    eventually("its end", async || !shows_outage().await).await;
    served.publish(order("later", 1, "USD")).await;
    tokio::join!(receiver.wait_for(2), newcomer.wait_for(1));
    assert_eq!(receiver.orders(), ["before", "later"]);
    assert_eq!(newcomer.orders(), ["later"]);
}

#[tokio::test]
async fn the_file_gives_space_back_once_its_events_are_trimmed() {
    for is_of_format_1 in [false, true] {
        let mut app = on_a_file().await;
        let file = app.directory.path().join("store.db");
        if is_of_format_1 {
            // Such a file was made without `auto_vacuum`.
            let made_before = rusqlite::Connection::open(&file).unwrap();
            made_before
                .execute_batch("PRAGMA journal_mode = WAL")
                .unwrap();
        }
        app.start_again().await;
        let size = || {
            ["db", "db-wal"].map(|end| file.with_extension(end).metadata().unwrap().len() as usize)
        };
        app.publish_all((0..40).map(|n| sized(&n.to_string(), 1, 200_000)))
            .await;
        app.relayed().await;
        assert!(size().iter().sum::<usize>() > 7 * MIB);
        app.advance(24 * 8 * HOUR);
        assert_eq!(app.sweep().await.events_trimmed, 40);
        assert!(size().iter().sum::<usize>() < MIB, "{:?}", size());
    }
}

#[tokio::test]
#[ignore = "mounts a small volume, for which it needs user namespaces"]
async fn a_full_volume_recovers_by_itself_once_events_pass_retention() {
    let builder = TestApp::builder()
        .mock()
        .set("store.url", "volume/store.db")
        .set("store.retention", "1s")
        .set("retries.schedule", "['100ms']")
        .set("retries.window", "1s")
        .set("subscriptions.sweep", "* * * * * *");
    let app = builder.prepare().await;
    let served = app.serve_on_a_volume_of(40 * MIB).await;
    let mut number = 0;
    let mut publish = async || {
        number += 1;
        let batch = Value::from_iter((0..5).map(|n| sized(&format!("{number}.{n}"), 1, 200_000)));
        served.send("/v1/events/batch", batch).await.status
    };
    let (alice, receiver) = (served.draft("alice"), Receiver::start().await);
    alice
        .subscribe("order.created", json!({ "currency": "EUR" }), &receiver)
        .await;
    for owed in ["first", "second"] {
        // Keeps the log from being trimmed while it fills.
        app.fault(Fault::Outage);
        served.publish(order(owed, 1, "EUR")).await;
        eventually("a full volume", async || publish().await == 503).await;
        app.heal();
        eventually("room", async || publish().await == 202).await;
    }
    assert!(served.log().contains("its volume has only"));
    assert_eq!(receiver.orders(), ["first", "second"]);
}

/// More than SQLite's cache holds, so that the rewrite needs a temporary file.
async fn erase_among_many(served: &Served) {
    let batch = Value::from_iter((0..40).map(|n| sized(&format!("o{n}"), 1, 200_000)));
    served.send("/v1/events/batch", batch).await.expect(202);
    let erasure = json!({ "where": { "orderId": "o7" } });
    let erased = served.send("/v1/erasures", erasure).await.expect(200);
    assert_eq!(erased["erased"], 1);
}

#[tokio::test]
async fn an_erasure_writes_nothing_to_the_temporary_folder() {
    let (app, temporary) = (on_a_file().await, tempfile::tempdir().unwrap());
    // SQLite unlinks its file at once, so only the folder's time shows it.
    let folder = std::fs::File::open(&temporary).unwrap();
    folder.set_modified(std::time::UNIX_EPOCH).unwrap();
    let mut command = app.serve_command();
    command.envs(["TMPDIR", "SQLITE_TMPDIR"].map(|name| (name, temporary.path())));
    erase_among_many(&Served::start(command, app.directory.path()).await).await;
    let modified = folder.metadata().unwrap().modified().unwrap();
    assert_eq!(modified, std::time::UNIX_EPOCH);
}

#[tokio::test]
#[ignore = "mounts a small volume, for which it needs user namespaces"]
async fn an_erasure_works_with_a_small_temporary_folder() {
    let app = on_a_file().await;
    erase_among_many(&app.serve_with_a_temporary_folder_of(MIB).await).await;
}

/// Publishes during an outage, of which one event in 200 is for the subscriber, and then lets it drain.
async fn outlast_a_backlog(count: usize) {
    let (app, receiver) = (on_a_file().await, Receiver::start().await);
    let served = app.serve().await;
    served
        .draft("alice")
        .subscribe("order.created", json!({ "minTotal": 199 }), &receiver)
        .await;
    app.fault(Fault::Outage);
    let at_rest = served.peak_memory();
    for first in (0..count).step_by(1000) {
        let event = |n: usize| sized(&format!("{n:07}"), 199 - n as u32 % 200, 200);
        let batch = Value::from_iter((first..first + 1000).map(event));
        served.send("/v1/events/batch", batch).await.expect(202);
    }
    let shows = async |line: &str| served.fetch("/metrics").await.text.contains(line);
    assert!(shows(&format!("relay_lag_events {count}\n")).await);
    eventually("its age", async || !shows("relay_lag_seconds 0\n").await).await;

    app.heal();
    for delivered in (0..=count / 200).step_by(10) {
        receiver.wait_for(delivered).await;
    }
    eventually("no lag", async || shows("relay_lag_events 0\n").await).await;
    let on_disk = app.directory.path().join("store.db").metadata().unwrap();
    println!(
        "{count} events: {} MiB on disk; resident memory {} MiB before, {} MiB at its peak",
        on_disk.len() as usize / MIB,
        at_rest / MIB,
        served.peak_memory() / MIB
    );
    assert!(served.peak_memory() < 128 * MIB);
}

#[tokio::test]
async fn a_backlog_shows_in_the_metrics_and_drains() {
    outlast_a_backlog(6000).await;
}

#[tokio::test]
#[ignore = "takes minutes, and half a gigabyte of disk"]
async fn a_backlog_of_a_million_events_fits_the_memory_cap() {
    outlast_a_backlog(1_000_000).await;
}
