//! Changes to the user's files that leave all else in them as it is.
//!
//! Nothing here judges a change. Whoever makes one reads the [`Edited`] files again to see what it did.

mod literal;
mod mapping;
mod permissions;
mod save;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use federant_core::source::Span;

use crate::paths::real_path;
use crate::terraform::language;
use crate::terraform::places::Blocks;
pub use crate::terraform::places::pool_addresses;
use crate::text::{self, ReadError};
pub use literal::{Hunk, rewrite, with_reference};
pub use mapping::add_mapping;
pub use permissions::add_id_token;

/// New text for a stretch of a file, as it is to be written there.
#[derive(Clone, Debug, PartialEq)]
pub struct Replacement {
    pub span: Span,
    pub text: String,
}

/// Why a change cannot be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Unwritable {
    #[error("the part that must change is computed, or written in another place")]
    Computed,
    #[error("the value is written in a place that other settings may read too")]
    Shared,
    #[error("it is in a state, an export or a file of variables")]
    NotSource,
    #[error("it is in a downloaded module, or outside the folders that were named")]
    Outside,
    #[error("the job may need permissions that it would lose if they were listed")]
    UnlistedPermissions,
}

/// Files as they would be after some changes, by their real paths. Readers take these in place of
/// what is on disk.
#[derive(Clone, Debug, Default)]
pub struct Edited(BTreeMap<PathBuf, EditedFile>);

#[derive(Clone, Debug)]
pub struct EditedFile {
    /// As messages give it.
    pub name: String,
    pub on_disk: Arc<str>,
    pub text: Arc<str>,
}

impl Edited {
    pub fn files(&self) -> impl Iterator<Item = &EditedFile> {
        self.0.values()
    }

    /// With more changes, whose spans come from a reading of `self`. Only files under `inputs` change.
    pub fn with(&self, changes: &[Replacement], inputs: &[&Path]) -> Result<Self, Unwritable> {
        let mut changes = Vec::from_iter(changes);
        // From the end, so that the earlier ranges stay right.
        changes.sort_by_key(|change| std::cmp::Reverse(change.span.range().start));
        let mut edited = self.clone();
        let mut blocks = HashMap::new();
        for Replacement { span, text } in changes {
            let path = own_path(span, inputs)?;
            if Syntax::of(span) != Syntax::Yaml {
                let blocks = blocks.entry(span.file()).or_insert_with(|| Blocks::of(span.source()));
                blocks.has_one_use(span).then_some(()).ok_or(Unwritable::Shared)?;
            }
            let file = edited.0.entry(path).or_insert_with(|| {
                let on_disk = Arc::from(span.source().text());
                EditedFile { name: span.file().to_owned(), text: Arc::clone(&on_disk), on_disk }
            });
            let Range { start, end } = span.range();
            let around = file.text.get(..start).zip(file.text.get(end..));
            let (before, after) = around.ok_or(Unwritable::Computed)?;
            file.text = [before, text, after].concat().into();
        }
        Ok(edited)
    }

    pub(crate) fn get(&self, path: &Path) -> Option<String> {
        let real = (!self.0.is_empty()).then(|| real_path(path))??;
        Some(self.0.get(&real)?.text.to_string())
    }

    pub(crate) fn read(&self, path: &Path) -> Result<String, ReadError> {
        self.get(path).map_or_else(|| text::read_file(path), Ok)
    }
}

/// The real path of the file, if what is written at `span` is the user's to change.
fn own_path(span: &Span, inputs: &[&Path]) -> Result<PathBuf, Unwritable> {
    let real = span.text().and(real_path(Path::new(span.file()))).ok_or(Unwritable::NotSource)?;
    let is_under = |input: PathBuf| {
        real.strip_prefix(input).is_ok_and(|rest| rest.iter().all(|part| part != ".terraform"))
    };
    if !inputs.iter().filter_map(|input| real_path(input)).any(is_under) {
        return Err(Unwritable::Outside);
    }
    Ok(real)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    Hcl,
    TerraformJson,
    /// JSON that is not Terraform's is YAML too.
    Yaml,
}

impl Syntax {
    fn of(span: &Span) -> Self {
        match language(Path::new(span.file())) {
            Some(_) if span.file().ends_with(".json") => Self::TerraformJson,
            Some(_) => Self::Hcl,
            None => Self::Yaml,
        }
    }
}

/// The line that a place is on.
struct Line<'a> {
    /// What stands before the place.
    before: &'a str,
    /// What follows it, without the line's ending.
    after: &'a str,
    /// The empty span before the line's ending.
    end: Span,
    ending: &'static str,
}

impl<'a> Line<'a> {
    fn at(span: &'a Span, offset: usize) -> Self {
        let text = span.source().text();
        let (before, after) = text.split_at_checked(offset).unwrap_or((text, ""));
        let after = after.lines().next().unwrap_or_default();
        let end = offset + after.len();
        Self {
            before: before.rsplit('\n').next().unwrap_or_default(),
            after,
            end: span.source().span(end..end),
            ending: if text.contains("\r\n") { "\r\n" } else { "\n" },
        }
    }

    fn of(span: &'a Span) -> Self {
        Self::at(span, span.range().start)
    }

    /// The space before the place, if nothing else stands there.
    fn indent(&self) -> Option<&'a str> {
        self.before.trim().is_empty().then_some(self.before)
    }
}

fn insertion(near: &Span, at: usize, text: impl Into<String>) -> Replacement {
    Replacement { span: near.source().span(at..at), text: text.into() }
}
