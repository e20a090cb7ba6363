use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::{any, get};
use axum::{Extension, Router, middleware};
use futures_util::future::join;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::time::Instant;
use tracing::{Instrument, Span};

use super::events::Events;
use super::handler::{Failure, Handler};
use super::message::{Asker, Message};
use super::reply::Refusal;
use super::upstream::Upstream;
use super::{origin, refusals, sign_in, tools, transport};
use crate::auth::{AsOf, Authenticator, Caller};
use crate::config::Settings;
use crate::http::{self, Peer};
use crate::metrics::Answer;
use crate::protocol::{EventsError, RpcError, TraceParent, limits};
use crate::rate::RateLimit;
use crate::traces;

struct Endpoint {
    settings: Arc<Settings>,
    authenticator: Arc<Authenticator>,
    events: Events,
    rmcp: StreamableHttpService<Handler, NeverSessionManager>,
    subscribes: RateLimit,
    polls: RateLimit,
}

pub fn router(
    events: Events,
    authenticator: Arc<Authenticator>,
    upstream: Option<Upstream>,
) -> Router {
    let settings = events.services.settings.clone();
    let handler = Handler::new(events.services.clone(), events.feed.clone());
    // Hosts are checked in `origin`, for every route and before the token.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let endpoint = Endpoint {
        rmcp: StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config),
        subscribes: RateLimit::per_minute("subscribes", settings.limits.subscribes_per_minute),
        polls: RateLimit::per_minute("polls", settings.limits.polls_per_minute),
        settings: settings.clone(),
        events,
        authenticator,
    };
    let metadata = get(sign_in::resource_metadata).with_state(settings.clone());
    let mut router = Router::new()
        .route("/mcp", any(serve).with_state(Arc::new(endpoint)))
        .route(sign_in::METADATA_PATH, metadata.clone())
        .route(&format!("{}/", sign_in::METADATA_PATH), metadata.clone())
        .route(
            &format!("{}/{{*resource}}", sign_in::METADATA_PATH),
            metadata,
        )
        .route_layer(origin::cors());
    if let Some(upstream) = upstream.map(Arc::new) {
        router = router.route_layer(middleware::from_fn_with_state(upstream, Upstream::route));
    }
    let elsewhere = async || {
        Refusal::new(
            StatusCode::NOT_FOUND,
            RpcError::INVALID_REQUEST,
            "The MCP endpoint is /mcp",
        )
    };
    router
        .fallback(elsewhere)
        .layer(middleware::from_fn_with_state(settings, origin::check))
}

async fn serve(
    State(endpoint): State<Arc<Endpoint>>,
    Extension(Peer(peer)): Extension<Peer>,
    request: Request,
) -> Result<Response, Refusal> {
    let settings = &endpoint.settings;
    let (requests, began) = (&endpoint.events.services.metrics.requests, Instant::now());
    let (parts, body) = request.into_parts();
    let in_headers = TraceParent::in_headers(&parts.headers);
    // The request's own span must wait for its body, which may name its parent.
    let span = match settings.auth.authenticate_url {
        Some(_) => traces::serving("sign-in", in_headers.as_ref()),
        None => Span::none(),
    };
    let caller = endpoint.sign_in(&parts.headers, peer, AsOf::Known);
    let caller = caller.instrument(span).await?;
    if parts.method != axum::http::Method::POST {
        return Err(Refusal::new(
            StatusCode::METHOD_NOT_ALLOWED,
            RpcError::INVALID_REQUEST,
            "Send MCP messages by POST",
        )
        .with_header("allow", "POST"));
    }
    let body = http::read_unpacked(
        &parts.headers,
        body,
        limits::MCP_REQUEST_BYTES,
        settings.limits.request_timeout,
    )
    .await?;
    let message = Message::parse(body)?;
    let method = requests.method_name(message.method());
    let parent = message.traceparent().or(in_headers);
    let span = traces::serving(method, parent.as_ref());
    let answered = endpoint
        .answer(message, parts, caller, peer)
        .instrument(span.clone())
        .await;
    let answer = answered.as_ref().map_or_else(Refusal::answer, answer_in);
    requests.count_mcp(method, answer, began.elapsed());
    if let Answer::Unavailable = answer {
        traces::mark_failed(&span, "unavailable");
    }
    answered
}

