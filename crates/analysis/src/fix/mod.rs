//! Edits that mend findings, each proved on the edited files before it is offered.
//!
//! ```text
//! remedy   what a finding asks for, as text in the files (members, mappings, narrow, triggers)
//! facts    whether that text changes what was asked for and nothing else
//! proof    whether anyone is worse off, or a stranger better
//! ```

mod facts;
mod mappings;
mod members;
mod narrow;
mod proof;
mod remedy;
mod triggers;

use std::collections::HashSet;

use federant_core::Time;
use federant_core::diagnostic::{Code, Severity};
use federant_core::reading::Reading;
use federant_setup::edit::Edited;
use federant_setup::{Error, Input, Options, read_both};

use crate::Analysis;
use crate::environments::findings_of_each;
use crate::findings::{Finding, split_off_known};
pub use proof::Obstacle;
use remedy::Remedy;

/// One mistake can hide another, as a malformed member hides its wrong role. This many are mended
/// as one.
const MAX_IN_A_ROW: usize = 4;

/// Each proof reads the inputs again, and a report should not wait for hundreds of them.
const MAX_PROPOSALS: usize = 25;

pub struct Fixer {
    pub inputs: Vec<Input>,
    pub options: Options,
    pub now: Time,
}

#[derive(Default)]
pub struct Fixes {
    pub edited: Edited,
    pub mended: Vec<Mended>,
    /// The findings that have an edit which could not be written or proved.
    pub left: Vec<(Finding, Obstacle)>,
}

pub struct Mended {
    pub finding: Finding,
    /// What the edit does.
    pub words: String,
}

/// The set-up with some edits.
struct Version {
    edited: Edited,
    facts: facts::Facts,
    /// Those of all environments.
    findings: Vec<Finding>,
    /// For each finding that has any, its position and its remedies, the best first.
    remedies: Vec<(usize, Vec<Remedy>)>,
}

impl Fixer {
    /// Every edit that can be proved, each on top of the last. `reading` is of the files on disk.
    pub fn all(&self, reading: &Reading) -> Fixes {
        let mut version = self.version(Edited::default(), reading);
        let (mut fixes, mut tried, mut has_changed) = (Fixes::default(), HashSet::new(), false);
        loop {
            let next = version.mendable().find(|(finding, _)| tried.insert(place_of(finding)));
            match next.map(|next| (next.0, self.mend(&version, &version, next, &[]))) {
                Some((_, Ok((next, mended)))) => {
                    fixes.mended.extend(mended);
                    (version, has_changed) = (next, true);
                }
                Some((finding, Err(obstacle))) => fixes.left.push((finding.clone(), obstacle)),
                // A later edit may have cleared the way for an earlier one.
                None if has_changed => (tried, fixes.left, has_changed) = Default::default(),
                None => return Fixes { edited: version.edited, ..fixes },
            }
        }
    }

    /// For each finding, the edit that mends it, proved without the others.
    pub fn each(&self, reading: &Reading) -> Vec<Fixes> {
        let (version, mut tried) = (self.version(Edited::default(), reading), HashSet::new());
        let distinct = version.mendable().filter(|(finding, _)| tried.insert(place_of(finding)));
        let proved = distinct
            .take(MAX_PROPOSALS)
            .filter_map(|next| self.mend(&version, &version, next, &[]).ok());
        proved.map(|(next, mended)| Fixes { edited: next.edited, mended, left: vec![] }).collect()
    }

    /// The inputs with each of two sets of edits, ready to be compared.
    pub fn read(&self, old: &Edited, new: &Edited) -> Result<(Reading, Reading), Error> {
        let with = |edited: &Edited| -> Vec<_> {
            self.inputs.iter().map(|it| Input { edited: edited.clone(), ..it.clone() }).collect()
        };
        read_both(&with(old), &with(new), &self.options)
    }

    fn version(&self, edited: Edited, reading: &Reading) -> Version {
        let (mut findings, mut remedies) = (Vec::new(), Vec::new());
        let each = reading.environments.iter().zip(findings_of_each(reading, self.now));
        for (environment, found) in each.filter(|(_, found)| !found.is_empty()) {
            let analysis = Analysis::new(&environment.model, self.now);
            for finding in found {
                let own = remedies_for(&analysis, &finding);
                remedies.extend((!own.is_empty()).then_some((findings.len(), own)));
                findings.push(finding);
            }
        }
        Version { edited, facts: facts::Facts::of(reading), findings, remedies }
    }

    /// Mends a finding of `current`. The result is proved against `base`, from which `current` was
    /// reached by edits for the `earlier` findings, which are not yet proved.
    fn mend(
        &self,
        base: &Version,
        current: &Version,
        (finding, remedies): (&Finding, &[Remedy]),
        earlier: &[Code],
    ) -> Result<(Version, Vec<Mended>), Obstacle> {
        let mut obstacle = None;
        for remedy in remedies {
            match self.apply(base, current, (finding, remedy), earlier) {
                Ok(done) => return Ok(done),
                // The remedy that got furthest says most.
                Err(other) => obstacle = obstacle.max(Some(other)),
            }
        }
        Err(obstacle.unwrap_or(Obstacle::Remains))
    }

