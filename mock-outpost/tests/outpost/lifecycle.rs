use std::{fs, path::Path};

use mock_outpost::{MockOutpost, Options, StartError};
use serde_json::json;

use crate::rig::{DESTINATIONS, KEY, Rig, SUB_1, until};

async fn restart(data: &Path) -> Rig {
    Rig::empty(|options| options.data = Some(data.into())).await
}

#[tokio::test]
async fn tenants_and_destinations_survive_a_restart() {
    let directory = tempfile::tempdir().unwrap();
    let data = directory.path().join("outpost.jsonl");
    let rig = Rig::with(|options| options.data = Some(data.clone())).await;
    rig.create(
        "sub_2",
        json!({"filter": {"data": {"total": 1}}, "metadata": {"k": "v"}}),
    )
    .await;
    rig.api.ok("DELETE", SUB_1, json!(null)).await;
    let before = rig.api.get(DESTINATIONS).await;
    rig.outpost.shutdown().await;

    // As a crash in the middle of a write leaves it.
    fs::write(
        &data,
        fs::read_to_string(&data).unwrap() + r#"{"delete_tenant":{"id":"ali"#,
    )
    .unwrap();
    for _ in 0..2 {
        assert_eq!(restart(&data).await.api.get(DESTINATIONS).await, before);
    }
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(&data).unwrap()) & 0o777,
        0o600
    );
}

#[tokio::test]
async fn the_data_file_does_not_grow_with_every_change() {
    let directory = tempfile::tempdir().unwrap();
    let data = directory.path().join("outpost.jsonl");
    let rig = Rig::with(|options| options.data = Some(data.clone())).await;
    for round in 0..=1000 {
        rig.api
            .ok(
                "PATCH",
                SUB_1,
                json!({"metadata": {"round": round.to_string()}}),
            )
            .await;
    }
    rig.outpost.shutdown().await;
    assert!(fs::read_to_string(&data).unwrap().lines().count() < 10);
    assert_eq!(
        restart(&data).await.api.get(SUB_1).await["metadata"]["round"],
        "1000"
    );
}

#[tokio::test]
async fn a_foreign_file_is_refused_and_left_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "notes").unwrap();
    let started = MockOutpost::start(Options {
        data: Some(file.path().into()),
        ..Options::new(KEY)
    })
    .await;
    assert!(matches!(started, Err(StartError::Data { .. })));
    assert_eq!(fs::read_to_string(&file).unwrap(), "notes");
}

#[tokio::test]
async fn a_port_is_taken_until_shutdown() {
    let rig = Rig::start().await;
    let listen = url::Url::parse(&rig.api.url)
        .unwrap()
        .authority()
        .parse()
        .unwrap();
    let options = Options {
        listen,
        ..Options::new(KEY)
    };
    assert!(matches!(
        MockOutpost::start(options.clone()).await,
        Err(StartError::Listen { .. })
    ));
    rig.outpost.shutdown().await;
    assert_eq!(
        MockOutpost::start(options).await.unwrap().url(),
        rig.api.url
    );
}

#[tokio::test]
async fn dropping_it_closes_open_connections() {
    let Rig { outpost, api, .. } = Rig::start().await;
    drop(outpost);
    until(async || {
        api.request("GET", "/topics", json!(null))
            .send()
            .await
            .is_err()
    })
    .await;
}
