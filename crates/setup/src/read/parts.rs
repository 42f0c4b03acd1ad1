//! Turns inputs into parts: roots, folders of exports and single files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use federant_core::reading::Skipped;
use federant_core::setup::{PartKind, Unknown, UnknownPart};
use federant_core::source::Span;
use federant_core::text::did_you_mean;
use rayon::prelude::*;

use crate::documents::{self, Document};
use crate::edit::Edited;
use crate::gcloud::Export;
use crate::paths::{digest_of, folder_of, shown, tidy};
use crate::terraform::{self, Choice, Configuration, Root, StateAddress};
use crate::{Assignment, Error, Input, LiveProject, Options, search, text};

/// Something that is applied as a whole.
pub(super) struct Part {
    pub(super) path: PathBuf,
    /// Which input it comes from, and where in that it lies. The same in each version of a set-up.
    pub(super) place: (usize, PathBuf),
    pub(super) project: Option<String>,
    /// The ways to apply it. At least one.
    pub(super) variants: Vec<Variant>,
    /// Whether it may declare something about access. Otherwise it is not evaluated.
    pub(super) matters: bool,
    /// Where a root keeps its state.
    pub(super) state: Option<StateAddress>,
    /// The files that a change to it would touch.
    contents: Vec<PathBuf>,
}

pub(super) struct Variant {
    pub(super) choice: Choice,
    pub(super) content: Content,
}

pub(super) enum Content {
    Terraform(Box<Configuration>),
    Document(Document),
    Unreadable(Error),
}

/// One version of the inputs.
#[derive(Default)]
pub(super) struct Parts {
    pub(super) parts: Vec<Part>,
    pub(super) skipped: Vec<Skipped>,
    pub(super) pipelines: Vec<PathBuf>,
    /// For the pipelines, which are read last.
    pub(super) edited: Edited,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    EveryEnvironment,
    /// Terraform's default, and of a folder that is a set-up itself, nothing beneath it.
    OneSetup,
}

impl Parts {
    pub(super) fn load(inputs: &[Input], options: &Options, wanted: Wanted) -> Result<Self, Error> {
        let edited = inputs.first().map(|input| input.edited.clone()).unwrap_or_default();
        let mut all = Self { edited, ..Self::default() };
        let has_live = inputs.iter().any(|input| !input.live.is_empty());
        for (position, input) in inputs.iter().enumerate().filter(|(_, input)| !input.is_absent) {
            let mut loader = Loader { all: &mut all, input, position, options, wanted };
            match (input.live.is_empty(), input.path.is_dir()) {
                (false, _) => loader.live()?,
                (true, true) if has_live => loader.jobs_of_folder(),
                (true, true) => loader.folder(),
                (true, false) => loader.file()?,
            }
        }
        for part in &mut all.parts {
            part.move_to(part.place.clone());
        }
        Ok(all)
    }

    /// A broken part spoils only itself, but an input that holds nothing else is a failure.
    pub(super) fn check_readable(&self, wanted: Wanted) -> Result<(), Error> {
        for of_input in self.parts.chunk_by(|a, b| a.place.0 == b.place.0) {
            let variants = |only_relevant: bool| {
                of_input
                    .iter()
                    .filter(move |part| part.matters || !only_relevant)
                    .flat_map(|part| &part.variants)
            };
            let has_readable = variants(true).any(|variant| variant.failure().is_none());
            let is_one_part = of_input.len() == 1;
            if let Some(failure) = variants(!is_one_part).find_map(Variant::failure)
                && (!has_readable || wanted == Wanted::OneSetup)
            {
                return Err(failure.clone());
            }
        }
        Ok(())
    }

    fn declared_variables(&self) -> impl Iterator<Item = &str> {
        let first = self
            .parts
            .iter()
            .flat_map(|part| part.variants.iter().find_map(Variant::configuration));
        first.flat_map(Configuration::variables)
    }
}

