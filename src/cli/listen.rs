//! `listen`: subscribes to any MCP Events server and prints what arrives.

mod arguments;
mod connect;
mod cursor_file;
mod exec;
mod output;
mod plan;

use std::{
    net::{Ipv4Addr, SocketAddr},
    num::NonZeroU64,
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, anyhow};
use serde_json::{Map, Value};
use url::Url;

use self::cursor_file::CursorFile;
use self::output::Output;
use super::configuration::ConfigFlag;
use super::signals::stop_requested;
use super::terminal::{ignore_closed_pipe, printable, shell_word, status};
use super::usage::{http_url, object, usage};
use crate::subscriber::{ClientError, ErrorKind, Follower, Mode, Receiver, Subscription, Update};

const UNSUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(5);

const EXAMPLES: &str = "\
Examples:
  mcp-outpost listen
  mcp-outpost listen order.created --arg minTotal=100 --arg currency=EUR
  mcp-outpost listen order.created --mode poll --count 1 --json
  mcp-outpost listen order.created --cursor-file orders.cursor
  mcp-outpost listen order.created --cursor-file orders.cursor --exec ./handle-order

Events go to stdout and status to stderr. Ctrl-C unsubscribes.
Exit codes: 0 stopped, 1 the subscription failed or the server ended it, 2 wrong usage.";

/// Subscribe to any MCP Events server and print its events
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The event type. Without it, the server's event types are listed
    name: Option<String>,
    /// The server's MCP endpoint
    #[arg(long, default_value = "http://127.0.0.1:8080/mcp", value_parser = http_url)]
    url: Url,
    /// A bearer token for the server [default: on loopback, the configuration's auth.dev_token]
    #[arg(long, env = "MCP_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// One argument, typed by the event type's inputSchema. Repeat a key to make a list
    #[arg(long = "arg", value_name = "KEY=VALUE", requires = "name", value_parser = arguments::pair)]
    pairs: Vec<(String, String)>,
    /// All arguments, as a JSON object. --arg overrides its members
    #[arg(long, value_name = "JSON", requires = "name", value_parser = object)]
    arguments: Option<Map<String, Value>>,
    /// How events arrive [default: webhook if the server can reach us, else push, else poll]
    #[arg(long, requires = "name")]
    mode: Option<Mode>,
    /// Where to listen for webhooks [default: a free port on 127.0.0.1]
    #[arg(long, value_name = "ADDR", requires = "name")]
    bind: Option<SocketAddr>,
    /// The URL at which the server reaches --bind, such as a tunnel's
    #[arg(long, value_name = "URL", requires = "bind", value_parser = http_url)]
    callback_url: Option<Url>,
    /// Replay from this cursor instead of starting now
    #[arg(long, requires = "name", allow_hyphen_values = true)]
    cursor: Option<String>,
    /// Keep the cursor in this file, and resume from it, also after a kill. --cursor then counts only while
    /// the file has none, and push and poll go before webhook
    #[arg(long, value_name = "FILE", requires = "name")]
    cursor_file: Option<PathBuf>,
    /// Run this shell command for each event, one at a time, with the event's JSON on its standard input.
    /// Until it exits with 0 it is tried again, up to ten times. Events come by push or poll
    #[arg(long, value_name = "COMMAND", requires = "name", conflicts_with_all = ["bind", "json"])]
    exec: Option<String>,
    /// The lifetime to ask for between a webhook's refreshes, such as 10m
    #[arg(long, value_name = "DURATION", requires = "name", value_parser = humantime::parse_duration)]
    ttl: Option<Duration>,
    /// Stop after this many events
    #[arg(long, value_name = "N", requires = "name")]
    count: Option<NonZeroU64>,
    /// Which kind of client to act as
    #[arg(long, default_value = "final")]
    dialect: Dialect,
    /// Print one JSON object per line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: ConfigFlag,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Dialect {
    /// Declares no extension and sends no Mcp-Name
    Draft,
    /// Follows the specification
    Final,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut stop = Box::pin(stop_requested()?);
    let mut output = Output::new(args.json, args.exec.clone());
    let file = args.cursor_file.as_deref().map(CursorFile::open);
    let mut file = file.transpose()?;
    let mut followers = tokio::select! {
        () = &mut stop => return Ok(()),
        prepared = prepare(&args, &output, file.as_ref()) => prepared?.into_iter(),
    };
    let Some(mut follower) = followers.next() else {
        return Ok(());
    };

    let mut dealt_with = args.cursor.clone();
    let outcome = loop {
        let outcome = tokio::select! {
            () = &mut stop => Ok(Ok(())),
            outcome = print_events(&mut follower, &args, &mut output, file.as_mut(), &mut dealt_with) => outcome,
        };
        match (outcome, followers.next()) {
            // Once it has started, a change of mode could lose events unseen.
            (Err(error), Some(next))
                if !follower.has_started() && is_about_the_callback(&follower, &error) =>
            {
                status(format_args!(
                    "Trying {}, since the webhook was refused: {error}",
                    next.mode()
                ));
                follower = next;
            }
            (outcome, _) => break outcome,
        }
    };
    // The follower's cursor is past every event that was handed to us, dealt with or not.
    let resume_from = match output.is_behind() {
        true => dealt_with.as_deref(),
        false => follower.cursor(),
    };
    if let Some(cursor) = resume_from.filter(|_| file.is_none()) {
        status(format_args!(
            "To resume from here, pass --cursor {}",
            shell_word(cursor)
        ));
        if follower.cursor_lags() {
            status("That cursor lags behind what was printed, so events may repeat");
        }
    }
    // After a refusal or a termination, the server holds nothing to clean up.
    let printed = outcome.map_err(|error| explain(&follower, &error, file.as_ref()))?;
    let mode = follower.mode();
    match tokio::time::timeout(UNSUBSCRIBE_TIMEOUT, follower.stop()).await {
        Ok(Ok(())) if mode == Mode::Webhook => status("Unsubscribed"),
        Ok(Ok(())) => {}
        Ok(Err(error)) => status(format_args!("Left the subscription to expire: {error}")),
        Err(_) => status("Left the subscription to expire: the server did not answer"),
    }
    printed
}

