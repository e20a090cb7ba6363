//! A type that is derived from several.

use super::*;

const ANY: &str = "issue.any";

fn source(name: &str, more: &str) -> String {
    format!(
        "[[events]]\nname = '{name}'\naudience = {{ field = 'org', claim = 'org_id' }}\narguments.number.field = 'number'\n{more}\n\
         payload_schema = {{ type = 'object', additionalProperties = false, properties = {{ org.type = 'string', \
         number.type = 'integer', note.type = 'string', secret.type = 'string', state.enum = ['{name}'] }} }}\n"
    )
}

/// `opened` and `comment` are what those two sources declare beside the rest.
fn catalog_of(opened: &str, comment: &str, derived: &str) -> String {
    let sources = [
        source("issue.opened", opened),
        source("issue.closed", ""),
        source("comment.created", comment),
        source("push", ""),
    ];
    sources.concat()
        + &format!("[[events]]\nname = '{ANY}'\nfrom = ['issue.*', 'comment.created']\n{derived}\n")
}

fn event(name: &str, id: &str, number: usize) -> Value {
    json!({ "name": name, "id": id, "data": { "org": "acme", "number": number, "note": "long", "secret": "hush" } })
}

async fn publish_one_of_each(app: &TestApp, round: usize) {
    let names = ["comment.created", "issue.closed", "issue.opened", "push"];
    app.publish_all(names.map(|name| event(name, &format!("{round} {name}"), 42)))
        .await;
    app.derived().await;
}

#[tokio::test]
async fn one_subscription_has_anything_on_one_issue_as_each_source_keeps_it() {
    let catalog = |comment| catalog_of("arguments.redact.omit = ['secret']", comment, "");
    let mut app = TestApp::builder().catalog(catalog("")).start().await;
    let cursor = app.newest_cursor().await;
    publish_one_of_each(&app, 1).await;
    let mut theirs = event("issue.opened", "theirs", 42);
    theirs["data"]["org"] = "globex".into();
    app.publish_all([event("issue.opened", "another", 43), theirs])
        .await;
    app.restart().await;
    app.reload_with(&catalog("keep = ['org', 'number', 'note']\nclip.note = 2"))
        .await
        .expect(200);
    app.derived().await;

    let params =
        json!({ "name": ANY, "cursor": cursor, "arguments": { "number": 42, "redact": true } });
    let mut alice = Everywhere::resume(app.agent("alice"), params).await;
    let got = alice
        .assert_got(
            &app,
            &["1 comment.created", "1 issue.closed", "1 issue.opened"],
        )
        .await;
    let expected =
        |name, note| json!({ "sourceEvent": name, "org": "acme", "number": 42, "note": note });
    assert_eq!(
        got[..2],
        [
            expected("comment.created", "l…"),
            expected("issue.closed", "long")
        ]
    );
    let listed = alice.agent.call("events/list", json!({})).await.result();
    let schema = jsonschema::validator_for(&listed["events"][1]["payloadSchema"]).unwrap();
    assert!(
        got.iter().all(|payload| schema.is_valid(payload))
            && !schema.is_valid(&expected("push", ""))
    );

    let only_closed = json!({ "name": ANY, "arguments": { "events": "issue.closed" } });
    assert_eq!(
        event_ids(&alice.agent.get_events(only_closed.clone()).await["events"]),
        ["1 issue.closed"]
    );
    let erased = app
        .erase(json!({ "name": "issue.closed", "where": { "number": 42 } }))
        .await;
    assert_eq!(
        (
            &erased["erased"],
            &alice.agent.get_events(only_closed).await["events"]
        ),
        (&json!(1), &json!([]))
    );
}

