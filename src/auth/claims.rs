//! `auth.claims_url`: what the application knows of a caller and the token does not.

use std::sync::Arc;

use serde_json::json;

use super::answers::{Answer, Answers, Question, bytes_of};
use super::hook::Hook;
use crate::clock::{Clock, Timestamp};
use crate::config::AuthSettings;
use crate::metrics::Calls;
use crate::protocol::{EventsError, Identity, Tenant};
use crate::store::{Head, RevocationStore, Store};

pub struct Claims {
    hook: Option<Hook>,
    answers: Answers<Arc<Identity>>,
    store: RevocationStore,
    clock: Clock,
}

/// A caller with all its claims.
pub struct Identified {
    pub identity: Arc<Identity>,
    pub as_of: Timestamp,
}

impl Claims {
    pub fn new(
        settings: &AuthSettings,
        store: &Store,
        clock: Clock,
        calls: &Calls,
    ) -> reqwest::Result<Self> {
        Ok(Self {
            hook: Hook::new(settings.claims_url.as_ref(), settings.hook_timeout, calls)?,
            answers: Answers::within(&store.log),
            store: store.revocations.clone(),
            clock,
        })
    }

    pub async fn add_to(
        &self,
        caller: &Arc<Identity>,
        head: &Head,
    ) -> Result<Identified, EventsError> {
        let Some(hook) = self.hook.as_ref().filter(|_| !caller.is_anonymous()) else {
            return Ok(Identified {
                identity: caller.clone(),
                as_of: self.clock.now(),
            });
        };
        // Boxed, so that a request without a hook does not carry its size.
        let answer = Box::pin(self.answer(hook, caller, head)).await?;
        Ok(Identified {
            identity: answer.value,
            as_of: answer.asked_at,
        })
    }

    pub fn forget(&self, tenant: &Tenant) {
        self.answers
            .forget_if(|identity| identity.is_of_tenant(tenant));
    }

    async fn answer(
        &self,
        hook: &Hook,
        caller: &Identity,
        head: &Head,
    ) -> Result<Answer<Arc<Identity>>, EventsError> {
        let question = json!([caller.principal, caller.claims]).to_string();
        let (question, now) = (Question::new(question.as_bytes()), self.clock.now());
        if let Some(answer) = self.answers.get(question, now) {
            let changed =
                (self.store).consult(head, |known| known.last_about_caller(&answer.value));
            if changed.await? <= answer.revocation {
                return Ok(answer);
            }
        }
        let call = async {
            let warn = |error: &_| {
                tracing::warn!(
                    error = format!("{error:#}"),
                    "auth.claims_url gave no answer"
                );
            };
            let identity = hook.add_claims(caller).await.inspect_err(warn).ok()?;
            Some(Answer {
                bytes: bytes_of(&identity),
                value: identity.into(),
                asked_at: now,
                revocation: head.revocation,
            })
        };
        let answer = self
            .answers
            .ask_together(question, head.revocation, now, call);
        answer
            .await
            .ok_or(EventsError::Unavailable("The permission check"))
    }
}