    fn apply(
        &self,
        base: &Version,
        current: &Version,
        (finding, remedy): (&Finding, &Remedy),
        earlier: &[Code],
    ) -> Result<(Version, Vec<Mended>), Obstacle> {
        let inputs = Vec::from_iter(self.inputs.iter().map(|input| input.path.as_path()));
        let replacements = remedy.replacements.as_ref().map_err(Obstacle::clone)?;
        let edited = current.edited.with(replacements, &inputs)?;
        let (old, new) = self.read(&base.edited, &edited).map_err(|_| Obstacle::OtherMeaning)?;
        let next = self.version(edited, &new);

        // Other instances and environments may ask for the very same text.
        let all = current.remedies.iter().flat_map(|(_, remedies)| remedies);
        let alike = all.filter(|other| other.replacements == remedy.replacements);
        if new.skipped.len() > old.skipped.len()
            || !current.facts.differ_only_by(&next.facts, alike.map(|other| &other.change))
        {
            return Err(Obstacle::OtherMeaning);
        }
        if next.count(finding) >= current.count(finding) {
            return Err(Obstacle::Remains);
        }

        let mended = Mended { finding: finding.clone(), words: remedy.words.clone() };
        let codes = [earlier, &[finding.diagnostic.code]].concat();
        let uncovered = next.new_findings(base, finding);
        let Some(gravest) = uncovered.iter().min_by_key(|it| it.rank()) else {
            proof::prove(&old, &new, &codes, self.now)?;
            return Ok((next, vec![mended]));
        };
        let obstacle = Obstacle::NewFinding(gravest.diagnostic.code);
        let is_new = |other: &Finding| uncovered.iter().any(|it| place_of(it) == place_of(other));
        let mendable = next.mendable().find(|(other, _)| is_new(other));
        let can_go_on = codes.len() < MAX_IN_A_ROW && !proof::narrows(finding.diagnostic.code);
        let further = mendable.filter(|_| can_go_on).map(|it| self.mend(base, &next, it, &codes));
        let (last, later) = further.and_then(Result::ok).ok_or(obstacle)?;
        Ok((last, std::iter::once(mended).chain(later).collect()))
    }
}

fn remedies_for(analysis: &Analysis<'_>, finding: &Finding) -> Vec<Remedy> {
    let model = analysis.model;
    match finding.diagnostic.code {
        _ if finding.waiver.is_some() || finding.is_unknown => Vec::new(),
        Code::MalformedPrincipal | Code::ProjectIdInPrincipal => members::remedies(model, finding),
        Code::UnmappedAttribute => mappings::remedies(model, finding),
        Code::UnusedAccess => narrow::remedies(analysis, finding).unwrap_or_default(),
        Code::JobRefused => Vec::from_iter(Remedy::id_token(finding)),
        _ => Vec::from_iter(Remedy::advised(model, finding)),
    }
}

fn place_of(finding: &Finding) -> (Code, String) {
    (finding.diagnostic.code, finding.diagnostic.span.to_string())
}

impl Version {
    fn mendable(&self) -> impl Iterator<Item = (&Finding, &[Remedy])> {
        self.remedies.iter().filter_map(|(at, all)| Some((self.findings.get(*at)?, all.as_slice())))
    }

    fn count(&self, finding: &Finding) -> usize {
        let identity = finding.identity();
        self.findings.iter().filter(|other| other.identity() == identity).count()
    }

    /// The findings that `base` did not have, now that `mended` is gone.
    fn new_findings(&self, base: &Self, mended: &Finding) -> Vec<Finding> {
        let (new, _) = split_off_known(self.findings.clone(), &base.findings);
        let alike = |version: &Self, finding: &Finding| {
            let kind = |it: &Finding| (it.diagnostic.code, it.diagnostic.severity);
            let all = version.findings.iter();
            all.filter(|it| kind(it) == kind(finding) && it.targets == finding.targets).count()
        };
        let cause = &mended.diagnostic;
        let counts = |finding: &Finding| match &finding.diagnostic {
            _ if finding.waiver.is_some() => false,
            it if it.code == cause.code => true,
            // A job that had two faults now shows its second. The proof looks at the jobs itself.
            it if it.code == Code::JobRefused => false,
            // It reads differently, since the member has a new name.
            _ if proof::narrows(cause.code) => alike(self, finding) > alike(base, finding),
            // Notes are about access that works, so an error may have hidden some.
            it => it.severity < Severity::Note || !cause.is_error(),
        };
        new.into_iter().filter(counts).collect()
    }
}
