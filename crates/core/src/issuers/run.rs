//! The claims in which an issuer says what started a run, and on which code.

use serde_json::{Map, Value};

#[derive(Debug)]
pub struct RunClaims {
    /// The claim that names what started it.
    pub event: Option<&'static str>,
    /// The claim with its branch or tag, as most conditions test it.
    pub git_ref: Option<&'static str>,
    /// The claim with the whole ref, such as `refs/heads/main`.
    pub full_ref: Option<&'static str>,
    /// The claim that tells a plan from an apply.
    pub phase: Option<&'static str>,
    /// The values of `event` for a pull request, the plainest first.
    pub pull_request_events: &'static [&'static str],
    /// What only a pull request has in its ref or its subject.
    pub pull_request_marks: &'static [&'static str],
    /// The claims with the branch that a pull request comes from, and the one that it targets, for
    /// an issuer whose `git_ref` then names neither.
    pub pull_request_branches: Option<[&'static str; 2]>,
    /// What holds for a job that is written in the file that the run started with.
    pub uncalled: &'static [(&'static str, &'static [&'static str])],
}

impl RunClaims {
    pub const NONE: Self = Self {
        event: None,
        git_ref: None,
        full_ref: None,
        phase: None,
        pull_request_events: &[],
        pull_request_marks: &[],
        pull_request_branches: None,
        uncalled: &[],
    };

    pub(super) const fn on_ref(claim: &'static str) -> Self {
        Self { git_ref: Some(claim), ..Self::NONE }
    }

    pub(super) const fn in_phases(claim: &'static str) -> Self {
        Self { phase: Some(claim), ..Self::NONE }
    }

    pub fn is_pull_request(&self, event: &str) -> bool {
        self.pull_request_events.contains(&event)
    }

    /// Whether a token has one of these claims.
    pub(super) fn are_in(&self, claims: &Map<String, Value>) -> bool {
        [self.event, self.git_ref, self.phase]
            .into_iter()
            .flatten()
            .any(|it| claims.contains_key(it))
    }
}
