//! The values that a set-up is made from. Each is checked, so that it stays text in every file.

use regex::Regex;

/// One option of `federant init`.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub flag: &'static str,
    /// What it is, to follow "the".
    pub noun: &'static str,
    pub example: &'static str,
    /// A command that prints it. `{}` stands for the value of the field that it is looked up by.
    lookup: Option<(&'static str, &'static str)>,
    pattern: &'static str,
}

/// A value that its field accepts.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Text(String);

#[derive(Debug, thiserror::Error)]
#[error("`{value}` cannot be the {}: `--{}` takes a value such as `{}`", field.noun, field.flag, field.example)]
pub struct InvalidValue {
    field: &'static Field,
    value: String,
}

const ID: &str = "[1-9][0-9]{0,19}";
/// Git's names, without the signs that mean something to a shell, to YAML or to a filter.
const REF: &str = r"[A-Za-z0-9_][A-Za-z0-9_./-]{0,99}\*{0,2}";
const ROLE: &str = "(?:(?:projects|organizations)/[a-z0-9-]+/)?roles/[A-Za-z0-9_.]+";
const URL: &str = "https://[A-Za-z0-9.-]+(?::[0-9]+)?(?:/[A-Za-z0-9_.-]+)*";

#[rustfmt::skip]
impl Field {
    pub const PROJECT: Self = Self::new("project", "id of the Google Cloud project", "acme-prod", "[a-z][a-z0-9-]{4,28}[a-z0-9]")
        .found_by("gcloud projects list", "");
    pub const PROJECT_NUMBER: Self = Self::new("project-number", "number of the Google Cloud project", "123456789012", ID)
        .found_by("gcloud projects describe {} --format='value(projectNumber)'", "project");
    pub const NAME: Self = Self::new("name", "name for the pool and the accounts, of at most 20 small letters, digits and hyphens", "shop", "[a-z](?:[a-z0-9-]{0,18}[a-z0-9])?");

    pub const REPOSITORY: Self = Self::new("repository", "repository", "acme/app", "[A-Za-z0-9][A-Za-z0-9_-]*/[A-Za-z0-9_.-]+")
        .found_by("gh repo view --json nameWithOwner --jq .nameWithOwner", "");
    pub const REPOSITORY_ID: Self = Self::new("repository-id", "repository's id", "2000002", ID)
        .found_by("gh api repos/{} --jq .id", "repository");
    pub const OWNER_ID: Self = Self::new("owner-id", "id of the repository's owner", "1000001", ID)
        .found_by("gh api repos/{} --jq .owner.id", "repository");

    pub const GITLAB_PROJECT: Self = Self::new("repository", "path of the GitLab project", "acme/app", "[A-Za-z0-9_][A-Za-z0-9_.-]*(?:/[A-Za-z0-9_.-]+)+")
        .found_by("glab api projects/:fullpath | jq -r .path_with_namespace", "");
    pub const GITLAB_PROJECT_ID: Self = Self::new("repository-id", "id of the GitLab project", "2000002", ID)
        .found_by("glab api projects/:fullpath | jq .id", "");
    pub const GITLAB_GROUP_ID: Self = Self::new("owner-id", "id of the GitLab project's group", "1000001", ID)
        .found_by("glab api projects/:fullpath | jq .namespace.id", "");

    pub const WORKSPACE: Self = Self::new("workspace", "organization and the name of the workspace", "acme/network", "[A-Za-z0-9][A-Za-z0-9_-]*/[A-Za-z0-9_.-]+");
    pub const WORKSPACE_ID: Self = Self::new("workspace-id", "workspace's id, which its overview page shows", "ws-Acme000000000001", "ws-[A-Za-z0-9]{1,16}");
    pub const ORGANIZATION_ID: Self = Self::new("organization-id", "organization's id, which its general settings show", "org-Acme000000000001", "org-[A-Za-z0-9]{1,16}");

    pub const AWS_ACCOUNT: Self = Self::new("aws-account", "id of the AWS account", "111122223333", "[0-9]{12}")
        .found_by("aws sts get-caller-identity --query Account --output text", "");
    pub const AWS_ROLE: Self = Self::new("aws-role", "name of the AWS role, without its path", "reporter", "[A-Za-z0-9_][A-Za-z0-9_+=.@-]{0,63}")
        .found_by("aws iam list-roles --query 'Roles[].RoleName'", "");

    pub const BRANCH: Self = Self::new("branch", "name of a branch, or its start and a `*`", "release/*", REF);
    pub const TAG: Self = Self::new("tag", "name of a tag, or its start and a `*`", "v*", REF);
    pub const ENVIRONMENT: Self = Self::new("environment", "name of an environment", "production", "[A-Za-z0-9][A-Za-z0-9_. /-]{0,99}");
    pub const ROLE: Self = Self::new("role", "name of a role", "roles/run.developer", ROLE);
    pub const READ_ROLE: Self = Self::new("read-role", "name of a role", "roles/run.viewer", ROLE);
    pub const ISSUER: Self = Self::new("issuer", "issuer's URL, without a final slash", "https://gitlab.example.com", URL);
    pub const BROKER: Self = Self::new("broker", "broker's URL, without a final slash", "https://broker.example.com", URL);
    pub const BROKER_ACCOUNT: Self = Self::new("broker-account", "email of the account that the broker runs as", "federant@acme-broker.iam.gserviceaccount.com", r"[a-z0-9-]+@[a-z0-9.-]+\.gserviceaccount\.com")
        .found_by("gcloud run services list --format='table(name, spec.template.spec.serviceAccountName)'", "");
}

impl Field {
    const fn new(
        flag: &'static str,
        noun: &'static str,
        example: &'static str,
        pattern: &'static str,
    ) -> Self {
        Self { flag, noun, example, lookup: None, pattern }
    }

    const fn found_by(self, command: &'static str, flag: &'static str) -> Self {
        Self { lookup: Some((command, flag)), ..self }
    }

    pub fn accept(&'static self, value: &str) -> Result<Text, InvalidValue> {
        let value = value.trim().to_owned();
        match Regex::new(&format!("^(?:{})$", self.pattern)).is_ok_and(|it| it.is_match(&value)) {
            true => Ok(Text(value)),
            false => Err(InvalidValue { field: self, value }),
        }
    }

    /// The command that prints its value. `known` gives the value of another flag.
    pub fn lookup<'a>(&self, known: impl Fn(&str) -> Option<&'a Text>) -> Option<String> {
        let (command, flag) = self.lookup?;
        Some(command.replace("{}", &known(flag).map_or(flag.to_uppercase(), Text::to_string)))
    }
}

impl std::ops::Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
