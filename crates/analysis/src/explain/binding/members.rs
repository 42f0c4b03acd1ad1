//! How near a member comes to the caller, and what it should have been.

use std::cmp::Reverse;

use federant_core::member::{FederatedMember, Member, MemberError, Selector};
use federant_core::names::PoolName;
use federant_core::policy::{GROUPS, SUBJECT};

use super::{Holder, Seat, selector};
use crate::explain::caller::{likeness, literal, mentions, without_ids};
use crate::explain::report::{sentence, some_of};
use crate::explain::slips::{self, Slip};
use crate::explain::{Case, Diagnosis, Kind, mapping};

/// As Google's default mapping gives `attribute.aws_role`.
const AWS_ROLE: &str = "'arn:aws:sts::' + assertion.account + ':assumed-role/' + assertion.arn.extract('assumed-role/{role}/')";

/// A member that was meant to be a federated one, read as far as it can be.
pub(super) struct Reading<'a> {
    pub(super) text: &'a str,
    error: Option<MemberError>,
    pool: Option<PoolName>,
    selector: Option<Selector>,
}

impl<'a> Reading<'a> {
    pub(super) fn of(text: &'a str) -> Option<Self> {
        let error = match text.parse() {
            Ok(Member::Federated(FederatedMember { pool, selector })) => {
                return Some(Self {
                    text,
                    error: None,
                    pool: Some(pool),
                    selector: Some(selector),
                });
            }
            Ok(_) if !text.contains("/workloadIdentityPools/") || text.contains(".id.goog") => {
                return None;
            }
            Ok(_) => MemberError::UnknownType,
            Err(error) => error,
        };
        let pool =
            text.find("projects/").and_then(|at| Some(PoolName::split_from(text.get(at..)?)?.0));
        let mut tails = text.match_indices('/').filter_map(|(at, _)| text.get(at + 1..));
        let selector = tails.find_map(Selector::parse);
        let is_federated = selector.is_some() || pool.is_some() || text.starts_with("principal");
        is_federated.then_some(Self { text, error: Some(error), pool, selector })
    }

    /// The mapped key that it selects on.
    pub(super) fn key(&self) -> Option<String> {
        key_of(self.selector.as_ref()?)
    }

    fn value(&self) -> Option<&str> {
        match self.selector.as_ref()? {
            Selector::Subject(value)
            | Selector::Group(value)
            | Selector::Attribute { value, .. } => Some(value),
            Selector::WholePool => None,
        }
    }

    /// Whether making it work would let in no stranger.
    pub(super) fn is_safe(&self, case: &Case<'_>) -> bool {
        self.value().is_some_and(|value| keeps_strangers_out(case, value))
    }
}

pub(super) fn key_of(selector: &Selector) -> Option<String> {
    match selector {
        Selector::Subject(_) => Some(SUBJECT.to_owned()),
        Selector::Group(_) => Some(GROUPS.to_owned()),
        Selector::Attribute { name, .. } => Some(format!("attribute.{name}")),
        Selector::WholePool => None,
    }
}

fn keeps_strangers_out(case: &Case<'_>, value: &str) -> bool {
    let tests = format!("{} {value}", case.condition().unwrap_or_default());
    let tenant = case.model().and_then(|model| case.caller.text(model.tenant_claim));
    !case.shares_issuer()
        || case.caller.is_pinned_by(&tests)
        || tenant.is_some_and(|it| mentions(&tests, it))
}

pub(super) struct Fit {
    value: Value,
    /// Mistakes in the member's form and pool.
    flaws: usize,
    /// Whether it names another pool that exists, or well may.
    is_foreign: bool,
}

/// How the member's value compares with the caller's.
enum Value {
    Same,
    Slip(Slip, String),
    /// The caller has the value, but under this other key.
    Misfiled(String),
    /// A second attribute follows the first value.
    Chained,
    /// The provider does not map the key. This expression would give the member's value.
    Unmapped(Option<String>),
    /// The key is mapped from a claim that the token lacks.
    Unset,
    Unreadable,
    Other(String, (usize, usize)),
}

