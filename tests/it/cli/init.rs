//! `init` and `check`.

use super::*;

const TICKET: &str = r#"{"name":"ticket.opened","data":{"ticketId":"t1","priority":3,"tags":["vip"],"a.b":1,"$ref":"x","owner":null}}"#;

async fn init_with(sample: &str, flags: &[&str]) -> (tempfile::TempDir, Ran) {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("sample.json"), sample).unwrap();
    let ran = Ran::of(
        command(directory.path())
            .args(["init", "--sample", "sample.json"])
            .args(flags),
    )
    .await;
    (directory, ran)
}

#[tokio::test]
async fn a_sample_leads_to_an_agent_that_receives_it() {
    let (directory, ran) = init_with(TICKET, &[]).await;
    ran.exits(0)
        .says("mcp-outpost listen ticket.opened")
        .says("server.upstream_get_events");
    let mut serve = command(directory.path());
    serve.arg("serve").envs(
        ["SERVER", "INTERNAL"].map(|port| (format!("MCP_OUTPOST_{port}__LISTEN"), "127.0.0.1:0")),
    );
    let (served, receiver) = (
        Served::start(serve, directory.path()).await,
        Receiver::start().await,
    );
    developer(&served, directory.path())
        .subscribe(
            "ticket.opened",
            json!({ "minPriority": 2, "tags": "vip" }),
            &receiver,
        )
        .await;

    let address = served.internal_url.trim_start_matches("http://");
    let mut publish = command(directory.path());
    publish
        .args(["publish", "--file", "sample.json"])
        .env("MCP_OUTPOST_INTERNAL__LISTEN", address);
    Ran::of(&mut publish).await.exits(0);
    assert_eq!(receiver.wait_for(1).await[0].body["data"]["ticketId"], "t1");
}

