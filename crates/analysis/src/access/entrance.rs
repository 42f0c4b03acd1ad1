//! A provider, both as it was written and as the engine runs it.

use std::rc::Rc;

use federant_core::credential::CredentialRules;
use federant_core::names::PoolName;
use federant_core::policy::{Provider, Trace};
use federant_core::setup::{self, ProviderKind, Setting, UnknownValue};
use federant_core::source::Span;
use federant_core::{Claims, Policy, Setup, Time};

use crate::solver::{Issuer, Set, Solved, Solver, SymbolicProvider, Token};

pub(crate) struct Entrance<'a> {
    pub(crate) provider: &'a Provider,
    /// `None` for the provider behind the workspace mapping.
    pub(crate) declared: Option<(&'a setup::Pool, &'a setup::Provider)>,
    pub(crate) span: &'a Span,
}

impl<'a> Entrance<'a> {
    /// The set-up's providers, in the order in which it has them.
    pub(crate) fn declared(setup: &'a Setup, policy: &'a Policy) -> impl Iterator<Item = Self> {
        let mut compiled: std::collections::HashMap<_, _> =
            policy.providers().map(|provider| (provider.name().clone(), provider)).collect();
        let mut entrances = Vec::new();
        // Of two with one name, the engine keeps the later.
        for (name, pool) in pools(setup).collect::<Vec<_>>().into_iter().rev() {
            for declared in pool.providers.iter().rev() {
                if let Some(provider) = compiled.remove(&name.provider(&declared.id.value)) {
                    let span = &declared.id.span;
                    entrances.push(Self { provider, declared: Some((pool, declared)), span });
                }
            }
        }
        entrances.into_iter().rev()
    }

    pub(crate) fn symbolic(
        &self,
        solver: &Solver,
        issuer: Rc<Issuer>,
    ) -> Solved<SymbolicProvider<'a>> {
        SymbolicProvider::new(solver, issuer, self.provider, self.written())
    }

    pub(crate) fn written(&self) -> Option<&'a setup::Provider> {
        self.declared.map(|(_, provider)| provider)
    }

    /// `POOL/PROVIDER`, which is how messages name it.
    pub(crate) fn label(&self) -> String {
        match self.declared {
            Some((pool, provider)) => format!("{}/{}", pool.id.value, provider.id.value),
            None => self.provider.pool().to_string(),
        }
    }

    pub(crate) fn issuer_uri(&self) -> Option<&'a str> {
        let CredentialRules::Oidc(rules) = self.provider.credential().ok()? else { return None };
        rules.issuer().ok()
    }

    pub(crate) fn is_kind_of(&self, other: &Self) -> bool {
        let kind =
            |entrance: &Self| entrance.provider.credential().ok().map(std::mem::discriminant);
        kind(self) == kind(other)
    }

    /// Who vouches for its tokens, such as an issuer's URI or an AWS account.
    pub(crate) fn origin(&self) -> String {
        match (self.provider.credential(), self.written().and_then(|written| written.kind.known()))
        {
            _ if let Some(uri) = self.issuer_uri() => uri.to_owned(),
            (Ok(CredentialRules::TerraformRun), _) => "Terraform run tokens".to_owned(),
            (_, Some(ProviderKind::Aws(aws))) if let Some(id) = aws.account_id.known() => {
                format!("AWS account {id}")
            }
            _ => format!("the issuer of {}", self.label()),
        }
    }

    pub(crate) fn condition_span(&self) -> &'a Span {
        let condition = self.written().and_then(|written| written.attribute_condition.as_ref());
        condition
            .filter(|_| self.provider.condition().is_some())
            .map_or(self.span, |written| &written.span)
    }

    pub(crate) fn mapping_span(&self, key: &str) -> &'a Span {
        let mapping =
            self.written().and_then(|written| written.attribute_mapping.as_ref()?.known());
        let entry = mapping.into_iter().flatten().find(|entry| entry.key.value == key);
        entry.map_or(self.span, |entry| &entry.expression.span)
    }

    fn off_switches(&self) -> impl Iterator<Item = &'a Setting<bool>> {
        self.declared
            .into_iter()
            .flat_map(|(pool, provider)| pool.disabled.iter().chain(&provider.disabled))
    }

    pub(crate) fn is_disabled(&self) -> bool {
        self.off_switches().any(|switch| switch.known() == Some(&true))
    }

    /// All tokens or none, unless that is unknown.
    pub(crate) fn enabled(&self, solver: &Solver) -> Solved<Set> {
        self.off_switches().try_fold(Set::ALL, |set, disabled| match disabled.get() {
            Ok(disabled) => solver.and(set, Set::from(!disabled)),
            Err(unknown) => solver.and(set, solver.whether_unknown(&unknown, "is false")?),
        })
    }

    /// The unknown values that bear on whom it admits.
    pub(crate) fn unknowns(&self) -> Vec<UnknownValue> {
        let Some(written) = self.written() else { return Vec::new() };
        let mut unknowns =
            Vec::from_iter(self.off_switches().filter_map(|switch| switch.get().err()));
        unknowns.extend(match written.kind.get() {
            Ok(ProviderKind::Oidc(oidc)) => oidc.issuer_uri.get().err(),
            Ok(ProviderKind::Aws(aws)) => aws.account_id.get().err(),
            other => other.err(),
        });
        match written.attribute_mapping.as_ref().map(Setting::get) {
            Some(Ok(entries)) => {
                unknowns.extend(entries.iter().filter_map(|e| e.expression.get().err()))
            }
            other => unknowns.extend(other.and_then(Result::err)),
        }
        unknowns.extend(
            written.attribute_condition.as_ref().and_then(|condition| condition.get().err()),
        );
        unknowns
    }

    /// Runs the real engine on a token that was issued just now.
    pub(crate) fn trace(&self, token: &Token, now: Time) -> Option<Trace> {
        let mut token = token.clone();
        if let Ok(CredentialRules::Oidc(_)) = self.provider.credential() {
            token.insert("iat".to_owned(), now.timestamp().into());
            token.insert("exp".to_owned(), (now.timestamp() + 300).into());
        }
        let json = serde_json::to_string(&token).ok()?;
        Some(self.provider.trace(&Claims::parse(&json).ok()?, now))
    }
}

/// Each pool under the name that the engine gives it.
pub(super) fn pools(setup: &Setup) -> impl Iterator<Item = (PoolName, &setup::Pool)> {
    setup.projects.iter().flat_map(|project| {
        let number = &project.number.as_ref().unwrap_or(&project.id).value;
        project.pools.iter().map(move |pool| (PoolName::new(number, &pool.id.value), pool))
    })
}