impl Fit {
    pub(super) fn of(case: &Case<'_>, reading: &Reading<'_>) -> Self {
        let other_pool = reading.pool.as_ref().filter(|pool| *pool != case.provider.pool());
        Self {
            value: Value::of(case, reading),
            flaws: usize::from(reading.error.is_some() || other_pool.is_some()),
            is_foreign: other_pool.is_some_and(|pool| {
                let own = case.provider.pool();
                let is_unrelated = pool.project() != own.project() && pool.id() != own.id();
                case.catalog.pools.contains_key(pool) || is_unrelated && reading.error.is_none()
            }),
        }
    }

    pub(super) fn is_meant_for_caller(&self) -> bool {
        !matches!(self.value, Value::Other(..) | Value::Unset)
    }

    /// The least is the nearest.
    pub(super) fn rank(&self, role_is_wrong: bool, inherited: bool) -> impl Ord + Copy + use<> {
        let (distance, likeness) = match self.value {
            Value::Same => (0, None),
            Value::Slip(..) | Value::Misfiled(_) | Value::Chained | Value::Unmapped(Some(_)) => {
                (1, None)
            }
            Value::Unreadable | Value::Unmapped(None) | Value::Unset => (4, None),
            Value::Other(_, likeness) => (4, Some(likeness)),
        };
        // Of members for others, one that shares a good deal with the caller says most.
        let distance = distance + usize::from(likeness.is_some_and(|(front, _)| front < 3));
        let distance =
            distance + self.flaws + usize::from(role_is_wrong) + 2 * usize::from(self.is_foreign);
        (distance, role_is_wrong, inherited, Reverse(likeness))
    }
}

impl Value {
    fn of(case: &Case<'_>, reading: &Reading<'_>) -> Self {
        let (Some(key), Some(expected)) = (reading.key(), reading.value()) else {
            return if reading.selector.is_some() { Self::Same } else { Self::Unreadable };
        };
        let (actual, others): (Vec<_>, Vec<_>) =
            mapping::values(case.identity()).partition(|(mapped, _)| *mapped == key);
        let actual = || actual.iter().map(|(_, value)| value);
        let slip = || actual().find_map(|it| Some((slips::whole(&case.caller, it, expected)?, it)));
        // A caller chooses its branch and the like, so only an identifying value counts as misfiled.
        let is_identifying = case.caller.is_pinned_by(expected)
            || !case.shares_issuer() && actual().next().is_none();
        let misfiled = others
            .iter()
            .find(|(_, value)| is_identifying && value == expected && value.contains(['/', ':']));
        let is_mapped = case.provider.mappings().any(|(mapped, _)| mapped == key);

        if actual().any(|actual| actual == expected) {
            Self::Same
        } else if chain(expected).len() > 1 {
            Self::Chained
        } else if let Some((other, _)) = misfiled {
            Self::Misfiled(other.clone())
        } else if let Some((slip, actual)) = slip() {
            Self::Slip(slip, actual.clone())
        } else if let Some(nearest) = actual().max_by_key(|actual| likeness(actual, expected)) {
            Self::Other(nearest.clone(), likeness(nearest, expected))
        } else if is_mapped {
            Self::Unset
        } else {
            Self::Unmapped(source(case, &key, expected))
        }
    }
}

/// An expression that gives `value` for this caller.
fn source(case: &Case<'_>, key: &str, value: &str) -> Option<String> {
    if key == GROUPS {
        let mut lists =
            case.request.claims.iter().filter_map(|(name, it)| Some((name, it.as_array()?)));
        let (name, _) = lists.find(|(_, items)| items.iter().any(|item| item == value))?;
        return Some(mapping::field("assertion", name));
    }
    match aws_role(case) {
        Some(role) if role == value => Some(AWS_ROLE.to_owned()),
        Some(_) if case.caller.workload.name == Some(value) => {
            Some("assertion.arn.extract('assumed-role/{role}/')".to_owned())
        }
        _ => mapping::source_of(case.request.claims, key.trim_start_matches("attribute."), value),
    }
}

/// The caller's ARN without the session, whose name changes from one login to the next.
fn aws_role<'a>(case: &Case<'a>) -> Option<&'a str> {
    let arn = case.caller.text("arn").filter(|arn| arn.contains(":assumed-role/"))?;
    Some(arn.rsplit_once('/')?.0)
}

