//! An allowed request: what let it in, whom else that lets in, and what could still refuse it.

use federant_core::diagnostic::Code;
use federant_core::member::{Member, Selector};
use federant_core::policy::{Provider, SUBJECT};
use federant_core::setup::Setting;

use super::binding::narrowest;
use super::caller::{is_in_names, literal};
use super::report::some_of;
use super::{Case, Diagnosis, Goal, Kind, condition, one_line};

/// `grant` completes "which holds ...". Without a member, nothing but the exchange was asked for.
pub(super) fn cause(case: &Case<'_>, admitted_by: Option<(&str, &str)>) -> String {
    let (subject, id) = (&case.identity().subject, case.provider.name().id());
    let admission = match admitted_by {
        Some((member, grant)) => {
            format!("The subject `{subject}` is admitted by `{member}`, which holds {grant}.")
        }
        None => format!("The credential is exchanged for a token of the subject `{subject}`."),
    };
    let Some(text) = case.condition() else {
        return format!("{admission} The provider `{id}` has no condition.");
    };
    let tested = condition::tested(case).into_iter();
    let tested: Vec<_> = tested.map(|(name, value)| format!("{name} is `{value}`")).collect();
    match tested.as_slice() {
        [] => format!("{admission} At the provider `{id}`, `{}` holds.", one_line(text)),
        _ => format!(
            "{admission} At the provider `{id}`, `{}` holds: {}.",
            one_line(text),
            tested.join(" and ")
        ),
    }
}

/// What this very request shows to be loose. Proofs about all requests are the business of `check`.
pub(super) fn cautions(case: &Case<'_>, member: &Setting<String>) -> Vec<Diagnosis> {
    let Some(Ok(Member::Federated(parsed))) = member.known().map(|text| text.parse()) else {
        return Vec::new();
    };
    let whole_pool = (parsed.selector == Selector::WholePool).then(|| {
        caution(Code::WholePool, "a member takes in every identity of the pool")
            .fix(format!(
                "Replace that member with one for each workload that needs access. If this caller \
                 is one, that is {}.",
                narrowest(case)
            ))
            .at(&member.span)
    });
    let tests = format!("{} {}", case.condition().unwrap_or_default(), parsed.selector);
    let candidates = [
        open_prefix(case),
        loose_owner(case, &tests),
        whole_pool,
        parsed.selector.key().and_then(|key| shared_pool(case, &key)),
        pull_request(case),
    ];
    candidates.into_iter().flatten().collect()
}

fn caution(code: Code, headline: impl Into<String>) -> Diagnosis {
    Diagnosis::new(Kind::Caution, code, headline)
}

fn loose_owner(case: &Case<'_>, tests: &str) -> Option<Diagnosis> {
    let (owner, condition) = (case.caller.owner, case.written.attribute_condition.as_ref());
    let (claim, id) = owner.id.filter(|_| case.shares_issuer())?;
    if case.caller.is_pinned_by_id(tests) || condition.is_some_and(|it| it.known().is_none()) {
        return None;
    }
    let name = owner.name.unwrap_or(id);
    let diagnosis = match case.caller.is_pinned_by(tests) {
        true => caution(Code::NameNotId, format!("only the name `{name}` is tested, and no id"))
            .detail(format!("Whoever holds that name gets in; this token's {claim} is `{id}`.")),
        false => caution(
            Code::OpenIssuer,
            format!("neither the condition nor the member names the {} `{name}`", owner.noun),
        )
        .detail("Anyone can get a token from this issuer, so strangers may get in the same way."),
    };
    // This token may be a stranger's, so its id is not the one to recommend.
    let fix = format!(
        "Require `assertion.{claim} == 'ID'` in `attribute_condition`, with your own id, to be \
         had from one of your own tokens."
    );
    Some(diagnosis.fix(fix).at(condition.map_or(&case.written.id.span, |it| &it.span)))
}

