//! Writes a new set-up: the pool and its accounts, the pipeline's own file, and tests.

mod field;
mod surroundings;
mod template;
mod workload;

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

pub use field::{Field, InvalidValue, Text};
pub use surroundings::Surroundings;
use workload::{Callers, Trust};
pub use workload::{Repository, Workload};

const VIEWER: &str = "roles/viewer";
/// For a `federant.yaml` that only describes what the script makes.
const ANY_NUMBER: &str = "100000000000";

pub struct Request {
    pub workload: Workload,
    /// For a server of one's own.
    pub issuer: Option<Text>,
    pub project: Text,
    /// Without it, a pipeline reads the provider's name from a variable.
    pub project_number: Option<Text>,
    /// What the names of the pool and the accounts are made from.
    pub name: Option<Text>,
    pub roles: Vec<Text>,
    pub read_roles: Vec<Text>,
    pub route: Route,
    pub tool: Tool,
    pub folder: PathBuf,
    /// Where the pipeline's file goes.
    pub repository_top: PathBuf,
}

/// How a workload comes by its roles.
pub enum Route {
    Accounts,
    Direct,
    Broker { url: Text, account: Text },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Terraform,
    Gcloud,
}

pub struct Plan {
    pub files: Vec<NewFile>,
    pub next_steps: String,
}

pub struct NewFile {
    pub path: PathBuf,
    pub purpose: Purpose,
    text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// An input for the analyser.
    Setup,
    Script,
    Other,
}

impl Request {
    pub fn plan(&self) -> Plan {
        let (folder, top) = (&self.folder, &self.repository_top);
        // A project has one such file, so an existing one has to include ours.
        let is_included = top.join(".gitlab-ci.yml").exists();
        let gitlab = if is_included { "google-cloud.gitlab-ci.yml" } else { ".gitlab-ci.yml" };
        let mut values = self.values();
        extend(&mut values, json!({ "is_included": is_included }));
        let mut files = Vec::new();
        let mut add = |path: PathBuf, purpose, template: &str| {
            let path = crate::paths::tidy(&path);
            files.push(NewFile { path, purpose, text: template::fill(template, &values) });
        };

        match self.tool {
            Tool::Terraform => {
                add(folder.join("main.tf"), Purpose::Setup, include_str!("templates/terraform.txt"))
            }
            Tool::Gcloud => {
                add(folder.join("setup.sh"), Purpose::Script, include_str!("templates/script.txt"))
            }
        }
        if self.tool == Tool::Gcloud || matches!(self.route, Route::Broker { .. }) {
            add(
                folder.join("federant.yaml"),
                Purpose::Setup,
                include_str!("templates/federant.txt"),
            );
        }
        let tests = match self.workload {
            Workload::GitHub(_) => {
                let path = top.join(".github/workflows/google-cloud.yml");
                add(path, Purpose::Setup, include_str!("templates/github.txt"));
                include_str!("templates/github-tests.txt")
            }
            Workload::GitLab(_) => {
                add(top.join(gitlab), Purpose::Setup, include_str!("templates/gitlab.txt"));
                include_str!("templates/gitlab-tests.txt")
            }
            Workload::Terraform { .. } => {
                add(
                    folder.join("workspace.env"),
                    Purpose::Other,
                    include_str!("templates/workspace.txt"),
                );
                include_str!("templates/workspace-tests.txt")
            }
            Workload::Aws { .. } => {
                add(
                    folder.join("credentials.json"),
                    Purpose::Other,
                    include_str!("templates/aws.txt"),
                );
                include_str!("templates/aws-tests.txt")
            }
        };
        add(folder.join("tests.yaml"), Purpose::Other, tests);
        Plan {
            files,
            next_steps: template::fill(include_str!("templates/next-steps.txt"), &values),
        }
    }

