//! Who may read the catalog's part of `/openapi.json`.

use crate::harness::*;

#[tokio::test]
async fn the_event_types_need_a_token_and_the_routes_do_not() {
    let (token, read_token) = ("a-token-that-may-write", "a-token-that-may-only-read");
    let app = TestApp::builder().set("internal.token", token);
    let app = app.set("internal.read_token", read_token).start().await;
    let with = |token| {
        Reply::of(
            http()
                .get(app.internal_url("/openapi.json"))
                .bearer_auth(token),
        )
    };

    let bare = app.get("/openapi.json").await;
    assert!(!bare.text.contains("invoice.paid") && !bare.text.contains("accountId"));
    assert!(bare.expect(200)["paths"]["/v1/events"].is_object());
    for token in [token, read_token] {
        assert!(with(token).await.text.contains("accountId"));
    }
    with("wrong").await.expect(401);
}

#[tokio::test]
async fn with_no_token_set_a_web_page_does_not_get_the_event_types() {
    let app = TestApp::start().await;
    let request = || http().get(app.internal_url("/openapi.json"));
    assert!(Reply::of(request()).await.text.contains("accountId"));
    for header in ["origin", "host"] {
        let reply = Reply::of(request().header(header, "pages.example")).await;
        assert!(!reply.text.contains("accountId"), "{header}");
    }
}
