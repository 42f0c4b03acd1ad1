//! Follows the calls of a root module.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use federant_core::Diagnostic;

use super::files::{Files, configuration_files};
use super::installed::Installed;
use super::module::{Module, Modules};
use super::syntax::Block;
use super::tool::Tool;
use crate::paths::{real_path, tidy};
use crate::value::Unknown;
use crate::{Error, google};

const MAX_MODULE_CALLS: usize = 20_000;
const MAX_MODULE_DEPTH: usize = 32;

/// A module where it is called, with the modules that it calls in turn.
pub(super) struct Tree {
    pub(super) module: Rc<Module>,
    /// Relative to the root module.
    pub(super) path: PathBuf,
    pub(super) children: HashMap<Rc<str>, Result<Tree, Rc<Unknown>>>,
    /// Whether it or any module under it may declare something about access.
    pub(super) matters: bool,
}

impl Tree {
    /// Whether it declares more about access than the names of buckets and of enabled APIs.
    pub(super) fn may_grant(&self) -> bool {
        use google::Sort::{Bucket, Service};
        let only_names = |block: &Block| {
            matches!(google::Sort::of(block.label(0), false), Some(Bucket | Service))
        };
        self.module.declarations.values().any(|block| matters(block) && !only_names(block))
            || self.children.values().any(|child| child.as_ref().map_or(true, Self::may_grant))
    }

    /// Whether it or any module under it declares a provider of a pool.
    pub(super) fn declares_provider(&self) -> bool {
        let mut blocks = self.module.declarations.values();
        blocks.any(|it| {
            google::Sort::of(it.label(0), &*it.kind != "resource") == Some(google::Sort::Provider)
        }) || self.children.values().flatten().any(Self::declares_provider)
    }

    /// The calls of modules that are not on disk.
    pub(super) fn missing(&self) -> Vec<&Block> {
        let calls = self.module.calls();
        let missing = calls.flat_map(|call| match self.children.get(call.label(0)) {
            Some(Ok(child)) => child.missing(),
            _ => vec![call],
        });
        missing.collect()
    }
}

pub(super) struct Loader<'a> {
    files: &'a Files,
    modules: &'a mut Modules,
    installed: &'a Installed,
    tool: Tool,
    /// By the folder that a call names: its real place, and what is there.
    found: HashMap<PathBuf, Option<(PathBuf, Rc<Module>)>>,
    /// The real folders of the modules being loaded, outermost first.
    callers: Vec<PathBuf>,
    calls: usize,
    pub(super) bytes: usize,
    /// Whether the other tool would have read other files.
    pub(super) tools_differ: bool,
}

impl<'a> Loader<'a> {
    pub(super) fn new(
        files: &'a Files,
        modules: &'a mut Modules,
        installed: &'a Installed,
        tool: Tool,
    ) -> Self {
        let callers = real_path(&files.folder).into_iter().collect();
        let found = HashMap::new();
        Self {
            files,
            modules,
            installed,
            tool,
            found,
            callers,
            calls: 0,
            bytes: 0,
            tools_differ: false,
        }
    }

    /// `paths` are the root module's files, of both tools.
    pub(super) fn root(&mut self, paths: &[PathBuf]) -> Result<Tree, Error> {
        let module = self.module(paths);
        self.tree(module, PathBuf::new(), "")
    }

    fn module(&mut self, paths: &[PathBuf]) -> Rc<Module> {
        self.tools_differ |= Tool::Terraform.reads(paths) != Tool::OpenTofu.reads(paths);
        let module = self.modules.get(&self.tool.reads(paths));
        self.bytes += module.bytes;
        module
    }

    /// `key` is the dotted path of calls by which `terraform init` knows the module.
    fn tree(&mut self, module: Rc<Module>, path: PathBuf, key: &str) -> Result<Tree, Error> {
        if let Some(failure) = &module.failure {
            return Err(failure.clone());
        }
        let mut children = HashMap::new();
        for call in module.calls() {
            let name = call.label(0);
            let key = if key.is_empty() { name.to_owned() } else { format!("{key}.{name}") };
            children.insert(name.into(), self.child(call, &path, &key)?);
        }
        // A job that applies this root must be able to become the account that it names.
        let provider = module.declarations.get("provider.google");
        let matters = module.declarations.values().any(matters)
            || provider.is_some_and(|it| it.body.get("impersonate_service_account").is_some())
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
        let path = match local_source(call) {
            Some(source) => Some(from.join(source)),
            None => self.installed.folder(key, written.as_str(), version),
        };
        let Some((path, (real, module))) =
            path.and_then(|path| Some((tidy(&path), self.find(&path)?)))
        else {
            return Ok(Err(Unknown::new(
                format!("the module `{key}` is not on disk"),
                remedy(call),
            )));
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
        self.callers.push(real);
        let tree = self.tree(module, path, key);
        self.callers.pop();
        tree.map(Ok)
    }

    fn find(&mut self, path: &Path) -> Option<(PathBuf, Rc<Module>)> {
        if let Some(found) = self.found.get(path) {
            return found.clone();
        }
        let folder = tidy(&self.files.folder.join(path));
        let paths = configuration_files(&folder).ok().filter(|paths| !paths.is_empty());
        let found = paths.zip(real_path(&folder)).map(|(paths, real)| {
            self.files.admit_module(&real);
            (real, self.module(&paths))
        });
        self.found.insert(path.to_owned(), found.clone());
        found
    }
}

/// The folder that a call names, relative to its own, unless the module has to be downloaded.
pub(super) fn local_source(call: &Block) -> Option<String> {
    let source = call.body.get("source")?.as_str()?.replace('\\', "/");
    let is_local =
        source.starts_with("./") || source.starts_with("../") || matches!(&*source, "." | "..");
    is_local.then_some(source)
}

/// How to come by a module that is not on disk.
pub(super) fn remedy(call: &Block) -> &'static str {
    match local_source(call) {
        Some(_) => "check out the folder that `source` names",
        None => "pass `--get-modules`, or run `terraform init`",
    }
}

pub(super) fn matters(block: &Block) -> bool {
    matches!(&*block.kind, "resource" | "data")
        && google::Sort::of(block.label(0), &*block.kind == "data").is_some()
}
