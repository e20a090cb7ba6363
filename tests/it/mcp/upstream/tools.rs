//! `server.upstream_get_events`.

use super::*;

const NOT_FOUND: &str = r#"{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no"}}"#;

async fn start() -> (TestApp, TestUpstream) {
    let upstream = TestUpstream::start().await;
    let builder = upstream.fronted().set("server.upstream_get_events", true);
    (builder.start().await, upstream)
}

async fn list(agent: &Agent, upstream: &mut TestUpstream, status: u16, theirs: &str) -> Reply {
    let reply = ask(agent.request("tools/list", json!({})));
    let exchange = upstream.next().await;
    exchange.reply(status, &JSON, theirs.to_owned());
    reply.await.unwrap()
}

fn names(list: &Value) -> Vec<&str> {
    let tools = list["tools"].as_array().unwrap().iter();
    tools.map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn the_tool_is_listed_once_over_all_pages_in_place_of_the_upstreams() {
    let (app, mut upstream) = start().await;
    let namesake = json!({ "name": "get_events", "description": "theirs" });
    for era in [Era::Modern, Era::Legacy] {
        let agent = app.agent("alice").era(era).header("mcp-session-id", "s1");
        let agent = agent.header("accept-encoding", "gzip");
        for (cursor, next, expected) in [
            (
                json!(null),
                json!(""),
                &["a", "get_events", "find_event_types"][..],
            ),
            (json!(""), json!("3"), &["a"]),
            (json!("3"), json!(null), &["a"]),
        ] {
            let reply = ask(agent.request("tools/list", json!({ "cursor": cursor })));
            let exchange = upstream.next().await;
            assert_eq!(exchange.header("mcp-session-id"), "s1");
            assert_eq!(exchange.header("accept-encoding"), "identity");
            let page = json!({ "tools": [namesake, { "name": "a" }], "nextCursor": next });
            exchange.reply(200, &JSON, result(page));
            let page = reply.await.unwrap().result();
            assert_eq!(names(&page), expected);
            assert_eq!(page["nextCursor"], next);
            assert!(!page.to_string().contains("theirs"), "{page}");
        }
    }
}

#[tokio::test]
async fn the_upstreams_tools_keep_their_spelling_in_json_and_in_a_stream() {
    let (app, mut upstream) = start().await;
    let tool = r#"{"name":"a","inputSchema":{"multipleOf":0.10,"maximum":1e400,"const":18446744073709551617}}"#;
    let meta = r#""_meta":{"n":1.0E2}"#;
    let theirs = format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"tools":[{tool}],{meta}}}}}"#);
    let agent = app.agent("alice").era(Era::Legacy);
    let in_json = list(&agent, &mut upstream, 200, &theirs).await.text;
    let ours_next = format!(r#"[{tool},{{"name":"get_events""#);
    assert!(in_json.contains(&ours_next), "{in_json}");
    assert!(in_json.ends_with(&format!("],{meta}}}}}")), "{in_json}");

    let request = agent.request("tools/list", json!({}));
    let (mut response, sender) = open_stream(request, &mut upstream).await;
    assert_eq!(response.headers()["mcp-session-id"], "s1");
    let log = "data: {\"method\":\"notifications/message\",\"params\":{\"data\":1.50}}\n\n";
    for (sent, expected) in [
        (log.to_owned(), log.to_owned()),
        (
            format!("id: 7\r\ndata: {theirs}\r\n\r\n"),
            format!("id: 7\ndata: {in_json}\n\n"),
        ),
    ] {
        sender.send(sent).unwrap();
        assert_eq!(read_through(&mut response, "\n\n").await, expected);
    }
}

#[tokio::test]
async fn each_caller_gets_its_own_description_and_a_stranger_the_upstreams_tools() {
    let (app, mut upstream) = start().await;
    let theirs = result(json!({ "tools": [{ "name": "a" }, { "name": "get_events" }] }));
    for (name, sees_invoices) in [("alice", true), ("carol", false)] {
        let listed = list(&app.agent(name), &mut upstream, 200, &theirs).await;
        assert_eq!(listed.text.contains("invoice.paid"), sees_invoices);
        assert_eq!(
            names(&listed.result()),
            ["a", "get_events", "find_event_types"]
        );
    }
    let nobody = Agent::new(app.mcp_url());
    for stranger in [nobody.clone().token("known-upstream"), nobody] {
        let listed = list(&stranger, &mut upstream, 200, &theirs).await;
        assert_eq!(listed.header("www-authenticate"), "");
        assert_eq!(names(&listed.result()), ["a"]);
    }
}

#[tokio::test]
async fn no_page_may_be_shared_and_the_first_may_not_be_kept() {
    let (app, mut upstream) = start().await;
    let theirs = result(json!({ "tools": [], "ttlMs": 60000, "cacheScope": "public" }));
    for agent in [app.agent("alice"), Agent::new(app.mcp_url())] {
        for (params, ttl) in [(json!({}), 0), (json!({ "cursor": "2" }), 60000)] {
            let reply = ask(agent.request("tools/list", params));
            upstream.next().await.reply(200, &JSON, theirs.clone());
            let page = reply.await.unwrap().result();
            assert_eq!(page["cacheScope"], "private");
            assert_eq!(page["ttlMs"], ttl);
        }
    }
}