/// Returns the followers to try, in order, or none if the event types were all that was asked for.
async fn prepare(
    args: &Args,
    output: &Output,
    file: Option<&CursorFile>,
) -> anyhow::Result<Vec<Follower>> {
    let (event_types, client) = connect::and_list(args).await?;
    let Some(name) = &args.name else {
        ignore_closed_pipe(output.event_types(&event_types).await)?;
        return Ok(Vec::new());
    };

    let event_type = plan::event_type(&event_types, name).map_err(usage)?;
    let modes = plan::modes(args, event_type).map_err(usage)?;
    let given = args.arguments.clone().unwrap_or_default();
    let typed = arguments::merge(given, &args.pairs, &event_type.input_schema).map_err(usage)?;
    let saved = file.and_then(CursorFile::cursor).map(String::from);
    let subscription = Subscription {
        cursor: saved.or_else(|| args.cursor.clone()),
        ttl: args.ttl,
        events_wanted: args.count,
        one_at_a_time: args.exec.is_some(),
        ..Subscription::new(name, typed)
    };
    let mut followers = Vec::new();
    for mode in modes {
        let (client, subscription) = (client.clone(), subscription.clone());
        let follower = match mode {
            Mode::Webhook => Follower::webhook(client, subscription, receiver(args).await?),
            Mode::Push => Follower::push(client, subscription),
            Mode::Poll => Follower::poll(client, subscription),
        };
        followers.push(follower.skipping(file.into_iter().flat_map(CursorFile::printed)));
    }
    Ok(followers)
}

async fn receiver(args: &Args) -> anyhow::Result<Receiver> {
    let address = args.bind.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
    let receiver = Receiver::bind(address)
        .await
        .with_context(|| format!("cannot listen for webhooks on {address}"))?;
    Ok(match &args.callback_url {
        Some(url) => receiver.behind(url.clone()),
        None => receiver,
    })
}

