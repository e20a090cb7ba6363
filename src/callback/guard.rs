//! The HTTP client for URLs that agents chose.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;

use anyhow::Context;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Certificate, ClientBuilder, redirect};

use super::address::is_global;
use crate::config::Settings;

#[derive(Debug, thiserror::Error)]
pub enum ResolveError {
    #[error("the name does not resolve")]
    Unknown,
    #[error("the name leads to an address that is not public")]
    NotPublic,
}

/// Connects only to the addresses that it checked, so a name cannot change its answer in between.
struct PublicOnly;

/// Follows no redirect, and uses no proxy, since a proxy would do the resolving.
pub fn guarded_client(settings: &Settings) -> anyhow::Result<reqwest::Client> {
    let (has_developer, settings) = (settings.auth.has_developer(), &settings.callbacks);
    let mut builder = crate::http::client()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .timeout(settings.timeout);
    if !settings.allow_local {
        builder = builder.dns_resolver(PublicOnly);
    }
    if has_developer {
        // Nobody else's URL may have this name.
        let loopback = [
            (Ipv4Addr::LOCALHOST, 0).into(),
            (Ipv6Addr::LOCALHOST, 0).into(),
        ];
        builder = builder.resolve_to_addrs("localhost", &loopback);
    }
    // Loading the system's authorities would take most of a simulation's time.
    if crate::host::is_simulated() {
        builder = builder.tls_certs_only([]);
    }
    match &settings.ca_file {
        Some(path) => trusting(builder, path)
            .with_context(|| format!("callbacks.ca_file: {}", path.display())),
        None => Ok(builder.build()?),
    }
}

fn trusting(builder: ClientBuilder, ca_file: &Path) -> anyhow::Result<reqwest::Client> {
    let authorities = Certificate::from_pem_bundle(&std::fs::read(ca_file)?)?;
    anyhow::ensure!(!authorities.is_empty(), "it holds no PEM certificate");
    Ok(builder.tls_certs_merge(authorities).build()?)
}

pub async fn resolve_public(name: &str) -> Result<Vec<SocketAddr>, ResolveError> {
    let addresses: Vec<_> = tokio::net::lookup_host((name, 0))
        .await
        .map_err(|_| ResolveError::Unknown)?
        .collect();
    if addresses.iter().all(|address| is_global(address.ip())) {
        Ok(addresses)
    } else {
        Err(ResolveError::NotPublic)
    }
}

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(
            async move { Ok(Box::new(resolve_public(name.as_str()).await?.into_iter()) as Addrs) },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_that_resolves_to_loopback_is_refused_when_connecting() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!(
            "http://localhost:{}/",
            listener.local_addr().unwrap().port()
        );
        let error = guarded_client(&Settings::default())
            .unwrap()
            .post(url)
            .send()
            .await
            .unwrap_err();
        assert!(matches!(
            anyhow::Error::from(error).root_cause().downcast_ref(),
            Some(ResolveError::NotPublic)
        ));
    }
}
