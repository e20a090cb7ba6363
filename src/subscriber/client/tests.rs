use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
use tokio::net::TcpListener;

use super::*;
use crate::subscriber::{Follower, Update};

type Requests = Arc<Mutex<Vec<(HeaderMap, Value)>>>;

/// A server that answers as `script` says, and the requests that it got.
async fn serve(script: fn(&HeaderMap, &Value, usize) -> Response) -> (Url, Requests) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let requests = Requests::default();
    let log = requests.clone();
    let service = post(
        move |headers: HeaderMap, Json(body): Json<Value>| async move {
            let mut log = log.lock();
            let earlier = log.iter().filter(|(_, b)| b["method"] == body["method"]);
            let response = script(&headers, &body, earlier.count());
            log.push((headers, body));
            response
        },
    );
    tokio::spawn(axum::serve(listener, service.into_make_service()).into_future());
    (url.parse().unwrap(), requests)
}

fn result(result: Value) -> Response {
    Json(json!({"jsonrpc": "2.0", "id": 1, "result": result})).into_response()
}

fn notifications(frames: &[(&str, Value)]) -> Response {
    let frames = frames.iter().map(|(name, params)| {
        let method = format!("notifications/events/{name}");
        format!("data: {}\n\n", json!({"method": method, "params": params}))
    });
    let body: String = frames.collect();
    ([("content-type", "text/event-stream")], body).into_response()
}

fn ticks() -> Subscription {
    Subscription::new("tick", json!({}))
}

fn stateless(_: &HeaderMap, body: &Value, earlier: usize) -> Response {
    let tick =
        |id| json!({"eventId": id, "name": "tick", "timestamp": "", "data": {}, "cursor": id});
    match (body["method"].as_str().unwrap(), earlier) {
        ("server/discover", _) => result(json!({
            "capabilities": {"extensions": {"io.modelcontextprotocol/events": {}}},
        })),
        ("events/list", 0) => result(json!({"events": [{"name": "a"}], "nextCursor": "2"})),
        ("events/list", _) => result(json!({"events": [{"name": body["params"]["cursor"]}]})),
        ("events/stream", 0) => notifications(&[("active", json!({})), ("event", tick("1"))]),
        ("events/stream", _) => notifications(&[
            ("active", json!({"cursor": "1"})),
            ("event", tick("1")),
            ("event", tick("2")),
            ("terminated", json!({"error": {"code": -32024}})),
        ]),
        _ => result(json!({})),
    }
}

/// Speaks 2025-06-18, and forgets its first session at once.
fn forgetful(headers: &HeaderMap, body: &Value, earlier: usize) -> Response {
    let handshake = json!({"protocolVersion": "2025-06-18", "capabilities": {"events": {}}});
    match (body["method"].as_str(), headers.get("mcp-session-id")) {
        (Some("initialize"), _) => {
            ([("mcp-session-id", earlier.to_string())], result(handshake)).into_response()
        }
        (_, None) => StatusCode::BAD_REQUEST.into_response(),
        (_, Some(session)) if session == "0" => StatusCode::NOT_FOUND.into_response(),
        _ => result(json!({})),
    }
}

#[tokio::test]
async fn list_reads_every_page() {
    let (url, _) = serve(stateless).await;
    let client = Client::connect(url, None).await.unwrap();
    let listed = client.list().await.unwrap();
    let names: Vec<_> = listed.iter().map(|listed| &listed.name).collect();
    assert_eq!(names, ["a", "2"]);
}

#[tokio::test]
async fn a_draft_client_declares_nothing() {
    let (url, requests) = serve(stateless).await;
    let client = Client::connect(url, Some("t0ken\r\n".into()))
        .await
        .unwrap();
    client.poll(&ticks()).await.unwrap();
    client.as_draft().poll(&ticks()).await.unwrap();

    let requests = requests.lock();
    let declared = |at: usize| &requests[at].1["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"];
    assert_eq!(requests[1].0["authorization"], "Bearer t0ken");
    assert_eq!(requests[1].0["mcp-name"], "tick");
    assert!(declared(1)["extensions"]["io.modelcontextprotocol/events"].is_object());
    assert!(!requests[2].0.contains_key("mcp-name"));
    assert_eq!(declared(2), &json!({}));
}

#[tokio::test]
async fn an_older_server_gets_a_session_and_another_when_it_forgets() {
    let (url, requests) = serve(forgetful).await;
    let client = Client::connect(url, None).await.unwrap();
    client.poll(&ticks()).await.unwrap();

    let (headers, body) = requests.lock().pop().unwrap();
    assert_eq!(headers["mcp-session-id"], "1");
    assert_eq!(headers["mcp-protocol-version"], "2025-06-18");
    assert!(body["params"]["_meta"].is_null());
}

#[tokio::test]
async fn a_server_without_events_is_asked_nothing_more() {
    let (url, requests) = serve(|_, _, _| result(json!({"capabilities": {"tools": {}}}))).await;
    let outcome = Client::connect(url, None).await;
    assert!(matches!(outcome, Err(ClientError::NoEvents(_))));
    assert_eq!(requests.lock().len(), 1);
}

#[tokio::test]
async fn a_closed_stream_is_followed_from_its_cursor_until_it_is_terminated() {
    let (url, requests) = serve(stateless).await;
    let mut follower = Follower::push(Client::connect(url, None).await.unwrap(), ticks());
    let mut ids = Vec::new();
    let end = loop {
        match follower.next().await {
            Ok(Update::Event(event)) => ids.push(event.event_id),
            Ok(_) => {}
            Err(error) => break error,
        }
    };
    assert_eq!(ids, ["1", "2"]);
    assert!(matches!(end, ClientError::Terminated(_)));
    assert_eq!(requests.lock()[2].1["params"]["cursor"], "1");
    assert_eq!(follower.cursor(), Some("2"));
}
