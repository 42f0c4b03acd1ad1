//! The three stages that a provider runs: credential, mapping and condition.

use std::sync::Arc;

use cel::Value;

use super::Identity;
use super::enabled::Disabled;
use super::mapping::{self, Rule};
use crate::Time;
use crate::cel::{Expression, Inputs, Reads};
use crate::claims::Claims;
use crate::credential::CredentialRules;
use crate::diagnostic::Diagnostic;
use crate::issuers::IssuerModel;
use crate::names::{PoolName, ProviderName};
use crate::refusal::{ConditionFault, Defect, Refusal, Stage};
use crate::setup::UnknownValue;

#[derive(Debug)]
pub struct Provider {
    pub(super) name: ProviderName,
    pub(super) pool: PoolName,
    pub(super) disabled: Disabled,
    pub(super) credential: Result<CredentialRules, Defect>,
    pub(super) mapping: Result<Vec<Rule>, Defect>,
    pub(super) condition: Option<Result<Arc<Expression>, Defect>>,
    /// All that the mapping and the condition read.
    pub(super) reads: Reads,
    pub(super) issuer: Option<&'static IssuerModel>,
    pub(super) shared: bool,
    pub(super) problems: Vec<Diagnostic>,
}

/// What each of a provider's stages made of some claims.
#[derive(Debug)]
pub struct Trace {
    /// As much as could be mapped. The subject is empty if its mapping failed.
    pub identity: Identity,
    /// In the order of the stages.
    pub refusals: Vec<Refusal>,
}

impl Trace {
    /// The identity if every stage passed, or else the first refusal.
    pub fn verdict(self) -> Result<Identity, Refusal> {
        self.refusals.into_iter().next().map_or(Ok(self.identity), Err)
    }
}

impl Provider {
    pub const MAX_SUBJECT_BYTES: usize = super::keys::MAX_SUBJECT_BYTES;

    /// Runs every stage, also past one that refuses, so that one look shows all that is wrong.
    pub fn trace(&self, claims: &Claims<'_>, now: Time) -> Trace {
        let mut refusals = match self.credential() {
            Ok(rules) => rules.check(&self.name, claims, now),
            Err(refusal) => vec![refusal],
        };

        let mut inputs = Inputs::of_claims(claims, &self.reads);
        let mut identity = Identity {
            provider: self.name.clone(),
            subject: String::new(),
            groups: None,
            attributes: Vec::new(),
        };
        match &self.mapping {
            Ok(rules) => mapping::apply(rules, &inputs, &mut identity, &mut refusals),
            Err(defect) => refusals.push(defect.at(Stage::Mapping)),
        }

        match &self.condition {
            Some(Ok(condition)) => {
                inputs.add_identity(&identity, condition.reads());
                refusals.extend(self.check_condition(condition, &inputs).err());
            }
            Some(Err(defect)) => refusals.push(defect.at(Stage::Condition)),
            None => {}
        }
        Trace { identity, refusals }
    }

    fn check_condition(&self, condition: &Expression, inputs: &Inputs<'_>) -> Result<(), Refusal> {
        let reads = |key: &str| {
            key.split_once('.').is_some_and(|(map, name)| condition.reads().may_read(map, name))
        };
        let reads_identity =
            condition.reads().variable("google") || condition.reads().variable("attribute");
        if reads_identity && let Some(unknown) = self.unknown_in(reads) {
            return Err(Defect::from(unknown.clone()).at(Stage::Condition));
        }
        match condition.evaluate(inputs) {
            Ok(Value::Bool(true)) => Ok(()),
            _ => Err(ConditionFault { clauses: condition.failing_clauses(inputs) }.into()),
        }
    }

    /// Why the mapping of one of the chosen keys is unknown, if one is.
    pub fn unknown_in(&self, chosen: impl Fn(&str) -> bool) -> Option<&UnknownValue> {
        match &self.mapping {
            Ok(rules) => rules.iter().find_map(|rule| match &rule.expression {
                Err(Defect::Unknown(unknown)) if chosen(&rule.key) => Some(unknown),
                _ => None,
            }),
            Err(Defect::Unknown(unknown)) => Some(unknown),
            Err(Defect::Invalid(_)) => None,
        }
    }

    pub fn name(&self) -> &ProviderName {
        &self.name
    }

    pub fn pool(&self) -> &PoolName {
        &self.pool
    }

    pub fn credential(&self) -> Result<&CredentialRules, Refusal> {
        self.credential.as_ref().map_err(|defect| defect.at(Stage::Credential))
    }

    /// The mapped keys with their expressions, Google's defaults included.
    pub fn mappings(&self) -> impl Iterator<Item = (&str, Option<&Expression>)> {
        self.mapping
            .iter()
            .flatten()
            .map(|rule| (rule.key.as_str(), rule.expression.as_deref().ok()))
    }

    /// Like [`Self::mappings`], but with the reason for whatever cannot be used.
    pub fn mapping(
        &self,
    ) -> Result<impl Iterator<Item = (&str, Result<&Expression, &Defect>)>, &Defect> {
        let rules = self.mapping.as_ref()?;
        Ok(rules.iter().map(|rule| (rule.key.as_str(), rule.expression.as_deref())))
    }

    pub fn condition(&self) -> Option<Result<&Expression, &Defect>> {
        self.condition.as_ref().map(Result::as_deref)
    }

    /// All that the mapping and the condition read.
    pub fn reads(&self) -> &Reads {
        &self.reads
    }

    /// The top-level claims that some stage reads, unless any of them may be read.
    pub fn claims_read(&self) -> Option<Vec<&str>> {
        let checked = self.credential.as_ref().map_or(&[][..], CredentialRules::claims);
        let all = checked.iter().copied().chain(self.reads.fields("assertion"));
        (!self.reads.whole("assertion")).then(|| all.collect())
    }

    /// What is known of its issuer, which may be self-hosted. This is the only look-up.
    pub fn issuer(&self) -> Option<&'static IssuerModel> {
        self.issuer
    }

    /// Whether anyone can get a credential from its issuer.
    pub fn is_shared(&self) -> bool {
        self.shared
    }

    /// Those problems of [`Policy::compile`](super::Policy::compile) that concern its expressions.
    pub fn problems(&self) -> impl Iterator<Item = &Diagnostic> {
        self.problems.iter()
    }

    pub(super) fn disabled(&self) -> &Disabled {
        &self.disabled
    }
}
