//! Who a credential belongs to, and how its holder differs from those whom a set-up names.

use std::borrow::Cow;

use federant_core::issuers::{self, IssuerModel, RunClaims};
use serde_json::{Map, Value};

use super::words::{field, literal, mentions, positions};

pub(super) struct Caller<'a> {
    pub(super) claims: &'a Map<String, Value>,
    issuer: Option<&'static IssuerModel>,
    /// The customer of the issuer: an organization, a group, an AWS account.
    pub(super) owner: Level<'a>,
    /// What runs: a repository, a workspace, a role.
    pub(super) workload: Level<'a>,
    pub(super) run: &'static RunClaims,
}

pub(super) struct Level<'a> {
    pub(super) noun: &'static str,
    pub(super) name: Option<String>,
    /// The claim that nobody else can come to hold, and its value.
    pub(super) id: Option<(&'static str, &'a str)>,
}

/// How a caller differs from the one that a value names, the weightiest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Difference {
    Owner,
    /// The same names under other ids.
    Namesake,
    Workload,
    PullRequest,
    /// The subject names an environment, where a branch or tag is expected.
    InEnvironment,
    /// The subject should name this environment, and names none.
    OutsideEnvironment(String),
    Ref,
    Phase,
    Other,
}

impl<'a> Level<'a> {
    pub(super) fn id_value(&self) -> Option<&'a str> {
        self.id.map(|(_, value)| value)
    }

    /// Whether `value` is its name or its id.
    pub(super) fn is(&self, value: &str) -> bool {
        self.name.as_deref() == Some(value) || self.id_value() == Some(value)
    }

    /// A clause that tests its id.
    pub(super) fn pin(&self) -> Option<String> {
        self.id.map(|(claim, id)| format!("{} == {}", field("assertion", claim), literal(id)))
    }
}

impl<'a> Caller<'a> {
    /// `issuer` is the provider's. Without one, the claims may tell which software issued them.
    pub(super) fn new(
        claims: &'a Map<String, Value>,
        issuer: Option<&'static IssuerModel>,
    ) -> Self {
        let text = |claim: &str| claims.get(claim)?.as_str().filter(|text| !text.is_empty());
        let issuer = issuer.or_else(|| {
            IssuerModel::recognize(text("iss").unwrap_or_default(), |it| claims.contains_key(it))
        });
        let level = |noun, pick: fn(&IssuerModel) -> issuers::Level| {
            let Some(issuer) = issuer else { return Level { noun, name: None, id: None } };
            let level = pick(issuer);
            let id = level.id.and_then(|claim| Some((claim, text(claim)?)));
            Level { noun: level.noun, name: issuer.name_in(level, claims), id }
        };
        let (owner, workload) =
            (level("owner", |it| it.owner), level("workload", |it| it.workload));
        Self { claims, issuer, owner, workload, run: RunClaims::of(issuer, claims) }
    }

