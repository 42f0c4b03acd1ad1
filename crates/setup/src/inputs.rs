//! Reads any mixture of inputs as one set-up.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use federant_core::source::Source;
use federant_core::text::did_you_mean;
use federant_core::{Diagnostic, Policy, Setup};

use crate::google::{Declared, Draft, Evidence, Names};
use crate::json::Json;
use crate::terraform::{self, Configuration};
use crate::{config, gcloud, show, text};

/// Room for the evaluator at its limit of depth. Only what is used gets mapped.
const STACK_BYTES: usize = 256 << 20;

/// A file or folder, with the settings that are its own.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub path: PathBuf,
    /// The project of resources that name none.
    pub project: Option<String>,
    /// Values for Terraform's variables. Later ones win.
    pub variables: Vec<Assignment>,
    /// For the output of `get-iam-policy`, the account's email or the project's id.
    pub policy_of: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Assignment {
    Value { name: String, text: String },
    File(PathBuf),
}

/// What holds for all inputs.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Pairs of id and number.
    pub project_numbers: Vec<(String, String)>,
    /// The process's variables, of which Terraform's own are read.
    pub environment: Vec<(String, String)>,
    /// Provider names, audiences and account emails from the requests that will be judged. They
    /// supply project ids and numbers that the inputs leave open.
    pub mentioned: Vec<String>,
    /// Leaves symbols unknown, for a set-up that will be written out or served.
    pub real_values_only: bool,
}

