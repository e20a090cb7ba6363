//! Spans for OpenTelemetry. They are `tracing`'s, so they hold what log lines may and nothing more.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{TraceContextExt, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::{Span, Subscriber};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::Layer;
use tracing_subscriber::registry::LookupSpan;

use crate::protocol::TraceParent;

/// Of the spans that log lines do not show. Without an exporter they are never made.
pub const TARGET: &str = "traces";
const SERVICE: &str = "mcp-outpost";

static IS_ON: AtomicBool = AtomicBool::new(false);

pub struct Exporter(SdkTracerProvider);

impl Exporter {
    /// `None` unless the standard variables ask for traces.
    pub fn from_environment() -> anyhow::Result<Option<Self>> {
        let is_wanted = match variable("OTEL_TRACES_EXPORTER") {
            Some(exporters) => exporters.split(',').any(|one| one.trim() == "otlp"),
            None => otlp_variable("ENDPOINT").is_some(),
        };
        if !is_wanted || variable("OTEL_SDK_DISABLED").is_some_and(|value| value == "true") {
            return Ok(None);
        }
        anyhow::ensure!(
            otlp_variable("PROTOCOL").is_none_or(|protocol| protocol == "http/protobuf"),
            "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf"
        );
        let mut resource =
            Resource::builder().with_attribute(KeyValue::new("service.version", crate::VERSION));
        let attributes = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
        if variable("OTEL_SERVICE_NAME").is_none() && !attributes.contains("service.name") {
            resource = resource.with_service_name(SERVICE);
        }
        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(SpanExporter::builder().with_http().build()?)
            .with_resource(resource.build());
        Ok(Some(Self(provider.build())))
    }

    pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(&self) -> impl Layer<S> + use<S> {
        IS_ON.store(true, Ordering::Relaxed);
        tracing_opentelemetry::layer()
            .with_tracer(self.0.tracer(SERVICE))
            .with_location(false)
            .with_threads(false)
            .with_target(false)
            .with_tracked_inactivity(false)
    }

    /// Sends the spans that still wait.
    pub async fn shut_down(self) {
        tokio::task::spawn_blocking(move || self.0.shutdown())
            .await
            .ok();
    }
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?.trim().to_lowercase();
    (!value.is_empty()).then_some(value)
}

fn otlp_variable(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// For a request that we answer.
pub fn serving(name: &str, parent: Option<&TraceParent>) -> Span {
    under(
        parent,
        tracing::info_span!(target: TARGET, "serve", otel.name = name, otel.kind = "server"),
    )
}

/// For a request that publishes. Also gives the trace that its events are kept with: the publisher's, or else the span's.
pub fn publishing(name: &str, given: Option<TraceParent>) -> (Span, Option<TraceParent>) {
    let span = serving(name, given.as_ref());
    let kept = given.or_else(|| span.in_scope(current));
    (span, kept)
}

/// For a request that we make. One that is part of nothing, such as a health check, has none.
pub fn calling(peer: &str, operation: &str) -> Span {
    if !is_on() || Span::current().is_none() {
        return Span::none();
    }
    tracing::info_span!(target: TARGET, "call", otel.name = format!("{peer} {operation}"), otel.kind = "client")
}

/// `span` must not have been entered.
pub fn under(parent: Option<&TraceParent>, span: Span) -> Span {
    if let Some(parent) = parent.filter(|_| is_on()) {
        span.set_parent(context_of(parent)).ok();
    }
    span
}

/// Ties the current span to the traces of the events that it hands out.
pub fn link<'a>(traces: impl IntoIterator<Item = &'a TraceParent>) {
    if is_on() {
        let span = Span::current();
        for trace in traces {
            span.add_link(context_of(trace).span().span_context().clone());
        }
    }
}

pub fn mark_failed(span: &Span, cause: &'static str) {
    span.set_status(opentelemetry::trace::Status::error(cause));
}

/// That of the current span, for an event or a request that continues it.
pub fn current() -> Option<TraceParent> {
    let context = is_on().then(|| Span::current().context())?;
    let mut headers = HashMap::new();
    TraceContextPropagator::new().inject_context(&context, &mut headers);
    TraceParent::parse(headers.get(TraceParent::NAME)?)
}

/// Has the peer's spans join the current one.
pub fn continued(request: reqwest::RequestBuilder) -> reqwest::RequestBuilder {
    match current() {
        Some(parent) => request.header(TraceParent::NAME, parent.as_str()),
        None => request,
    }
}

fn is_on() -> bool {
    IS_ON.load(Ordering::Relaxed)
}

fn context_of(parent: &TraceParent) -> Context {
    let headers = HashMap::from([(TraceParent::NAME.to_owned(), parent.as_str().to_owned())]);
    TraceContextPropagator::new().extract_with_context(&Context::new(), &headers)
}
