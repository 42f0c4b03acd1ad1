//! Proves advice before it is given: applied to the provider, it lets no stranger gain anything.

use std::collections::BTreeSet;

use federant_core::cel::Expression;
use federant_core::diagnostic::{Addition, Edit, Fix};
use federant_core::issuers::RunKind;
use federant_core::member::{FederatedMember, Selector};
use federant_core::model::Target;
use federant_core::policy::SUBJECT;
use federant_core::setup::{Mapping, Pool, Project, Provider, Setting};
use federant_core::{Model, Setup, Stage};

use super::query::{Change, Exchange, mapped_values, selector};
use crate::access::{strangers_gain, unreviewed_kinds};
use crate::solver::{Solved, Solver};

/// A change that is proved. No other code can make one, or the edits that go with it.
pub(super) struct Advice<'a> {
    exchange: &'a Exchange<'a>,
    change: Change,
}

/// What becomes of the advised member.
pub(super) enum Use<'a> {
    Replaces(&'a Setting<String>),
    /// With the role, if it is known which is needed.
    IsGranted(&'a Target, Option<&'a str>),
}

impl Change {
    pub(super) fn member(key: &str, value: &str) -> Self {
        Self { member: Some(selector(key, value)), ..Self::default() }
    }

    pub(super) fn mapping(key: &str, expression: &str) -> Self {
        Self { mappings: vec![(key.to_owned(), expression.to_owned())], ..Self::default() }
    }

    /// A member on an attribute that has to be mapped first.
    pub(super) fn mapped_member(key: &str, expression: &str, value: &str) -> Self {
        Self { member: Some(selector(key, value)), ..Self::mapping(key, expression) }
    }

    fn touches_provider(&self) -> bool {
        !self.clauses.is_empty() || !self.mappings.is_empty()
    }

    fn after(&self, earlier: &Self) -> Self {
        Self {
            clauses: [earlier.clauses.as_slice(), &self.clauses].concat(),
            mappings: [earlier.mappings.as_slice(), &self.mappings].concat(),
            member: self.member.clone(),
        }
    }
}

impl<'a> Advice<'a> {
    /// The first candidate by which no stranger gains anything, whether it is applied alone or
    /// together with the earlier advice of this answer.
    pub(super) fn first(
        exchange: &'a Exchange<'a>,
        candidates: impl IntoIterator<Item = Change>,
    ) -> Option<Self> {
        let (solver, earlier) = (exchange.solver?, exchange.advised.borrow());
        let is_safe = |change: &Change| {
            matches!(solver.ask(|| opens_to_strangers(solver, exchange, change)), Ok(false))
        };
        let change = candidates.into_iter().find(|change| {
            is_safe(change) && (!earlier.touches_provider() || is_safe(&change.after(&earlier)))
        })?;
        Some(Self { exchange, change })
    }

    /// The member in backticks, with the mapping that it needs, if any.
    pub(super) fn member(&self) -> String {
        let mut words = format!("`{}`", self.member_text());
        for (key, expression) in &self.change.mappings {
            words += &format!(", after mapping `{key}` to `{expression}`");
            if self.exchange.written.attribute_mapping.is_none() {
                words +=
                    &format!(" (map `{SUBJECT}` too, since that replaces the default mapping)");
            }
        }
        words
    }

    fn member_text(&self) -> String {
        let pool = self.exchange.provider.compiled.pool().clone();
        let member = self.change.member.clone().map(|selector| FederatedMember { pool, selector });
        member.map(|member| member.to_string()).unwrap_or_default()
    }

    /// Gives the advice in these words. Later advice is proved together with it.
    pub(super) fn give(&self, text: impl Into<String>, member: Option<Use<'_>>) -> Fix {
        let Self { exchange, change } = self;
        let together = change.after(&exchange.advised.borrow());
        let mut fix = Fix::from(text.into());
        let edit = |setting: &Setting<String>, new: String| {
            Some(Edit { span: setting.span.clone(), old: setting.known()?.clone(), new })
        };
        if let Some(condition) = &exchange.written.attribute_condition
            && !change.clauses.is_empty()
        {
            fix.edits.extend(edit(condition, changed_condition(exchange, &together)));
        }
        let written = exchange.written.attribute_mapping.as_ref().and_then(Setting::known);
        let mut mappings = change.mappings.clone();
        if written.is_none() && !mappings.is_empty() {
            mappings.splice(..0, default_mapping(exchange));
        }
        for (key, expression) in mappings {
            match written.into_iter().flatten().find(|entry| entry.key.value == key) {
                Some(entry) => fix.edits.extend(edit(&entry.expression, expression)),
                None => {
                    let provider = exchange.provider.compiled.name().to_string();
                    fix.additions.push(Addition::Mapping { provider, key, expression });
                }
            }
        }
        match member {
            Some(Use::Replaces(old)) => fix.edits.extend(edit(old, self.member_text())),
            Some(Use::IsGranted(target, Some(role))) => fix.additions.push(Addition::Grant {
                target: target.full_name().to_owned(),
                role: role.to_owned(),
                member: self.member_text(),
            }),
            Some(Use::IsGranted(_, None)) => fix = Fix::from(fix.text),
            None => {}
        }
        exchange.advised.replace(Change { member: None, ..together });
        fix
    }
}

