//! A child process, and what Linux says that it uses.

use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use url::Url;

use super::within_patience;

/// The unit of `/proc/PID/stat`.
const TICK: Duration = Duration::from_millis(10);
/// So many ticks that one more or less hardly counts.
const MEASURABLE: Duration = Duration::from_millis(300);
const QUIET_FOR: Duration = Duration::from_millis(300);

/// Killed on drop.
pub struct Process {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Process {
    pub fn spawn(command: &mut Command) -> anyhow::Result<Self> {
        let program = command.as_std().get_program().to_owned();
        let mut child = command
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("cannot run {}", program.display()))?;
        let output = BufReader::new(child.stdout.take().context("no output")?).lines();
        Ok(Self { child, output })
    }

    /// The last word of the next line that it prints.
    pub async fn announced_url(&mut self) -> anyhow::Result<Url> {
        let line = within_patience("a server to start", self.output.next_line()).await??;
        let line = line.context("a server ended before it listened")?;
        Ok(line.rsplit(' ').next().unwrap_or_default().parse()?)
    }

    pub async fn kill(mut self) -> anyhow::Result<()> {
        Ok(self.child.kill().await?)
    }

    /// User and system time, of all its threads.
    pub fn cpu_time(&self) -> anyhow::Result<Duration> {
        let stat = self.read("stat")?;
        let (_, after_name) = stat.rsplit_once(") ").context("no name in stat")?;
        let ticks = after_name
            .split(' ')
            .skip(11)
            .take(2)
            .map(str::parse::<u32>);
        Ok(TICK * ticks.sum::<Result<u32, _>>()?)
    }

    pub fn resident_kib(&self) -> anyhow::Result<f64> {
        self.number_in("status", "VmRSS:")
    }

    /// To files and sockets, whether or not they have reached a disk.
    pub fn bytes_written(&self) -> anyhow::Result<f64> {
        self.number_in("io", "wchar:")
    }

    /// Waits until it has stopped working.
    pub async fn settle(&self) -> anyhow::Result<()> {
        within_patience("a server to fall idle", async {
            loop {
                let before = self.cpu_time()?;
                tokio::time::sleep(QUIET_FOR).await;
                if self.cpu_time()? == before {
                    return Ok(());
                }
            }
        })
        .await?
    }

    /// The CPU seconds that it spends during `work`.
    pub async fn cpu_seconds(
        &self,
        work: impl Future<Output = anyhow::Result<()>>,
    ) -> anyhow::Result<f64> {
        let before = self.cpu_time()?;
        work.await?;
        Ok((self.cpu_time()? - before).as_secs_f64())
    }

    /// The CPU seconds for one `work`, which is repeated until they can be measured.
    pub async fn cpu_seconds_each(
        &self,
        mut work: impl AsyncFnMut() -> anyhow::Result<()>,
    ) -> anyhow::Result<f64> {
        let (before, mut spent, mut repeats) = (self.cpu_time()?, Duration::ZERO, 0);
        while spent < MEASURABLE {
            work().await?;
            (spent, repeats) = (self.cpu_time()? - before, repeats + 1);
        }
        Ok(spent.as_secs_f64() / f64::from(repeats))
    }

    fn number_in(&self, file: &str, label: &str) -> anyhow::Result<f64> {
        let text = self.read(file)?;
        let mut words = text.split_whitespace().skip_while(|&word| word != label);
        let number = words
            .nth(1)
            .with_context(|| format!("no {label} in {file}"));
        Ok(number?.parse()?)
    }

    fn read(&self, file: &str) -> anyhow::Result<String> {
        let path = format!("/proc/{}/{file}", self.child.id().context("it has ended")?);
        std::fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))
    }
}
