//! Settings that suit development alone.

use crate::catalog::{Audience, Catalog};
use crate::config::{Settings, is_loopback};

pub struct Risk {
    pub risk: &'static str,
    pub remedy: &'static str,
    /// As the other settings stand, it lets in someone who should stay out.
    pub admits_strangers: bool,
}

/// What must not reach production, and what to do about each.
pub fn for_development_only(settings: &Settings, catalog: &Catalog) -> Vec<Risk> {
    let auth = &settings.auth;
    let is_undecided = (catalog.types()).any(|one| one.audience == Audience::Undecided);
    let risk = |risk, remedy| Risk {
        risk,
        remedy,
        admits_strangers: false,
    };
    let stand_in = risk(
        "outpost.url is not set, so a stand-in delivers the webhooks",
        "Set outpost.url and outpost.api_key before you deploy",
    );
    let local = Risk {
        // Others sign in, so a proxy may lead here, and not every proxy says that it is one.
        admits_strangers: auth.real_sign_in().is_some(),
        ..risk(
            "auth.dev_principal lets in callers on this machine with no token",
            "Replace it with auth.dev_token_file, and remove that before you deploy",
        )
    };
    let is_deployed = !settings.server.listen.ip().is_loopback()
        || settings.outpost.url.iter().any(|url| !is_loopback(url));
    let open = Risk {
        admits_strangers: true,
        ..risk(
            "--open lets in anyone who reaches this server, as auth.dev_principal",
            "Leave it out once the trial is over",
        )
    };
    let dev_token = risk(
        "auth.dev_token signs in as dev",
        "Remove it before you deploy",
    );
    let ignored = risk(
        "auth.dev_token is ignored beside auth.oauth or auth.authenticate_url",
        "Remove it",
    );
    let undecided = risk(
        "a type whose audience is \"undecided\" admits the developer alone, and no caller of --open",
        "Decide each audience before you add sign-in",
    );
    let callbacks = Risk {
        admits_strangers: auth.anonymous
            || auth.is_open
            || (is_deployed && auth.real_sign_in().is_some()),
        ..risk(
            "callbacks.allow_local lets callbacks point into your network",
            "Remove it before you deploy",
        )
    };
    [
        (settings.outpost.url.is_none(), stand_in),
        (auth.dev_principal.is_some() && !auth.is_open, local),
        (auth.is_open, open),
        (auth.dev_token.is_some(), dev_token),
        (auth.ignores_dev_token, ignored),
        (is_undecided, undecided),
        (settings.callbacks.allow_local, callbacks),
    ]
    .into_iter()
    .filter_map(|(applies, risk)| applies.then_some(risk))
    .collect()
}
