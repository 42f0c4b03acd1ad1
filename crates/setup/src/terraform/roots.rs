//! Tells the root modules of a repository from the modules that they call.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use federant_core::reading::Skipped;

use super::backend::StateAddress;
use super::eval::is_broker_call;
use super::files::{Files, configuration_files};
use super::installed::{Installed, download};
use super::load::{Loader, Tree, local_source, remedy};
use super::module::{Module, Modules};
use super::syntax::Block;
use super::tool::{Tool, language};
use super::variables::{Variables, is_automatic, variable_file_stem};
use crate::edit::Edited;
use crate::paths::{folder_of, real_path, shown, tidy};
use crate::value::Digest;
use crate::{Error, Options, text};

/// A root module, or a module that nothing calls.
pub(crate) struct Root {
    pub(crate) folder: PathBuf,
    pub(super) files: Rc<Files>,
    /// One reading, or Terraform's and then OpenTofu's where they read different files.
    pub(super) readings: Vec<ToolReading>,
    /// Those that Terraform does not load by itself.
    pub(super) variable_files: Vec<PathBuf>,
    pub(super) is_lone_file: bool,
    /// Its files of configuration, and those of the local modules that it calls.
    sources: Vec<PathBuf>,
    pub(crate) skipped: Vec<Skipped>,
}

pub(super) struct ToolReading {
    pub(super) tool: Tool,
    pub(super) tree: Result<Rc<Tree>, Error>,
    pub(super) bytes: usize,
}

/// A folder with files of configuration.
struct Folder {
    paths: Vec<PathBuf>,
    module: Rc<Module>,
    /// The searched folders whose modules it calls.
    calls: BTreeSet<PathBuf>,
}

/// The roots among `files`, which a search of `top` has listed.
pub(crate) fn find_roots(
    top: &Path,
    files: &[PathBuf],
    edited: &Edited,
    options: &Options,
    skipped: &mut Vec<Skipped>,
) -> Vec<Root> {
    let configuration: Vec<_> = files.iter().filter(|path| language(path).is_some()).collect();
    let mut modules = Modules::parse_ahead(&configuration, edited);
    let names: BTreeSet<_> =
        configuration.iter().map(|path| folder_of(path)).chain([top]).collect();
    let folders = call_graph(&names, &mut modules, skipped);

    let called: HashSet<_> = folders.values().flat_map(|folder| &folder.calls).collect();
    let with_values: HashSet<_> =
        files.iter().filter(|path| is_automatic(path)).map(|path| folder_of(path)).collect();
    let is_root = |name: &PathBuf, folder: &Folder| {
        !called.contains(name)
            || name == top
            || folder.module.backend.is_some()
            || with_values.contains(&**name)
    };
    let (plain, others): (Vec<_>, Vec<_>) =
        folders.iter().partition(|(name, folder)| is_root(name, folder));
    let (mut roots, mut reached) = (Vec::new(), HashSet::new());
    // Modules that only call each other have no root above them, and must not vanish.
    for (at, (name, folder)) in plain.iter().chain(&others).enumerate() {
        if at < plain.len() || !reached.contains(name) {
            let under = called_from(name, &folders);
            let sources =
                under.iter().filter_map(|name| folders.get(*name)).flat_map(|it| it.paths.clone());
            let root = Root::load(name, &folder.paths, &mut modules, options);
            roots.push(Root { sources: sources.collect(), ..root });
            reached.extend(under);
        }
    }
    roots.sort_by(|a, b| a.folder.cmp(&b.folder));
    share_out_variable_files(files, &folders, &mut roots, skipped);
    roots
}

