//! Connections, and what happens to a request before and after its route: faults and the request log.

use std::{io, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Body,
    extract::Request,
    http::{StatusCode, header::RETRY_AFTER},
    response::{IntoResponse, Response},
};
use http_body_util::BodyExt;
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use serde_json::json;
use tokio::{net::TcpListener, time::sleep};

use crate::{
    Fault, LoggedRequest,
    api::{self, ApiError, RouteFault},
    project::Project,
};

const MAX_BODY_BYTES: usize = 1 << 20;
/// Outpost reads no further than this into any request but a publish, and then finds the JSON invalid.
const CUT_AT_BYTES: usize = 10 << 10;
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

pub async fn accept(server: Server, listener: TcpListener) {
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(ACCEPT_BACKOFF).await;
                continue;
            }
        };
        stream.set_nodelay(true).ok();
        let shared = server.clone();
        let service = service_fn(move |request| shared.clone().receive(request));
        let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
        server.project.tasks.spawn(connection);
    }
}

#[derive(Clone)]
pub struct Server {
    project: Arc<Project>,
    routes: TowerToHyperService<Router>,
}

impl Server {
    pub fn new(project: Arc<Project>) -> Self {
        Self {
            routes: TowerToHyperService::new(api::routes(project.clone())),
            project,
        }
    }

    async fn receive(self, request: Request<Incoming>) -> io::Result<Response> {
        let request = read_whole(request).await.map_err(io::Error::other)?;
        self.answer(request).await
    }

    /// An error closes the connection without an answer.
    pub async fn answer(self, mut request: Request<Vec<u8>>) -> io::Result<Response> {
        let full_path = request.uri().path();
        let path = full_path
            .strip_prefix(api::BASE)
            .unwrap_or(full_path)
            .to_owned();
        if path.starts_with(api::CONTROL) {
            return Ok(self.route(request).await);
        }
        let method = request.method().to_string();
        let fault = self
            .project
            .faults
            .lock()
            .fault_for(&method, &path, request.body());
        if api::is_publish(&method, &path) {
            self.project.requests.count_publish();
        } else {
            request.body_mut().truncate(CUT_AT_BYTES);
        }

        let project = self.project.clone();
        let answer = async move {
            let response = self.suffer(fault, request, &path).await;
            let status = response
                .as_ref()
                .map_or(0, |response| response.status().as_u16());
            self.project.requests.record(LoggedRequest {
                method,
                path,
                status,
            });
            response
        };
        let response = match fault {
            // In a task of its own, it goes on after the client has given up.
            Some(Fault::Slow { .. } | Fault::Held) => project.tasks.spawn(answer).await?.flatten(),
            _ => answer.await,
        };
        response.ok_or_else(|| io::ErrorKind::ConnectionAborted.into())
    }

    async fn suffer(
        &self,
        fault: Option<Fault>,
        mut request: Request<Vec<u8>>,
        path: &str,
    ) -> Option<Response> {
        let mut left_to_route = RouteFault::default();
        match fault {
            Some(Fault::Outage) => return None,
            Some(Fault::Status(status)) => {
                let status =
                    StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
                return Some(ApiError::Status(status).into_response());
            }
            Some(Fault::RateLimited { retry_after_secs }) => {
                let body = Json(json!({"error": "rate limit exceeded"}));
                let headers = [(RETRY_AFTER, retry_after_secs)];
                return Some((StatusCode::TOO_MANY_REQUESTS, headers, body).into_response());
            }
            Some(Fault::Slow { millis }) if api::stalls_midway(request.method().as_str(), path) => {
                left_to_route.stall = Some(Duration::from_millis(millis));
            }
            Some(Fault::Slow { millis }) => sleep(Duration::from_millis(millis)).await,
            Some(Fault::Held) => {
                let released = self.project.faults.lock().hold();
                released.await;
            }
            Some(Fault::NoMatch) => left_to_route.no_match = true,
            Some(Fault::NeverAttempted) => left_to_route.never_attempted = true,
            Some(Fault::LostReply) | None => {}
        }
        request.extensions_mut().insert(left_to_route);
        let response = self.route(request).await;
        (fault != Some(Fault::LostReply)).then_some(response)
    }

    async fn route(&self, request: Request<Vec<u8>>) -> Response {
        if request.body().len() > MAX_BODY_BYTES {
            return ApiError::Status(StatusCode::PAYLOAD_TOO_LARGE).into_response();
        }
        let Ok(response) = self.routes.call(request.map(Body::from)).await;
        response
    }
}

/// Keeps little more than the limit of a body that is too large. It is still read to its end, or the client would see a reset and no 413.
async fn read_whole(request: Request<Incoming>) -> hyper::Result<Request<Vec<u8>>> {
    let (head, mut body) = request.into_parts();
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        if let Some(data) = frame?.data_ref()
            && bytes.len() <= MAX_BODY_BYTES
        {
            bytes.extend_from_slice(data);
        }
    }
    Ok(Request::from_parts(head, bytes))
}
