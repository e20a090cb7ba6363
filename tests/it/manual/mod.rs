//! The README and `docs/` against the product. `tests/interop/manual.test.js` also runs their walk-throughs.

mod commands;
mod links;
mod modules;
mod providers;
mod toml;

use std::path::{Path, PathBuf};

struct Page {
    path: PathBuf,
    text: String,
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Every file under `directory` with this extension.
fn files(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = directory.read_dir().unwrap();
    let below = |path: PathBuf| match path.is_dir() {
        true => files(&path, extension),
        false => Vec::from_iter((path.extension() == Some(extension.as_ref())).then_some(path)),
    };
    entries.flat_map(|one| below(one.unwrap().path())).collect()
}

fn pages() -> impl Iterator<Item = Page> {
    let docs = files(&root().join("docs"), "md");
    docs.into_iter()
        .chain([root().join("README.md")])
        .map(Page::read)
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let text = std::fs::read_to_string(&path).unwrap().replace('\r', "");
        Self { path, text }
    }

    fn blocks(&self, language: &str) -> Vec<&str> {
        let fenced = self.text.split("```").skip(1).step_by(2);
        fenced
            .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
            .collect()
    }

    fn prose(&self) -> String {
        self.text.split("```").step_by(2).collect()
    }

    /// What the prose has between backticks.
    fn spans(&self) -> Vec<String> {
        let prose = self.prose();
        prose
            .split('`')
            .skip(1)
            .step_by(2)
            .map(String::from)
            .collect()
    }
}
