//! What `doctor` found, and how it is shown.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::cli::terminal::Page;

/// Outpost's settings, by the names of their environment variables.
pub type Variables = BTreeMap<&'static str, String>;

#[derive(Default, Serialize)]
pub struct Report {
    pub checks: Vec<Finding>,
    /// What `--apply` changed in a managed project.
    pub applied: Variables,
    /// What `--apply` would change.
    pub to_apply: Variables,
    /// What a self-hosted Outpost should run with.
    pub environment: Variables,
}

#[derive(Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Status,
    pub detail: String,
    pub remedy: Option<String>,
    /// The settings of Outpost that would fix it.
    #[serde(skip)]
    pub changes: Variables,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// It cannot be told from here.
    Unknown,
    Warning,
    Failed,
}

impl Status {
    pub fn of(self, check: &'static str, detail: impl ToString) -> Finding {
        Finding {
            check,
            status: self,
            detail: detail.to_string(),
            remedy: None,
            changes: Variables::new(),
        }
    }
}

impl Finding {
    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self {
            remedy: Some(remedy.into()),
            ..self
        }
    }

    pub fn set(mut self, variable: &'static str, value: impl ToString) -> Self {
        self.changes.insert(variable, value.to_string());
        let changes: Vec<_> = self.changes.iter().map(assignment).collect();
        self.remedy(format!("Set {} in Outpost", changes.join(" and ")))
    }
}

impl Report {
    pub fn describe(page: &mut Page, report: &Self) {
        let rows = report.checks.iter().flat_map(|finding| {
            let status = match finding.status {
                Status::Ok => "ok",
                Status::Unknown => "unknown",
                Status::Warning => "warning",
                Status::Failed => "FAILED",
            };
            let remedy = finding
                .remedy
                .iter()
                .map(|remedy| [String::new(), String::new(), format!("-> {remedy}")]);
            [[finding.check.into(), status.into(), finding.detail.clone()]]
                .into_iter()
                .chain(remedy)
        });
        page.table(["CHECK", "RESULT", "DETAIL"], rows);
        for (heading, variables) in [
            ("Changed in the project:", &report.applied),
            (
                "`mcp-outpost doctor --apply` sets these, for every destination of the project:",
                &report.to_apply,
            ),
            (
                "This Outpost is self-hosted, so its environment sets it. Run it with:",
                &report.environment,
            ),
        ] {
            if !variables.is_empty() {
                page.blank();
                page.line(heading);
                page.blank();
                variables
                    .iter()
                    .for_each(|variable| page.indented(&assignment(variable)));
            }
        }
        if !report.environment.is_empty() {
            page.blank();
            page.line(
                "Before v1.8 Outpost cannot block private addresses. Give it a proxy that does, in",
            );
            page.line("DESTINATIONS_PROXY_URL (before v1.6, DESTINATIONS_WEBHOOK_PROXY_URL).");
        }
    }
}

fn assignment((name, value): (&&str, &String)) -> String {
    format!("{name}={value}")
}
