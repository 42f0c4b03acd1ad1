//! The values that an edit may touch, so that it can be held to what it was meant to change.

use std::collections::HashSet;

use federant_core::Model;
use federant_core::model::{Grant, ResolvedProvider};
use federant_core::reading::Reading;
use federant_core::setup::{Mapping, Setting};

/// The key under which a provider's condition is listed beside its mappings.
pub(super) const CONDITION: &str = "attribute_condition";

/// Values are kept without white space, which an edit may lay out as the file does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fact {
    Grant { target: String, member: String, role: String },
    Expression { provider: String, key: String, text: String },
}

#[derive(Default)]
pub(super) struct Facts(HashSet<Fact>);

#[derive(Clone, Default)]
pub(super) struct Change {
    pub(super) removed: Vec<Fact>,
    pub(super) added: Vec<Fact>,
}

impl Fact {
    pub(super) fn grant(grant: &Grant, member: &str, role: &str) -> Self {
        let target = grant.target.full_name().to_owned();
        Self::Grant { target, member: dense(member), role: dense(role) }
    }

    pub(super) fn expression(provider: &ResolvedProvider<'_>, key: &str, text: &str) -> Self {
        let provider = provider.compiled.name().to_string();
        Self::Expression { provider, key: key.to_owned(), text: dense(text) }
    }
}

impl Facts {
    pub(super) fn of(reading: &Reading) -> Self {
        let mut facts = Self::default();
        reading.environments.iter().for_each(|environment| facts.add(&environment.model));
        facts
    }

    fn add(&mut self, model: &Model) {
        let grants = model.grants().iter();
        self.0.extend(grants.map(|grant| Fact::grant(grant, &grant.member.shown(), &grant.role())));
        for provider in model.providers() {
            let all = expressions(&provider);
            self.0.extend(all.map(|(key, it)| Fact::expression(&provider, key, &it.shown())));
        }
    }

    pub(super) fn differ_only_by(&self, new: &Self, changes: &[&Change]) -> bool {
        let removed: HashSet<_> = changes.iter().flat_map(|change| &change.removed).collect();
        let added: HashSet<_> = changes.iter().flat_map(|change| &change.added).collect();
        self.0.difference(&new.0).all(|fact| removed.contains(fact))
            && new.0.difference(&self.0).all(|fact| added.contains(fact))
    }
}

pub(super) fn mappings<'a>(provider: &ResolvedProvider<'a>) -> &'a [Mapping] {
    let written = provider.written().and_then(|it| it.attribute_mapping.as_ref()?.known());
    written.map_or(&[], Vec::as_slice)
}

/// Its condition and its mappings, each with its key.
pub(super) fn expressions<'a>(
    provider: &ResolvedProvider<'a>,
) -> impl Iterator<Item = (&'a str, &'a Setting<String>)> + use<'a> {
    let condition = provider.written().and_then(|it| it.attribute_condition.as_ref());
    let mapped = mappings(provider).iter().map(|it| (it.key.value.as_str(), &it.expression));
    condition.map(|condition| (CONDITION, condition)).into_iter().chain(mapped)
}

fn dense(text: &str) -> String {
    text.split_whitespace().collect()
}