fn call_graph(
    names: &BTreeSet<&Path>,
    modules: &mut Modules,
    skipped: &mut Vec<Skipped>,
) -> BTreeMap<PathBuf, Folder> {
    let by_real: HashMap<_, _> =
        names.iter().filter_map(|name| Some((real_path(name)?, *name))).collect();
    let mut folders = BTreeMap::new();
    for &name in names {
        // Terraform reads a whole folder, with the files that Git ignores.
        let paths = match configuration_files(name) {
            Ok(paths) if paths.is_empty() => continue,
            Ok(paths) => paths,
            Err(error) => {
                skipped.push(Skipped::new(shown(name), error.to_string()));
                continue;
            }
        };
        let module = modules.get(&Tool::OpenTofu.reads(&paths));
        let sources: BTreeSet<_> = module.calls().filter_map(local_source).collect();
        let calls =
            sources.iter().filter_map(|source| by_real.get(&real_path(&name.join(source))?));
        let calls = calls.map(|&called| called.to_owned()).collect();
        folders.insert(name.to_owned(), Folder { paths, module, calls });
    }
    folders
}

/// A folder, and all whose modules it calls, directly or through others.
fn called_from<'a>(
    name: &'a PathBuf,
    folders: &'a BTreeMap<PathBuf, Folder>,
) -> BTreeSet<&'a PathBuf> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![name]);
    while let Some(name) = pending.pop() {
        if reached.insert(name) {
            pending.extend(folders.get(name).into_iter().flat_map(|folder| &folder.calls));
        }
    }
    reached
}

/// A file of variables belongs to the root that it lies in or under. One that lies elsewhere, or
/// sets nothing of that root's, belongs to the roots that declare the most of what it sets.
fn share_out_variable_files(
    files: &[PathBuf],
    folders: &BTreeMap<PathBuf, Folder>,
    roots: &mut [Root],
    skipped: &mut Vec<Skipped>,
) {
    let places: HashMap<_, _> =
        roots.iter().enumerate().map(|(at, root)| (root.folder.clone(), at)).collect();
    for path in files.iter().filter(|path| variable_file_stem(path).is_some()) {
        let beside = places.get(folder_of(path)).copied();
        if beside.is_some() && is_automatic(path) {
            continue;
        }
        let above = path.ancestors().find_map(|folder| places.get(folder).copied());
        let is_stray = roots.first().is_some_and(|root| root.files.is_stray_link(path));
        let names = if is_stray { None } else { Variables::names_in(path).ok() };
        let declared = |at: usize| {
            let module =
                roots.get(at).and_then(|root| folders.get(&root.folder)).map(|it| &it.module);
            let names = names.iter().flatten();
            names
                .filter(|name| module.is_some_and(|module| module.variable(name).is_some()))
                .count()
        };
        let owners: Vec<_> = match above {
            // A file that cannot be read spoils an environment of the root that it lies in.
            Some(at) if names.is_none() || declared(at) > 0 => vec![at],
            _ if beside.is_some() => Vec::new(),
            _ => {
                let most = (0..roots.len()).map(declared).max().unwrap_or_default();
                (0..roots.len()).filter(|&at| most > 0 && declared(at) == most).collect()
            }
        };
        if owners.is_empty() && above.is_none() && !roots.is_empty() {
            let reason = "no root module is known to take its variables; pass it with `--var-file`";
            skipped.push(Skipped::new(shown(path), reason));
        }
        for at in owners {
            roots.get_mut(at).into_iter().for_each(|root| root.variable_files.push(path.clone()));
        }
    }
}

impl Root {
    /// One file of configuration, without its neighbours.
    pub(crate) fn of_file(path: &Path, edited: &Edited, options: &Options) -> Self {
        let (path, folder) = (tidy(path), tidy(folder_of(path)));
        let is_lone_file = configuration_files(&folder).is_ok_and(|all| all.len() > 1);
        let mut modules = Modules::parse_ahead(&[], edited);
        Self { is_lone_file, ..Self::load(&folder, &[path], &mut modules, options) }
    }

