//! Who a credential belongs to, and how its holder differs from those whom a set-up names.

use federant_core::diagnostic::Code;
use std::borrow::Cow;

use serde_json::{Map, Value};

/// The claims, read as what they say of the well-known issuers. Self-hosted ones use the same
/// names.
pub(super) struct Caller<'a> {
    pub(super) claims: &'a Map<String, Value>,
    /// The customer of the issuer: an organization, a group, an AWS account.
    pub(super) owner: Level<'a>,
    /// What runs: a repository, a workspace, a role.
    pub(super) workload: Level<'a>,
}

#[derive(Clone, Copy)]
pub(super) struct Level<'a> {
    pub(super) noun: &'static str,
    pub(super) name: Option<&'a str>,
    /// The claim that nobody else can come to hold, and its value.
    pub(super) id: Option<(&'static str, &'a str)>,
}

/// For the owner and then the workload: the noun, the claim with the name, the claim with the id.
const FAMILIES: [[(&str, &str, &str); 2]; 4] = [
    [
        ("owner", "repository_owner", "repository_owner_id"),
        ("repository", "repository", "repository_id"),
    ],
    [("group", "namespace_path", "namespace_id"), ("project", "project_path", "project_id")],
    [
        ("organization", "terraform_organization_name", "terraform_organization_id"),
        ("workspace", "terraform_workspace_name", "terraform_workspace_id"),
    ],
    [
        ("organization", "organization_slug", "organization_id"),
        ("pipeline", "pipeline_slug", "pipeline_id"),
    ],
];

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

impl<'a> Caller<'a> {
    pub(super) fn new(claims: &'a Map<String, Value>) -> Self {
        let text = |claim: &str| claims.get(claim)?.as_str().filter(|text| !text.is_empty());
        let named = |noun, name| Level { noun, name, id: None };
        let level = |(noun, name, id)| Level {
            id: text(id).map(|value| (id, value)),
            ..named(noun, text(name))
        };
        let family = FAMILIES.into_iter().find(|levels| {
            levels.iter().any(|(_, name, _)| text(name).is_some()) || text(levels[0].2).is_some()
        });
        let pod =
            text("sub").and_then(|sub| sub.strip_prefix("system:serviceaccount:")?.split_once(':'));
        let [owner, workload] = match (family, pod, text("arn")) {
            (Some(levels), ..) => levels.map(level),
            (_, Some((namespace, account)), _) => {
                [named("namespace", Some(namespace)), named("Kubernetes account", Some(account))]
            }
            (.., Some(arn)) => [
                named("AWS account", text("account")),
                named("AWS identity", arn.split('/').nth(1)),
            ],
            _ => [named("owner", None), named("workload", None)],
        };
        Self { claims, owner, workload }
    }

