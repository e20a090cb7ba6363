use std::process::Stdio;

use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::{
    receiver::Receiver,
    rig::{Api, DESTINATIONS, KEY, event, until},
};

#[tokio::test]
async fn prints_its_url_delivers_past_a_proxy_setting_and_exits_on_sigterm() {
    let (receiver, proxy) = (Receiver::start().await, Receiver::start().await);
    let mut process = Command::new(env!("CARGO_BIN_EXE_mock-outpost"))
        .args(["--listen", "127.0.0.1:0", "--api-key", KEY, "--managed"])
        .args([
            "--topics",
            "order.created,invoice.paid",
            "--retry-schedule",
            "0.5,2",
        ])
        .env("HTTP_PROXY", &proxy.url)
        .env("NO_PROXY", "")
        .env("no_proxy", "")
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    let api = Api::new(lines.next_line().await.unwrap().unwrap());
    assert_eq!(
        api.get("/topics").await,
        json!(["order.created", "invoice.paid"])
    );
    assert_eq!(api.get("/config").await["RETRY_SCHEDULE"], "0.5,2");

    api.ok("PUT", "/tenants/alice", json!({})).await;
    api.ok(
        "POST",
        DESTINATIONS,
        json!({"type": "webhook", "topics": ["*"], "config": {"url": receiver.url}}),
    )
    .await;
    api.ok("POST", "/publish", event("evt_1")).await;
    let root = Api::new(api.url.replace("/api/v1", ""));
    until(async || root.get("/mock/state").await["pending_deliveries"] == 0).await;
    assert_eq!((receiver.received().len(), proxy.received().len()), (1, 0));

    let kill = format!("kill -TERM {}", process.id().unwrap());
    Command::new("sh")
        .args(["-c", &kill])
        .status()
        .await
        .unwrap();
    assert_eq!(process.wait().await.unwrap().code(), Some(0));
    assert_eq!(lines.next_line().await.unwrap(), None);
}
