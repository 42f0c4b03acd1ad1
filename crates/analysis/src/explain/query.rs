//! A request as the stages see it.

use std::cell::RefCell;
use std::ops::Deref;

use federant_core::cel::{Expression, Term};
use federant_core::issuers::{Part, Role};
use federant_core::model::ResolvedProvider;
use federant_core::policy::{GROUPS, Identity, SUBJECT, Trace};
use federant_core::setup::{self, Oidc, ProviderKind, UnknownValue};
use federant_core::source::Span;
use federant_core::{Claims, Model, Refusal, Stage, Time};
use serde_json::{Map, Value};

use super::answer::Step;
use super::caller::Caller;
use super::change::Change;
use super::request::{Credential, Target};
use super::words::{mentions, positions};
use crate::solver::Solver;

/// A request with nothing left out.
#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    pub(super) model: &'a Model,
    /// Proves advice. Without one only the verdict is wanted, and nothing is advised.
    pub(super) solver: Option<&'a Solver>,
    /// Whether the set-up is all there is, so that what it lacks is missing and not unknown.
    pub(super) is_complete: bool,
    /// The `audience` of the exchange, as sent.
    pub(super) audience: &'a str,
    /// Empty if the credential could not be read.
    pub(super) claims: &'a Map<String, Value>,
    pub(super) credential: &'a Credential,
    pub(super) target: &'a Target,
    pub(super) now: Time,
    /// The values of the token that nobody gave.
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
    pub(super) advised: RefCell<Vec<Change>>,
}

/// What the stages found.
#[derive(Default)]
pub(super) struct Run {
    pub(super) steps: Vec<Step>,
    /// Sentences on how the caller gets in, if no stage stops it.
    pub(super) admission: Vec<String>,
    /// The ids of the grants that take in the caller itself, narrowest first.
    pub(super) grants: Vec<usize>,
    pub(super) assumptions: Vec<String>,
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

    /// A member or an expression to advise, in backticks. Advice gets copied, so a name in capitals
    /// stands in it for each name or id that was made up.
    pub(super) fn quoted(&self, code: &str) -> String {
        let mut code = code.to_owned();
        for (part, value) in self.made_up_in(&code.clone()) {
            for at in Vec::from_iter(positions(&code, value)).into_iter().rev() {
                code.replace_range(at..at + value.len(), &part.name.to_uppercase());
            }
        }
        format!("`{code}`")
    }

    pub(super) fn is_made_up(&self, code: &str) -> bool {
        self.made_up_in(code).next().is_some()
    }

    /// A value that the set-up has too is the author's own, though nobody gave it.
    fn made_up_in(&self, code: &str) -> impl Iterator<Item = &(&'static Part, String)> {
        let is_written = |value: &str| {
            let members = self.model.grants().iter().filter_map(|grant| grant.member.known());
            let accounts = self.model.setup().service_accounts.iter().map(|it| &it.email.value);
            let is_in_provider = |provider: ResolvedProvider<'_>| {
                let (name, origin) = (provider.compiled.name().to_string(), provider.origin());
                literals(provider).iter().chain([&name, &origin]).any(|it| mentions(it, value))
            };
            members.chain(accounts).any(|text| mentions(text, value))
                || self.model.providers().any(is_in_provider)
        };
        self.made_up.iter().filter(move |(part, value)| {
            part.role != Role::Chosen && mentions(code, value) && !is_written(value)
        })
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

    /// Whether the provider's condition may read the mapped `key`.
    pub(super) fn tests(&self, key: &str) -> bool {
        let condition = self.provider.compiled.condition().and_then(Result::ok);
        condition
            .zip(key.split_once('.'))
            .is_some_and(|(it, (map, name))| it.reads().may_read(map, name))
    }

    /// The values that the pool's members expect of `key`.
    pub(super) fn values_bound(&self, key: &str) -> impl Iterator<Item = &str> {
        let grants = self.model.grants_of(self.provider.compiled.pool());
        let selectors = grants.filter_map(|grant| Some(&grant.federated()?.selector));
        selectors
            .filter(move |it| it.key().is_some_and(|own| own == key))
            .filter_map(|it| it.value())
    }

    pub(super) fn oidc(&self) -> Option<&'a Oidc> {
        if let ProviderKind::Oidc(oidc) = self.written.kind.known()? { Some(oidc) } else { None }
    }

    pub(super) fn has_default_mapping(&self) -> bool {
        self.written
            .attribute_mapping
            .as_ref()
            .is_none_or(|it| it.known().is_some_and(Vec::is_empty))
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

    /// Whether anyone can get a token here, and neither the condition nor `value` names the caller's
    /// owner. This only decides whether advice asks the reader to check; what is advised is proved.
    pub(super) fn may_be_stranger(&self, value: &str) -> bool {
        let names_caller = |text: &str| self.caller.is_owner_named_in(text);
        self.provider.compiled.is_shared()
            && !names_caller(value)
            && !literals(self.provider).iter().any(|text| names_caller(text))
    }
}

/// The strings in the provider's condition.
fn literals(provider: ResolvedProvider<'_>) -> Vec<String> {
    let condition = provider.compiled.condition().and_then(Result::ok).map(Expression::term);
    let texts = condition.iter().flat_map(Term::walk).filter_map(|term| match term {
        Term::Text(text) => Some(text.clone()),
        _ => None,
    });
    texts.collect()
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