/// `a/attribute.x/b` as `a` and `x/b`.
fn chain(value: &str) -> Vec<&str> {
    value.split("/attribute.").collect()
}

fn member(case: &Case<'_>, key: &str, value: &str) -> String {
    let selector = selector(key, value.to_owned());
    format!("`{}`", FederatedMember { pool: case.provider.pool().clone(), selector })
}

/// A member for this caller and as few others as can be, with the mapping that it needs, if any.
pub(in crate::explain) fn narrowest(case: &Case<'_>) -> String {
    let with_mapping = |key: &str, expression: &str, value: &str| {
        format!("{}, after mapping `{key}` to `{expression}`", member(case, key, value))
    };
    let caller = &case.caller;
    let is_apt = |(key, value): &(String, String)| match aws_role(case) {
        Some(role) => value == role || caller.workload.name == Some(value),
        None if caller.workload.name.or(caller.workload.id.map(|id| id.1)).is_none() => {
            key == SUBJECT
        }
        None => caller.is_singled_out_by(value) && keeps_strangers_out(case, value),
    };
    let is_usable =
        |(key, value): &(String, String)| key != GROUPS && (key != SUBJECT || value.len() <= 127);
    let mapped = || mapping::values(case.identity()).filter(is_usable);
    match (mapped().find(is_apt), aws_role(case), caller.workload.id) {
        (Some((key, value)), ..) => member(case, &key, &value),
        (_, Some(role), _) => with_mapping("attribute.aws_role", AWS_ROLE, role),
        (.., Some((claim, id))) => {
            with_mapping(&format!("attribute.{claim}"), &format!("assertion.{claim}"), id)
        }
        _ => match (caller.text("sub"), mapped().next()) {
            (Some(sub), first) if first.as_ref().is_none_or(|(_, subject)| subject != sub) => {
                with_mapping("attribute.sub", "assertion.sub", sub)
            }
            (_, Some((key, value))) => member(case, &key, &value),
            _ => "the `principal://` member of its subject".to_owned(),
        },
    }
}