/// The outer error is the subscription's, and the inner one is stdout's, the command's or the cursor file's.
/// `dealt_with` is the cursor as of the last update that was.
async fn print_events(
    follower: &mut Follower,
    args: &Args,
    output: &mut Output,
    mut file: Option<&mut CursorFile>,
    dealt_with: &mut Option<String>,
) -> Result<anyhow::Result<()>, ClientError> {
    let mut printed = 0;
    while args.count.is_none_or(|count| printed < count.get()) {
        let update = follower.next().await?;
        let mut event_id = None;
        if let Update::Event(event) = &update {
            if let Err(error) = output.event(event).await {
                return Ok(match error.downcast() {
                    Ok(unwritten) => ignore_closed_pipe(Err(unwritten)),
                    Err(error) => Err(with_way_past(error, follower, args)),
                });
            }
            printed += 1;
            event_id = Some(event.event_id.as_str());
        }
        if let Some(Err(error)) = file.as_mut().map(|file| file.save(follower, event_id)) {
            return Ok(Err(error));
        }
        *dealt_with = follower.cursor().map(String::from);
        report(update, follower, args);
    }
    Ok(Ok(()))
}

fn with_way_past(error: anyhow::Error, follower: &Follower, args: &Args) -> anyhow::Error {
    let (problem, cursor) = (printable(format!("{error:#}")), follower.cursor());
    match (
        cursor.filter(|_| error.is::<exec::KeptFailing>()),
        &args.cursor_file,
    ) {
        (Some(cursor), None) => anyhow!(
            "{problem}\nTo skip that event, pass --cursor {}",
            shell_word(cursor)
        ),
        (Some(cursor), Some(file)) => anyhow!(
            "{problem}\nTo skip that event, delete {} and pass --cursor {}",
            printable(file.display()),
            shell_word(cursor)
        ),
        (None, _) => anyhow!(problem),
    }
}

fn report(update: Update, follower: &Follower, args: &Args) {
    match update {
        Update::Event(_) | Update::Advanced => {}
        Update::Active(grant) => {
            let (name, mode) = (args.name.as_deref().unwrap_or_default(), follower.mode());
            let granted = grant.as_ref().and_then(|grant| grant.cursor.as_deref());
            let has_cursor = granted.or(follower.cursor()).is_some();
            let id = grant.map(|grant| format!(" as {}", grant.id));
            let id = id.unwrap_or_default();
            status(format_args!("Listening for {name} by {mode}{id}"));
            if args.cursor_file.is_some() && !has_cursor {
                status("Warning: the server gave no cursor, so --cursor-file cannot resume this");
            }
        }
        Update::Gap => status("Warning: the server skipped some events (truncated)"),
        Update::Warning(problem) => status(format_args!("Warning: {problem}")),
        Update::Retrying { cause, after } => {
            status(format_args!("Trying again in {after:.1?}: {cause}"));
        }
    }
}

fn is_about_the_callback(follower: &Follower, error: &ClientError) -> bool {
    match error {
        ClientError::Rpc(refusal) if follower.mode() == Mode::Webhook => {
            refusal.kind() == Some(ErrorKind::CallbackEndpoint)
                || refusal.to_string().contains("https")
                || refusal.data["reason"] == "callback_address_not_allowed"
                || refusal.data["reason"] == "egress_not_filtered"
        }
        _ => false,
    }
}

fn explain(follower: &Follower, error: &ClientError, file: Option<&CursorFile>) -> anyhow::Error {
    let problem = printable(error);
    let is_about_the_cursor = matches!(error, ClientError::Rpc(_)) && problem.contains("cursor");
    match file.filter(|file| is_about_the_cursor && file.cursor().is_some()) {
        Some(file) => anyhow!(
            "{problem}\nThe cursor is from {}. Delete that file to start from now.",
            printable(file.path().display())
        ),
        None if is_about_the_callback(follower, error) => anyhow!(
            "{problem}\nPass a --callback-url that the server accepts and can reach, or try another --mode."
        ),
        None => anyhow!(problem),
    }
}
