//! A request as the stages see it.

use std::cell::RefCell;
use std::ops::{Deref, Range};

use federant_core::cel::Expression;
use federant_core::issuers::Part;
use federant_core::member::Selector;
use federant_core::model::ResolvedProvider;
use federant_core::policy::{GROUPS, Identity, SUBJECT, Trace};
use federant_core::setup::{self, UnknownValue};
use federant_core::source::Span;
use federant_core::{Claims, Model, Refusal, Stage, Time};
use serde_json::{Map, Value};

use super::caller::Caller;
use super::request::{Credential, Target};
use super::words::mentions;
use crate::solver::Solver;

/// A request with nothing left out.
#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    pub(super) model: &'a Model,
    /// Proves advice. Without one only the verdict is wanted, and nothing is advised.
    pub(super) solver: Option<&'a Solver>,
    /// Whether the set-up is all there is, so that what it lacks is missing and not unknown.
    pub(super) is_complete: bool,
    pub(super) gives_cautions: bool,
    /// The `audience` of the exchange, as sent.
    pub(super) audience: &'a str,
    /// Empty if the credential could not be read.
    pub(super) claims: &'a Map<String, Value>,
    pub(super) credential: &'a Credential,
    pub(super) target: &'a Target,
    pub(super) now: Time,
    /// The values of a typical token that the user did not give.
    pub(super) made_up: &'a [(&'static Part, String)],
}

/// A query, and what its provider makes of the claims.
pub(super) struct Exchange<'a> {
    pub(super) query: Query<'a>,
    pub(super) provider: ResolvedProvider<'a>,
    pub(super) written: &'a setup::Provider,
    pub(super) caller: Caller<'a>,
    pub(super) parsed: &'a Claims<'a>,
    pub(super) trace: Trace,
    /// Each mapped key with its value.
    pub(super) values: Vec<(String, String)>,
    /// The changes to the provider that earlier diagnoses advise.
    pub(super) advised: RefCell<Change>,
}

/// Something to advise, not proved yet.
#[derive(Clone, Default)]
pub(super) struct Change {
    /// New texts for stretches of the provider's condition.
    pub(super) clauses: Vec<(Range<usize>, String)>,
    /// Keys of the mapping with their new expressions.
    pub(super) mappings: Vec<(String, String)>,
    /// A member of the pool that gets access.
    pub(super) member: Option<Selector>,
}

impl<'a> Deref for Exchange<'a> {
    type Target = Query<'a>;

    fn deref(&self) -> &Query<'a> {
        &self.query
    }
}

impl Query<'_> {
    /// Why it is open whether two different texts are equal: one holds a value that is not known yet.
    pub(super) fn may_equal(
        &self,
        actual: &str,
        expected: &str,
        at: &Span,
    ) -> Option<UnknownValue> {
        let symbols = &self.model.setup().symbols;
        let unknown = symbols.unknown([expected, actual])?;
        symbols.could_equal(actual, expected).then(|| at.holding(unknown))
    }
}

impl<'a> Exchange<'a> {
    pub(super) fn identity(&self) -> &Identity {
        &self.trace.identity
    }

    pub(super) fn value_of(&self, key: &str) -> Option<&str> {
        self.values.iter().find(|(mapped, _)| mapped == key).map(|(_, value)| value.as_str())
    }

    pub(super) fn refusals(&self, stage: Stage) -> impl Iterator<Item = &Refusal> {
        self.trace.refusals.iter().filter(move |refusal| refusal.stage() == stage)
    }

    /// Whether `key` has no value because the mapping stage refused.
    pub(super) fn failed_to_map(&self, key: &str) -> bool {
        let concerns_key = |refusal: &Refusal| match refusal {
            Refusal::Mapping(fault) => fault.key().is_none_or(|failed| failed == key),
            _ => true,
        };
        self.value_of(key).is_none() && self.refusals(Stage::Mapping).any(concerns_key)
    }

    /// The provider's condition as written, if it has one and that is known.
    pub(super) fn condition(&self) -> Option<&'a str> {
        let text = self.written.attribute_condition.as_ref()?.known()?;
        Some(text.as_str()).filter(|text| !text.trim().is_empty())
    }

    /// The expression that `key` is mapped from, if it compiles.
    pub(super) fn mapping(&self, key: &str) -> Option<&'a Expression> {
        self.provider.compiled.mappings().find(|(mapped, _)| *mapped == key)?.1
    }

    pub(super) fn mapped_keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.provider.compiled.mappings().map(|(key, _)| key)
    }

    /// Whether some of the issuer's tokens have this claim.
    pub(super) fn issuer_has(&self, claim: &str) -> bool {
        self.provider.compiled.issuer().is_some_and(|issuer| issuer.claims().contains(&claim))
    }

    /// Whether the caller could be anyone, for all that the condition and `value` say. This only
    /// decides whether advice asks the reader to check; what is advised is proved.
    pub(super) fn may_be_stranger(&self, value: &str) -> bool {
        let written = format!("{} {value}", self.condition().unwrap_or_default()).to_lowercase();
        let Caller { owner, workload, .. } = &self.caller;
        let marks = [owner.name.as_deref(), owner.id_value(), workload.id_value()];
        self.provider.compiled.is_shared()
            && !marks.into_iter().flatten().any(|mark| mentions(&written, &mark.to_lowercase()))
    }
}

/// Each mapped key with its value, and `google.groups` once for each group.
pub(super) fn mapped_values(identity: &Identity) -> Vec<(String, String)> {
    let subject = Some(&identity.subject).filter(|subject| !subject.is_empty());
    let mut values = Vec::from_iter(subject.map(|subject| (SUBJECT.to_owned(), subject.clone())));
    for (name, value) in &identity.attributes {
        values.push((format!("attribute.{name}"), value.clone()));
    }
    values.extend(identity.groups.iter().flatten().map(|group| (GROUPS.to_owned(), group.clone())));
    values
}

/// The selector of the member for a mapped key and value.
pub(super) fn selector(key: &str, value: &str) -> Selector {
    let value = value.to_owned();
    match key.strip_prefix("attribute.") {
        Some(name) => Selector::Attribute { name: name.to_owned(), value },
        None if key == SUBJECT => Selector::Subject(value),
        None => Selector::Group(value),
    }
}
