//! What `/metrics` shows. Every label comes from a closed set, the catalog or the settings.

#[cfg(target_os = "linux")]
mod process;
mod requests;

use std::ops::AddAssign;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::{Metric, Registry};

pub use requests::{Answer, Calls, Requests};

type Labels<const N: usize, Value = &'static str> = [(&'static str, Value); N];

/// What the console's chart counts.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Activity {
    /// Written to the log, derived ones too.
    pub events: usize,
    /// Webhooks that their callbacks accepted.
    pub deliveries: usize,
    /// Attempts that failed.
    pub failures: usize,
    /// To Outpost.
    pub requests: usize,
}

pub struct Metrics {
    registry: Registry,
    /// Since it was last taken to be stored.
    pub activity: Mutex<Activity>,
    pub requests: Requests,
    deliveries: Family<Labels<1>, Counter>,
    accepted: Family<Labels<1, String>, Counter>,
    refused: Family<Labels<2, String>, Counter>,
    warned: Family<Labels<1, String>, Counter>,
    derived: Family<Labels<1, String>, Counter>,
    source_events: Family<Labels<2, String>, Counter>,
    outbox_up: Family<Labels<1, String>, Gauge>,
    outbox_oldest_row_seconds: Family<Labels<1, String>, Gauge>,
    outbox_refused_rows: Family<Labels<1, String>, Gauge>,
    pub duplicates: Counter,
    pub handed_over: Counter,
    given_up: Family<Labels<1>, Counter>,
    pub dropped_by_lapse: Counter,
    pub sweeps_failed: Counter,
    pub streams: Gauge,
    pub leader: Gauge,
    outpost_latency: Family<Labels<1>, Histogram>,
    outpost_errors: Family<Labels<2>, Counter>,
    // These are read from the store at each scrape, so every replica shows the same.
    pub store_up: Gauge,
    pub store_writable: Gauge,
    pub outpost_up: Gauge,
    pub parked: Gauge,
    pub unconfirmed: Gauge,
    pub failing: Gauge,
    pub missed: Gauge,
    lanes_behind: Family<Labels<1>, Gauge>,
    pub lane_lag_seconds: Gauge,
    pub relay_lag_events: Gauge,
    pub relay_lag_seconds: Gauge,
    pub derive_lag_events: Gauge,
    pub subscriptions: Gauge,
    pub suspended: Gauge,
}

impl AddAssign for Activity {
    fn add_assign(&mut self, more: Self) {
        self.events += more.events;
        self.deliveries += more.deliveries;
        self.failures += more.failures;
        self.requests += more.requests;
    }
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::default();
        #[cfg(target_os = "linux")]
        registry.register_collector(Box::new(process::ProcessCollector));
        let r = registry.sub_registry_with_prefix("mcp_outpost");
        let build = [("version", crate::VERSION), ("commit", crate::COMMIT)];
        r.register(
            "build",
            "The program's version and commit",
            Info::new(build),
        );
        let outpost_latency: Family<_, _> =
            Family::new_with_constructor(requests::latency_histogram);
        r.register(
            "outpost_request_seconds",
            "How long Outpost took to answer",
            outpost_latency.clone(),
        );
        Self {
            requests: Requests::new(r),
            deliveries: add(r, "deliveries", "Webhooks of events whose outcome is known"),
            accepted: add(r, "events_accepted", "Events written to the log"),
            refused: add(r, "events_refused", "Publishes that were refused"),
            warned: add(
                r,
                "events_warned",
                "Events that were accepted though they do not fit their schema",
            ),
            derived: add(
                r,
                "events_derived",
                "Events of derived types written to the log",
            ),
            source_events: add(r, "source_events", "What became of each webhook and row"),
            outbox_up: add(
                r,
                "outbox_up",
                "Whether the last pass over an outbox worked",
            ),
            outbox_oldest_row_seconds: add(
                r,
                "outbox_oldest_row_seconds",
                "The age of the oldest row that waited in an outbox, at the last look",
            ),
            outbox_refused_rows: add(
                r,
                "outbox_refused_rows",
                "Rows that stay in an outbox because they were refused",
            ),
            duplicates: add(
                r,
                "events_duplicate",
                "Publishes of an event that the log already had",
            ),
            handed_over: add(
                r,
                "publishes_handed_over",
                "Publishes that Outpost took for delivery",
            ),
            given_up: add(
                r,
                "events_given_up",
                "Events that a subscription was owed and will not get",
            ),
            dropped_by_lapse: add(
                r,
                "events_dropped_by_lapse",
                "Events that still waited for a subscription when its grant ran out",
            ),
            unconfirmed: add(
                r,
                "deliveries_unconfirmed",
                "Deliveries that Outpost took, and has logged no attempt of",
            ),
            failing: add(
                r,
                "deliveries_failing",
                "Deliveries that have failed, and have retries left",
            ),
            missed: add(
                r,
                "deliveries_missed",
                "Deliveries that wait for their callback to come back",
            ),
            lanes_behind: add(r, "lanes_behind", "Lanes that go at their own pace"),
            lane_lag_seconds: add(
                r,
                "lane_lag_seconds",
                "The age of the oldest event that one of them has yet to read",
            ),
            sweeps_failed: add(
                r,
                "sweeps_failed",
                "Sweeps that left some of their work undone",
            ),
            streams: add(r, "streams", "Open streams"),
            leader: add(r, "leader", "Whether this replica relays and sweeps"),
            outpost_errors: add(
                r,
                "outpost_errors",
                "Requests to Outpost that did not succeed",
            ),
            store_up: add(
                r,
                "store_up",
                "Whether the store could be read for this scrape",
            ),
            store_writable: add(
                r,
                "store_writable",
                "Whether the store took a write for this scrape",
            ),
            outpost_up: add(
                r,
                "outpost_up",
                "Whether the leader has lately found that Outpost answers and takes our key",
            ),
            parked: add(
                r,
                "publishes_parked",
                "Publishes that failed for a reason of their own, and wait",
            ),
            relay_lag_events: add(
                r,
                "relay_lag_events",
                "Events that the relay has yet to hand over",
            ),
            relay_lag_seconds: add(r, "relay_lag_seconds", "The age of the oldest of them"),
            derive_lag_events: add(
                r,
                "derive_lag_events",
                "Events that the slowest derived type has yet to read",
            ),
            subscriptions: add(r, "subscriptions", "Live webhook subscriptions"),
            suspended: add(
                r,
                "subscriptions_suspended",
                "Live subscriptions whose destinations Outpost has lost or disabled",
            ),
            activity: Mutex::default(),
            outpost_latency,
            registry,
        }
    }
}

