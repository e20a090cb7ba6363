//! `--add`: further drafts go to the end of a configuration, and no byte that is there changes.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};

use super::draft::{Draft, quoted};
use super::source::Source;
use crate::cli::terminal::{Page, printable};
use crate::config::{self, Document, WrittenWebhook};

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
        let webhooks = Vec::from_iter(WrittenWebhook::all_in(&self.document.table));
        let covers = |own: &WrittenWebhook, draft: &Draft| own.events.covers(&draft.name);
        let taking = webhooks.iter().find(|own| {
            source.preset.is(&own.scheme) && drafts.iter().any(|draft| covers(own, draft))
        });
        if let Some(own) = taking {
            ensure!(
                own.passes_whole_body(),
                "the drafts describe whole bodies, and the source {} would pass on only a part of them; write these types by hand, with the schema of that part",
                printable(own.name)
            );
        }
        let name = taking.map_or(source.name, |own| own.name);
        // An outbox, or a source with a mistake, may have that name too.
        let sources = self.document.table.get("sources");
        if sources.and_then(|all| all.get(name)).is_none() {
            return Ok(false);
        }
        let own = webhooks.iter().find(|own| own.name == name);
        let lacking = drafts
            .iter()
            .filter(|draft| !own.is_some_and(|own| covers(own, draft)));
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