/// Whether the change does what it is for: the engine then maps each of its keys, and its member
/// takes in the caller.
pub(super) fn works(exchange: &Exchange<'_>, change: &Change) -> bool {
    let values = if change.mappings.is_empty() {
        exchange.values.clone()
    } else {
        let model = changed(exchange, &change.after(&exchange.advised.borrow()));
        let Some(provider) = model.providers().next() else { return false };
        let trace = provider.compiled.trace(exchange.parsed, exchange.now);
        mapped_values(&trace.identity)
    };
    let symbols = &exchange.model.setup().symbols;
    let takes_in = |member: &Selector| {
        let mut own = values.iter().map(|(key, value)| selector(key, value).to_string());
        own.any(|own| symbols.could_equal(&own, &member.to_string()))
    };
    change.mappings.iter().all(|(key, _)| values.iter().any(|(mapped, _)| mapped == key))
        && change.member.as_ref().is_none_or(takes_in)
}

/// The kinds of unreviewed run that the member of a change takes in.
pub(super) fn unreviewed_by(
    solver: &Solver,
    exchange: &Exchange<'_>,
    change: &Change,
) -> Solved<BTreeSet<RunKind>> {
    let model = changed(exchange, &change.after(&exchange.advised.borrow()));
    let provider = model.providers().next().unwrap_or(exchange.provider);
    Ok(unreviewed_kinds(solver, &provider, &Vec::from_iter(&change.member))?.unwrap_or_default())
}

/// Whether a stranger may gain entry to the pool, an existing member, or the new one.
fn opens_to_strangers(solver: &Solver, exchange: &Exchange<'_>, change: &Change) -> Solved<bool> {
    let (model, own) = (exchange.model, exchange.provider);
    let changed_model = change.touches_provider().then(|| changed(exchange, change));
    let new = changed_model.as_ref().and_then(|model| model.providers().next()).unwrap_or(own);

    if let Some(member) = &change.member {
        // The providers of a pool share its identities, so a member is open to all of them.
        for provider in model.providers_of(own.compiled.pool()) {
            let provider =
                if provider.compiled.name() == own.compiled.name() { new } else { provider };
            if strangers_gain(solver, None, provider, member)? {
                return Ok(true);
            }
        }
    }
    if !change.clauses.is_empty() && strangers_gain(solver, Some(own), new, &Selector::WholePool)? {
        return Ok(true);
    }
    // The solver leaves out the limits on size, so it can take a mapping that fails for one that works.
    let old = exchange.refusals(Stage::Mapping).next().is_none().then_some(own);
    for grant in model.grants_of(own.compiled.pool()) {
        let Some(FederatedMember { selector, .. }) = grant.federated() else { continue };
        // A failed mapping refuses the whole token, so mending one can bring any member to life.
        let is_affected = |(key, _): &(String, String)| {
            selector.key().as_ref() == Some(key)
                || !exchange.trace.refusals.is_empty()
                || new.compiled.condition().is_some_and(|it| it.is_ok_and(|it| reads(it, key)))
        };
        if change.mappings.iter().any(is_affected) && strangers_gain(solver, old, new, selector)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn reads(condition: &Expression, key: &str) -> bool {
    key.split_once('.').is_some_and(|(map, name)| condition.reads().may_read(map, name))
}

/// A set-up of nothing but the provider, with the change applied.
fn changed(exchange: &Exchange<'_>, change: &Change) -> Model {
    let (span, name) = (exchange.provider.span, exchange.provider.compiled.pool());
    let mut provider = Provider { disabled: None, ..exchange.written.clone() };
    if !change.clauses.is_empty() {
        provider.attribute_condition =
            Some(span.holding(changed_condition(exchange, change)).into());
    }
    if !change.mappings.is_empty() {
        let written = provider.attribute_mapping.as_ref().and_then(Setting::known);
        let defaults = if written.is_none() { default_mapping(exchange) } else { Vec::new() };
        let mut entries = written.cloned().unwrap_or_default();
        for (key, expression) in defaults.into_iter().chain(change.mappings.clone()) {
            entries.retain(|entry| entry.key.value != key);
            let (key, expression) = (span.holding(key), span.holding(expression).into());
            entries.push(Mapping { key, expression });
        }
        provider.attribute_mapping = Some(span.holding(entries).into());
    }
    let pool = Pool {
        id: span.holding(name.id().to_owned()),
        labels: Default::default(),
        disabled: None,
        providers: vec![provider],
    };
    let id = span.holding(name.project().to_owned());
    let project = Project { number: Some(id.clone()), id, pools: vec![pool], bindings: Vec::new() };
    let terraform_url = exchange.model.setup().terraform_url.clone();
    Model::new(Setup { projects: vec![project], terraform_url, ..Setup::default() })
}

fn changed_condition(exchange: &Exchange<'_>, change: &Change) -> String {
    let mut condition = exchange.condition().unwrap_or_default().to_owned();
    let mut clauses: Vec<_> = change.clauses.iter().collect();
    // From the end, so that the earlier ranges stay right.
    clauses.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    for (range, text) in clauses {
        if condition.get(range.clone()).is_some() {
            condition.replace_range(range.clone(), text);
        }
    }
    condition
}

fn default_mapping(exchange: &Exchange<'_>) -> Vec<(String, String)> {
    let entries = exchange.provider.compiled.mappings();
    entries.filter_map(|(key, it)| Some((key.to_owned(), it?.text().to_owned()))).collect()
}
