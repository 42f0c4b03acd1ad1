//! The mapping stage: an expression that gives nothing, the wrong type, or too much.

use federant_core::cel::Type;
use federant_core::credential::CredentialRules;
use federant_core::diagnostic::{Code, Fix};
use federant_core::member::attribute_name;
use federant_core::policy::{GROUPS, Provider, SUBJECT};
use federant_core::refusal::{Defect, MappingFault};
use federant_core::setup::Mapping;
use federant_core::wire::sts::OAuthError;
use federant_core::{Diagnostic, Refusal, Stage};

use super::advice::{Advice, works};
use super::answer::{Diagnosis, Step};
use super::certificates::certificate_name;
use super::claims::{Missing, source_for, unsafe_to_mend};
use super::query::{Change, Exchange};
use super::words::{field, one_line, sentence};

const REBIND: &str = "Members that name a subject must change with it.";

pub(super) fn step(exchange: &Exchange<'_>) -> Step {
    let found = exchange.refusals(Stage::Mapping).map(|refusal| match refusal {
        Refusal::Mapping(fault) => {
            let place = match (fault.key(), &exchange.written.attribute_mapping) {
                (None, Some(mapping)) => &mapping.span,
                (key, _) => exchange.provider.mapping_span(key.unwrap_or_default()),
            };
            diagnose(exchange, fault).at(place).told_as(&OAuthError::from(refusal))
        }
        Refusal::Defect { defect: Defect::Invalid(problem), .. } => invalid(exchange, problem),
        Refusal::Defect { defect: Defect::Unknown(unknown), .. } => {
            Diagnosis::unknown("the mapping of the subject", unknown)
        }
        other => Diagnosis::mistake(Code::InvalidSetting, other.to_string()),
    });
    Step::new(Stage::Mapping, "the claims become", found.collect()).showing(exchange.values.clone())
}

fn invalid(exchange: &Exchange<'_>, problem: &Diagnostic) -> Diagnosis {
    let written = exchange.written.attribute_mapping.as_ref().and_then(|it| it.known());
    let entries = written.map_or(&[][..], Vec::as_slice);
    let is_key = |text: &str| [SUBJECT, GROUPS].contains(&text) || attribute_name(text).is_some();

    if let Some(Mapping { key, expression }) = entries.iter().find(|it| !is_key(&it.key.value))
        && problem.code == Code::InvalidMappingKey
    {
        let diagnosis = Diagnosis::invalid(problem, None)
            .told_as(&format_args!("400: Invalid mapped attribute key: {}", key.value));
        return match expression.known().filter(|text| is_key(text)) {
            Some(meant) => diagnosis.fix(turned_around(exchange, meant, &key.value)),
            None => diagnosis,
        };
    }
    let mut at_fault = entries.iter().map(|entry| &entry.expression).filter(|expression| {
        expression.span.file() == problem.span.file()
            && expression.span.range().contains(&problem.span.range().start)
    });
    // A mapping that was computed has one place for all its entries.
    let only = at_fault.next().filter(|_| at_fault.next().is_none());
    Diagnosis::invalid(problem, only.and_then(|it| it.known()).map(String::as_str))
}

/// The fix for an entry that has the claim as its key, and `key` as its expression.
fn turned_around(exchange: &Exchange<'_>, key: &str, claim: &str) -> String {
    let mut members = exchange.model.grants_of(exchange.provider.compiled.pool());
    let source = members.find_map(|grant| {
        grant.federated().filter(|member| member.selector.key().is_some_and(|it| it == key))?;
        source_for(exchange, key, grant.value())
    });
    if exchange.may_be_stranger("") {
        return unsafe_to_mend(exchange, "this entry, whose key and expression are swapped,");
    }
    match source.filter(|source| source != claim) {
        Some(source) => format!(
            "The key comes first and the claim second: map `{key}` to `{source}`. That claim has \
             the value that a member names, and `{claim}` does not."
        ),
        None => format!("The key comes first and the claim second: map `{key}` to `{claim}`."),
    }
}

