use std::path::Path;

use mcp_outpost::config::Document;

use super::*;

fn mistake_in(catalog: &str) -> String {
    let document = Document::parse(catalog, Path::new("")).unwrap();
    document.catalog().expect_err(catalog).to_string()
}

#[test]
fn the_manuals_recipes_make_one_catalog() {
    let page = include_str!("../../../docs/derived.md");
    let blocks = page.split("```toml").skip(1);
    let mut blocks = Vec::from_iter(blocks.map(|rest| rest.split("```").next().unwrap()));
    // The argument belongs to the source, which comes first.
    blocks[1..4].rotate_right(1);
    let document = Document::parse(&blocks.concat(), Path::new("")).unwrap();
    let catalog = document.catalog().unwrap();
    assert_eq!(catalog.derived().count(), 6);
    for (_, derivation) in catalog.derived() {
        let key = Vec::from_iter(derivation.key.iter().map(ToString::to_string));
        assert!(key.contains(&"client".to_owned()), "{key:?}");
    }
}

#[test]
fn each_mistake_names_its_key_and_its_remedy() {
    let second = |from| {
        format!("digest = '1m'\n[[events]]\nname = 'second'\nfrom = '{from}'\ndigest = '1m'")
    };
    for (rule, told) in [
        (
            &*second("issue.upd"),
            "key from: there is no event type \"issue.upd\"; use one of: issue.updated",
        ),
        (
            &second(CALM),
            "key from: \"issue.calm\" is derived itself, and so cannot be a source; use one of: issue.updated",
        ),
        (
            "",
            "key from: a derived type needs a rule; add one of debounce, cooldown",
        ),
        (
            "debounce = '1s'\ndigest = '1s'",
            "key digest: a derived type has one rule, and this has debounce too; remove one",
        ),
        (
            "by = ['numbr']\ndigest = '1s'",
            "key by: the payload schema has no field \"numbr\"; add it there, or use one of: author",
        ),
        (
            "by = ['author']\ndigest = '1s'",
            "key by: author is of type object; choose a field that is one string",
        ),
        (
            "by = ['labels']\ndigest = '1s'",
            "key by: labels is of type array; choose",
        ),
        (
            "by = ['labels.name']\ndigest = '1s'",
            "key by: labels.name lies inside an array; choose",
        ),
        (
            "by = ['count']\ndigest = '1s'",
            "key by: count is part of the key, but a summary has its own count and events; rename",
        ),
        (
            "changed = 'stats'",
            "key changed: the payload schema has no field \"stats\"",
        ),
        (
            "by = ['status']\nchanged = 'status'",
            "key changed: status is part of the key, so it never differs",
        ),
        ("cooldown = '0s'", "key cooldown: give a time from"),
        ("cooldown = '900000y'", "key cooldown: give a time from"),
        ("digest = 'soon'", "key digest: invalid value"),
        (
            "debounce = '2s'\nmax_wait = '1s'",
            "key max_wait: is shorter than debounce",
        ),
        (
            "digest = '2s'\nmax_wait = '3s'",
            "key max_wait: goes with debounce",
        ),
        (
            "burst = { count = 1, within = '1m' }",
            "key burst.count: give a number from 2 to 1000",
        ),
        (
            "digest = '1s'\naudience = 'public'",
            "key audience: a derived type takes this from its source; remove it",
        ),
        (
            "digest = '1s'\narguments.redact = { field = 'org' }",
            "key arguments.redact: is inherited from issue.updated",
        ),
        (
            "digest = '1s'\narguments.word = { field = 'body' }",
            "key arguments.word.field: the payload schema has no field \"body\"",
        ),
    ] {
        let mistake = mistake_in(&catalog(rule));
        assert!(mistake.contains(told), "{rule}: {mistake}");
    }
    let by_events = catalog("digest = '1s'")
        .replace("\norg = ", "\nevents = ")
        .replace(r#"field = "org""#, r#"field = "events""#);
    assert!(mistake_in(&by_events).contains("key from: events is part of the key"));
    let no_source = SOURCE.replace("audience", "cooldown = '1s'\naudience");
    assert!(mistake_in(&no_source).contains("key cooldown: goes with from"));
}

async fn listed(app: &TestApp) -> Value {
    let mut listed = app
        .agent("alice")
        .call("events/list", json!({}))
        .await
        .result();
    assert_eq!(listed["events"][0]["name"], CALM);
    listed["events"].take()
}

#[tokio::test]
async fn a_type_with_the_sources_payload_has_its_schemas_and_tells_its_rule() {
    let app = app_with("description = 'Settled.'\nby = ['count']\ndebounce = '30s'").await;
    let types = listed(&app).await;
    assert_eq!(
        types[0]["description"],
        "Settled. Derived from issue.updated, for each count and org: \
         the newest event once none has come for 30s, or 5m after the first."
    );
    for part in ["payloadSchema", "inputSchema", "delivery"] {
        assert_eq!(types[0][part], types[1][part]);
    }
}

#[tokio::test]
async fn a_summary_fits_its_schema_and_takes_the_arguments_that_it_can() {
    let app = app_with("by = ['repo', 'author.login']\ndigest = '1h'\narguments.minCount = { field = 'count', match = 'gte' }").await;
    let of = |id, repo| edit_with(id, json!({ "repo": repo, "author": { "login": "ann" } }));
    app.publish_all([of("e1", "a"), of("e2", "b"), of("e3", "b")])
        .await;
    app.pass(HOUR).await;
    let alice = app.agent("alice");
    assert_eq!(
        event_ids(&poll_all(&alice, json!({ "repo": "a" })).await),
        ["e1"]
    );
    let mut large = poll_all(&alice, json!({ "minCount": 2 })).await;
    assert_eq!(event_ids(&large), ["e3"]);

    let listed = listed(&app).await[0].take();
    let names =
        |schema: &Value| Vec::from_iter(schema["properties"].as_object().unwrap().keys().cloned());
    assert_eq!(
        names(&listed["inputSchema"]),
        ["repo", "redact", "minCount"]
    );
    assert_eq!(
        names(&listed["payloadSchema"]),
        ["org", "repo", "author", "count", "events"]
    );
    let (schema, summary) = (&listed["payloadSchema"], &mut large[0]["data"]);
    assert!(jsonschema::is_valid(schema, summary), "{summary}");
    summary["events"][0]["author"]["login"] = 7.into();
    assert!(!jsonschema::is_valid(schema, summary));
}

#[tokio::test]
async fn a_derived_type_cannot_be_published() {
    let app = app_with("debounce = '1s'").await;
    let mut event = edit("e1", 1);
    event["name"] = CALM.into();
    let problem = app.post("/v1/events", event).await.problem(422);
    assert!(
        problem["detail"]
            .as_str()
            .unwrap()
            .contains("publish issue.updated instead"),
        "{problem}"
    );
    let document = app.get("/openapi.json").await;
    assert!(document.text.contains("IssueUpdatedEvent") && !document.text.contains(CALM));
}
