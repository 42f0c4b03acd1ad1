//! The resources that tell a pipeline which provider and account to use.

use federant_core::jobs::StoredValue;
use federant_core::names::{AccountEmail, PoolName};
use federant_core::setup::{Setting, Unknown};

use super::{Draft, Resource, Sort, workspaces};
use crate::value::Value;

pub(super) fn is_read(kind: &str, is_data: bool) -> bool {
    const STORES: [&str; 6] = [
        "secret",
        "variable",
        "environment_secret",
        "environment_variable",
        "organization_secret",
        "organization_variable",
    ];
    let is_stored = kind.strip_prefix("github_actions_").is_some_and(|it| STORES.contains(&it));
    !is_data
        && (is_stored
            || kind == "github_repository_environment"
            || workspaces::KINDS.contains(&kind))
}

impl Draft {
    /// Takes all the resources of one input, since they refer to each other.
    pub(super) fn add_pipelines(&mut self, resources: &[Resource]) {
        for resource in resources {
            let Sort::Pipeline(kind) = &resource.sort else { continue };
            match &**kind {
                "provider" => self.impersonation(resource),
                "github_repository_environment" => self.reviewed_environment(resource),
                _ => self.stored_value(resource),
            };
        }
        let jobs = self.workspace_jobs(resources);
        self.setup.jobs.extend(jobs);
    }

    fn impersonation(&mut self, provider: &Resource) -> Option<()> {
        let account = self.email(provider.get("impersonate_service_account")?);
        let file = provider.header.file().to_owned();
        self.setup.pipeline_settings.impersonations.push((file, account));
        Some(())
    }

    fn reviewed_environment(&mut self, environment: &Resource) -> Option<()> {
        environment.get("reviewers")?.entries()?.first()?;
        let name = environment.get("environment")?.as_str()?.to_owned();
        self.setup.pipeline_settings.reviewed_environments.push(name);
        Some(())
    }

    fn stored_value(&mut self, resource: &Resource) -> Option<()> {
        let secret_name = resource.get("secret_name");
        let name = secret_name.or(resource.get("variable_name"))?.as_str()?.to_owned();
        let written = resource.get("value").or(resource.get("plaintext_value"))?;
        let mut value = self.text(written);
        if secret_name.is_some() && !may_be_shown(written, &value) {
            let cause = format!("the secret `{name}` holds no provider's name or account's email");
            value.value = Err(Unknown::new(cause, format!("pass `--pipeline-var {name}=VALUE`")));
        }
        let stored = StoredValue {
            is_secret: secret_name.is_some(),
            name,
            repository: resource.get("repository").map(|name| self.text(name)),
            environment: resource.get("environment").map(|name| self.text(name)),
            value,
        };
        self.setup.pipeline_settings.values.push(stored);
        Some(())
    }
}

/// A job's values appear in messages, so a secret is kept only if it is one of Google's names.
fn may_be_shown(written: &Value, value: &Setting<String>) -> bool {
    match value.known() {
        Some(text) => PoolName::split_from(text).is_some() || AccountEmail::parse(text).is_some(),
        None => !written.sensitive,
    }
}