/// A `startsWith` that holds although its prefix ends in the middle of one of the caller's names.
fn open_prefix(case: &Case<'_>) -> Option<Diagnosis> {
    let tested = condition::tested(case);
    let names = [case.caller.owner.name, case.caller.workload.name];
    case.condition()?.split(".startsWith(").skip(1).find_map(|call| {
        let prefix = call.split(['\'', '"']).nth(1).filter(|it| it.ends_with(is_in_names))?;
        let (value, rest) =
            tested.iter().find_map(|(_, it)| Some((it, it.strip_prefix(prefix)?)))?;
        let extra = rest.split(|c| !is_in_names(c)).next().filter(|extra| !extra.is_empty())?;
        let through = value.get(..prefix.len() + extra.len())?;
        let name = names
            .into_iter()
            .flatten()
            .find(|name| through.ends_with(name) && name.len() > extra.len())?;
        let fix = match rest.get(extra.len()..)?.chars().next() {
            Some(separator) => format!(
                "end the prefix with its separator: `{}`",
                literal(&format!("{prefix}{separator}"))
            ),
            None => "compare with `==`".to_owned(),
        };
        let meant = name.get(..name.len() - extra.len())?;
        Some(
            caution(
                Code::LoosePrefix,
                format!("the condition's prefix lets `{name}` pass as `{meant}`"),
            )
            .fix(format!("If only `{meant}` is meant, {fix}."))
            .at(case.written.attribute_condition.as_ref().map(|it| &it.span)),
        )
    })
}

/// Other providers that could give the member's value too, so that one issuer can pose as another.
fn shared_pool(case: &Case<'_>, key: &str) -> Option<Diagnosis> {
    let rule = |provider: &'_ Provider| {
        let (_, expression) = provider.mappings().find(|(mapped, _)| *mapped == key)?;
        Some(expression?.text().to_owned())
    };
    let (own, own_id) = (rule(case.provider)?, case.provider.name().id());
    let collides = |other: &Provider| {
        // Each shared issuer has a form of subject that no other's customers can imitate.
        let models =
            case.model().zip(other.issuer().filter(|_| other.is_shared() || !case.shares_issuer()));
        let are_apart = key == SUBJECT && models.is_some_and(|(a, b)| a != b);
        // A prefix is how people keep providers apart.
        rule(other).is_some_and(|rule| rule == own || !rule.contains('+') && !own.contains('+'))
            && !are_apart
    };
    let siblings = case.catalog.siblings(case.provider.pool());
    let twins: Vec<_> = siblings.filter(|it| it.name().id() != own_id && collides(it)).collect();
    (!twins.is_empty()).then(|| {
        let twins = some_of(twins.iter().map(|twin| twin.name().id()));
        caution(Code::SubjectCollision, "a member cannot tell the providers of one pool apart")
            .detail(format!(
                "This request came through `{own_id}`, and {twins} can give the same {key}."
            ))
            .fix("If they should differ in rights, give each provider a pool of its own.")
            .at(super::mapping::place(case, Some(key)))
    })
}

fn pull_request(case: &Case<'_>) -> Option<Diagnosis> {
    case.caller.is_pull_request().then(|| {
        caution(
            Code::PullRequestAccess,
            "a pull request gets in, with code that nobody has approved",
        )
        .fix("Give this account few roles, or keep pull requests out with a condition on the ref.")
    })
}

pub(super) fn outside_causes(target: Goal<'_>) -> Vec<String> {
    let (apis, rights) = match target {
        Goal::Account(_) => (
            "An API is disabled: `sts.googleapis.com` or `iamcredentials.googleapis.com`.",
            "The service account itself lacks a role on whatever the workload then calls.",
        ),
        Goal::Exchange | Goal::Resource { .. } => (
            "The API `sts.googleapis.com` is disabled.",
            "No role holds the permission in question, or the API does not take federated tokens.",
        ),
    };
    let causes = [
        apis,
        "A change has not been applied, or has not yet propagated, which can take several minutes.",
        rights,
        "Google cannot reach the issuer's keys, or does not find the token's among them.",
        "A deny policy, an organization policy or a VPC Service Controls perimeter is in the way.",
    ];
    causes.map(str::to_owned).into()
}