#[tokio::test]
async fn check_prints_the_input_schema_of_a_bare_payloads_draft() {
    let (directory, ran) =
        init_with(r#"{"name":"Ada","age":36}"#, &["--name", "user/created"]).await;
    ran.exits(0).says("Wrote user_created.schema.json");
    let checked = Ran::of(command(directory.path()).args(["check", "--json"]))
        .await
        .exits(0)
        .json();
    assert_eq!(checked["events"][0]["name"], "user/created");
    assert_eq!(
        checked["events"][0]["inputSchema"]["properties"]["minAge"]["type"],
        "number"
    );
    assert_eq!(directory.path().read_dir().unwrap().count(), 5);
}

#[tokio::test]
async fn a_sample_that_will_not_do_leaves_no_file() {
    for (sample, cause) in [
        (r#"{"total":1}"#, "pass --name"),
        (r#"{"name":"two words","data":{}}"#, "key name"),
        ("\n\n{\"name\":", "line 3"),
        ("[]", "holds no event"),
    ] {
        let (directory, ran) = init_with(sample, &[]).await;
        ran.exits(1).says(cause);
        assert_eq!(directory.path().read_dir().unwrap().count(), 1);
    }
}

#[tokio::test]
async fn init_replaces_a_file_only_when_forced_and_check_exits_2_on_a_mistake() {
    let directory = tempfile::tempdir().unwrap();
    let run = async |words: &[&str]| Ran::of(command(directory.path()).args(words)).await;
    std::fs::write(
        directory.path().join("mcp-outpost.toml"),
        "[server]\nlisen = 1",
    )
    .unwrap();
    run(&["init"]).await.exits(1).says("--force");
    run(&["check"]).await.exits(2).says("lisen");
    std::fs::write(
        directory.path().join("pasted.toml"),
        "[log]\nlevel\u{a0}= 'info'",
    )
    .unwrap();
    run(&["check", "--config", "pasted.toml"])
        .await
        .exits(2)
        .says("no-break space");
    run(&["init", "--force"]).await.exits(0);
    run(&["check"]).await.exits(0).says("\"minTotal\": {");
}

#[tokio::test]
async fn init_writes_where_the_environment_says_and_quotes_its_paths() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("my sample.json"), TICKET).unwrap();
    let mut init = command(directory.path());
    init.args(["init", "--sample", "my sample.json"])
        .env("MCP_OUTPOST_CONFIG", "my app.toml");
    Ran::of(&mut init)
        .await
        .exits(0)
        .says("mcp-outpost publish --config 'my app.toml' --file 'my sample.json'");
    assert!(directory.path().join("my app.toml").exists());
}

#[tokio::test]
async fn a_sample_from_standard_input_is_carried_by_the_command_that_publishes_it() {
    let directory = tempfile::tempdir().unwrap();
    let sample = directory.path().join("sample.json");
    std::fs::write(&sample, TICKET).unwrap();
    let mut init = command(directory.path());
    init.args(["init", "--sample", "-"])
        .stdin(std::fs::File::open(sample).unwrap());
    Ran::of(&mut init).await.exits(0).says(&format!(
        "printf %s '{TICKET}' | mcp-outpost publish --file -"
    ));
}

#[tokio::test]
async fn a_whole_event_is_not_drafted_as_a_payload() {
    let (_, ran) = init_with(TICKET, &["--name", "ticket.closed"]).await;
    ran.exits(1).says("leave out --name");
}

#[tokio::test]
async fn a_sample_that_could_not_be_published_is_refused_at_its_line() {
    let misspelt = r#"{"name":"ticket.opened","principal":["alice"],"data":{}}"#;
    let (directory, ran) = init_with(&format!("{TICKET}\n{misspelt}"), &[]).await;
    ran.exits(1).says("line 2: /principal: unknown field");
    assert!(!directory.path().join("mcp-outpost.toml").exists());
}

#[tokio::test]
async fn a_draft_of_a_sample_leaves_out_secrets_and_constants() {
    let data = json!({ "action": "paid", "total": "9.50", "org_id": "o", "apiKey": "k", "auth_code": "whsec_0123456789" });
    let (directory, ran) = init_with(
        &json!({ "name": "invoice.paid", "data": data }).to_string(),
        &[],
    )
    .await;
    ran.exits(0).says("DECIDE");
    let text = std::fs::read_to_string(directory.path().join("mcp-outpost.toml")).unwrap();
    assert!(text.contains(r#"#   audience = { field = "org_id""#));
    let drafted = json!(text.parse::<toml::Table>().unwrap())["events"][0].take();
    assert_eq!(drafted["keep"], json!(["action", "total", "org_id"]));
    assert_eq!(drafted["arguments"]["minTotal"]["as"], "decimal");
    assert_eq!(drafted["arguments"].get("action"), None);
}

#[tokio::test]
async fn a_document_gives_the_event_types_that_are_asked_for() {
    let payload = "{ properties: { state: { enum: [open, shut] } } }";
    let body = format!(
        "{{ post: {{ requestBody: {{ content: {{ application/json: {{ schema: {payload} }} }} }} }} }}"
    );
    for document in [
        format!("openapi: 3.0.0\nx-webhooks: {{ door.moved: {body}, other: {body} }}"),
        format!(
            "asyncapi: 2.6.0\nchannels: {{ 'a/{{b}}': {{ subscribe: {{ message: {{ name: door.moved, payload: {payload} }} }} }} }}"
        ),
        format!(
            "asyncapi: 3.0.0\nchannels: {{ a: {{ messages: {{ door.moved: {{ payload: {payload} }}, door.text: {{ payload: {{ type: string }} }} }} }} }}"
        ),
    ] {
        let directory = tempfile::tempdir().unwrap();
        let run = async |words: &[&str]| Ran::of(command(directory.path()).args(words)).await;
        std::fs::write(directory.path().join("api.yaml"), document).unwrap();
        run(&["init", "--from", "api.yaml", "--only", "dor.*"])
            .await
            .exits(1)
            .says("door.moved");
        run(&["init", "--from", "api.yaml", "--only", "door.*"])
            .await
            .exits(0)
            .says("Drafted 1 event type");
        let checked = run(&["check", "--json"]).await.exits(0).json();
        assert_eq!(
            checked["events"][0]["inputSchema"]["properties"]["state"]["items"]["enum"],
            json!(["open", "shut"])
        );
    }
}