impl Metrics {
    pub fn accepted(&self, event_name: String) {
        self.activity.lock().events += 1;
        self.accepted.get_or_create(&[("event", event_name)]).inc();
    }

    /// The name is empty where the catalog has no such type.
    pub fn refused(&self, event_name: &str, cause: &str) {
        let labels = [("event", event_name.into()), ("cause", cause.into())];
        self.refused.get_or_create(&labels).inc();
    }

    pub fn warned(&self, event_name: &str) {
        self.warned
            .get_or_create(&[("event", event_name.into())])
            .inc();
    }

    pub fn derived(&self, event_name: &str, events: usize) {
        self.activity.lock().events += events;
        self.derived
            .get_or_create(&[("event", event_name.into())])
            .inc_by(events as u64);
    }

    pub fn source_events(&self, source: &str, outcome: &str) -> Counter {
        let labels = [("source", source.into()), ("outcome", outcome.into())];
        self.source_events.get_or_create(&labels).clone()
    }

    pub fn outbox_up(&self, source: &str) -> Gauge {
        let labels = [("source", source.into())];
        self.outbox_up.get_or_create(&labels).clone()
    }

    pub fn outbox_oldest_row_seconds(&self, source: &str) -> Gauge {
        let labels = [("source", source.into())];
        self.outbox_oldest_row_seconds
            .get_or_create(&labels)
            .clone()
    }

    pub fn outbox_refused_rows(&self, source: &str) -> Gauge {
        let labels = [("source", source.into())];
        self.outbox_refused_rows.get_or_create(&labels).clone()
    }

    pub fn given_up(&self, cause: &'static str, events: usize) {
        self.given_up
            .get_or_create(&[("cause", cause)])
            .inc_by(events as u64);
    }

    pub fn deliveries(&self, outcome: &'static str, count: usize) {
        (self.deliveries.get_or_create(&[("outcome", outcome)])).inc_by(count as u64);
    }

    pub fn lanes_behind(&self, reason: &'static str, lanes: usize) {
        self.lanes_behind
            .get_or_create(&[("reason", reason)])
            .set(lanes as i64);
    }

    /// These two make a series exist before its first count, which an alert would otherwise miss.
    pub fn expect_events(&self, event_name: &str, causes: &[&str]) {
        let event = ("event", event_name.to_owned());
        for &cause in causes {
            drop(
                self.refused
                    .get_or_create(&[event.clone(), ("cause", cause.into())]),
            );
        }
        if !event_name.is_empty() {
            let labels = [event];
            drop(self.warned.get_or_create(&labels));
            drop(self.accepted.get_or_create(&labels));
        }
    }

    pub fn expect_outpost_errors(&self, operation: &'static str, kinds: &[&'static str]) {
        for kind in kinds {
            drop(
                self.outpost_errors
                    .get_or_create(&[("operation", operation), ("kind", kind)]),
            );
        }
    }

    pub fn outpost_request(
        &self,
        operation: &'static str,
        took: Duration,
        failure: Option<&'static str>,
    ) {
        self.activity.lock().requests += 1;
        self.outpost_latency
            .get_or_create(&[("operation", operation)])
            .observe(took.as_secs_f64());
        if let Some(kind) = failure {
            self.outpost_errors
                .get_or_create(&[("operation", operation), ("kind", kind)])
                .inc();
        }
    }

    #[expect(clippy::expect_used)]
    pub fn render(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("writing to a String cannot fail");
        text
    }
}
