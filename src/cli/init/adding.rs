//! `--add`: further drafts go to the end of a configuration, and no byte that is there changes.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};

use super::draft::{Draft, quoted};
use super::source::{Preset, Source};
use crate::catalog::Glob;
use crate::cli::terminal::{Page, printable};
use crate::config::{self, Document};

pub struct Existing<'a> {
    path: &'a Path,
    document: Document,
    pub names: Vec<String>,
}

impl<'a> Existing<'a> {
    pub fn read(path: &'a Path) -> anyhow::Result<Self> {
        let document = config::Source::File(path.into()).read()?;
        let mut names = Vec::new();
        if ["events", "include"]
            .iter()
            .any(|key| document.table.contains_key(*key))
        {
            names.extend(document.catalog()?.types().map(|one| one.name.clone()));
        }
        Ok(Self {
            path,
            document,
            names,
        })
    }

    pub fn drop_declared(&self, drafts: &mut Vec<Draft>, page: &mut Page) {
        let declared = drafts.extract_if(.., |draft| self.names.contains(&draft.name));
        let names = Vec::from_iter(declared.map(|draft| draft.name));
        if !names.is_empty() {
            page.line(format_args!(
                "Declared already, and left as they are: {}.",
                names.join(", ")
            ));
        }
    }

    /// Whether it has a source in this one's place. What a secret may publish is its owner's to widen, so that is only said.
    pub fn has(&self, source: &Source, drafts: &[Draft], page: &mut Page) -> anyhow::Result<bool> {
        let is_alike = |own: &toml::Value| {
            own.get("verify").and_then(toml::Value::as_str) == Some(source.preset.name())
        };
        let sources = self
            .document
            .table
            .get("sources")
            .and_then(toml::Value::as_table);
        let sources = || sources.into_iter().flatten();
        let taking = sources()
            .find(|(_, own)| is_alike(own) && drafts.iter().any(|draft| covers(own, draft)));
        if let Some((name, own)) = taking {
            let passes_all = own
                .get("data")
                .map_or(matches!(source.preset, Preset::GitHub), |data| {
                    data.as_str() == Some("{body}")
                });
            ensure!(
                passes_all,
                "the drafts describe whole bodies, and the source {} would pass on only a part of them; write these types by hand, with the schema of that part",
                printable(name)
            );
        }
        let Some((name, own)) = taking.or_else(|| sources().find(|(name, _)| *name == source.name))
        else {
            return Ok(false);
        };
        let lacking = drafts.iter().filter(|draft| !covers(own, draft));
        let lacking = Vec::from_iter(lacking.map(|draft| quoted(&draft.name)));
        if !lacking.is_empty() {
            page.line(format_args!(
                "The source {name} ignores these: {}.",
                lacking.join(", ")
            ));
            page.line("Add them to its events, or if another sender's, to a new source with data = \"{body}\". Then restart.");
        }
        Ok(true)
    }

    /// If the result does not load, everything is as it was, without the files that were `written` for it.
    pub fn append(&self, text: &str, written: &[(PathBuf, String)]) -> anyhow::Result<()> {
        let shown = self.path.display();
        let text = match crate::text::read(self.path)?.contains("\r\n") {
            true => text.replace('\n', "\r\n"),
            false => text.into(),
        };
        let mut file = File::options()
            .append(true)
            .open(self.path)
            .with_context(|| format!("cannot write {shown}"))?;
        let length = file.metadata()?.len();
        let appended = file.write_all(text.as_bytes()).map_err(anyhow::Error::from);
        let loaded = appended.and_then(|()| Self::read(self.path));
        let Err(problem) = loaded else {
            return Ok(());
        };
        file.set_len(length)?;
        written
            .iter()
            .try_for_each(|(path, _)| std::fs::remove_file(path))?;
        Err(anyhow!(
            "the drafts do not fit {shown}, which is left as it was: {}",
            printable(problem)
        ))
    }
}

fn covers(source: &toml::Value, draft: &Draft) -> bool {
    let events = source.get("events").map(|one| {
        one.as_array()
            .map_or(std::slice::from_ref(one), Vec::as_slice)
    });
    let mut globs = events
        .into_iter()
        .flatten()
        .filter_map(|one| Glob::new(one.as_str()?));
    globs.any(|glob| glob.matches(&draft.name))
}
