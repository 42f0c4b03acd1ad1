//! Changes to a provider: applied to a copy, where they can be tried, and written as edits.

use std::cmp::Reverse;
use std::ops::Range;

use federant_core::diagnostic::{Addition, Edit, Fix};
use federant_core::model::ResolvedProvider;
use federant_core::setup::{Mapping, Pool, Project, Provider, ProviderKind, Setting};
use federant_core::source::{Source, Span};
use federant_core::{Model, Setup};

use super::words::conjunction;

#[derive(Clone)]
pub(super) enum Change {
    /// A new text for one stretch of the condition.
    Clause(Range<usize>, String),
    /// One more clause for the condition.
    Require(String),
    /// An entry of the mapping. It takes the place of the one whose key is `old`, if there is one.
    Map {
        old: String,
        key: String,
        expression: String,
    },
    /// Removes the entry with this key.
    Unmap(String),
    Issuer(String),
    /// One more entry of `allowed_audiences`.
    Audience(String),
}

impl Change {
    pub(super) fn map(key: &str, expression: &str) -> Self {
        Self::Map { old: key.to_owned(), key: key.to_owned(), expression: expression.to_owned() }
    }
}

/// A set-up of nothing but the changed provider, unless Google would refuse one of the changes.
pub(super) fn applied(provider: ResolvedProvider<'_>, changes: &[Change]) -> Option<Model> {
    let span = Source::confidential("the advice", "").span(0..0);
    let (old_span, name) = (provider.span, provider.compiled.pool());
    let pool = Pool {
        id: old_span.holding(name.id().to_owned()),
        labels: Default::default(),
        disabled: None,
        providers: vec![changed(provider.written()?, changes, &span)?],
    };
    let id = old_span.holding(name.project().to_owned());
    let project = Project { number: Some(id.clone()), id, pools: vec![pool], bindings: Vec::new() };
    let model = Model::new(Setup { projects: vec![project], ..Setup::default() });
    let is_valid = !model.problems().iter().any(|it| it.is_error() && span.encloses(&it.span));
    is_valid.then_some(model)
}

/// New values stand at `span`. `None` if a setting that must change is unknown.
fn changed(written: &Provider, changes: &[Change], span: &Span) -> Option<Provider> {
    let mut provider = Provider { disabled: None, ..written.clone() };
    let setting = |text: String| Setting::from(span.holding(text));
    // Clauses go first and from the end, so that the ranges of the others stay right.
    let mut changes = Vec::from_iter(changes);
    changes.sort_by_key(|change| match change {
        Change::Clause(range, _) => Reverse(Some(range.start)),
        _ => Reverse(None),
    });
    for change in changes {
        let (condition, mapping) =
            (&mut provider.attribute_condition, &mut provider.attribute_mapping);
        match (change, provider.kind.value.as_mut().ok()) {
            (Change::Clause(range, text), _) => {
                let old = condition.as_ref()?.known()?;
                let new = [old.get(..range.start)?, text, old.get(range.end..)?].concat();
                *condition = Some(setting(new));
            }
            (Change::Require(test), _) => {
                *condition = Some(setting(conjunction(&or_default(condition)?, test)));
            }
            (Change::Map { old, .. } | Change::Unmap(old), _) => {
                let mut entries = or_default(mapping)?;
                entries.retain(|entry| entry.key.value != *old);
                if let Change::Map { key, expression, .. } = change {
                    let (key, expression) =
                        (span.holding(key.clone()), setting(expression.clone()));
                    entries.retain(|entry| entry.key.value != key.value);
                    entries.push(Mapping { key, expression });
                }
                *mapping = Some(span.holding(entries).into());
            }
            (Change::Issuer(uri), Some(ProviderKind::Oidc(oidc))) => {
                oidc.issuer_uri = setting(uri.clone());
            }
            (Change::Audience(audience), Some(ProviderKind::Oidc(oidc))) => {
                let audiences = [or_default(&oidc.allowed_audiences)?, vec![audience.clone()]];
                oidc.allowed_audiences = Some(span.holding(audiences.concat()).into());
            }
            (Change::Issuer(_) | Change::Audience(_), _) => return None,
        }
    }
    Some(provider)
}

/// The value of a setting that may be left out, unless it is unknown.
fn or_default<T: Clone + Default>(setting: &Option<Setting<T>>) -> Option<T> {
    setting.as_ref().map_or(Some(T::default()), |setting| setting.known().cloned())
}

/// `fix` with `change` added to its data, unless it has no such form. An edit of the condition holds
/// `all` the changes so far.
pub(super) fn written_into(
    mut fix: Fix,
    provider: ResolvedProvider<'_>,
    change: &Change,
    all: &[Change],
) -> Option<Fix> {
    let (written, name) = (provider.written()?, provider.compiled.name().to_string());
    match change.clone() {
        Change::Clause(..) | Change::Require(_) => {
            let new = changed(written, all, provider.span)?.attribute_condition?.value.ok()?;
            match &written.attribute_condition {
                Some(old) => fix.edits.extend(edits(old, new)?),
                None => fix.additions.push(Addition::Condition { provider: name, expression: new }),
            }
        }
        Change::Map { old, key, expression } => {
            let entries = or_default(&written.attribute_mapping)?;
            // An entry that gets the key of another would have to remove that one.
            if old != key && entries.iter().any(|entry| entry.key.value == key) {
                return None;
            }
            match entries.into_iter().find(|entry| entry.key.value == old) {
                Some(entry) => {
                    fix.edits.extend(edits(&entry.key.into(), key)?);
                    fix.edits.extend(edits(&entry.expression, expression)?);
                }
                None => fix.additions.push(Addition::Mapping { provider: name, key, expression }),
            }
        }
        Change::Unmap(_) => return None,
        Change::Issuer(uri) => {
            let ProviderKind::Oidc(oidc) = written.kind.known()? else { return None };
            fix.edits.extend(edits(&oidc.issuer_uri, uri)?);
        }
        Change::Audience(audience) => {
            fix.additions.push(Addition::Audience { provider: name, audience });
        }
    }
    Some(fix)
}

/// What gives `setting` a new value, unless the old one is unknown.
pub(super) fn edits(setting: &Setting<String>, new: String) -> Option<Vec<Edit>> {
    let old = setting.known()?.clone();
    Some(Vec::from_iter((old != new).then(|| Edit { span: setting.span.clone(), old, new })))
}
