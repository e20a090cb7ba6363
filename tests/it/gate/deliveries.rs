//! Deliveries that were missed before the catalog changed what they may show.

use std::collections::HashSet;

use super::*;

const HIDES_NOTHING: &str = "arguments.redact = { omit = ['meta'] }";
const HIDES_THE_SECRET: &str = "arguments.redact = { omit = ['meta', 'secret'] }";
const HIDES_MORE: &str = "arguments.redact = { omit = ['note', 'secret'] }";

/// Of one delivery, before Outpost's own retries are over.
const ATTEMPTS: usize = 4;

struct Outage {
    app: TestApp,
    /// Alice's, one in each dialect.
    receivers: [Receiver; 2],
}

impl Outage {
    /// Each receiver is down, and has had its attempts at three events.
    async fn begin(declared: &str, mode: &str) -> Self {
        let app = builder(&with(&[BY_ORG, declared], "")).set("retries.mode", mode);
        let receivers = [Receiver::start().await, Receiver::start().await];
        let outage = Self {
            app: app.start().await,
            receivers,
        };
        outage.refresh().await;
        outage
            .receivers
            .iter()
            .for_each(|one| one.answer_always(503));
        outage.app.publish_all((0..3).map(event)).await;
        if mode == "outpost" {
            for receiver in &outage.receivers {
                receiver.wait_for(3 * ATTEMPTS).await;
            }
        }
        outage.app.settle_for_now().await;
        outage
    }

    async fn refresh(&self) {
        let agents = [self.app.draft("alice"), self.app.agent("alice")];
        for (agent, receiver) in agents.iter().zip(&self.receivers) {
            agent
                .subscribe("a", json!({ "redact": true }), receiver)
                .await;
        }
    }

    async fn reload(&self, declared: &str) {
        self.app
            .reload_with(&with(&[BY_ORG, declared], ""))
            .await
            .expect(200);
    }

    /// Gives what each receiver then took, which is each event once.
    async fn end(&self) -> Vec<Received> {
        self.receivers.iter().for_each(|one| one.answer_always(200));
        self.refresh().await;
        let have_come = async || has_no_open_delivery(&self.app).await;
        advance_until(&self.app, "the missed deliveries", have_come).await;
        self.app.settle_for_now().await;
        for receiver in &self.receivers {
            let numbers = taken(receiver)
                .into_iter()
                .map(|one| one.body["data"]["n"].clone());
            assert_eq!(Vec::from_iter(numbers), [0, 1, 2]);
        }
        self.receivers.iter().flat_map(taken).collect()
    }

    fn webhook_ids(&self) -> usize {
        let all = self.receivers.iter().flat_map(Receiver::deliveries);
        HashSet::<_>::from_iter(all.map(|one| one.header("webhook-id").to_owned())).len()
    }
}

#[tokio::test]
async fn they_all_arrive_without_what_is_now_omitted_or_clipped() {
    let shares = "arguments.redact = { field = 'team', when = true, value = 'red' }";
    let clipped = format!("{shares}\nclip = {{ secret = 2 }}");
    for mode in ["outpost", "by-status"] {
        for (before, after) in [(HIDES_NOTHING, HIDES_THE_SECRET), (shares, &clipped)] {
            let outage = Outage::begin(before, mode).await;
            until_missed(&outage.app, 6).await;
            outage.reload(after).await;
            for delivery in outage.end().await {
                assert!(
                    delivery.verified && !delivery.text.contains("hush"),
                    "{delivery:?}"
                );
            }
            assert_eq!(outage.webhook_ids(), 12);
            let explained = outage
                .app
                .get("/v1/explanation?name=a&id=1")
                .await
                .expect(200);
            let fates = explained["subscriptions"].as_array().unwrap();
            assert_eq!(
                Vec::from_iter(fates.iter().map(|one| &one["outcome"])),
                ["delivered"; 2]
            );
        }
    }
}

#[tokio::test]
async fn a_restart_with_another_catalog_supersedes_failures_that_it_had_not_yet_seen() {
    let mut outage = Outage::begin(HIDES_THE_SECRET, "outpost").await;
    outage.app.write_catalog(&with(&[BY_ORG, HIDES_MORE], ""));
    outage.app.restart().await;
    until_missed(&outage.app, 6).await;
    assert!(
        outage
            .end()
            .await
            .iter()
            .all(|one| !one.text.contains("note"))
    );
}

#[tokio::test]
async fn one_whose_payload_is_the_same_keeps_its_id() {
    let mut outage = Outage::begin(HIDES_THE_SECRET, "outpost").await;
    let described = with(
        &[BY_ORG, HIDES_THE_SECRET, "description = 'New.'"],
        "from = 'a'\ndigest = '1h'",
    );
    outage.app.write_catalog(&described);
    outage.app.restart().await;
    until_missed(&outage.app, 6).await;
    outage.reload(REDACT).await;
    outage.end().await;
    assert_eq!(outage.webhook_ids(), 6);
}

#[tokio::test]
async fn a_catalog_that_goes_back_and_forth_loses_none() {
    // So that no retry of Outpost's own is still under way when the receiver returns.
    let outage = Outage::begin(HIDES_NOTHING, "by-status").await;
    until_missed(&outage.app, 6).await;
    for (declared, ids) in [(HIDES_THE_SECRET, 12), (HIDES_MORE, 18)] {
        outage.reload(declared).await;
        let are_superseded = async || {
            outage.refresh().await;
            outage.webhook_ids() == ids
        };
        advance_until(&outage.app, "each to be tried anew", are_superseded).await;
        outage.app.settle_for_now().await;
    }
    outage.reload(HIDES_THE_SECRET).await;
    for delivery in outage.end().await {
        assert!(delivery.text.contains("note") && !delivery.text.contains("hush"));
    }
}