    fn values(&self) -> Value {
        let trust = self.workload.trust();
        let name = self.name.as_ref().map_or_else(|| short_name(&trust.name), Text::to_string);
        let pool = format!("{}-{name}", trust.platform);
        // An id has at least four characters.
        let provider = if trust.issuer.is_some() { trust.platform } else { "amazon" };
        let provider_name = self.project_number.as_ref().map(|number| {
            format!("projects/{number}/locations/global/workloadIdentityPools/{pool}/providers/{provider}")
        });
        let deployer = self.account(&name, "deployer", &trust.deployer, &self.roles);
        let reader =
            trust.reader.as_ref().map(|it| self.account(&name, "reader", it, &self.read_roles));
        let (broker, broker_account) = match &self.route {
            Route::Broker { url, account } => (Some(url), Some(account)),
            _ => (None, None),
        };
        let mut values = json!({
            trust.platform: true,
            "workload": trust.name,
            "issuer": self.issuer.as_deref().or(trust.issuer),
            "project": self.project,
            "number": self.project_number,
            "any_number": self.project_number.as_deref().unwrap_or(ANY_NUMBER),
            "pool": pool,
            "provider": provider,
            "provider_name": provider_name,
            "accounts": Value::from_iter([&deployer].into_iter().chain(&reader).cloned()),
            "deployer": deployer,
            "reader": reader,
            "has_own_roles": !self.roles.is_empty(),
            "direct": matches!(self.route, Route::Direct),
            "broker": broker,
            "broker_account": broker_account,
            "script": self.tool == Tool::Gcloud,
            "folder": shell_word(&self.folder),
            "is_outside_repository": !self.repository_top.join(".git").exists(),
        });
        extend(&mut values, expressions(&trust));
        extend(&mut values, trust.values);
        values
    }

    fn account(&self, name: &str, label: &str, callers: &Callers, roles: &[Text]) -> Value {
        let mut roles = Vec::from_iter(roles.iter().map(|role| &**role));
        roles.extend(roles.is_empty().then_some(VIEWER));
        let email = format!("{name}-{label}@{}.iam.gserviceaccount.com", self.project);
        // What a test asks for. Without accounts, that is a role which only these runs have.
        let is_shared = |role: &str| self.read_roles.iter().any(|read| **read == *role);
        let role = roles.iter().min_by_key(|role| is_shared(role)).unwrap_or(&VIEWER);
        let target = match self.route {
            Route::Direct => format!("resource: projects/{}\n    role: {role}", self.project),
            _ => format!("service_account: {email}"),
        };
        json!({
            "label": label,
            "account_id": format!("{name}-{label}"),
            "email": email,
            "value": callers.access,
            "holders": callers.words,
            "target": target,
            "roles": Value::from_iter(roles.iter().map(|role| json!({ "role": role }))),
            "quoted_roles": Vec::from_iter(roles.iter().map(|role| format!("\"{role}\""))).join(", "),
        })
    }
}

/// The provider's expressions, for a shell, for Terraform and in full.
fn expressions(Trust { subject, access, condition, deploys, .. }: &Trust) -> Value {
    let with = |test: &str| {
        let [access, condition] = [access, condition].map(|it| it.replace("${deploys}", test));
        json!({ "access": access, "condition": condition })
    };
    json!({
        "subject": subject,
        "deploys": deploys,
        "in_shell": with("$deploys"),
        "in_terraform": with("${local.deploys}"),
        "in_full": with(deploys.as_deref().unwrap_or_default()),
    })
}

fn extend(values: &mut Value, more: Value) {
    if let (Value::Object(values), Value::Object(more)) = (values, more) {
        values.extend(more);
    }
}

/// The last part of a workload's name, in the letters and the length that Google's ids allow.
fn short_name(workload: &str) -> String {
    let last = workload.rsplit('/').next().unwrap_or_default().to_lowercase();
    let words = last.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let start = (!last.starts_with(|it: char| it.is_ascii_lowercase())).then_some("ci");
    let mut name = Vec::from_iter(start.into_iter().chain(words)).join("-");
    name.truncate(20);
    name.trim_end_matches('-').to_owned()
}

fn shell_word(path: &Path) -> String {
    let text = crate::paths::shown(&crate::paths::tidy(path));
    match text.chars().all(|it| it.is_alphanumeric() || "/._-".contains(it)) {
        true => text,
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

impl Plan {
    /// Writes all the files or none, and never over another.
    pub fn write(&self) -> io::Result<()> {
        if let Some(taken) = self.files.iter().find(|file| file.path.symlink_metadata().is_ok()) {
            let path = taken.path.display();
            return Err(io::Error::other(format!(
                "{path} exists, so nothing was written; name another folder with `--out`"
            )));
        }
        let mut created = Vec::new();
        for file in &self.files {
            let written = file.create().and_then(|mut new| {
                created.push(&file.path);
                new.write_all(file.text.as_bytes())
            });
            if let Err(error) = written {
                created.into_iter().for_each(|path| _ = fs::remove_file(path));
                return Err(io::Error::other(format!(
                    "cannot write {}: {error}",
                    file.path.display()
                )));
            }
        }
        Ok(())
    }
}

impl NewFile {
    fn create(&self) -> io::Result<fs::File> {
        fs::create_dir_all(crate::paths::folder_of(&self.path))?;
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        if self.purpose == Purpose::Script {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
        }
        options.write(true).create_new(true).open(&self.path)
    }
}
