//! The commands for customers and operators, against a running server.

use crate::harness::*;

#[tokio::test]
async fn an_account_is_listed_counted_blocked_erased_and_audited() {
    let app = crate::customers::company().start().await;
    let run = async |line: &str| {
        let mut command = command(app.config_file().parent().unwrap());
        command
            .args(shlex::split(line).unwrap())
            .args(["--server", &app.internal_url("")]);
        let output = command.output().await.unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let receiver = Receiver::start().await;
    let id = app.draft("alice").follow_orders(&receiver).await;
    app.draft("dora").follow_orders(&receiver).await;
    app.publish(order("o1", 1, "USD")).await;
    app.settle().await;
    for (line, expected) in [
        ("subscriptions --claim role=admin", &*id),
        ("usage --by claim:org_id --since 1h", "acme  2"),
        (
            "subscriptions revoke --claim org_id=acme",
            "revoke takes --claims",
        ),
        (
            &format!("subscriptions revoke {id}"),
            "keeps it from coming back",
        ),
        ("blocks add --reason Why", "required"),
        (
            r#"blocks add --claims '{"org_id":"acme"}' --until 2h"#,
            "revoked 1 webhook subscription",
        ),
        ("blocks", "org_id=acme"),
        (
            r#"erase --claims '{"org_id":"acme"}'"#,
            "Erased 2 principals\nSkipped erik",
        ),
        ("audit --limit 2", "(loopback)  block"),
    ] {
        let output = run(line).await;
        assert!(output.contains(expected), "{line}: {output}");
    }
    let blocks: Value = run("blocks --json").await.parse().unwrap();
    let id = blocks["blocks"][0]["id"].as_str().unwrap();
    assert_eq!(
        run(&format!("blocks lift {id}")).await,
        format!("Lifted {id}\n")
    );
}
