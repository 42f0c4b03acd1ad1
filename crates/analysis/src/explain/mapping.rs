//! The mapping stage: an expression that gives nothing, the wrong type, or too much.

use federant_core::cel::Type;
use federant_core::credential::CredentialRules;
use federant_core::diagnostic::{Code, Fix};
use federant_core::member::attribute_name;
use federant_core::policy::{GROUPS, Provider, SUBJECT};
use federant_core::refusal::{Defect, MappingFault};
use federant_core::setup::Mapping;
use federant_core::wire::sts::OAuthError;
use federant_core::{Refusal, Stage};

use super::advice::{Obstacle, Proposal};
use super::answer::{Diagnosis, Step};
use super::certificates::certificate_name;
use super::change::Change;
use super::claims::{Missing, source_for};
use super::query::Exchange;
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
        other => defect(exchange, other),
    });
    Step::new(Stage::Mapping, "the claims become", found.collect()).showing(exchange.values.clone())
}

fn defect(exchange: &Exchange<'_>, refusal: &Refusal) -> Diagnosis {
    let written = exchange.written.attribute_mapping.as_ref().and_then(|it| it.known());
    let entries = written.map_or(&[][..], Vec::as_slice);
    let diagnosis = |written| Diagnosis::defect(refusal, "the mapping of the subject", written);
    let Refusal::Defect { defect: Defect::Invalid(problem), .. } = refusal else {
        return diagnosis(None);
    };
    if let Some(entry) = entries.iter().find(|entry| !is_key(&entry.key.value)) {
        let told = format!("400: Invalid mapped attribute key: {}", entry.key.value);
        let diagnosis = diagnosis(None).told_as(&told);
        return match turned_around(exchange, entries) {
            Some(fix) => {
                diagnosis.detail("An entry has its key and its expression swapped.").fix(fix)
            }
            None => diagnosis,
        };
    }
    let mut at_fault = entries.iter().filter(|entry| entry.expression.span.encloses(&problem.span));
    // A mapping that was computed has one place for all its entries.
    let only = at_fault.next().filter(|_| at_fault.next().is_none());
    let Some((key, text)) = only.and_then(|it| Some((&it.key.value, it.expression.known()?)))
    else {
        return diagnosis(None);
    };
    match Missing::dotted(exchange, text).and_then(|it| it.respelt(text)) {
        Some((mended, words)) => {
            let proposal = Proposal::new(exchange, [Change::map(key, &mended)]).correcting();
            diagnosis(Some(text)).fix(proposal.advise(words))
        }
        None => diagnosis(Some(text)),
    }
}

fn is_key(text: &str) -> bool {
    [SUBJECT, GROUPS].contains(&text) || attribute_name(text).is_some()
}

/// The fix for the entries that have a claim as their key, and a key as their expression.
fn turned_around(exchange: &Exchange<'_>, entries: &[Mapping]) -> Option<Fix> {
    let (mut changes, mut words, mut notes) = (Vec::new(), Vec::new(), String::new());
    for Mapping { key: claim, expression } in entries.iter().filter(|it| !is_key(&it.key.value)) {
        let (claim, key) = (&claim.value, expression.known().filter(|text| is_key(text))?);
        // Of the claims that give what a member names, the written one comes first.
        let sources =
            exchange.values_bound(key).filter_map(|value| source_for(exchange, key, value));
        let source = sources.min_by_key(|source| source != claim).unwrap_or_else(|| claim.clone());
        if source != *claim && claim.starts_with("assertion") {
            notes += &format!(" `{claim}` does not have the value that a member names.");
        }
        words.push(format!("`{key}` to `{source}`"));
        changes.push(Change::Map { old: claim.clone(), key: key.clone(), expression: source });
    }
    let text =
        format!("The key comes first and the claim second: map {}.{notes}", words.join(", and "));
    Some(Proposal::new(exchange, changes).correcting().advise(text))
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
                Proposal::new(exchange, [Change::map(key, usual)]).advise(text)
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
            Proposal::new(exchange, [Change::map(SUBJECT, &expression)])
                .advise(text(&format!("`{expression}`")))
        }
        None => text("the part of it that identifies the workload, taken with `extract`").into(),
    }
}

/// Tries each conversion on the engine, and advises the first that gives a value of the right type.
fn retyped(exchange: &Exchange<'_>, key: &str, expression: &str) -> Fix {
    let is_test = exchange.mapping(key).is_some_and(|it| it.result() == Type::Bool);
    if is_test && (key == SUBJECT || exchange.values_bound(key).next().is_none()) {
        let test = format!(
            "A test belongs in the condition: add `{expression}` to `attribute_condition` with `&&`"
        );
        let usual = usual_subject(exchange);
        let (change, text) = match key {
            SUBJECT => (Change::map(key, usual), format!("{test}, and map `{key}` to `{usual}`.")),
            _ => (Change::Unmap(key.to_owned()), format!("{test}, and remove `{key}`.")),
        };
        let proposal = Proposal::new(exchange, [Change::Require(expression.to_owned()), change]);
        return proposal.correcting().advise(text);
    }
    let conversions = match key {
        GROUPS => vec![(format!("[{expression}]"), " If it holds several, use `.split(',')`.")],
        _ => vec![
            (format!("string(int({expression}))"), ""),
            (format!("string({expression})"), ""),
            (format!("{expression}[0]"), " To bind on any item, map the list to `google.groups`."),
        ],
    };
    for (converted, more) in conversions {
        match Proposal::new(exchange, [Change::map(key, &converted)]).prove() {
            Ok(advice) => return advice.give(format!("Map `{key}` to `{converted}`.{more}")),
            Err(Obstacle::NoEffect) => {}
            Err(obstacle) => return obstacle.fix(Some(exchange), "the mapping"),
        }
    }
    match key {
        GROUPS => format!("Map `{key}` from a claim that is a list of strings.").into(),
        _ => format!("Map `{key}` to one field that holds a string.").into(),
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
