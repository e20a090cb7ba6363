//! Syncs that fail at chosen moments, which chance seldom finds.

use rusqlite::{Connection, OpenFlags};

use super::disk::Syncing;
use super::machine::Machine;

const LOG_BYTES_BEFORE_A_CHECKPOINT: u64 = 1000 * 4120;

#[tokio::test]
#[ignore = "needs FUSE"]
async fn whichever_sync_of_an_erasure_fails_later_events_are_kept() {
    fail_each_sync_of_an_erasure(1).await;
}

#[tokio::test]
#[ignore = "needs FUSE"]
async fn also_if_the_next_sync_fails_too() {
    fail_each_sync_of_an_erasure(2).await;
}

async fn fail_each_sync_of_an_erasure(times: usize) {
    let mut machine = Machine::new(0).await;
    for after in 0.. {
        assert!(machine.publish().await);
        machine.disk.lock().syncing = Syncing::Fails { after, times };
        let is_erased = machine.erase_one().await;
        if machine.disk.lock().failed_syncs == 0 {
            assert!(is_erased && after > 5);
            return;
        }
        while machine.disk.lock().failed_syncs < times {
            machine.publish().await;
        }
        publish_until_accepted(&machine).await;
        machine = (machine.cut_power().await)
            .unwrap_or_else(|broken| panic!("after {after} good syncs: {broken}"));
    }
}

#[tokio::test]
#[ignore = "needs FUSE"]
async fn what_an_unfinished_checkpoint_moved_outlives_a_failed_sync() {
    fail_a_sync_after_an_unfinished_checkpoint(false).await;
}

#[tokio::test]
#[ignore = "needs FUSE"]
async fn publishers_are_refused_while_another_program_keeps_that_from_being_repaired() {
    fail_a_sync_after_an_unfinished_checkpoint(true).await;
}

/// A reader lets SQLite move only a part of its log into the file, and it does not sync that part.
async fn fail_a_sync_after_an_unfinished_checkpoint(reader_stays: bool) {
    let machine = Machine::new(0).await;
    let log = machine.store().with_extension("db-wal");
    let publish_until_the_log_has = async |bytes| {
        while log.metadata().unwrap().len() < bytes {
            assert!(machine.publish().await);
        }
    };
    publish_until_the_log_has(LOG_BYTES_BEFORE_A_CHECKPOINT * 3 / 4).await;
    let reader = Connection::open_with_flags(machine.store(), OpenFlags::SQLITE_OPEN_READ_ONLY);
    let reader = reader.unwrap();
    (reader.execute_batch("BEGIN; SELECT COUNT(*) FROM events")).unwrap();
    publish_until_the_log_has(LOG_BYTES_BEFORE_A_CHECKPOINT * 11 / 10).await;
    machine.disk.lock().syncing = Syncing::FailsOnceFor("store.db");
    reader.execute_batch("COMMIT").unwrap();
    let reader = reader_stays.then_some(reader);
    while machine.disk.lock().failed_syncs == 0 {
        machine.publish().await;
    }
    if let Some(_still_open) = reader {
        for _ in 0..3 {
            assert!(!machine.publish().await);
        }
    }
    // Enough for another checkpoint, and for the log to start over.
    for _ in 0..3 {
        assert!(machine.publish().await);
    }
    assert_eq!(machine.cut_power().await.err(), None);
}

#[tokio::test]
#[ignore = "needs FUSE"]
async fn a_commit_that_failed_does_not_come_back_while_the_server_runs() {
    let machine = Machine::new(0).await;
    while machine.publish().await {
        machine.disk.lock().failed_syncs = 0;
        machine.disk.lock().syncing = Syncing::FailsOnceFor("store.db-wal");
    }
    publish_until_accepted(&machine).await;
    let reader = Connection::open_with_flags(machine.store(), OpenFlags::SQLITE_OPEN_READ_ONLY);
    let count = "SELECT COUNT(*) FROM events";
    let stored = reader.unwrap().query_one(count, [], |row| row.get(0));
    assert_eq!(stored, Ok(machine.promises.kept.borrow().len() as u32));
}

/// The one that hears of a failed sync is refused.
async fn publish_until_accepted(machine: &Machine) {
    assert!(machine.publish().await || machine.publish().await);
}
