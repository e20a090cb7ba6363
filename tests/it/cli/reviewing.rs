//! `include`, `check --against` and `deprecated`: a catalog as a team keeps it in git.

use std::path::Path;

use super::*;

const INCLUDE: &str = "include = ['events/*.toml']\n";

fn declared(name: &str, audience: &str) -> String {
    format!(
        "[[events]]\nname = '{name}'\naudience = '{audience}'\npayload_schema.type = 'object'\n"
    )
}

fn write(directory: &Path, name: &str, text: impl AsRef<[u8]>) {
    let path = directory.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

async fn check(directory: &Path, words: &[&str]) -> Ran {
    Ran::of(command(directory).arg("check").args(words)).await
}

fn names(report: &Value) -> Vec<&str> {
    let events = report["events"].as_array().unwrap().iter();
    events.map(|one| one["name"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn included_files_are_read_once_with_paths_of_their_own() {
    let temporary = tempfile::tempdir().unwrap();
    let (root, config) = (temporary.path().join("a [b]"), "a [b]/mcp-outpost.toml");
    let patterns = "include = ['events/**/*.toml', './events/a.toml', '*.toml']\n";
    let settings = "auth.anonymous = true\n";
    write(
        &root,
        "mcp-outpost.toml",
        [patterns, settings, &declared("own", "public")].concat(),
    );
    let saved_on_windows = format!("\u{feff}{}", declared("a", "public").replace('\n', "\r\n"));
    write(&root, "events/a.toml", saved_on_windows);
    write(&root, "events/.#a.toml", "an editor's lock");
    write(&root, "events/empty.toml", "# None yet.");
    let derived = "[[events]]\nname = 'calm'\nfrom = 'a'\ndebounce = '1s'";
    write(&root, "events/0.toml", derived);
    for (folder, field) in [("x", "ofX"), ("y", "ofY")] {
        let declared = declared(folder, "public").replace(".type = 'object'", " = 's.json'");
        write(&root, &format!("events/{folder}/types.toml"), declared);
        let schema = json!({ "properties": { field: {} } }).to_string();
        write(&root, &format!("events/{folder}/s.json"), schema);
    }
    let report = check(temporary.path(), &["-c", config, "--json"])
        .await
        .exits(0)
        .json();
    assert_eq!(names(&report), ["a", "calm", "own", "x", "y"]);
    assert!(report["events"][4]["payloadSchema"]["properties"]["ofY"].is_object());

    let alone = check(&root, &["-c", "events/x/types.toml", "--json"]).await;
    assert_eq!(names(&alone.exits(0).json()), ["x"]);
}

#[tokio::test]
async fn a_mistake_names_the_file_that_has_it() {
    let temporary = tempfile::tempdir().unwrap();
    let root = temporary.path();
    write(root, "mcp-outpost.toml", INCLUDE);
    check(root, &[])
        .await
        .exits(2)
        .says(r#""events/*.toml" matches no file"#);
    write(root, "events/a.toml", declared("a", "public"));
    let good = declared("b", "public");
    for (text, mistake) in [
        ("[[events]".into(), "line 1"),
        ("[events]".into(), "write [[events]]"),
        (format!("{INCLUDE}{good}"), "move include"),
        (format!("{good}[auth]\nanonymous = true"), "move auth"),
        (format!("{good}kep = []"), "event \"b\", key kep"),
        (
            format!("{good}arguments.x.field = 'y'"),
            "event \"b\", key arguments.x",
        ),
        (format!("{good}deprecated = ' '"), "key deprecated"),
        (good.replace("name = 'b'", ""), "event number 1"),
        (
            "[[events]]\nname = 'b'\nfrom = 'c'\ndigest = '1h'".into(),
            "no event type \"c\"",
        ),
    ] {
        write(root, "events/b.toml", text);
        check(root, &[])
            .await
            .exits(2)
            .says("b.toml: ")
            .says(mistake)
            .never_says("a.toml");
    }
    write(root, "events/b.toml", declared("a", "public"));
    check(root, &[])
        .await
        .exits(2)
        .says("a.toml and ")
        .says("b.toml: ")
        .says("used twice");
    write(root, "mcp-outpost.toml", "include = 'events/a.toml'");
    check(root, &[])
        .await
        .exits(2)
        .says("include must be a list");
}

#[tokio::test]
async fn a_reload_finds_new_files_and_keeps_the_catalog_when_one_is_wrong() {
    let mut app = TestApp::builder().catalog(INCLUDE).prepare().await;
    let root = app.directory.path().to_owned();
    write(&root, "events/a.toml", declared("a", "public"));
    app.start_again().await;
    write(&root, "events/b.toml", declared("b", "everyone"));
    ask(&app, &["reload"])
        .await
        .says("b.toml: ")
        .says("is no audience");
    write(&root, "events/b.toml", declared("b", "public"));
    ask(&app, &["reload"]).await.exits(0);
    assert_eq!(names(&app.get("/v1/catalog").await.expect(200)), ["a", "b"]);
}

#[tokio::test]
async fn check_against_and_a_dry_run_say_the_same_and_check_fails_on_it() {
    let old = [declared("a", "listed"), declared("b", "public")].concat();
    let app = TestApp::builder().catalog(&old).start().await;
    let root = app.directory.path();
    // Its settings are of no account, and may be an older release's.
    write(root, "base/old.toml", format!("{INCLUDE}[gone]\nkey = 1"));
    write(root, "base/events/all.toml", &old);
    let against = async |more: &[&str]| {
        configured(
            &app,
            &[&["check", "--against", "base/old.toml"], more].concat(),
        )
        .await
    };
    against(&[]).await.exits(0).says("No event type differs");
    app.write_catalog(&[&*old, &declared("c", "listed")].concat());
    against(&[]).await.exits(0).says("added");

    app.write_catalog(&declared("a", "public"));
    let risks = "Subscribers could be ended:\n  b: the type was removed\n\n\
        Someone could see more:\n  a: the audience was the principals that each publish lists, and is anyone\n";
    against(&[]).await.exits(1).says(risks);
    ask(&app, &["reload", "--dry-run"])
        .await
        .exits(0)
        .says(risks);
    let mut rehearsed = ask(&app, &["reload", "--dry-run", "--json"]).await.json();
    for change in rehearsed["changes"].as_array_mut().unwrap() {
        change
            .as_object_mut()
            .unwrap()
            .shift_remove("subscriptions_ended");
    }
    assert_eq!(
        against(&["--json"]).await.exits(1).json()["changes"],
        rehearsed["changes"]
    );

    write(root, "base/old.toml", declared("a", "everyone"));
    against(&[]).await.exits(2).says("old.toml");
}

#[tokio::test]
async fn an_old_file_that_includes_the_new_files_is_pointed_out() {
    let temporary = tempfile::tempdir().unwrap();
    let root = temporary.path();
    write(root, "events/a.toml", declared("a", "public"));
    write(root, "mcp-outpost.toml", INCLUDE);
    write(root, "old.toml", INCLUDE);
    let ran = check(root, &["--against", "old.toml"]).await;
    ran.exits(0)
        .says("Warning: both include events/a.toml")
        .says("git worktree");
}

#[tokio::test]
async fn a_deprecated_type_says_so_first_and_the_console_shows_who_still_listens() {
    let (app, receiver) = (TestApp::start().await, Receiver::start().await);
    app.agent("alice").follow_orders(&receiver).await;
    app.agent("bob").cursor_now().await;
    let page = async || app.get("/console/catalog/order.created").await.text;
    assert!(!page().await.contains(&app.principal("alice")));

    let opt_in = json!({ "notifications": { "eventsListChanged": true } });
    let mut changes = app
        .agent("carol")
        .open("subscriptions/listen", opt_in)
        .await;
    changes
        .expect("notifications/subscriptions/acknowledged")
        .await;
    let catalog = TestApp::CATALOG.replacen(
        "audience",
        "deprecated = 'Use <b>order.placed.'\naudience",
        1,
    );
    let reloaded = app.reload_with(&catalog).await.expect(200);
    assert_eq!(
        reloaded["changes"],
        json!([{ "name": "order.created", "changed": ["deprecated"], "subscriptions_ended": 0 }])
    );
    changes.expect("notifications/events/list_changed").await;
    let listed = app.agent("alice").call("events/list", json!({})).await;
    let description = r#""description":"Use <b>order.placed. This event type is deprecated. An order was placed.""#;
    assert!(listed.text.contains(description), "{}", listed.text);

    let page = page().await;
    assert!(page.contains("Use &lt;b&gt;order.placed.") && !page.contains("<b>order"));
    for (name, listens) in [("alice", true), ("bob", true), ("carol", false)] {
        assert_eq!(page.contains(&app.principal(name)), listens, "{name}");
    }
    assert!(
        app.get("/console/catalog")
            .await
            .text
            .contains(">deprecated<")
    );
}

#[tokio::test]
async fn serve_gives_its_addresses_as_one_line_of_json() {
    use tokio::io::{AsyncBufReadExt, BufReader};

    let app = TestApp::builder().prepare().await;
    let mut serve = app.serve_command();
    serve.arg("--json").stderr(std::process::Stdio::null());
    let mut server = serve.stdout(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let line = within_patience("the addresses", lines.next_line()).await;
    let addresses: Value = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
    let url = |name: &str| addresses[name].as_str().unwrap().to_owned();

    let agent = Agent::new(url("mcp_url")).token("alice-token");
    let cursor = agent.cursor_now().await;
    Reply::of(http().post(url("publish_url")).json(&order("o1", 1, "USD")))
        .await
        .expect(202);
    let page = agent.poll(json!({ "cursor": cursor })).await.result();
    assert_eq!(event_ids(&page["events"]), ["o1"]);
    Reply::of(http().get(url("internal_url") + "/v1/catalog"))
        .await
        .expect(200);
    server.kill().await.unwrap();
    assert_eq!(lines.next_line().await.unwrap(), None);
}
