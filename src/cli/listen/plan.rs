//! Picks the event type and the modes from what the server offers.

use super::Args;
use crate::config::is_loopback;
use crate::subscriber::{EventType, Mode};
use crate::words::closest;

pub fn event_type<'a>(offered: &'a [EventType], name: &str) -> Result<&'a EventType, String> {
    let found = offered.iter().find(|listed| listed.name == name);
    found.ok_or_else(|| {
        let names = closest(name, offered.iter().map(|listed| &*listed.name));
        match offered {
            [] => "the server offers this caller no event types; pass a --token whose claims their audiences admit".into(),
            _ => format!("no event type is named {name}; try {names}"),
        }
    })
}

/// The modes to try, in order. There is at least one.
pub fn modes(args: &Args, event_type: &EventType) -> Result<Vec<Mode>, String> {
    let EventType { name, delivery, .. } = event_type;
    let wanted = match &args.mode {
        Some(mode) => std::slice::from_ref(mode),
        None => &[Mode::Webhook, Mode::Push, Mode::Poll],
    };
    let reachable = is_loopback(&args.url) || args.callback_url.is_some();
    let mut modes = wanted.to_vec();
    modes.retain(|mode| event_type.offers(*mode));
    if args.exec.is_some() {
        modes.retain(|mode| *mode != Mode::Webhook);
        return match modes[..] {
            [] => Err(format!(
                "--exec reads by push or poll, and {name} comes by {}",
                delivery.join(", ")
            )),
            _ => Ok(modes),
        };
    }
    // A webhook's cursor lags, and a kill leaves its subscription behind.
    let avoids_webhook = !reachable || args.cursor_file.is_some();
    match modes[..] {
        [] => Err(format!("{name} comes only by {}", delivery.join(", "))),
        [Mode::Webhook] if !reachable => {
            Err("a webhook from a server on another machine needs --callback-url and --bind".into())
        }
        [Mode::Webhook, ref others @ ..] if avoids_webhook && !others.is_empty() => {
            Ok(others.to_vec())
        }
        _ => Ok(modes),
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use serde_json::json;

    use super::*;

    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        args: Args,
    }

    fn pick(flags: &str, delivery: &[&str]) -> Result<Mode, String> {
        let words = ["listen", "tick"].into_iter();
        let command = Command::parse_from(words.chain(flags.split_whitespace()));
        let offered = json!({"name": "tick", "delivery": delivery});
        modes(&command.args, &serde_json::from_value(offered).unwrap()).map(|modes| modes[0])
    }

    const ALL: &[&str] = &["poll", "push", "webhook"];
    const REMOTE: &str = "--url https://mcp.example/mcp";

    #[test]
    fn the_default_is_the_first_mode_that_can_work() {
        let tunnel = format!("{REMOTE} --bind 127.0.0.1:9000 --callback-url https://t.example");
        assert_eq!(pick("", ALL), Ok(Mode::Webhook));
        assert_eq!(pick("--url http://[::1]/mcp", ALL), Ok(Mode::Webhook));
        assert_eq!(pick(&tunnel, ALL), Ok(Mode::Webhook));
        assert_eq!(pick(REMOTE, ALL), Ok(Mode::Push));
        assert_eq!(pick(REMOTE, &["webhook", "poll"]), Ok(Mode::Poll));
        assert_eq!(pick("--mode poll", ALL), Ok(Mode::Poll));
        assert_eq!(pick("--cursor-file f", ALL), Ok(Mode::Push));
        assert_eq!(pick("--cursor-file f", &["webhook"]), Ok(Mode::Webhook));
    }

    #[test]
    fn a_mode_that_cannot_work_is_explained() {
        let unreachable = pick(REMOTE, &["webhook"]).unwrap_err();
        assert!(unreachable.contains("--callback-url"));
        let not_offered = pick("--mode push", &["poll"]).unwrap_err();
        assert_eq!(not_offered, "tick comes only by poll");
    }
}
