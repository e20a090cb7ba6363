//! Derived events from before their type's source, form or key changed.

use super::*;

const DIGEST: &str = "from = 'a'\ndigest = '1h'";
const DEBOUNCE: &str = "from = 'a'\ndebounce = '1h'";
const IN_TEAMS: &str = "[{ principal = 'alice', token = 'alice-token', claims = { org_id = 'acme', team = 'red' } }, \
    { principal = 'bob', token = 'bob-token', claims = { org_id = 'globex', team = 'red' } }]";
const OUTDATED: &str = r#"events_given_up_total{cause="outdated"}"#;

#[tokio::test]
async fn the_old_sources_payloads_do_not_go_to_a_new_sources_audience() {
    for rule in [DIGEST, DEBOUNCE] {
        let app = builder(&with(&[BY_ORG], rule)).start().await;
        let start = app.newest_cursor().await;
        app.publish(event(1)).await;
        app.pass(2 * HOUR).await;
        let repointed = with(&[BY_ORG], &rule.replace("'a'", "'b'"));
        app.reload_with(&repointed).await.expect(200);

        let (bob, receiver) = (app.agent("bob"), Receiver::start().await);
        assert_eq!(polled(&bob, "d", json!({}), &start).await.0, json!([]));
        let replay = json!({ "name": "d", "cursor": start });
        bob.follow_orders_with(&receiver, replay).await.result();
        app.settle_for_now().await;
        assert!(taken(&receiver).is_empty());
    }
}

#[tokio::test]
async fn a_published_type_and_a_derived_one_of_its_name_share_no_events() {
    let published = format!("audience = 'authenticated'\npayload_schema = {SCHEMA}");
    let app = builder(&with(&[BY_ORG], DEBOUNCE)).start().await;
    let (start, alice) = (app.newest_cursor().await, app.agent("alice"));
    app.publish(event(1)).await;
    app.pass(2 * HOUR).await;
    app.reload_with(&with(&[BY_ORG], &published))
        .await
        .expect(200);
    assert_eq!(polled(&alice, "d", json!({}), &start).await.0, json!([]));

    app.publish(json!({ "name": "d", "data": { "org": "acme" } }))
        .await;
    app.reload_with(&with(&[BY_ORG], DEBOUNCE))
        .await
        .expect(200);
    assert_eq!(
        polled(&alice, "d", json!({}), &start).await.0,
        json!([event(1)["data"]])
    );
}

#[tokio::test]
async fn omit_holds_through_a_change_of_form_or_key() {
    let by_secret = format!("{DIGEST}\nby = ['secret']");
    for (before, after, still_passes) in [
        (DIGEST, DEBOUNCE, 0),
        (DEBOUNCE, DIGEST, 0),
        (&by_secret, DIGEST, 1),
    ] {
        let app = builder(&with(&[BY_ORG, REDACT], before)).start().await;
        let start = app.newest_cursor().await;
        app.publish(event(1)).await;
        app.pass(2 * HOUR).await;
        app.reload_with(&with(&[BY_ORG, REDACT], after))
            .await
            .expect(200);
        let (got, has_lost) =
            polled(&app.agent("alice"), "d", json!({ "redact": true }), &start).await;
        assert!(!got.to_string().contains("hush"), "{got}");
        assert_eq!(
            (got.as_array().unwrap().len(), has_lost),
            (still_passes, still_passes == 0)
        );
    }
}

#[tokio::test]
async fn an_open_digest_outlasts_the_erasure_of_one_of_its_principals_and_a_reload() {
    let listed = "audience = 'listed'";
    let mut app = builder(&with(&[listed], DIGEST)).start().await;
    let start = app.newest_cursor().await;
    for n in 0..5 {
        let mut event = event(n);
        event["principals"] = json!([app.principal("alice"), app.principal("bob")]);
        app.publish(event).await;
    }
    app.derived().await;
    app.erase(json!({ "principal": app.principal("bob") }))
        .await;
    app.restart().await;
    let longer = with(&[listed], &DIGEST.replace("1h", "2h"));
    app.reload_with(&longer).await.expect(200);
    app.pass(3 * HOUR).await;

    let (got, _) = polled(&app.agent("alice"), "d", json!({}), &start).await;
    assert_eq!(
        (got.as_array().unwrap().len(), &got[0]["count"]),
        (1, &json!(5))
    );
    assert_eq!(
        polled(&app.agent("bob"), "d", json!({}), &start).await.0,
        json!([])
    );
}

#[tokio::test]
async fn an_erased_principal_does_not_get_its_events_back_in_a_later_digest() {
    let app = builder(&with(&["audience = 'listed'"], DIGEST))
        .start()
        .await;
    let start = app.newest_cursor().await;
    for n in 0..2 {
        let mut event = event(n);
        event["principals"] = json!([app.principal("alice"), app.principal("bob")]);
        app.publish(event).await;
        app.derived().await;
        if n == 0 {
            app.erase(json!({ "principal": app.principal("bob") }))
                .await;
        }
    }
    app.pass(2 * HOUR).await;
    let summary = |n| json!({ "count": 1, "events": [event(n)["data"]] });
    let got = async |name| polled(&app.agent(name), "d", json!({}), &start).await.0;
    assert_eq!(got("bob").await, json!([summary(1)]));
    assert_eq!(got("alice").await, json!([summary(0), summary(1)]));
}

