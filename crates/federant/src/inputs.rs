//! The arguments that name a set-up, shared by every command that reads one.

use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, bail};
use clap::{ArgMatches, Args, FromArgMatches};
use federant_analysis::fix::Fixer;
use federant_core::names::is_number;
use federant_core::reading::Reading;
use federant_core::{Setup, Time};
use federant_setup::{Assignment, Commit, Error, Input, LiveProject, Options};

use crate::print::{self, Mistakes};
use crate::progress;

const HEADING: &str = "Reading the set-up";

#[derive(Args)]
pub(crate) struct SetupArgs {
    /// A folder to search, a federant.yaml, a Terraform file, the output of `terraform show -json`,
    /// gcloud's exports, a pipeline file, or gcp://PROJECT for the live project. Several are combined
    #[arg(value_name = "SETUP", default_value = ".")]
    pub(crate) paths: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) options: ReadOptions,
}

/// Leaves a value to the end of the process, since freeing a large set-up takes a tenth of a run.
pub(crate) fn until_exit<T>(value: T) -> ManuallyDrop<T> {
    ManuallyDrop::new(value)
}

impl SetupArgs {
    /// See [`ReadOptions::read_all`].
    pub(crate) fn read_all(&self, mentioned: &[String]) -> anyhow::Result<Reading> {
        self.options.read_all(&self.paths, mentioned)
    }
}

#[derive(Args, Clone, Default)]
pub(crate) struct ReadOptions {
    /// The number of a project, which Terraform source seldom holds
    #[arg(long, value_name = "ID=NUMBER", value_parser = id_and_number, help_heading = HEADING)]
    pub(crate) project_number: Vec<(String, String)>,
    /// The project of resources that name none. `SETUP:ID` sets it for one input
    #[arg(long, value_name = "ID", help_heading = HEADING)]
    pub(crate) project: Vec<String>,
    /// The account or project whose `get-iam-policy` output an input is, as `SETUP:EMAIL`
    #[arg(long, value_name = "EMAIL|ID", help_heading = HEADING)]
    policy_of: Vec<String>,
    /// The repository whose pipeline files these are [default: Git's remote]
    #[arg(long, value_name = "OWNER/NAME", help_heading = HEADING)]
    repository: Option<String>,
    /// The value of a secret or a variable that a job reads, such as the provider's name
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value, help_heading = HEADING)]
    pipeline_var: Vec<(String, String)>,
    /// Download the modules that are not on disk into a cache, with `terraform get` or `tofu get`
    #[arg(long, help_heading = HEADING)]
    get_modules: bool,
    #[command(flatten)]
    variables: Variables,
}

impl ReadOptions {
    /// Reads one set-up, in which a value that is not given stays unknown, with no stand-in. Fails if
    /// an input cannot be read. Whether its values are valid is not judged here.
    pub(crate) fn read_real(&self, paths: &[PathBuf]) -> anyhow::Result<Setup> {
        let options = Options { real_values_only: true, ..self.options()? };
        let setup = federant_setup::read(&self.inputs(paths)?, &options).map_err(printable)?;
        conceal(&setup);
        Ok(setup)
    }

    /// Reads every environment, for analysis. Where the inputs leave a project's number or id open,
    /// it is taken from the first of the `mentioned` provider names, audiences and account emails
    /// that fits. Any other text among them is ignored.
    pub(crate) fn read_all(
        &self,
        paths: &[PathBuf],
        mentioned: &[String],
    ) -> anyhow::Result<Reading> {
        let options = Options { mentioned: mentioned.to_vec(), ..self.options()? };
        Ok(all_concealed(
            federant_setup::read_all(&self.inputs(paths)?, &options).map_err(printable)?,
        ))
    }

    /// Reads two versions of a set-up, so that a project has the same id and number in both.
    pub(crate) fn read_both(
        &self,
        old: &[PathBuf],
        new: &[PathBuf],
    ) -> anyhow::Result<(Reading, Reading)> {
        let inputs = self.inputs(&[old, new].concat())?;
        let (old, new) = inputs.split_at(old.len());
        self.read_pair(old, new)
    }

