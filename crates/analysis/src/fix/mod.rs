//! Edits that mend findings, each proved on the edited files before it is offered.
//!
//! ```text
//! version  the set-up with some edits, and its findings
//! remedy   what a finding asks for, as text in the files (members, mappings, prefixes, narrow)
//! facts    whether that text changes what was asked for and nothing else
//! proof    whether anyone is worse off, or a stranger better
//! ```

mod facts;
mod mappings;
mod members;
mod narrow;
mod prefixes;
mod proof;
mod remedy;
mod triggers;
mod version;

use std::collections::HashSet;

use federant_core::Time;
use federant_core::diagnostic::Code;
use federant_core::reading::Reading;
use federant_setup::edit::Edited;
use federant_setup::{Error, Input, Options, read_both};

use crate::findings::Finding;
pub use proof::Obstacle;
use remedy::Remedy;
use version::Version;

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

impl Fixer {
    /// Every edit that can be proved, each on top of the last. `reading` is of the files on disk.
    pub fn all(&self, reading: &Reading) -> Fixes {
        let mut version = Version::new(Edited::default(), reading, self.now);
        let mut fixes = Fixes::default();
        // One proof for all of a kind saves many, where it holds.
        for code in version.kinds() {
            let batch = version.batch(code);
            let done = (batch.len() > 1).then(|| self.apply(&version, &version, &batch, &[]));
            if let Some(Ok((next, mended))) = done {
                fixes.mended.extend(mended);
                version = next;
            }
        }
        let (mut tried, mut has_changed) = (HashSet::new(), false);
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
        let version = Version::new(Edited::default(), reading, self.now);
        let mut tried = HashSet::new();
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
            match self.apply(base, current, &[(finding, remedy)], earlier) {
                Ok(done) => return Ok(done),
                // The remedy that got furthest says most.
                Err(other) => obstacle = obstacle.max(Some(other)),
            }
        }
        Err(obstacle.unwrap_or(Obstacle::Remains))
    }

    /// Applies remedies for findings of one kind, and mends what they uncover.
    fn apply(
        &self,
        base: &Version,
        current: &Version,
        batch: &[(&Finding, &Remedy)],
        earlier: &[Code],
    ) -> Result<(Version, Vec<Mended>), Obstacle> {
        let cause = &batch.first().ok_or(Obstacle::Remains)?.0.diagnostic;
        let inputs = Vec::from_iter(self.inputs.iter().map(|input| input.path.as_path()));
        let replacements = batch.iter().map(|(_, remedy)| remedy.replacements.clone());
        let replacements = replacements.collect::<Result<Vec<_>, _>>()?.concat();
        let edited = current.edited.with(&replacements, &inputs)?;
        let (old, new) = self.read(&base.edited, &edited).map_err(|_| Obstacle::OtherMeaning)?;
        let next = Version::new(edited, &new, self.now);

        // Other instances and environments may ask for the very same text.
        let all = current.mendable().flat_map(|(_, remedies)| remedies);
        let alike =
            all.filter(|it| batch.iter().any(|(_, own)| own.replacements == it.replacements));
        let changes = Vec::from_iter(alike.map(|remedy| &remedy.change));
        if new.skipped.len() > old.skipped.len()
            || !current.facts.differ_only_by(&next.facts, &changes)
        {
            return Err(Obstacle::OtherMeaning);
        }
        let mut uncovered = next.new_findings(base, cause);
        for (finding, _) in batch {
            let remaining = next.same_as(finding);
            if remaining.len() < current.same_as(finding).len() {
                continue;
            }
            // A job can lack its permission both in its own file and in the one that it calls.
            let file = finding.diagnostic.span.file();
            let moved =
                remaining.iter().find(|it| it.job.is_some() && it.diagnostic.span.file() != file);
            uncovered.push(Finding::clone(moved.ok_or(Obstacle::Remains)?));
        }

        let mended = batch.iter().map(|&(finding, remedy)| Mended {
            finding: finding.clone(),
            words: remedy.words.clone(),
        });
        let codes = [earlier, &[cause.code]].concat();
        let Some(gravest) = uncovered.iter().min_by_key(|it| it.rank()) else {
            proof::prove(&old, &new, &codes, self.now)?;
            return Ok((next, mended.collect()));
        };
        let obstacle = Obstacle::NewFinding(gravest.diagnostic.code);
        let is_new = |other: &Finding| uncovered.iter().any(|it| place_of(it) == place_of(other));
        let mendable = next.mendable().find(|(other, _)| is_new(other));
        let can_go_on = codes.len() < MAX_IN_A_ROW && !proof::narrows(cause.code);
        let further = mendable.filter(|_| can_go_on).map(|it| self.mend(base, &next, it, &codes));
        let (last, later) = further.and_then(Result::ok).ok_or(obstacle)?;
        Ok((last, mended.chain(later).collect()))
    }
}

fn place_of(finding: &Finding) -> (Code, String) {
    (finding.diagnostic.code, finding.diagnostic.span.to_string())
}
