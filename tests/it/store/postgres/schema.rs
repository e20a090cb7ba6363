//! What the tables' shape does for replication, and to replicas of older formats.

use tokio_postgres::error::SqlState;

use super::*;

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_replica_of_an_older_format_can_read_no_event_and_write_nothing() {
    let postgres = OwnPostgres::start().await;
    open(&postgres.url()).await.unwrap();
    let sql = connect(&postgres.url()).await.unwrap();
    sql.batch_execute("SET search_path = mcp_outpost")
        .await
        .unwrap();
    // How formats 1 and 7 begin an append or an edit, read an event, probe, relay, take a job and count.
    for statement in [
        "SELECT position FROM head",
        "SELECT data, (SELECT erasures FROM head) FROM events",
        "UPDATE head SET position = position + 1",
        "UPDATE relay SET position = 9",
        "SELECT tenant FROM parked",
        "DELETE FROM activity",
    ] {
        let refusal = sql.batch_execute(statement).await.unwrap_err();
        assert_eq!(refusal.code(), Some(&SqlState::UNDEFINED_TABLE));
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_replica_of_an_older_format_keeps_nobody_from_leading() {
    let app = app_on(&fresh_url()).await;
    let old = open(&app.settings["store.url"]).await.unwrap();
    let _leases = (
        old.lease("leader").await.unwrap(),
        old.lease("relay").await.unwrap(),
    );
    let served = app.serve().await;
    served.until_it_leads().await;
    assert!(old.is_leased(mcp_outpost::store::LEADER).await.unwrap());
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn every_table_has_a_key_so_it_sweeps_and_erases_under_a_publication_of_all_tables() {
    let (postgres, receiver) = (OwnPostgres::start().await, Receiver::start().await);
    let sql = connect(&postgres.url()).await.unwrap();
    sql.batch_execute("CREATE PUBLICATION everything FOR ALL TABLES")
        .await
        .unwrap();
    let builder = TestApp::builder().mock().set("store.url", postgres.url());
    let app = builder.start().await;
    let without_key = "SELECT tablename::text FROM pg_tables WHERE schemaname = 'mcp_outpost' AND NOT EXISTS \
        (SELECT FROM pg_index WHERE indisprimary AND indrelid = ('mcp_outpost.' || tablename)::regclass)";
    let without_key = sql.query(without_key, &[]).await.unwrap();
    let without_key = Vec::from_iter(without_key.iter().map(|row| row.get::<_, &str>(0)));
    assert_eq!(without_key, [""; 0]);

    app.agent("alice").follow_orders(&receiver).await;
    app.publish(order("o1", 1, "USD")).await;
    app.settle().await;
    let erasure = json!({ "principal": app.principal("alice") });
    let erased = app.post("/v1/erasures", erasure).await.expect(200);
    assert_eq!(erased["subscriptions"], 1);
    app.advance(8 * 24 * HOUR);
    assert_eq!(app.sweep().await.events_trimmed, 1);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn default_privileges_open_the_store_to_no_stranger_and_doctor_fails_on_a_later_grant() {
    let postgres = OwnPostgres::start().await;
    let sql = connect(&postgres.url()).await.unwrap();
    let defaults = "CREATE ROLE anon; ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO anon; \
                    ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon, PUBLIC";
    sql.batch_execute(defaults).await.unwrap();
    let builder = TestApp::builder().mock().set("store.url", postgres.url());
    let app = builder.start().await;
    let read = sql.batch_execute("SET ROLE anon; SELECT data FROM mcp_outpost.events");
    assert_eq!(
        read.await.unwrap_err().code(),
        Some(&SqlState::INSUFFICIENT_PRIVILEGE)
    );
    assert_eq!(app.doctor_on("store").await.len(), 1);

    let grant = "GRANT SELECT ON mcp_outpost.events TO anon";
    sql.batch_execute(grant).await.unwrap();
    let found = &app.doctor_on("store").await[1];
    assert!(
        found.starts_with("failed its tables are open to anon,"),
        "{found}"
    );
}
