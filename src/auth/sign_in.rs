//! Signing a request in.

use std::net::IpAddr;
use std::sync::Arc;

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderValue};

use super::answers::{Answer, Answers, Question, bytes_of};
use super::oauth::expired;
use super::{Credentials, Holder, MAX_AUTH_ATTEMPTS, SignInError};
use crate::clock::{Clock, Timestamp};
use crate::config::Settings;
use crate::metrics::Requests;
use crate::protocol::{Entrance, Identity, Tenant};
use crate::store::{LogStore, RevocationStore, Store};

#[derive(Clone)]
pub struct Caller {
    /// By its token alone. `Permissions::identify` adds what the application knows.
    pub identity: Arc<Identity>,
    /// When the token runs out.
    pub expires_at: Option<Timestamp>,
    /// What its client calls itself, once a message has said so.
    pub client: Option<String>,
    peer: IpAddr,
    proof: Proof,
}

/// What can void a caller's sign-in before its token runs out.
#[derive(Clone)]
enum Proof {
    Lasting,
    /// A token of the settings, whose file may be changed.
    Configured(HeaderValue),
    /// Only the provider or the application can say whether it is still good.
    Vouched(HeaderValue),
}

/// The revocations that a sign-in is held against.
#[derive(Clone, Copy)]
pub enum AsOf {
    /// Those that this replica has heard of, which costs no read. `still_vouches_for` must follow.
    Known,
    /// All that any replica has answered for.
    Stored,
}

pub struct Authenticator {
    credentials: Credentials,
    answers: Answers<Result<Holder, SignInError>>,
    without_token: Option<Arc<Identity>>,
    log: LogStore,
    revocations: RevocationStore,
    clock: Clock,
}

impl Caller {
    /// What limits are counted by. An address starts with a character that no principal has.
    pub fn quota_key(&self) -> String {
        self.identity
            .principal
            .as_deref()
            .map_or_else(|| format!("\0{}", self.peer), str::to_owned)
    }
}

impl Authenticator {
    pub fn new(
        settings: &Settings,
        store: Store,
        clock: Clock,
        requests: &Requests,
    ) -> anyhow::Result<Self> {
        let auth = &settings.auth;
        let without_token = Identity {
            principal: auth.dev_principal.as_deref().map(Arc::from),
            entrance: match auth.dev_principal {
                None => Entrance::Usual,
                Some(_) if auth.is_open => Entrance::Open,
                Some(_) => Entrance::Developer,
            },
            ..Identity::default()
        };
        Ok(Self {
            credentials: Credentials::new(settings, clock.clone(), requests)?,
            answers: Answers::within(&store.log),
            without_token: (auth.anonymous || auth.dev_principal.is_some())
                .then(|| without_token.into()),
            log: store.log,
            revocations: store.revocations,
            clock,
        })
    }

    /// A token that fails is refused. It never falls back to what a caller with no token gets.
    pub async fn authenticate(
        &self,
        headers: &HeaderMap,
        peer: IpAddr,
        as_of: AsOf,
    ) -> Result<Caller, SignInError> {
        let caller = |holder: Holder, proof| Caller {
            identity: holder.identity,
            expires_at: holder.expires_at,
            client: None,
            peer,
            proof,
        };
        let Some(authorization) = headers.get(AUTHORIZATION) else {
            let is_within_reach =
                |one: &Arc<Identity>| !one.is_developer() || is_local(headers, peer);
            let identity = self.without_token.clone().filter(is_within_reach);
            let holder = Holder::for_good(identity.ok_or(SignInError::Missing)?);
            return Ok(caller(holder, Proof::Lasting));
        };
        let mut credential = authorization.clone();
        credential.set_sensitive(true);
        if let Some(identity) = self.credentials.configured(&credential) {
            let holder = Holder::for_good(identity.clone());
            return Ok(caller(holder, Proof::Configured(credential)));
        }
        Ok(match self.credentials.verify(&credential).await? {
            Some(holder) => caller(holder, Proof::Lasting),
            None => caller(
                self.ask(&credential, as_of).await?,
                Proof::Vouched(credential),
            ),
        })
    }

