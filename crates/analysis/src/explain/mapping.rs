//! The mapping stage: an expression that gives nothing, the wrong type, or too much.

use federant_core::credential::CredentialRules;
use federant_core::diagnostic::Code;
use federant_core::policy::{GROUPS, Identity, SUBJECT};
use federant_core::refusal::{Defect, MappingFault};
use federant_core::source::Span;
use federant_core::text::closest;
use federant_core::wire::sts::OAuthError;
use federant_core::{Refusal, Stage};
use serde_json::{Map, Value};

use super::caller::literal;
use super::{Case, Diagnosis, Step, one_line};

pub(super) fn step(case: &Case<'_>) -> Step {
    let found = case.refusals(Stage::Mapping).map(|refusal| {
        let diagnosis = match refusal {
            Refusal::Mapping(fault) => diagnose(case, fault).at(place(case, fault.key())),
            Refusal::Defect { defect: Defect::Invalid(problem), .. } => {
                Diagnosis::invalid(problem, expression_at(case, &problem.span))
            }
            Refusal::Defect { defect: Defect::Unknown(unknown), .. } => {
                return Diagnosis::unknown("the mapping of the subject", unknown);
            }
            other => Diagnosis::mistake(Code::InvalidSetting, other.to_string()),
        };
        Diagnosis { google_error: Some(OAuthError::from(refusal).to_string()), ..diagnosis }
    });
    Step::new(Stage::Mapping, "the claims become", found.collect()).showing(case.values.clone())
}

/// Each mapped key with its value, and `google.groups` once for each group.
pub(super) fn values(identity: &Identity) -> impl Iterator<Item = (String, String)> {
    let subject = Some(&identity.subject).filter(|subject| !subject.is_empty());
    let subject = subject.map(|subject| (SUBJECT.to_owned(), subject.clone()));
    let groups = identity.groups.iter().flatten().map(|group| (GROUPS.to_owned(), group.clone()));
    let attributes = identity
        .attributes
        .iter()
        .map(|(name, value)| (format!("attribute.{name}"), value.clone()));
    subject.into_iter().chain(attributes).chain(groups)
}

/// Where the expression for `key` was written, or else the whole mapping.
pub(super) fn place<'a>(case: &Case<'a>, key: Option<&str>) -> &'a Span {
    let Some(mapping) = &case.written.attribute_mapping else { return &case.written.id.span };
    let entry = mapping.known().into_iter().flatten().find(|it| Some(it.key.value.as_str()) == key);
    entry.map_or(&mapping.span, |entry| &entry.expression.span)
}

fn expression_at<'a>(case: &Case<'a>, span: &Span) -> Option<&'a str> {
    let entries = case.written.attribute_mapping.as_ref()?.known()?;
    let mut expressions = entries.iter().map(|entry| &entry.expression).filter(|expression| {
        expression.span.file() == span.file()
            && expression.span.range().contains(&span.range().start)
    });
    // A mapping that was computed has one place for all its entries.
    expressions.next().filter(|_| expressions.next().is_none())?.known().map(String::as_str)
}

fn diagnose(case: &Case<'_>, fault: &MappingFault) -> Diagnosis {
    match fault {
        MappingFault::NoValue { key, expression, cause } => {
            let headline = format!("{key} gets no value from `{}`", one_line(expression));
            let fix = match missing_claim(case, key) {
                Some((claim, Some(meant))) => format!("Write `{meant}` in place of `{claim}`."),
                _ if key == SUBJECT => format!(
                    "Map `{SUBJECT}` from a claim that all of this issuer's tokens have, such as \
                     `{}`.{}",
                    usual_subject(case),
                    REBIND
                ),
                _ => {
                    format!("Correct the expression for `{key}`, or remove it if nothing reads it.")
                }
            };
            Diagnosis::mistake(Code::NoValue, headline)
                .detail(super::report::sentence(cause))
                .fix(fix)
        }
        MappingFault::WrongType { key, expression, expected, actual } => {
            let expression = one_line(expression);
            Diagnosis::mistake(Code::WrongType, format!("{key} is mapped to the wrong type"))
                .comparing(format!("`{expression}` gives {actual}"), expected)
                .fix(retyped(case, key, &expression, actual))
        }
        MappingFault::SubjectTooLong { subject } => {
            let short = case.caller.workload.id.map(|(claim, _)| claim).or_else(|| {
                ["userid", "oid", "sub"]
                    .into_iter()
                    .find(|claim| case.caller.text(claim).is_some_and(|value| value.len() <= 127))
            });
            let short = match short {
                Some(claim) => format!("`assertion.{claim}`"),
                None => {
                    "the part of it that identifies the workload, taken with `extract`".to_owned()
                }
            };
            Diagnosis::mistake(Code::SubjectTooLong, format!("{SUBJECT} is too long"))
                .comparing(
                    format!("`{subject}` has {} bytes", subject.len()),
                    "a value of at most 127 bytes",
                )
                .fix(format!(
                    "Map `{SUBJECT}` to something short that is still unique: {short}. Do not cut \
                     it to length, or two workloads could become one.{REBIND}"
                ))
        }
        MappingFault::TooManyGroups { .. } => {
            Diagnosis::mistake(Code::TooManyGroups, fault.to_string())
                .fix("Map only the groups that bindings name, with `.filter(g, g in [...])`.")
        }
        MappingFault::TooLarge { .. } => {
            let largest = case.values.iter().max_by_key(|(_, value)| value.len());
            Diagnosis::mistake(Code::TooLarge, fault.to_string())
                .details(
                    largest.map(|(key, value)| {
                        format!("The largest is {key}, at {} bytes.", value.len())
                    }),
                )
                .fix("Map only what bindings name: a condition can read any claim without it.")
        }
    }
}

