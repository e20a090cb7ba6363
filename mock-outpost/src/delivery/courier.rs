use std::{error::Error, time::Duration};

use chrono::SecondsFormat;
use parking_lot::Mutex;
use reqwest::{
    Client,
    header::{HeaderMap, HeaderName},
    redirect::Policy,
};

use super::{
    failure,
    signer::{Signer, SignerCache},
};
use crate::simulation;
use crate::{attempts::Outcome, event::Event, tenants::Destination};

const TIMEOUT: Duration = Duration::from_secs(5);
const USER_AGENT: &str = concat!("mock-outpost/", env!("CARGO_PKG_VERSION"));

type Failure = Box<dyn Error + Send + Sync>;

/// Makes one signed request to a receiver.
pub struct Courier {
    http: Client,
    signers: Mutex<SignerCache>,
}

impl Courier {
    pub fn new(http: Option<Client>) -> reqwest::Result<Self> {
        let own = || {
            Client::builder()
                .redirect(Policy::none())
                .no_proxy()
                .build()
        };
        Ok(Self {
            http: http.map_or_else(own, Ok)?,
            signers: Mutex::new(SignerCache::new()),
        })
    }

    pub async fn send(
        &self,
        destination: &Destination,
        event: &Event,
        standard_mode: bool,
    ) -> Outcome {
        self.post(destination, event, standard_mode)
            .await
            .unwrap_or_else(|error| Outcome {
                success: false,
                code: failure::code(error.as_ref()).into(),
            })
    }

    async fn post(
        &self,
        destination: &Destination,
        event: &Event,
        standard_mode: bool,
    ) -> Result<Outcome, Failure> {
        let signer = self.signers.lock().get(destination);
        let headers = headers(destination, event, &signer, standard_mode)?;
        let request = self
            .http
            .post(destination.url())
            .headers(headers)
            .timeout(TIMEOUT);
        let request = request.body(event.body.clone());
        if let Some(simulation) = simulation::current() {
            let status = simulation.deliver(&request.build()?);
            return Ok(Outcome {
                success: status.is_some_and(|status| (200..300).contains(&status)),
                code: status.map_or("connection_refused".into(), |status| status.to_string()),
            });
        }
        let mut response = request.send().await?;
        // Read to its end, the connection can be used again.
        while let Ok(Some(_)) = response.chunk().await {}
        let status = response.status();
        Ok(Outcome {
            success: status.is_success(),
            code: status.as_str().into(),
        })
    }
}

/// A later header replaces an earlier one, so event metadata can overwrite the signed ones.
fn headers(
    destination: &Destination,
    event: &Event,
    signer: &Signer,
    standard_mode: bool,
) -> Result<HeaderMap, Failure> {
    let mut headers = HeaderMap::new();
    let mut set = |name: &str, value: &str| -> Result<(), Failure> {
        headers.try_insert(HeaderName::try_from(name)?, value.try_into()?)?;
        Ok(())
    };
    set("content-type", "application/json")?;
    set("user-agent", USER_AGENT)?;
    for (name, value) in destination.custom_headers()? {
        set(&name, &value)?;
    }

    let now = simulation::now();
    if standard_mode {
        set("webhook-id", &event.id)?;
        set("webhook-timestamp", &now.timestamp().to_string())?;
        set(
            "webhook-signature",
            &signer.standard(&event.id, now, &event.body)?,
        )?;
        set("webhook-topic", &event.topic)?;
        for (name, value) in &event.metadata {
            set(&format!("webhook-{name}"), value)?;
        }
        for (name, value) in &event.metadata {
            set(name, value)?;
        }
    } else {
        set("x-outpost-event-id", &event.id)?;
        set(
            "x-outpost-timestamp",
            &now.to_rfc3339_opts(SecondsFormat::Secs, true),
        )?;
        set("x-outpost-topic", &event.topic)?;
        for (name, value) in &event.metadata {
            set(&format!("x-outpost-{name}"), value)?;
        }
        set(
            "x-outpost-signature",
            &signer.default_mode(now, &event.body),
        )?;
    }
    Ok(headers)
}
