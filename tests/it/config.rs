//! Settings and the catalog, as read from a file and the environment.

use std::path::Path;

use mcp_outpost::catalog::Catalog;
use mcp_outpost::config::{Document, Settings, Source};
use mcp_outpost::protocol::{Arguments, Identity};
use secrecy::ExposeSecret;

use crate::harness::*;

fn settings(text: &str, environment: &[(&str, &str)]) -> Result<Settings, String> {
    let environment = environment
        .iter()
        .map(|(name, value)| (format!("MCP_OUTPOST_{name}"), value.to_string()));
    Document::parse(text, Path::new(""))
        .and_then(|document| document.settings(environment))
        .map_err(|error| error.to_string())
}

fn catalog(text: &str) -> Result<Catalog, String> {
    Document::parse(text, Path::new(""))
        .unwrap()
        .catalog()
        .map_err(|error| error.to_string())
}

#[test]
fn the_reference_shows_the_true_defaults() {
    let (commented, _) = Source::EXAMPLE.split_once("[[events]]").unwrap();
    let is_setting = |line: &&str| {
        line.split_once(" = ")
            .is_some_and(|(key, _)| !key.contains(' '))
    };
    let uncommented: Vec<_> = commented
        .lines()
        .map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line))
        .collect();
    let document = Document::parse(&uncommented.join("\n"), Path::new("")).unwrap();
    let mut shown = document.settings_without_secrets([]).unwrap();
    // These have no default, so the reference shows an example.
    assert!(shown.subscriptions.budget.take().is_some());
    assert!(shown.subscriptions.max_per_minute.take().is_some());
    let defaults = Settings::default();
    assert_eq!(
        format!(
            "{:?}",
            (shown.retries, shown.subscriptions, shown.limits, shown.log)
        ),
        format!(
            "{:?}",
            (
                defaults.retries,
                defaults.subscriptions,
                defaults.limits,
                defaults.log
            )
        )
    );
}

