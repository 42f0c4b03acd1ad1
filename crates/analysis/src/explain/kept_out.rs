//! A condition or a member that says what its author meant, and does not mean this caller.

use federant_core::diagnostic::{Code, Fix};
use federant_core::issuers::{Part, Role};
use serde_json::{Map, Value};

use super::answer::{Diagnosis, Kind};
use super::caller::{Difference, parts_within};
use super::claims::source_of;
use super::query::{Exchange, Query};
use super::words::{is_misspelling, mentions};

/// For a caller whom no change was proved to admit safely.
pub(super) const OWN_POOL: &str =
    "give it a provider and a pool of its own: no change here was proved to keep strangers out";

/// `guard` is "the condition" or "the binding". `expected` is `None` if the guard has no value to
/// compare from the start. `admit` gives the change that would let the caller in, in lower case.
pub(super) fn diagnose(
    exchange: &Exchange<'_>,
    guard: &str,
    (actual, expected): (&str, Option<&str>),
    admit: impl FnOnce() -> Option<Fix>,
) -> Diagnosis {
    let expected = expected.map(|expected| filled_in(exchange, actual, expected));
    let compared = expected.as_deref().unwrap_or(actual);
    let (caller, difference) = (&exchange.caller, exchange.caller.difference(actual, compared));
    let (code, who) = match &difference {
        Difference::Owner => (Code::OtherOwner, format!("another {}", caller.owner.noun)),
        Difference::Namesake => {
            (Code::OtherOwner, format!("another {} of the same name", caller.workload.noun))
        }
        Difference::Workload => (Code::OtherWorkload, format!("another {}", caller.workload.noun)),
        Difference::PullRequest => (Code::PullRequest, "a pull request".into()),
        Difference::InEnvironment => (Code::SubjectShape, "a job that names an environment".into()),
        Difference::OutsideEnvironment(_) => {
            (Code::SubjectShape, "a job that names no environment".into())
        }
        Difference::Ref => (Code::OtherValue, "another branch or tag".into()),
        Difference::Phase => (Code::OtherValue, "another phase of the run".into()),
        Difference::Other => (Code::OtherValue, "this caller".into()),
    };
    let diagnosis = match difference {
        Difference::InEnvironment => Diagnosis::mistake(
            code,
            format!("the token's `sub` has another shape than {guard} expects"),
        ),
        _ => Diagnosis::new(Kind::Intended, code, format!("{guard} keeps out {who}")),
    };
    let diagnosis = diagnosis.details(background(exchange, &difference, actual, compared));

    let job = format!("This is {guard} doing its job");
    match &difference {
        Difference::PullRequest => return diagnosis.fix(for_pull_request(exchange, &job)),
        Difference::OutsideEnvironment(name) => return diagnosis.fix(name_environment(name)),
        Difference::InEnvironment => {}
        _ if let Some(asked) = ask_for_real(exchange, actual, expected.as_deref(), &diagnosis) => {
            return asked;
        }
        _ => {}
    }
    let admit = admit().unwrap_or_else(|| OWN_POOL.into());
    let text = match (difference, &admit.text) {
        (Difference::Owner | Difference::Namesake, admit) => {
            let name = caller.workload.name.as_ref();
            let name = name.map_or("the caller".to_owned(), |name| exchange.quoted(name));
            format!("{job}: change nothing unless {name} is yours. If it is, {admit}.")
        }
        (Difference::InEnvironment, admit) => format!(
            "Limit the environment to the branches that may deploy, as this subject names no \
             branch, and {admit}."
        ),
        (_, admit) => format!("{job}, unless this caller is meant to get in. If it is, {admit}."),
    };
    diagnosis.fix(Fix { text, ..admit })
}

