use mcp_outpost::config::Document;

use super::*;

const RIGHTS: [&str; 4] = ["publish", "read", "manage", "erase"];

#[tokio::test]
async fn each_right_opens_its_own_routes_and_no_other() {
    let tokens = RIGHTS
        .map(|right| format!("{{ name = '{right}r', token = '{right}', may = ['{right}'] }}"));
    let builder = company().set("internal.tokens", format!("[{}]", tokens.join(", ")));
    let app = builder
        .set("internal.token", "all")
        .set("internal.read_token", "look")
        .start()
        .await;
    let send = async |method: &str, path: &str, token| {
        let request = http().request(
            method.to_uppercase().parse().unwrap(),
            app.internal_url(path),
        );
        Reply::of(request.bearer_auth(token)).await
    };
    let document = app.get("/openapi.json").await.expect(200);
    let mut tried = 0;
    for (path, operations) in document["paths"].as_object().unwrap() {
        for method in operations
            .as_object()
            .unwrap()
            .keys()
            .filter(|_| path.starts_with("/v1/"))
        {
            let needed = match (&**method, &**path) {
                ("get", _) => "read",
                (_, "/v1/events" | "/v1/events/batch") => "publish",
                (_, "/v1/erasures") => "erase",
                _ => "manage",
            };
            assert_eq!(send(method, path, "wrong").await.status, 401, "{path}");
            for token in RIGHTS.into_iter().chain(["all", "look"]) {
                let may = token == "all" || token.replace("look", "read") == needed;
                let status = send(method, path, token).await.status;
                assert!(
                    status != 401 && (status != 403) == may,
                    "{method} {path} by {token}: {status}"
                );
            }
            tried += 1;
        }
    }
    assert!(tried >= 24, "{tried}");
    for right in RIGHTS {
        let may_read = right == "read";
        assert_eq!(send("get", "/console", right).await.status == 200, may_read);
        assert_eq!(
            send("get", "/openapi.json", right)
                .await
                .text
                .contains("order.created"),
            may_read
        );
    }
    let audit = send("get", "/v1/audit", "read").await.text;
    assert!(
        audit.contains(r#""actor":"manager""#) && audit.contains(r#""actor":"token""#),
        "{audit}"
    );
    let refusals = send("get", "/v1/refusals", "read").await.text;
    assert!(
        refusals.contains("The token named eraser may not publish")
            && refusals.contains("Send internal.token"),
        "{refusals}"
    );
}

#[tokio::test]
async fn a_token_rotates_with_no_failed_request() {
    for setting in ["internal.token_file", "internal.tokens"] {
        let value = match setting {
            "internal.tokens" => {
                "[{ name = 'shop', token_file = 'shop.token', may = ['publish'] }]"
            }
            _ => "shop.token",
        };
        let mut app = company().set(setting, value).prepare().await;
        let file = app.config_file().with_file_name("shop.token");
        std::fs::write(&file, "old\n").unwrap();
        app.start_again().await;
        for (text, accepted) in [
            ("old", [202, 401]),
            ("\u{feff}old\r\n\r\n new \r\n", [202, 202]),
            ("new\n", [401, 202]),
        ] {
            std::fs::write(&file, text).unwrap();
            app.running().services.settings.reread_secret_files();
            for (token, status) in ["old", "new"].into_iter().zip(accepted) {
                let request = http()
                    .post(app.internal_url("/v1/events"))
                    .bearer_auth(token);
                assert_eq!(
                    Reply::of(request.json(&order("o1", 1, "USD"))).await.status,
                    status,
                    "{text:?}"
                );
            }
        }
    }
}

#[test]
fn a_mistake_in_the_tokens_names_its_setting() {
    let long = "0123456789abcdef";
    let entry = |name, token: &str, may| {
        format!("{{ name = '{name}', token = \"{token}\", may = [{may}] }}")
    };
    for (tokens, expected) in [
        (entry("a", long, ""), "internal.tokens[0].may"),
        (entry("a", long, "'write'"), "write"),
        (entry("token", long, "'read'"), "internal.tokens[0].name"),
        (entry("(start)", long, "'read'"), "internal.tokens[0].name"),
        (
            entry("a", &format!("{long}\\nx"), "'read'"),
            "internal.tokens[0].token can be guessed",
        ),
        (
            entry("a", "${TOKEN_OF_THE_SHOP}", "'read'"),
            "internal.tokens[0].token names a variable",
        ),
        (
            entry("a", long, "'read'") + "," + &entry("b", long, "'erase'"),
            "internal.tokens[1].token",
        ),
        (String::new(), "internal.token"),
    ] {
        let file = format!("[internal]\nlisten = '0.0.0.0:8081'\ntokens = [{tokens}]");
        let error = Document::parse(&file, "".as_ref())
            .unwrap()
            .settings([])
            .unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[tokio::test]
async fn a_resend_that_is_refused_tells_nothing_of_the_payload() {
    let (app, receiver) = (company().start().await, Receiver::start().await);
    let (alice, in_euros) = (app.agent("alice"), json!({ "currency": "EUR" }));
    let subscribed = alice
        .try_subscribe("order.created", in_euros, &receiver)
        .await
        .result();
    app.publish(order("o1", 1, "USD")).await;
    let path = format!(
        "/v1/subscriptions/{}/resend",
        subscribed["id"].as_str().unwrap()
    );
    let refusal = app
        .post(&path, json!({ "id": "o1" }))
        .await
        .problem(409)
        .to_string();
    assert!(
        refusal.contains("the argument currency") && !refusal.contains("USD"),
        "{refusal}"
    );
}
