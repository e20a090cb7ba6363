//! `server.upstream`. The test plays the upstream; real ones are in `tests/interop/`.

mod scopes;
mod tools;

use reqwest::{Method, RequestBuilder, Response};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinHandle;

use crate::harness::*;

const EXTENSION: &str = "io.modelcontextprotocol/events";
const METADATA: &str = "/.well-known/oauth-protected-resource";
const JSON: [(&str, &str); 1] = [("content-type", "application/json")];

async fn start() -> (TestApp, TestUpstream) {
    let upstream = TestUpstream::start().await;
    (upstream.fronted().start().await, upstream)
}

/// The port stays bound and never listens, so that no other test can take it.
fn before_nothing() -> (TestAppBuilder, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/mcp", socket.local_addr().unwrap());
    (TestApp::builder().set("server.upstream", url), socket)
}

fn ask(request: RequestBuilder) -> JoinHandle<Reply> {
    tokio::spawn(Reply::of(request))
}

fn at(app: &TestApp, path: &str) -> RequestBuilder {
    http().get(format!("http://{}{path}", app.running().mcp_address))
}

fn result(result: Value) -> String {
    json!({ "jsonrpc": "2.0", "id": 1, "result": result }).to_string()
}

async fn open_stream(
    request: RequestBuilder,
    upstream: &mut TestUpstream,
) -> (Response, UnboundedSender<String>) {
    let response = tokio::spawn(request.send());
    let sender = upstream.next().await.stream();
    (
        within_patience("headers", response).await.unwrap().unwrap(),
        sender,
    )
}

async fn read_through(response: &mut Response, end: &str) -> String {
    let mut read = Vec::new();
    while !read.ends_with(end.as_bytes()) {
        read.extend(
            within_patience("a chunk", response.chunk())
                .await
                .unwrap()
                .unwrap(),
        );
    }
    String::from_utf8(read).unwrap()
}

#[tokio::test]
async fn other_requests_cross_unchanged_and_are_the_upstreams_to_refuse() {
    let (app, mut upstream) = start().await;
    let call = r#"{ "id": 9007199254740993, "method": "tools/call", "params": {"x": 1.10} }"#;
    for (method, body) in [
        (Method::POST, call),
        (Method::POST, "[{\"method\":\"ping\"}]"),
        (Method::POST, "not JSON"),
        (Method::GET, ""),
        (Method::DELETE, ""),
        (Method::OPTIONS, ""),
    ] {
        let request = http().request(method.clone(), format!("{}?key=a%20b", app.mcp_url()));
        let theirs = [
            ("authorization", "Bearer unknown-to-us"),
            ("mcp-session-id", "s1"),
            ("last-event-id", "7"),
            ("accept", "application/json"),
            ("accept-encoding", "gzip"),
        ];
        let request = theirs.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        });
        let reply = ask(request.body(body));
        let exchange = upstream.next().await;
        assert_eq!(exchange.head.method, method);
        assert_eq!(exchange.head.uri, "/their/mcp?key=a%20b");
        assert_eq!(exchange.body, body);
        for (name, value) in theirs {
            assert_eq!(exchange.header(name), value);
        }
        let answered = [
            ("www-authenticate", "Bearer realm=\"theirs\""),
            ("mcp-session-id", "s2"),
            ("content-encoding", "gzip"),
        ];
        exchange.reply(401, &answered, "opaque bytes");
        let reply = reply.await.unwrap();
        assert_eq!((reply.status, reply.text.as_str()), (401, "opaque bytes"));
        for (name, value) in answered {
            assert_eq!(reply.header(name), value);
        }
    }
}

#[tokio::test]
async fn headers_of_one_hop_stay_on_it_and_the_upstream_is_addressed_by_its_own_name() {
    let upstream = &mut TestUpstream::start().await;
    let app = upstream
        .fronted()
        .set("server.public_url", "https://mcp.example.com/mcp")
        .start()
        .await;
    let agent = app.agent("alice").header("host", "mcp.example.com");
    let hop = agent
        .clone()
        .header("connection", "X-Hop")
        .header("x-hop", "1")
        .header("proxy-authorization", "Basic eA==")
        .header("x-forwarded-for", "192.0.2.7");
    let reply = ask(hop.request("tools/list", json!({})));
    let exchange = upstream.next().await;
    assert_eq!(exchange.header("host"), upstream.address.to_string());
    assert_eq!(exchange.header("x-forwarded-host"), "mcp.example.com");
    assert_eq!(exchange.header("x-forwarded-for"), "192.0.2.7, 127.0.0.1");
    for name in ["connection", "x-hop", "proxy-authorization"] {
        assert_eq!(exchange.header(name), "", "{name}");
    }
    exchange.reply(
        200,
        &[
            ("connection", "x-hop"),
            ("x-hop", "1"),
            ("keep-alive", "timeout=5"),
        ],
        "",
    );
    let reply = reply.await.unwrap();
    assert_eq!(
        [reply.header("x-hop"), reply.header("keep-alive")],
        ["", ""]
    );

    agent
        .header("host", "other.example")
        .call("tools/list", json!({}))
        .await
        .expect(403);
    assert!(upstream.was_left_alone());
}

