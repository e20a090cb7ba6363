//! A time as an operator types it: a date, or a length of time from now.

use std::time::Duration;

use super::SupportError;
use crate::clock::{Timestamp, parse_time};

pub fn parse_since(text: &str, now: Timestamp) -> Result<Timestamp, SupportError> {
    parse(text, |ago| now - ago).ok_or_else(|| mistake("since", "how long ago"))
}

pub fn parse_until(text: &str, now: Timestamp) -> Result<Timestamp, SupportError> {
    match parse(text, |ahead| now + ahead) {
        Some(time) if time > now => Ok(time),
        Some(_) => Err(SupportError::Malformed("until is in the past".into())),
        None => Err(mistake("until", "for how long")),
    }
}

fn parse(text: &str, from_now: impl FnOnce(Duration) -> Timestamp) -> Option<Timestamp> {
    let text = text.trim();
    // humantime panics on a sum that just overflows, which so few digits cannot reach.
    if text.matches(char::is_numeric).count() <= 11
        && let Ok(length) = humantime::parse_duration(text)
    {
        return Some(from_now(length));
    }
    // The `+` of a zone, typed into a URL as it is, arrives as a space.
    let time = parse_time(text).or_else(|| parse_time(&text.replace(' ', "+")));
    time.map(|time| Timestamp(time.timestamp_millis()))
}

fn mistake(key: &str, length: &str) -> SupportError {
    SupportError::Malformed(format!(
        "{key} must be a time with a zone, such as 2026-03-01T09:30:00Z, or {length}, such as 15m"
    ))
}
