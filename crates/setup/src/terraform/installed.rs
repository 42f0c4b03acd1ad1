//! The modules that `terraform init` has downloaded.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::tool::Tool;
use crate::text;

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Installed {
    modules: Vec<Record>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    key: String,
    source: String,
    version: Option<String>,
    dir: String,
}

impl Installed {
    /// A manifest that cannot be read lists nothing, and so its modules are reported as missing.
    pub(super) fn read(data_folder: &Path) -> Self {
        let path = data_folder.join("modules/modules.json");
        let text = path.is_file().then(|| text::read_file(&path).ok()).flatten();
        text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    /// Where the module is, unless what was downloaded is no longer what the call asks for.
    pub(super) fn folder(
        &self,
        key: &str,
        source: Option<&str>,
        constraints: Option<&str>,
    ) -> Option<PathBuf> {
        let record = self.modules.iter().find(|record| record.key == key)?;
        let same_source = source.is_none_or(|source| address(source) == address(&record.source));
        let same_version =
            constraints.zip(record.version.as_deref()).is_none_or(|(all, version)| {
                all.split(',').all(|constraint| satisfies(version, constraint.trim()))
            });
        (same_source && same_version).then(|| record.dir.replace('\\', "/").into())
    }
}

/// Has Terraform or OpenTofu download the modules of the root in `folder`, which it leaves as it is.
pub(super) fn download(folder: &Path, data_folder: &Path, preferred: Tool) -> Result<(), String> {
    let programs = match preferred {
        Tool::Terraform => ["terraform", "tofu"],
        Tool::OpenTofu => ["tofu", "terraform"],
    };
    for program in programs {
        let output = Command::new(program)
            .args(["get", "-no-color"])
            .current_dir(Path::new(".").join(folder))
            .env("TF_DATA_DIR", data_folder)
            .env("CHECKPOINT_DISABLE", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
            .stdin(Stdio::null())
            .output();
        return match output {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(error) => Err(format!("cannot run `{program}`: {error}")),
            Ok(output) if output.status.success() => Ok(()),
            Ok(output) => {
                // The later lines quote the source, whose address may hold a token.
                let complaint = String::from_utf8_lossy(&output.stderr);
                let title = complaint.lines().find(|line| !line.trim().is_empty());
                Err(format!("`{program} get` failed: {}", title.unwrap_or_default().trim()))
            }
        };
    }
    Err("neither `terraform` nor `tofu` is on the PATH".to_owned())
}

/// The words of an address, without those that Terraform adds when it spells out a shorthand.
fn address(source: &str) -> Vec<&str> {
    const ADDED: [&str; 8] =
        ["", "git", "https", "ssh", "file", "s3", "registry.terraform.io", "registry.opentofu.org"];
    let words = source.split(['/', ':', '@', '?', '&']).map(|word| word.trim_end_matches(".git"));
    words.flat_map(|word| word.split("%2F")).filter(|word| !ADDED.contains(word)).collect()
}

fn satisfies(version: &str, constraint: &str) -> bool {
    let numbers = |text: &str| -> Vec<u64> {
        let release = text.trim().trim_start_matches('v').split(['-', '+']).next();
        release.unwrap_or_default().split('.').filter_map(|part| part.parse().ok()).collect()
    };
    let bound = constraint.trim_start_matches(['=', '!', '<', '>', '~']);
    let operator = constraint.strip_suffix(bound).unwrap_or_default();
    let (mut have, mut want) = (numbers(version), numbers(bound));
    let fixed = want.len().saturating_sub(1).max(1);
    have.resize(3, 0);
    want.resize(3, 0);
    match operator {
        "!=" => have != want,
        ">" => have > want,
        ">=" => have >= want,
        "<" => have < want,
        "<=" => have <= want,
        "~>" => have >= want && have.iter().take(fixed).eq(want.iter().take(fixed)),
        _ => have == want,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shorthand_matches_its_long_form() {
        for (written, recorded) in [
            ("acme/wif/google//modules/gh", "registry.terraform.io/acme/wif/google//modules/gh"),
            ("github.com/acme/wif//gh?ref=v1", "git::https://github.com/acme/wif.git//gh?ref=v1"),
            ("git@github.com:acme/wif.git", "git::ssh://git@github.com/acme/wif.git"),
        ] {
            assert_eq!(address(written), address(recorded));
        }
        assert_ne!(address("github.com/acme/wif?ref=v1"), address("github.com/acme/wif?ref=v2"));
    }

    #[test]
    fn versions_are_held_to_their_constraints() {
        for constraint in ["3.1.2", "= v3.1.2", "~> 3.0", "~> 3.1.0", "~> 3", ">= 3", "< 3.2"] {
            assert!(satisfies("3.1.2", constraint), "{constraint}");
        }
        for constraint in ["3.1.1", "~> 3.2", "~> 3.0.0", "~> 2.0", "> 3.1.2", "!= 3.1.2"] {
            assert!(!satisfies("3.1.2", constraint), "{constraint}");
        }
    }
}
