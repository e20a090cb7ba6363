//! Tells the program which commit it is built from.

use std::path::Path;
use std::process::Command;

const GIVEN: &str = "MCP_OUTPOST_COMMIT";

fn main() {
    println!("cargo::rerun-if-env-changed={GIVEN}");
    for source in ["src", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={source}");
    }
    // Each commit would otherwise compile everything again, also while developing.
    if std::env::var("PROFILE").is_ok_and(|profile| profile == "release")
        && let Some(log) = git(&["rev-parse", "--git-path", "logs/HEAD"])
        && Path::new(&log).exists()
    {
        println!("cargo::rerun-if-changed={log}");
    }
    let commit = (std::env::var(GIVEN).ok().filter(|given| !given.is_empty()))
        .or_else(|| git(&["describe", "--always", "--dirty", "--exclude=*"]));
    let commit = commit.as_deref().unwrap_or("unknown");
    println!("cargo::rustc-env={GIVEN}={commit}");
}

/// `None` outside a checkout, also where another project's repository is around this folder.
fn git(arguments: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    let output = git.arg("--git-dir=.git").args(arguments).output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    output.status.success().then(|| text.trim().to_owned())
}
