//! Trying a self-hosted Outpost out on a throwaway tenant, since no route tells how it is set.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, bail};
use axum::Router;
use axum::http::HeaderMap;
use bytes::Bytes;
use serde_json::json;
use standardwebhooks::Webhook;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use url::Url;

use super::{Body, Created, Credentials, DestinationSpec, OutpostError, Publish, Requests};
use crate::clock::Clock;
use crate::config::reachable;
use crate::protocol::{Tenant, ids};

pub const ANY_LOOPBACK_PORT: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
const NOWHERE: &str = "https://mcp-outpost.invalid/";
/// For an Outpost that takes only names which resolve to a public address.
const RESERVED_FOR_EXAMPLES: &str = "https://example.com/";
const DELIVERY_PATIENCE: Duration = Duration::from_secs(10);

pub struct Trial<'a> {
    outpost: Requests<'a>,
    /// Outside `mcp_` and `mcpanon_`, so it is nobody's.
    tenant: Tenant,
    topic: String,
    secret: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signing {
    Standard,
    Other,
    Unknown,
}

enum Added {
    /// With its id.
    Yes(String),
    TenantFull,
    AddressBlocked,
}

impl<'a> Trial<'a> {
    /// Whoever begins one must [`end`](Self::end) it. Each command has one tenant, so a trial that
    /// was killed is cleared by the next.
    pub async fn begin(outpost: Requests<'a>, command: &str) -> Result<Self, OutpostError> {
        let topic = outpost.topics().await?.into_iter().next();
        let trial = Self {
            outpost,
            tenant: Tenant::with_id(format!("mcptrial_{command}")),
            topic: topic.unwrap_or_else(|| "mcp-outpost.test".into()),
            // Hex digits are base64 too.
            secret: format!("whsec_{}", ids::random()),
        };
        outpost.delete_tenant(&trial.tenant).await?;
        outpost.put_tenant(&trial.tenant, None).await?;
        Ok(trial)
    }

    pub async fn end(self) -> Result<(), OutpostError> {
        self.outpost.delete_tenant(&self.tenant).await
    }

    /// Has Outpost deliver one event to `bind`, which it reaches as `public_url` if there is one.
    pub async fn test_delivery(
        &self,
        bind: SocketAddr,
        public_url: Option<&Url>,
    ) -> anyhow::Result<Signing> {
        let listener = TcpListener::bind(bind)
            .await
            .with_context(|| format!("cannot listen on {bind}"))?;
        let own_url = format!("http://{}/", reachable(listener.local_addr()?)).parse()?;
        let url = public_url.unwrap_or(&own_url);
        let destination_id = match self.add_destination(url, &self.secret).await? {
            Added::Yes(id) => id,
            Added::TenantFull => bail!("Outpost allows no destination"),
            Added::AddressBlocked => return Ok(Signing::Unknown),
        };

        let (marker, verifier) = (
            ids::random(),
            std::sync::Arc::new(Webhook::new(&self.secret)?),
        );
        let publish = Publish {
            id: &ids::random(),
            tenant_id: &self.tenant,
            topic: &self.topic,
            destination_id: Some(&destination_id),
            metadata: None,
            eligible_for_retry: false,
            time: Clock::default().now(),
            data: Body::Trial {
                mcp_outpost_trial: &marker,
            },
        };
        let marker = marker.clone();
        let (verdicts, mut verdict) = mpsc::channel(1);
        let receiver = Router::new().fallback(async move |headers: HeaderMap, body: Bytes| {
            // A stray request must not pass for a delivery in the wrong mode.
            if String::from_utf8_lossy(&body).contains(&marker) {
                verdicts
                    .try_send(verifier.verify(&body, &headers).is_ok())
                    .ok();
            }
        });
        self.outpost.publish(&publish).await?;
        Ok(tokio::select! {
            Some(verified) = verdict.recv() => if verified { Signing::Standard } else { Signing::Other },
            _ = tokio::time::timeout(DELIVERY_PATIENCE, axum::serve(listener, receiver).into_future()) => Signing::Unknown,
        })
    }

    /// For an Outpost that cannot deliver to us: only in standard mode does it refuse a secret of another form.
    /// Nothing is sent to the destination.
    pub async fn signing_by_secret(&self) -> anyhow::Result<Signing> {
        for url in [NOWHERE, RESERVED_FOR_EXAMPLES] {
            match self.add_destination(&url.parse()?, "not base64!").await {
                Ok(Added::Yes(_)) => return Ok(Signing::Other),
                Ok(Added::AddressBlocked | Added::TenantFull) => {}
                Err(OutpostError::Refused { message, .. })
                    if message.contains("credentials.secret") =>
                {
                    return Ok(Signing::Standard);
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Signing::Unknown)
    }

    /// How many destinations a tenant can hold, counted as far as `wanted`. Nothing is sent to them.
    /// `None` when Outpost takes only public addresses, and `public_url` is not one.
    pub async fn room(
        &self,
        wanted: usize,
        public_url: Option<&Url>,
    ) -> anyhow::Result<Option<usize>> {
        let nowhere = NOWHERE.parse()?;
        let mut held = self.outpost.destinations(&self.tenant).await?.len();
        let mut urls = [&nowhere].into_iter().chain(public_url).peekable();
        while held < wanted {
            let Some(url) = urls.peek() else {
                return Ok(None);
            };
            match self.add_destination(url, &self.secret).await? {
                Added::Yes(_) => held += 1,
                Added::TenantFull => break,
                Added::AddressBlocked => _ = urls.next(),
            }
        }
        Ok(Some(held))
    }

    /// Whether Outpost takes a destination on loopback. It is deleted at once, and nothing is sent to it.
    pub async fn takes_private_addresses(&self) -> Result<bool, OutpostError> {
        let url = Url::parse("https://127.0.0.1/mcp-outpost-trial");
        let url = url.map_err(|error| OutpostError::Unreachable(error.to_string()))?;
        let Added::Yes(id) = self.add_destination(&url, &self.secret).await? else {
            return Ok(false);
        };
        self.outpost.delete_destination(&self.tenant, &id).await?;
        Ok(true)
    }

    async fn add_destination(&self, url: &Url, secret: &str) -> Result<Added, OutpostError> {
        let id = format!("trial_{}", ids::random());
        let spec = DestinationSpec {
            tenant: &self.tenant,
            id: &id,
            subscription_id: &id,
            topic: &self.topic,
            url,
            filter: &json!({}),
            credentials: Credentials {
                secret: secret.to_owned(),
                ..Credentials::default()
            },
            metadata: json!({}),
        };
        match self.outpost.create(&spec).await {
            Ok(Created::TenantFull) => Ok(Added::TenantFull),
            Ok(_) => Ok(Added::Yes(id)),
            Err(error)
                if error
                    .to_string()
                    .contains("must resolve to a public address") =>
            {
                Ok(Added::AddressBlocked)
            }
            Err(error) => Err(error),
        }
    }
}