fn answer_in(response: &Response) -> Answer {
    let noted = response.extensions().get::<Failure>();
    match noted.and_then(|Failure(answer)| answer.get()) {
        Some(&answer) => answer,
        None if response.status().is_server_error() => Answer::Unavailable,
        None if response.status().is_client_error() => Answer::Refused,
        None => Answer::Ok,
    }
}

impl Endpoint {
    async fn sign_in(
        &self,
        headers: &HeaderMap,
        peer: IpAddr,
        as_of: AsOf,
    ) -> Result<Caller, Refusal> {
        let services = &self.events.services;
        let caller = self.authenticator.authenticate(headers, peer, as_of).await;
        let caller = caller.map_err(|error| {
            refusals::note_sign_in(services, &error);
            sign_in::refusal(&self.settings, &error)
        });
        let answer = caller.as_ref().map_or_else(Refusal::answer, |_| Answer::Ok);
        services.metrics.requests.count_sign_in(answer);
        caller
    }

    async fn answer(
        &self,
        message: Message,
        mut parts: Parts,
        mut caller: Caller,
        peer: IpAddr,
    ) -> Result<Response, Refusal> {
        let settings = &self.settings;
        let signals = message.signals(&parts.headers);
        let dialect = signals.dialect(settings.server.dialect.fixed());
        caller.client = signals.client();
        transport::complete_headers(&message, &mut parts.headers, settings.server.strict)?;
        let mut asker = Asker { caller, dialect };
        let mut within_rate = self.take_turn(&message, &asker.caller);

        // Only now, since a body can take long enough for a revocation to void the sign-in.
        let is_signed_in = self.authenticator.still_vouches_for(&asker.caller);
        let ahead = async {
            within_rate.as_ref().ok()?;
            self.events.read_ahead(&message, &asker.caller).await
        };
        let (is_signed_in, mut ahead) = join(is_signed_in, ahead).await;
        if !is_signed_in {
            let caller = Box::pin(self.sign_in(&parts.headers, peer, AsOf::Stored)).await?;
            if caller.quota_key() != asker.caller.quota_key() {
                within_rate = self.take_turn(&message, &caller);
            }
            let client = std::mem::replace(&mut asker.caller, caller).client;
            (asker.caller.client, ahead) = (client, None);
        }
        if let Err(error) = within_rate {
            refusals::note(&self.events.services, &message, &asker, &error);
            return Err(Refusal::rate_limited(&error, dialect).answering(message.id()));
        }

        if Events::serves(message.method()) {
            return self
                .events
                .answer(&message, &parts.headers, &asker, ahead)
                .await;
        }
        let failure = Failure::default();
        parts.extensions.insert(asker);
        parts.extensions.insert(failure.clone());
        let lists_tools = message.method() == "tools/list";
        let mut response = Box::pin(
            self.rmcp
                .handle(Request::from_parts(parts, Body::from(message.into_bytes()))),
        )
        .await
        .map(Body::new);
        response.extensions_mut().insert(failure);
        if lists_tools {
            tools::with_security_schemes(response).await
        } else {
            Ok(response)
        }
    }

    fn take_turn(&self, message: &Message, caller: &Caller) -> Result<(), EventsError> {
        let limit = match message.method() {
            "events/subscribe" | "events/unsubscribe" => &self.subscribes,
            "events/poll" | "events/stream" | "tools/call" => &self.polls,
            _ => return Ok(()),
        };
        limit.take(&caller.quota_key())
    }
}