/// As in Terraform, a `--var` that nothing declares is a mistake.
pub(super) fn check_variables(inputs: &[Input], versions: &[Parts]) -> Result<(), Error> {
    let declared = || versions.iter().flat_map(Parts::declared_variables);
    for assignment in inputs.iter().flat_map(|input| &input.variables) {
        if let Assignment::Value { name, .. } = assignment
            && !declared().any(|declared| declared == name)
        {
            let help =
                did_you_mean(name, declared()).map(|help| format!("; {help}")).unwrap_or_default();
            return Err(Error::Usage(format!("no input declares the variable `{name}`{help}")));
        }
    }
    Ok(())
}

impl Part {
    /// Its unset variables become those of the root at `place`.
    pub(super) fn move_to(&mut self, place: (usize, PathBuf)) {
        for variant in &mut self.variants {
            if let Content::Terraform(configuration) = &mut variant.content {
                configuration.position = format!("{}{}", place.0, place.1.display());
            }
        }
        self.place = place;
    }

    pub(super) fn skipped(&self) -> impl Iterator<Item = Skipped> {
        self.variants.iter().filter_map(Variant::failure).map(|failure| {
            let reason = match failure {
                Error::Mistakes(all) => all.first().map(ToString::to_string).unwrap_or_default(),
                other => other.to_string(),
            };
            Skipped::new(shown(&self.path), format!("it cannot be read: {reason}"))
        })
    }

    /// What stands in the set-up for a variant that cannot be read.
    pub(super) fn unknown(&self, failure: &Error) -> UnknownPart {
        let (span, cause) = match failure {
            Error::Mistakes(all) if let Some(first) = all.iter().find(|it| it.is_error()) => {
                (first.span.clone(), format!("it cannot be read: {}", first.message))
            }
            _ => (Span::named(shown(&self.path)), "it cannot be read".to_owned()),
        };
        let remedy = "correct it; naming it alone shows all its mistakes".to_owned();
        let unknown = Unknown {
            cause,
            remedy,
            derivation: digest_of(&self.contents),
            ..Unknown::pattern(Vec::new())
        };
        UnknownPart { kind: PartKind::Anything, unknown: span.holding(unknown.into()) }
    }
}

impl Variant {
    fn only(content: Result<Document, Error>) -> Vec<Self> {
        vec![Self {
            choice: Choice::default(),
            content: content.map_or_else(Content::Unreadable, Content::Document),
        }]
    }

    pub(super) fn failure(&self) -> Option<&Error> {
        match &self.content {
            Content::Unreadable(error) => Some(error),
            _ => None,
        }
    }

    pub(super) fn configuration(&self) -> Option<&Configuration> {
        match &self.content {
            Content::Terraform(configuration) => Some(configuration),
            _ => None,
        }
    }
}

struct Loader<'a> {
    all: &'a mut Parts,
    input: &'a Input,
    position: usize,
    options: &'a Options,
    wanted: Wanted,
}

