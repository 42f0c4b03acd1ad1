//! The ways in which one root may be applied: with each variable file, in each workspace that it
//! names, and by each tool.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use federant_core::gcloud::PROJECT_VARIABLES;
use federant_core::reading::Skipped;

use super::configuration::Configuration;
use super::eval::{is_placeholder, named_workspaces};
use super::load::Tree;
use super::roots::{Root, ToolReading};
use super::tool::Tool;
use super::variables::{Variables, is_automatic, variable_file_stem};
use crate::paths::{file_name, folder_of, real_path, shown, tidy};
use crate::{Assignment, Error, Input, Options, text};

/// Files of these names are passed beneath an environment's own, not in its place.
const SHARED_FILES: [&str; 5] = ["common", "shared", "global", "globals", "base"];

/// What sets one way to apply a root apart from the others. Terraform's default has nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Choice {
    /// Such as `prod`. They tell which environments of different roots go together.
    pub(crate) tags: BTreeSet<String>,
    /// Such as `envs/prod.tfvars` and `workspace prod`.
    pub(crate) labels: Vec<String>,
    /// What was taken for granted in making it.
    pub(crate) assumption: Option<String>,
}

impl Choice {
    fn and(mut self, tag: &str, label: String) -> Self {
        self.tags.insert(tag.to_owned());
        self.labels.push(label);
        self
    }
}

type Environments = Vec<(Choice, Result<Configuration, Error>)>;

impl Root {
    /// As a plain `apply` would read it. Whoever has `.tofu` files is taken to run OpenTofu.
    pub(crate) fn by_default(&self, input: &Input, options: &Options) -> Environments {
        let settings = Settings::new(self, input, options, &[]);
        let configuration = self.readings.last().map(|reading| {
            // What is written out or served has no caller to come.
            Ok(Configuration {
                is_uncalled: false,
                is_library: false,
                ..settings.configure(reading, &[])?
            })
        });
        configuration.map(|configuration| (Choice::default(), configuration)).into_iter().collect()
    }

    /// At least one. `siblings` are all the roots of the same input.
    pub(crate) fn environments(
        &self,
        input: &Input,
        options: &Options,
        siblings: &[Self],
    ) -> Environments {
        let settings = Settings::new(self, input, options, siblings);
        let mut all = Vec::new();
        for reading in &self.readings {
            for (choice, configuration) in settings.by_file(reading) {
                let choice = match self.readings.len() {
                    1 => choice,
                    _ => choice.and(reading.tool.name(), reading.tool.name().to_owned()),
                };
                match configuration {
                    Ok(configuration) => all.extend(settings.by_workspace(&choice, &configuration)),
                    failure => all.push((choice, failure)),
                }
            }
        }
        all
    }

    /// The variable files in its folder that a search does not list.
    pub(crate) fn ignored_files(&self, listed: &[PathBuf]) -> Vec<Skipped> {
        let present = text::files_in(&self.folder).unwrap_or_default();
        let ignored = present.iter().filter(|path| {
            variable_file_stem(path).is_some()
                && !is_automatic(path)
                && listed.binary_search(path).is_err()
        });
        ignored
            .map(|path| Skipped::new(shown(path), "Git ignores it; pass it with `--var-file`"))
            .collect()
    }

    fn has_file(&self, path: &Path) -> bool {
        let named_alike =
            self.variable_files.iter().filter(|own| own.file_name() == path.file_name());
        named_alike.into_iter().any(|own| real_path(own) == real_path(path))
    }
}

impl Tool {
    fn name(self) -> &'static str {
        match self {
            Self::Terraform => "Terraform",
            Self::OpenTofu => "OpenTofu",
        }
    }
}

/// What the user's options mean for one root.
struct Settings<'a> {
    root: &'a Root,
    input: &'a Input,
    options: &'a Options,
    /// What Terraform loads by itself, in its order.
    automatic: Vec<PathBuf>,
    /// `--var` and `--var-file`, without the files that are another root's.
    given: Vec<&'a Assignment>,
    /// The environments that `--var-file` and `TF_WORKSPACE` ask for.
    picked: Vec<&'a str>,
    /// The root's variable files, by the environment that each is for.
    files: Vec<(&'a str, &'a Path)>,
}

impl<'a> Settings<'a> {
    fn new(root: &'a Root, input: &'a Input, options: &'a Options, siblings: &[Root]) -> Self {
        let mut automatic = text::files_in(&root.folder).unwrap_or_default();
        let is_standard = |path: &PathBuf| variable_file_stem(path) == Some("terraform");
        // Terraform passes over a `terraform.tfvars` that is a broken link.
        automatic.retain(|path| is_automatic(path) && (!is_standard(path) || path.exists()));
        automatic.sort_by_key(|path| !is_standard(path));

        let (mut given, mut picked) =
            (Vec::new(), Vec::from_iter(options.variable("TF_WORKSPACE")));
        for assignment in &input.variables {
            if let Assignment::File(path) = assignment {
                picked.extend(variable_file_stem(path));
                if !root.has_file(path) && siblings.iter().any(|other| other.has_file(path)) {
                    continue;
                }
            }
            given.push(assignment);
        }
        Self { root, input, options, automatic, given, picked, files: named(&root.variable_files) }
    }

