//! Every id that we derive. Agents and Outpost hold on to them, so none may change between releases.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use super::{Arguments, Nonce, SigningSecret, Tenant};

const SUBSCRIPTION_PREFIX: &str = "sub_";
const SHARED_PREFIX: &str = "evt_";
const DIRECT_PREFIX: &str = "msg_";
pub const GAP_PREFIX: &str = "msg_gap_";
const TEST_PREFIX: &str = "msg_test_";
const RESEND_PREFIX: &str = "msg_resend_";
const TERMINATED_PREFIX: &str = "msg_terminated_";
/// The member of a publish's `metadata` that names the lives which it is for.
pub const RECIPIENTS_KEY: &str = "mcp-to";

/// One unbroken run of a subscription. Subscribing again after its end begins another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Life(pub i64);

impl Life {
    pub fn random() -> Self {
        Self(crate::host::random_range(1..i64::MAX))
    }

    /// From its `Display`.
    pub fn parse(text: &str) -> Option<Self> {
        i64::from_str_radix(text, 16).ok().map(Self)
    }
}

impl fmt::Display for Life {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// Without a principal the rest of the key can be guessed, so the secret joins it.
pub fn subscription(
    principal: Option<&str>,
    url: &Url,
    name: &str,
    arguments: &Arguments,
    secret: Option<&SigningSecret>,
) -> String {
    let mut key =
        json!({ "principal": principal, "url": url, "name": name, "arguments": arguments });
    if let (None, Some(secret)) = (principal, secret) {
        key["secret"] = secret.expose().into();
    }
    let canonical = super::json::canonical(&key);
    format!("{SUBSCRIPTION_PREFIX}{}", digest(16, &[&canonical]))
}

/// The subscription that a destination is for, if its id is one of ours.
pub fn subscription_of(destination_id: &str) -> Option<&str> {
    destination_id
        .get(..SUBSCRIPTION_PREFIX.len() + 32)
        .filter(|id| id.starts_with(SUBSCRIPTION_PREFIX))
}

/// The destination that carries a life's `terminated` envelope.
pub fn termination_destination(subscription_id: &str, life: Life) -> String {
    format!("{subscription_id}_end_{life}")
}

pub fn tenant(principal: &str) -> Tenant {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    let fits = (1..=48).contains(&principal.len()) && principal.bytes().all(plain);
    let could_name_another =
        principal.len() == 24 && principal.bytes().all(|b| b.is_ascii_hexdigit());
    Tenant::with_id(if fits && !could_name_another {
        format!("mcp_{principal}")
    } else {
        format!("mcp_{}", digest(12, &[principal.as_bytes()]))
    })
}

pub fn anonymous_tenant(url: &Url) -> Tenant {
    Tenant::with_id(format!(
        "mcpanon_{}",
        digest(12, &[url.as_str().as_bytes()])
    ))
}

/// The id of an event's one publish to a whole tenant.
pub fn shared_publish(nonce: &Nonce, tenant: &Tenant) -> String {
    format!(
        "{SHARED_PREFIX}{}",
        digest(16, &[nonce, b"tenant", tenant.as_str().as_bytes()])
    )
}

/// The id of an event's publish to one life. A replay salts it, or Outpost would drop it as a repeat.
pub fn direct_publish(nonce: &Nonce, life: Life, salt: i64) -> String {
    let hash = digest(
        16,
        &[nonce, b"life", &life.0.to_be_bytes(), &salt.to_be_bytes()],
    );
    format!("{DIRECT_PREFIX}{hash}")
}

/// The id of a publish that replaces one whose payload the subscriber may no longer have.
pub fn superseding_publish(replaced: &str, life: Life, data_hash: Option<i64>) -> String {
    let data = data_hash.unwrap_or_default().to_be_bytes();
    let hash = digest(16, &[replaced.as_bytes(), &life.0.to_be_bytes(), &data]);
    format!("{DIRECT_PREFIX}{hash}")
}

pub fn gap(life: Life, nonce: &str) -> String {
    format!(
        "{GAP_PREFIX}{}",
        digest(16, &[&life.0.to_be_bytes(), nonce.as_bytes()])
    )
}

pub fn terminated(life: Life) -> String {
    format!(
        "{TERMINATED_PREFIX}{}",
        digest(16, &[&life.0.to_be_bytes()])
    )
}

pub fn is_notice_or_test(webhook_id: &str) -> bool {
    let prefixes = [GAP_PREFIX, TERMINATED_PREFIX, TEST_PREFIX];
    prefixes.iter().any(|prefix| webhook_id.starts_with(prefix))
}

pub fn is_resend(webhook_id: &str) -> bool {
    webhook_id.starts_with(RESEND_PREFIX)
}

pub fn test() -> String {
    format!("{TEST_PREFIX}{}", random())
}

pub fn resend() -> String {
    format!("{RESEND_PREFIX}{}", random())
}

pub fn random() -> String {
    hex::encode(crate::host::random::<[u8; 16]>())
}

/// The first `bytes` bytes of SHA-256, in hex.
pub fn digest(bytes: usize, parts: &[&[u8]]) -> String {
    let hash = parts
        .iter()
        .fold(Sha256::new(), Digest::chain_update)
        .finalize();
    hex::encode(&hash[..bytes])
}

/// As `digest`, for a column of integers.
pub fn fingerprint(parts: &[&[u8]]) -> i64 {
    let hash = parts.iter().fold(Sha256::new(), Digest::chain_update);
    let hash = hash.finalize();
    i64::from_be_bytes(std::array::from_fn(|at| hash[at]))
}

#[cfg(test)]
mod tests {
    use super::*;

    // The expected values come from `sha256sum`.
    #[test]
    fn a_subscription_id_is_the_hash_of_its_canonical_key() {
        let arguments = serde_json::from_str(r#"{"minTotal":1.0e2,"currency":"USD"}"#).unwrap();
        let arguments = Arguments::new(arguments).unwrap();
        let url = "HTTPS://Agent.Example:443/hook".parse().unwrap();
        let id = subscription(Some("alice"), &url, "order.created", &arguments, None);
        assert_eq!(id, "sub_417fd8f28cedc4c325b6deff604e5533");
    }

    #[test]
    fn no_principal_can_name_the_tenant_of_another() {
        assert_eq!(tenant("alice").as_str(), "mcp_alice");
        assert_eq!(tenant("auth0|42").as_str(), "mcp_141ba0724f1ecd25c94cb22f");
        assert_ne!(tenant("141ba0724f1ecd25c94cb22f"), tenant("auth0|42"));
    }
}
