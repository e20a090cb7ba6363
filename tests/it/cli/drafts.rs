//! What `init` writes is safe to deploy by mistake.

use std::path::Path;

use super::*;

const SAMPLES: &str = r#"{"name":"ticket.opened","id":"t1","data":{"organizationId":1,"title":"Help","extra":{},"assignee":null,"files":[],"closedAt":null}}
{"name":"build.failed","data":{"log":"boom"}}
{"name":"cache.cleared","data":{}}
"#;
const FREE_PORTS: [(&str, &str); 2] = [
    ("MCP_OUTPOST_SERVER__LISTEN", "127.0.0.1:0"),
    ("MCP_OUTPOST_INTERNAL__LISTEN", "127.0.0.1:0"),
];
const TOKENS: (&str, &str) = (
    "MCP_OUTPOST_AUTH__TOKENS",
    "[{ principal = 'ann', token = 'ann-token', claims = { org_id = '1' } }, \
      { principal = 'ben', token = 'ben-token', claims = { org_id = '2' } }]",
);

async fn draft(flags: &[&str]) -> (tempfile::TempDir, Ran) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("samples.jsonl"), SAMPLES).unwrap();
    let ran = Ran::of(command(folder.path()).arg("init").args(flags)).await;
    (folder, ran.exits(0))
}

fn written(folder: &Path) -> toml::Table {
    let text = std::fs::read_to_string(folder.join("mcp-outpost.toml"));
    text.unwrap().parse().unwrap()
}

async fn serve(folder: &Path, more: &[(&str, &str)]) -> Served {
    let mut serve = command(folder);
    serve.arg("serve").envs(FREE_PORTS).envs(more.to_vec());
    Served::start(serve, folder).await
}

async fn payloads(agent: Agent, name: &str) -> Value {
    let found = agent.get_events(json!({ "name": name })).await;
    let events = found["events"].as_array().unwrap().iter();
    events.map(|event| event["data"].clone()).collect()
}

#[tokio::test]
async fn a_draft_has_no_open_door_no_secret_and_always_keep() {
    for flags in [&[][..], &["--sample", "samples.jsonl"]] {
        let (folder, _) = draft(flags).await;
        let table = written(folder.path());
        let auth = toml::toml! { dev_token_file = ".mcp-outpost/dev-token" };
        assert_eq!(table["auth"], auth.into());
        assert_eq!(table["callbacks"], toml::Table::new().into());
        for event in table["events"].as_array().unwrap() {
            assert_eq!(event["audience"].as_str(), Some("undecided"));
            assert!(event["keep"].is_array(), "{event}");
        }
        let private = folder.path().join(".mcp-outpost");
        let read = |name| std::fs::read_to_string(private.join(name)).unwrap();
        assert_eq!(read(".gitignore"), "*\n");
        #[cfg(unix)]
        for (path, mode) in [(private.clone(), 0o700), (private.join("dev-token"), 0o600)] {
            use std::os::unix::fs::PermissionsExt;
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
        }
        let token = read("dev-token");
        Ran::of(command(folder.path()).args(["init", "--force"]))
            .await
            .exits(0);
        assert_eq!(read("dev-token"), token);
        assert_eq!(read("../.gitignore"), "/.mcp-outpost/\n/mcp-outpost.db*\n");
    }
}

#[tokio::test]
async fn a_draft_does_not_start_beside_sign_in_until_it_is_decided() {
    let (folder, _) = draft(&["--sample", "samples.jsonl"]).await;
    for word in ["serve", "check", "doctor"] {
        Ran::of(
            command(folder.path())
                .arg(word)
                .envs(FREE_PORTS)
                .envs([TOKENS]),
        )
        .await
        .exits(2)
        .says("ticket.opened: the likely field is organizationId")
        .says("build.failed, cache.cleared: no field");
    }
}

#[tokio::test]
async fn listen_finds_the_token_and_a_later_field_stays_out() {
    let (folder, _) = draft(&["--sample", "samples.jsonl"]).await;
    let served = serve(folder.path(), &[]).await;
    let stranger = Agent::new(served.mcp_url.clone());
    assert_eq!(stranger.call("events/list", json!({})).await.status, 401);
    let listen = ["listen", "--url", &served.mcp_url];
    let listed = Ran::of(command(folder.path()).args(listen)).await;
    listed.exits(0).says("ticket.opened");

    let data = json!({ "organizationId": 1, "title": "Help", "portalToken": "s", "extra": { "key": "s" },
        "assignee": { "id": 7, "passwordHash": "s" }, "files": [{ "key": "s" }], "closedAt": "2026-01-01T00:00:00Z" });
    for name in ["ticket.opened", "cache.cleared"] {
        served.publish(json!({ "name": name, "data": data })).await;
    }
    let token = std::fs::read_to_string(folder.path().join(".mcp-outpost/dev-token")).unwrap();
    let developer = stranger.token(token.trim());
    let kept = json!([{ "organizationId": 1, "title": "Help", "extra": {}, "assignee": { "id": 7 }, "files": [{}], "closedAt": data["closedAt"] }]);
    assert_eq!(payloads(developer.clone(), "ticket.opened").await, kept);
    assert_eq!(payloads(developer, "cache.cleared").await, json!([{}]));
    assert!(!served.log().contains(token.trim()));
}