    pub(super) fn text(&self, claim: &str) -> Option<&'a str> {
        self.claims.get(claim)?.as_str()
    }

    pub(super) fn is_pull_request(&self) -> bool {
        ["event_name", "pipeline_source"]
            .iter()
            .any(|claim| self.text(claim).is_some_and(marks_pull_request))
    }

    /// Whether `text` holds the caller's id, or that of its owner.
    pub(super) fn is_pinned_by_id(&self, text: &str) -> bool {
        [self.owner.id, self.workload.id].into_iter().flatten().any(|(_, id)| mentions(text, id))
    }

    /// Whether `text` holds something that the issuer's other customers do not have today.
    pub(super) fn is_pinned_by(&self, text: &str) -> bool {
        let owner_in_path = || Some(self.workload.name?.split_once('/')?.0);
        self.is_pinned_by_id(text)
            || self.owner.name.or_else(owner_in_path).is_some_and(|name| mentions(text, name))
    }

    /// Whether `text` tells this workload from the others of its owner.
    pub(super) fn is_singled_out_by(&self, text: &str) -> bool {
        self.workload.name.is_some_and(|name| mentions(&without_ids(text), name))
            || self.workload.id.is_some_and(|(_, id)| mentions(text, id))
    }

    /// Whether putting `actual` in place of `expected` would trade one workload for all its owner's.
    pub(super) fn would_widen(&self, actual: &str, expected: &str) -> bool {
        self.is_singled_out_by(expected) && !self.is_singled_out_by(actual)
    }

    /// A clause that only this workload can meet.
    pub(super) fn pin(&self) -> Option<String> {
        let (claim, id) = self.workload.id.or(self.owner.id)?;
        Some(format!("assertion.{claim} == {}", literal(id)))
    }

    /// Judges by where the two values first part.
    pub(super) fn difference(&self, actual: &str, expected: &str) -> Difference {
        let (bare_actual, bare_expected) = (without_ids(actual), without_ids(expected));
        let parting = shared_prefix(&bare_actual, &bare_expected);
        let parts_within = |word: &str| {
            bare_actual != bare_expected
                && find_word(&bare_actual, word)
                    .is_some_and(|start| (start..=start + word.len()).contains(&parting))
                && find_word(&bare_expected, word) != find_word(&bare_actual, word)
        };
        let differs = |level: Level<'_>| {
            level.name.is_some_and(parts_within) || level.id.is_some_and(|(_, id)| id == actual)
        };
        let context =
            |subject: &'_ str| Some(subject.strip_prefix("repo:")?.split_once(':')?.1.to_owned());
        let environment =
            |subject| Some(context(subject)?.strip_prefix("environment:")?.to_owned());
        let both_have_ids = bare_actual != actual && bare_expected != expected;
        if differs(self.owner) {
            Difference::Owner
        } else if differs(self.workload) {
            Difference::Workload
        } else if both_have_ids && !expected.starts_with(repository_part(actual)) {
            Difference::Namesake
        } else if marks_pull_request(actual) {
            Difference::PullRequest
        } else if environment(actual).is_some()
            && context(expected).is_some_and(|context| context.starts_with("ref:"))
        {
            if self.is_pull_request() { Difference::PullRequest } else { Difference::InEnvironment }
        } else if let (None, Some(name)) = (environment(actual), environment(expected)) {
            Difference::OutsideEnvironment(name)
        } else if self.text("ref").is_some_and(parts_within) {
            Difference::Ref
        } else if self.text("terraform_run_phase").is_some_and(parts_within) {
            Difference::Phase
        } else {
            Difference::Other
        }
    }

    /// Who is kept out, as a noun phrase.
    pub(super) fn describe(&self, difference: &Difference) -> String {
        match difference {
            Difference::Owner => format!("another {}", self.owner.noun),
            Difference::Namesake => format!("another {} of the same name", self.workload.noun),
            Difference::Workload => format!("another {}", self.workload.noun),
            Difference::PullRequest => "a pull request".to_owned(),
            Difference::InEnvironment => "a job that names an environment".to_owned(),
            Difference::OutsideEnvironment(_) => "a job that names no environment".to_owned(),
            Difference::Ref => "another branch or tag".to_owned(),
            Difference::Phase => "another phase of the run".to_owned(),
            Difference::Other => "this caller".to_owned(),
        }
    }

    /// What a reader needs to know of the difference, beyond the two values.
    pub(super) fn background(
        &self,
        difference: &Difference,
        actual: &str,
        expected: &str,
    ) -> Option<String> {
        let own_name = self.workload.name.and_then(|path| Some(path.rsplit_once('/')?.1));
        Some(match difference {
            Difference::Owner if own_name.is_some_and(|name| mentions(expected, name)) => format!(
                "The {} has the expected name under another {}, as after a fork or a transfer.",
                self.workload.noun, self.owner.noun
            ),
            Difference::Namesake => {
                "The names match and the ids do not, so a name was given up and taken again.".into()
            }
            Difference::PullRequest if self.text("event_name") == Some("pull_request") => {
                "In a pull request `ref` is the merge ref, not the source branch, and `sub` names \
                 no branch."
                    .into()
            }
            Difference::InEnvironment => {
                "Once a job names an environment, GitHub puts that in `sub` in place of the ref."
                    .into()
            }
            _ if is_typo(actual, expected) => {
                "They differ by one letter, which may be a typo.".into()
            }
            Difference::Other if actual != expected => {
                let source = super::mapping::source_of(self.claims, "", expected)?;
                format!("The token has the expected value in `{source}`.")
            }
            _ => return None,
        })
    }

    /// The fix for a caller whom `guard` keeps out. `admit` is the edit that would let it in.
    pub(super) fn advice(&self, difference: &Difference, guard: &str, admit: &str) -> String {
        let job = format!("This is {guard} doing its job");
        match difference {
            Difference::Owner | Difference::Namesake => {
                let name =
                    self.workload.name.map_or("the caller".to_owned(), |name| format!("`{name}`"));
                format!("{job}: change nothing unless {name} is yours. If it is, {admit}.")
            }
            Difference::PullRequest => {
                let source = match self.text("head_ref").filter(|branch| !branch.is_empty()) {
                    Some(branch) => format!(
                        " The source branch, `{branch}`, is in `assertion.head_ref`, but whoever \
                         opens the pull request chooses it."
                    ),
                    None => String::new(),
                };
                format!(
                    "{job}: a pull request runs code that nobody has approved. If it needs \
                     access, give it an account of its own with few roles, behind a pool of its \
                     own.{source}"
                )
            }
            Difference::InEnvironment => format!(
                "Limit the environment to the branches that may deploy, as this subject names no \
                 branch, and {admit}."
            ),
            Difference::OutsideEnvironment(name) => format!(
                "Leave the set-up as it is, and add `environment: {name}` to the job, which puts \
                 it under that environment's rules."
            ),
            _ => format!("{job}, unless this caller is meant to get in. If it is, {admit}."),
        }
    }
}

