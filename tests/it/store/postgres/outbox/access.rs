//! How little of the application's database we need, and what `doctor` says of it.

use super::*;

#[tokio::test]
#[ignore = "needs Postgres"]
async fn three_rights_on_the_table_suffice_and_doctor_names_what_is_amiss() {
    let postgres = OwnPostgres::start().await;
    let application = Application::at(&postgres.url()).await;
    let (schema, port) = (&application.schema, postgres.port);
    application
        .run(&format!(
            "CREATE ROLE drainer LOGIN PASSWORD 'hunter2'; GRANT USAGE ON SCHEMA {schema} TO drainer; \
             REVOKE TEMPORARY ON DATABASE postgres FROM PUBLIC"
        ))
        .await;
    let url = format!("postgres://drainer:hunter2@127.0.0.1:{port}/postgres?schema={schema}");
    let mut app = TestApp::builder()
        .mock()
        .set("sources.app.outbox", url)
        .prepare()
        .await;
    let finds = async |app: &TestApp, status: &str, cause: &str| {
        let finding = &app.doctor_on("source").await[0];
        let is_right = finding.starts_with(status) && finding.contains(cause);
        assert!(is_right && !finding.contains("hunter2"), "{finding}");
    };
    for right in ["SELECT", "DELETE", "UPDATE"] {
        finds(&app, "failed", "permission denied").await;
        application
            .run(&format!("GRANT {right} ON mcp_outbox TO drainer"))
            .await;
    }
    finds(&app, "ok", "can be drained").await;
    application.run(&insert(0..2)).await;
    application
        .run("UPDATE mcp_outbox SET name = 'lost', created_at = '2020-01-01' WHERE seq = 1")
        .await;
    finds(&app, "warning", "has waited").await;

    app.start_again().await;
    application.until_drained().await;
    assert_eq!(app.source_count("app", "accepted").await, 1.0);
    finds(&app, "warning", "1 refused row").await;
    application.run("DROP TABLE mcp_outbox").await;
    finds(&app, "failed", "does not exist").await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn it_drains_through_pgbouncer_in_transaction_mode_and_leaves_nothing_on_its_connections() {
    const SIZE: usize = 3;
    let postgres = OwnPostgres::start().await;
    let application = Application::at(&postgres.url()).await;
    let settings =
        format!("pool_mode = transaction\ndefault_pool_size = {SIZE}\nserver_round_robin = 1");
    let pooler = PgBouncer::start(&postgres, &settings).await;
    let before = pooler.state_of_the_pool(SIZE).await;
    let mut app = application
        .server()
        .set("sources.app.outbox", &pooler.url)
        .start()
        .await;
    let start = app.newest_cursor().await;
    let unknown = insert(0..1).replace("order.created", "order.lost");
    application
        .run(&format!("{unknown}; {}", insert(0..1000)))
        .await;
    application.until_drained().await;
    assert_eq!(
        orders_after(&start, &app.agent("alice")).await,
        numbered(0..1000)
    );
    assert_eq!(app.source_count("app", "duplicate").await, 0.0);
    assert!(app.doctor_on("source").await[0].contains("1 refused row"));
    app.stop().await;
    assert_eq!(pooler.state_of_the_pool(SIZE).await, before);
}
