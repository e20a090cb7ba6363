//! Figures, their targets, and the table that shows them.

use std::fmt;

use comfy_table::{Table, presets};

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    Exactly(f64),
}

#[derive(Clone, Copy)]
pub struct Figure(pub f64, pub &'static str);

pub struct Row {
    work: String,
    ours: Figure,
    baseline: Option<(&'static str, Figure)>,
    /// For the ratio of ours to the baseline, or for ours where there is none.
    target: Option<Target>,
}

#[derive(Default)]
pub struct Report {
    rows: Vec<(String, Row)>,
    failures: Vec<String>,
}

impl Row {
    pub fn new(work: impl Into<String>, ours: Figure) -> Self {
        Self {
            work: work.into(),
            ours,
            baseline: None,
            target: None,
        }
    }

    pub fn against(self, name: &'static str, value: f64) -> Self {
        Self {
            baseline: Some((name, Figure(value, self.ours.1))),
            ..self
        }
    }

    pub fn target(self, target: impl Into<Option<Target>>) -> Self {
        Self {
            target: target.into(),
            ..self
        }
    }

    fn cells(&self) -> [String; 6] {
        let ratio = self.baseline.map(|(_, theirs)| self.ours.0 / theirs.0);
        let verdict = |target: Target| match target.is_met_by(ratio.unwrap_or(self.ours.0)) {
            true => "holds".to_owned(),
            false => "MISSED".to_owned(),
        };
        [
            Some(self.work.clone()),
            Some(self.ours.to_string()),
            self.baseline
                .map(|(name, theirs)| format!("{name}: {theirs}")),
            ratio.map(|ratio| format!("{ratio:.2}")),
            self.target.map(|target| target.to_string()),
            self.target.map(verdict),
        ]
        .map(Option::unwrap_or_default)
    }
}

impl Report {
    pub fn add(&mut self, line: String, outcome: anyhow::Result<Vec<Row>>) {
        match outcome {
            Ok(rows) => self
                .rows
                .extend(rows.into_iter().map(|row| (line.clone(), row))),
            Err(error) => self.failures.push(format!("{line}: {error:#}")),
        }
    }

    /// A missed target is a result. A line whose work was not done is an error.
    pub fn print(self) -> anyhow::Result<()> {
        let mut table = Table::new();
        table.load_style(presets::ASCII_MARKDOWN).set_header([
            "Line", "Work", "Ours", "Baseline", "Ratio", "Target", "Verdict",
        ]);
        for (line, row) in self.rows {
            table.add_row(std::iter::once(line).chain(row.cells()));
        }
        println!("\n{table}");
        anyhow::ensure!(self.failures.is_empty(), self.failures.join("\n"));
        Ok(())
    }
}

impl Target {
    fn is_met_by(self, value: f64) -> bool {
        value.is_finite()
            && match self {
                Self::AtLeast(bound) => value >= bound,
                Self::AtMost(bound) => value <= bound,
                Self::Exactly(wanted) => value == wanted,
            }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtLeast(bound) => write!(f, ">= {bound}"),
            Self::AtMost(bound) => write!(f, "<= {bound}"),
            Self::Exactly(wanted) => write!(f, "= {wanted}"),
        }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(value, unit) = *self;
        let decimals = match value {
            ..10.0 => 2,
            10.0..100.0 => 1,
            _ => 0,
        };
        write!(f, "{value:.decimals$} {unit}")
    }
}
