//! SQLite's files: who may open them, and what a crash leaves of them.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::harness::*;

const FILES: [&str; 5] = [
    "store.db",
    "store.db-shm",
    "store.db-wal",
    "store.db.lock",
    "store.db.outpost",
];

async fn on_a_file() -> TestApp {
    let builder = TestApp::builder().mock().set("store.url", "store.db");
    builder.prepare().await
}

fn modes(folder: &Path) -> BTreeMap<String, u32> {
    let files = std::fs::read_dir(folder).unwrap().map(|file| {
        let file = file.unwrap();
        let mode = file.metadata().unwrap().permissions().mode() & 0o777;
        (file.file_name().into_string().unwrap(), mode)
    });
    let of_the_store = files.filter(|(name, _)| name.starts_with("store.db"));
    of_the_store.collect()
}

fn set_mode(file: impl AsRef<Path>, mode: u32) {
    std::fs::set_permissions(file, PermissionsExt::from_mode(mode)).unwrap();
}

#[tokio::test]
async fn every_file_is_its_owners_alone_also_in_a_store_that_exists() {
    let mut app = on_a_file().await;
    let with_outpost = app.settings.clone();
    app.settings.retain(|key, _| !key.starts_with("outpost."));
    let folder = app.directory.path().to_owned();
    let private = BTreeMap::from(FILES.map(|name| (name.to_owned(), 0o600)));
    let mut served = app.serve().await;
    served.publish(order("o1", 1, "USD")).await;
    served.kill().await;
    assert_eq!(modes(&folder), private);

    for name in FILES {
        set_mode(folder.join(name), 0o644);
    }
    let with_stand_in = std::mem::replace(&mut app.settings, with_outpost);
    let found = app.doctor_on("store").await;
    assert!(found[1].starts_with("warning") && found[1].contains("store.db-wal"));
    app.settings = with_stand_in;
    let _served = app.serve().await;
    assert_eq!(modes(&folder), private);
}

#[tokio::test]
async fn another_programs_database_keeps_its_mode() {
    let app = on_a_file().await;
    let file = app.directory.path().join("store.db");
    let other = rusqlite::Connection::open(&file).unwrap();
    other.execute_batch("CREATE TABLE theirs (a)").unwrap();
    set_mode(&file, 0o644);
    let output = app.serve_command().output().await.unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("another program's"));
    assert_eq!(modes(app.directory.path())["store.db"], 0o644);
}

#[tokio::test]
async fn a_backup_whose_first_start_was_killed_starts() {
    let mut app = on_a_file().await;
    app.start_again().await;
    app.publish(order("o1", 1, "USD")).await;
    app.stop().await;
    let folder = app.directory.path().to_owned();
    let store = rusqlite::Connection::open(folder.join("store.db")).unwrap();
    let backup = folder.join("backup.db");
    store.execute("VACUUM INTO ?1", [backup.to_str()]).unwrap();

    // Copies that are made during a write are what a kill leaves: a changed file and its rollback journal.
    let writer = rusqlite::Connection::open(&backup).unwrap();
    let spills = "PRAGMA cache_size = 1; BEGIN; DELETE FROM events; \
                  CREATE TABLE filler AS SELECT zeroblob(1000000)";
    writer.execute_batch(spills).unwrap();
    for ending in ["db", "db-journal"] {
        let restored = folder.join("restored").with_extension(ending);
        std::fs::copy(backup.with_extension(ending), restored).unwrap();
    }
    app.settings
        .insert("store.url".into(), "restored.db".into());

    assert!(app.doctor_on("store").await[0].starts_with("ok"));
    app.start_again().await;
    let repeat = app.post("/v1/events", order("o1", 1, "USD")).await;
    assert_eq!(repeat.expect(202)["duplicate"], true);
}