#[tokio::test]
async fn an_upstream_without_tools_gains_the_capability_and_a_list() {
    let (app, mut upstream) = start().await;
    for (era, handshake) in [
        (Era::Modern, "server/discover"),
        (Era::Legacy, "initialize"),
    ] {
        let agent = app.agent("alice").era(era);
        let changing = json!({ "listChanged": true });
        for (theirs, expected) in [
            (json!({}), json!({})),
            (json!({ "tools": changing }), changing),
        ] {
            let reply = ask(agent.request(handshake, json!({})));
            let theirs = result(json!({ "capabilities": theirs }));
            upstream.next().await.reply(200, &JSON, theirs);
            let shaken = reply.await.unwrap().result();
            assert_eq!(shaken["capabilities"]["tools"], expected);
        }
        for status in [200, 400, 404] {
            let listed = list(&agent, &mut upstream, status, NOT_FOUND).await;
            let listed = listed.result();
            assert_eq!(names(&listed), ["get_events", "find_event_types"]);
            assert_eq!(listed["resultType"] == "complete", era == Era::Modern);
        }
        let null = result(json!({ "tools": null }));
        let listed = list(&agent, &mut upstream, 200, &null).await;
        assert_eq!(names(&listed.result()), ["get_events", "find_event_types"]);

        let stranger = agent.token("known-upstream");
        let listed = list(&stranger, &mut upstream, 404, NOT_FOUND).await;
        assert_eq!(listed.result()["tools"], json!([]));
    }
}

#[tokio::test]
async fn a_list_that_the_upstream_refuses_stays_refused() {
    let (app, mut upstream) = start().await;
    let error = NOT_FOUND.replace("-32601", "-32001");
    for (status, body) in [(200, &*error), (404, &error), (401, ""), (500, "oops")] {
        let reply = list(&app.agent("alice"), &mut upstream, status, body).await;
        assert_eq!((reply.status, reply.text.as_str()), (status, body));
    }
}

#[tokio::test]
async fn in_an_outage_the_tool_is_listed_alone_to_a_client_that_will_ask_again() {
    let (app, mut upstream) = start().await;
    let agent = app.agent("alice");
    let listed = list(&agent, &mut upstream, 503, "").await.result();
    assert_eq!(names(&listed), ["get_events", "find_event_types"]);

    let (dead, _port) = before_nothing();
    let app = dead.set("server.upstream_get_events", true).start().await;
    let agent = app.agent("alice");
    let listed = agent.call("tools/list", json!({})).await.result();
    assert_eq!(names(&listed), ["get_events", "find_event_types"]);
    assert_eq!(listed["ttlMs"], 0);
    for (agent, params) in [
        (agent.clone().era(Era::Legacy), json!({})),
        (agent.clone().token("known-upstream"), json!({})),
        (agent, json!({ "cursor": "2" })),
    ] {
        agent.call("tools/list", params).await.expect(502);
    }
}

#[tokio::test]
async fn its_calls_are_ours_with_our_sign_in_and_other_tools_stay_the_upstreams() {
    let (app, mut upstream) = start().await;
    app.publish(order("ord_1", 150, "USD")).await;
    let call = json!({ "name": "get_events", "arguments": { "name": "order.created" } });
    for era in [Era::Modern, Era::Legacy] {
        let agent = app.agent("alice").era(era).header("mcp-session-id", "s1");
        let called = agent.call("tools/call", call.clone()).await.result();
        assert_eq!(called["structuredContent"]["events"][0]["eventId"], "ord_1");
        let stranger = agent.token("known-upstream");
        stranger.call("tools/call", call.clone()).await.expect(401);
        let find = json!({ "name": "find_event_types", "arguments": { "query": "new orders" } });
        let found = app
            .agent("alice")
            .era(era)
            .call("tools/call", find)
            .await
            .result();
        assert_eq!(
            found["structuredContent"]["types"][0]["name"],
            "order.created"
        );
    }
    assert!(upstream.was_left_alone());

    let other = json!({ "name": "find", "arguments": { "name": "get_events" } });
    let reply = ask(app.agent("alice").request("tools/call", other));
    upstream.next().await.reply(200, &JSON, "theirs");
    assert_eq!(reply.await.unwrap().text, "theirs");
}

#[tokio::test]
async fn without_the_setting_a_tool_of_that_name_is_the_upstreams() {
    let (app, mut upstream) = super::start().await;
    let theirs = result(json!({ "tools": [{ "name": "get_events" }] }));
    for method in ["tools/list", "tools/call"] {
        let params = json!({ "name": "get_events" });
        let reply = ask(app.agent("alice").request(method, params));
        upstream.next().await.reply(200, &JSON, theirs.clone());
        assert_eq!(reply.await.unwrap().text, theirs);
    }
}
