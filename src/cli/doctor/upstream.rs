//! The checks of `server.upstream`. They ask for a handshake and for metadata, and call no tool.

use anyhow::Context;
use axum::http::header::{ACCEPT, AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use serde::Deserialize;
use serde_json::json;
use url::{Position, Url};

use super::finding::{Finding, Status};
use crate::config::{OneOrMore, Settings};
use crate::http::{self, bearer_token_in, challenge_parameter};
use crate::mcp::METADATA_PATH;
use crate::protocol::ids;
use crate::subscriber::{Client, ClientError};

const METADATA_BYTES: usize = 1024 * 1024;

struct Upstream<'a> {
    url: &'a Url,
    settings: &'a Settings,
    http: reqwest::Client,
}

enum Handshake {
    Answered,
    /// With 401 or 403, and this `WWW-Authenticate`.
    Refused(String),
}

#[derive(Deserialize)]
struct ResourceMetadata {
    resource: String,
    authorization_servers: Option<Vec<String>>,
    scopes_supported: Option<Vec<String>>,
}

pub async fn examine(settings: &Settings) -> anyhow::Result<Vec<Finding>> {
    let Some(upstream) = Upstream::new(settings)? else {
        return Ok(Vec::new());
    };
    let made_up = HeaderValue::try_from(format!("Bearer {}", ids::random()))?;
    let mut findings = match upstream.shake_hands(None).await {
        Err(error) => return Ok(vec![unusable(&error)]),
        Ok(Handshake::Answered) => vec![upstream.is_open("with no token")],
        Ok(Handshake::Refused(challenge)) => {
            let guard = match upstream.shake_hands(Some(&made_up)).await {
                Ok(Handshake::Answered) => upstream.is_open("with a made-up token"),
                _ => Status::Ok.of(
                    "upstream",
                    "it refuses a caller with no token or a made-up one. `doctor --token` tries a real one",
                ),
            };
            Vec::from_iter([guard].into_iter().chain(upstream.challenge(&challenge)))
        }
    };
    findings.extend(upstream.metadata().await);
    Ok(findings)
}

/// A client sends one token to both servers.
pub async fn with_token(
    settings: &Settings,
    authorization: &HeaderValue,
) -> anyhow::Result<Option<Finding>> {
    let Some(upstream) = Upstream::new(settings)? else {
        return Ok(None);
    };
    Ok(Some(
        match upstream.shake_hands(Some(authorization)).await {
            Ok(Handshake::Answered) => {
                Status::Ok.of("upstream", "it speaks MCP, and takes this token")
            }
            Ok(Handshake::Refused(challenge)) => Status::Failed
                .of("upstream", format!("it refuses this token. {challenge}"))
                .remedy("Give auth.oauth the upstream's issuer and audience"),
            Err(error) => unusable(&error),
        },
    ))
}

fn unusable(error: &anyhow::Error) -> Finding {
    Status::Failed
        .of("upstream", format!("{error:#}"))
        .remedy("Set server.upstream to the final URL of a running MCP server, with its path")
}

impl<'a> Upstream<'a> {
    fn new(settings: &'a Settings) -> anyhow::Result<Option<Self>> {
        let Some(url) = &settings.server.upstream else {
            return Ok(None);
        };
        // As a request through the proxy has them. Some servers build their own URL from these.
        let mut forwarded = HeaderMap::new();
        if let Some(public) = &settings.server.public_url {
            let host = &public[Position::BeforeHost..Position::AfterPort];
            forwarded.insert("x-forwarded-host", host.try_into()?);
            forwarded.insert("x-forwarded-proto", public.scheme().try_into()?);
        }
        let http = http::client_for(url)
            .redirect(reqwest::redirect::Policy::none())
            .timeout(settings.limits.request_timeout)
            .default_headers(forwarded)
            .build()?;
        Ok(Some(Self {
            url,
            settings,
            http,
        }))
    }

