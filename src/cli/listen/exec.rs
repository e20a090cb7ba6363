//! `--exec`: a command for each event.

use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::Context;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::backoff::Backoff;
use crate::cli::terminal::status;

const TRIES: usize = 10;
const RETRY_BACKOFF: Backoff = Backoff {
    first: Duration::from_millis(250),
    longest: Duration::from_secs(8),
};

#[derive(Debug, thiserror::Error)]
#[error("the command failed {TRIES} times for the event {event_id}, the last with {last}")]
pub struct KeptFailing {
    event_id: String,
    last: ExitStatus,
}

/// Until it exits with 0. The event goes only to its standard input, so no text of an event can become a command.
pub async fn run(command: &str, event_id: &str, event: &str) -> anyhow::Result<()> {
    for failures in 1.. {
        let last = run_once(command, event)
            .await
            .context("cannot run the command")?;
        if last.success() {
            break;
        }
        if failures == TRIES {
            let event_id = event_id.to_owned();
            return Err(KeptFailing { event_id, last }.into());
        }
        let pause = RETRY_BACKOFF.delay(failures - 1);
        status(format_args!(
            "Trying {event_id} again in {pause:.1?}: the command ended with {last}"
        ));
        tokio::time::sleep(pause).await;
    }
    Ok(())
}

async fn run_once(command: &str, event: &str) -> std::io::Result<ExitStatus> {
    let mut shell = Command::new("sh");
    let mut child = shell
        .args(["-c", command])
        .stdin(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let mut input = child.stdin.take();
    let write = async move {
        if let Some(input) = &mut input {
            // A command need not read it.
            input.write_all(format!("{event}\n").as_bytes()).await.ok();
        }
        drop(input);
        std::future::pending().await
    };
    tokio::select! {
        exited = child.wait() => exited,
        never = write => never,
    }
}
