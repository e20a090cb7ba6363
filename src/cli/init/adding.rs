//! `--add`: further drafts go to the end of a configuration, and no byte that is there changes.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};

use super::draft::{Draft, quoted};
use super::source::Source;
use crate::catalog::Glob;
use crate::cli::terminal::{Page, printable};
use crate::config::{self, Document};

pub struct Existing<'a> {
    path: &'a Path,
    document: Document,
}

impl<'a> Existing<'a> {
    pub fn read(path: &'a Path) -> anyhow::Result<Self> {
        let document = config::Source::File(path.into()).read()?;
        Ok(Self { path, document })
    }

    pub fn drop_declared(&self, drafts: &mut Vec<Draft>, page: &mut Page) -> anyhow::Result<()> {
        if !["events", "include"]
            .iter()
            .any(|key| self.document.table.contains_key(*key))
        {
            return Ok(());
        }
        let catalog = self.document.catalog()?;
        let declared = drafts.extract_if(.., |draft| catalog.get(&draft.name).is_ok());
        let names = Vec::from_iter(declared.map(|draft| draft.name));
        if !names.is_empty() {
            page.line(format_args!(
                "Declared already, and left as they are: {}.",
                names.join(", ")
            ));
        }
        Ok(())
    }

    /// Whether it has this source. What a secret may publish is its owner's to widen, so that is only said.
    pub fn has(&self, source: &Source, drafts: &[Draft], page: &mut Page) -> bool {
        let sources = self.document.table.get("sources");
        let Some(own) = sources.and_then(|all| all.get(source.name)) else {
            return false;
        };
        let events = own.get("events").map(|one| {
            one.as_array()
                .map_or(std::slice::from_ref(one), Vec::as_slice)
        });
        let globs = Vec::from_iter(
            events
                .into_iter()
                .flatten()
                .filter_map(|one| Glob::new(one.as_str()?)),
        );
        let lacking = drafts
            .iter()
            .filter(|draft| !globs.iter().any(|glob| glob.matches(&draft.name)));
        let lacking = Vec::from_iter(lacking.map(|draft| quoted(&draft.name)));
        if !lacking.is_empty() {
            page.line(format_args!(
                "The source {} ignores these until you add them to its events and restart: {}",
                source.name,
                lacking.join(", ")
            ));
        }
        true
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
        let loaded = appended.and_then(|()| Ok(Self::read(self.path)?.document.catalog()?));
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
