//! What is wrong with the nearest member, and what it should have been.

use federant_core::diagnostic::Code;
use federant_core::member::MemberError;
use federant_core::policy::SUBJECT;

use super::fit::{Fit, Reading, Value, chain};
use super::narrow::{aws_role, keeps_strangers_out, member, narrowest, safely};
use super::{Holder, Seat};
use crate::explain::caller::{Difference, literal, mentions, without_ids};
use crate::explain::report::{sentence, some_of};
use crate::explain::slips::{self, Slip};
use crate::explain::{Case, Diagnosis, Kind, mapping, one_line};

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
    let about_value = match &fit.value {
        Value::Same | Value::Unreadable => None,
        Value::Slip(slip, actual) => Some(slipped(case, *slip, &key, actual, expected)),
        Value::Misfiled(other) => {
            let headline = format!("the member looks for the value of {other} in {key}");
            let diagnosis = Diagnosis::mistake(Code::OtherClaim, headline)
                .comparing(state_of(case, &key), format!("`{expected}`"));
            Some(diagnosis.fix(rewrite(safely(case, other, expected))))
        }
        Value::Chained => Some(chained(case, &key, expected)),
        Value::Unmapped(source) => Some(unmapped(case, holder, reading, &key, source.as_deref())),
        Value::Unset => Some(unset(case, holder, &key, expected)),
        Value::Other(actual, _) if actual.is_empty() => Some(
            Diagnosis::mistake(Code::NoValue, format!("the mapping of {key} gives an empty value"))
                .comparing(format!("{key} is empty"), format!("`{expected}`"))
                .details(origin(case, &key))
                .detail("An empty claim does that, and so does an `extract` that finds nothing.")
                .fix(holder.offer(case)),
        ),
        Value::Other(actual, _) => {
            let others = rivals.filter(|it| it.key().as_ref() == Some(&key));
            let others = some_of(others.filter_map(Reading::value).filter(|it| *it != expected));
            let others = (!others.is_empty()).then(|| format!("Other members name {others}."));
            Some(kept_out(case, holder, &key, actual, expected).details(others))
        }
    };

    let mended = match fit.value {
        Value::Same | Value::Unmapped(Some(_)) => safely(case, &key, expected),
        _ => narrowest(case),
    };
    // Nothing in such a member says that it was meant for this caller rather than a stranger.
    let in_full = match keeps_strangers_out(case, expected) {
        true => rewrite(mended.clone()),
        false => format!("If this caller is meant to get in, write the member as {mended}."),
    };
    let form = about_form(case, reading, fit);
    let at_fault = match (&reading.pool, &form) {
        (Some(pool), Some(_)) if pool != case.provider.pool() => pool.as_str(),
        (_, Some(_)) => "",
        (_, None) => expected,
    };
    let diagnosis = match (form, about_value) {
        (None, None) => return None,
        (None, Some(value)) => value,
        (Some(form), _) if fit.is_foreign && fit.is_meant_for_caller() => form.fix(format!(
            "If the caller belongs in that pool, have it ask for a provider there. If it is meant \
             to get in from this one, {}.",
            holder.grant(&mended)
        )),
        (Some(form), None) if seat.member.span.file().ends_with(".tf") => {
            form.fix(in_full + " The pool resource's `name` gives `projects/…/POOL`.")
        }
        (Some(form), None) => form.fix(in_full),
        // The advice on an unmapped key leaves the member as it is.
        (Some(form), Some(value)) if matches!(fit.value, Value::Unmapped(Some(_))) => {
            let fix = format!("{} {in_full}", value.fix.text);
            value.detail(form.cause()).fix(fix)
        }
        (Some(form), Some(value)) => value.detail(form.cause()),
    };
    // The last occurrence: a value such as `github` may also be the pool's id.
    let start = reading.text.rfind(at_fault).unwrap_or_default();
    let place = seat.member.span.narrow(reading.text, start..start + at_fault.len());
    Some(diagnosis.detail(format!("The nearest member is `{}`.", reading.text)).at(&place))
}

fn rewrite(member: String) -> String {
    format!("Write the member as {member}.")
}

fn state_of(case: &Case<'_>, key: &str) -> String {
    case.value_of(key).map_or(format!("{key} is not set"), |value| format!("{key} is `{value}`"))
}

/// Where a value comes from, unless its key says so.
fn origin(case: &Case<'_>, key: &str) -> Option<String> {
    case.written.attribute_mapping.as_ref()?;
    let text = case.provider.mappings().find(|(mapped, _)| *mapped == key)?.1?.text().trim();
    let plain = key.replace(SUBJECT, "attribute.sub").replace("attribute.", "assertion.");
    (text != plain).then(|| format!("{key} is mapped from `{}`.", one_line(text)))
}

