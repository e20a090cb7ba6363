//! What each command takes from the configuration.

use super::*;

#[tokio::test]
async fn a_client_of_the_server_needs_only_the_internal_section() {
    let app = TestApp::builder()
        .set("internal.token", "sesame")
        .start()
        .await;
    let listen = app.running().internal_address;
    app.write_catalog(&format!(
        "[internal]\nlisten = '{listen}'\n[outpost]\nurl = '{}'",
        app.outpost.url
    ));
    let run = async |name, variable| {
        let mut command = command(app.directory.path());
        command.arg(name).env(variable, "sesame");
        Ran::of(command.env("MCP_OUTPOST_STORE__RETENTION", "")).await
    };
    run("subscriptions", "MCP_OUTPOST_INTERNAL__TOKEN")
        .await
        .exits(0);
    run("check", "MCP_OUTPOST_INTERNAL__TOKEN").await.exits(2);
    run("subscriptions", "MCP_OUTPOST_INTERNAL_TOKEN")
        .await
        .exits(2)
        .says("two underscores");
}

#[tokio::test]
async fn a_ca_file_that_will_not_do_is_a_mistake_in_the_configuration() {
    let app = TestApp::builder()
        .set("callbacks.ca_file", "ca.pem")
        .prepare()
        .await;
    let save = |text: &str| std::fs::write(app.directory.path().join("ca.pem"), text).unwrap();
    let is_refused = async || {
        for name in ["check", "doctor", "serve"] {
            configured(&app, &[name])
                .await
                .exits(2)
                .says("callbacks.ca_file: ");
        }
    };
    is_refused().await;
    save("no certificate");
    is_refused().await;
    save("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n");
    is_refused().await;
    save(&rcgen::generate_simple_self_signed([]).unwrap().cert.pem());
    configured(&app, &["check"]).await.exits(0);
}

#[tokio::test]
async fn a_missing_authority_for_postgres_is_a_mistake_in_the_configuration() {
    let url = "postgres://127.0.0.1/events?sslmode=verify-full&sslrootcert=missing.pem";
    let directory = tempfile::tempdir().unwrap();
    let mut check = command(directory.path());
    check.arg("check").envs([
        ("MCP_OUTPOST_STORE__URL", url),
        ("MCP_OUTPOST_OUTPOST__URL", "http://127.0.0.1:3333/api/v1"),
        ("MCP_OUTPOST_OUTPOST__API_KEY", "key"),
    ]);
    Ran::of(&mut check)
        .await
        .exits(2)
        .says("store.url: cannot use sslrootcert");
}

#[tokio::test]
async fn serve_on_every_address_prints_a_url_that_it_answers() {
    let app = TestApp::builder()
        .set("server.listen", "0.0.0.0:0")
        .set(
            "auth.tokens",
            "[{ principal = 'a', token = 'long-enough-token' }]",
        )
        .prepare()
        .await;
    let served = app.serve().await;
    assert!(
        served.mcp_url.starts_with("http://127.0.0.1:"),
        "{}",
        served.mcp_url
    );
    served
        .draft("long-enough")
        .call("events/list", json!({}))
        .await
        .expect(200);
}

#[tokio::test]
async fn an_allow_list_entry_that_cannot_match_is_warned_of_by_check_and_at_start() {
    let hosts = [
        "*.example.com",
        ".example.com",
        "a.example,b.example",
        "10.0.0.0/8",
        "",
    ];
    let origins = ["https://*.example.com/", "localhost:3000", "file:///"];
    let with = |bad: &[&str], good| json!([bad, &[good]].concat());
    let app = TestApp::builder()
        .set("server.allowed_hosts", with(&hosts, "fine.example:443"))
        .set("server.allowed_origins", with(&origins, "app://fine"))
        .prepare()
        .await;
    let checked = configured(&app, &["check"]).await.exits(0).stdout;
    for output in [checked, app.serve().await.log()] {
        for entry in hosts.iter().chain(&origins) {
            assert!(
                output.contains(&format!("has {entry:?}, which can never")),
                "{entry}: {output}"
            );
        }
        assert!(!output.contains("fine"), "{output}");
    }
}

#[tokio::test]
async fn the_variables_of_a_kubernetes_service_are_ignored_and_a_missing_underscore_is_not() {
    let directory = tempfile::tempdir().unwrap();
    let link = [
        ("SERVICE_HOST", "127.0.0.1"),
        ("SERVICE_PORT", "8081"),
        ("SERVICE_PORT_HTTP", "8081"),
        ("PORT", "tcp://127.0.0.1:8081"),
        ("PORT_8081_TCP", "tcp://127.0.0.1:8081"),
        ("PORT_8081_TCP_PROTO", "tcp"),
        ("PORT_8081_TCP_PORT", "8081"),
        ("PORT_53_UDP_ADDR", "127.0.0.1"),
    ];
    let check = || {
        let mut check = command(directory.path());
        for service in ["INTERNAL", "STORE_RW", "OUTPOST", "PR__7"] {
            check.envs(link.map(|(name, value)| (format!("MCP_OUTPOST_{service}_{name}"), value)));
        }
        check.arg("check");
        check
    };
    Ran::of(&mut check()).await.exits(0);
    for name in ["MCP_OUTPOST_INTERNAL_TOKEN", "MCP_OUTPOST_SERVER_PORT"] {
        Ran::of(check().env(name, "8080"))
            .await
            .exits(2)
            .says("two underscores");
    }
}