const REBIND: &str = " Members that name a subject must change with it.";

fn retyped(case: &Case<'_>, key: &str, expression: &str, actual: &str) -> String {
    let compares = ["==", "!=", " in ", "With(", ".matches(", ".contains("];
    let is_test = compares.iter().any(|operator| expression.contains(operator));
    match (key, actual) {
        (GROUPS, "a string") => {
            format!("Make it a list: `[{expression}]`, or `{expression}.split(',')`.")
        }
        (GROUPS, _) => format!("Map `{GROUPS}` from a claim that is a list of strings."),
        (SUBJECT, "a boolean") if is_test => format!(
            "A test belongs in the condition: map `{SUBJECT}` to `{}`, and add `{expression}` to \
             `attribute_condition` with `&&`.",
            usual_subject(case)
        ),
        (_, "a boolean") if is_test => format!(
            "A test belongs in the condition: add `{expression}` to `attribute_condition` with \
             `&&`. To bind on its result, map `{key}` to `string({expression})`."
        ),
        (_, "a boolean") => format!("Map `{key}` to `string({expression})`."),
        (_, "a number") => format!("Map `{key}` to `string(int({expression}))`."),
        (_, "a list") => format!(
            "Map `{key}` to one item, `{expression}[0]`. To bind on any of the items, map the \
             list to `{GROUPS}`."
        ),
        _ => format!("Map `{key}` to one field that holds a string."),
    }
}

fn usual_subject(case: &Case<'_>) -> &'static str {
    match (case.provider.credential(), case.caller.text("arn")) {
        (Ok(CredentialRules::X509(_)), _) => super::certificates::certificate_name(case),
        (Ok(CredentialRules::Saml(_)), _) => "assertion.subject",
        (_, Some(_)) => "assertion.arn",
        (_, None) => "assertion.sub",
    }
}

/// A claim that the mapping of `key` reads and the token lacks, with the one it probably misspells.
pub(super) fn missing_claim(case: &Case<'_>, key: &str) -> Option<(String, Option<String>)> {
    let (_, expression) = case.provider.mappings().find(|(mapped, _)| *mapped == key)?;
    let mut read = expression?.reads().fields("assertion");
    let claim = read.find(|claim| !case.request.claims.contains_key(*claim))?;
    Some(match unbracketed(case, expression?.text()) {
        Some((written, meant)) => (written, Some(meant)),
        None => (field("assertion", claim), misspelt(case, claim).map(|it| field("assertion", it))),
    })
}

/// A claim with a dot in its name, which CEL takes for a path: as written, and as it must be.
pub(super) fn unbracketed(case: &Case<'_>, expression: &str) -> Option<(String, String)> {
    let dotted = case.request.claims.keys().filter(|name| name.contains('.'));
    let mut forms = dotted.map(|name| (format!("assertion.{name}"), field("assertion", name)));
    forms.find(|(written, _)| expression.contains(written))
}

/// The token's claim that `claim` is a slip for. One that the issuer has in other tokens is no
/// slip.
pub(super) fn misspelt<'a>(case: &Case<'a>, claim: &str) -> Option<&'a str> {
    if case.issuer_has(claim) {
        return None;
    }
    let names = || case.request.claims.keys().map(String::as_str);
    let is_shortened = |name: &&str| claim.len() > 3 && name.starts_with(claim);
    let by_spelling = closest(claim, names()).filter(|_| claim.len() > 3);
    by_spelling.or_else(|| names().filter(is_shortened).min_by_key(|name| name.len()))
}

/// The expression for a claim, however nested, that has this value. One called `name` is preferred.
pub(super) fn source_of(claims: &Map<String, Value>, name: &str, value: &str) -> Option<String> {
    let mut found = Vec::new();
    let mut pending = std::collections::VecDeque::from([("assertion".to_owned(), claims)]);
    while let Some((path, object)) = pending.pop_front() {
        for (key, claim) in object {
            match claim {
                Value::String(text) if text == value => {
                    found.push((key != name, field(&path, key)))
                }
                Value::Object(inner) => pending.push_back((field(&path, key), inner)),
                _ => {}
            }
        }
    }
    found.into_iter().min_by_key(|(other_name, _)| *other_name).map(|(_, path)| path)
}

/// `parent.name`, or `parent['name']` where CEL needs that.
pub(super) fn field(parent: &str, name: &str) -> String {
    const RESERVED: [&str; 2] = ["namespace", "package"];
    let is_plain = name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
        && name.starts_with(|c: char| !c.is_ascii_digit());
    match is_plain && !RESERVED.contains(&name) {
        true => format!("{parent}.{name}"),
        false => format!("{parent}[{}]", literal(name)),
    }
}