#[tokio::test]
async fn a_redirect_is_handed_on_and_not_followed() {
    let (app, mut upstream) = start().await;
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let client = client
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .unwrap();
    let reply = ask(client.post(app.mcp_url()));
    upstream
        .next()
        .await
        .reply(307, &[("location", "/elsewhere")], "");
    assert_eq!(reply.await.unwrap().header("location"), "/elsewhere");
    assert!(upstream.was_left_alone());
}

#[tokio::test]
async fn events_are_ours_with_our_sign_in_whatever_session_they_carry() {
    let (app, upstream) = start().await;
    let receiver = Receiver::start().await;
    let agent = app
        .draft("alice")
        .era(Era::Legacy)
        .header("mcp-session-id", "the-upstreams");
    agent.follow_orders(&receiver).await;
    app.publish(order("ord_1", 150, "USD")).await;
    receiver.wait_for(1).await;
    assert_eq!(receiver.orders(), ["ord_1"]);

    for stranger in [agent.token("known-upstream"), Agent::new(app.mcp_url())] {
        stranger.call("events/list", json!({})).await.expect(401);
    }
    let disguised = app.agent("alice").header("mcp-method", "events/list");
    disguised
        .call("tools/call", json!({ "name": "get_events" }))
        .await
        .error(-32020);
    assert!(upstream.was_left_alone());
}

#[tokio::test]
async fn requests_may_be_4_mib_for_the_upstream_and_64_kib_for_us() {
    let (app, mut upstream) = start().await;
    let reply = ask(http().post(app.mcp_url()).body(vec![b' '; 4 << 20]));
    let exchange = upstream.next().await;
    assert_eq!(exchange.body.len(), 4 << 20);
    exchange.reply(202, &[], "");
    assert_eq!(reply.await.unwrap().status, 202);

    let mut socket = tokio::net::TcpStream::connect(app.running().mcp_address)
        .await
        .unwrap();
    let head = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n",
        (4 << 20) + 1
    );
    socket.write_all(head.as_bytes()).await.unwrap();
    let mut status = [0; 12];
    socket.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");

    let agent = app.agent("alice").era(Era::Legacy);
    agent
        .call("events/list", json!({ "pad": "x".repeat(64 << 10) }))
        .await
        .expect(413);
    assert!(upstream.was_left_alone());
}

#[tokio::test]
async fn both_handshakes_gain_our_capability_and_keep_the_rest() {
    let (app, mut upstream) = start().await;
    for (era, method) in [
        (Era::Modern, "server/discover"),
        (Era::Legacy, "initialize"),
    ] {
        let agent = Agent::new(app.mcp_url())
            .era(era)
            .header("accept-encoding", "gzip, br");
        let reply = ask(agent.request(method, json!({})));
        let exchange = upstream.next().await;
        assert_eq!(exchange.header("accept-encoding"), "identity");
        let extensions = json!({ "com.example/x": { "a": 1 }, EXTENSION: { "listChanged": true } });
        let theirs = json!({ "capabilities": { "prompts": {}, "extensions": extensions }, "instructions": "é" });
        exchange.reply(200, &[JSON[0], ("mcp-session-id", "s1")], result(theirs));
        let reply = reply.await.unwrap();
        assert_eq!(reply.header("mcp-session-id"), "s1");
        let extensions = json!({ "com.example/x": { "a": 1 }, EXTENSION: {} });
        let capabilities = json!({ "prompts": {}, "extensions": extensions, "events": {} });
        assert_eq!(
            reply.result(),
            json!({ "capabilities": capabilities, "instructions": "é" })
        );
    }
}

#[tokio::test]
async fn a_handshake_that_the_upstream_refuses_stays_refused() {
    let (app, mut upstream) = start().await;
    let error = r#"{ "jsonrpc": "2.0", "id": 1, "error": { "code": -32601, "message": "no" } }"#;
    for (status, body) in [
        (200, error),
        (400, error),
        (401, ""),
        (500, "oops"),
        (200, "[]"),
    ] {
        let reply = ask(app.agent("alice").request("server/discover", json!({})));
        upstream.next().await.reply(status, &JSON, body);
        let reply = reply.await.unwrap();
        assert_eq!((reply.status, reply.text.as_str()), (status, body));
    }
}

