//! The blocks of one folder.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use federant_core::Diagnostic;
use federant_core::text::did_you_mean;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::files::Files;
use super::syntax::{self, Block, Body, Parsed};
use super::tool::language;
use crate::Error;
use crate::edit::Edited;
use crate::paths::{folder_of, real_path};
use crate::value::Value;

#[derive(Default)]
pub(super) struct Module {
    /// By the names that expressions use: `var.x`, `data.TYPE.x`, `TYPE.x`.
    pub(super) declarations: IndexMap<String, Block>,
    /// The `backend` or `cloud` block.
    pub(super) backend: Option<Block>,
    pub(super) bytes: usize,
    /// `false` if it cannot refer to `terraform.workspace`.
    pub(super) mentions_workspace: bool,
    /// Why some of it could not be read. The other files' blocks are there all the same.
    pub(super) failure: Option<Error>,
}

/// Parses each module once, however many roots call it.
pub(super) struct Modules {
    edited: Edited,
    ahead: HashMap<PathBuf, Result<Parsed, Error>>,
    by_files: HashMap<Vec<PathBuf>, Rc<Module>>,
}

impl Modules {
    /// Parsing is most of the work of reading, so it is done ahead, on all cores.
    pub(super) fn parse_ahead(paths: &[&PathBuf], edited: &Edited) -> Self {
        let ahead = paths.par_iter().map(|&path| (path.clone(), parse(path, edited))).collect();
        Self { edited: edited.clone(), ahead, by_files: HashMap::new() }
    }

    /// The module that some files of one folder make.
    pub(super) fn get(&mut self, paths: &[PathBuf]) -> Rc<Module> {
        let real = paths.first().and_then(|path| real_path(folder_of(path))).unwrap_or_default();
        let key = paths.iter().filter_map(|path| Some(real.join(path.file_name()?))).collect();
        let ahead = &mut self.ahead;
        Rc::clone(self.by_files.entry(key).or_insert_with(|| {
            let (mut module, mut problems) = (Module::default(), Vec::new());
            let (overrides, primary): (Vec<_>, Vec<_>) =
                paths.iter().partition(|path| overrides(path));
            for (paths, overriding) in [(primary, false), (overrides, true)] {
                for path in paths {
                    let parsed = ahead.remove(path).unwrap_or_else(|| parse(path, &self.edited));
                    let text = parsed.as_ref().map_or("", |parsed| parsed.source().text());
                    module.bytes += text.len();
                    module.mentions_workspace |= text.contains("workspace");
                    match parsed.and_then(|parsed| Ok(parsed.lower()?)) {
                        Ok(body) => module.add(body, overriding, &mut problems),
                        Err(Error::Mistakes(mistakes)) => problems.extend(mistakes),
                        Err(error) => module.failure = Some(error),
                    }
                }
            }
            if module.failure.is_none() && !problems.is_empty() {
                module.failure = Some(Error::Mistakes(problems));
            }
            Rc::new(module)
        }))
    }
}

fn parse(path: &Path, edited: &Edited) -> Result<Parsed, Error> {
    Ok(syntax::parse(Files::configuration(path, edited)?)?)
}

fn overrides(path: &Path) -> bool {
    language(path).is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
}

impl Module {
    pub(super) fn calls(&self) -> impl Iterator<Item = &Block> {
        self.declarations.values().filter(|block| &*block.kind == "module")
    }

    pub(super) fn variable(&self, name: &str) -> Option<&Block> {
        self.declarations.get(&format!("var.{name}"))
    }

    fn add(&mut self, file: Body, overriding: bool, problems: &mut Vec<Diagnostic>) {
        if let Some((name, _)) = file.attributes.first() {
            // It may be a file of variables under the wrong name, so its line is not shown.
            let message = "a .tf file holds only blocks; values for variables go in a .tfvars file";
            problems.push(Diagnostic::error(&name.span.position(), message));
        }
        for block in file.blocks.into_iter().flat_map(split_locals) {
            if &*block.kind == "terraform" {
                let mut settings = block.body.blocks.into_iter();
                let backend = settings.find(|inner| matches!(&*inner.kind, "backend" | "cloud"));
                self.backend = backend.or(self.backend.take());
                continue;
            }
            let name = match name_of(&block) {
                Ok(Some(name)) => name,
                Ok(None) => continue,
                Err(problem) => {
                    problems.push(problem);
                    continue;
                }
            };
            match self.declarations.get_mut(&name) {
                None => drop(self.declarations.insert(name, block)),
                Some(first) if overriding => first.body.override_with(block.body),
                Some(first) => {
                    let message = format!("`{name}` is already declared at {}", first.header);
                    problems.push(Diagnostic::error(&block.header, message));
                }
            }
        }
    }
}

impl Body {
    fn override_with(&mut self, other: Self) {
        let name = |block: &Block| match &*block.kind {
            "dynamic" => block.label(0).to_owned(),
            kind => kind.to_owned(),
        };
        let replaced: HashSet<_> = other.blocks.iter().map(name).collect();
        self.blocks.retain(|block| !replaced.contains(&name(block)));
        self.attributes.retain(|(key, _)| other.get(key.as_str().unwrap_or_default()).is_none());
        self.blocks.extend(other.blocks);
        self.attributes.extend(other.attributes);
    }
}

/// Gives each local a block of its own, shaped like an output's.
fn split_locals(block: Block) -> Vec<Block> {
    if &*block.kind != "locals" {
        return vec![block];
    }
    let locals = block.body.attributes.into_iter().map(|(name, expr)| Block {
        kind: Rc::clone(&block.kind),
        labels: name.as_str().map(Rc::from).into_iter().collect(),
        whole: expr.span.clone(),
        body: Body { attributes: vec![(Value::text("value", &name.span), expr)], blocks: vec![] },
        header: name.span,
    });
    locals.collect()
}

fn name_of(block: &Block) -> Result<Option<String>, Diagnostic> {
    const KINDS: [&str; 7] =
        ["resource", "data", "module", "variable", "locals", "output", "provider"];
    let kind = &*block.kind;
    Ok(Some(match (kind, block.labels.as_slice()) {
        ("resource", [of, name]) => format!("{of}.{name}"),
        ("data" | "ephemeral", [of, name]) => format!("{kind}.{of}.{name}"),
        ("removed", []) => format!("removed.{}", block.header),
        ("variable", [name]) => format!("var.{name}"),
        ("locals", [name]) => format!("local.{name}"),
        ("module" | "output", [name]) => format!("{kind}.{name}"),
        ("provider", [name]) => match block.body.get("alias").and_then(|alias| alias.as_name()) {
            Some(alias) => format!("provider.{name}.{alias}"),
            None => format!("provider.{name}"),
        },
        ("resource" | "data", _) => {
            return Err(Diagnostic::error(
                &block.header,
                format!("`{kind}` takes a type and a name"),
            ));
        }
        ("variable" | "module" | "output" | "provider", _) => {
            return Err(Diagnostic::error(&block.header, format!("`{kind}` takes one name")));
        }
        // Terraform keeps gaining kinds of block, so only a likely misspelling is refused.
        _ => {
            let Some(help) = did_you_mean(kind, KINDS) else { return Ok(None) };
            return Err(
                Diagnostic::error(&block.header, format!("unknown block `{kind}`")).help(help)
            );
        }
    }))
}