#[tokio::test]
async fn a_summary_is_of_one_source_and_a_debounce_of_them_all() {
    for (rule, given) in [("digest", 3), ("debounce", 1)] {
        let catalog = catalog_of("", "", &format!("by = ['number']\n{rule} = '1h'"));
        let app = TestApp::builder().catalog(&catalog).start().await;
        publish_one_of_each(&app, 1).await;
        // A new source leaves the open windows as they are.
        app.reload_with(&(catalog + &source("issue.pinned", "")))
            .await
            .expect(200);
        publish_one_of_each(&app, 2).await;
        app.pass(HOUR).await;
        let events = app.agent("alice").get_events(json!({ "name": ANY })).await["events"].take();
        let last = &events[given - 1]["data"];
        assert_eq!(
            (&last["sourceEvent"], &events[given]),
            (&json!("issue.opened"), &Value::Null)
        );
        assert!(
            rule == "debounce"
                || last["count"] == 2 && last["events"][0]["sourceEvent"] == "issue.opened"
        );
    }
}

#[tokio::test]
async fn a_caller_gets_only_the_sources_that_the_hook_allowed_when_it_was_last_asked() {
    let hook = Hook::start().await;
    let allow = |sources: &'static [&str]| {
        hook.decide(|asked| {
            (
                200,
                json!({ "allow": sources.contains(&asked["from"].as_str().unwrap()) }),
            )
        })
    };
    allow(&["issue.opened", "issue.pinned"]);
    let builder = TestApp::builder()
        .catalog(catalog_of("", "", ""))
        .set("auth.authorize_url", &hook.url);
    let mut app = builder.start().await;
    let mut alice = Everywhere::follow(app.agent("alice"), ANY, json!({})).await;
    publish_one_of_each(&app, 1).await;
    alice.assert_got(&app, &["1 issue.opened"]).await;

    // The stream asks about a new source at once, and the webhook at its next refresh or recheck.
    let more = source("issue.pinned", "") + &source("issue.hidden", "");
    let reloaded = app
        .reload_with(&(catalog_of("", "", "") + &more))
        .await
        .expect(200);
    assert!(
        reloaded
            .to_string()
            .contains("from gains issue.hidden, issue.pinned"),
        "{reloaded}"
    );
    app.publish_all([
        event("issue.hidden", "hidden", 1),
        event("issue.pinned", "pinned", 1),
    ])
    .await;
    assert_eq!(alice.stream.event().await["eventId"], "pinned");
    app.restart().await;
    app.settle().await;
    allow(&["issue.closed"]);
    let rechecked = app
        .post(
            "/v1/rechecks",
            json!({ "principal": app.principal("alice") }),
        )
        .await;
    assert_eq!(rechecked.expect(200)["changed"], 1);
    publish_one_of_each(&app, 2).await;
    app.settle().await;
    let delivered = alice
        .receiver
        .deliveries()
        .into_iter()
        .map(|one| one.body)
        .collect();
    assert_eq!(event_ids(&delivered), ["1 issue.opened", "2 issue.closed"]);

    let (asked, refused) = (
        hook.questions().len(),
        json!({ "name": ANY, "arguments": { "events": "issue.opened" } }),
    );
    app.agent("bob").poll(refused).await.error(-32024);
    assert_eq!(hook.questions().len(), asked + 1);
}

#[tokio::test]
async fn a_type_that_gains_sources_keeps_its_open_window_and_gives_none_that_a_hook_was_never_asked_about()
 {
    let (hook, receiver) = (Hook::start().await, Receiver::start().await);
    let several = catalog_of("", "", "by = ['note']\ndebounce = '10m'");
    let one = several.replace("['issue.*', 'comment.created']", "'issue.opened'");
    let mut app = TestApp::builder().catalog(one).start().await;
    app.agent("alice")
        .subscribe(ANY, json!({}), &receiver)
        .await;
    publish_one_of_each(&app, 1).await;
    app.settings
        .insert("auth.authorize_url".into(), hook.url.clone());
    app.restart().await;
    app.reload_with(&several).await.expect(200);
    let mut unasked = event("issue.closed", "unasked", 1);
    unasked["data"]["note"] = "another".into();
    app.publish(unasked).await;
    app.pass(10 * MINUTE).await;
    app.settle().await;
    let delivered = receiver
        .deliveries()
        .into_iter()
        .map(|one| one.body)
        .collect();
    assert_eq!(event_ids(&delivered), ["1 issue.opened"]);
}

