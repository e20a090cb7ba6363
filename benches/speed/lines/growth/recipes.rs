//! Subscriptions of one audience that differ by `ignore_case`, `negate` or `glob`, and another tenant beside them.

use serde_json::{Value, json};

use super::tenfold;
use crate::lines::Rows;
use crate::rig::agent::Question;
use crate::rig::callback::Callback;
use crate::rig::commits::{self, AUTHOR, COMMIT, PATHS, REPO};
use crate::rig::server::{Deployment, Server};
use crate::rig::{ROUNDS, Samples, Scale, millis, orders, rounds_within};

/// These two are shops.
const CROWDED: usize = 0;
const OTHER: usize = 1;
const BATCH: usize = 25;
const WAITS_PER_ROUND: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Recipe {
    IgnoreCase,
    Negate,
    Glob,
}

struct Side {
    server: Server,
    _deployment: Deployment,
    /// One for each shop.
    callbacks: [Callback; 2],
    own_micros: Samples,
    others_micros: Samples,
    others_wait: Samples,
}

pub async fn measure(scale: Scale, recipe: Recipe) -> Rows {
    let many = scale.of(5000);
    let mut sides = [
        Side::start(recipe, many).await?,
        Side::start(recipe, many / 10).await?,
    ];
    let mut published = 0;
    for _ in rounds_within(ROUNDS, 8) {
        for side in &mut sides {
            side.round(recipe, &mut published).await?;
        }
    }
    let medians = |of: fn(&Side) -> &Samples| sides.each_ref().map(|side| of(side).median());
    let work = format!("CPU per event, {many} subscriptions by {}", recipe.name());
    let own = tenfold(work, medians(|side| &side.own_micros), "µs");
    if recipe == Recipe::IgnoreCase {
        return Ok(vec![own]);
    }
    let cost = medians(|side| &side.others_micros);
    let wait = medians(|side| &side.others_wait);
    Ok(vec![
        // These may be tried one by one within their audience.
        own.target(None),
        tenfold("CPU per event of another tenant", cost, "µs"),
        tenfold("its webhook, right after an event of theirs", wait, "ms"),
    ])
}

impl Recipe {
    fn name(self) -> String {
        match self {
            Self::IgnoreCase => "ignore_case".into(),
            Self::Negate => "negate".into(),
            Self::Glob => format!("glob on {PATHS} paths"),
        }
    }

    /// Only the first selects the events.
    fn arguments(self, number: usize) -> Value {
        match (self, number) {
            (Self::IgnoreCase, 0) => json!({ "repo": REPO.to_uppercase() }),
            (Self::IgnoreCase, _) => json!({ "repo": format!("Acme/Project-{number}") }),
            (Self::Negate, 0) => json!({ "exceptAuthors": ["user_0"] }),
            (Self::Negate, _) => json!({ "exceptAuthors": [format!("user_{number}"), AUTHOR] }),
            (Self::Glob, 0) => json!({ "path": "services/**/*.rs" }),
            (Self::Glob, _) => json!({ "path": format!("**/module_{number}/*.rs") }),
        }
    }
}

impl Side {
    async fn start(recipe: Recipe, count: usize) -> anyhow::Result<Self> {
        let deployment = commits::deploy().await?;
        let server = deployment.start().await?;
        let callbacks = [Callback::start()?, Callback::start()?];
        let question = |shop: usize, number: usize| {
            let token = format!("agent_{shop}_{number}.{}", orders::shop(shop));
            let params = json!({ "name": COMMIT, "arguments": recipe.arguments(number) });
            Question::subscribe(&token, &callbacks[shop].url(), params)
        };
        let crowd = server.subscribe_each(count, |number| question(CROWDED, number));
        crowd.await?;
        server.subscribe_each(1, |_| question(OTHER, 0)).await?;
        server.process.settle().await?;
        Ok(Self {
            server,
            _deployment: deployment,
            callbacks,
            own_micros: Samples::default(),
            others_micros: Samples::default(),
            others_wait: Samples::default(),
        })
    }

    async fn round(&mut self, recipe: Recipe, published: &mut usize) -> anyhow::Result<()> {
        let (process, callbacks) = (&self.server.process, &self.callbacks);
        let mut publisher = self.server.publisher().await?;
        let mut publish = async |shop: usize, count: usize| {
            let batch = commits::batch(shop, *published..*published + count, "Fix the checkout");
            *published += count;
            publisher.publish_batch(batch).await
        };
        let mut micros_per_event = async |shop: usize| {
            let accept_and_relay = async || {
                publish(shop, BATCH).await?;
                callbacks[shop].expect(BATCH).await
            };
            anyhow::Ok(process.cpu_seconds_each(accept_and_relay).await? * 1e6 / BATCH as f64)
        };
        self.own_micros.push(micros_per_event(CROWDED).await?);
        if recipe == Recipe::IgnoreCase {
            return Ok(());
        }
        self.others_micros.push(micros_per_event(OTHER).await?);
        for _ in 0..WAITS_PER_ROUND {
            publish(CROWDED, 1).await?;
            let delivered = async {
                publish(OTHER, 1).await?;
                callbacks[OTHER].expect(1).await
            };
            self.others_wait.push(millis(delivered).await?);
            callbacks[CROWDED].expect(1).await?;
        }
        Ok(())
    }
}
