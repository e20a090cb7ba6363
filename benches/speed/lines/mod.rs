//! One file for each line of the benchmark. Each fails unless its work was really done.

mod accept;
mod backlog;
mod customers;
mod derived;
mod distant;
mod fan_out;
mod footprint;
mod growth;
mod latency;
mod ledger;
mod log_size;
mod matching;
mod outbox;
mod paused;
mod plain_writer;
mod polls;
mod push;
mod rare_tenant;
mod reload;
mod stream;
mod support;
mod waiting;
mod webhooks;

use futures_util::future::LocalBoxFuture;

use crate::report::Row;
use crate::rig::Scale;
use crate::rig::outpost::Access;

type Rows = anyhow::Result<Vec<Row>>;

pub struct Line {
    pub name: String,
    pub measure: LocalBoxFuture<'static, Rows>,
}

/// With lines for a real Outpost and for Postgres where the environment names them.
pub fn all(scale: Scale) -> Vec<Line> {
    let variable = |name| std::env::var(format!("MCP_OUTPOST_TEST_{name}")).ok();
    let mut stores = vec![("sqlite", None)];
    stores.extend(variable("POSTGRES_URL").map(|url| ("postgres", Some(url))));
    let mut outposts = vec![("mock", None)];
    if let Some((url, key)) = variable("OUTPOST_URL").zip(variable("OUTPOST_KEY")) {
        outposts.push(("real", Some(Access(url, key))));
    }

    let mut lines = Vec::new();
    for (store, postgres) in &stores {
        let measure = accept::measure(scale, postgres.clone());
        lines.push(line(format!("accept/{store}"), measure));
        let measure = waiting::measure(scale, postgres.clone());
        lines.push(line(format!("waiting/{store}"), measure));
        let measure = rare_tenant::measure(scale, postgres.clone());
        lines.push(line(format!("rare-tenant/{store}"), measure));
        let measure = derived::open_keys(scale, postgres.clone());
        lines.push(line(format!("derived/keys/{store}"), measure));
        let measure = derived::accepting(scale, postgres.clone());
        lines.push(line(format!("derived/intake/{store}"), measure));
        let measure = derived::lateness(scale, postgres.clone());
        lines.push(line(format!("derived/lateness/{store}"), measure));
        let measure = reload::measure(scale, postgres.clone());
        lines.push(line(format!("reload/{store}"), measure));
        let measure = webhooks::measure(scale, postgres.clone());
        lines.push(line(format!("webhooks/{store}"), measure));
        let measure = support::measure(scale, postgres.clone());
        lines.push(line(format!("support/{store}"), measure));
        let measure = polls::measure(scale, postgres.clone());
        lines.push(line(format!("polls/{store}"), measure));
        let measure = push::measure(scale, postgres.clone());
        lines.push(line(format!("push/{store}"), measure));
        let measure = customers::listing(scale, postgres.clone());
        lines.push(line(format!("customers/list/{store}"), measure));
        let measure = customers::blocked_others(scale, postgres.clone());
        lines.push(line(format!("customers/blocks/{store}"), measure));
        let measure = stream::replay(scale, postgres.clone());
        lines.push(line(format!("stream/replay/{store}"), measure));
        let measure = stream::lone_event(scale, postgres.clone());
        lines.push(line(format!("stream/lone/{store}"), measure));
    }
    if let Some(url) = variable("POSTGRES_URL") {
        for (store, postgres) in &stores {
            let measure = outbox::draining(scale, url.clone(), postgres.clone());
            lines.push(line(format!("outbox/{store}"), measure));
        }
        lines.extend(distant::all(scale, &url));
        lines.push(line("outbox/idle", outbox::idle(scale, url)));
    }
    for (outpost, real) in outposts {
        for (store, postgres) in &stores {
            let measure = backlog::measure(scale, postgres.clone(), real.clone());
            lines.push(line(format!("backlog/{store}/{outpost}"), measure));
            let measure = latency::measure(scale, postgres.clone(), real.clone());
            lines.push(line(format!("latency/{store}/{outpost}"), measure));
        }
        lines.push(line(
            format!("ledger/{outpost}"),
            ledger::measure(scale, real.clone()),
        ));
        let measure = fan_out::measure(scale, real.clone());
        lines.push(line(format!("fan-out/{outpost}"), measure));
    }
    lines.extend([
        line("matching", matching::measure(scale)),
        line("footprint", footprint::measure(scale)),
        line("paused", paused::measure(scale)),
        line("log-size", log_size::measure(scale)),
    ]);
    lines.extend(growth::all(scale, &stores));
    lines
}

fn line(name: impl Into<String>, measure: impl Future<Output = Rows> + 'static) -> Line {
    Line {
        name: name.into(),
        measure: Box::pin(measure),
    }
}
