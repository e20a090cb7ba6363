//! The one gate that webhooks, polls, streams and `get_events` all pass.

use std::sync::Arc;

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::answers::{Answer, Answers, Question};
use super::claims::{Claims, Identified};
use super::hook::{Hook, Verdict};
use crate::catalog::{AllowedSources, EventType, Selection, TypeName};
use crate::clock::Clock;
use crate::config::AuthSettings;
use crate::metrics::Requests;
use crate::protocol::{Arguments, EventsError, Identity, Position, Tenant};
use crate::store::{
    Head, LogStore, Revocation, RevocationStore, Revocations, Selector, Store, StoreError,
};

/// What is unavailable to a request while access changes under it. It starts over with a newer head.
pub const UNSETTLED: &str = "A settled answer of the permission check";

const QUESTIONS_AT_ONCE: usize = 16;

/// What one caller wants of one event type.
#[derive(Clone, Debug)]
pub struct Interest {
    pub identity: Arc<Identity>,
    pub event_type: Arc<EventType>,
    pub arguments: Arguments,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ask {
    Afresh,
    UnlessAnswered,
}

pub struct Permissions {
    claims: Claims,
    hook: Option<Hook>,
    answers: Answers<Verdict>,
    log: LogStore,
    revocations: RevocationStore,
    clock: Clock,
}

impl Interest {
    pub fn is_selected_by(&self, selector: &Selector) -> bool {
        selector.selects(&self.identity, self.event_type.type_name(), &self.arguments)
    }
}

impl Permissions {
    pub fn new(
        settings: &AuthSettings,
        store: Store,
        clock: Clock,
        requests: &Requests,
    ) -> reqwest::Result<Self> {
        let hook = Hook::new(
            settings.authorize_url.as_ref(),
            settings.hook_timeout,
            &requests.authorize_hook,
        )?;
        Ok(Self {
            claims: Claims::new(settings, &store, clock.clone(), &requests.claims_hook)?,
            hook,
            answers: Answers::within(&store.log),
            log: store.log,
            revocations: store.revocations,
            clock,
        })
    }

    /// Adds the application's claims to a token's. As everywhere here, `head` is from before the call.
    pub async fn identify(
        &self,
        caller: &Arc<Identity>,
        head: &Head,
    ) -> Result<Identified, EventsError> {
        self.claims.add_to(caller, head).await
    }

    /// As `identify`, for a list of event types.
    pub async fn identify_now(&self, caller: &Arc<Identity>) -> Result<Arc<Identity>, EventsError> {
        let head = self.log.recent_head().await?;
        Ok(self.identify(caller, &head).await?.identity)
    }

    /// Checks the audience and the arguments, then asks the application.
    pub async fn admit(
        &self,
        interest: &Interest,
        head: &Head,
        ask: Ask,
    ) -> Result<Selection, EventsError> {
        let Interest {
            identity,
            event_type,
            arguments,
        } = interest;
        let arguments = &event_type.normalize(arguments);
        let selection = event_type.select(identity, arguments)?;
        let allowed = self.authorize(identity, event_type.type_name(), arguments, head, ask);
        Ok(selection.only_from(allowed.await?))
    }

    /// Looks for a block, and asks `auth.authorize_url`: about each source that is wanted, of which it must allow one.
    pub async fn authorize(
        &self,
        identity: &Identity,
        name: TypeName<'_>,
        arguments: &Arguments,
        head: &Head,
        ask: Ask,
    ) -> Result<AllowedSources, EventsError> {
        self.check_unblocked(identity, name, arguments, head)
            .await?;
        let Some(hook) = &self.hook else {
            return Ok(None);
        };
        let question = json!({
            "principal": identity.principal, "claims": identity.all_claims(), "name": name.own, "arguments": arguments,
        });
        let voided_before = self.revocations.consult(head, |known| {
            let revocation = known.newest(identity, name, arguments);
            (revocation.map_or(0, |one| one.number)).max(known.last_recheck(identity))
        });
        let voided_before = voided_before.await?;
        let about = |source: Option<&String>| {
            let mut question = question.clone();
            source
                .into_iter()
                .for_each(|source| question["from"] = json!(source));
            // Boxed, so that a request without a hook does not carry its size.
            Box::pin(self.verdict(hook, question, voided_before, head, ask))
        };
        if name.sources.is_empty() {
            return about(None)
                .await?
                .into_result()
                .map(|()| Some(Arc::default()));
        }
        let (mut allowed, mut refusal) = (Vec::new(), Ok(()));
        for sources in name
            .sources_wanted_with(arguments)
            .chunks(QUESTIONS_AT_ONCE)
        {
            let verdicts = try_join_all(sources.iter().map(|&one| about(Some(one)))).await?;
            for (&source, verdict) in sources.iter().zip(verdicts) {
                match verdict.into_result() {
                    Ok(()) => allowed.push(source.clone()),
                    refused => refusal = refusal.and(refused),
                }
            }
        }
        match refusal {
            Err(error) if allowed.is_empty() => Err(error),
            _ => Ok(Some(allowed.into())),
        }
    }

