//! Mistakes in `[sources.NAME]`.

use std::path::Path;

use mcp_outpost::config::Document;

use super::*;

fn mistake_in(text: &str) -> String {
    let settings = Document::parse(text, Path::new("")).unwrap().settings([]);
    settings.expect_err(text).to_string()
}

#[test]
fn a_mistake_is_named_with_its_source_and_never_with_a_secret() {
    let github = "verify = 'github'; secret = 'hunter2'; events = ['a']";
    let outbox = "outbox = 'postgres://app:hunter2@db/app'";
    for (source, cause) in [
        ("verify = 'github'; events = ['a']", "secret is required"),
        (
            "verify = 'github'; events = ['a']; secret = []",
            "secret is required",
        ),
        (
            "verify = 'github'; events = ['a']; secret = ['hunter2', ' ']",
            "must not be empty",
        ),
        (
            "verify = 'standard-webhooks'; events = ['a']; secret = 'whsec_'",
            "must not be empty",
        ),
        (
            "verify = 'standard-webhooks'; events = ['a']; secret = 'hunter2!'",
            "base64",
        ),
        (
            "verify = 'github'; secret = 'hunter2'",
            "events is required",
        ),
        (
            "verify = 'github'; secret = 'hunter2'; events = []",
            "events must not be empty",
        ),
        (
            "verify = 'gitlab'; secret = 'hunter2'; events = ['a']",
            "\"stripe\"",
        ),
        (
            "verify = 'hookdeck'; secret = 'hunter2'; events = ['a']",
            "name is required",
        ),
        ("secret = 'hunter2'", "either verify"),
        (&format!("{github}; {outbox}"), "either verify"),
        (&format!("{github}; secrets = 'hunter2'"), "secrets"),
        (&format!("{github}; name = '{{body.type'"), "partner"),
        (&format!("{github}; name = '{{type}}'"), "{body.PATH}"),
        (&format!("{github}; status = 204"), "200 or 202"),
        (&format!("{github}; id = 'body.id'"), "duplicate"),
        (&format!("{github}; data = '{{header.x}}'"), "data must be"),
        (
            &format!("{outbox}; secret = 'hunter2'"),
            "secret goes with verify",
        ),
        (
            &format!("{outbox}; table = 'a;DROP TABLE b'"),
            "SCHEMA.NAME",
        ),
        ("outbox = 'mysql://app:hunter2@db/app'", "postgres://"),
    ] {
        let mistake = mistake_in(&format!("[sources.app]\n{}", source.replace("; ", "\n")));
        assert!(
            mistake.contains(cause)
                && mistake.contains("sources.app")
                && !mistake.contains("hunter2"),
            "{source}: {mistake}"
        );
    }
    assert!(mistake_in(&format!("[sources.'a/b']\n{outbox}")).contains("lower-case"));
}

#[tokio::test]
async fn the_environment_replaces_the_files_secrets_with_one_or_a_list() {
    for given in ["12345\r\n", "['another', '12345']"] {
        let app = with_sources("")
            .set("sources.github.secret", given)
            .start()
            .await;
        for (secret, status) in [("12345", 202), (SECRET, 401)] {
            let (event, id) = ("issues", "d1");
            let reply = Delivery { event, id, secret }
                .send(&app.mcp_url(), issue("A"))
                .await;
            reply.expect(status);
        }
    }
}
