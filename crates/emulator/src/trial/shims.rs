//! The scripts that stand first on the `PATH` in place of Terraform and OpenTofu, and the two guards
//! against a run that goes past them.

use std::env;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::folder::{Folder, TRIAL};

/// It is put into `TF_CLI_ARGS`, and only a trial takes it out. Terraform knows no such flag, so if it
/// is started in another way it stops at once and prints the flag's name.
pub(crate) const GUARD_FLAG: &str = "-under-federant-emulate-run-this-program-through-the-PATH";

/// A trial's providers add this to their `User-Agent`.
pub(super) const USER_AGENT: &str = "federant-trial";

const PROGRAMS: [&str; 2] = ["terraform", "tofu"];

/// Writes the scripts, and returns their folder.
pub(crate) fn write(
    folder: &Folder,
    federant: &Path,
    allowed_effects: &[String],
) -> Result<PathBuf, Error> {
    for program in PROGRAMS {
        let mut words = vec![federant.display().to_string(), "emulate-terraform".to_owned()];
        words.push(format!("--dir={}", folder.root().display()));
        words.extend(allowed_effects.iter().map(|name| format!("--allow-effect={name}")));
        words.extend([program, "--"].map(str::to_owned));
        if cfg!(windows) {
            let line = words.join("\" \"").replace('%', "%%");
            folder.write(&format!("{TRIAL}/bin/{program}.cmd"), format!("@\"{line}\" %*\r\n"))?;
        } else {
            let line = shlex::try_join(words.iter().map(String::as_str))
                .map_err(|cause| Error::Usage(cause.to_string()))?;
            let script = format!("#!/bin/sh\nexec {line} \"$@\"\n");
            folder.write_program(&format!("{TRIAL}/bin/{program}"), script)?;
        }
    }
    Ok(folder.path(TRIAL).join("bin"))
}

/// The first `name` on the `PATH` that is not the script of this emulator or of another.
pub(super) fn real_program(name: &str) -> Option<PathBuf> {
    let scripts = Path::new(TRIAL).join("bin");
    env::split_paths(&env::var_os("PATH")?)
        .filter(|folder| !folder.canonicalize().is_ok_and(|real| real.ends_with(&scripts)))
        .map(|folder| folder.join(format!("{name}{}", env::consts::EXE_SUFFIX)))
        .find(|file| file.is_file())
        .and_then(|file| std::path::absolute(file).ok())
}

/// Whether this is Google's provider, in a Terraform that may be working on a real state. If it were
/// told that a resource does not exist, Terraform would drop that resource from the state.
pub(crate) fn is_outside_trial(user_agent: &str) -> bool {
    let mut products = user_agent.split_whitespace();
    products.clone().any(|product| product.starts_with("terraform-provider-google"))
        && !products.any(|product| product == USER_AGENT)
}
