//! Settings that suit development alone.

use crate::config::Settings;

/// What must not reach production, and what to do about each.
pub fn for_development_only(
    settings: &Settings,
) -> impl Iterator<Item = (&'static str, &'static str)> {
    [
        (
            settings.outpost.url.is_none(),
            "outpost.url is not set, so a stand-in delivers the webhooks",
            "Set outpost.url and outpost.api_key before you deploy",
        ),
        (
            settings.auth.dev_principal.is_some(),
            "auth.dev_principal lets in callers with no token",
            "Replace it with auth.oauth, auth.tokens or auth.authenticate_url before you deploy",
        ),
        (
            settings.callbacks.allow_local,
            "callbacks.allow_local lets callbacks point into your network",
            "Remove it before you deploy",
        ),
    ]
    .into_iter()
    .filter_map(|(applies, risk, remedy)| applies.then_some((risk, remedy)))
}
