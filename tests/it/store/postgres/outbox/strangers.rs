//! Default privileges and row security, as a database behind a data API has them.

use super::*;

/// Roles belong to the whole server, so each test has its own.
async fn with_roles() -> (OwnPostgres, Application) {
    let postgres = OwnPostgres::start().await;
    let application = Application::at(&postgres.url()).await;
    let roles = format!(
        "CREATE ROLE anon; CREATE ROLE shop; CREATE ROLE drainer LOGIN PASSWORD 'hunter2'; \
         GRANT USAGE ON SCHEMA {} TO PUBLIC; GRANT SELECT, UPDATE, DELETE ON mcp_outbox TO drainer",
        application.schema
    );
    application.run(&roles).await;
    (postgres, application)
}

async fn until_up_is(app: &TestApp, value: f64) {
    let is_so = async || app.metric(r#"outbox_up{source="app"}"#).await == value;
    eventually("outbox_up", is_so).await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn the_sql_takes_default_grants_away_whatever_the_tables_name() {
    let (_postgres, application) = with_roles().await;
    application
        .run(
            r#"CREATE ROLE "Odd one"; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon, PUBLIC, "Odd one";
            ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO anon"#,
        )
        .await;
    for table in ["plain", r#""it's $$ 100%s""#] {
        let mut print = command(&std::env::temp_dir());
        let printed = print.args(["outbox-sql", "--table", table]).output().await;
        let sql = String::from_utf8(printed.unwrap().stdout).unwrap();
        application.run(&sql).await;
        let forged =
            format!("SET ROLE anon; INSERT INTO {table} (name, data) VALUES ('a', '{{}}')");
        let refusal = application.client.batch_execute(&forged).await.unwrap_err();
        assert!(format!("{refusal:?}").contains("permission denied for table"));
    }
    let grantees = "SELECT DISTINCT grantee::regrole::text FROM pg_class, aclexplode(relacl) \
                    WHERE relnamespace = current_schema()::regnamespace AND relname <> 'mcp_outbox'";
    assert_eq!(application.texts(grantees).await, ["postgres"]);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn doctor_names_who_can_write_and_fails_where_a_stranger_can_use_the_table() {
    let (_postgres, application) = with_roles().await;
    let app = application.server().prepare().await;
    for (change, status, words) in [
        (
            "GRANT INSERT ON mcp_outbox TO shop",
            "ok",
            ": drainer, postgres, shop",
        ),
        ("GRANT shop TO anon", "failed", "as anon;"),
        (
            "REVOKE shop FROM anon; GRANT SELECT ON mcp_outbox TO anon",
            "failed",
            "as anon;",
        ),
        (
            "REVOKE ALL ON mcp_outbox FROM anon; GRANT INSERT (name, data) ON mcp_outbox TO PUBLIC",
            "failed",
            "as anon, public;",
        ),
        (
            "ALTER TABLE mcp_outbox ENABLE ROW LEVEL SECURITY",
            "ok",
            ": postgres",
        ),
        (
            "CREATE POLICY open ON mcp_outbox TO anon USING (true)",
            "failed",
            "as anon;",
        ),
    ] {
        application.run(change).await;
        let found = &app.doctor_on("source").await[1];
        assert!(
            found.starts_with(status) && found.contains(words),
            "{change}: {found}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn row_security_that_keeps_rows_from_us_is_an_outage_with_its_cause() {
    let (postgres, application) = with_roles().await;
    let url = format!(
        "postgres://drainer:hunter2@127.0.0.1:{}/postgres",
        postgres.port
    );
    let app = application.server().set("sources.app.outbox", url);
    let app = app.start().await;
    let start = app.newest_cursor().await;
    until_up_is(&app, 1.0).await;
    application
        .run(&format!(
            "ALTER TABLE mcp_outbox ENABLE ROW LEVEL SECURITY; {}",
            insert(0..2)
        ))
        .await;
    until_up_is(&app, 0.0).await;

    for (policy, commands) in [
        (
            "others ON mcp_outbox TO shop USING (true)",
            "SELECT, UPDATE, DELETE",
        ),
        (
            "some ON mcp_outbox USING (name = 'another')",
            "SELECT, UPDATE, DELETE",
        ),
        (
            "reading ON mcp_outbox FOR SELECT USING (true)",
            "UPDATE, DELETE",
        ),
        (
            "narrow ON mcp_outbox AS RESTRICTIVE FOR SELECT USING (seq > 1)",
            "SELECT, UPDATE, DELETE",
        ),
        ("drain ON mcp_outbox TO drainer USING (true)", "SELECT"),
    ] {
        application
            .run(&format!("CREATE POLICY only_{policy}"))
            .await;
        let found = &app.doctor_on("source").await[0];
        let cause = format!("row security keeps rows from our {commands}.");
        assert!(
            found.starts_with("failed") && found.contains(&cause),
            "{policy}: {found}"
        );
    }
    assert_eq!(app.metric(r#"outbox_up{source="app"}"#).await, 0.0);

    application
        .run("DROP POLICY only_narrow ON mcp_outbox")
        .await;
    application.until_drained().await;
    until_up_is(&app, 1.0).await;
    assert_eq!(
        orders_after(&start, &app.agent("alice")).await,
        numbered(0..2)
    );
    assert_eq!(app.source_count("app", "duplicate").await, 0.0);
    assert!(app.doctor_on("source").await[0].starts_with("ok"));
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn rows_that_stay_after_their_delete_are_an_outage() {
    let application = Application::start().await;
    let app = application.server().start().await;
    until_up_is(&app, 1.0).await;
    let keeps = "CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'; \
                 CREATE TRIGGER fail BEFORE DELETE ON mcp_outbox FOR EACH ROW EXECUTE FUNCTION keep()";
    application.run(&format!("{keeps}; {}", insert(0..1))).await;
    until_up_is(&app, 0.0).await;
    application.allow_deletes().await;
    application.until_drained().await;
    until_up_is(&app, 1.0).await;
    assert_eq!(app.source_count("app", "accepted").await, 1.0);
}
