//! Who gets in, and what stays text.

use super::*;

async fn with_tokens() -> TestApp {
    TestApp::builder()
        .set("internal.token", "all")
        .set("internal.read_token", "look")
        .start()
        .await
}

#[tokio::test]
async fn a_session_holds_no_token_opens_only_the_console_and_runs_out() {
    let (app, receiver) = (with_tokens().await, Receiver::start().await);
    let page = format!(
        "/console/subscriptions/{}",
        app.agent("alice").follow_orders(&receiver).await
    );
    let sign_in = async |body: &str| Reply::of(form(&app, "/console/sign-in", body)).await;
    assert_eq!(app.get(&page).await.status, 401);
    assert_eq!(sign_in("token=wrong").await.status, 401);
    for elsewhere in [
        "//elsewhere.example",
        "https://elsewhere.example/console",
        "/console%0d%0ax:y",
    ] {
        assert_eq!(
            sign_in(&format!("token=all&then={elsewhere}"))
                .await
                .header("location"),
            "/console"
        );
    }
    let mut cookies = Vec::new();
    for (token, revoking) in [("look", 403), ("all", 303)] {
        let signed_in = sign_in(&format!("token=+{token}%0A&then={page}")).await;
        assert_eq!(signed_in.header("location"), page);
        let (cookie, attributes) = signed_in.header("set-cookie").split_once(';').unwrap();
        assert!(!cookie.contains(token) && attributes.contains("HttpOnly"));
        let with = async |request: RequestBuilder| {
            Reply::of(request.header("cookie", format!("other=1; {cookie}"))).await
        };
        let shown = with(request(&app, Method::GET, &page)).await;
        assert_eq!(
            (shown.status, shown.text.contains("Revoke")),
            (200, token == "all")
        );
        assert_eq!(
            with(request(&app, Method::GET, "/v1/events")).await.status,
            401
        );
        assert_eq!(
            with(form(&app, &page, "action=revoke")).await.status,
            revoking
        );
        cookies.push(cookie.to_owned());
    }
    let status = async |cookie: &str| {
        Reply::of(request(&app, Method::GET, "/console").header("cookie", cookie))
            .await
            .status
    };
    assert_eq!(status(&cookies[1].replacen('=', "=0", 1)).await, 401);
    Reply::of(form(&app, "/console/sign-out", "").header("cookie", &cookies[0])).await;
    assert_eq!(
        (status(&cookies[0]).await, status(&cookies[1]).await),
        (401, 200)
    );
    app.advance(13 * HOUR);
    assert_eq!(status(&cookies[1]).await, 401);
}

#[tokio::test]
async fn another_site_can_only_link_to_it_with_or_without_a_token() {
    for app in [TestApp::start().await, with_tokens().await] {
        let receiver = Receiver::start().await;
        let page = format!(
            "/console/subscriptions/{}",
            app.agent("alice").follow_orders(&receiver).await
        );
        let status = async |request: RequestBuilder, headers: &[(&str, &str)]| {
            let request = headers.iter().fold(request, |request, (name, value)| {
                request.header(*name, *value)
            });
            Reply::of(request.bearer_auth("all")).await.status
        };
        let link = [
            ("sec-fetch-site", "cross-site"),
            ("sec-fetch-dest", "document"),
        ];
        assert_eq!(status(request(&app, Method::GET, &page), &link).await, 200);
        assert_eq!(status(form(&app, &page, "action=revoke"), &link).await, 403);
        for foreign in [
            ("sec-fetch-site", "same-site"),
            ("origin", "http://127.0.0.1:1"),
            ("origin", "null"),
        ] {
            assert_eq!(
                status(request(&app, Method::GET, &page), &[foreign]).await,
                403
            );
            assert_eq!(
                status(form(&app, &page, "action=revoke"), &[foreign]).await,
                403
            );
            assert_eq!(
                status(form(&app, "/console/sign-in", "token=all"), &[foreign]).await,
                403
            );
        }
        let rebound =
            Reply::of(request(&app, Method::GET, &page).header("host", "rebound.example")).await;
        assert!([401, 403].contains(&rebound.status) && !rebound.text.contains("alice"));
        assert_eq!(app.metric("subscriptions").await, 1.0);
        assert_eq!(
            status(
                form(&app, &page, "action=revoke"),
                &[("origin", &app.internal_url(""))]
            )
            .await,
            303
        );
    }
}

#[tokio::test]
async fn every_page_keeps_text_as_text_and_hides_the_callbacks_path() {
    const MARKUP: &str = "<img src=x>\"'";
    let (app, receiver) = (TestApp::start().await, Receiver::start().await);
    let agent = app
        .draft("alice")
        .era(Era::Legacy)
        .header("user-agent", MARKUP);
    let mut params = receiver.params("order.created", json!({ "currency": MARKUP }));
    params["delivery"]["url"] = format!("{}/private?private", receiver.url).into();
    let id = agent.call("events/subscribe", params).await.result()["id"].take();
    agent.try_subscribe(MARKUP, json!({}), &receiver).await;
    app.publish(order(MARKUP, 1, MARKUP)).await;
    let block = json!({ "claims": { MARKUP: MARKUP }, "reason": MARKUP });
    app.post("/v1/blocks", block).await.expect(200);
    let typed = String::from_iter(url::form_urlencoded::byte_serialize(MARKUP.as_bytes()));
    for (path, status) in [
        (String::new(), 200),
        ("/events".into(), 200),
        (format!("/events?where={typed}&since={typed}"), 200),
        ("/events/tail?after=0".into(), 200),
        (format!("/event?name=order.created&id={typed}"), 200),
        (format!("/event?name={typed}"), 404),
        ("/subscriptions".into(), 200),
        (format!("/subscriptions/{}", id.as_str().unwrap()), 200),
        (format!("/catalog?q={typed}"), 200),
        ("/catalog/order.created?arguments={}".into(), 200),
        ("/refusals".into(), 200),
        (
            format!("/subscriptions?claim={typed}={typed}&name={typed}"),
            200,
        ),
        (format!("/usage?since={typed}"), 200),
        ("/blocks".into(), 200),
        (format!("/erasure?principal={typed}"), 200),
        ("/audit".into(), 200),
    ] {
        let page = app.get(&format!("/console{path}")).await;
        assert_eq!(page.status, status, "{path}");
        assert!(
            page.header("content-security-policy")
                .starts_with("default-src 'none'"),
            "{path}"
        );
        assert!(
            page.text.contains("&lt;img src=x&gt;") && !page.text.contains("<img src=x"),
            "{path}: {}",
            page.text
        );
        assert!(
            !page.text.contains("private") && !page.text.contains("/hook"),
            "{path}"
        );
    }
}

#[tokio::test]
async fn the_live_tail_links_to_the_events_that_it_has_no_room_for() {
    let app = TestApp::start().await;
    app.publish_numbered(0..1050).await;
    let tail = async |after| {
        app.get(&format!("/console/events/tail?after={after}"))
            .await
            .text
    };
    assert!(
        tail(0)
            .await
            .contains(r#"href="/console/events?next=50">More came"#)
    );
    assert!(!tail(50).await.contains("More came"));
}