/// What is wrong with the member itself, if anything. `rivals` are all the members in question.
pub(super) fn diagnose<'r>(
    case: &Case<'_>,
    holder: &Holder<'_>,
    seat: Seat<'_>,
    reading: &Reading<'_>,
    fit: &Fit,
    rivals: impl Iterator<Item = &'r Reading<'r>>,
) -> Option<Diagnosis> {
    let (key, expected) = (reading.key().unwrap_or_default(), reading.value().unwrap_or_default());
    let safely =
        |key: &str, value: &str| match !value.is_empty() && keeps_strangers_out(case, value) {
            true => member(case, key, value),
            false => narrowest(case),
        };
    let rewrite = |member: String| format!("Write the member as {member}.");
    let against = |actual: &str| (format!("{key} is `{actual}`"), format!("`{expected}`"));

    let about_value = match &fit.value {
        Value::Same | Value::Unreadable => None,
        Value::Slip(slip, actual) => {
            let (found, wanted) = against(actual);
            let more = match slip {
                Slip::Wildcard => {
                    " Give each further value a member of its own, or map the part that they share to an attribute."
                }
                _ => slips::caveat(*slip, actual, expected),
            };
            let mended = match aws_role(case) {
                Some(_) if key == SUBJECT => narrowest(case),
                _ => safely(&key, actual),
            };
            let diagnosis = Diagnosis::mistake(slip.reason(), slip.headline());
            Some(
                diagnosis
                    .comparing(found, wanted)
                    .detail(slip.background())
                    .fix(rewrite(mended) + more),
            )
        }
        Value::Misfiled(other) => Some(
            Diagnosis::mistake(
                "other-claim",
                format!("the member looks for the value of {other} in {key}"),
            )
            .details(
                mapping::values(case.identity())
                    .find(|(it, _)| *it == key)
                    .map(|(_, it)| sentence(&against(&it).0)),
            )
            .fix(rewrite(safely(other, expected))),
        ),
        Value::Chained => Some(chained(case, &key, expected)),
        Value::Unmapped(source) => Some(unmapped(case, holder, reading, &key, source.as_deref())),
        Value::Unset => Some(unset(case, holder, &key, expected)),
        Value::Other(actual, _) => {
            let others =
                rivals.filter(|it| it.key().as_ref() == Some(&key)).filter_map(Reading::value);
            let others = some_of(others.filter(|other| *other != expected));
            let difference = case.caller.difference(actual, expected);
            let headline = match difference.kind() {
                Kind::Intended => {
                    format!("no member takes in {}", case.caller.describe(&difference))
                }
                _ => "the subject has another shape than the members expect".to_owned(),
            };
            let is_apt = case.caller.is_singled_out_by(actual) && aws_role(case).is_none();
            let admit = holder.grant(&if is_apt { safely(&key, actual) } else { narrowest(case) });
            let (found, wanted) = against(actual);
            Some(
                Diagnosis::new(difference.kind(), difference.reason(), headline)
                    .comparing(found, wanted)
                    .details(case.caller.background(&difference, expected))
                    .details((!others.is_empty()).then(|| format!("Other members name {others}.")))
                    .fix(case.caller.advice(&difference, "the binding", &admit)),
            )
        }
    };

    let mended = || rewrite(safely(&key, expected));
    let diagnosis = match (about_form(case, reading, fit), about_value) {
        (None, None) => return None,
        (Some(form), _) if fit.is_foreign && fit.is_meant_for_caller() => form.fix(format!(
            "If the caller belongs in that pool, have it ask for a provider there. If it is meant to get in from this one, {}.",
            holder.grant(&if matches!(fit.value, Value::Same) { safely(&key, expected) } else { narrowest(case) })
        )),
        (Some(form), None) => form.fix(mended()),
        (Some(form), Some(value)) => {
            // The advice on an unmapped key leaves the member as it is.
            let more = matches!(fit.value, Value::Unmapped(Some(_))).then(mended);
            let fix = [value.fix.clone()].into_iter().chain(more).collect::<Vec<_>>().join(" ");
            value.detail(form.cause()).fix(fix)
        }
        (None, Some(value)) => value,
    };
    let place = seat.member.span.find(expected).filter(|_| fit.flaws == 0 && !expected.is_empty());
    let nearest = format!("The nearest member is `{}`.", reading.text);
    Some(diagnosis.detail(nearest).at(place.as_ref().unwrap_or(&seat.member.span)))
}

fn about_form(case: &Case<'_>, reading: &Reading<'_>, fit: &Fit) -> Option<Diagnosis> {
    const REFUSED: &str = "Google refuses such a policy, so the binding does not exist.";
    let own = case.provider.pool();
    let against = |pool: &PoolName, diagnosis: Diagnosis| {
        diagnosis.comparing(format!("it names `{pool}`"), format!("`{own}`"))
    };
    Some(match (&reading.error, &reading.pool) {
        (Some(MemberError::ProjectId(member)), _) => against(
            &member.pool,
            Diagnosis::mistake("project-id", "the member has the project id in place of the project number").detail(REFUSED),
        ),
        (Some(error), _) => Diagnosis::mistake("malformed-member", "the member is malformed")
            .detail(sentence(&error.to_string()))
            .detail(REFUSED),
        (None, Some(pool)) if pool != own => against(pool, match pool.project() == own.project() {
            _ if fit.is_foreign => Diagnosis::mistake("other-pool", "the member is for another pool"),
            true => Diagnosis::mistake("no-such-pool", format!("the member names the pool `{}`, which the set-up does not have", pool.id())),
            false => Diagnosis::mistake("project-number", "the member names a pool in another project")
                .detail("The number must be that of the pool's project, which need not be the account's."),
        }),
        (None, _) => return None,
    })
}