    fn configure(&self, reading: &ToolReading, files: &[&Path]) -> Result<Configuration, Error> {
        let Self { root, input, options, .. } = self;
        let tree = reading.tree.clone()?;
        let found: Vec<_> =
            self.automatic.iter().map(PathBuf::as_path).chain(files.iter().copied()).collect();
        let project = PROJECT_VARIABLES.into_iter().find_map(|name| options.variable(name));
        let workspace = options.variable("TF_WORKSPACE").map(str::to_owned);
        let has_provider =
            tree.module.declarations.values().any(|block| &*block.kind == "provider");
        let has_values = !(found.is_empty() && self.given.is_empty() && self.files.is_empty());
        let is_uncalled =
            !has_provider && !has_values && tree.module.backend.is_none() && !root.is_lone_file;
        let inside = root.folder.strip_prefix(tidy(&input.path)).unwrap_or(Path::new(""));
        Ok(Configuration {
            is_uncalled,
            is_library: is_uncalled && inside.iter().any(|name| name == "modules"),
            tree,
            files: Rc::clone(&root.files),
            variables: Rc::new(Variables::gather(&root.files, &found, &self.given, options)?),
            project: input.project.as_deref().or(project).map(str::to_owned),
            workspace: workspace.or_else(|| selected_workspace(&root.data_folder(options))),
            is_lone_file: root.is_lone_file,
            position: String::new(),
            bytes: reading.bytes,
        })
    }

    fn by_file(&self, reading: &ToolReading) -> Environments {
        let default = self.configure(reading, &[]);
        let has_file = self.given.iter().any(|given| matches!(given, Assignment::File(_)));
        let Some(plain) = default.as_ref().ok().filter(|_| !has_file) else {
            return vec![(Choice::default(), default)];
        };
        let (mut shared, mut own): (Vec<_>, Vec<_>) =
            self.files.iter().copied().partition(|(name, _)| SHARED_FILES.contains(name));
        if own.is_empty() {
            own = std::mem::take(&mut shared);
        }
        let is_picked = own.iter().any(|(name, _)| self.picked.contains(name));
        own.retain(|(name, _)| !is_picked || self.picked.contains(name));

        let mut all: Environments = Vec::new();
        for (name, path) in own {
            let label = shown(path.strip_prefix(&self.root.folder).unwrap_or(path));
            let assumption = shared.first().map(|(_, path)| {
                format!("{} is taken to be passed before each other variable file", shown(path))
            });
            let files: Vec<_> = shared.iter().map(|(_, path)| *path).chain([path]).collect();
            let choice = Choice { assumption, ..Choice::default() }.and(name, label);
            all.push((choice, self.configure(reading, &files)));
        }
        // A root that leaves a variable to each of its files is never applied without one.
        let sets = |it: &Result<Configuration, _>, name| {
            it.as_ref().map_or(true, |it| it.variables.get(name).is_some())
        };
        let is_left_to_files = |name| {
            let default = plain.tree.module.variable(name).and_then(|it| it.body.get("default"));
            let holds_place = |text: &str| text.is_empty() || is_placeholder(text);
            default
                .is_none_or(|it| self.automatic.is_empty() && it.as_str().is_some_and(holds_place))
                && plain.variables.get(name).is_none()
                && !all.is_empty()
                && all.iter().all(|(_, it)| sets(it, name))
        };
        if !is_picked && !plain.variables().any(is_left_to_files) {
            all.insert(0, (Choice::default(), default.clone()));
        }
        all
    }

    fn by_workspace(&self, choice: &Choice, configuration: &Configuration) -> Environments {
        let in_workspace = |name: &str| {
            let configuration =
                Configuration { workspace: Some(name.to_owned()), ..configuration.clone() };
            (choice.clone().and(name, format!("workspace {name}")), Ok(configuration))
        };
        let as_it_is = (choice.clone(), Ok(configuration.clone()));
        if self.options.variable("TF_WORKSPACE").is_some()
            || !mentions_workspace(&configuration.tree)
        {
            return vec![as_it_is];
        }
        let found = named_workspaces(configuration);
        // `prod.tfvars` goes with the workspace `prod`, and with no other.
        let is_own =
            |name: &&String| choice.tags.contains(*name) || self.picked.contains(&name.as_str());
        if let Some(own) = found.names.iter().find(is_own) {
            return vec![in_workspace(own)];
        }
        let has_file = |name: &str| self.files.iter().any(|(own, _)| *own == name);
        let is_plain = !choice.tags.iter().any(|tag| has_file(tag));
        let others = found.names.iter().filter(|name| is_plain || !has_file(name));
        let usual = configuration.workspace.as_deref().unwrap_or("default");
        let mut all: Environments =
            others.filter(|name| *name != usual).map(|name| in_workspace(name)).collect();
        if all.is_empty() || !found.are_all || found.names.contains(usual) {
            all.insert(0, as_it_is);
        }
        all
    }
}

/// Each file with the environment that it is for: `prod` for `prod.tfvars` or `prod/vars.tfvars`.
fn named(files: &[PathBuf]) -> Vec<(&str, &Path)> {
    let stem = |path| variable_file_stem(path).unwrap_or_default().trim_end_matches(".auto");
    let mut counts = HashMap::<_, usize>::new();
    files.iter().for_each(|path| *counts.entry(stem(path)).or_default() += 1);
    let named = files.iter().map(|path| {
        let says_little = stem(path) == "terraform" || counts.get(stem(path)) != Some(&1);
        (if says_little { file_name(folder_of(path)) } else { stem(path) }, path.as_path())
    });
    named.collect()
}

/// Spares the search for named workspaces in the many roots that cannot name one.
fn mentions_workspace(tree: &Tree) -> bool {
    tree.module.mentions_workspace || tree.children.values().flatten().any(mentions_workspace)
}

fn selected_workspace(data_folder: &Path) -> Option<String> {
    let path = data_folder.join("environment");
    let is_plain_file = path.symlink_metadata().is_ok_and(|file| file.is_file());
    Some(is_plain_file.then(|| text::read_file(&path).ok())??.trim().to_owned())
}