#[test]
fn the_environment_overrides_the_file_and_keeps_text_as_text() {
    let file = "[outpost]\nconcurrency = 4\n[auth]\ntokens = [{ principal = 'a', token = 't', claims = { OrgId = 1, 'https://x.example/role' = 'b' } }]";
    let environment = [
        ("OUTPOST__URL", "http://127.0.0.1:3333/api/v1"),
        ("OUTPOST__API_KEY", "007\n"),
        ("OUTPOST__CONCURRENCY", "8"),
        ("SERVER__LISTEN", "[::1]:9"),
        ("RETRIES__SCHEDULE", r#"["1m", "2m"]"#),
        ("PORT", "tcp://set-by-kubernetes"),
    ];
    let read = settings(file, &environment).unwrap();
    assert_eq!(
        (
            read.outpost.api_key.unwrap().get().expose_secret(),
            read.outpost.concurrency.get()
        ),
        ("007", 8)
    );
    assert_eq!(read.server.listen.to_string(), "[::1]:9");
    assert!(read.retries.delays().eq([MINUTE, 2 * MINUTE]));
    assert_eq!(
        json!(read.auth.tokens[0].claims),
        json!({ "OrgId": 1, "https://x.example/role": "b" })
    );
}

#[test]
fn a_mistake_in_the_settings_is_named() {
    for (file, environment, named) in [
        ("[server]\nlisen = 1", None, "lisen"),
        ("[sever]\nstrict = true", None, "sever"),
        ("", Some(("SERVER__STRIKT", "true")), "strikt"),
        (
            "",
            Some(("OUTPOST_API_KEY", "k")),
            "MCP_OUTPOST_OUTPOST__API_KEY",
        ),
        ("[store]\nretention = 'a week'", None, "store.retention"),
        (
            "[internal]\nlisten = '0.0.0.0:8081'",
            None,
            "internal.token",
        ),
        (
            "[outpost]\nurl = 'https://outpost.example'",
            None,
            "outpost.api_key",
        ),
        (
            "[server]\nupstream = 'localhost:3000/mcp'",
            None,
            "server.upstream",
        ),
        (
            "[server]\nupstream = 'http://me:hunter2@localhost/mcp'",
            None,
            "server.upstream",
        ),
        ("[outpost]\nconcurrency = 0", None, "outpost.concurrency"),
        (
            "server.public_url = 'https://a.example'\nauth.oauth.issuer = 'https://b.example/{tenantid}'",
            None,
            "auth.oauth.tenants",
        ),
        (
            "server.public_url = 'https://a.example'\nauth.oauth = { issuer = 'https://b.example', tenants = 'any' }",
            None,
            "must hold {tenantid}",
        ),
        (
            "server.public_url = 'https://a.example'\nauth.authenticate_url = 'https://c.example'\nauth.oauth = { issuer = 'https://b.example', introspection = { url = 'https://b.example/i', client_id = 'a', client_secret = 'b' } }",
            None,
            "authenticate_url",
        ),
        (
            "[retries]\nschedule = []",
            None,
            "retries.schedule must not be empty",
        ),
        (
            "",
            Some(("RETRIES__SCHEDULE", "[]")),
            "retries.schedule must not be empty",
        ),
        ("[retries]\nwindow = '10m'", None, "retries.window"),
        (
            "[subscriptions]\nmin_ttl = '2h'",
            None,
            "subscriptions.default_ttl",
        ),
        (
            "[subscriptions]\nsweep = 'often'",
            None,
            "subscriptions.sweep",
        ),
        ("\n[outpost]\napi_key = hunter2", None, "line 3"),
    ] {
        let message = settings(file, environment.as_slice()).unwrap_err();
        assert!(
            message.contains(named) && !message.contains("hunter2"),
            "{message}"
        );
    }
}

#[test]
fn retries_by_status_may_have_an_empty_schedule() {
    let read = settings("[retries]\nmode = 'by-status'\nschedule = []", &[]).unwrap();
    assert_eq!(read.retries.delays().count(), 0);
}

#[test]
fn a_mistake_in_the_catalog_names_the_event_the_key_and_the_remedy() {
    for (right, wrong, key, remedy) in [
        (
            "description =",
            "descripton =",
            "descripton",
            "expected one of",
        ),
        (
            r#"audience = "authenticated""#,
            "",
            "audience",
            "is required",
        ),
        (
            r#"audience = "authenticated""#,
            r#"audience = "everyone""#,
            "audience",
            r#"write "public""#,
        ),
        (
            r#"audience = "authenticated""#,
            r#"audience = { field = "shop", claim = "sub" }"#,
            "audience.field",
            "choose another field",
        ),
        (
            r#"audience = "authenticated""#,
            r#"audience = { all = [] }"#,
            "audience",
            "at least one",
        ),
        (
            r#"audience = "authenticated""#,
            r#"audience = { any = [{ all = [] }] }"#,
            "audience",
            "at least one",
        ),
        (
            r#"audience = "authenticated""#,
            r#"audience = { claim = "roles", has = ["a", "b"] }"#,
            "audience",
            "has takes one string",
        ),
        (
            r#"audience = "authenticated""#,
            r#"audience = { claim = "roles" }"#,
            "audience",
            "is no audience rule",
        ),
        (
            r#"audience = "authenticated""#,
            r#"audience = { any = [{ field = "customer", claim = "org" }] }"#,
            "audience.field",
            "choose another field",
        ),
        (
            r#"field = "total""#,
            r#"field = "totl""#,
            "arguments.minTotal.field",
            "use one of: currency, customer",
        ),
        (
            r#"field = "total""#,
            r#"field = "$or""#,
            "arguments.minTotal.field",
            "rename the field",
        ),
        (
            r#"field = "total""#,
            r#"field = "total", omit = ["note"]"#,
            "arguments.minTotal.field",
            "exactly one of",
        ),
        (
            r#"match = "gte""#,
            r#"mach = "gte""#,
            "arguments.minTotal.mach",
            "expected one of",
        ),
        (
            r#"match = "gte""#,
            r#"match = "above""#,
            "arguments.minTotal.match",
            "`gte`",
        ),
        (
            r#"match = "gte""#,
            r#"match = "prefix""#,
            "arguments.minTotal.match",
            "needs a string",
        ),
        (
            r#"match = "contains""#,
            r#"match = "eq""#,
            "arguments.tag.match",
            r#"an array takes "contains""#,
        ),
        (
            r#"field = "tags""#,
            r#"field = "note""#,
            "arguments.tag.match",
            "needs an array",
        ),
        (
            r#"type = "number", minimum = 0"#,
            r#"type = "string""#,
            "arguments.minTotal.schema",
            "give them one type",
        ),
        (
            "minimum = 0",
            r#"minimum = "none""#,
            "arguments.minTotal.schema",
            "fix the JSON Schema",
        ),
        (
            "minimum = 0",
            "minimum = 0, default = -1",
            "arguments.minTotal.schema.default",
            "make it fit",
        ),
        (
            "minimum = 0",
            r#"x-mcp-header = "Total""#,
            "arguments.minTotal.schema",
            "not supported; remove it",
        ),
        (
            r#"omit = ["customer.email"]"#,
            r#"omit = ["total"]"#,
            "arguments.redact.omit",
            "make it optional",
        ),
        (
            r#""shop.slug"]"#,
            r#""total"]"#,
            "arguments.shop.fields",
            "only string fields",
        ),
        (
            r#"name = "status.changed""#,
            r#"name = "order.created""#,
            "name",
            "used twice",
        ),
    ] {
        let message = catalog(&TestApp::CATALOG.replacen(right, wrong, 1)).unwrap_err();
        assert!(
            message.starts_with(&format!(r#"event "order.created", key {key}: "#))
                && message.contains(remedy),
            "{message}"
        );
    }
}

#[test]
fn files_as_windows_saves_them_are_read_relative_to_the_configuration() {
    let directory = tempfile::tempdir().unwrap();
    let save = |name, text: &str| {
        std::fs::write(
            directory.path().join(name),
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
        )
        .unwrap()
    };
    save(
        "schema.json",
        "{\n\"$ref\": \"#/$defs/Order\",\n\"$defs\": { \"Order\": { \"properties\": { \"totalDue\": { \"type\": [\"integer\", \"null\"] } } } }\n}\n",
    );
    let argument = "arguments.minDue = { field = 'totalDue', match = 'gte', schema = { type = 'number', default = 5 } }";
    save(
        "app.toml",
        &format!(
            "\n[[events]]\nname = 'e'\naudience = 'public'\npayload_schema = 'schema.json'\n\n{argument}\n"
        ),
    );

    let document = Source::File(directory.path().join("app.toml"))
        .read()
        .unwrap();
    let store = format!("{:?}", document.settings([]).unwrap().store.url);
    assert!(
        store.contains(directory.path().file_name().unwrap().to_str().unwrap()),
        "{store}"
    );
    let selection = document
        .catalog()
        .unwrap()
        .get("e")
        .unwrap()
        .select(&Identity::default(), &Arguments::default())
        .unwrap();
    assert_eq!(selection.conditions[0].to_string(), "totalDue >= 5");
}