/// If `actual` and `expected` differ in a made-up value, asks for the real one instead of advising.
/// `expected` is `None` for a test that does not read the value from its start.
pub(super) fn ask_for_real(
    query: &Query<'_>,
    actual: &str,
    expected: Option<&str>,
    diagnosis: &Diagnosis,
) -> Option<Diagnosis> {
    let (shape, description) = query.credential.typical()?;
    let (part, value) = query.made_up.iter().find(|(_, value)| match expected {
        Some(expected) => actual == value || parts_within(actual, expected, value),
        None => mentions(actual, value),
    })?;
    // The subject is easier to set through its parts.
    let claim = claim_with(query.claims, actual).filter(|claim| claim != "sub");
    let setting = claim.unwrap_or_else(|| part.name.to_owned());
    let ask = format!(
        "`{value}` is only a made-up value: give the real one with `--set {setting}=VALUE`."
    );

    // Only a caller who has been given a name can be said to be someone else.
    let is_given_name = |part: &Part| {
        matches!(part.role, Role::TenantName | Role::Name)
            && query.made_up.iter().all(|(it, _)| it.name != part.name)
    };
    let is_named =
        !description.settings.is_empty() && shape.model().parts.iter().any(is_given_name);
    Some(if is_named || part.role == Role::Chosen {
        diagnosis.clone().fix(ask + " If that differs too, this is the set-up doing its job.")
    } else {
        Diagnosis { kind: Kind::Mistake, ..diagnosis.clone() }.fix(ask)
    })
}

/// The dotted name of the claim that has `value`. Of several, the last is the most particular.
fn claim_with(claims: &Map<String, Value>, value: &str) -> Option<String> {
    claims.iter().rev().find_map(|(name, claim)| match claim {
        Value::Object(inner) => Some(format!("{name}.{}", claim_with(inner, value)?)),
        _ => (claim == value).then(|| name.clone()),
    })
}

/// The fix for a job that lacks the `environment` claim that the set-up asks for.
pub(super) fn name_environment(name: &str) -> String {
    format!(
        "Leave the set-up as it is, and add `environment: {name}` to the job, which puts it under \
         that environment's rules."
    )
}

fn for_pull_request(exchange: &Exchange<'_>, job: &str) -> String {
    let mut fix = format!(
        "{job}: a pull request runs code that nobody has approved. If it needs access, give it an \
         account of its own with few roles, behind a pool of its own."
    );
    if let Some([head, _]) = exchange.caller.run.pull_request_branches
        && let Some(branch) = exchange.caller.text(head).filter(|branch| !branch.is_empty())
    {
        fix += &format!(
            " The source branch, `{branch}`, is in `assertion.{head}`, but whoever opens the \
             pull request chooses it."
        );
    }
    fix
}

/// What a reader needs to know of the difference, beyond the two values.
fn background(
    exchange: &Exchange<'_>,
    difference: &Difference,
    actual: &str,
    expected: &str,
) -> Option<String> {
    let caller = &exchange.caller;
    let own_name = caller.workload.name.as_ref().and_then(|path| Some(path.rsplit_once('/')?.1));
    let has_merge_ref = caller.run.pull_request_branches.is_some()
        && caller.event() == caller.run.pull_request_events.first().copied();
    Some(match difference {
        Difference::Owner if own_name.is_some_and(|name| mentions(expected, name)) => format!(
            "The {} has the expected name under another {}, as after a fork or a transfer.",
            caller.workload.noun, caller.owner.noun
        ),
        Difference::Namesake => {
            "The names match and the ids do not, so a name was given up and taken again.".into()
        }
        Difference::PullRequest if has_merge_ref => {
            "In a pull request `ref` is the merge ref, not the source branch, and `sub` names no \
             branch."
                .into()
        }
        Difference::InEnvironment => {
            "Once a job names an environment, GitHub puts that in `sub` in place of the ref.".into()
        }
        _ if is_misspelling(actual, expected) => {
            "They differ by one letter, which may be a typo.".into()
        }
        Difference::Other if actual != expected => {
            let source = source_of(caller.claims, "", expected)?;
            format!("The token has the expected value in `{source}`.")
        }
        _ => return None,
    })
}

/// Stands for the unknown parts of a member.
pub(super) const HOLE: &str = "…";

/// `expected` with the caller's own text in each part that is not known yet, so that only the known
/// parts differ.
fn filled_in(exchange: &Exchange<'_>, actual: &str, expected: &str) -> String {
    let with_holes = exchange.model.setup().symbols.assuming(HOLE, expected);
    let (mut filled, mut rest) = (String::new(), actual);
    for (position, known) in with_holes.split(HOLE).enumerate() {
        if position > 0 {
            let end = known.chars().next().and_then(|next| rest.find(known).or(rest.find(next)));
            let (own, after) = rest.split_at(end.unwrap_or(rest.len()));
            filled.push_str(own);
            rest = after;
        }
        filled.push_str(known);
        rest = rest.strip_prefix(known).unwrap_or_default();
    }
    filled
}