#[tokio::test]
async fn a_required_argument_takes_only_what_every_source_does() {
    let required = "arguments.note = { field = 'note', required = true }\narguments.number.field";
    let catalog = catalog_of("", "", "").replace("arguments.number.field", required);
    let narrow = catalog.replacen(
        "required = true",
        "required = true, schema = { type = 'string', enum = ['general'] }",
        1,
    );
    let app = TestApp::builder().catalog(narrow).start().await;
    let with = |note| json!({ "name": ANY, "arguments": { "note": note } });
    app.agent("alice").poll(with("general")).await.result();
    app.agent("alice").poll(with("hr")).await.error(-32602);
}

#[tokio::test]
async fn a_revocation_or_a_block_of_any_source_selects_it() {
    let app = TestApp::builder()
        .catalog(catalog_of("", "", ""))
        .start()
        .await;
    let alice = Everywhere::follow(app.agent("alice"), ANY, json!({})).await;
    let revoked = app
        .post("/v1/revocations", json!({ "name": "issue.opened" }))
        .await;
    assert_eq!(revoked.expect(200)["revoked"], 1);
    alice.stream.terminated().await;
    app.post("/v1/blocks", json!({ "name": "issue.closed" }))
        .await
        .expect(200);
    alice.agent.poll(json!({ "name": ANY })).await.error(-32024);
}

#[tokio::test]
async fn sources_that_a_permission_could_tell_apart_are_a_mistake() {
    let app = TestApp::builder()
        .catalog(catalog_of("", "", ""))
        .start()
        .await;
    let plain = |derived| catalog_of("", "", derived);
    for (catalog, remedy) in [
        (
            plain("").replacen("'org_id'", "'tenant'", 1),
            "one audience",
        ),
        (
            catalog_of("arguments.n = { field = 'note', required = true }", "", ""),
            "must mean the same",
        ),
        (
            catalog_of(
                "arguments.n = { field = 'note', schema = { type = 'string', default = 'a' } }",
                "",
                "",
            ),
            "must mean the same",
        ),
        (
            catalog_of(
                "arguments.redact.omit = ['secret']",
                "arguments.redact.omit = ['note']",
                "",
            ),
            "does not omit the same",
        ),
        (
            catalog_of(
                "arguments.redact.omit = ['secret']",
                "arguments.redact.field = 'note'",
                "",
            ),
            "does not omit the same",
        ),
        (
            plain("").replacen("note.type", "sourceEvent.type", 1),
            "has a field sourceEvent",
        ),
        (plain("").replace("'issue.*'", "'isue.*'"), "no event type"),
        (plain("by = ['number']"), "needs a rule"),
        (
            plain("").replace("['issue.*', 'comment.created']", "[]"),
            "a list of names",
        ),
    ] {
        let refused = app.reload_with(&catalog).await;
        assert!(
            refused.status == 422 && refused.text.contains(remedy),
            "{remedy}: {refused:?}"
        );
    }

    let everywhere = plain("").replace(
        "arguments.number.field",
        "arguments.state.field = 'state'\narguments.number.field",
    );
    app.reload_with(&everywhere.replacen(
        "number.field = 'number'",
        "number = { field = 'number', match = 'gte' }",
        1,
    ))
    .await
    .expect(200);
    let listed = app
        .agent("alice")
        .call("events/list", json!({}))
        .await
        .result();
    let arguments = listed["events"][1]["inputSchema"]["properties"]
        .as_object()
        .unwrap();
    assert_eq!(Vec::from_iter(arguments.keys()), ["state", "events"]);
    assert_eq!(arguments["state"]["enum"].as_array().unwrap().len(), 3);
}
