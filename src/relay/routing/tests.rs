use serde_json::json;

use super::*;
use crate::relay::fixture::{CATALOG, Fixture};

#[tokio::test]
async fn a_reload_works_out_only_the_subscriptions_that_it_may_route_differently() {
    let fixture = Fixture::new().await;
    let orders = fixture.subscribe(1, "order", json!({ "n": 1 })).await;
    fixture.subscribe(2, "invoice", json!({})).await;
    let routes = &fixture.routes;
    for (from, to, is_routed_differently) in [
        ("An order.", "A new order.", false),
        ("Only this one.", "Just this one.", false),
        ("Its number.", "The number.", false),
        (r#""public""#, r#""listed""#, true),
        (r#"field = "n""#, r#"field = "n", negate = true"#, true),
        (
            r#"field = "n""#,
            r#"field = "n", schema = { type = "integer", minimum = 2 }"#,
            true,
        ),
        ("arguments.n", "keep = ['n']\narguments.n", true),
        ("arguments.n", "max_age = '1m'\narguments.n", true),
        (
            "arguments.n",
            "budget = { events = 1, per = '1h' }\narguments.n",
            true,
        ),
        ("arguments.n", "delivery = ['poll']\narguments.n", true),
        (r#""order""#, r#""renamed""#, true),
    ] {
        for file in [&CATALOG.replace(from, to), CATALOG] {
            let before = [1, 2].map(|life| routes.get(Life(life)).unwrap());
            routes.take_changed();
            fixture.load(file).await;
            let is_new = before.map(|one| !Arc::ptr_eq(&one, &routes.get(one.life).unwrap()));
            assert_eq!(is_new, [is_routed_differently, false], "{to}");
            let woken = Vec::from_iter(is_routed_differently.then(|| orders.clone()));
            assert_eq!(routes.take_changed(), woken, "{to}");

            let head = fixture.store.log.head().await.unwrap();
            assert_eq!(routes.catalog_revision(), head.catalog_revision);
            let row = fixture
                .store
                .subscriptions
                .subscription(Life(1))
                .await
                .unwrap()
                .unwrap();
            let afresh = Recipient::new(row, &routes.catalog.loaded(), None);
            assert_eq!(routes.get(Life(1)).unwrap().selection, afresh.selection);
        }
    }
}
