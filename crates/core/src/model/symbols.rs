//! Keeps the verdict on one request from resting on a stand-in.

use super::{Model, ResolvedProvider};
use crate::cel::{Inputs, Truth};
use crate::member::{FederatedMember, Selector};
use crate::policy::{Identity, Provider, Trace};
use crate::refusal::{AwsFault, CredentialFault, Defect};
use crate::setup::{self, UnknownValue};
use crate::source::Span;
use crate::symbols::Symbols;
use crate::{Claims, Refusal, Stage, Time};

impl Model {
    /// Like [`Provider::trace`], but a stage is unknown if a symbol's value would decide it.
    pub fn trace(&self, provider: ResolvedProvider<'_>, claims: &Claims<'_>, now: Time) -> Trace {
        match provider.written() {
            Some(written) => self.setup.symbols.trace(provider.compiled, written, claims, now),
            None => provider.compiled.trace(claims, now),
        }
    }
}

impl Symbols {
    pub fn trace(
        &self,
        provider: &Provider,
        written: &setup::Provider,
        claims: &Claims<'_>,
        now: Time,
    ) -> Trace {
        let mut trace = provider.trace(claims, now);
        if self.is_empty() {
            return trace;
        }
        let unknown_at = |stage, span: &Span, texts: &[&str]| {
            let unknown = self.unknown(texts.iter().copied())?;
            Some(Defect::from(span.holding(unknown)).at(stage))
        };
        for refusal in &mut trace.refusals {
            let expected = self.expectation_that_could_be_met(refusal);
            let open =
                expected.and_then(|it| unknown_at(Stage::Credential, &written.kind.span, &[it]));
            if let Some(open) = open {
                *refusal = open;
            }
        }
        let (Some(Ok(condition)), Some(setting)) =
            (provider.condition(), &written.attribute_condition)
        else {
            return trace;
        };
        let reads = |key: &str| {
            key.split_once('.').is_some_and(|(map, name)| condition.reads().may_read(map, name))
        };
        let read = provider.mappings().filter(|(key, _)| reads(key)).filter_map(|(_, it)| it);
        let read: Vec<_> = read.collect();
        let mut inputs = Inputs::of_claims(claims, provider.reads());
        inputs.add_identity(&trace.identity, condition.reads());
        let depends = read.iter().any(|mapping| mapping.branches_on(self))
            || condition.truth(&inputs, self) == Truth::Depends;
        let texts: Vec<_> = [condition].into_iter().chain(read).map(|it| it.text()).collect();
        if let Some(open) = unknown_at(Stage::Condition, &setting.span, &texts).filter(|_| depends)
        {
            trace.refusals.retain(|refusal| refusal.stage() != Stage::Condition);
            trace.refusals.push(open);
        }
        // A clause with a symbol is not the reason, if another fails whatever the value.
        for refusal in &mut trace.refusals {
            if let Refusal::Condition(fault) = refusal
                && fault.clauses.iter().any(|clause| !self.are_in(&clause.text))
            {
                fault.clauses.retain(|clause| !self.are_in(&clause.text));
            }
        }
        trace
    }

    fn expectation_that_could_be_met<'r>(&self, refusal: &'r Refusal) -> Option<&'r str> {
        let (actual, expected) = match refusal {
            Refusal::Credential(CredentialFault::Audience { actual, expected }) => {
                (actual.as_slice(), expected.as_slice())
            }
            Refusal::Credential(
                CredentialFault::Issuer { actual: Some(actual), expected }
                | CredentialFault::Aws(AwsFault::Account { actual, expected }),
            ) => (std::slice::from_ref(actual), std::slice::from_ref(expected)),
            _ => return None,
        };
        let could_be_met = |wanted: &&str| actual.iter().any(|it| self.could_equal(wanted, it));
        expected.iter().map(String::as_str).find(could_be_met)
    }

    /// Why it is open whether `member`, written at `span`, takes in `identity`, which `provider`
    /// made. `None` if the texts as they stand settle it.
    pub fn may_select(
        &self,
        member: &FederatedMember,
        span: &Span,
        provider: &Provider,
        identity: &Identity,
    ) -> Option<UnknownValue> {
        let (wanted, own) = match &member.selector {
            _ if self.is_empty() || member.pool != *provider.pool() => return None,
            Selector::WholePool => return None,
            Selector::Subject(wanted) => (wanted, vec![identity.subject.as_str()]),
            Selector::Attribute { name, value } => {
                (value, Vec::from_iter(identity.attribute(name)))
            }
            Selector::Group(wanted) => {
                (wanted, identity.groups.iter().flatten().map(String::as_str).collect())
            }
        };
        let key = member.selector.key()?;
        let mapping = provider.mappings().find(|(mapped, _)| *mapped == key)?.1?;
        let is_open = mapping.branches_on(self)
            || (!own.contains(&wanted.as_str())
                && own.iter().any(|it| self.could_equal(wanted, it)));
        Some(span.holding(self.unknown([wanted, mapping.text()]).filter(|_| is_open)?))
    }
}
