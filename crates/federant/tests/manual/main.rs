//! The manual says what the program does.

#![cfg(test)]

mod examples;
mod links;
mod reference;
mod schema;

use std::path::{Path, PathBuf};

use federant_testkit::repository;
use pulldown_cmark::{Event, Options, Parser};

struct Page {
    path: PathBuf,
    text: String,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        Self { text: std::fs::read_to_string(&path).unwrap(), path }
    }

    fn all() -> Vec<Self> {
        let pages = files_under(&repository("docs")).into_iter().chain([repository("README.md")]);
        pages
            .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
            .map(Self::read)
            .collect()
    }

    fn events(&self) -> Vec<Event<'_>> {
        pulldown_cmark::TextMergeStream::new(Parser::new_ext(&self.text, Options::ENABLE_TABLES))
            .collect()
    }
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}
