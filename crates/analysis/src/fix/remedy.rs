//! One way to mend a finding: text for the files, and what that text is meant to change.

use federant_core::Model;
use federant_core::diagnostic::{Code, Edit};
use federant_core::jobs::{IdTokenPermission, PermissionsPlace};
use federant_core::model::ResolvedProvider;
use federant_core::setup::Assumption;
use federant_setup::edit::{self, Hunk, Replacement};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::facts::{Change, Fact, expressions, mappings};
use super::proof::Obstacle;
use crate::Redactor;
use crate::findings::Finding;
use crate::jobs::JobFix;

#[derive(Clone)]
pub(super) struct Remedy {
    pub(super) words: String,
    pub(super) replacements: Result<Vec<Replacement>, Obstacle>,
    pub(super) change: Change,
}

impl Remedy {
    pub(super) fn new(words: impl Into<String>) -> Self {
        Self { words: words.into(), replacements: Ok(Vec::new()), change: Change::default() }
    }

    /// The edits that the finding itself carries.
    pub(super) fn advised(model: &Model, finding: &Finding) -> Option<Self> {
        let fix = finding.diagnostic.fix.as_ref()?;
        let remedy = Self::new(&fix.text);
        (!fix.edits.is_empty() && fix.additions.is_empty())
            .then(|| fix.edits.iter().fold(remedy, |all, edit| all.setting(model, finding, edit)))
    }

    pub(super) fn id_token(model: &Model, finding: &Finding) -> Option<Self> {
        let (Some(JobFix::AddIdToken(place)), Some(job)) = (&finding.job_fix, &finding.job) else {
            return None;
        };
        let owner = match (place, &job.called) {
            (PermissionsPlace::Job(key), _) => key,
            (_, Some(called)) if called.span.file() == place.span().file() => &called.span,
            _ => &job.name.span,
        };
        // The permission would hold on the job's other triggers too, and for its other callers.
        let logins = model.setup().jobs.iter().flat_map(|job| &job.logins);
        let is_exposed = logins.filter(|login| login.outside_code.is_some()).any(|login| {
            matches!(&login.id_token, IdTokenPermission::Missing(it) if it.span() == place.span())
        });
        let replacements = match is_exposed {
            true => Err(Obstacle::OutsideCode),
            false => edit::add_id_token(owner).map_err(Obstacle::from),
        };
        let words = format!("give the job `{}` the permission `id-token: write`", job.name.value);
        Some(Self::new(words).and(replacements))
    }

    /// With one more value changed.
    pub(super) fn setting(self, model: &Model, finding: &Finding, edit: &Edit) -> Self {
        let hunks = hunks(&edit.old, &edit.new);
        let replacements = match hunks.iter().all(|hunk| may_be_written(model, &hunk.text)) {
            true => edit::rewrite(&edit.span, &edit.old, &hunks).map_err(Obstacle::from),
            false => Err(Obstacle::NotKnown),
        };
        self.meaning(model, finding, edit).and(replacements)
    }

    /// With one more entry in a provider's mapping.
    pub(super) fn mapping(
        mut self,
        provider: &ResolvedProvider<'_>,
        key: &str,
        text: &str,
    ) -> Self {
        self.change.added.push(Fact::expression(provider, key, text));
        self.and(edit::add_mapping(mappings(provider), key, text).map_err(Obstacle::from))
    }

    /// Records what `edit` is to change, without writing it.
    pub(super) fn meaning(mut self, model: &Model, finding: &Finding, edit: &Edit) -> Self {
        let Edit { span, old, new } = edit;
        let Change { removed, added } = &mut self.change;
        for grant in model.grants() {
            // A member that is written wrongly is wrong wherever it is bound.
            let is_meant = finding.diagnostic.code != Code::UnusedAccess
                || finding.targets.contains(&grant.target);
            if grant.member.span == *span && grant.member.known() == Some(old) && is_meant {
                removed.push(Fact::grant(grant, old, &grant.role()));
                added.push(Fact::grant(grant, new, &grant.role()));
            } else if grant.terms.role.span == *span && finding.grants.contains(&grant.id) {
                removed.push(Fact::grant(grant, &grant.member.shown(), old));
                added.push(Fact::grant(grant, &grant.member.shown(), new));
            }
        }
        if let Some(provider) = finding.provider.as_ref().and_then(|name| model.provider(name)) {
            for (key, _) in expressions(&provider).filter(|(_, it)| it.span == *span) {
                removed.push(Fact::expression(&provider, key, old));
                added.push(Fact::expression(&provider, key, new));
            }
        }
        self
    }

    pub(super) fn and(self, more: Result<Vec<Replacement>, Obstacle>) -> Self {
        Self { replacements: self.replacements.and_then(|all| Ok([all, more?].concat())), ..self }
    }
}

/// Whether `text` is free of sensitive values, and of all that merely stands in for a value.
pub(super) fn may_be_written(model: &Model, text: &str) -> bool {
    let setup = model.setup();
    let is_assumed = setup.assumptions.iter().any(|assumption| match &assumption.value {
        Assumption::Number { number: value, .. } | Assumption::ProjectId { id: value, .. } => {
            text.contains(value)
        }
        Assumption::Other(_) => false,
    });
    !is_assumed && !setup.symbols.are_in(text) && !Redactor::new(setup).reveals(text)
}

/// The words and signs in which two values differ.
fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    if let Some((before, after)) = new.split_once(old.trim()) {
        let ends = [(0, before), (old.len(), after.trim_end())].into_iter();
        let added = ends.filter(|(_, text)| !text.trim().is_empty());
        return added.map(|(at, text)| Hunk { range: at..at, text: text.to_owned() }).collect();
    }
    let (old, new) = (tokens(old), tokens(new));
    let offset = |count: usize| old.iter().take(count).map(|token| token.len()).sum::<usize>();
    let changes = capture_diff_slices(Algorithm::Myers, &old, &new).into_iter();
    changes
        .map(|change| change.as_tag_tuple())
        .filter(|(tag, ..)| *tag != DiffTag::Equal)
        .map(|(_, removed, added)| Hunk {
            range: offset(removed.start)..offset(removed.end),
            text: new.get(added).unwrap_or_default().concat(),
        })
        .collect()
}

fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let word = text.find(|it: char| !it.is_alphanumeric() && !"_-".contains(it));
        let (token, rest) = text.split_at(word.unwrap_or(text.len()).max(first.len_utf8()));
        tokens.push(token);
        text = rest;
    }
    tokens
}