    async fn shake_hands(&self, authorization: Option<&HeaderValue>) -> anyhow::Result<Handshake> {
        // The subscriber below keeps neither a refusal's status nor its challenge.
        let client = json!({ "name": "mcp-outpost", "version": env!("CARGO_PKG_VERSION") });
        let params =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        let request = (self.http.post(self.url.clone()))
            .header(ACCEPT, "application/json, text/event-stream")
            .headers(HeaderMap::from_iter(
                authorization.map(|value| (AUTHORIZATION, value.clone())),
            ))
            .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params }));
        let response = request.send().await.map_err(reqwest::Error::without_url);
        let response = response.context("it cannot be reached")?;
        if let StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN = response.status() {
            let challenge = response.headers().get(WWW_AUTHENTICATE);
            let challenge = challenge.and_then(|value| value.to_str().ok());
            return Ok(Handshake::Refused(challenge.unwrap_or_default().into()));
        }
        let token = authorization.and_then(bearer_token_in).map(String::from);
        let connecting = Client::connect(self.url.clone(), token);
        let connected = tokio::time::timeout(self.settings.limits.request_timeout, connecting);
        match connected.await.context("it does not answer in time")? {
            Ok(_) | Err(ClientError::NoEvents(_)) => Ok(Handshake::Answered),
            Err(ClientError::Unauthorized) => Ok(Handshake::Refused(String::new())),
            Err(error) => Err(error).context("it does not answer as an MCP server"),
        }
    }

    fn is_open(&self, how: &str) -> Finding {
        let auth = &self.settings.auth;
        let has_sign_in =
            auth.oauth.is_some() || auth.authenticate_url.is_some() || !auth.tokens.is_empty();
        let detail = format!("it speaks MCP, and answers a caller {how}");
        if auth.anonymous || !has_sign_in {
            return Status::Ok.of("upstream", detail);
        }
        Status::Failed
            .of(
                "upstream",
                format!(
                    "{detail}. Our sign-in guards only events, so a stranger reaches it through us"
                ),
            )
            .remedy("Have it check tokens. If it is meant for anyone, set auth.anonymous = true")
    }

    /// Clients follow it, and could not reach the upstream's own address.
    fn challenge(&self, challenge: &str) -> Option<Finding> {
        let public = self.settings.server.public_url.as_ref()?;
        let (_, link) = challenge_parameter(challenge, "resource_metadata")?;
        let is_ours = Url::parse(link).is_ok_and(|link| link.origin() == public.origin());
        (!is_ours).then(|| {
            let detail = format!("its 401 sends clients to {link}, and not to us");
            Status::Failed
                .of("upstream's metadata", detail)
                .remedy(format!("Tell the upstream that its URL is {public}"))
        })
    }

    async fn metadata(&self) -> Vec<Finding> {
        let check = "upstream's metadata";
        let Settings { server, auth, .. } = self.settings;
        let Some(theirs) = self.fetch_metadata().await else {
            let detail = match auth.oauth {
                Some(_) => "it has none, so clients get ours",
                None => "it has none",
            };
            return vec![Status::Ok.of(check, detail)];
        };
        let mut findings = Vec::from_iter(self.resource(&theirs.resource));
        let Some(oauth) = &auth.oauth else {
            return findings;
        };
        let servers = theirs.authorization_servers.unwrap_or_default();
        let trusted = oauth.authorization_servers();
        let is_trusted = |server: &String| trusted.iter().any(|one| is_same_url(one, server));
        // Clients take the first.
        if !servers.first().is_some_and(is_trusted) {
            let detail = format!(
                "it sends clients to {}, and we take the tokens of {}",
                json!(servers),
                json!(trusted)
            );
            let remedy = "Give auth.oauth the upstream's issuer";
            findings.push(Status::Failed.of(check, detail).remedy(remedy));
        }
        if findings.is_empty() {
            let resource = server.resource.as_deref().unwrap_or_default();
            findings.push(Status::Ok.of(check, format!("it fits {resource} and our issuer")));
        }
        let mut added = oauth.scopes.clone();
        added.retain(|ours| {
            !theirs
                .scopes_supported
                .iter()
                .flatten()
                .any(|one| one == ours)
        });
        if !added.is_empty() {
            let detail = format!("we add {} to those that it advertises", json!(added));
            findings.push(Status::Ok.of("upstream's scopes", detail));
        }
        findings
    }

    /// Clients refuse a resource that does not cover our URL, and ask for a token for the one that it names.
    fn resource(&self, resource: &str) -> Option<Finding> {
        let Settings { server, auth, .. } = self.settings;
        let public = server.public_url.as_ref()?.as_str();
        let covers_us = public.starts_with(&format!("{}/", resource.trim_end_matches('/')));
        let is_accepted = auth.oauth.as_ref().is_none_or(|oauth| {
            let mut audiences = oauth.audience.iter().flat_map(|OneOrMore(all)| all);
            audiences.any(|one| one == resource || Url::parse(one).is_err())
        });
        if is_same_url(resource, public) || (covers_us && is_accepted) {
            return None;
        }
        let detail = format!("its resource is {resource:?}, and server.public_url is {public}");
        let remedy = match covers_us {
            true => format!("Add {resource:?} to auth.oauth.audience"),
            false => format!("Tell the upstream that its URL is {public}"),
        };
        Some(
            Status::Failed
                .of("upstream's metadata", detail)
                .remedy(remedy),
        )
    }

    /// From the two paths that clients try.
    async fn fetch_metadata(&self) -> Option<ResourceMetadata> {
        let public = self.settings.server.public_url.as_ref();
        for path in [public.map_or("/mcp", Url::path).trim_end_matches('/'), ""] {
            let url = self.url.join(&format!("{METADATA_PATH}{path}")).ok()?;
            let response = self.http.get(url).send().await.ok()?;
            if response.status().is_success()
                && let Ok(metadata) = http::read_json(response, METADATA_BYTES).await
            {
                return Some(metadata);
            }
        }
        None
    }
}

fn is_same_url(one: &str, other: &str) -> bool {
    one.trim_end_matches('/') == other.trim_end_matches('/')
}
