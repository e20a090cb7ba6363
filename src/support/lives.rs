//! The lives of one subscription, as far as the store remembers them.

use super::SupportError;
use crate::protocol::ids::Life;
use crate::services::Services;
use crate::store::Subscription;

const LIVES_SHOWN: usize = 20;

/// The newest, and some before it.
pub async fn lives_of(
    services: &Services,
    id: &str,
) -> Result<(Subscription, Vec<Subscription>), SupportError> {
    let mut lives = services
        .store
        .listing
        .remembered_lives(id, LIVES_SHOWN)
        .await?
        .into_iter();
    Ok((lives.next().ok_or_else(unknown)?, lives.collect()))
}

/// As `lives_of`, or else this life and those before it.
pub async fn lives_from(
    services: &Services,
    id: &str,
    life: Option<&str>,
) -> Result<(Subscription, Vec<Subscription>), SupportError> {
    let (newest, mut earlier) = lives_of(services, id).await?;
    let Some(life) = life else {
        return Ok((newest, earlier));
    };
    let shown = services
        .store
        .listing
        .remembered_life(Life::parse(life).ok_or_else(unknown)?);
    let shown = shown
        .await?
        .filter(|row| row.id == id)
        .ok_or_else(unknown)?;
    earlier.retain(|row| row.created_at < shown.created_at);
    Ok((shown, earlier))
}

pub fn unknown() -> SupportError {
    SupportError::NotFound(
        "No subscription has this id. One that has ended is forgotten after store.retention".into(),
    )
}
