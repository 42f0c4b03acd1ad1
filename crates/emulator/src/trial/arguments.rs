//! Terraform's command line, and how it is kept from naming a real file to write.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::copy::PrivateCopy;
use super::shims::GUARD_FLAG;
use crate::Error;

/// The subcommands that have subcommands.
const GROUPS: [&str; 3] = ["providers", "state", "workspace"];

/// The flags that name a state or another file that Terraform writes.
const WRITTEN: [&str; 8] = [
    "backup",
    "backup-out",
    "generate-config-out",
    "json-into",
    "junit-xml",
    "out",
    "state",
    "state-out",
];

/// The flags that name something which Terraform only reads.
const READ: [&str; 5] = ["exclude-file", "fs-mirror", "plugin-dir", "target-file", "var-file"];

/// The other flags whose value may be the next argument.
const WITH_VALUE: [&str; 17] = [
    "backend-config",
    "config",
    "exclude",
    "filter",
    "from-module",
    "id",
    "lock-timeout",
    "lockfile",
    "net-mirror",
    "parallelism",
    "plan",
    "platform",
    "replace",
    "target",
    "test-directory",
    "type",
    "var",
];

#[derive(Default)]
pub(super) struct Invocation {
    pub(super) chdir: Option<String>,
    /// Such as `apply` or `state list`. It is empty for `terraform -version`.
    pub(super) subcommand: String,
    flags: Vec<Flag>,
    operands: Vec<String>,
}

struct Flag {
    name: String,
    value: Option<String>,
}

/// The variables from which Terraform would take more arguments.
pub(super) fn variables() -> impl Iterator<Item = String> {
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(|name| name.starts_with("TF_CLI_ARGS"))
}

impl Invocation {
    /// Takes in the arguments of `TF_CLI_ARGS` and its kin too, where Terraform would put them.
    pub(super) fn parse(arguments: &[OsString]) -> Result<Self, Error> {
        let words = arguments.iter().map(|word| word.to_str().map(str::to_owned));
        let mut words = (words.collect::<Option<Vec<_>>>())
            .ok_or_else(|| Error::Usage("an argument is not UTF-8".to_owned()))?;
        let mut invocation = Self::default();
        let is_flag = |word: &String| word.starts_with('-');

        let mut rest = words.split_off(words.iter().take_while(|word| is_flag(word)).count());
        if let Some(at) = words.iter().position(|word| word.starts_with("-chdir=")) {
            invocation.chdir = words.remove(at).strip_prefix("-chdir=").map(str::to_owned);
        }
        if !rest.is_empty() {
            invocation.subcommand = rest.remove(0);
            if GROUPS.contains(&invocation.subcommand.as_str())
                && let Some(at) = rest.iter().position(|word| !is_flag(word))
            {
                invocation.subcommand += &format!(" {}", rest.remove(at));
            }
            let suffix = invocation.subcommand.replace([' ', '-'], "_");
            words.extend(words_of(&format!("TF_CLI_ARGS_{suffix}"))?);
            words.extend(words_of("TF_CLI_ARGS")?);
        }

        let mut words = words.into_iter().chain(rest).filter(|word| word != GUARD_FLAG);
        while let Some(word) = words.next() {
            if word == "--" {
                invocation.operands.extend(words.by_ref());
            } else if is_flag(&word) && word != "-" {
                invocation.flags.push(Flag::parse(&word, &mut words));
            } else {
                invocation.operands.push(word);
            }
        }
        Ok(invocation)
    }

    pub(super) fn selected_workspace(&self) -> Option<&str> {
        self.operands.first().map(String::as_str).filter(|_| self.subcommand == "workspace select")
    }

    /// Makes every path that is written lead into `copy`, and every path that is read lead to the
    /// real file. Terraform takes relative paths from `root`.
    pub(super) fn confine(mut self, root: &Path, copy: &PrivateCopy) -> Result<Self, Error> {
        let text = |path: &Path| path.display().to_string();
        self.chdir = self.chdir.map(|_| text(&copy.place_of(root)));
        // The copy has a local backend of its own.
        self.flags.retain(|flag| flag.name != "backend-config");
        for Flag { name, value } in &mut self.flags {
            // `-backup=-` turns backups off.
            let Some(path) = value.as_mut().filter(|path| !matches!(path.as_str(), "" | "-"))
            else {
                continue;
            };
            if WRITTEN.contains(&name.as_str()) || name == "plan" {
                *path = text(&copy.output(&root.join(&path))?);
            } else if READ.contains(&name.as_str()) {
                *path = text(&root.join(&path));
            }
        }
        if self.subcommand == "fmt" {
            self.flags.push(Flag { name: "write".to_owned(), value: Some("false".to_owned()) });
        }
        if matches!(self.subcommand.as_str(), "apply" | "show") {
            for file in &mut self.operands {
                let saved = copy.output(&root.join(&file))?;
                // A plan carries its own backend and configuration.
                if !saved.exists() {
                    let cause = "the trial did not write it, and it may lead to real state; \
                                 run `plan -out` under the emulator first";
                    return Err(Error::file(Path::new(file), cause));
                }
                *file = text(&saved);
            }
        }
        Ok(self)
    }

    pub(super) fn into_arguments(self) -> impl Iterator<Item = String> {
        let chdir = self.chdir.map(|folder| format!("-chdir={folder}"));
        let subcommand: Vec<_> = self.subcommand.split_whitespace().map(str::to_owned).collect();
        let flags = self.flags.into_iter().map(|Flag { name, value }| match value {
            Some(value) => format!("-{name}={value}"),
            None => format!("-{name}"),
        });
        let has_dash = self.operands.iter().any(|word| word.starts_with('-') && word != "-");
        let end_of_flags = has_dash.then(|| "--".to_owned());
        chdir.into_iter().chain(subcommand).chain(flags).chain(end_of_flags).chain(self.operands)
    }
}

impl Flag {
    /// Go takes one dash or two, and a value after `=` or as the next argument.
    fn parse(word: &str, rest: &mut impl Iterator<Item = String>) -> Self {
        let word = word.trim_start_matches('-');
        if let Some((name, value)) = word.split_once('=') {
            return Self { name: name.to_owned(), value: Some(value.to_owned()) };
        }
        let has_value =
            WRITTEN.contains(&word) || READ.contains(&word) || WITH_VALUE.contains(&word);
        Self { name: word.to_owned(), value: has_value.then(|| rest.next()).flatten() }
    }
}

fn words_of(variable: &str) -> Result<Vec<String>, Error> {
    shlex::split(&env::var(variable).unwrap_or_default())
        .ok_or_else(|| Error::Usage(format!("{variable} has a quote that is not closed")))
}