    pub(super) fn text(&self, claim: &str) -> Option<&'a str> {
        self.claims.get(claim)?.as_str()
    }

    pub(super) fn event(&self) -> Option<&'a str> {
        self.text(self.run.event?)
    }

    pub(super) fn git_ref(&self) -> Option<&'a str> {
        self.text(self.run.git_ref?)
    }

    pub(super) fn phase(&self) -> Option<&'a str> {
        self.text(self.run.phase?)
    }

    pub(super) fn is_pull_request(&self) -> bool {
        self.event().is_some_and(|event| self.run.is_pull_request(event))
    }

    /// Whether one of its values shows that it is a pull request.
    fn is_pull_request_by(&self, value: &str) -> bool {
        let is_marked = self.run.is_pull_request(value)
            || self.run.pull_request_marks.iter().any(|mark| value.contains(mark));
        is_marked && (self.event().is_none() || self.is_pull_request())
    }

    /// A clause that only the tokens of this caller's owner can meet.
    pub(super) fn owner_pin(&self) -> Option<String> {
        let claim = self.issuer?.tenant_claim;
        Some(format!("{} == {}", field("assertion", claim), literal(self.text(claim)?)))
    }

    /// Whether `value` has its owner's name, in any case, or an id that only its owner has.
    pub(super) fn is_owner_named_in(&self, value: &str) -> bool {
        let names = [self.owner.name.as_deref(), self.owner.id_value(), self.workload.id_value()];
        names
            .into_iter()
            .flatten()
            .any(|name| mentions(&value.to_lowercase(), &name.to_lowercase()))
    }

    /// Whether `value` tells this workload from the others of its owner.
    pub(super) fn is_singled_out_by(&self, value: &str) -> bool {
        self.workload.name.as_ref().is_some_and(|name| mentions(&without_ids(value), name))
            || self.workload.id_value().is_some_and(|id| mentions(value, id))
    }

    /// Whether putting `actual` in place of `expected` would trade one workload for all its owner's.
    pub(super) fn would_widen(&self, actual: &str, expected: &str) -> bool {
        self.is_singled_out_by(expected) && !self.is_singled_out_by(actual)
    }

    /// The caller's ARN without the session, whose name changes from one login to the next.
    pub(super) fn aws_role(&self) -> Option<&'a str> {
        let arn = self.text("arn").filter(|arn| arn.contains(":assumed-role/"))?;
        Some(arn.rsplit_once('/')?.0)
    }

    /// Judges by which of the caller's claims stands where the two values first part.
    pub(super) fn difference(&self, actual: &str, expected: &str) -> Difference {
        let differs_in =
            |word: Option<&str>| word.is_some_and(|it| parts_within(actual, expected, it));
        let differs = |level: &Level<'_>| {
            differs_in(level.name.as_deref())
                || differs_in(level.id_value())
                || level.id_value() == Some(actual)
        };
        let both_have_ids = without_ids(actual) != actual && without_ids(expected) != expected;
        let environment = |subject| context(subject)?.strip_prefix("environment:");

        if differs(&self.owner) {
            Difference::Owner
        } else if differs(&self.workload) {
            Difference::Workload
        } else if both_have_ids && !expected.starts_with(repository_part(actual)) {
            Difference::Namesake
        } else if self.is_pull_request_by(actual) {
            Difference::PullRequest
        } else if environment(actual).is_some()
            && context(expected).is_some_and(|context| context.starts_with("ref:"))
        {
            if self.is_pull_request() { Difference::PullRequest } else { Difference::InEnvironment }
        } else if let (None, Some(name)) = (environment(actual), environment(expected)) {
            Difference::OutsideEnvironment(name.to_owned())
        } else if differs_in(self.git_ref()) {
            Difference::Ref
        } else if differs_in(self.phase()) {
            Difference::Phase
        } else {
            Difference::Other
        }
    }
}

/// Whether the two values first differ where `actual` has `word`.
pub(super) fn parts_within(actual: &str, expected: &str, word: &str) -> bool {
    let (actual, expected) = (without_ids(actual), without_ids(expected));
    let parting = shared_prefix(&actual, &expected);
    let covers = |start: usize| {
        (start..=start + word.len()).contains(&parting)
            && positions(&expected, word).all(|at| at != start)
    };
    actual != expected && positions(&actual, word).any(covers)
}

/// `repo:OWNER/NAME`, from a subject of GitHub's.
pub(super) fn repository_part(subject: &str) -> &str {
    let end = subject.match_indices(':').nth(1).map_or(subject.len(), |(at, _)| at);
    subject.get(..end).unwrap_or(subject)
}

/// What follows the repository in a subject of GitHub's, such as `environment:prod`.
fn context(subject: &str) -> Option<&str> {
    Some(subject.strip_prefix("repo:")?.split_once(':')?.1)
}

/// A subject in GitHub's immutable format, `repo:OWNER@1/NAME@2:...`, in the older one.
pub(super) fn without_ids(subject: &str) -> Cow<'_, str> {
    let repository = repository_part(subject);
    if !subject.starts_with("repo:") || !repository.contains('@') {
        return subject.into();
    }
    let names: Vec<_> =
        repository.split('/').map(|part| part.split('@').next().unwrap_or(part)).collect();
    subject.replacen(repository, &names.join("/"), 1).into()
}

fn shared_prefix(a: &str, b: &str) -> usize {
    a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}

/// How many bytes two values share at the start, and then at the end. The start counts first,
/// because values run from the owner to the detail.
pub(super) fn likeness(actual: &str, expected: &str) -> (usize, usize) {
    let (actual, expected) = (without_ids(actual), without_ids(expected));
    let ends = actual.bytes().rev().zip(expected.bytes().rev());
    (shared_prefix(&actual, &expected), ends.take_while(|(a, b)| a == b).count())
}