#[tokio::test]
async fn a_handshake_that_cannot_be_read_is_an_error_and_not_a_silent_loss_of_events() {
    let (app, mut upstream) = start().await;
    for (encoding, body) in [
        ("gzip", "…".into()),
        ("identity", " ".repeat((4 << 20) + 1)),
    ] {
        let reply = ask(app.agent("alice").request("initialize", json!({})));
        upstream
            .next()
            .await
            .reply(200, &[("content-encoding", encoding)], body);
        assert_eq!(reply.await.unwrap().expect(502)["id"], 1);
    }
}

#[tokio::test]
async fn a_streamed_handshake_is_rewritten_event_by_event() {
    let (app, mut upstream) = start().await;
    let request = app
        .agent("alice")
        .era(Era::Legacy)
        .request("initialize", json!({}));
    let (mut response, sender) = open_stream(request, &mut upstream).await;
    assert_eq!(response.headers()["mcp-session-id"], "s1");
    for event in [
        "id: 0\nretry: 500\ndata: \n\n",
        "data: {\"method\":\ndata:  \"notifications/message\"}\n\n",
    ] {
        sender.send(event.into()).unwrap();
        assert_eq!(read_through(&mut response, "\n\n").await, event);
    }
    for piece in [
        "event: message\r\nid: 1\r\ndata: {\"jsonrpc\":\"2.0\",\"id\":1,\r",
        "\ndata: \"res",
        "ult\":{}}\r\n\r\n",
    ] {
        sender.send(piece.into()).unwrap();
    }
    let ours = result(json!({ "capabilities": { "extensions": { EXTENSION: {} }, "events": {} } }));
    assert_eq!(
        read_through(&mut response, "\n\n").await,
        format!("event: message\nid: 1\ndata: {ours}\n\n")
    );
}

#[tokio::test]
async fn streams_are_not_buffered_and_end_when_the_client_hangs_up() {
    let (app, mut upstream) = start().await;
    for request in [
        app.agent("alice").request("tools/call", json!({})),
        at(&app, "/mcp"),
    ] {
        let (mut response, sender) = open_stream(request, &mut upstream).await;
        for piece in [": comment\r\n\r\n", "data: half of", " an event\n\n"] {
            sender.send(piece.into()).unwrap();
            assert_eq!(read_through(&mut response, piece).await, piece);
        }
        drop(response);
        within_patience("the upstream to be hung up on", sender.closed()).await;
    }
}

#[tokio::test]
async fn hanging_up_before_the_answer_reaches_the_upstream() {
    let (app, mut upstream) = start().await;
    let reply = ask(app.agent("alice").request("tools/call", json!({})));
    let mut exchange = upstream.next().await;
    reply.abort();
    within_patience("the upstream to be hung up on", exchange.answer.closed()).await;
}

#[tokio::test]
async fn shutdown_ends_standing_streams_and_lets_a_tool_call_finish() {
    let (mut app, mut upstream) = start().await;
    let agent = app.agent("alice");
    let (get, _get) = open_stream(at(&app, "/mcp"), &mut upstream).await;
    let (listen, _listen) = open_stream(
        agent.request("subscriptions/listen", json!({})),
        &mut upstream,
    )
    .await;
    let (call, sender) = open_stream(agent.request("tools/call", json!({})), &mut upstream).await;
    let clients = async {
        assert_eq!(get.text().await.unwrap(), "");
        assert_eq!(listen.text().await.unwrap(), "");
        sender.send("data: done\n\n".into()).unwrap();
        drop(sender);
        assert_eq!(call.text().await.unwrap(), "data: done\n\n");
    };
    tokio::join!(app.stop(), clients);
}

#[tokio::test]
async fn a_dead_upstream_is_a_clear_error_and_events_go_on() {
    let (builder, _port) = before_nothing();
    let app = builder.start().await;
    let (agent, receiver) = (app.agent("alice"), Receiver::start().await);
    for method in ["tools/list", "initialize"] {
        let error = json!({
            "code": -32603,
            "message": "The MCP server behind this endpoint cannot be reached. Events still work",
        });
        let body = agent.call(method, json!({})).await.expect(502);
        assert_eq!(body, json!({ "jsonrpc": "2.0", "id": 1, "error": error }));
    }
    Reply::of(at(&app, METADATA)).await.expect(502);

    let discovered = agent.call("server/discover", json!({})).await.result();
    assert_eq!(
        discovered["capabilities"],
        json!({ "events": {}, "extensions": { EXTENSION: {} } })
    );
    assert_eq!(discovered["ttlMs"], 0);
    Agent::new(app.mcp_url())
        .call("server/discover", json!({}))
        .await
        .expect(401);
    agent.follow_orders(&receiver).await;
    app.publish(order("ord_1", 150, "USD")).await;
    receiver.wait_for(1).await;
    assert_eq!(receiver.orders(), ["ord_1"]);
}