#[tokio::test]
async fn tenant_decides_for_the_types_that_have_the_field() {
    let flags = [
        "--sample",
        "samples.jsonl",
        "--tenant",
        "organizationId=org_id",
    ];
    let (folder, ran) = draft(&flags).await;
    ran.says("stays undecided: build.failed, cache.cleared");
    let file = folder.path().join("mcp-outpost.toml");
    let text = std::fs::read_to_string(&file).unwrap();
    std::fs::write(file, text.replace("= \"undecided\"", "= \"listed\"")).unwrap();

    let served = serve(folder.path(), &[TOKENS]).await;
    let data = json!({ "organizationId": 1, "title": "Help" });
    served
        .publish(json!({ "name": "ticket.opened", "data": data }))
        .await;
    assert_eq!(
        payloads(served.draft("ann"), "ticket.opened").await,
        json!([data])
    );
    assert_eq!(
        payloads(served.draft("ben"), "ticket.opened").await,
        json!([])
    );
}

#[tokio::test]
async fn audience_decides_for_all_and_doctor_points_out_a_tenants_field() {
    let (folder, _) = draft(&["--sample", "samples.jsonl", "--audience", "authenticated"]).await;
    let doctor = Ran::of(command(folder.path()).arg("doctor").envs([TOKENS])).await;
    doctor.exits(0).says("whatever its organizationId");
    let public = (
        "MCP_OUTPOST_SERVER__PUBLIC_URL",
        "https://mcp.example.com/mcp",
    );
    let doctor = Ran::of(command(folder.path()).arg("doctor").envs([TOKENS, public])).await;
    doctor.exits(1).says("auth.tokens[0].token can be guessed");
}

#[tokio::test]
async fn doctor_fails_on_a_setting_for_development_that_others_can_reach() {
    let (folder, _) = draft(&["--audience", "listed"]).await;
    let tokens = (
        TOKENS.0,
        "[{ principal = 'ann', token = '0123456789abcdef' }]",
    );
    let local = ("MCP_OUTPOST_CALLBACKS__ALLOW_LOCAL", "true");
    for (settings, code) in [
        (vec![("MCP_OUTPOST_AUTH__DEV_PRINCIPAL", "dev")], 1),
        (vec![local], 0),
        (vec![local, ("MCP_OUTPOST_AUTH__ANONYMOUS", "true")], 1),
        (
            vec![local, ("MCP_OUTPOST_SERVER__LISTEN", "0.0.0.0:8080")],
            1,
        ),
    ] {
        Ran::of(
            command(folder.path())
                .arg("doctor")
                .envs([tokens])
                .envs(settings),
        )
        .await
        .exits(code);
    }
}

#[tokio::test]
async fn open_lets_a_tunnel_in_and_makes_nobody_the_developer() {
    let (folder, _) = draft(&[]).await;
    let trial = [
        ("MCP_OUTPOST_AUTH__DEV_PRINCIPAL", "dev"),
        ("MCP_OUTPOST_SERVER__ALLOWED_HOSTS", "['tunnel.example']"),
    ];
    for word in ["serve", "check", "doctor"] {
        let ran = Ran::of(
            command(folder.path())
                .arg(word)
                .envs(FREE_PORTS)
                .envs(trial),
        )
        .await;
        ran.exits(2).says("--open");
    }
    let doctor = Ran::of(
        command(folder.path())
            .args(["doctor", "--open"])
            .envs(trial),
    )
    .await;
    doctor.exits(1).says("lets in anyone");

    let mut serve = command(folder.path());
    serve.args(["serve", "--open"]).envs(FREE_PORTS).envs(trial);
    let served = Served::start(serve, folder.path()).await;
    let tunnelled = Agent::new(served.mcp_url.clone()).header("x-forwarded-for", "203.0.113.1");
    let listed = tunnelled.call("events/list", json!({})).await.result();
    assert_eq!(listed["events"], json!([]));
}

#[tokio::test]
async fn check_reads_no_secret() {
    let (folder, _) = draft(&["--audience", "listed"]).await;
    std::fs::remove_dir_all(folder.path().join(".mcp-outpost")).unwrap();
    let production = [
        ("MCP_OUTPOST_OUTPOST__URL", "https://outpost.example/api/v1"),
        ("MCP_OUTPOST_INTERNAL__LISTEN", "0.0.0.0:8081"),
    ];
    let checked = Ran::of(command(folder.path()).arg("check").envs(production)).await;
    checked.exits(0).says("Not set here: outpost.api_key");
    let served = Ran::of(command(folder.path()).arg("serve").envs(FREE_PORTS)).await;
    served
        .exits(2)
        .says("auth.dev_token_file")
        .says("remove the setting");
}
