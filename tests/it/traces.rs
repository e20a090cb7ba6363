//! A publisher's trace, from the publish to the agent and to a collector.

use std::sync::Arc;

use axum::body::Bytes;
use mcp_outpost::protocol::limits;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use parking_lot::Mutex;
use prost::Message;

use crate::harness::*;

pub const TRACE: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
const OTHER: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

async fn post_in(trace: &str, url: String, body: Value) {
    let request = http().post(url).header("traceparent", trace).json(&body);
    Reply::of(request).await.expect(202);
}

fn traces_of(events: &Value) -> Vec<Option<&str>> {
    let events = events.as_array().unwrap().iter();
    events
        .map(|one| one["_meta"]["traceparent"].as_str())
        .collect()
}

#[tokio::test]
async fn it_reaches_final_agents_in_every_mode_and_no_draft_one() {
    let mut app = TestApp::start().await;
    let (of_final, of_draft) = (Receiver::start().await, Receiver::start().await);
    app.agent("alice").follow_orders(&of_final).await;
    app.draft("bob").follow_orders(&of_draft).await;
    let start = json!({ "cursor": app.newest_cursor().await });
    post_in(TRACE, app.internal_url("/v1/events"), order("o1", 1, "USD")).await;
    assert_eq!(
        of_final.wait_for(1).await[0].body["_meta"],
        json!({ "traceparent": TRACE })
    );
    assert_eq!(of_draft.wait_for(1).await[0].body.get("_meta"), None);

    app.restart().await;
    let chatgpt = app.draft("bob").header("user-agent", "openai-mcp/1.0.0");
    for (agent, expected) in [(app.agent("alice"), Some(TRACE)), (chatgpt, None)] {
        assert_eq!(
            traces_of(&agent.poll(start.clone()).await.result()["events"]),
            [expected]
        );
        let pushed = agent.stream(start.clone()).await.0.event().await;
        assert_eq!(pushed["_meta"]["traceparent"].as_str(), expected);
        assert!(!pushed["_meta"]["io.modelcontextprotocol/subscriptionId"].is_null());
    }
}

#[tokio::test]
async fn an_events_own_goes_before_the_requests_and_a_broken_one_stops_nothing() {
    let app = TestApp::start().await;
    let start = json!({ "cursor": app.newest_cursor().await });
    let cloud_event = |id: &str, trace: Value| {
        let data = order(id, 1, "USD")["data"].take();
        json!({ "specversion": "1.0", "type": "order.created", "id": id, "traceparent": trace, "data": data })
    };
    let batch = json!([
        cloud_event("own", OTHER.into()),
        order("plain", 1, "USD"),
        cloud_event("broken", 7.into())
    ]);
    post_in(TRACE, app.internal_url("/v1/events/batch"), batch).await;
    post_in(
        "<script>",
        app.internal_url("/v1/events"),
        order("none", 1, "USD"),
    )
    .await;
    let binary = [
        ("ce-specversion", "1.0"),
        ("ce-type", "order.created"),
        ("ce-traceparent", OTHER),
    ];
    let request = binary.into_iter().fold(
        http().post(app.internal_url("/v1/events")),
        |request, (name, value)| request.header(name, value),
    );
    Reply::of(request.json(&order("binary", 1, "USD")["data"]))
        .await
        .expect(202);

    let mut full = order("full", 1, "USD");
    full["data"]["note"] = "".into();
    let empty = serde_json::value::to_raw_value(&full["data"]).unwrap();
    let room = limits::ENVELOPE_BYTES - limits::envelope_bytes("order.created", "full", &empty);
    full["data"]["note"] = "x".repeat(room).into();
    post_in(TRACE, app.internal_url("/v1/events"), full).await;

    let polled = app.agent("alice").poll(start).await.result();
    let expected = [
        Some(OTHER),
        Some(TRACE),
        Some(TRACE),
        None,
        Some(OTHER),
        None,
    ];
    assert_eq!(traces_of(&polled["events"]), expected);
}

/// Gives its URL, and the bodies that it was sent.
async fn collector() -> (String, Arc<Mutex<Vec<Bytes>>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let bodies = Arc::<Mutex<Vec<Bytes>>>::default();
    let kept = bodies.clone();
    let take = axum::routing::post(async move |body: Bytes| kept.lock().push(body));
    let router = axum::Router::new().route("/v1/traces", take);
    tokio::spawn(async { axum::serve(listener, router).await });
    (url, bodies)
}

fn spans_in(bodies: &[Bytes]) -> Vec<Span> {
    let exports = bodies
        .iter()
        .map(|body| ExportTraceServiceRequest::decode(&**body).unwrap());
    let scopes = exports
        .flat_map(|one| one.resource_spans)
        .flat_map(|one| one.scope_spans);
    Vec::from_iter(scopes.flat_map(|one| one.spans))
}

