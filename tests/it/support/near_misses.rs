//! What an erasure says of the events that it left.

use super::*;

fn noted(id: &str, note: &str) -> Value {
    let mut event = order(id, 1, "USD");
    event["data"]["note"] = note.into();
    event
}

fn left(path: &str, difference: &str, events: usize) -> Value {
    json!({ "path": path, "difference": difference, "events": events })
}

#[tokio::test]
async fn it_says_what_it_came_near_and_ignore_case_takes_the_other_spellings() {
    let app = TestApp::start().await;
    app.publish_all([
        order_of("same", "ada@example.com"),
        order_of("title", "Ada@Example.com"),
        order_of("upper", "ADA@EXAMPLE.COM"),
        order_of("named", "Ada <ada@example.com>"),
        order_of("another", "nevada@example.com"),
        noted("noted", "Write to Ada@example.com."),
    ])
    .await;
    let mut erasure = json!({ "where": { "customer.email": "ada@example.com" } });
    let [case, longer, elsewhere] = [
        left("customer.email", "letter_case", 2),
        left("customer.email", "longer_text", 1),
        left("note", "other_path", 1),
    ];
    let erased = app.erase(erasure.clone()).await;
    assert_eq!(
        erased,
        json!({ "erased": 1, "left": [case, longer, elsewhere] })
    );

    let query = "where=customer.email=ada@example.com&ignore_case=true";
    assert_eq!(app.found(query).await, json!(["upper", "title"]));
    erasure["ignore_case"] = true.into();
    let erased = app.erase(erasure).await;
    assert_eq!(erased, json!({ "erased": 2, "left": [longer, elsewhere] }));
    assert_eq!(app.found("").await, json!(["noted", "another", "named"]));
}

#[tokio::test]
async fn case_is_ignored_beyond_ascii_and_never_for_a_principal() {
    let app = TestApp::start().await;
    let spellings = ["Straße", "STRASSE", "STRAẞE", "Strasze"];
    app.publish_all(spellings.map(|note| noted(note, note)))
        .await;
    let erasure = json!({ "where": { "note": "straße" }, "ignore_case": true });
    assert_eq!(app.erase(erasure).await, json!({ "erased": 3 }));
    let of_principal = json!({ "principal": "Ann", "ignore_case": true });
    let refusal = app.post("/v1/erasures", of_principal).await.problem(422);
    assert_eq!(refusal["pointer"], "/ignore_case");
}

#[tokio::test]
async fn an_event_is_near_only_if_every_test_is_and_an_equal_number_elsewhere_is_not() {
    let app = TestApp::start().await;
    app.publish_all([noted("o1", "Ada"), noted("o2", "150")])
        .await;
    let in_euros = json!({ "where": { "note": "ada", "currency": "EUR" } });
    assert_eq!(app.erase(in_euros).await, json!({ "erased": 0 }));
    let by_total = json!({ "where": { "total": 150 } });
    assert_eq!(app.erase(by_total).await, json!({ "erased": 0 }));
    let in_dollars = json!({ "where": { "note": "ada", "currency": "USD" } });
    assert_eq!(
        app.erase(in_dollars).await["left"],
        json!([left("note", "letter_case", 1)])
    );
}

#[tokio::test]
async fn a_path_that_no_type_keeps_and_no_event_has_is_pointed_out() {
    let catalog = "[[events]]\nname = 'a'\naudience = 'public'\nkeep = ['kept', 'free']\n\
        payload_schema.properties = { kept.type = 'string', dropped.type = 'string', free.type = 'object' }";
    let app = TestApp::builder().catalog(catalog).start().await;
    let data = json!({ "dropped": "x", "free": { "undeclared": "y" } });
    app.publish(json!({ "name": "a", "data": data })).await;
    for (path, is_unknown) in [
        ("kept", false),
        ("free.undeclared", false),
        ("dropped", true),
        ("kpet", true),
        ("data.kept", true),
    ] {
        let erased = app.erase(json!({ "where": { path: "x" } })).await;
        assert_eq!(erased["unknown_paths"], json!(is_unknown.then_some([path])));
    }
}
