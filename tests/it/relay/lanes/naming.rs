//! A publish names who it is for, and nobody else can take it. These run on a real Outpost too.

use reqwest::Method;

use super::*;

#[tokio::test]
async fn a_shared_publish_names_only_those_who_are_owed_it() {
    let (app, [all, large]) = (lasting().start().await, receivers().await);
    app.draft("alice").follow_orders(&all).await;
    app.draft("alice")
        .subscribe("order.created", json!({ "minTotal": 100 }), &large)
        .await;
    app.publish(order("small", 1, "USD")).await;
    all.wait_for(1).await;
    app.publish(order("large", 100, "USD")).await;
    let (both, second) = (all.wait_for(2).await, large.wait_for(1).await);
    let named = |one: &Received| Vec::from_iter(one.header("mcp-to").split(',').map(str::len));
    assert_eq!([named(&both[0]), named(&both[1])], [vec![16], vec![16, 16]]);
    assert_eq!(
        (&both[1].text, both[1].header("webhook-id")),
        (&second[0].text, second[0].header("webhook-id"))
    );
}

#[tokio::test]
async fn a_destination_whose_filter_takes_anyone_is_rewritten_or_deleted_first() {
    let (mut app, [first, second, unowed, stray]) = (lasting().start().await, receivers().await);
    let tenant = app.tenant("alice");
    let open_filter = async |app: &TestApp, id: &str| {
        let path = format!("/tenants/{tenant}/destinations/{id}");
        let body = json!({ "filter": { "time": { "$gte": "2020-01-01T00:00:00Z" } } });
        app.outpost
            .call(Method::PATCH, &path, Some(body))
            .await
            .expect(200);
    };
    open_filter(&app, &app.draft("alice").follow_orders(&stray).await).await;
    app.lose_store().await;
    for receiver in [&first, &second] {
        app.draft("alice").follow_orders(receiver).await;
    }
    let euros = app
        .draft("alice")
        .subscribe("order.created", json!({ "currency": "EUR" }), &unowed)
        .await;
    open_filter(&app, euros["id"].as_str().unwrap()).await;
    app.publish_numbered(0..1).await;
    app.settle().await;

    assert_eq!(
        [first, second, unowed, stray].map(|one| one.orders().len()),
        [1, 1, 0, 0]
    );
    assert_eq!(app.outpost.destinations(&tenant).await.len(), 3);
}
