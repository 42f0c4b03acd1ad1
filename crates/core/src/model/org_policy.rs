//! The organization policies that limit issuers and keys.

use super::known::{Known, any, both};
use super::{Model, ResolvedProvider, Target};
use crate::setup::{OrgPolicy, OrgRule, ProviderKind};

const ISSUERS: &str = "iam.workloadIdentityPoolProviders";
const AWS_ACCOUNTS: &str = "iam.workloadIdentityPoolAwsAccounts";

impl Model {
    /// Whether nobody can make a key for this account. Uploading one is as good as creating one, so
    /// it takes both constraints.
    pub fn forbids_keys(&self, account: &Target) -> Known {
        let [creation, upload] = ["Creation", "Upload"].map(|how| {
            any(["iam", "iam.managed"].map(|prefix| {
                self.enforces(&format!("{prefix}.disableServiceAccountKey{how}"), account)
            }))
        });
        both(creation, upload)
    }

    /// The policy under which Google refuses to create or update this provider, if there is one.
    /// A provider that is older than the policy keeps working.
    pub fn policy_against(&self, provider: &ResolvedProvider<'_>) -> Known<Option<&OrgPolicy>> {
        let project = self.project(provider.compiled.pool().project());
        let values = match provider.written().and_then(|written| written.kind.known()) {
            Some(ProviderKind::Oidc(oidc)) => {
                vec![(ISSUERS, oidc.issuer_uri.known().map(String::as_str))]
            }
            Some(ProviderKind::Aws(aws)) => vec![
                (ISSUERS, Some("https://sts.amazonaws.com")),
                (AWS_ACCOUNTS, aws.account_id.known().map(String::as_str)),
            ],
            _ => Vec::new(),
        };
        for (constraint, value) in values {
            let Some(value) = value else { continue };
            if let Some(policy) = self.refuses(constraint, &project, value)? {
                return Ok(Some(policy));
            }
        }
        Ok(None)
    }

    fn enforces(&self, constraint: &str, target: &Target) -> Known {
        match self.org_policies(constraint, target).next().transpose()? {
            Some(nearest) => Ok(*nearest.rule.get()? == OrgRule::Enforce(true)),
            None => Ok(false),
        }
    }

    fn refuses(
        &self,
        constraint: &str,
        project: &Target,
        value: &str,
    ) -> Known<Option<&OrgPolicy>> {
        let lists = |list: &[String]| {
            let plain = list.iter().map(|item| item.strip_prefix("is:").unwrap_or(item));
            plain.into_iter().any(|item| item.trim_end_matches('/') == value.trim_end_matches('/'))
        };
        // Lists that inherit are merged: a denial in any of them wins, and then an allowance.
        let (mut is_allowed, mut lacking) = (false, None);
        for policy in self.org_policies(constraint, project) {
            let policy = policy?;
            let OrgRule::List { allowed, denied, inherit_from_parent } = policy.rule.get()? else {
                break;
            };
            if lists(denied) {
                return Ok(Some(policy));
            }
            if let Some(allowed) = allowed {
                is_allowed |= lists(allowed);
                lacking = lacking.or(Some(policy));
            }
            if !inherit_from_parent {
                break;
            }
        }
        Ok(lacking.filter(|_| !is_allowed))
    }

    /// The policies on one constraint above `target`, nearest first. Those that only may be above it
    /// come last, as unknown.
    fn org_policies(
        &self,
        constraint: &str,
        target: &Target,
    ) -> impl Iterator<Item = Known<&OrgPolicy>> {
        let mut found = Vec::new();
        for policy in self.setup.org_policies.iter().filter(|it| it.constraint == constraint) {
            let scope = self.hierarchy().by_project_id(Target::written(&policy.parent));
            let line = std::iter::once(target.clone()).chain(self.ancestors(target));
            let distance = line.into_iter().position(|above| above == scope).unwrap_or(usize::MAX);
            match self.contains(&scope, target) {
                Ok(false) => {}
                answer => found.push((distance, answer.map(|_| policy))),
            }
        }
        found.sort_by_key(|(distance, _)| *distance);
        found.into_iter().map(|(_, policy)| policy)
    }
}
