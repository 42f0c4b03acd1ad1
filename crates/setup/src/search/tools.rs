//! Ways to set up federation that are recognized and not interpreted.
//!
//! Text is searched here only to say what was skipped. No answer about access rests on it.

use std::path::{Path, PathBuf};

use federant_core::reading::Skipped;

use crate::paths::{digest_of, extension, file_name, folder_of, shown};
use crate::text;

const LIVE: &str = "`federant check gcp://PROJECT`";

pub(crate) fn other_tools(files: &[PathBuf]) -> Vec<Skipped> {
    let mut skipped = Vec::new();
    // Units include one another's files and read YAML, so one digest stands for all.
    let is_unit =
        |path: &Path| matches!(file_name(path), "terragrunt.hcl" | "terragrunt.stack.hcl");
    let units: Vec<_> = files.iter().filter(|path| is_unit(path)).collect();
    if let Some(first) = units.first() {
        let holds_all = |folder: &&Path| units.iter().all(|unit| unit.starts_with(folder));
        let top = first.ancestors().find(holds_all).unwrap_or(Path::new(""));
        let is_input = |path: &&PathBuf| match extension(path) {
            "hcl" => file_name(path) != ".terraform.lock.hcl",
            "yaml" | "yml" | "json" => units.iter().any(|unit| unit.starts_with(folder_of(path))),
            _ => false,
        };
        let reason = format!(
            "Terragrunt is not interpreted; in a unit, run `terragrunt plan -out tfplan`, then \
             `terragrunt show -json tfplan | federant check -`, or read what was applied with {LIVE}"
        );
        let content = Some(digest_of(files.iter().filter(is_input)));
        skipped.push(Skipped { path: shown(top), reason, content });
    }
    for path in files {
        if matches!(file_name(path), "Pulumi.yaml" | "Pulumi.yml") {
            skipped.extend(pulumi(path, files));
        } else if is_script(path) && text::read_file(path).is_ok_and(|text| federates(&text)) {
            let reason = format!(
                "scripts that call gcloud are not interpreted; read what it made with {LIVE}, or \
                 try it against `federant emulate`"
            );
            skipped.push(Skipped { path: shown(path), reason, content: Some(digest_of([path])) });
        }
    }
    skipped
}

/// A Pulumi project, if it uses Google's provider.
fn pulumi(project: &Path, files: &[PathBuf]) -> Option<Skipped> {
    const LANGUAGES: [&str; 9] = ["ts", "js", "py", "go", "cs", "fs", "java", "yaml", "yml"];
    let sources = files.iter().filter(|path| {
        path.starts_with(folder_of(project)) && LANGUAGES.contains(&extension(path))
    });
    let with_google: Vec<_> = sources
        .filter(|path| text::read_file(path).is_ok_and(|text| text.to_lowercase().contains("gcp")))
        .collect();
    Some(Skipped {
        path: shown(project),
        reason: format!("Pulumi programs are not interpreted; read what it made with {LIVE}"),
        content: (!with_google.is_empty()).then(|| digest_of(with_google)),
    })
}

fn is_script(path: &Path) -> bool {
    const RUNNERS: [&str; 5] =
        ["Makefile", "justfile", "Justfile", "Taskfile.yml", "Taskfile.yaml"];
    matches!(extension(path), "sh" | "bash" | "zsh" | "ps1" | "bat" | "cmd" | "mk")
        || RUNNERS.contains(&file_name(path))
}

/// Whether a script makes or changes a pool or a provider, or binds a federated member.
fn federates(script: &str) -> bool {
    if !script.contains("workload-identity-pools") && !script.contains("://iam.googleapis.com/") {
        return false;
    }
    let words: Vec<_> =
        script.split_whitespace().filter(|word| !matches!(*word, "\\" | "`")).collect();
    words.windows(2).any(|pair| match pair {
        ["workload-identity-pools" | "providers", verb] => {
            verb.starts_with("create") && *verb != "create-cred-config"
                || verb.starts_with("update")
        }
        [command, _] => matches!(*command, "add-iam-policy-binding" | "set-iam-policy"),
        _ => false,
    })
}