fn chained(case: &Case<'_>, key: &str, expected: &str) -> Diagnosis {
    let links = chain(expected);
    let first = links.first().map(|value| (key.to_owned(), *value));
    let rest = links.iter().skip(1).filter_map(|link| link.split_once('/'));
    let parts: Vec<_> = first
        .into_iter()
        .chain(rest.map(|(name, value)| (format!("attribute.{name}"), value)))
        .collect();
    let actual =
        |key: &str| mapping::values(case.identity()).find(|(it, _)| it == key).map(|(_, it)| it);

    let subject = without_ids(&case.identity().subject);
    let subject_has_all = parts
        .iter()
        .all(|(key, value)| actual(key).as_deref() == Some(value) && mentions(&subject, value));
    let fix = if subject_has_all {
        format!(
            "The subject holds all of these values, so write the member as {}.",
            member(case, SUBJECT, &case.identity().subject)
        )
    } else {
        let name = |key: &str| key.rsplit('.').next().unwrap_or(key).to_owned();
        let source = |key: &str| match case.provider.mappings().find(|(it, _)| *it == key) {
            Some((_, Some(expression))) if !expression.text().contains('?') => {
                expression.text().to_owned()
            }
            Some((_, Some(expression))) => format!("({})", expression.text()),
            _ => mapping::field("assertion", &name(key)),
        };
        let join = |part: &dyn Fn(&(String, &str)) -> String, glue: &str| {
            parts.iter().map(part).collect::<Vec<_>>().join(glue)
        };
        let joined = format!("attribute.{}", join(&|(key, _)| name(key), "_and_"));
        format!(
            "Join them in one attribute: map `{joined}` to `{}`, and write the member as {}.",
            join(&|(key, _)| source(key), &format!(" + {} + ", literal(":"))),
            member(case, &joined, &join(&|(_, value)| (*value).to_owned(), ":"))
        )
    };
    let found =
        actual(key).map_or(format!("{key} is not set"), |actual| format!("{key} is `{actual}`"));
    Diagnosis::mistake("chained-attributes", "a member can name only one attribute")
        .comparing(found, format!("`{expected}`"))
        .detail("All that follows the first attribute's name is read as one value.")
        .fix(fix)
}

fn unmapped(
    case: &Case<'_>,
    holder: &Holder<'_>,
    reading: &Reading<'_>,
    key: &str,
    source: Option<&str>,
) -> Diagnosis {
    let mapped = some_of(case.provider.mappings().map(|(key, _)| key));
    let name = key.trim_start_matches("attribute.");
    let claim = case.caller.text(name).filter(|_| source.is_none());
    let fix = match source {
        Some(source) if reading.is_safe(case) => {
            format!("Map `{key}` to `{source}` in the provider's `attribute_mapping`.")
        }
        Some(_) => format!(
            "Mapping it would let in anyone with that value, so instead {}.",
            holder.grant(&narrowest(case))
        ),
        None => format!("If this caller is meant to get in, {}.", holder.grant(&narrowest(case))),
    };
    let dropped = (key == "attribute.aws_role")
        .then(|| "Any `attribute_mapping` replaces all of AWS's default one.".to_owned());
    Diagnosis::mistake(
        "unmapped-attribute",
        format!("the member selects on `{key}`, which the provider does not map"),
    )
    .detail(format!("Members see only what is mapped, which here is {mapped}."))
    .details(dropped)
    .details(
        claim.map(|actual| {
            format!("Mapping it would not be enough: the token's {name} is `{actual}`.")
        }),
    )
    .fix(fix)
}

fn unset(case: &Case<'_>, holder: &Holder<'_>, key: &str, expected: &str) -> Diagnosis {
    let missing = mapping::missing_claim(case, key);
    let fix = match &missing {
        Some((claim, Some(meant))) => {
            format!("In the mapping of `{key}`, write `{meant}` in place of `{claim}`.")
        }
        Some((claim, None))
            if claim == "assertion.environment" && !expected.contains([':', '/']) =>
        {
            let outside =
                crate::explain::caller::Difference::OutsideEnvironment(expected.to_owned());
            case.caller.advice(&outside, "the binding", "")
        }
        _ => format!("If this caller is meant to get in, {}.", holder.grant(&narrowest(case))),
    };
    Diagnosis::mistake(
        "missing-claim",
        "the member selects on something that this token does not have",
    )
    .comparing(format!("{key} is not set"), format!("`{expected}`"))
    .details(missing.map(|(claim, _)| format!("Its mapping reads `{claim}`, which is missing.")))
    .fix(fix)
}
