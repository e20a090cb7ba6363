use super::*;

/// Beside the issues: 300 types for anyone, and one that is for admins alone.
fn large_catalog() -> String {
    let filler = |n| {
        format!(
            "[[events]]\nname = 'family{}.thing{n}'\ndescription = 'Thing {n} went its way.'\naudience = 'authenticated'\npayload_schema.type = 'object'\n",
            n % 30
        )
    };
    let hidden = "[[events]]\nname = 'payroll.opened'\naudience = { claim = 'role', has = 'hr' }\npayload_schema.type = 'object'\n";
    issues("") + hidden + &String::from_iter((0..300).map(filler))
}

async fn try_find(agent: &Agent, arguments: Value) -> Value {
    let params = json!({ "name": "find_event_types", "arguments": arguments });
    agent.call("tools/call", params).await.result()
}

async fn find(agent: &Agent, arguments: Value) -> Value {
    try_find(agent, arguments).await["structuredContent"].take()
}

#[tokio::test]
async fn the_list_of_tools_is_small_and_has_every_type_or_says_where_they_are() {
    let app = app_with("").await;
    let listed = async || app.agent("alice").call("tools/list", json!({})).await;
    let description = |reply: &Reply| {
        reply.json["result"]["tools"][0]["description"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert!(description(&listed().await).contains("titleIncludes"));
    let whole = large_catalog();
    for types in [3, 10, 16, 25, 50, 302] {
        let catalog = Vec::from_iter(whole.split("[[events]]").take(types + 1)).join("[[events]]");
        app.reload_with(&catalog).await.expect(200);
        let reply = listed().await;
        let text = description(&reply);
        assert!(
            reply.text.len() <= 6000 && text.len() <= 2048,
            "{}",
            reply.text
        );
        assert!(
            reply.json["result"]["tools"][0]["inputSchema"]
                .to_string()
                .len()
                <= 4000
        );
        let has_all = text.matches("\n- ").count() == types - 1;
        assert!(
            has_all != text.contains(&format!("There are {}: call find_event_types", types - 1)),
            "{text}"
        );
    }
}

#[tokio::test]
async fn a_types_arguments_are_two_calls_away() {
    let app = TestApp::builder().catalog(large_catalog()).start().await;
    let alice = app.agent("alice");
    for query in ["when somebody files a new bug", "isue opened", "ISSUES"] {
        let found = find(&alice, json!({ "query": query })).await;
        assert_eq!(
            found["types"][0],
            json!({ "name": OPENED, "description": "An issue was opened." }),
            "{query}"
        );
    }
    assert_eq!(
        find(&alice, json!({ "query": "thing" })).await["types"]
            .as_array()
            .unwrap()
            .len(),
        10
    );
    let found = find(&alice, json!({ "name": OPENED, "query": "" })).await;
    assert_eq!(found["inputSchema"]["properties"]["repo"]["type"], "string");
    let fields = found["payloadFields"].as_array().unwrap();
    assert!(
        fields.contains(&json!({ "path": "author.email", "type": "string" })),
        "{found}"
    );

    for nothing in [json!({}), json!({ "query": "zzz" })] {
        let families = find(&alice, nothing).await["families"].take();
        assert_eq!(
            (&families[0], families.as_array().unwrap().len()),
            (&json!({ "family": "family0", "types": 10 }), 31)
        );
    }
    assert_eq!(
        find(&alice, json!({ "name": "family7" })).await["types"][9]["name"],
        "family7.thing97"
    );
}

#[tokio::test]
async fn nothing_names_a_type_that_the_caller_cannot_read() {
    let app = TestApp::builder().catalog(large_catalog()).start().await;
    let alice = app.agent("alice");
    let mut shown = alice.call("tools/list", json!({})).await.text;
    for arguments in [
        json!({}),
        json!({ "query": "payroll opened" }),
        json!({ "name": "payrol.opened" }),
        json!({ "name": "payroll" }),
    ] {
        shown += &try_find(&alice, arguments).await.to_string();
    }
    shown += &alice.poll(json!({ "name": "payrol.opened" })).await.text;
    assert!(
        shown.contains(OPENED) && !shown.contains("payroll"),
        "{shown}"
    );
    let refused = try_find(&alice, json!({ "name": "payroll.opened" })).await;
    assert!(
        refused["isError"] == true && refused.to_string().contains("Forbidden"),
        "{refused}"
    );
}

#[tokio::test]
async fn every_result_fits_and_paging_skips_nothing() {
    let wide = String::from_iter((0..900).map(|n| {
        format!(
            "field{n} = {{ type = 'string', description = 'What field {n} of them all holds.' }}\n"
        )
    }));
    let catalog = issues("").replace(
        "org = { type",
        &format!("{wide}self = {{ '$ref' = '#' }}\norg = {{ type"),
    );
    let app = TestApp::builder().catalog(catalog).start().await;
    let (alice, mut cursor) = (app.agent("alice"), app.newest_cursor().await);
    let text_of = |result: &Value| result["content"][0]["text"].as_str().unwrap().to_owned();
    let described = text_of(&try_find(&alice, json!({ "name": OPENED })).await);
    assert!(
        described.len() <= 40_000 && described.contains("more payloadFields"),
        "{}",
        described.len()
    );

    let ids = Vec::from_iter(
        (0..400).map(|n| format!("{n}{}", "\"".repeat(if n < 200 { 100 } else { 0 }))),
    );
    let title = |id: &String| json!({ "title": "é".repeat(if id.len() > 9 { 1 } else { 800 }) });
    app.publish_all(ids.iter().map(|id| issue(id, title(id))))
        .await;
    let mut got = Vec::new();
    while got.len() < ids.len() {
        let mut result = alice
            .try_get_events(json!({ "name": OPENED, "cursor": cursor, "maxEvents": 1000 }))
            .await;
        let (text, page) = (text_of(&result), &mut result["structuredContent"]);
        got.extend(event_ids(&page["events"]));
        assert!(text.len() <= 40_000, "{}", text.len());
        assert_eq!(
            text.starts_with(r#"{"note":"There are more"#),
            got.len() < ids.len()
        );
        cursor = page["cursor"].take();
    }
    assert_eq!(got, ids);
}
