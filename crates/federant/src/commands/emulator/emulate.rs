//! `emulate`: the emulator, wired to its set-up, to the terminal and to a command.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs, process};

use anyhow::ensure;
use federant_broker::audit::{AuditLog, Style};
use federant_core::setup::Workspace;
use federant_core::source::Source;
use federant_core::text::printable;
use federant_core::{Diagnostic, Setup};
use federant_emulator::{AllowedHost, Began, Emulator, Options, Start};
use federant_setup::config;

use super::folder::{USUAL_DIR, conceal_saved_values};
use crate::child::Parent;
use crate::commands::Outcome;
use crate::inputs::ReadOptions;
use crate::print::{self, Mistakes};
use crate::signals;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  federant emulate federant.yaml -- sh test.sh
  federant emulate --project-number acme=123456789012 -- terraform apply
  federant emulate        and, in another shell:  . .federant/env

It ends with the command's exit code. It also reads SA_MAPPING_CONFIG, as `serve` does.")]
pub(crate) struct Emulate {
    /// What to start from, which is never edited: a federant.yaml, a Terraform folder or file, the
    /// output of `terraform show -json`, or gcloud's JSON exports [default: the saved state]
    #[arg(value_name = "SETUP")]
    paths: Vec<PathBuf>,
    /// Where the state, the keys and the file `env` are kept
    #[arg(long, default_value = USUAL_DIR)]
    dir: PathBuf,
    /// Set saved changes aside, and start from SETUP or from nothing
    #[arg(long)]
    reset: bool,
    /// A host that the command may reach over HTTPS, such as registry.terraform.io
    #[arg(long, value_name = "HOST[:PORT]", value_delimiter = ',')]
    allow: Vec<AllowedHost>,
    /// What Terraform may do outside its private copy: a resource's or module's address, or a provider
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow_effect: Vec<String>,
    #[command(flatten)]
    reading: ReadOptions,
    /// Runs against the emulator, which stops when it ends
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Emulate {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let setup = (!self.paths.is_empty()).then(|| self.read()).transpose()?;
        let audit = AuditLog::new(Concealing, Style::Text)?;
        let options = Options {
            project: self.project(setup.as_ref()),
            dir: self.dir,
            start: Start {
                setup,
                mapped_workspaces: mapped_workspaces()?,
                reset: self.reset,
                project_numbers: self.reading.project_number,
            },
            allowed_hosts: self.allow,
            allowed_effects: self.allow_effect,
            audit: audit.clone(),
            redactor: print::redactor,
        };

        let runtime = tokio::runtime::Runtime::new()?;
        let outcome = match self.command.split_first() {
            Some((program, arguments)) => {
                let parent = Parent::new()?;
                let emulator = runtime.block_on(start(options))?;
                note_replaced_credentials();
                let mut command = process::Command::new(program);
                emulator.variables.apply_to(command.args(arguments));
                parent.run(&mut command)?
            }
            None => runtime.block_on(async {
                let stop = signals::stop_requested()?;
                let emulator = start(options).await?;
                announce(&emulator);
                stop.await;
                anyhow::Ok(Outcome::Success)
            })?,
        };
        // The exit code is the command's, even if nobody reads the log.
        let _ = runtime.block_on(audit.flush());
        runtime.shutdown_background();
        Ok(outcome)
    }

    fn read(&self) -> anyhow::Result<Setup> {
        let state = fs::canonicalize(Emulator::state_file(&self.dir)).ok();
        for path in &self.paths {
            ensure!(
                state.is_none() || fs::canonicalize(path).ok() != state,
                "{} is where the emulator keeps its state, and a SETUP is never edited; \
                 leave it out to resume, or choose another `--dir`",
                path.display()
            );
        }
        let setup = self.reading.read_real(&self.paths)?;
        let problems = federant_emulator::problems_in(&setup);
        if problems.iter().any(Diagnostic::is_error) {
            return Err(Mistakes(problems).into());
        }
        print::problems(&problems);
        Ok(setup)
    }

    /// The project of commands that name none.
    fn project(&self, setup: Option<&Setup>) -> Option<String> {
        let ReadOptions { project, project_number, .. } = &self.reading;
        let is_scoped = |id: &&String| {
            self.paths.iter().any(|path| id.starts_with(&format!("{}:", path.display())))
        };
        // A shell that has read `DIR/env` has the last start's project, not the user's.
        let inherited = federant_client::tools::project()
            .filter(|_| env::var_os("FEDERANT_ADMIN_TOKEN").is_none());
        (project.iter().rfind(|id| !is_scoped(id)).cloned())
            .or(inherited)
            .or_else(|| Some(project_number.first()?.0.clone()))
            .or_else(|| Some(setup?.projects.first()?.id.value.clone()))
    }
}

/// The workspaces of `SA_MAPPING_CONFIG`, as `serve` reads them.
fn mapped_workspaces() -> anyhow::Result<Vec<Workspace>> {
    const NAME: &str = "SA_MAPPING_CONFIG";
    let Some(json) = env::var_os(NAME).filter(|json| !json.is_empty()) else {
        return Ok(Vec::new());
    };
    let (workspaces, problems) =
        config::read_workspaces(&Source::new(NAME, json.to_string_lossy()));
    if problems.is_empty() { Ok(workspaces) } else { Err(Mistakes(problems).into()) }
}

async fn start(options: Options) -> anyhow::Result<Emulator> {
    let state = printable(&Emulator::state_file(&options.dir).to_string_lossy());
    conceal_saved_values(&options.dir);
    let emulator = Emulator::start(options).await?;
    match &emulator.began {
        Began::Afresh => {}
        Began::Resumed(problems) => {
            print::problems(problems);
            print::status(format_args!("resuming from {state}; `--reset` starts again"));
        }
        Began::SetAside(backup) => {
            print::status(format_args!("the saved changes are now in {}", backup.display()));
        }
    }
    Ok(emulator)
}

fn announce(emulator: &Emulator) {
    print::status(format_args!(
        "listening on {}\n  in another shell:  . {}\n  the live page:     {}",
        emulator.url,
        emulator.env_file().display(),
        emulator.page_file().display()
    ));
}

/// Whoever has set it would otherwise think that the admin's calls were their workload's.
fn note_replaced_credentials() {
    const NAME: &str = "GOOGLE_APPLICATION_CREDENTIALS";
    if env::var_os(NAME).is_some_and(|file| !file.is_empty()) {
        print::status(format_args!(
            "note: {NAME} now names the emulator's admin; to try a file of your own, \
             run `-- env {NAME}=FILE COMMAND`"
        ));
    }
}

/// Standard error, for the audit log, which hands over whole lines.
struct Concealing;

impl Write for Concealing {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        String::from_utf8_lossy(lines).lines().filter(|it| !it.is_empty()).for_each(print::status);
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
