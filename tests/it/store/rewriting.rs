//! The rewrite of a SQLite file that follows an erasure.

use std::cell::Cell;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use mcp_outpost::clock::Clock;
use mcp_outpost::config::StoreUrl;
use mcp_outpost::protocol::Position;
use mcp_outpost::store::Store;
use tempfile::TempDir;

use super::sql::event;
use crate::harness::*;

const SECRET: &str = "ada@a.example";

async fn open(file: &Path) -> Store {
    let url = StoreUrl::Sqlite(file.to_owned());
    Store::open(&url, Clock::default()).await.unwrap()
}

/// The first of its 2,000 events is erased, and not yet gone from the files.
async fn with_an_erased_event() -> (TempDir, PathBuf, Store) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("store.db");
    let store = open(&file).await;
    let others = (1..2000).map(|id| event(id, "x".repeat(1000)));
    let events = [event("erased", SECRET)].into_iter().chain(others);
    store.append(events.collect(), 0).await.unwrap();
    assert_eq!(
        store.erasures.erase_events(&[Position(1)]).await.unwrap(),
        1
    );
    assert!(holds(&folder, SECRET));
    (folder, file, store)
}

/// In a process of its own, since closing a file here would release SQLite's locks on it.
fn holds(folder: &TempDir, text: &str) -> bool {
    let mut grep = std::process::Command::new("grep");
    grep.args(["-rqaF", text]).arg(folder.path());
    grep.status().unwrap().success()
}

fn count(file: &Path, sql: &str) -> i64 {
    let reader = rusqlite::Connection::open(file).unwrap();
    reader.query_row(sql, [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn writes_go_on_meanwhile_and_the_new_file_has_just_those_that_committed() {
    let (folder, file, store) = with_an_erased_event().await;
    let (is_done, appended) = (Cell::new(false), Cell::new(0));
    let rewrite = async {
        store.erasures.scrub().await.unwrap();
        is_done.set(true);
    };
    let write = async {
        while !is_done.get() {
            // Each is more than one step of the replay.
            let id = |number| format!("{}.{number}", appended.get());
            let batch = (0..25).map(|number| event(id(number), "y".repeat(200_000)));
            store.append(batch.collect(), 0).await.unwrap();
            appended.set(appended.get() + 25);
            let mut dropped = store.subscriptions.edit().await.unwrap();
            dropped.recheck("alice");
            assert_eq!(dropped.revocations_after(0).await.unwrap().len(), 1);
        }
    };
    tokio::join!(rewrite, write);
    assert!(appended.get() > 25, "nothing was written meanwhile");
    assert!(!holds(&folder, SECRET));
    store.close().await;

    let expected = 2000 + appended.get();
    assert_eq!(count(&file, "SELECT COUNT(*) FROM events"), expected);
    assert_eq!(count(&file, "SELECT position FROM log_head"), expected);
    assert_eq!(count(&file, "SELECT COUNT(*) FROM revocations"), 0);
    let sound = "SELECT COUNT(*) FROM pragma_integrity_check() WHERE integrity_check = 'ok'";
    assert_eq!(count(&file, sound), 1);
    assert_eq!(count(&file, "PRAGMA auto_vacuum"), 2);
    assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o600);
    let again = open(&file)
        .await
        .append(vec![event("erased", SECRET)], 0)
        .await;
    assert!(again.unwrap()[0].duplicate);
}

#[tokio::test]
async fn another_program_that_has_the_file_open_stops_the_rewrite_and_nothing_else() {
    let (folder, file, store) = with_an_erased_event().await;
    let other = rusqlite::Connection::open(&file).unwrap();
    let events = || other.query_row("SELECT COUNT(*) FROM events", [], |row| row.get(0));
    assert_eq!(events(), Ok(2000));
    let refusal = store.erasures.scrub().await.unwrap_err().to_string();
    assert!(
        refusal.contains("another program has its file open"),
        "{refusal}"
    );
    store.append(vec![event("later", 1)], 0).await.unwrap();
    assert_eq!(events(), Ok(2001));

    drop(other);
    store.erasures.scrub().await.unwrap();
    assert!(!holds(&folder, SECRET));
    assert!(store.log.event_by_id("e", "later").await.unwrap().is_some());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_disk_that_fills_during_erasures_loses_no_event_that_was_answered() {
    let builder = TestApp::builder().mock().set("store.url", "store.db");
    let app = builder.prepare().await;
    let served = app.serve_on_a_disk_that_can_fill().await;
    let mut accepted = 0;
    for round in 0..6 {
        served
            .publish(order(&format!("erased{round}"), 1, "USD"))
            .await;
        let erasure = json!({ "where": { "orderId": format!("erased{round}") } });
        let events = (0..30).map(|number| {
            let mut event = order(&format!("{round}.{number}"), 1, "USD");
            event["data"]["note"] = "x".repeat(100_000).into();
            event
        });
        served.limit("fsize", (2 + 3 * round) * MIB).await;
        let publish = async || {
            for event in events.clone() {
                served.send("/v1/events", event).await;
            }
        };
        tokio::join!(served.send("/v1/erasures", &erasure), publish());
        served.limit("fsize", "unlimited").await;
        for event in events {
            served.publish(event).await;
        }
        served.send("/v1/erasures", erasure).await.expect(200);
        accepted += 31;
    }
    let file = app.directory.path().join("store.db");
    assert_eq!(count(&file, "SELECT COUNT(*) FROM events"), accepted);
    assert_eq!(count(&file, "SELECT position FROM log_head"), accepted);
}

#[tokio::test]
async fn a_restart_finishes_what_a_crash_left() {
    let (folder, file, store) = with_an_erased_event().await;
    store.close().await;
    std::fs::write(folder.path().join("store.db-copy"), "half of a copy").unwrap();
    let (store, before) = (open(&file).await, std::fs::File::open(&file).unwrap());
    assert!(!holds(&folder, "half of a copy"));
    store.erasures.scrub().await.unwrap();
    assert_eq!(before.metadata().unwrap().nlink(), 0);
}

#[tokio::test]
async fn an_erasure_that_selects_nothing_rewrites_the_file_only_if_something_was_deleted_before() {
    let builder = TestApp::builder().mock().set("store.url", "store.db");
    let app = builder.start().await;
    let file = app.directory.path().join("store.db");
    app.publish(crate::support::order_of("o1", SECRET)).await;
    app.relayed().await;
    let rewrites = async |erasure: Value| {
        let before = file.metadata().unwrap().ino();
        app.post("/v1/erasures", erasure).await.expect(200);
        file.metadata().unwrap().ino() != before
    };
    let of_nobody = || json!({ "where": { "customer.email": "nobody@a.example" } });
    for erasure in [of_nobody(), json!({ "principal": "nobody" }), of_nobody()] {
        assert!(!rewrites(erasure).await);
    }

    // Retention has taken it, so no erasure selects it, but it is still in the file.
    app.advance(24 * 8 * HOUR);
    assert_eq!(app.sweep().await.events_trimmed, 1);
    assert!(rewrites(json!({ "where": { "customer.email": SECRET } })).await);
    assert!(!holds(&app.directory, SECRET));
}
