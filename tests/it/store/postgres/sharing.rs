//! Work that arrives together shares its trips and its commits.

use futures_util::future::join_all;

use super::*;

const AGENTS: usize = 30;

async fn connect(url: &str) -> tokio_postgres::Client {
    let (server, schema) = url.rsplit_once("schema=").unwrap();
    let server = server.trim_end_matches(['?', '&']);
    let (client, connection) = tokio_postgres::connect(server, tokio_postgres::NoTls)
        .await
        .unwrap();
    tokio::spawn(connection);
    client
        .batch_execute(&format!("SET search_path = {schema}"))
        .await
        .unwrap();
    client
}

async fn count(client: &tokio_postgres::Client, sql: &str) -> i64 {
    client.query_one(sql, &[]).await.unwrap().get(0)
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn refreshes_at_once_share_commits_and_a_revocation_among_them_stops_only_its_own() {
    let (url, hook, receiver) = (fresh_url(), Hook::start().await, Receiver::start().await);
    hook.decide(|asked| match asked.as_str() {
        Some(header) => (200, json!({ "principal": header.strip_prefix("Bearer ") })),
        None => (200, json!({ "allow": true })),
    });
    let builder = TestApp::builder().mock().set("store.url", &url);
    let builder = builder
        .set("auth.authenticate_url", &hook.url)
        .set("auth.authorize_url", &hook.url);
    let app = builder.start().await;
    let subscribe_all = || {
        join_all((0..AGENTS).map(async |number| {
            let agent = Agent::new(app.mcp_url()).token(&format!("user{number}"));
            agent.follow_orders_with(&receiver, json!({})).await
        }))
    };
    subscribe_all()
        .await
        .into_iter()
        .for_each(|reply| drop(reply.result()));

    let (asked, other_replica) = (hook.questions().len(), open(&url).await.unwrap());
    let mut edit = other_replica.subscriptions.edit().await.unwrap();
    let revoke = async {
        eventually("all refreshes", async || {
            hook.questions().len() == asked + AGENTS
        })
        .await;
        edit.revoke(&mcp_outpost::store::Selector::of_principal("user0"), "left");
        edit.commit().await.unwrap();
    };
    let (replies, ()) = tokio::join!(subscribe_all(), revoke);
    let mut replies = replies.into_iter();
    replies.next().unwrap().error(-32012);
    replies.for_each(|reply| drop(reply.result()));
    let commits = "SELECT COUNT(DISTINCT xmin::TEXT) FROM subscriptions";
    let commits = count(&connect(&url).await, commits).await;
    assert!(commits <= AGENTS as i64 / 2, "{commits}");
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_shared_read_of_the_head_has_all_that_was_committed_before_the_call() {
    let url = fresh_url();
    let (writer, reader) = (open(&url).await.unwrap(), open(&url).await.unwrap());
    let busy = join_all((0..16).map(async |_| {
        loop {
            reader.log.head().await.unwrap();
        }
    }));
    let check = async {
        for number in 1..=100 {
            let mut edit = writer.subscriptions.edit().await.unwrap();
            edit.recheck("alice");
            edit.commit().await.unwrap();
            assert_eq!(reader.log.head().await.unwrap().revocation, number);
        }
    };
    tokio::select! { _ = busy => {} () = check => {} }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn derived_types_commit_together() {
    let (url, mut catalog) = (fresh_url(), TestApp::CATALOG.to_owned());
    for number in 0..20 {
        catalog += &format!(
            "\n[[events]]\nname = 'order.settled{number}'\ndescription = 'Quiet.'\nfrom = 'order.created'\nby = ['orderId']\ndebounce = '1m'\n"
        );
    }
    let builder = TestApp::builder().mock().set("store.url", &url);
    let (app, client) = (builder.catalog(catalog).start().await, connect(&url).await);
    app.publish(order("o1", 1, "USD")).await;
    eventually("the windows", async || {
        count(&client, "SELECT COUNT(*) FROM windows").await == 20
    })
    .await;
    app.advance(2 * MINUTE);
    eventually("their events", async || {
        count(&client, "SELECT COUNT(*) FROM events").await == 21
    })
    .await;
    let commits = "SELECT COUNT(DISTINCT xmin::TEXT) FROM events WHERE position > 1";
    assert_eq!(count(&client, commits).await, 1);
}