    /// Reads a set-up as it was at a commit, and as it is now.
    pub(crate) fn read_since(
        &self,
        commit: &Commit,
        paths: &[PathBuf],
    ) -> anyhow::Result<(Reading, Reading)> {
        let new = self.inputs(paths)?;
        let old = Vec::from_iter(new.iter().map(|input| commit.version_of(input)));
        // If the present version can be read, the fault lies with the commit.
        self.read_pair(&old, &new).map_err(|error| match self.read_all(paths, &[]) {
            Ok(_) => error
                .context(format!("cannot read the set-up as it was at `{}`", commit.reference())),
            Err(present) => present,
        })
    }

    /// `None` if an input is standard input, which cannot be read again.
    pub(crate) fn fixer(&self, paths: &[PathBuf], now: Time) -> anyhow::Result<Option<Fixer>> {
        let fixer = Fixer { inputs: self.inputs(paths)?, options: self.options()?, now };
        Ok(paths.iter().all(|path| path != Path::new("-")).then_some(fixer))
    }

    fn read_pair(&self, old: &[Input], new: &[Input]) -> anyhow::Result<(Reading, Reading)> {
        let (old, new) =
            federant_setup::read_both(old, new, &self.options()?).map_err(printable)?;
        Ok((all_concealed(old), all_concealed(new)))
    }

    fn options(&self) -> anyhow::Result<Options> {
        let environment = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Ok(Options {
            repository: self.repository.clone(),
            pipeline_values: self.pipeline_var.clone(),
            module_cache: self.get_modules.then(module_cache).transpose()?,
            project_numbers: self.project_number.clone(),
            environment: environment.collect(),
            ..Options::default()
        })
    }

    fn inputs(&self, paths: &[PathBuf]) -> anyhow::Result<Vec<Input>> {
        let mut inputs: Vec<_> =
            paths.iter().map(|path| Input { path: path.clone(), ..Input::default() }).collect();
        for input in &mut inputs {
            input.live = live_projects(&input.path)?;
            input.project = chosen(&self.project, &input.path, paths);
            input.policy_of = chosen(&self.policy_of, &input.path, paths);
        }
        progress::now("reading the set-up");
        for (flag, argument) in &self.variables.0 {
            let (scope, argument) = scoped(argument, paths);
            let assignment = match (flag, argument.split_once('=')) {
                (Flag::VarFile, _) => Assignment::File(argument.into()),
                (Flag::Var, Some((name, text))) => {
                    Assignment::Value { name: name.trim().to_owned(), text: text.to_owned() }
                }
                (Flag::Var, None) => bail!("`--var` takes `NAME=VALUE`"),
            };
            for input in inputs.iter_mut().filter(|it| scope.is_none_or(|scope| it.path == scope)) {
                input.variables.push(assignment.clone());
            }
        }
        Ok(inputs)
    }
}

/// The files of `--base`, if it is given.
pub(crate) fn base_commit(base: Option<&str>, paths: &[PathBuf]) -> anyhow::Result<Option<Commit>> {
    let Some(reference) = base else { return Ok(None) };
    if paths.iter().any(|path| path.to_str().and_then(federant_live::projects_in).is_some()) {
        bail!("a live project has no commits; for drift, run `federant diff FOLDER gcp://PROJECT`");
    }
    Ok(Some(Commit::unpack(reference, paths)?))
}

/// What a `gcp://` input holds. A command that reads its inputs again does not fetch them again.
fn live_projects(path: &Path) -> anyhow::Result<Vec<LiveProject>> {
    static FETCHED: Mutex<BTreeMap<PathBuf, Vec<LiveProject>>> = Mutex::new(BTreeMap::new());
    let Some(names) = path.to_str().and_then(federant_live::projects_in) else {
        return Ok(Vec::new());
    };
    let mut fetched = FETCHED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(projects) = fetched.get(path) {
        return Ok(projects.clone());
    }
    let show = |calls| progress::now(format!("reading from Google, {calls} calls"));
    show(0);
    let projects = federant_live::fetch(&names?, show)?;
    fetched.insert(path.to_owned(), projects.clone());
    Ok(projects)
}

