//! Finds and parses the modules of a configuration.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use federant_core::Diagnostic;
use federant_core::text::did_you_mean;
use indexmap::IndexMap;

use super::files::{Files, real_path, tidy};
use super::installed::Installed;
use super::syntax::{self, Block, Body};
use crate::value::{Unknown, Value};
use crate::{Error, google, text};

const MAX_MODULE_CALLS: usize = 20_000;
const MAX_MODULE_DEPTH: usize = 32;

/// The blocks of one folder, by the names that expressions use: `var.x`, `data.TYPE.x`, `TYPE.x`.
#[derive(Default)]
pub(super) struct Module {
    pub(super) declarations: IndexMap<String, Block>,
}

/// A module where it is called, with the modules that it calls in turn.
pub(super) struct Tree {
    pub(super) module: Rc<Module>,
    /// Relative to the root module.
    pub(super) path: PathBuf,
    pub(super) children: HashMap<Rc<str>, Result<Tree, Rc<Unknown>>>,
    /// Whether it or any module under it may declare something about access.
    pub(super) matters: bool,
}

pub(super) struct Loader<'a> {
    files: &'a Files,
    installed: Installed,
    parsed: HashMap<PathBuf, Rc<Module>>,
    /// The real folders of the modules being loaded, outermost first.
    callers: Vec<PathBuf>,
    calls: usize,
    pub(super) bytes: usize,
}

impl<'a> Loader<'a> {
    pub(super) fn new(files: &'a Files, installed: Installed) -> Self {
        let callers = real_path(&files.folder).into_iter().collect();
        Self { files, installed, parsed: HashMap::new(), callers, calls: 0, bytes: 0 }
    }

    pub(super) fn root(&mut self, paths: &[PathBuf]) -> Result<Tree, Error> {
        let module = self.parse(paths)?;
        self.tree(module, PathBuf::new(), "")
    }

    /// `key` is the dotted path of calls by which `terraform init` knows the module.
    fn tree(&mut self, module: Rc<Module>, path: PathBuf, key: &str) -> Result<Tree, Error> {
        let mut children = HashMap::new();
        for call in module.declarations.values().filter(|block| &*block.kind == "module") {
            let name = call.label(0);
            let key = if key.is_empty() { name.to_owned() } else { format!("{key}.{name}") };
            children.insert(name.into(), self.child(call, &path, &key)?);
        }
        let matters = module.declarations.values().any(matters)
            || children.values().any(|child| child.as_ref().map_or(true, |tree| tree.matters));
        Ok(Tree { module, path, children, matters })
    }

    fn child(
        &mut self,
        call: &Block,
        from: &Path,
        key: &str,
    ) -> Result<Result<Tree, Rc<Unknown>>, Error> {
        let Some(written) = call.body.get("source") else {
            return Err(Diagnostic::error(&call.header, "`source` is missing").into());
        };
        let version = call.body.get("version").and_then(|version| version.as_str());
        let local = written.as_str().map(|source| source.replace('\\', "/")).filter(|source| {
            source.starts_with("./") || source.starts_with("../") || matches!(&**source, "." | "..")
        });
        let (path, remedy) = match local {
            Some(source) => (Some(from.join(source)), "check out the folder that `source` names"),
            None => (
                self.installed.folder(key, written.as_str(), version),
                "run `terraform init` or `terraform get`, or pass a plan or a state instead",
            ),
        };
        let found = path.and_then(|path| {
            let folder = self.files.folder.join(&path);
            let paths = configuration_files(&folder).ok().filter(|paths| !paths.is_empty())?;
            Some((path, real_path(&folder)?, paths))
        });
        let Some((path, real, paths)) = found else {
            return Ok(Err(Unknown::new(format!("the module `{key}` is not on disk"), remedy)));
        };

        self.calls += 1;
        let refusal = if self.callers.contains(&real) {
            Some(format!("the module `{key}` calls itself, directly or through others"))
        } else if self.callers.len() > MAX_MODULE_DEPTH {
            Some(format!("modules nest more than {MAX_MODULE_DEPTH} levels deep"))
        } else {
            (self.calls > MAX_MODULE_CALLS)
                .then(|| format!("there are more than {MAX_MODULE_CALLS} module calls"))
        };
        if let Some(message) = refusal {
            return Err(Diagnostic::error(&written.span, message).into());
        }
        let module = match self.parsed.get(&real) {
            Some(module) => Rc::clone(module),
            None => {
                let module = self.parse(&paths)?;
                self.files.admit_module(&real);
                self.parsed.insert(real.clone(), Rc::clone(&module));
                module
            }
        };
        self.callers.push(real);
        let tree = self.tree(module, tidy(&path), key);
        self.callers.pop();
        tree.map(Ok)
    }

    fn parse(&mut self, paths: &[PathBuf]) -> Result<Rc<Module>, Error> {
        let (mut module, mut problems) = (Module::default(), Vec::new());
        let (overrides, primary): (Vec<_>, Vec<_>) = paths.iter().partition(|path| overrides(path));
        for (paths, overriding) in [(primary, false), (overrides, true)] {
            for path in paths {
                let source = Files::configuration(path)?;
                self.bytes += source.text().len();
                match syntax::configuration(&source) {
                    Ok(body) => module.add(body, overriding, &mut problems),
                    Err(problem) => problems.push(problem),
                }
            }
        }
        if problems.is_empty() { Ok(Rc::new(module)) } else { Err(Error::Mistakes(problems)) }
    }
}

impl Module {
    fn add(&mut self, file: Body, overriding: bool, problems: &mut Vec<Diagnostic>) {
        if let Some((name, _)) = file.attributes.first() {
            // It may be a file of variables under the wrong name, so its line is not shown.
            let message = "a .tf file holds only blocks; values for variables go in a .tfvars file";
            problems.push(Diagnostic::error(&name.span.position(), message));
        }
        for block in file.blocks.into_iter().flat_map(split_locals) {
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
        // Terraform keeps gaining kinds of block, so only a likely slip is refused.
        _ => {
            let Some(help) = did_you_mean(kind, KINDS) else { return Ok(None) };
            return Err(
                Diagnostic::error(&block.header, format!("unknown block `{kind}`")).help(help)
            );
        }
    }))
}

pub(super) fn matters(block: &Block) -> bool {
    matches!(&*block.kind, "resource" | "data")
        && google::Sort::of(block.label(0), &*block.kind == "data").is_some()
}

/// The stem of a file of configuration, and whether it is OpenTofu's.
pub(crate) fn language(path: &Path) -> Option<(&str, bool)> {
    let name = path.file_name()?.to_str()?;
    let name = name.strip_suffix(".json").unwrap_or(name);
    let terraform = name.strip_suffix(".tf").map(|stem| (stem, false));
    terraform.or_else(|| name.strip_suffix(".tofu").map(|stem| (stem, true)))
}

fn overrides(path: &Path) -> bool {
    language(path).is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
}

/// In Terraform's order. As in OpenTofu, `x.tofu` takes the place of `x.tf`.
pub(crate) fn configuration_files(folder: &Path) -> Result<Vec<PathBuf>, text::ReadError> {
    let all = text::files_in(folder)?;
    let languages = || all.iter().filter_map(|path| Some((path, language(path)?)));
    let shadowed: HashSet<_> =
        languages().filter_map(|(_, (stem, tofu))| tofu.then_some(stem)).collect();
    let read = languages().filter(|(_, (stem, tofu))| *tofu || !shadowed.contains(stem));
    Ok(read.map(|(path, _)| path.clone()).collect())
}
