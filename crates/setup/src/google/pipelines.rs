//! The resources that tell a pipeline which provider and account to use.

use federant_core::jobs::StoredValue;
use federant_core::names::{AccountEmail, POOLS, PoolName};
use federant_core::setup::{Setting, Unknown};

use super::Draft;
use super::declared::{Resource, Sort};
use crate::value::Value;

impl Draft {
    /// Takes all the resources of one input, since they refer to each other.
    pub(super) fn add_pipelines(&mut self, resources: &[Resource]) {
        for resource in resources {
            let Sort::Pipeline(kind) = &resource.sort else { continue };
            match &**kind {
                "provider" => self.impersonation(resource),
                "github_repository_environment" => self.reviewed_environment(resource),
                _ => self.stored_value(resource),
            }
        }
        let jobs = self.workspace_jobs(resources);
        self.setup.jobs.extend(jobs);
    }

    /// A value that may be one of Google's names, whose open parts are filled in as they are there.
    pub(super) fn provider_or_account(&mut self, value: &Value) -> Setting<String> {
        let (mut has_pool, mut is_email) = (false, false);
        value.each_text(&mut |text| {
            has_pool |= text.contains(POOLS);
            is_email |= text.contains('@');
        });
        match (has_pool, is_email) {
            (true, _) => self.pool_reference(value),
            (_, true) if value.as_unknown().is_some() => self.email(value),
            _ => self.text(value),
        }
    }

    fn impersonation(&mut self, provider: &Resource) {
        let Some(account) = provider.get("impersonate_service_account") else { return };
        let account = self.email(account);
        let file = provider.header.file().to_owned();
        self.setup.pipeline_settings.impersonations.push((file, account));
    }

    fn reviewed_environment(&mut self, environment: &Resource) {
        let reviewers = environment.get("reviewers").and_then(Value::entries);
        if reviewers.is_some_and(|reviewers| !reviewers.is_empty()) {
            let name = environment.get("environment").and_then(Value::as_str);
            self.setup.pipeline_settings.reviewed_environments.extend(name.map(str::to_owned));
        }
    }

    fn stored_value(&mut self, resource: &Resource) {
        let secret_name = resource.get("secret_name");
        let Some(name) = secret_name.or(resource.get("variable_name")).and_then(Value::as_str)
        else {
            return;
        };
        let Some(written) = resource.get("value").or(resource.get("plaintext_value")) else {
            return;
        };
        let mut value = self.provider_or_account(written);
        if secret_name.is_some() && !may_be_shown(written, &value) {
            let cause = format!("the secret `{name}` holds no provider's name or account's email");
            value.value = Err(Unknown::new(cause, format!("pass `--pipeline-var {name}=VALUE`")));
        }
        let stored = StoredValue {
            is_secret: secret_name.is_some(),
            name: name.to_owned(),
            repository: resource.get("repository").map(|name| self.text(name)),
            environment: resource.get("environment").map(|name| self.text(name)),
            value,
        };
        self.setup.pipeline_settings.values.push(stored);
    }
}

/// A job's values appear in messages, so a secret is kept only if it is one of Google's names.
fn may_be_shown(written: &Value, value: &Setting<String>) -> bool {
    match value.known() {
        Some(text) => PoolName::split_from(text).is_some() || AccountEmail::parse(text).is_some(),
        None => !written.sensitive,
    }
}