fn id_in(trace: &str) -> Vec<u8> {
    hex::decode(&trace[36..52]).unwrap()
}

#[cfg(unix)]
#[tokio::test]
async fn spans_continue_the_publishers_trace_and_hold_no_payload_or_secret() {
    let ((url, bodies), hook) = (collector().await, Hook::start().await);
    let builder = TestApp::builder()
        .mock()
        .set("auth.authorize_url", &hook.url);
    let (app, receiver) = (builder.prepare().await, Receiver::start().await);
    let mut command = app.serve_command();
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", url);
    let mut served = Served::start(command, app.directory.path()).await;
    let alice = served.draft("alice").by_the_book();
    alice.follow_orders(&receiver).await;
    let start = json!({ "cursor": alice.cursor_now().await });
    let (mut stream, _) = alice.stream(json!({})).await;
    let publish = format!("{}/v1/events", served.internal_url);
    post_in(
        TRACE,
        publish,
        crate::support::order_of("o1", "ada@a.example"),
    )
    .await;
    tokio::join!(receiver.wait_for(1), stream.event());
    alice
        .header("traceparent", OTHER)
        .poll(start)
        .await
        .result();
    served.signal("TERM").await;
    assert!(served.exit().await.success());

    let bodies = bodies.lock().clone();
    let spans = spans_in(&bodies);
    let children_of =
        |parent: &[u8]| Vec::from_iter(spans.iter().filter(|one| one.parent_span_id == parent));
    let names = |spans: &[&Span]| {
        spans
            .iter()
            .map(|one| one.name.clone())
            .collect::<std::collections::BTreeSet<_>>()
    };
    let named = |name: &str| spans.iter().rfind(|one| one.name == name).expect(name);

    assert!(
        names(&children_of(&id_in(TRACE)))
            .iter()
            .eq(["POST /v1/events", "publish", "push"])
    );
    assert!(
        names(&children_of(&named("publish").span_id))
            .iter()
            .eq(["outpost publish"])
    );
    assert_eq!(named("events/poll").parent_span_id, id_in(OTHER));
    assert_eq!(named("events/poll").links[0].span_id, id_in(TRACE));
    assert_eq!(
        named("subscribe").parent_span_id,
        named("events/subscribe").span_id
    );
    assert!(names(&children_of(&named("subscribe").span_id)).contains("call authorize"));
    for private in [
        "ada@a.example",
        "alice-token",
        &receiver.secret(),
        &receiver.url,
    ] {
        assert_eq!(
            memchr::memmem::find(&bodies.concat(), private.as_bytes()),
            None,
            "{private}"
        );
    }
}

#[cfg(unix)]
#[tokio::test]
async fn requests_to_the_upstream_and_the_sign_in_hook_are_in_the_callers_trace() {
    let ((url, bodies), hook) = (collector().await, Hook::start().await);
    hook.answer(200, json!({ "principal": "dave" }));
    let mut upstream = TestUpstream::start().await;
    let builder = upstream.fronted().mock();
    let app = builder
        .set("auth.authenticate_url", &hook.url)
        .prepare()
        .await;
    let mut command = app.serve_command();
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", url);
    let mut served = Served::start(command, app.directory.path()).await;
    let dave = |trace| {
        served
            .draft("dave")
            .token("key")
            .header("traceparent", trace)
    };
    dave(TRACE).call("events/list", json!({})).await.result();
    let other = dave(OTHER);
    let answer = async { upstream.next().await.reply(200, &[], "") };
    tokio::join!(
        other.call("tools/call", json!({ "name": "theirs" })),
        answer
    );
    served.signal("TERM").await;
    assert!(served.exit().await.success());

    let spans = spans_in(&bodies.lock());
    let named = |name: &str| spans.iter().rfind(|one| one.name == name).expect(name);
    for (call, request, trace) in [
        ("call authenticate", "sign-in", TRACE),
        ("call upstream", "tools/call", OTHER),
    ] {
        assert_eq!(named(call).parent_span_id, named(request).span_id);
        assert_eq!(named(request).parent_span_id, id_in(trace));
    }
}

#[tokio::test]
async fn a_protocol_that_we_lack_is_a_warning_and_no_reason_not_to_serve() {
    let app = TestApp::builder().mock().prepare().await;
    let mut command = app.serve_command();
    command.envs([
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &*collector().await.0),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
    ]);
    let served = Served::start(command, app.directory.path()).await;
    served.publish(order("o1", 1, "USD")).await;
    assert!(
        served
            .log()
            .contains("no traces are sent: OTEL_EXPORTER_OTLP_PROTOCOL must be")
    );
}
