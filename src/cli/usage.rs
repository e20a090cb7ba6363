//! Mistakes on the command line, which exit with 2.

use std::fmt::Display;

use serde_json::{Map, Value};
use url::Url;

use super::terminal::printable;

pub fn usage(mistake: impl Display) -> anyhow::Error {
    let message = printable(mistake) + "\n";
    clap::Error::raw(clap::error::ErrorKind::ValueValidation, message).into()
}

pub fn http_url(text: &str) -> Result<Url, String> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("expected a URL that starts with http:// or https://".into()),
    }
}

pub fn object(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text).map_err(|error| format!("expected a JSON object: {error}"))
}
