//! A browser sends a host's cookies to all its ports. So a cookie's name has the port, and two consoles keep theirs apart.

use std::time::Duration;

use axum::http::header::{COOKIE, ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName};

use crate::http::addressed_to;

/// By the start of its name.
pub struct Cookie(pub &'static str);

pub type SetCookie = [(HeaderName, String); 1];

impl Cookie {
    /// `Lax`, so that a link from a chat opens signed in.
    pub fn set(&self, value: &str, lasts: Duration, request: &HeaderMap) -> SetCookie {
        let origin = request.get(ORIGIN);
        let is_https = origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
        let (secure, seconds) = (if is_https { "; Secure" } else { "" }, lasts.as_secs());
        let name = self.name(request);
        let cookie = format!(
            "{name}={value}; Path=/console; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"
        );
        [(SET_COOKIE, cookie)]
    }

    pub fn values<'a>(&self, request: &'a HeaderMap) -> Vec<&'a str> {
        let (name, lines) = (self.name(request), request.get_all(COOKIE).into_iter());
        let lines = lines.filter_map(|line| str::from_utf8(line.as_bytes()).ok());
        let pairs = lines.flat_map(|line| line.split(';'));
        (pairs.filter_map(|pair| pair.trim().strip_prefix(&name)?.strip_prefix('='))).collect()
    }

    fn name(&self, request: &HeaderMap) -> String {
        match addressed_to(request).and_then(|host| host.port()) {
            Some(port) => format!("{}_{port}", self.0),
            None => self.0.into(),
        }
    }
}
