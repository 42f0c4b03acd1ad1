//! What a module's files say about a place that is to be edited.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use federant_core::source::{Source, Span};

use super::files::configuration_files;
use super::syntax::{self, Block};
use crate::paths::folder_of;
use crate::text::read_file;

/// The blocks of one file.
pub(crate) struct Blocks(Vec<Block>);

impl Blocks {
    pub(crate) fn of(source: &Arc<Source>) -> Self {
        let body = syntax::parse(Arc::clone(source)).and_then(syntax::Parsed::lower);
        Self(body.map_or(Vec::new(), |body| body.blocks))
    }

    /// Whether what is written there goes to one resource or one call of a module. A local does if the
    /// module names it once. A variable's default never does, since other callers may rely on it.
    pub(crate) fn has_one_use(&self, span: &Span) -> bool {
        let Some(block) = self.0.iter().find(|block| block.whole.encloses(span)) else {
            return false;
        };
        match &*block.kind {
            "resource" | "data" | "module" => true,
            "locals" => {
                let mut locals = block.body.attributes.iter().rev();
                let local = locals.find(|(name, _)| name.span.range().start < span.range().start);
                let Some(name) = local.and_then(|(name, _)| name.as_str()) else { return false };
                let reference = format!("local.{name}");
                let is_whole = |rest: &&str| {
                    !rest.starts_with(|next: char| next.is_alphanumeric() || "_-".contains(next))
                };
                let uses = |file: &Arc<Source>| {
                    file.text().split(&reference).skip(1).filter(is_whole).count()
                };
                module_of(span).iter().map(uses).sum::<usize>() == 1
            }
            _ => false,
        }
    }
}

/// The pools that an expression at `span` can refer to, such as
/// `google_iam_workload_identity_pool.ci`.
pub fn pool_addresses(span: &Span) -> Vec<String> {
    const POOL: &str = "google_iam_workload_identity_pool";
    let is_single =
        |block: &Block| ["count", "for_each"].iter().all(|name| block.body.get(name).is_none());
    let blocks = module_of(span).into_iter().flat_map(|file| Blocks::of(&file).0);
    let pools = blocks.filter(|it| &*it.kind == "resource" && it.label(0) == POOL && is_single(it));
    pools.map(|pool| format!("{POOL}.{}", pool.label(1))).collect()
}

fn module_of(span: &Span) -> Vec<Arc<Source>> {
    let paths = configuration_files(folder_of(Path::new(span.file()))).unwrap_or_default();
    let read = |path: &PathBuf| Some(Source::new(path.to_string_lossy(), read_file(path).ok()?));
    paths.iter().filter_map(read).collect()
}