#[tokio::test]
async fn a_page_passes_its_preflight_and_reads_the_error_while_the_upstream_is_down() {
    let (builder, _unheard) = before_nothing();
    let app = builder.start().await;
    let page = "http://localhost:5173";
    for (method, status) in [(Method::OPTIONS, 200), (Method::POST, 502)] {
        let request = http().request(method, app.mcp_url());
        let reply = Reply::of(request.header("origin", page)).await;
        assert_eq!(reply.status, status);
        assert_eq!(reply.header("access-control-allow-origin"), page);
    }
}

#[tokio::test]
async fn discovery_in_an_outage_offers_what_the_upstream_last_did() {
    let (app, mut upstream) = start().await;
    let theirs = json!({ "capabilities": { "prompts": {} }, "supportedVersions": ["theirs"] });
    for (status, body) in [(200, result(theirs)), (503, "no healthy backend".into())] {
        let reply = ask(app.agent("alice").request("server/discover", json!({})));
        upstream.next().await.reply(status, &JSON, body);
        let discovered = reply.await.unwrap().result();
        assert_eq!(
            discovered["capabilities"],
            json!({ "prompts": {}, "events": {}, "extensions": { EXTENSION: {} } })
        );
        assert_eq!(discovered["supportedVersions"], json!(["theirs"]));
    }
}

#[tokio::test]
async fn discovery_in_an_outage_is_not_offered_for_an_upstream_that_has_none() {
    let (app, mut upstream) = start().await;
    for (theirs, ours) in [(401, 401), (503, 200), (400, 400), (503, 502)] {
        let reply = ask(app.agent("alice").request("server/discover", json!({})));
        upstream.next().await.reply(theirs, &[], "");
        assert_eq!(reply.await.unwrap().status, ours);
    }
}

#[tokio::test]
async fn a_streamed_handshake_that_never_answers_is_cut_off() {
    let mut upstream = TestUpstream::start().await;
    let builder = upstream.fronted().set("limits.request_timeout", "2s");
    let app = builder.start().await;
    let request = app.agent("alice").request("initialize", json!({}));
    let (response, _open) = open_stream(request, &mut upstream).await;
    let text = within_patience("the end", response.text()).await;
    assert_eq!(text.unwrap(), "");
}

#[tokio::test]
async fn an_upstream_that_hangs_holds_up_no_handshake() {
    let upstream = TestUpstream::start().await;
    let app = upstream
        .fronted()
        .set("limits.request_timeout", "1s")
        .start()
        .await;
    let agent = app.agent("alice");
    let (initialize, discover) = tokio::join!(
        agent.call("initialize", json!({})),
        agent.call("server/discover", json!({}))
    );
    initialize.expect(504);
    assert_eq!(discover.result()["capabilities"]["events"], json!({}));
}

#[tokio::test]
async fn an_upstream_that_leads_back_to_us_is_named_as_the_fault() {
    let (first, mut upstream) = start().await;
    let _pending = ask(first.agent("alice").request("tools/list", json!({})));
    let exchange = upstream.next().await;
    let again = first.agent("alice").header("via", exchange.header("via"));
    let body = again.call("tools/list", json!({})).await.expect(508);
    assert_eq!(
        body["error"]["message"],
        "server.upstream leads back to this server"
    );
}

#[tokio::test]
async fn resource_metadata_is_the_upstreams_or_else_ours() {
    let upstream = &mut TestUpstream::start().await;
    let issuer = TestUpstream::start().await;
    let issuer = format!("http://{}", issuer.address);
    let app = upstream
        .fronted()
        .set("server.public_url", "https://mcp.example.com/mcp")
        .set("auth.oauth.issuer", &issuer)
        .start()
        .await;
    for path in [METADATA.to_owned(), format!("{METADATA}/mcp")] {
        for (status, expected) in [(200, "theirs"), (404, &issuer), (503, &issuer)] {
            let reply = ask(at(&app, &path));
            let exchange = upstream.next().await;
            assert_eq!(exchange.head.uri, path.as_str());
            exchange.reply(status, &JSON, r#"{"authorization_servers":["theirs"]}"#);
            assert_eq!(
                reply.await.unwrap().expect(200)["authorization_servers"][0],
                expected
            );
        }
    }
    for path in ["/whoami".to_owned(), format!("{METADATA}/..%2f..%2fwhoami")] {
        Reply::of(at(&app, &path)).await;
    }
    assert!(upstream.was_left_alone());
}

#[tokio::test]
async fn resource_metadata_is_a_404_only_when_the_upstream_has_none_either() {
    let (app, mut upstream) = start().await;
    for (theirs, ours) in [
        (304, 304),
        (307, 307),
        (429, 429),
        (500, 500),
        (401, 404),
        (404, 404),
    ] {
        let reply = ask(at(&app, METADATA));
        upstream.next().await.reply(theirs, &[], "");
        assert_eq!(reply.await.unwrap().status, ours);
    }
}
