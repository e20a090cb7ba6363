//! Secrets in files and in the environment, and their rotation.

use std::path::Path;

use mcp_outpost::config::{Document, Settings};
use secrecy::ExposeSecret;

use crate::harness::*;

const LONG: &str = "0123456789abcdef0123";

fn read(folder: &Path, text: &str, environment: &[(&str, &str)]) -> Result<Settings, String> {
    let variable =
        |(name, value): &(&str, &str)| (format!("MCP_OUTPOST_{name}"), value.to_string());
    let document = Document::parse(text, folder).unwrap();
    let settings = document.settings(environment.iter().map(variable));
    settings.map_err(|mistake| mistake.0)
}

/// Each setting that holds a secret, with `@` for its key and value, and a value that it takes.
fn settings_with_secrets() -> [(&'static str, &'static str, &'static str); 12] {
    let introspection = "server.public_url = 'https://m.example/mcp'\n[auth.oauth]\nissuer = 'https://i.example'\n\
        [auth.oauth.introspection]\nurl = 'https://i.example/i'\nclient_id = 'c'\n@";
    let (hook, database) = ("https://u:p@app.example/", "postgres://u:p@db/app");
    [
        ("[internal]\n@", "token", LONG),
        ("[internal]\ntoken = 'other'\n@", "read_token", LONG),
        ("[outpost]\nurl = 'http://o'\n@", "api_key", LONG),
        (
            "outpost = { url = 'http://o', api_key = 'k' }\n[store]\n@",
            "url",
            database,
        ),
        ("[auth]\n@", "dev_token", LONG),
        ("[auth]\n@", "authenticate_url", hook),
        ("[auth]\n@", "claims_url", hook),
        ("[auth]\n@", "authorize_url", hook),
        ("[[auth.tokens]]\nprincipal = 'a'\n@", "token", LONG),
        (introspection, "client_secret", LONG),
        (
            "[sources.s]\nverify = 'github'\nevents = '*'\n@",
            "secret",
            LONG,
        ),
        ("[sources.s]\n@", "outbox", database),
    ]
}

#[test]
fn every_secret_has_a_file_twin_and_takes_no_variable() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("secret");
    for (around, key, value) in settings_with_secrets() {
        let with = |line: &str| read(folder.path(), &around.replace('@', line), &[]);
        let (inline, in_file) = (
            format!("{key} = '{value}'"),
            format!("{key}_file = 'secret'"),
        );
        std::fs::remove_file(&file).ok();
        let missing = with(&in_file).unwrap_err();
        assert!(
            missing.contains(&format!("{key}_file: cannot use")),
            "{missing}"
        );
        let document = Document::parse(&around.replace('@', &in_file), folder.path()).unwrap();
        document.settings_without_secrets([]).unwrap();

        std::fs::write(&file, " \r\n").unwrap();
        assert!(with(&in_file).unwrap_err().contains("it is empty"), "{key}");
        std::fs::write(&file, format!("\u{feff}{value}\r\n\r\n")).unwrap();
        let shown =
            |settings: Settings| format!("{:?}", (settings.store, settings.auth, settings.sources));
        assert_eq!(
            shown(with(&in_file).unwrap()),
            shown(with(&inline).unwrap())
        );
        let both = with(&format!("{inline}\n{in_file}")).unwrap_err();
        assert!(both.contains("both set"), "{both}");

        let variable = with(&format!("{key} = '${{SECRET}}'")).unwrap_err();
        assert!(variable.contains(&format!("{key}_file")), "{variable}");
        assert!(variable.contains("environment"), "{variable}");
    }
}

#[test]
fn either_twin_in_the_environment_overrides_both_in_the_file() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("token"), "from-file").unwrap();
    let token = |text, variable| {
        let settings = read(folder.path(), text, &[variable]).unwrap();
        settings
            .internal
            .token
            .unwrap()
            .get()
            .expose_secret()
            .to_owned()
    };
    let file = ("INTERNAL__TOKEN_FILE", "token");
    assert_eq!(token("internal.token = 'inline'", file), "from-file");
    let variable = ("INTERNAL__TOKEN", "variable");
    assert_eq!(token("internal.token_file = 'gone'", variable), "variable");
}

#[test]
fn a_secret_that_can_be_guessed_is_refused_off_loopback() {
    for (port, key, text) in [
        ("internal", "internal.token", "internal.token = '@'"),
        (
            "internal",
            "internal.read_token",
            "internal.token = 'ffffffffffffffff'\ninternal.read_token = '@'",
        ),
        (
            "server",
            "auth.tokens[0].token",
            "auth.tokens = [{ principal = 'a', token = '@' }]",
        ),
        ("server", "auth.dev_token", "auth.dev_token = '@'"),
        (
            "server",
            "sources.s.secret",
            "sources.s = { verify = 'github', events = '*', secret = '@' }",
        ),
    ] {
        let with = |listen: &str, secret| {
            let text = format!("{port}.listen = '{listen}'\n{}", text.replace('@', secret));
            read("".as_ref(), &text, &[])
        };
        for weak in ["x", &LONG[..15], "a-long-random-string"] {
            let refusal = with("0.0.0.0:1", weak).unwrap_err();
            assert!(
                refusal.starts_with(key) && refusal.contains("16"),
                "{refusal}"
            );
            with("127.0.0.1:1", weak).unwrap();
        }
        with("0.0.0.0:1", &LONG[..16]).unwrap();
    }
}

#[tokio::test]
async fn a_changed_file_takes_effect_and_an_unusable_one_keeps_the_old_value() {
    let tokens = "[{ principal = 'alice', token_file = 'alice' }, { principal = 'bob', token = 'bob-token' }]";
    let builder = TestApp::builder().mock().set("auth.tokens", tokens);
    let mut app = builder
        .set("internal.token_file", "internal")
        .prepare()
        .await;
    let folder = app.directory.path().to_owned();
    let write = |name: &str, text: &str| std::fs::write(folder.join(name), text).unwrap();
    write("alice", "old-token\n");
    write("internal", "old");
    write("key", "wrong");
    app.settings.remove("outpost.api_key");
    app.settings
        .insert("outpost.api_key_file".into(), "key".into());
    app.start_again().await;

    let reread = || app.running().services.settings.reread_secret_files();
    let status = async |name| app.agent(name).call("events/list", json!({})).await.status;
    let internal = async |token: &str| {
        let request = http().get(app.internal_url("/v1/refusals"));
        Reply::of(request.bearer_auth(token)).await.status
    };
    let params = json!({ "name": "order.created", "heartbeatMs": 250 });
    let (mut stream, _) = app.agent("old").stream(params).await;

    for unusable in ["", "two words", "bob-token"] {
        write("alice", unusable);
        reread();
        assert_eq!(status("old").await, 200, "{unusable:?}");
    }
    std::fs::remove_file(folder.join("alice")).unwrap();
    write("internal", "new");
    reread();
    assert_eq!(status("old").await, 200);
    assert_eq!((internal("old").await, internal("new").await), (401, 200));

    write("alice", "new-token");
    write("key", &app.outpost.key);
    reread();
    assert_eq!((status("old").await, status("new").await), (401, 200));
    app.agent("new")
        .follow_orders(&Receiver::start().await)
        .await;
    app.advance(2 * MINUTE);
    while let Some(message) = stream.next().await {
        assert_ne!(message["method"], "notifications/events/event");
    }
}