impl Loader<'_> {
    fn file(&mut self) -> Result<(), Error> {
        let path = &self.input.path;
        if terraform::language(path).is_some() {
            self.add_root(path, &Root::of_file(path, &self.input.edited, self.options), &[]);
            return Ok(());
        }
        match documents::read(path, self.input)? {
            Document::Pipeline => self.all.pipelines.push(path.clone()),
            document => self.add(path, Variant::only(Ok(document)), Vec::new()),
        }
        Ok(())
    }

    fn live(&mut self) -> Result<(), Error> {
        let (input, export) = (self.input, Export::of_live(self.input)?);
        self.add(&input.path, Variant::only(Ok(Document::Export(export))), Vec::new());
        self.all.skipped.extend(input.live.iter().flat_map(LiveProject::skipped));
        Ok(())
    }

    /// Beside a live project, a folder's Terraform would declare everything a second time.
    fn jobs_of_folder(&mut self) {
        let top = tidy(&self.input.path);
        let files = search::list(&top, &mut self.all.skipped);
        if files.iter().any(|path| terraform::language(path).is_some()) {
            let reason = "beside a live project, only its pipeline files are read; \
                          `federant diff` compares the two";
            self.all.skipped.push(Skipped::new(shown(&top), reason));
        }
        self.all.pipelines.extend(files.into_iter().filter(|path| search::is_pipeline(path, &top)));
    }

    fn folder(&mut self) {
        let top = tidy(&self.input.path);
        let (first, skipped) = (self.all.parts.len(), &mut self.all.skipped);
        let files = search::list(&top, skipped);
        let roots = terraform::find_roots(&top, &files, &self.input.edited, self.options, skipped);
        skipped.extend(search::other_tools(&files));
        self.all
            .pipelines
            .extend(files.iter().filter(|path| search::is_pipeline(path, &top)).cloned());
        for root in &roots {
            self.add_root(&root.folder, root, &roots);
            if root.matters()
                && !self.input.variables.iter().any(|it| matches!(it, Assignment::File(_)))
            {
                self.all.skipped.extend(root.ignored_files(&files));
            }
        }

        // Exports are often kept out of Git, so those in the named folder itself always count.
        let mut files = [files, text::files_in(&top).unwrap_or_default()].concat();
        files.sort();
        files.dedup();
        for path in files.iter().filter(|path| documents::is_config(path)) {
            self.add(path, Variant::only(documents::read(path, self.input)), vec![path.clone()]);
        }
        let has_source = self.all.parts.iter().skip(first).any(|part| part.matters);
        self.exports(&top, &files, has_source);
        if self.wanted == Wanted::OneSetup {
            self.keep_topmost(&top, first);
        }
    }

    fn exports(&mut self, top: &Path, files: &[PathBuf], has_source: bool) {
        let is_candidate = |path: &&PathBuf| {
            terraform::language(path).is_none()
                && terraform::variable_file_stem(path).is_none()
                && !documents::is_config(path)
                && documents::may_be_export(path)
        };
        let mut folders = BTreeMap::<&Path, Export>::new();
        for path in files.par_iter().filter(is_candidate).collect::<Vec<_>>() {
            match documents::read_found(path, self.input) {
                None => {}
                Some(Ok(Document::Export(export))) => {
                    folders.entry(folder_of(path)).or_default().extend(export)
                }
                // A plan or a state may be old, and would declare again what the source declares.
                Some(Ok(Document::Shown(_))) if has_source || folder_of(path) != top => {
                    let reason = "it is a plan or a state; name it to have it read";
                    self.all.skipped.push(Skipped::new(shown(path), reason));
                }
                Some(other) => self.add(path, Variant::only(other), vec![path.clone()]),
            }
        }
        for (folder, export) in folders {
            self.add(folder, Variant::only(Ok(Document::Export(export))), Vec::new());
        }
    }

    /// A broker must not admit whom an example or another environment admits.
    fn keep_topmost(&mut self, top: &Path, first: usize) {
        let rank = |part: &Part| match part.variants.first().map(|variant| &variant.content) {
            _ if part.path != top && (folder_of(&part.path) != top || part.path.is_dir()) => 3,
            Some(Content::Document(Document::Export(_) | Document::Shown(_))) => 2,
            _ if documents::is_config(&part.path) => 1,
            _ => 0,
        };
        let own = self.all.parts.get_mut(first..).unwrap_or_default();
        let best = own.iter().filter(|part| part.matters).map(rank).min();
        own.iter_mut().for_each(|part| part.matters &= Some(rank(part)) == best);
    }

    fn add_root(&mut self, path: &Path, root: &Root, siblings: &[Root]) {
        let environments = match self.wanted {
            Wanted::EveryEnvironment => root.environments(self.input, self.options, siblings),
            Wanted::OneSetup => root.by_default(self.input, self.options),
        };
        let variants = environments.into_iter().map(|(choice, configuration)| {
            let content = configuration
                .map_or_else(Content::Unreadable, |it| Content::Terraform(Box::new(it)));
            Variant { choice, content }
        });
        self.add(path, variants.collect(), root.contents());
        if let Some(part) = self.all.parts.last_mut() {
            (part.matters, part.state) = (root.matters(), root.state());
        }
        self.all.skipped.extend(root.skipped.iter().cloned());
    }

    fn add(&mut self, path: &Path, variants: Vec<Variant>, contents: Vec<PathBuf>) {
        let inside = path.strip_prefix(tidy(&self.input.path)).unwrap_or(Path::new(""));
        self.all.parts.push(Part {
            path: path.to_owned(),
            place: (self.position, inside.to_owned()),
            project: self.input.project.clone(),
            variants,
            matters: true,
            state: None,
            contents,
        });
    }
}