#[tokio::test]
async fn the_loss_of_an_old_sources_events_is_counted_for_the_audience_that_they_had() {
    for audience in [
        "'listed'",
        "'authenticated'",
        "{ field = 'note', claim = 'org_id' }",
    ] {
        let audience = format!("audience = {audience}");
        let app = builder(&catalog(BY_ORG, &audience, DEBOUNCE))
            .mock()
            .start()
            .await;
        let (start, receivers) = (
            app.newest_cursor().await,
            [Receiver::start().await, Receiver::start().await],
        );
        for (name, receiver) in ["alice", "bob"].into_iter().zip(&receivers) {
            app.agent(name).subscribe("d", json!({}), receiver).await;
        }
        app.fault(Fault::Outage);
        app.publish(event(1)).await;
        app.pass(2 * HOUR).await;
        // Enough for a search to go by the index.
        app.publish_all(
            (2..600).map(|n| json!({ "name": "a", "data": { "org": "nobody's", "n": n } })),
        )
        .await;
        app.indexed().await;
        let repointed = catalog(BY_ORG, &audience, &DEBOUNCE.replace("'a'", "'b'"));
        app.reload_with(&repointed).await.expect(200);
        app.heal();

        let is_told = async || !receivers[0].deliveries().is_empty();
        advance_until(&app, "a gap", is_told).await;
        app.settle_for_now().await;
        assert_eq!(receivers[0].deliveries()[0].body["type"], "gap");
        assert_eq!(
            (app.metric(OUTDATED).await, receivers[1].deliveries().len()),
            (1.0, 0)
        );
        for (name, has_lost) in [("alice", true), ("bob", false)] {
            let got = polled(&app.agent(name), "d", json!({}), &start).await;
            assert_eq!(got, (json!([]), has_lost), "{audience}");
        }
    }
}

#[tokio::test]
async fn an_outdated_event_is_no_loss_to_one_whose_arguments_rule_it_out() {
    let by_team = "arguments.team = { field = 'team' }";
    let declared = |rule: &str| with(&[BY_ORG, by_team], &format!("{rule}\nby = ['team']"));
    let app = builder(&declared(DEBOUNCE)).start().await;
    let start = app.newest_cursor().await;
    app.publish(event(1)).await;
    app.pass(2 * HOUR).await;
    app.reload_with(&declared(DIGEST)).await.expect(200);
    for (team, has_lost) in [("red", true), ("blue", false)] {
        let got = polled(&app.agent("alice"), "d", json!({ "team": team }), &start).await;
        assert_eq!(got, (json!([]), has_lost), "{team}");
    }
}

/// Where a digest waits when the audience gains a field.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Waits {
    InItsLane,
    Parked,
    Missed,
    AcrossARestart,
}

#[tokio::test]
async fn digests_that_wait_when_the_audience_gains_a_field_are_counted_and_told_of() {
    use Waits::*;
    for waits in [InItsLane, Parked, Missed, AcrossARestart] {
        let builder = builder(&with(&[BY_ORG], DIGEST))
            .mock()
            .set("auth.tokens", IN_TEAMS);
        let mut app = builder.start().await;
        let (receiver, other) = (Receiver::start().await, Receiver::start().await);
        app.agent("alice")
            .subscribe("d", json!({}), &receiver)
            .await;
        app.agent("bob").subscribe("d", json!({}), &other).await;
        match waits {
            InItsLane | AcrossARestart => app.fault(Fault::Outage),
            Parked => app.fault(Rule::new(Fault::Status(422)).on("POST", "/publish")),
            Missed => receiver.answer_always(503),
        }
        for n in 0..2 {
            app.publish(event(n)).await;
            app.pass(2 * HOUR).await;
        }
        match waits {
            Parked => {
                eventually("two parked", async || {
                    app.metric("publishes_parked").await == 2.0
                })
                .await
            }
            Missed => until_missed(&app, 2).await,
            InItsLane | AcrossARestart => {}
        }

        let tightened = with(&[BY_ORG_AND_TEAM], DIGEST);
        if waits == AcrossARestart {
            app.write_catalog(&tightened);
            app.restart().await;
        } else {
            app.reload_with(&tightened).await.expect(200);
        }
        app.heal();
        receiver.answer_always(200);
        let is_told = async || {
            let mut all = receiver.deliveries().into_iter();
            all.any(|one| one.body["type"] == "gap") && app.metric(OUTDATED).await >= 2.0
        };
        advance_until(&app, &format!("a gap, where it waits {waits:?}"), is_told).await;
        app.settle_for_now().await;
        assert_eq!(app.metric(OUTDATED).await, 2.0, "{waits:?}");
        assert!(taken(&receiver).is_empty() && other.deliveries().is_empty());
    }
}
