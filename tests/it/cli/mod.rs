//! The commands, run as a user runs them.

mod customers;
mod doctor;
mod doctor_sign_in;
mod drafting;
mod drafts;
mod explain;
mod init;
mod listen;
mod operating;
mod permissions;
mod process;
mod publish;
mod publish_failures;
mod reports;
mod reviewing;
mod settings;
mod sources;
mod supporting;
mod tooling;

use tokio::process::Command;

use crate::harness::*;

struct Ran {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Ran {
    async fn of(command: &mut Command) -> Self {
        Self::awaiting(command.output()).await
    }

    async fn awaiting(output: impl Future<Output = std::io::Result<std::process::Output>>) -> Self {
        let output = within_patience("the command", output).await.unwrap();
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(all.contains(text), "{text:?} is not in:\n{all}");
        self
    }

    #[track_caller]
    fn never_says(self, text: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(!all.contains(text), "{text:?} is in:\n{all}");
        self
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.stdout).expect(&self.stderr)
    }
}

#[cfg(unix)]
async fn press_ctrl_c(child: &tokio::process::Child) {
    let interrupt = format!("kill -INT {}", child.id().unwrap());
    Ran::of(Command::new("sh").args(["-c", &interrupt]))
        .await
        .exits(0);
}

/// With the token that `init` made in `folder`.
fn developer(served: &Served, folder: &std::path::Path) -> Agent {
    let token = std::fs::read_to_string(folder.join(".mcp-outpost/dev-token"));
    Agent::new(served.mcp_url.clone()).token(token.unwrap().trim())
}

/// A command in the app's folder, with the app's settings.
async fn configured(app: &TestApp, words: &[&str]) -> Ran {
    Ran::of(
        command(app.directory.path())
            .args(words)
            .envs(app.environment()),
    )
    .await
}

/// A command that talks to the running app.
async fn ask(app: &TestApp, words: &[&str]) -> Ran {
    let server = app.internal_url("");
    Ran::of(
        command(app.directory.path())
            .args(words)
            .args(["--server", &server]),
    )
    .await
}

#[tokio::test]
async fn every_commands_help_shows_an_example() {
    let directory = tempfile::tempdir().unwrap();
    let help = Ran::of(command(directory.path()).arg("--help"))
        .await
        .exits(0)
        .stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names: Vec<_> = listed
        .map_while(|line| line.split_whitespace().next())
        .collect();
    assert!(names.contains(&"explain"), "{help}");
    for name in names.into_iter().filter(|name| *name != "help") {
        let help = Ran::of(command(directory.path()).args([name, "--help"])).await;
        help.exits(0).says(&format!("\n  mcp-outpost {name}"));
    }
}
