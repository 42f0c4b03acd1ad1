//! What a configuration touches when Terraform runs it: the files that it reads, and whatever it
//! changes apart from Google Cloud and its own state.
//!
//! Nothing is evaluated, since the variables of the run are not known. So a path is known only as far
//! as its text, `path.*` and locals spell it out.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use federant_core::Diagnostic;
use federant_core::source::{Source, Span};

use super::installed::Installed;
use super::language;
use super::load::local_source;
use super::syntax::{self, Block, Body, Expr, ExprKind, Part, Step};
use crate::{Error, text};

/// The providers whose resources exist only at Google or in the state.
const SELF_CONTAINED: [&str; 7] =
    ["cloudinit", "google", "null", "random", "terraform", "time", "tls"];

/// The types that write a file, and the attribute that names it.
const FILE_WRITERS: [(&str, &str); 3] = [
    ("archive_file", "output_path"),
    ("local_file", "filename"),
    ("local_sensitive_file", "filename"),
];

/// For modules inside modules and locals inside locals, either of which may form a cycle.
const MAX_DEPTH: usize = 32;

#[derive(Debug, Default)]
pub struct Footprint {
    /// The folders of the root and of its local modules, and the paths that they name, if they exist.
    pub reads: BTreeSet<PathBuf>,
    pub effects: Vec<Effect>,
}

/// A change that running the configuration in a copy of its files would not keep inside that copy.
#[derive(Debug)]
pub struct Effect {
    /// Such as `module.keys.local_file.key`.
    pub address: String,
    pub kind: EffectKind,
    pub span: Span,
}

#[derive(Debug, PartialEq, Eq)]
pub enum EffectKind {
    Provisioner,
    /// A file whose path is absolute, or is not known to be relative.
    File,
    /// A resource of this provider.
    Provider(String),
}

/// Where Terraform runs. The paths are absolute.
#[derive(Clone, Copy)]
pub struct Folders<'a> {
    pub root: &'a Path,
    /// The value of `path.cwd`.
    pub working: &'a Path,
    /// The folder whose `.terraform` holds the downloaded modules.
    pub initialized: &'a Path,
}

impl Footprint {
    pub fn of(folders: Folders<'_>) -> Result<Self, Error> {
        let installed = Installed::read(&folders.initialized.join(".terraform"));
        let mut survey = Survey { folders, installed, footprint: Self::default() };
        survey.module(&[], folders.root, Some(folders.root))?;
        Ok(survey.footprint)
    }
}

/// `base` and then `path`, with `..` resolved as text. `None` if that climbs above the top.
pub fn resolve(base: &Path, path: &Path) -> Option<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in base.join(path).components() {
        match part {
            Component::ParentDir if !resolved.pop() => return None,
            Component::ParentDir | Component::CurDir => {}
            other => resolved.push(other),
        }
    }
    Some(resolved)
}

struct Survey<'a> {
    folders: Folders<'a>,
    installed: Installed,
    footprint: Footprint,
}