    /// Whether whoever vouched for a caller still does, in the same terms.
    pub async fn still_vouches_for(&self, caller: &Caller) -> bool {
        match &caller.proof {
            Proof::Lasting => true,
            Proof::Configured(credential) => {
                self.credentials.configured(credential) == Some(&caller.identity)
            }
            Proof::Vouched(credential) => self
                .ask(credential, AsOf::Stored)
                .await
                .is_ok_and(|holder| holder.identity == caller.identity),
        }
    }

    /// Drops what is remembered of the tokens of the tenant's principal.
    pub fn forget(&self, tenant: &Tenant) {
        let is_its = |holder: &Holder| holder.identity.is_of_tenant(tenant);
        self.answers
            .forget_if(|answer| answer.as_ref().is_ok_and(is_its));
    }

    /// Every answer is held against the revocations and rechecks after it, one that has only just arrived too.
    async fn ask(&self, credential: &HeaderValue, as_of: AsOf) -> Result<Holder, SignInError> {
        let question = Question::new(credential.as_bytes());
        let (mut answer, mut calls, mut next_head) = (None, 0, as_of);
        loop {
            let head = match next_head {
                AsOf::Known => self.log.known_head(),
                AsOf::Stored => self.log.head().await?,
            };
            let remembered = || self.answers.get(question, self.clock.now());
            if let Some(answer) = answer.take().or_else(remembered) {
                let holder = answer.value?;
                if let Some(end) = holder.expires_at.filter(|&end| end <= self.clock.now()) {
                    return Err(expired(end));
                }
                let changed = self
                    .revocations
                    .consult(&head, |known| known.last_about_principal(&holder.identity));
                if changed.await? <= answer.revocation {
                    return Ok(holder);
                }
            }
            // An answer is dated by the head, so a question needs the stored one.
            if let AsOf::Known = std::mem::replace(&mut next_head, AsOf::Stored) {
                continue;
            }
            if calls == MAX_AUTH_ATTEMPTS {
                return Err(SignInError::unavailable(
                    "its holder's access keeps changing",
                ));
            }
            calls += 1;
            let call = Box::pin(self.call(credential, head.revocation));
            let outcome =
                self.answers
                    .ask_together(question, head.revocation, self.clock.now(), call);
            let no_answer = || SignInError::unavailable("nobody answered for it");
            (answer, next_head) = (Some(outcome.await.ok_or_else(no_answer)?), as_of);
        }
    }

    async fn call(
        &self,
        credential: &HeaderValue,
        revocation: i64,
    ) -> Option<Answer<Result<Holder, SignInError>>> {
        let asked_at = self.clock.now();
        let value = self.credentials.ask(credential).await;
        let bytes = match &value {
            Ok(holder) => bytes_of(&holder.identity),
            Err(SignInError::Unavailable { detail }) => {
                tracing::warn!(error = detail, "a token could not be checked");
                return None;
            }
            Err(refusal) => refusal.detail().len(),
        };
        Some(Answer {
            value,
            bytes,
            asked_at,
            revocation,
        })
    }
}

/// A proxy or a tunnel on this machine connects from loopback too, and says so in a header.
fn is_local(headers: &HeaderMap, peer: IpAddr) -> bool {
    let names_a_proxy = |name: &str| {
        matches!(name, "forwarded" | "via" | "x-real-ip") || name.starts_with("x-forwarded-")
    };
    peer.to_canonical().is_loopback() && !headers.keys().any(|name| names_a_proxy(name.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loopback_peer_is_local() {
        let is_local = |peer: &str| is_local(&HeaderMap::new(), peer.parse().unwrap());
        assert!(
            ["127.0.0.1", "::1", "::ffff:127.0.0.1"]
                .into_iter()
                .all(is_local)
        );
        assert!(
            !["10.0.0.5", "172.17.0.1", "fe80::1"]
                .into_iter()
                .any(is_local)
        );
    }
}
