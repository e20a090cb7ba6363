//! What `listen` prints. Every line passes through [`printable`], since a server wrote most of it.

use std::{
    io::{self, Write},
    sync::mpsc,
};

use tokio::sync::oneshot;

use super::{arguments, exec};
use crate::cli::terminal::{printable, status};
use crate::subscriber::{Event, EventType};

pub struct Output {
    json: bool,
    /// It gets the events in place of stdout.
    command: Option<String>,
    behind: bool,
    lines: mpsc::Sender<(String, oneshot::Sender<io::Result<()>>)>,
}

impl Output {
    pub fn new(json: bool, command: Option<String>) -> Self {
        let (lines, queued) = mpsc::channel::<(String, oneshot::Sender<_>)>();
        // The runtime waits for its own threads at exit, so a stalled reader would defeat Ctrl-C.
        std::thread::spawn(move || {
            for (line, written) in queued {
                let mut stdout = io::stdout();
                let _ = written.send(writeln!(stdout, "{line}").and_then(|()| stdout.flush()));
            }
        });
        Self {
            json,
            command,
            behind: false,
            lines,
        }
    }

    pub async fn event(&mut self, event: &Event) -> anyhow::Result<()> {
        self.behind = true;
        match &self.command {
            Some(command) => exec::run(command, &event.event_id, &event_line(event, true)?).await?,
            None => self.line(event_line(event, self.json)?).await?,
        }
        self.behind = false;
        Ok(())
    }

    /// Whether the last event's write or command failed or was cut short.
    pub fn is_behind(&self) -> bool {
        self.behind
    }

    pub async fn event_types(&self, event_types: &[EventType]) -> io::Result<()> {
        if event_types.is_empty() {
            status("The server offers this caller no event types");
        }
        for event_type in event_types {
            if self.json {
                self.line(serde_json::to_string(event_type)?).await?;
            } else {
                for line in describe(event_type) {
                    self.line(line).await?;
                }
            }
        }
        Ok(())
    }

    async fn line(&self, line: String) -> io::Result<()> {
        let (written, outcome) = oneshot::channel();
        let queued = self.lines.send((printable(line), written));
        queued.map_err(io::Error::other)?;
        outcome.await.map_err(io::Error::other)?
    }
}

fn event_line(event: &Event, json: bool) -> serde_json::Result<String> {
    if json {
        return Ok(unfold(&serde_json::to_string(event)?));
    }
    let (time, name, id) = (&event.timestamp, &event.name, &event.event_id);
    Ok(format!(
        "{time}  {name}  {id}  {}",
        unfold(event.data.get())
    ))
}

/// JSON on one line. Its strings cannot hold a raw line break or tab, so only layout is lost.
fn unfold(json: &str) -> String {
    let pieces = json.split(['\n', '\r', '\t']);
    pieces.map(str::trim_ascii).collect()
}

fn describe(event_type: &EventType) -> Vec<String> {
    let modes = event_type.delivery.join(", ");
    let mut lines = vec![format!("{}  ({modes})", event_type.name)];
    let description = event_type.description.as_deref().unwrap_or_default();
    lines.extend(description.lines().map(|line| format!("  {line}")));

    let schema = &event_type.input_schema;
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        let mut line = format!("  --arg {key}=<{}>", arguments::types(property).join("|"));
        let mut required = schema["required"].as_array().into_iter().flatten();
        if required.any(|name| name == key) {
            line.push_str("  (required)");
        }
        if let Some(description) = property["description"].as_str() {
            line = format!("{line}  {description}");
        }
        lines.push(line);
    }
    lines
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn an_event_is_one_line_with_its_data_as_sent() {
        let body = "{\"eventId\":\"e\",\"name\":\"n\",\"timestamp\":\"t\",\
            \"data\":{\r\n  \"z\":1.10,\n\t\"a\":\" \u{9b} \"\n}}";
        let event = serde_json::from_str(body).unwrap();
        let line = |json| printable(event_line(&event, json).unwrap());
        assert_eq!(line(false), r#"t  n  e  {"z":1.10,"a":" \u009b "}"#);
        let parsed: Value = serde_json::from_str(&line(true)).unwrap();
        assert_eq!(parsed["data"], json!({"z": 1.1, "a": " \u{9b} "}));
    }
}
