use std::fs::File;
use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

/// Starts a program that ends each of its first `N` lines with a URL. It dies with the run.
pub async fn start<const N: usize>(mut command: Command, log: &Path) -> (Child, [String; N]) {
    let appended = File::options().create(true).append(true).open(log);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(appended.unwrap())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    let mut urls = [const { String::new() }; N];
    for url in &mut urls {
        let line = lines.next_line().await.unwrap();
        let line = line.unwrap_or_else(|| panic!("it did not start; see {}", log.display()));
        *url = line.rsplit(' ').next().unwrap().into();
    }
    (child, urls)
}