impl Difference {
    pub(super) fn reason(&self) -> Code {
        match self {
            Self::Owner | Self::Namesake => Code::OtherOwner,
            Self::Workload => Code::OtherWorkload,
            Self::PullRequest => Code::PullRequest,
            Self::InEnvironment | Self::OutsideEnvironment(_) => Code::SubjectShape,
            Self::Ref | Self::Phase | Self::Other => Code::OtherValue,
        }
    }

    pub(super) fn kind(&self) -> super::Kind {
        match self {
            Self::InEnvironment => super::Kind::Mistake,
            _ => super::Kind::Intended,
        }
    }
}

/// Ids and numbered names differ by one digit all the time.
fn is_typo(a: &str, b: &str) -> bool {
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    a.len().abs_diff(b.len()) <= 1 && letters(a) != letters(b) && strsim::osa_distance(a, b) == 1
}

fn marks_pull_request(value: &str) -> bool {
    let events = ["pull_request", "merge_request_event", "external_pull_request_event"];
    events.iter().any(|event| value.starts_with(event))
        || value.ends_with(":pull_request")
        || value.contains("refs/pull/")
        || value.contains("refs/merge-requests/")
}

/// `repo:OWNER/NAME`, from a subject of GitHub's.
pub(super) fn repository_part(subject: &str) -> &str {
    let end = subject.match_indices(':').nth(1).map_or(subject.len(), |(at, _)| at);
    subject.get(..end).unwrap_or(subject)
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

/// Whether `word` stands in `text` as a whole name.
pub(super) fn mentions(text: &str, word: &str) -> bool {
    find_word(text, word).is_some()
}

pub(super) fn find_word(text: &str, word: &str) -> Option<usize> {
    text.match_indices(word).map(|(at, _)| at).find(|&at| {
        !text.get(..at).is_some_and(|before| before.ends_with(is_in_names))
            && !text.get(at + word.len()..).is_some_and(|after| after.starts_with(is_in_names))
    })
}

pub(super) fn is_in_names(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '-' | '_' | '.')
}

/// The bytes that two values start with alike.
pub(super) fn shared_prefix(a: &str, b: &str) -> usize {
    a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}

/// Ranks `expected` among its rivals: an early match counts most, as values run from owner to
/// detail.
pub(super) fn likeness(actual: &str, expected: &str) -> (usize, usize) {
    let (actual, expected) = (without_ids(actual), without_ids(expected));
    let ends = actual.bytes().rev().zip(expected.bytes().rev());
    (shared_prefix(&actual, &expected), ends.take_while(|(a, b)| a == b).count())
}

/// `text` as a CEL string. Whatever a token holds stays text in the advice that quotes it.
pub(super) fn literal(text: &str) -> String {
    let mut literal = String::from('\'');
    for c in text.chars() {
        match c {
            '\'' | '\\' => literal.extend(['\\', c]),
            // These would end, or be expanded in, the Terraform string around it.
            '"' | '{' | '`' | '\0'..' ' => literal.push_str(&format!("\\u{:04x}", c as u32)),
            _ => literal.push(c),
        }
    }
    literal + "'"
}