    fn load(folder: &Path, paths: &[PathBuf], modules: &mut Modules, options: &Options) -> Self {
        let mut root = Self {
            folder: folder.to_owned(),
            files: Rc::new(Files::new(folder)),
            readings: Vec::new(),
            variable_files: Vec::new(),
            is_lone_file: false,
            sources: paths.to_vec(),
            skipped: Vec::new(),
        };
        root.read(paths, modules, &root.data_folder(options));
        let wanted: Vec<_> = root.missing().filter(|call| local_source(call).is_none()).collect();
        let mut failure = None;
        if let Some(cache) = options.module_cache.as_ref().filter(|_| !wanted.is_empty()) {
            let data = cache.join(const_hex::encode(digest_of_sources(&wanted)));
            let has_tofu =
                paths.iter().any(|path| matches!(language(path), Some((_, Tool::OpenTofu))));
            failure =
                download(folder, &data, if has_tofu { Tool::OpenTofu } else { Tool::Terraform })
                    .err();
            if failure.is_none() {
                root.files.admit_downloads(&data);
                root.read(paths, modules, &data);
            }
        }
        root.skipped = root.missing().map(|call| not_on_disk(call, failure.as_deref())).collect();
        root
    }

    fn read(&mut self, paths: &[PathBuf], modules: &mut Modules, data_folder: &Path) {
        let installed = Installed::read(data_folder);
        self.readings.clear();
        for tool in [Tool::OpenTofu, Tool::Terraform] {
            let mut loader = Loader::new(&self.files, modules, &installed, tool);
            let tree = loader.root(paths).map(Rc::new);
            self.readings.insert(0, ToolReading { tool, tree, bytes: loader.bytes });
            if !loader.tools_differ || Tool::Terraform.reads(paths).is_empty() {
                break;
            }
        }
    }

    fn trees(&self) -> impl Iterator<Item = &Tree> {
        self.readings.iter().filter_map(|reading| reading.tree.as_deref().ok())
    }

    fn missing(&self) -> impl Iterator<Item = &Block> {
        self.trees().flat_map(Tree::missing)
    }

    pub(crate) fn state(&self) -> Option<StateAddress> {
        StateAddress::of_root(self.trees().last()?.module.backend.as_ref(), &self.folder)
    }

    pub(super) fn data_folder(&self, options: &Options) -> PathBuf {
        self.folder.join(options.variable("TF_DATA_DIR").unwrap_or(".terraform"))
    }

    /// Whether it may declare something about access. Of a root that cannot be parsed, all that
    /// can be said is whether it so much as mentions Google.
    pub(crate) fn matters(&self) -> bool {
        let mentions_google = |path: &PathBuf| {
            let text = text::read_file(path).map(|text| text.to_lowercase());
            text.map_or(true, |text| {
                ["google", "gcp", "module"].iter().any(|word| text.contains(word))
            })
        };
        self.readings.iter().any(|reading| match &reading.tree {
            Ok(tree) => tree.matters,
            Err(_) => self.sources.iter().any(mentions_google),
        })
    }

    /// The files that a change to it would touch.
    pub(crate) fn contents(&self) -> Vec<PathBuf> {
        let mut present = text::files_in(&self.folder).unwrap_or_default();
        present.retain(|path| is_automatic(path));
        [&self.sources[..], &present, &self.variable_files].concat()
    }
}

fn not_on_disk(call: &Block, failure: Option<&str>) -> Skipped {
    let source = call.body.get("source").and_then(|source| source.as_str()).unwrap_or_default();
    // An address may carry a token, before its host or in its query.
    let source =
        source.split('?').next().and_then(|path| path.rsplit('@').next()).unwrap_or_default();
    let module = format!("the module `{}` ({source}) is not on disk", call.label(0));
    let path = call.header.file();
    if is_broker_call(call) {
        let reason = format!("{module}, so it is taken to be Federant's own");
        return Skipped { content: Some(digest_of_sources(&[call])), ..Skipped::new(path, reason) };
    }
    Skipped::new(path, format!("{module}; {}", failure.unwrap_or(remedy(call))))
}

fn digest_of_sources(calls: &[&Block]) -> [u8; 32] {
    let written =
        calls.iter().flat_map(|call| ["source", "version"].map(|name| call.body.literal(name)));
    Digest::of("modules", written.flatten()).0
}