fn diagnose(exchange: &Exchange<'_>, fault: &MappingFault) -> Diagnosis {
    match fault {
        MappingFault::NoValue { key, expression, cause } => {
            let headline = format!("{key} gets no value from `{}`", one_line(expression));
            let respelt =
                Missing::in_mapping(exchange, key).and_then(|it| it.mend_mapping(exchange, key));
            let fix = respelt.unwrap_or_else(|| {
                if key != SUBJECT {
                    let text = "Correct the expression, or remove it if nothing reads it.";
                    return text.into();
                }
                let usual = usual_subject(exchange);
                let text = format!(
                    "Map `{SUBJECT}` from a claim that all of this issuer's tokens have, such as \
                     `{usual}`. {REBIND}"
                );
                remap(exchange, key, usual, text)
            });
            Diagnosis::mistake(Code::NoValue, headline).detail(sentence(cause)).fix(fix)
        }
        MappingFault::WrongType { key, expression, expected, actual } => {
            let expression = one_line(expression);
            Diagnosis::mistake(Code::WrongType, format!("{key} is mapped to the wrong type"))
                .comparing(format!("`{expression}` gives {actual}"), expected)
                .fix(retyped(exchange, key, &expression))
        }
        MappingFault::SubjectTooLong { subject } => {
            let limit = Provider::MAX_SUBJECT_BYTES;
            Diagnosis::mistake(Code::SubjectTooLong, format!("{SUBJECT} is too long"))
                .comparing(
                    format!("`{subject}` has {} bytes", subject.len()),
                    format!("a value of at most {limit} bytes"),
                )
                .fix(shorter_subject(exchange))
        }
        MappingFault::TooManyGroups { .. } => {
            Diagnosis::mistake(Code::TooManyGroups, fault.to_string())
                .fix("Map only the groups that bindings name, with `.filter(g, g in [...])`.")
        }
        MappingFault::TooLarge { .. } => {
            let largest = exchange.values.iter().max_by_key(|(_, value)| value.len());
            let largest =
                largest.map(|(key, it)| format!("The largest is {key}, at {} bytes.", it.len()));
            Diagnosis::mistake(Code::TooLarge, fault.to_string())
                .details(largest)
                .fix("Map only what bindings name: a condition can read any claim without it.")
        }
    }
}

/// `text`, if mapping `key` to `expression` is proved to be safe.
fn remap(exchange: &Exchange<'_>, key: &str, expression: &str, text: String) -> Fix {
    match Advice::first(exchange, [Change::mapping(key, expression)]) {
        Some(advice) => advice.give(text, None),
        None => unsafe_to_mend(exchange, &format!("the mapping of `{key}`")).into(),
    }
}

fn shorter_subject(exchange: &Exchange<'_>) -> Fix {
    let caller = &exchange.caller;
    let fits =
        |claim: &&str| caller.text(claim).is_some_and(|it| it.len() <= Provider::MAX_SUBJECT_BYTES);
    let id = caller.workload.id.map(|(claim, _)| claim);
    let text = |short: &str| {
        format!(
            "Map `{SUBJECT}` to something short that is still unique: {short}. Do not cut it to \
             length, or two workloads could become one. {REBIND}"
        )
    };
    match id.into_iter().chain(["userid", "oid", "sub"]).find(fits) {
        Some(claim) => {
            let expression = field("assertion", claim);
            remap(exchange, SUBJECT, &expression, text(&format!("`{expression}`")))
        }
        None => text("the part of it that identifies the workload, taken with `extract`").into(),
    }
}

/// Tries each conversion on the engine, and advises the first that gives a value of the right type.
fn retyped(exchange: &Exchange<'_>, key: &str, expression: &str) -> Fix {
    if exchange.mapping(key).is_some_and(|it| it.result() == Type::Bool) {
        let test = format!(
            "A test belongs in the condition: add `{expression}` to `attribute_condition` with `&&`"
        );
        return match key {
            SUBJECT => format!("{test}, and map `{SUBJECT}` to `{}`.", usual_subject(exchange)),
            _ => format!("{test}, and remove `{key}`."),
        }
        .into();
    }
    let conversions = match key {
        GROUPS => vec![(format!("[{expression}]"), " If it holds several, use `.split(',')`.")],
        _ => vec![
            (format!("string(int({expression}))"), ""),
            (format!("string({expression})"), ""),
            (format!("{expression}[0]"), " To bind on any item, map the list to `google.groups`."),
        ],
    };
    let works = |(converted, _): &(String, &str)| works(exchange, &Change::mapping(key, converted));
    match conversions.into_iter().find(works) {
        Some((converted, more)) => {
            remap(exchange, key, &converted, format!("Map `{key}` to `{converted}`.{more}"))
        }
        None if key == GROUPS => {
            format!("Map `{key}` from a claim that is a list of strings.").into()
        }
        None => format!("Map `{key}` to one field that holds a string.").into(),
    }
}

fn usual_subject(exchange: &Exchange<'_>) -> &'static str {
    match exchange.provider.compiled.credential() {
        Ok(CredentialRules::X509(_)) => certificate_name(exchange),
        Ok(CredentialRules::Saml(_)) => "assertion.subject",
        Ok(CredentialRules::Aws(_)) => "assertion.arn",
        _ => "assertion.sub",
    }
}