    /// An answer from before the revocation or recheck numbered `voided_before` does not count.
    async fn verdict(
        &self,
        hook: &Hook,
        question: Value,
        voided_before: i64,
        head: &Head,
        ask: Ask,
    ) -> Result<Verdict, EventsError> {
        let (key, now) = (
            Question::new(question.to_string().as_bytes()),
            self.clock.now(),
        );
        if ask == Ask::UnlessAnswered
            && let Some(answer) = self.answers.get(key, now)
            && voided_before <= answer.revocation
        {
            return Ok(answer.value);
        }
        let call = async {
            let warn = |error: &_| {
                tracing::warn!(
                    error = format!("{error:#}"),
                    "auth.authorize_url gave no answer"
                );
            };
            let verdict = hook.verdict(&question).await.inspect_err(warn).ok()?;
            Some(Answer {
                bytes: verdict.bytes(),
                value: verdict,
                asked_at: now,
                revocation: head.revocation,
            })
        };
        let answer = match ask {
            Ask::Afresh => self.answers.ask(key, call).await,
            Ask::UnlessAnswered => {
                self.answers
                    .ask_together(key, head.revocation, now, call)
                    .await
            }
        };
        let answer = answer.ok_or(EventsError::Unavailable("The permission check"))?;
        Ok(answer.value)
    }

    pub async fn check_unblocked(
        &self,
        identity: &Identity,
        name: TypeName<'_>,
        arguments: &Arguments,
        head: &Head,
    ) -> Result<(), EventsError> {
        let block = self.revocations.consult(head, |known| {
            known.block_of(identity, name, arguments).cloned()
        });
        match block.await? {
            None => Ok(()),
            // Only its lift hides the events of the meantime.
            Some(block) if block.has_expired(self.clock.now()) => {
                Box::pin(self.revocations.lift_expired_blocks()).await?;
                Err(EventsError::Unavailable(UNSETTLED))
            }
            Some(block) => Err(block.error()),
        }
    }

    /// Drops the claims that the application gave for the tenant's principal.
    pub fn forget(&self, tenant: &Tenant) {
        self.claims.forget(tenant);
    }

    /// Whether the caller has been rechecked after the revocation or recheck numbered `since`.
    pub async fn is_rechecked(&self, caller: &Identity, since: i64) -> Result<bool, StoreError> {
        let head = self.log.recent_head().await?;
        let last = self
            .revocations
            .consult(&head, |known| known.last_recheck(caller));
        Ok(head.revocation > since && last.await? > since)
    }

    /// The events up to here are hidden from this interest.
    pub async fn hidden_through(
        &self,
        interest: &Interest,
        head: &Head,
    ) -> Result<Position, StoreError> {
        let (identity, name) = (&interest.identity, interest.event_type.type_name());
        let read = |known: &Revocations| known.hidden_through(identity, name, &interest.arguments);
        self.revocations.consult(head, read).await
    }

    pub async fn newest_revocation(
        &self,
        interest: &Interest,
        head: &Head,
    ) -> Result<Option<Arc<Revocation>>, StoreError> {
        let (identity, name) = (&interest.identity, interest.event_type.type_name());
        self.revocations
            .consult(head, |known| {
                known.newest(identity, name, &interest.arguments).cloned()
            })
            .await
    }
}