fn slipped(case: &Case<'_>, slip: Slip, key: &str, actual: &str, expected: &str) -> Diagnosis {
    let mended = match aws_role(case) {
        Some(_) if key == SUBJECT => narrowest(case),
        _ if case.caller.would_widen(actual, expected) => narrowest(case),
        _ => safely(case, key, actual),
    };
    let mut fix = rewrite(mended) + &slips::caveat(case, slip, actual, expected);
    if slip == Slip::Wildcard {
        fix += " Give each further value a member of its own, or map the part that they share to \
                an attribute.";
    }
    Diagnosis::mistake(slip.reason(), slip.headline())
        .comparing(format!("{key} is `{actual}`"), format!("`{expected}`"))
        .detail(slip.background())
        .details(origin(case, key))
        .fix(fix)
}

fn kept_out(
    case: &Case<'_>,
    holder: &Holder<'_>,
    key: &str,
    actual: &str,
    expected: &str,
) -> Diagnosis {
    let difference = case.caller.difference(actual, expected);
    let headline = match difference.kind() {
        Kind::Intended => format!("the binding keeps out {}", case.caller.describe(&difference)),
        _ => "the subject has another shape than the members expect".to_owned(),
    };
    let is_apt = case.caller.is_singled_out_by(actual) && aws_role(case).is_none();
    let admit = holder.grant(&if is_apt { safely(case, key, actual) } else { narrowest(case) });
    Diagnosis::new(difference.kind(), difference.reason(), headline)
        .comparing(format!("{key} is `{actual}`"), format!("`{expected}`"))
        .details(case.caller.background(&difference, actual, expected))
        .details(origin(case, key))
        .fix(case.caller.advice(&difference, "the binding", &admit))
}

fn about_form(case: &Case<'_>, reading: &Reading<'_>, fit: &Fit) -> Option<Diagnosis> {
    const REFUSED: &str = "Google refuses such a policy, so the binding does not exist.";
    let own = case.provider.pool();
    if let Some(error) =
        reading.error.as_ref().filter(|it| !matches!(it, MemberError::ProjectId(_)))
    {
        let diagnosis = Diagnosis::mistake(Code::MalformedMember, "the member is malformed");
        return Some(diagnosis.detail(sentence(&error.to_string())).detail(REFUSED));
    }
    let pool = reading.pool.as_ref().filter(|pool| *pool != own)?;
    let diagnosis = if reading.error.is_some() {
        let headline = "the member has the project id in place of the project number";
        Diagnosis::mistake(Code::ProjectId, headline).detail(REFUSED)
    } else if fit.is_foreign {
        Diagnosis::mistake(Code::OtherPool, "the member is for another pool")
    } else if pool.project() == own.project() {
        let headline = format!("the member names the pool `{}`, which does not exist", pool.id());
        Diagnosis::mistake(Code::NoSuchPool, headline)
    } else {
        Diagnosis::mistake(Code::ProjectNumber, "the member names a pool in another project")
            .detail(
                "The number must be that of the pool's project, which need not be the account's.",
            )
    };
    Some(diagnosis.comparing(format!("it names `{pool}`"), format!("`{own}`")))
}

fn chained(case: &Case<'_>, key: &str, expected: &str) -> Diagnosis {
    let links = chain(expected);
    let first = links.first().map(|value| (key.to_owned(), *value));
    let rest = links.iter().skip(1).filter_map(|link| link.split_once('/'));
    let parts: Vec<_> = first
        .into_iter()
        .chain(rest.map(|(name, value)| (format!("attribute.{name}"), value)))
        .collect();

    let subject = without_ids(&case.identity().subject);
    let subject_has_all = parts
        .iter()
        .all(|(key, value)| case.value_of(key) == Some(value) && mentions(&subject, value));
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

    Diagnosis::mistake(Code::ChainedAttributes, "a member can name only one attribute")
        .comparing(state_of(case, key), format!("`{expected}`"))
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
        Some(_) => {
            format!("Mapping it would let in anyone with that value. {}", holder.offer(case))
        }
        None => holder.offer(case),
    };
    let dropped = (key == "attribute.aws_role")
        .then(|| "Any `attribute_mapping` replaces all of AWS's default one.".to_owned());
    Diagnosis::mistake(
        Code::UnmappedAttribute,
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
            let outside = Difference::OutsideEnvironment(expected.to_owned());
            case.caller.advice(&outside, "the binding", "")
        }
        _ => holder.offer(case),
    };
    Diagnosis::mistake(
        Code::MissingClaim,
        "the member selects on something that this token does not have",
    )
    .comparing(format!("{key} is not set"), format!("`{expected}`"))
    .details(missing.map(|(claim, _)| format!("Its mapping reads `{claim}`, which is missing.")))
    .fix(fix)
}