impl Survey<'_> {
    /// `calls` are the names of the module blocks that lead here. `place` is where `path.module`
    /// leads in a copy, unless it leads out of it.
    fn module(&mut self, calls: &[&str], folder: &Path, place: Option<&Path>) -> Result<(), Error> {
        let blocks = blocks_in(folder)?;
        self.footprint.reads.extend(place.filter(|place| *place == folder).map(Path::to_owned));
        let scope = Scope { folders: self.folders, module: place, blocks: &blocks };
        let prefix: String = calls.iter().map(|name| format!("module.{name}.")).collect();
        for block in &blocks {
            scope.find_reads(&block.body, &mut self.footprint.reads);
            scope.find_effects(&prefix, block, &mut self.footprint.effects);
            if &*block.kind == "module" {
                self.call(&[calls, &[block.label(0)]].concat(), block, folder, place)?;
            }
        }
        Ok(())
    }

    fn call(
        &mut self,
        calls: &[&str],
        block: &Block,
        folder: &Path,
        place: Option<&Path>,
    ) -> Result<(), Error> {
        if calls.len() > MAX_DEPTH {
            let message = format!("modules are nested more than {MAX_DEPTH} deep");
            return Err(Error::Mistakes(vec![Diagnostic::error(&block.header, message)]));
        }
        let (folder, place) = match local_source(block).as_deref().map(Path::new) {
            Some(path) => (resolve(folder, path), place.and_then(|place| resolve(place, path))),
            None => {
                let Folders { root, initialized, .. } = self.folders;
                let Some(path) = self.installed.folder(&calls.join("."), None, None) else {
                    // Terraform runs nothing until every module is installed.
                    return Ok(());
                };
                // A module with an absolute `source` is installed as a link to it.
                let folder = initialized.join(&path).canonicalize().ok();
                let is_copy = folder.as_ref().is_some_and(|it| it.starts_with(initialized));
                (folder, resolve(root, &path).filter(|_| is_copy))
            }
        };
        match folder.filter(|folder| folder.is_dir()) {
            Some(folder) => self.module(calls, &folder, place.as_deref()),
            None => Ok(()),
        }
    }
}

/// Those of Terraform's files and of OpenTofu's, since either program may be the one that runs.
fn blocks_in(folder: &Path) -> Result<Vec<Block>, Error> {
    let mut blocks = Vec::new();
    for path in text::files_in(folder)?.iter().filter(|path| language(path).is_some()) {
        let source = Source::new(path.display().to_string(), text::read_file(path)?);
        let body = syntax::parse(source)?.lower()?;
        blocks.extend(body.blocks);
    }
    Ok(blocks)
}

/// One module.
struct Scope<'a> {
    folders: Folders<'a>,
    module: Option<&'a Path>,
    blocks: &'a [Block],
}

/// As much of the start of a string as is known.
#[derive(Default)]
struct Start<'a> {
    /// The `path.*` with which it begins.
    base: Option<&'a Path>,
    text: String,
    is_whole: bool,
}

impl<'a> Scope<'a> {
    fn find_effects(&self, prefix: &str, block: &Block, effects: &mut Vec<Effect>) {
        let (kind, type_name) = (&*block.kind, block.label(0));
        let address = match kind {
            "resource" => format!("{prefix}{type_name}.{}", block.label(1)),
            "data" | "action" => format!("{prefix}{kind}.{type_name}.{}", block.label(1)),
            "removed" => {
                let from = block.body.get("from").and_then(Expr::as_name);
                format!("{prefix}{}", from.unwrap_or_default())
            }
            "check" => {
                let scoped = block.body.blocks.iter();
                return scoped.for_each(|data| self.find_effects(prefix, data, effects));
            }
            _ => return,
        };
        let mut add = |kind, span: &Span| {
            effects.push(Effect { address: address.clone(), kind, span: span.clone() });
        };

        // In JSON, a provisioner reads as an attribute.
        let in_json = block.body.get("provisioner").map(|expr| &expr.span);
        let native = block.body.blocks.iter().filter(|inner| &*inner.kind == "provisioner");
        for span in native.map(|inner| &inner.header).chain(in_json) {
            add(EffectKind::Provisioner, span);
        }

        let provider = type_name.split('_').next().unwrap_or_default();
        if let Some((_, attribute)) = FILE_WRITERS.iter().find(|(name, _)| *name == type_name) {
            if let Some(path) = block.body.get(attribute)
                && self.relative_path(path).is_none()
            {
                add(EffectKind::File, &path.span);
            }
        } else if matches!(kind, "resource" | "action") && !SELF_CONTAINED.contains(&provider) {
            add(EffectKind::Provider(provider.to_owned()), &block.header);
        }
    }

    fn find_reads(&self, body: &Body, reads: &mut BTreeSet<PathBuf>) {
        let mut pending: Vec<&Expr> = body.attributes.iter().map(|(_, expr)| expr).collect();
        while let Some(expr) = pending.pop() {
            if matches!(expr.kind, ExprKind::Literal(_) | ExprKind::Template(_)) {
                reads.extend(self.relative_path(expr).filter(|path| path.exists()));
            }
            pending.extend(operands(expr));
        }
        body.blocks.iter().for_each(|block| self.find_reads(&block.body, reads));
    }

