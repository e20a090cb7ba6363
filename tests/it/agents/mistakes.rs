use super::*;

/// The error's message in each mode.
async fn messages(agent: &Agent, name: &str, arguments: Value) -> Vec<String> {
    let (receiver, params) = (
        Receiver::start().await,
        json!({ "name": name, "arguments": arguments }),
    );
    let called = agent.try_get_events(params.clone()).await;
    let errors = [
        called["content"][0]["text"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap(),
        agent.try_subscribe(name, arguments, &receiver).await.json["error"].take(),
        agent.poll(params.clone()).await.json["error"].take(),
        agent.call("events/stream", params).await.json["error"].take(),
    ];
    errors
        .map(|error: Value| error["message"].as_str().unwrap().into())
        .into()
}

#[tokio::test]
async fn an_error_has_what_puts_it_right_in_every_mode() {
    let app = app_with("").await;
    let whole_enum = r#"["a","b","c","d","e","f","g","h","i","j"]"#;
    for (name, arguments, remedy) in [
        ("issues.open", json!({}), "The nearest are issue.opened"),
        (
            OPENED,
            json!({ "repository": "x" }),
            "takes repo, ref, state, states, titleIncludes, email, redact",
        ),
        (OPENED, json!({ "state": "z" }), whole_enum),
        (OPENED, json!({ "states": ["a", "z"] }), whole_enum),
        (OPENED, json!({ "states": "z" }), whole_enum),
        (OPENED, json!({ "redact": "yes" }), r#"{"type":"boolean"}"#),
    ] {
        for agent in [app.agent("alice"), app.draft("alice")] {
            for message in messages(&agent, name, arguments.clone()).await {
                assert!(message.contains(remedy), "{message}");
            }
        }
    }
}

#[tokio::test]
async fn one_value_alone_does_for_a_list_and_the_hook_gets_the_list() {
    let hook = Hook::start().await;
    hook.decide(|asked| {
        (
            200,
            json!({ "allow": asked["arguments"] == json!({ "states": ["b"] }) }),
        )
    });
    let app = TestApp::builder()
        .catalog(issues(""))
        .set("auth.authorize_url", &hook.url)
        .start()
        .await;
    let arguments = json!({ "states": "b" });
    let mut alice = Everywhere::follow(app.agent("alice"), OPENED, arguments.clone()).await;
    app.publish_all(["a", "b"].map(|state| issue(state, json!({ "state": state }))))
        .await;
    alice.assert_got(&app, &["b"]).await;
    alice
        .agent
        .unsubscribe(OPENED, arguments, &alice.receiver)
        .await
        .result();
    assert_eq!(app.metric("subscriptions").await, 0.0);
}