impl Options {
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        let (_, value) = self.environment.iter().find(|(key, _)| key == name)?;
        (!value.is_empty()).then_some(value)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unreadable(#[from] text::ReadError),
    #[error("the inputs have mistakes")]
    Mistakes(Vec<Diagnostic>),
    #[error("{0}")]
    Usage(String),
}

impl From<Diagnostic> for Error {
    fn from(problem: Diagnostic) -> Self {
        Self::Mistakes(vec![problem])
    }
}

/// Fails if an input cannot be read. Whether its values are valid is not judged here.
pub fn read(inputs: &[Input], options: &Options) -> Result<Setup, Error> {
    with_room(|| {
        let mut reading = Reading::start(inputs, options)?;
        check_variables(inputs, &[&reading])?;
        reading.names.guess(&reading.evidence, options);
        reading.finish()
    })
}

/// Reads two versions of a set-up, so that a project has the same number in both.
pub fn read_both(old: &[Input], new: &[Input], options: &Options) -> Result<(Setup, Setup), Error> {
    with_room(|| {
        let (mut older, mut newer) = (Reading::start(old, options)?, Reading::start(new, options)?);
        check_variables(&[old, new].concat(), &[&older, &newer])?;
        older.names.share_facts(&newer.names);
        older.names.guess(&older.evidence, options);
        newer.names.follow(&mut older.names);
        newer.names.guess(&newer.evidence, options);
        Ok((older.finish()?, newer.finish()?))
    })
}

fn with_room<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| Error::Usage(format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

enum Loaded {
    Config(Box<Setup>),
    Terraform(Box<Configuration>),
    Shown(Box<show::Shown>),
    Export(gcloud::Export),
}

/// A set-up that has been evaluated once, to see which project numbers it leaves open.
struct Reading {
    loaded: Vec<Loaded>,
    declared: Vec<Declared>,
    evidence: Evidence,
    names: Names,
}

impl Reading {
    fn start(inputs: &[Input], options: &Options) -> Result<Self, Error> {
        let (mut loaded, mut projects) = (Vec::new(), Vec::new());
        for (position, input) in inputs.iter().enumerate() {
            loaded.extend(load(input, position, options)?);
            projects.resize(loaded.len(), input.project.as_deref());
        }
        let mut names = Names::new(options);
        let mut declared = declare(&loaded, &mut names)?;
        gcloud::find_owners(&mut declared, options);
        let mut evidence = Evidence::default();
        for ((loaded, declared), project) in loaded.iter().zip(&declared).zip(projects) {
            match loaded {
                Loaded::Config(setup) => evidence.add_setup(setup),
                _ => evidence.add(declared, project),
            }
        }
        names.learn(&evidence, options)?;
        Ok(Self { loaded, declared, evidence, names })
    }

    fn finish(self) -> Result<Setup, Error> {
        let Self { mut loaded, mut declared, mut names, .. } = self;
        if let [Loaded::Config(setup)] = loaded.as_mut_slice() {
            return Ok(names.number_projects(std::mem::take(setup)));
        }
        if names.take_stale() {
            for (loaded, declared) in loaded.iter().zip(&mut declared) {
                if !matches!(loaded, Loaded::Export(_)) {
                    *declared = loaded.declare(&mut names)?;
                }
            }
        }
        let mut draft = Draft::new(names);
        for (loaded, declared) in loaded.into_iter().zip(declared) {
            match loaded {
                Loaded::Config(setup) => draft.add_setup(*setup),
                _ => draft.add(declared),
            }
        }
        draft.finish().map_err(Error::Mistakes)
    }
}

fn declare(loaded: &[Loaded], names: &mut Names) -> Result<Vec<Declared>, Diagnostic> {
    loaded.iter().map(|loaded| loaded.declare(names)).collect()
}

impl Loaded {
    fn declare(&self, names: &mut Names) -> Result<Declared, Diagnostic> {
        match self {
            Self::Config(_) => Ok(Declared::default()),
            Self::Terraform(configuration) => configuration.evaluate(names),
            Self::Shown(shown) => Ok(shown.declare(names)),
            Self::Export(export) => Ok(export.declare()),
        }
    }
}

fn load(input: &Input, position: usize, options: &Options) -> Result<Vec<Loaded>, Error> {
    let path = &input.path;
    let source = |paths: &[PathBuf]| {
        Ok(vec![Loaded::Terraform(Box::new(Configuration::load(input, position, paths, options)?))])
    };
    if !path.is_dir() {
        return match terraform::language(path) {
            Some(_) => source(std::slice::from_ref(path)),
            None => Ok(vec![load_file(path, input)?]),
        };
    }
    let configuration = terraform::configuration_files(path)?;
    if !configuration.is_empty() {
        return source(&configuration);
    }
    let mut files = text::files_in(path)?;
    let has_config = files.iter().any(|file| file.ends_with("federant.yaml"));
    files.retain(|file| match has_config {
        true => file.ends_with("federant.yaml"),
        false => file.extension().is_some_and(|extension| extension == "json"),
    });
    if files.is_empty() {
        return Err(Error::Usage(format!(
            "{} holds no .tf file, federant.yaml or JSON export; its subfolders are not searched",
            path.display()
        )));
    }
    files.iter().map(|file| load_file(file, input)).collect()
}

fn load_file(path: &Path, input: &Input) -> Result<Loaded, Error> {
    let name =
        if path == Path::new("-") { "standard input".into() } else { path.to_string_lossy() };
    if name.contains(".tfvars") {
        return Err(Error::Usage(format!("{name} holds variables; pass it with `--var-file`")));
    }
    let text = text::read_file_or_stdin(path).map_err(|error| {
        match name.contains("plan") && path.is_file() {
            true => Error::Usage(format!(
                "{name} is not text; for a saved plan, pass the output of `terraform show -json {name}`"
            )),
            false => error.into(),
        }
    })?;
    let is_json = text.trim_start().starts_with(['{', '['])
        || name.ends_with(".json")
        || name.contains(".tfstate");
    if !is_json || name.ends_with(".yaml") || name.ends_with(".yml") {
        // A link in a stranger's change may lead to any file, whose lines would show as mistakes.
        let is_disguised = path.is_symlink()
            && path.canonicalize().is_ok_and(|real| real.file_name() != path.file_name());
        let source =
            if is_disguised { Source::confidential(name, text) } else { Source::new(name, text) };
        return load_config(&source);
    }
    let source = Source::confidential(name, text);
    let documents = Json::parse_all(&source)?;
    if let [only] = documents.as_slice() {
        let root = only.object();
        if let Some(shown) = show::Shown::read(*only, &root)? {
            return Ok(Loaded::Shown(Box::new(shown)));
        }
        if root.get("version").is_some()
            && root.get("etag").is_none()
            && root.get("bindings").is_none()
        {
            return load_config(&source);
        }
    }
    Ok(Loaded::Export(gcloud::Export::read(&source, &documents, input)?))
}

fn load_config(source: &Arc<Source>) -> Result<Loaded, Error> {
    let (setup, mut problems) = config::read(source);
    if problems.iter().any(Diagnostic::is_error) {
        problems.extend(Policy::compile(&setup).1);
        problems.sort_by_key(|problem| problem.span.range().start);
        return Err(Error::Mistakes(problems));
    }
    Ok(Loaded::Config(Box::new(setup)))
}

/// As in Terraform, a `--var` that nothing declares is a slip.
fn check_variables(inputs: &[Input], readings: &[&Reading]) -> Result<(), Error> {
    let declared = || {
        readings
            .iter()
            .flat_map(|reading| &reading.loaded)
            .flat_map(|loaded| match loaded {
                Loaded::Terraform(configuration) => Some(configuration.variables()),
                _ => None,
            })
            .flatten()
    };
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