    /// The file that `expr` names or, if only its start is known, the folder that it starts in.
    /// `None` unless that moves along with a copy of the configuration.
    fn relative_path(&self, expr: &Expr) -> Option<PathBuf> {
        let Start { base, text, is_whole } = self.start(expr, 0);
        let known = if is_whole { &text } else { text.rsplit_once('/').map_or("", |it| it.0) };
        match base {
            Some(base) => resolve(base, Path::new(known.trim_start_matches('/'))),
            None if text.is_empty() || Path::new(&text).has_root() => None,
            None => resolve(self.folders.root, Path::new(known)),
        }
    }

    fn start(&self, expr: &Expr, depth: usize) -> Start<'a> {
        let folder =
            |base: Option<&'a Path>| Start { base, is_whole: base.is_some(), text: String::new() };
        match &expr.kind {
            _ if depth > MAX_DEPTH => Start::default(),
            ExprKind::Literal(value) => {
                let text = value.as_str().unwrap_or_default().to_owned();
                Start { base: None, text, is_whole: value.as_str().is_some() }
            }
            ExprKind::Template(parts) => self.start_of_template(parts, depth + 1),
            ExprKind::Call { name, arguments, .. } if &**name == "abspath" => {
                arguments.first().map(|path| self.start(path, depth + 1)).unwrap_or_default()
            }
            ExprKind::Reference(root, steps) => match (&**root, &steps[..]) {
                ("path", [step]) if step.name() == Some("module") => folder(self.module),
                ("path", [step]) if step.name() == Some("root") => folder(Some(self.folders.root)),
                ("path", [step]) if step.name() == Some("cwd") => {
                    folder(Some(self.folders.working))
                }
                ("local", [step]) => {
                    self.local(step).map(|value| self.start(value, depth + 1)).unwrap_or_default()
                }
                _ => Start::default(),
            },
            _ => Start::default(),
        }
    }

    fn start_of_template(&self, parts: &[Part], depth: usize) -> Start<'a> {
        let mut start = Start { is_whole: true, ..Start::default() };
        for part in parts {
            let next = match part {
                Part::Value(expr) => self.start(expr, depth),
                Part::If(..) | Part::For(..) => Start::default(),
            };
            if start.base.is_none() && start.text.is_empty() {
                start = next;
            } else {
                start.text += &next.text;
                // No path is longer, and locals that double each other would grow without end.
                start.is_whole = next.is_whole && next.base.is_none() && start.text.len() < 4096;
            }
            if !start.is_whole {
                break;
            }
        }
        start
    }

    /// `None` also if an override file sets it a second time.
    fn local(&self, name: &Step) -> Option<&'a Expr> {
        let locals = self.blocks.iter().filter(|block| &*block.kind == "locals");
        let mut values = locals.filter_map(|block| block.body.get(name.name()?));
        values.next().filter(|_| values.next().is_none())
    }
}

/// The expressions directly inside `expr` in which a path is likely to be written.
fn operands(expr: &Expr) -> Vec<&Expr> {
    match &expr.kind {
        ExprKind::Tuple(items) | ExprKind::Call { arguments: items, .. } => items.iter().collect(),
        ExprKind::Object(entries) => entries.iter().map(|(_, value)| value).collect(),
        ExprKind::Traversal(inner, _) | ExprKind::Unary(_, inner) => vec![inner],
        ExprKind::Binary(_, sides) => sides.iter().collect(),
        ExprKind::Conditional(parts) => parts.iter().collect(),
        ExprKind::For(each) => vec![&each.over.collection, &each.value],
        ExprKind::Template(parts) => (parts.iter())
            .filter_map(|part| match part {
                Part::Value(inner) if inner.as_str().is_none() => Some(inner),
                _ => None,
            })
            .collect(),
        _ => Vec::new(),
    }
}
