//! Signing in to the server.

use anyhow::anyhow;
use secrecy::ExposeSecret;

use super::{Args, Dialect};
use crate::cli::configuration::environment;
use crate::cli::terminal::printable;
use crate::cli::usage::usage;
use crate::config::{ConfigError, is_loopback};
use crate::subscriber::{Client, ClientError, EventType};

pub async fn and_list(args: &Args) -> anyhow::Result<(Vec<EventType>, Client)> {
    let (dev_token, unusable) = match dev_token(args) {
        Ok(token) => (token, String::new()),
        Err(mistake) if args.config.is_given() => return Err(mistake.into()),
        // A configuration that happens to be here may be no business of this server's.
        Err(mistake) => (
            None,
            format!("\nThe developer's token was not found: {mistake}"),
        ),
    };
    let mut listed = list(args, args.token.clone().or(dev_token.clone())).await;
    if dev_token.is_some() && matches!(listed, Err(ClientError::Unauthorized)) {
        listed = list(args, None).await;
    }
    listed.map_err(|error| match error {
        ClientError::MalformedToken => usage(error),
        ClientError::Unauthorized => anyhow!("{error}; pass --token or set MCP_TOKEN{unusable}"),
        _ => {
            let server = args.url.origin().ascii_serialization() + args.url.path();
            anyhow!("{server}: {}", printable(error))
        }
    })
}

/// It never leaves this machine.
fn dev_token(args: &Args) -> Result<Option<String>, ConfigError> {
    if args.token.is_some() || !is_loopback(&args.url) {
        return Ok(None);
    }
    let token = args.config.source().read()?.dev_token(environment())?;
    Ok(token.map(|token| token.get().expose_secret().to_owned()))
}

async fn list(args: &Args, token: Option<String>) -> Result<(Vec<EventType>, Client), ClientError> {
    let client = Client::connect(args.url.clone(), token).await?;
    let client = match args.dialect {
        Dialect::Draft => client.as_draft(),
        Dialect::Final => client,
    };
    Ok((client.list().await?, client))
}
