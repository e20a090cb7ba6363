//! Trying each host in turn. The driver's own timeout ends with the TCP handshake, so a silent host would hold it for ever.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::time::timeout;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, LoadBalanceHosts, TargetSessionAttrs};

use super::silent;
use crate::config::PostgresUrl;
use crate::store::Result;
use crate::store::database::unavailable;

/// These two apply unless the URL has a `connect_timeout`.
const FOR_TCP: Duration = Duration::from_secs(2);
const SESSION_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Hosts {
    configs: Vec<Config>,
    /// For each address of each host, as in libpq.
    patience: Duration,
    /// The one that answered last, so that a silent one is waited for only once.
    first: AtomicUsize,
}

impl Hosts {
    pub fn new(url: &PostgresUrl) -> Self {
        let (mut configs, mut patience, mut first) = (url.hosts.clone(), SESSION_TIMEOUT, 0);
        for config in &mut configs {
            // A standby would grant advisory locks of its own.
            config.target_session_attrs(TargetSessionAttrs::ReadWrite);
            match config.get_connect_timeout() {
                Some(given) => patience = *given,
                None => _ = config.connect_timeout(FOR_TCP),
            }
            if config.get_application_name().is_none() {
                config.application_name("mcp-outpost");
            }
            if config.get_load_balance_hosts() == LoadBalanceHosts::Random {
                first = crate::host::random_range(..url.hosts.len());
            }
        }
        Self {
            configs,
            patience,
            first: first.into(),
        }
    }

    /// The error is the last that says more than that a host was silent.
    pub async fn first_that_answers<T, F: Future<Output = Result<T>>>(
        &self,
        connect: impl Fn(Config) -> F,
    ) -> Result<T> {
        let (first, count) = (self.first.load(Ordering::Relaxed), self.configs.len());
        let mut failure = silent();
        for index in (first..count).chain(0..first) {
            let addresses = match timeout(self.patience, resolve(&self.configs[index])).await {
                Ok(Ok(addresses)) => addresses,
                Ok(Err(error)) => {
                    failure = error;
                    continue;
                }
                Err(_) => continue,
            };
            for address in addresses {
                match timeout(self.patience, connect(address)).await {
                    Ok(Ok(connected)) => {
                        self.first.store(index, Ordering::Relaxed);
                        return Ok(connected);
                    }
                    Ok(Err(error)) => failure = error,
                    Err(_) => {}
                }
            }
        }
        Err(failure)
    }
}

/// The same host once for each of its addresses.
async fn resolve(config: &Config) -> Result<Vec<Config>> {
    let ([Host::Tcp(name)], []) = (config.get_hosts(), config.get_hostaddrs()) else {
        return Ok(vec![config.clone()]);
    };
    let addresses = tokio::net::lookup_host((name.as_str(), 0)).await;
    let at = |address: std::net::SocketAddr| config.clone().hostaddr(address.ip()).clone();
    Ok(addresses.map_err(unavailable)?.map(at).collect())
}