/// Splits off a leading `SETUP:`, which limits an option to that input.
fn scoped<'a>(argument: &'a str, paths: &[PathBuf]) -> (Option<&'a Path>, &'a str) {
    let mut splits = argument
        .match_indices(':')
        .filter_map(|(at, _)| Some((Path::new(argument.get(..at)?), argument.get(at + 1..)?)));
    match splits.find(|(scope, _)| paths.iter().any(|path| path == scope)) {
        Some((scope, rest)) => (Some(scope), rest),
        None => (None, argument),
    }
}

/// The last of an option's values that is meant for `path`, or else for every input.
fn chosen(arguments: &[String], path: &Path, paths: &[PathBuf]) -> Option<String> {
    let values = arguments.iter().map(|argument| scoped(argument, paths));
    let fitting = values.filter(|(scope, _)| scope.is_none_or(|scope| scope == path));
    fitting.max_by_key(|(scope, _)| scope.is_some()).map(|(_, value)| value.to_owned())
}

fn name_and_value(argument: &str) -> Result<(String, String), &'static str> {
    let (name, value) = argument.split_once('=').ok_or("write a name, `=` and the value")?;
    let name = name.strip_prefix("secrets.").or(name.strip_prefix("vars.")).unwrap_or(name);
    Ok((name.to_owned(), value.to_owned()))
}

fn id_and_number(argument: &str) -> Result<(String, String), &'static str> {
    match argument.split_once('=') {
        Some((id, number)) if !id.is_empty() && is_number(number) => {
            Ok((id.to_owned(), number.to_owned()))
        }
        _ => Err("write the project's id and its number, as in `acme-prod=123456789012`"),
    }
}

/// Done here, so that no command can forget it.
fn conceal(setup: &Setup) {
    progress::now("working through the set-up");
    print::conceal(setup);
}

fn all_concealed(reading: Reading) -> Reading {
    reading.environments.iter().for_each(|environment| conceal(environment.model.setup()));
    reading
}

fn module_cache() -> anyhow::Result<PathBuf> {
    let named = ["XDG_CACHE_HOME", "LOCALAPPDATA"]
        .into_iter()
        .filter_map(std::env::var_os)
        .map(PathBuf::from);
    let cache = named
        .chain(std::env::home_dir().map(|home| home.join(".cache")))
        .find(|it| it.is_absolute());
    Ok(cache
        .context("`--get-modules` needs a folder for its cache; set `XDG_CACHE_HOME`")?
        .join("federant/modules"))
}

fn printable(error: Error) -> anyhow::Error {
    match error {
        Error::Mistakes(problems) => Mistakes(problems).into(),
        other => other.into(),
    }
}

/// `--var` and `--var-file` in the order they were given, since the later wins, as in Terraform.
#[derive(Clone, Default)]
struct Variables(Vec<(Flag, String)>);

#[derive(Clone, Copy)]
enum Flag {
    Var,
    VarFile,
}

impl Args for Variables {
    fn augment_args(command: clap::Command) -> clap::Command {
        let option = |name| {
            clap::Arg::new(name).long(name).action(clap::ArgAction::Append).help_heading(HEADING)
        };
        command.args([
            option("var")
                .value_name("NAME=VALUE")
                .help("A value for a Terraform variable. `SETUP:NAME=VALUE` sets it for one input"),
            option("var-file")
                .value_name("FILE")
                .help("A .tfvars or .tfvars.json file. `SETUP:FILE` applies it to one input"),
        ])
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Variables {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for (flag, name) in [(Flag::Var, "var"), (Flag::VarFile, "var-file")] {
            let places = matches.indices_of(name).into_iter().flatten();
            let values = matches.get_many::<String>(name).into_iter().flatten();
            given.extend(places.zip(values).map(|(place, value)| (place, (flag, value.clone()))));
        }
        given.sort_by_key(|(place, _)| *place);
        Ok(Self(given.into_iter().map(|(_, assignment)| assignment).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
