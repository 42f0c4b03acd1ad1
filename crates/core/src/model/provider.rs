//! A provider, both as it was written and as the engine runs it.

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::credential::CredentialRules;
use crate::names::{PoolName, ProviderName};
use crate::policy::{Provider, Trace};
use crate::setup::{self, ProviderKind, Setting, UnknownValue};
use crate::source::Span;
use crate::{Claims, Policy, Setup, Time};

#[derive(Clone, Copy, Debug)]
pub struct ResolvedProvider<'a> {
    pub compiled: &'a Provider,
    /// `None` for the provider behind the workspace mapping.
    pub declared: Option<(&'a setup::Pool, &'a setup::Provider)>,
    pub span: &'a Span,
}

/// Where a provider is found in the set-up and in the policy.
#[derive(Debug)]
pub(super) struct Entry {
    pub(super) pool: PoolName,
    /// Its name, and the positions of its project, its pool and itself.
    declared: Option<(ProviderName, [usize; 3])>,
}

pub(super) fn entries(setup: &Setup) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (in_setup, project) in setup.projects.iter().enumerate() {
        for (in_project, pool) in project.pools.iter().enumerate() {
            let pool_name = project.pool_name(pool);
            for (in_pool, provider) in pool.providers.iter().enumerate() {
                let name = pool_name.provider(&provider.id.value);
                let declared = Some((name, [in_setup, in_project, in_pool]));
                entries.push(Entry { pool: pool_name.clone(), declared });
            }
        }
    }
    // Of two with one name, the engine keeps the later.
    let mut seen = HashSet::new();
    entries.reverse();
    entries.retain(|entry| seen.insert(entry.declared.as_ref().map(|(name, _)| name.clone())));
    entries.reverse();

    if !setup.terraform_workspaces.is_empty() {
        entries.push(Entry { pool: PoolName::workspaces(), declared: None });
    }
    entries.sort_by(|a, b| a.pool.cmp(&b.pool));
    entries
}

impl Entry {
    pub(super) fn resolve<'a>(
        &self,
        setup: &'a Setup,
        policy: &'a Policy,
    ) -> Option<ResolvedProvider<'a>> {
        let Some((name, [project, pool, provider])) = &self.declared else {
            let span = &setup.terraform_workspaces.first()?.name.span;
            let compiled = policy.workspaces().provider();
            return Some(ResolvedProvider { compiled, declared: None, span });
        };
        let pool = setup.projects.get(*project)?.pools.get(*pool)?;
        let written = pool.providers.get(*provider)?;
        Some(ResolvedProvider {
            compiled: policy.declared_provider(name)?,
            declared: Some((pool, written)),
            span: &written.id.span,
        })
    }
}

impl<'a> ResolvedProvider<'a> {
    pub fn written(&self) -> Option<&'a setup::Provider> {
        self.declared.map(|(_, provider)| provider)
    }

    /// `POOL/PROVIDER`, which is how messages name it.
    pub fn label(&self) -> String {
        match self.declared {
            Some((pool, provider)) => format!("{}/{}", pool.id.value, provider.id.value),
            None => self.compiled.pool().to_string(),
        }
    }

    pub fn issuer_uri(&self) -> Option<&'a str> {
        let CredentialRules::Oidc(rules) = self.compiled.credential().ok()? else { return None };
        rules.issuer().ok()
    }

    /// Whether both take the same kind of credential, such as OIDC tokens.
    pub fn is_kind_of(&self, other: &Self) -> bool {
        let kind =
            |provider: &Self| provider.compiled.credential().ok().map(std::mem::discriminant);
        kind(self) == kind(other)
    }

    /// Who vouches for its tokens, such as an issuer's URI or an AWS account.
    pub fn origin(&self) -> String {
        let kind = self.written().and_then(|written| written.kind.known());
        match (self.compiled.credential(), kind) {
            _ if let Some(uri) = self.issuer_uri() => uri.to_owned(),
            (Ok(CredentialRules::TerraformRun), _) => "Terraform run tokens".to_owned(),
            (_, Some(ProviderKind::Aws(aws))) if let Some(id) = aws.account_id.known() => {
                format!("AWS account {id}")
            }
            _ => format!("the issuer of {}", self.label()),
        }
    }

    pub fn condition_span(&self) -> &'a Span {
        match self.written().and_then(|written| written.attribute_condition.as_ref()) {
            Some(condition) if self.compiled.condition().is_some() => &condition.span,
            _ => self.span,
        }
    }

    pub fn mapping_span(&self, key: &str) -> &'a Span {
        let mapping =
            self.written().and_then(|written| written.attribute_mapping.as_ref()?.known());
        let entry = mapping.into_iter().flatten().find(|entry| entry.key.value == key);
        entry.map_or(self.span, |entry| &entry.expression.span)
    }

    /// The `disabled` settings of its pool and of itself.
    pub fn disabled_settings(&self) -> impl Iterator<Item = &'a Setting<bool>> + use<'a> {
        self.declared
            .into_iter()
            .flat_map(|(pool, provider)| pool.disabled.iter().chain(&provider.disabled))
    }

    pub fn is_disabled(&self) -> bool {
        self.disabled_settings().any(|disabled| disabled.known() == Some(&true))
    }

    /// The unknown values that bear on whom it admits.
    pub fn unknowns(&self) -> Vec<UnknownValue> {
        let Some(written) = self.written() else { return Vec::new() };
        let mut unknowns =
            Vec::from_iter(self.disabled_settings().filter_map(|disabled| disabled.get().err()));
        unknowns.extend(match written.kind.get() {
            Ok(ProviderKind::Oidc(oidc)) => oidc.issuer_uri.get().err(),
            Ok(ProviderKind::Aws(aws)) => aws.account_id.get().err(),
            other => other.err(),
        });
        match written.attribute_mapping.as_ref().map(Setting::get) {
            Some(Ok(entries)) => {
                unknowns.extend(entries.iter().filter_map(|entry| entry.expression.get().err()));
            }
            other => unknowns.extend(other.and_then(Result::err)),
        }
        let condition = written.attribute_condition.as_ref();
        unknowns.extend(condition.and_then(|condition| condition.get().err()));
        unknowns
    }

    /// Runs the engine on a token with these claims that was issued just now.
    pub fn trace(&self, claims: &Map<String, Value>, now: Time) -> Trace {
        let (issued, expires) = (now.timestamp().into(), (now.timestamp() + 300).into());
        let has_times = matches!(self.compiled.credential(), Ok(CredentialRules::Oidc(_)));
        let times = [("iat", &issued), ("exp", &expires)].into_iter().filter(|_| has_times);
        let given = claims.iter().map(|(name, value)| (name.as_str(), value));
        self.compiled.trace(&Claims::from_values(times.chain(given)), now)
    }
}
