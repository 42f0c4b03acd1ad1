//! The set-up with some edits: its findings, and the remedies for them.

use federant_core::diagnostic::{Code, Severity};
use federant_core::reading::Reading;
use federant_core::{Diagnostic, Time};
use federant_setup::edit::{Edited, Replacement};
use indexmap::IndexSet;

use super::facts::Facts;
use super::members::Pools;
use super::remedy::Remedy;
use super::{mappings, members, narrow, prefixes, proof};
use crate::Analysis;
use crate::environments::findings_of_each;
use crate::findings::{Finding, split_off_known};

pub(super) struct Version {
    pub(super) edited: Edited,
    pub(super) facts: Facts,
    /// Those of all environments.
    findings: Vec<Finding>,
    /// For each finding that has any, its position and its remedies, the best first.
    remedies: Vec<(usize, Vec<Remedy>)>,
}

impl Version {
    pub(super) fn new(edited: Edited, reading: &Reading, now: Time) -> Self {
        let (mut findings, mut remedies, mut pools) = (Vec::new(), Vec::new(), Pools::new());
        let each = reading.environments.iter().zip(findings_of_each(reading, now));
        for (environment, found) in each.filter(|(_, found)| !found.is_empty()) {
            let analysis = Analysis::new(&environment.model, now);
            for finding in found {
                let own = remedies_for(&analysis, &finding, &mut pools);
                remedies.extend((!own.is_empty()).then_some((findings.len(), own)));
                findings.push(finding);
            }
        }
        Self { edited, facts: Facts::of(reading), findings, remedies }
    }

    pub(super) fn mendable(&self) -> impl Iterator<Item = (&Finding, &[Remedy])> {
        self.remedies.iter().filter_map(|(at, all)| Some((self.findings.get(*at)?, all.as_slice())))
    }

    pub(super) fn kinds(&self) -> IndexSet<Code> {
        self.mendable().map(|(finding, _)| finding.diagnostic.code).collect()
    }

    /// The findings of one kind, each with its best remedy, as far as those do not touch.
    pub(super) fn batch(&self, code: Code) -> Vec<(&Finding, &Remedy)> {
        let touch = |a: &Replacement, b: &Replacement| {
            let (ours, theirs) = (a.span.range(), b.span.range());
            ours.start <= theirs.end && theirs.start <= ours.end && a.span.file() == b.span.file()
        };
        let (mut batch, mut taken) = (Vec::new(), Vec::<&Replacement>::new());
        for (finding, remedies) in self.mendable().filter(|(it, _)| it.diagnostic.code == code) {
            let best = remedies.iter().find_map(|it| Some((it, it.replacements.as_ref().ok()?)));
            let Some((remedy, replacements)) = best else { continue };
            if !replacements.iter().any(|new| taken.iter().any(|old| touch(old, new))) {
                taken.extend(replacements);
                batch.push((finding, remedy));
            }
        }
        batch
    }

    /// Those that are the same as `finding`, wherever they have moved to.
    pub(super) fn same_as(&self, finding: &Finding) -> Vec<&Finding> {
        let identity = finding.identity();
        self.findings.iter().filter(|other| other.identity() == identity).collect()
    }

    /// The findings that `base` did not have, now that `cause` is mended.
    pub(super) fn new_findings(&self, base: &Self, cause: &Diagnostic) -> Vec<Finding> {
        let (new, _) = split_off_known(self.findings.clone(), &base.findings);
        let alike = |version: &Self, finding: &Finding| {
            let kind = |it: &Finding| (it.diagnostic.code, it.diagnostic.severity);
            let all = version.findings.iter();
            all.filter(|it| kind(it) == kind(finding) && it.targets == finding.targets).count()
        };
        let counts = |finding: &Finding| match &finding.diagnostic {
            _ if finding.waiver.is_some() => false,
            it if it.code == cause.code => true,
            // A job that had two faults now shows its second. The proof looks at the jobs itself.
            it if it.code == Code::JobRefused => false,
            // Notes are about access that works, so an error may have hidden some.
            it if it.severity == Severity::Note && cause.is_error() => false,
            // It reads differently, since the member has a new name.
            _ if proof::narrows(cause.code) => alike(self, finding) > alike(base, finding),
            _ => true,
        };
        new.into_iter().filter(counts).collect()
    }
}

fn remedies_for(analysis: &Analysis<'_>, finding: &Finding, pools: &mut Pools) -> Vec<Remedy> {
    let model = analysis.model;
    match finding.diagnostic.code {
        _ if finding.waiver.is_some() || finding.is_unknown => Vec::new(),
        Code::MalformedPrincipal | Code::ProjectIdInPrincipal => {
            members::remedies(model, finding, pools)
        }
        Code::UnmappedAttribute => mappings::remedies(model, finding),
        Code::LoosePrefix | Code::OpenIssuer => {
            prefixes::remedies(model, finding).unwrap_or_default()
        }
        Code::UnusedAccess => narrow::remedies(analysis, finding).unwrap_or_default(),
        Code::JobRefused => Vec::from_iter(Remedy::id_token(model, finding)),
        _ => Vec::from_iter(Remedy::advised(model, finding)),
    }
}
