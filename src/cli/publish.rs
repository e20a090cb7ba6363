//! `publish`: one event from the command line, or a file of them in batches.

use std::path::PathBuf;

use anyhow::anyhow;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::Method;
use serde::Serialize;
use serde_json::value::RawValue;

use super::event_file::{Entry, EventFile};
use super::server::{Refusal, Server, ServerFlags};
use super::terminal::{Format, counted};
use crate::api::events::{Accepted, AcceptedBatch};
use crate::protocol::limits;

const EXAMPLES: &str = r#"Examples:
  mcp-outpost publish order.created --data '{"orderId":"ord_1","total":150,"currency":"USD"}'
  mcp-outpost publish --file events.jsonl
  mcp-outpost publish order.created --file payloads.json

A file holds one JSON object, an array of them, or JSON Lines. It is sent in batches of up to 1,000,
each all or nothing. An event whose name and id the server has already is not delivered again."#;

/// Send one event, or a file of events, to the running server
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("input").required(true))]
pub struct Args {
    /// The event type. With it a file holds payloads, and without it whole events
    name: Option<String>,
    /// The payload of one event
    #[arg(long, short, value_name = "JSON", group = "input", requires = "name", value_parser = raw_json)]
    data: Option<Box<RawValue>>,
    /// A JSON or JSON Lines file, or - for standard input
    #[arg(long, short, group = "input")]
    file: Option<PathBuf>,
    /// The event's id [default: a new one]
    #[arg(long, conflicts_with = "file")]
    id: Option<String>,
    /// Only this principal may receive it. Repeat it for several
    #[arg(long = "principal", value_name = "PRINCIPAL", requires = "name")]
    principals: Option<Vec<String>>,
    /// Leave out the file's first N events, to go on after an error
    #[arg(long, value_name = "N", conflicts_with = "data", default_value_t = 0)]
    skip: usize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    server: ServerFlags,
}

#[derive(Serialize)]
struct NamedPayload<'a> {
    name: &'a str,
    id: &'a Option<String>,
    principals: &'a Option<Vec<String>>,
    data: &'a RawValue,
}

#[derive(Default, Serialize)]
struct Totals {
    accepted: usize,
    duplicates: usize,
    events: Vec<Accepted>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let server = args.server.connect()?;
    let mut totals = Totals::default();
    if let Some(data) = &args.data {
        let request = server.request(Method::POST, &["events"]);
        totals.add(server.send(request.body(args.event(data)?)).await?);
    }
    if let Some(path) = &args.file {
        send_file(&args, &server, &EventFile::read(path)?, &mut totals).await?;
    }
    args.format
        .print(&totals, |page, totals| page.line(totals.summary()))
}

async fn send_file(
    args: &Args,
    server: &Server,
    file: &EventFile,
    totals: &mut Totals,
) -> anyhow::Result<()> {
    let entries = file.entries()?;
    let mut left = entries.get(args.skip..).unwrap_or_default();
    let style =
        ProgressStyle::with_template("{bar:40} {human_pos}/{human_len} events, {eta} left")?;
    let progress = ProgressBar::new(left.len() as u64)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    while !left.is_empty() {
        let (body, count) = args.next_batch(left)?;
        let request = server
            .request(Method::POST, &["events", "batch"])
            .body(body);
        match server.send::<AcceptedBatch>(request).await {
            Ok(batch) => batch.events.into_iter().for_each(|event| totals.add(event)),
            Err(error) => return Err(locate(error, file, left, entries.len() - left.len())),
        }
        progress.inc(count as u64);
        left = &left[count..];
    }
    Ok(())
}

/// Names the line at fault, and says how to go on without sending anything twice.
fn locate(error: anyhow::Error, file: &EventFile, batch: &[Entry], done: usize) -> anyhow::Error {
    let progress = match done {
        0 => "Nothing was published.".to_owned(),
        _ => format!(
            "Only the first {done} were published. To go on from there, pass --skip {done}."
        ),
    };
    let refusal = match error.downcast::<Refusal>() {
        Ok(refusal) => refusal,
        Err(error) if done == 0 => return error,
        Err(error) => {
            return anyhow!(
                "{error:#}\nThe first {done} were published, and the next batch may have been. \
                 To send it again and go on, pass --skip {done}."
            );
        }
    };
    // A batch's pointer is the event's index, and then the field.
    let steps = refusal
        .pointer
        .as_deref()
        .unwrap_or_default()
        .trim_start_matches('/');
    let (index, field) = steps.split_at(steps.find('/').unwrap_or(steps.len()));
    let Some(entry) = index.parse().ok().and_then(|index: usize| batch.get(index)) else {
        return anyhow!("{refusal}\n{progress}");
    };
    let in_event = Refusal {
        pointer: Some(field.into()),
        detail: refusal.detail,
    };
    anyhow!(
        "{}, line {}: {in_event}\n{progress}",
        file.label,
        entry.line
    )
}

impl Args {
    fn event(&self, json: &RawValue) -> serde_json::Result<String> {
        let Some(name) = &self.name else {
            return Ok(json.get().to_owned());
        };
        serde_json::to_string(&NamedPayload {
            name,
            id: &self.id,
            principals: &self.principals,
            data: json,
        })
    }

    /// As many as one request may hold, and how many that is.
    fn next_batch(&self, entries: &[Entry]) -> anyhow::Result<(String, usize)> {
        let (mut body, mut count) = (String::new(), 0);
        for entry in entries.iter().take(limits::BATCH_EVENTS) {
            let event = self.event(entry.json)?;
            if body.len() + event.len() >= limits::BATCH_BYTES {
                anyhow::ensure!(
                    count > 0,
                    "line {}: an event has at most {} bytes",
                    entry.line,
                    limits::ENVELOPE_BYTES
                );
                break;
            }
            body += &event;
            body.push('\n');
            count += 1;
        }
        Ok((body, count))
    }
}

impl Totals {
    fn add(&mut self, event: Accepted) {
        self.accepted += usize::from(!event.duplicate);
        self.duplicates += usize::from(event.duplicate);
        self.events.push(event);
    }

    fn summary(&self) -> String {
        match (&self.events[..], self.duplicates) {
            ([only], 0) => format!("Published {}", only.id),
            ([only], _) => format!(
                "{} was published before, and is not delivered again",
                only.id
            ),
            (_, 0) => format!("Published {}", counted(self.accepted, "event")),
            (_, duplicates) => format!(
                "Published {}, and left out {}",
                counted(self.accepted, "event"),
                counted(duplicates, "duplicate")
            ),
        }
    }
}

fn raw_json(text: &str) -> Result<Box<RawValue>, String> {
    serde_json::from_str(text)
        .map_err(|error| format!("expected JSON ({error}). For a file, use --file"))
}
