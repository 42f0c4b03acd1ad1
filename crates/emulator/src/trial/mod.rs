//! Terraform and OpenTofu under the emulator. They run in a private copy of the configuration, so that
//! a trial changes no real state and no real file.
//!
//! ```text
//! terraform apply --> DIR/terraform-trial/bin/terraform --> Trial::prepare --> the real program, in
//!                     (first on the PATH)                                      DIR/terraform-trial/files
//! ```

mod arguments;
mod copy;
pub(crate) mod shims;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use federant_core::Diagnostic;
use federant_setup::footprint::{Effect, EffectKind, Folders, Footprint};

use crate::Error;
use crate::folder::{Folder, TRIAL};
use arguments::Invocation;
use copy::PrivateCopy;

/// The subcommands that hand the configuration to its providers.
const RUNNING: [&str; 5] = ["apply", "destroy", "import", "plan", "refresh"];

/// The others that are known to change nothing but their own folder and state.
const CONTAINED: [&str; 30] = [
    "console",
    "fmt",
    "force-unlock",
    "get",
    "graph",
    "init",
    "metadata",
    "modules",
    "output",
    "providers",
    "providers lock",
    "providers schema",
    "show",
    "state",
    "state list",
    "state mv",
    "state pull",
    "state replace-provider",
    "state rm",
    "state show",
    "taint",
    "untaint",
    "validate",
    "version",
    "workspace",
    "workspace delete",
    "workspace list",
    "workspace new",
    "workspace select",
    "workspace show",
];

/// One run of Terraform or OpenTofu.
pub struct Trial {
    /// The emulator's `DIR`.
    pub dir: PathBuf,
    /// `terraform` or `tofu`.
    pub program: String,
    pub arguments: Vec<OsString>,
    /// What the user lets through: addresses, providers and subcommands.
    pub allowed_effects: Vec<String>,
}

impl Trial {
    /// Brings the private copy up to date, and returns the real program, ready to run there. `None`
    /// if that program is not installed.
    pub fn prepare(self) -> Result<Option<Command>, Error> {
        let Some(program) = shims::real_program(&self.program) else { return Ok(None) };
        let invocation = Invocation::parse(&self.arguments)?;
        let mut command = Command::new(program);
        for name in arguments::variables() {
            command.env_remove(name);
        }
        if invocation.subcommand.is_empty() || invocation.subcommand == "version" {
            command.args(invocation.into_arguments());
            return Ok(Some(command));
        }
        self.check_subcommand(&invocation.subcommand)?;

        let working = env::current_dir()?.canonicalize()?;
        let root = working.join(invocation.chdir.as_deref().unwrap_or("."));
        let root = root.canonicalize().map_err(|cause| Error::file(&root, cause))?;
        let copy = PrivateCopy::open(Folder::visit(&self.dir)?.path(TRIAL), &root)?;
        let initialized = copy.place_of(&root);
        copy.update_downloads(&env::var_os("TF_DATA_DIR").unwrap_or(".terraform".into()))?;
        let footprint =
            Footprint::of(Folders { root: &root, working: &working, initialized: &initialized })?;
        if RUNNING.contains(&invocation.subcommand.as_str()) {
            self.check_effects(&footprint.effects)?;
        }
        copy.update_files(&footprint.reads)?;
        let workspace = env::var("TF_WORKSPACE").ok();
        for name in workspace.as_deref().into_iter().chain(invocation.selected_workspace()) {
            copy.add_workspace(name)?;
        }

        if let Some(log) = env::var_os("TF_LOG_PATH").filter(|path| !path.is_empty()) {
            command.env("TF_LOG_PATH", copy.output(&working.join(log))?);
        }
        command
            .current_dir(copy.make_folder(&working)?)
            .env("PWD", copy.place_of(&working))
            .env_remove("TF_DATA_DIR")
            .env_remove("TF_PLUGIN_CACHE_DIR")
            .env("TF_APPEND_USER_AGENT", shims::USER_AGENT)
            .args(invocation.confine(&root, &copy)?.into_arguments());
        Ok(Some(command))
    }

    fn allows(&self, name: &str) -> bool {
        let is_inside = |rest: &str| rest.is_empty() || rest.starts_with(['.', ' ']);
        self.allowed_effects.iter().any(|it| name.strip_prefix(it.as_str()).is_some_and(is_inside))
    }

    fn check_subcommand(&self, name: &str) -> Result<(), Error> {
        if RUNNING.contains(&name) || CONTAINED.contains(&name) || self.allows(name) {
            return Ok(());
        }
        Err(Error::Usage(format!(
            "`{} {name}` may reach beyond the trial's private copy; to run it anyway, start the \
             emulator with `--allow-effect '{name}'`",
            self.program
        )))
    }

    fn check_effects(&self, effects: &[Effect]) -> Result<(), Error> {
        let is_allowed = |Effect { address, kind, .. }: &Effect| {
            self.allows(address) || matches!(kind, EffectKind::Provider(name) if self.allows(name))
        };
        let refused: Vec<_> = effects.iter().filter(|it| !is_allowed(it)).map(refusal).collect();
        if refused.is_empty() { Ok(()) } else { Err(Error::Mistakes(refused)) }
    }
}

fn refusal(Effect { address, kind, span }: &Effect) -> Diagnostic {
    let (what, name) = match kind {
        EffectKind::Provisioner => ("has a provisioner, which would really run", address),
        EffectKind::File => ("may write a real file, outside the trial's private copy", address),
        EffectKind::Provider(name) => ("is not emulated, and would really be changed", name),
    };
    Diagnostic::error(span, format!("`{address}` {what}"))
        .help(format!("to let that happen, start the emulator with `--allow-effect {name}`"))
}
