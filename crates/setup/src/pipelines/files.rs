//! The files of one repository that its pipelines name, each parsed once.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use federant_core::reading::Skipped;
use federant_core::source::{Source, Span};

use crate::edit::Edited;
use crate::yaml::{self, Node};

pub(super) struct Files {
    /// The repository's top folder, unless the pipeline's file stands alone.
    root: Option<PathBuf>,
    /// The folder of the pipeline's file.
    folder: PathBuf,
    edited: Edited,
    parsed: RefCell<HashMap<PathBuf, Option<Node>>>,
    skipped: RefCell<BTreeSet<Skipped>>,
}

impl Files {
    pub(super) fn new(folder: &Path, edited: &Edited) -> Self {
        let root = match folder.ends_with(".github/workflows") {
            true => folder.ancestors().nth(2),
            false => Some(folder).filter(|folder| folder.join(".gitlab-ci.yml").is_file()),
        };
        Self {
            root: root.map(Path::to_owned),
            folder: folder.to_owned(),
            edited: edited.clone(),
            parsed: RefCell::default(),
            skipped: RefCell::default(),
        }
    }

    pub(super) fn root(&self) -> Option<PathBuf> {
        self.root.as_ref().map(|root| Path::new(".").join(root))
    }

    pub(super) fn workflow(&self, name: &str) -> Option<Node> {
        self.inside(&self.folder, name)
    }

    pub(super) fn action(&self, folder: &str) -> Option<Node> {
        let (root, folder) = (self.root.as_ref()?, folder.trim_end_matches('/'));
        ["yml", "yaml"].iter().find_map(|end| self.inside(root, &format!("{folder}/action.{end}")))
    }

    /// A file that GitLab's `include` names from the repository's top.
    pub(super) fn included(&self, path: &str) -> Option<Node> {
        self.inside(self.root.as_ref().unwrap_or(&self.folder), path.trim_start_matches('/'))
    }

    /// A stranger's change must not get the lines of other files quoted, so no path leads out.
    fn inside(&self, folder: &Path, relative: &str) -> Option<Node> {
        let path = folder.join(relative.trim_start_matches("./"));
        if let Some(known) = self.parsed.borrow().get(&path) {
            return known.clone();
        }
        let real_folder = Path::new(".").join(folder).canonicalize().ok()?;
        path.canonicalize().ok()?.starts_with(real_folder).then(|| self.parse(&path))?
    }

    pub(super) fn parse(&self, path: &Path) -> Option<Node> {
        let read = || {
            let name = path.to_string_lossy();
            let text = self.edited.read(path).map_err(|error| error.to_string());
            let parsed = text.and_then(|text| {
                let source = Source::new(name.trim_start_matches("./"), text);
                let line = |span: &Span| format!("line {}", span.line());
                yaml::parse_pipeline(&source)
                    .map_err(|it| format!("{}: {}", line(&it.span), it.message))
            });
            parsed
                .map_err(|reason| self.skipped.borrow_mut().insert(Skipped::new(name, reason)))
                .ok()
        };
        self.parsed.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    pub(super) fn skip(&self, place: &Span, reason: impl Into<String>) {
        self.skipped.borrow_mut().insert(Skipped::new(place.file(), reason));
    }

    pub(super) fn skipped(&self) -> BTreeSet<Skipped> {
        self.skipped.borrow().clone()
    }
}
