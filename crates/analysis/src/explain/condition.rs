//! The condition stage: each clause that does not hold, and why.

use federant_core::cel::{Clause, Expression, Scope};
use federant_core::diagnostic::Code;
use federant_core::policy::trial::condition_holds;
use federant_core::refusal::Defect;
use federant_core::setup::Setting;
use federant_core::source::Span;
use federant_core::text::closest;
use federant_core::wire::sts::OAuthError;
use federant_core::{Refusal, Stage};
use serde_json::Value;

use super::caller::{Difference, find_word, likeness, literal, mentions};
use super::slips::{self, Slip};
use super::{Case, Diagnosis, Kind, Step, mapping, one_line, plain};

/// In bytes. Advice does not repeat a clause that is longer.
const LONG_CLAUSE: usize = 160;

pub(super) fn step(case: &Case<'_>) -> Step {
    let Some(refusal) = case.refusals(Stage::Condition).next() else {
        let passed = case
            .condition()
            .map_or("there is none".to_owned(), |text| format!("`{}`", one_line(text)));
        return Step::new(Stage::Condition, passed, Vec::new()).showing(tested(case));
    };
    let found = match refusal {
        Refusal::Condition(fault) => (fault.clauses.iter())
            .filter(|clause| !reads_failed_mapping(case, clause))
            .map(|clause| {
                let written = case.written.attribute_condition.as_ref();
                diagnose(case, clause).at(written.map(|it| place(it, clause)).as_ref())
            })
            .collect(),
        Refusal::Defect { defect: Defect::Unknown(unknown), .. } => {
            vec![Diagnosis::unknown("the condition, or an attribute that it reads,", unknown)]
        }
        Refusal::Defect { defect: Defect::Invalid(problem), .. } => {
            vec![Diagnosis::invalid(problem, case.condition())]
        }
        other => vec![Diagnosis::mistake(Code::InvalidSetting, other.to_string())],
    };
    if found.is_empty() && case.refusals(Stage::Mapping).next().is_some() {
        return Step::skipped(Stage::Condition, "it reads an attribute that could not be mapped");
    }
    Step::stopped(Stage::Condition, found).told_as(&OAuthError::from(refusal))
}

/// The claims and attributes that the condition reads, with their values.
pub(super) fn tested(case: &Case<'_>) -> Vec<(String, String)> {
    let condition = case.condition().map(|text| Expression::compile(text, Scope::Condition));
    let Some(Ok(condition)) = condition else { return Vec::new() };
    let claims = condition.reads().fields("assertion").filter_map(|claim| {
        Some((mapping::field("assertion", claim), plain(case.request.claims.get(claim)?)))
    });
    let mapped = case.values.iter().filter(|(key, _)| {
        key.split_once('.').is_some_and(|(map, name)| condition.reads().may_read(map, name))
    });
    claims.chain(mapped.cloned()).collect()
}

/// Such a clause says nothing until the mapping is mended.
fn reads_failed_mapping(case: &Case<'_>, clause: &Clause) -> bool {
    case.refusals(Stage::Mapping).any(|refusal| {
        let key = match refusal {
            Refusal::Mapping(fault) => fault.key(),
            _ => None,
        };
        clause.values.iter().any(|(name, value)| {
            let is_unset = value.as_ref().is_none_or(|value| value == "");
            is_unset && !name.starts_with("assertion") && key.is_none_or(|key| key == name)
        })
    })
}

/// Where the clause stands in the file. A template hides its end, which is then found by its shape.
pub(super) fn place(written: &Setting<String>, clause: &Clause) -> Span {
    let (span, text) = (&written.span, written.known().map_or("", String::as_str));
    let start = clause.range.start;
    let front = clause.text.find(['\'', '"', '[']).unwrap_or(clause.text.len());
    let found = [clause.range.end, start + front].map(|end| span.narrow(text, start..end));
    match found.map(|found| Some(found).filter(|found| found.range() != span.range())) {
        [Some(whole), _] => whole,
        [_, Some(front)] => to_end_of_clause(span, &front).unwrap_or(front),
        _ => span.clone(),
    }
}

fn to_end_of_clause(whole: &Span, front: &Span) -> Option<Span> {
    let excerpt = whole.excerpt()?;
    let written = excerpt.lines.get(excerpt.highlight)?;
    let start = front.range().start - whole.range().start;
    let rest = written.get(start..)?;
    let clause = match rest.find("&&").into_iter().chain(rest.find('\n')).min() {
        Some(end) => rest.get(..end)?,
        None => rest.strip_suffix('"').unwrap_or(rest),
    };
    Some(whole.narrow(written, start..start + clause.trim_end().len()))
}

/// Each value that the clause read.
pub(super) fn evidence(clause: &Clause) -> String {
    let values = clause.values.iter().map(|(name, value)| match value {
        Some(value) => format!("{name} is `{}`", plain(value)),
        None => format!("{name} is missing"),
    });
    Some(values.collect::<Vec<_>>().join(" and "))
        .filter(|values| !values.is_empty())
        .unwrap_or_else(|| "it reads no claim".to_owned())
}

fn diagnose(case: &Case<'_>, clause: &Clause) -> Diagnosis {
    let text = one_line(&clause.text);
    let diagnosis = wrong_type(case, clause, &text)
        .or_else(|| near_miss(case, clause, &text))
        .or_else(|| branch_of_pull_request(case, clause, &text))
        .or_else(|| missing_value(case, clause, &text))
        .or_else(|| {
            let error = clause.error.as_ref()?;
            let diagnosis =
                Diagnosis::mistake(Code::EvaluationError, "a clause cannot be evaluated");
            Some(diagnosis.detail(format!("An error refuses, and here it is: {error}.")).fix(
                "Make the clause a test that is true or false for every token, such as a \
                 comparison of a string claim with `==`.",
            ))
        })
        .unwrap_or_else(|| kept_out(case, clause, &text));
    diagnosis.comparing(evidence(clause), format!("`{text}`"))
}

/// The advice to write `mended`, if the engine agrees that this would help.
fn rewrite(case: &Case<'_>, mended: &str) -> Option<String> {
    condition_holds(mended, case.claims, case.identity()).then(|| format!("Write `{mended}`."))
}

/// `text` with one of its string literals replaced.
fn replace_literal(text: &str, old: &str, new: &str) -> Option<String> {
    let quoted = [format!("'{old}'"), format!("\"{old}\""), Value::from(old).to_string()];
    let written = quoted.into_iter().find(|quoted| text.contains(quoted))?;
    Some(text.replace(&written, new))
}

/// Every value that the clause read, beside every literal in it.
fn pairs(clause: &Clause) -> impl Iterator<Item = (&str, &Value, &Value)> {
    let values = clause.values.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    values
        .flat_map(|(name, value)| clause.literals.iter().map(move |it| (name.as_str(), value, it)))
}

fn wrong_type(case: &Case<'_>, clause: &Clause, text: &str) -> Option<Diagnosis> {
    pairs(clause).find_map(|(name, actual, expected)| {
        let spelt = plain(actual);
        let (mended, truth) = match (actual, expected) {
            (Value::Array(items), _) if items.contains(expected) && clause.literals.len() == 1 => {
                (format!("{} in {name}", literal(expected.as_str()?)), "a list")
            }
            _ if spelt != plain(expected) => return None,
            (Value::String(_), Value::Number(_) | Value::Bool(_)) => {
                let at = find_word(text, &spelt)?;
                let mut mended = text.to_owned();
                mended.replace_range(at..at + spelt.len(), &literal(&spelt));
                (mended, "a string, so what it is compared with needs quotes")
            }
            (Value::Number(_) | Value::Bool(_), Value::String(_)) => {
                (replace_literal(text, &spelt, &spelt)?, "not a string, so the quotes must go")
            }
            _ => return None,
        };
        let diagnosis =
            Diagnosis::mistake(Code::WrongType, "the condition compares different types");
        Some(diagnosis.detail(format!("{name} is {truth}.")).fix(rewrite(case, &mended)?))
    })
}

fn near_miss(case: &Case<'_>, clause: &Clause, text: &str) -> Option<Diagnosis> {
    // An argument of `startsWith` or the like was never meant to be the whole value.
    let compares_whole = !text.contains("With(") && !text.contains(".contains(");
    pairs(clause).find_map(|(name, actual, expected)| {
        let (actual, expected) = (actual.as_str()?, expected.as_str()?);
        let whole = || match slips::whole(&case.caller, actual, expected)? {
            slip if compares_whole && !text.contains(".matches(") => {
                Some((slip, actual.to_owned()))
            }
            Slip::Wildcard => {
                Some((Slip::Wildcard, open_prefix(case, actual, expected)?.to_owned()))
            }
            _ => None,
        };
        let (slip, meant) = slips::partial(&case.caller, actual, expected).or_else(whole)?;
        // GitLab's `ref` is the bare name, which a tag can share with a branch.
        let is_other_claim = case.caller.text("ref_path") == Some(expected)
            || slip == Slip::OtherClaim && case.caller.would_widen(actual, expected);
        let mut fix = if is_other_claim {
            let source = mapping::source_of(case.request.claims, "ref_path", expected)?;
            rewrite(case, &text.replace(name, &source))?
        } else {
            let advice = rewrite(case, &replace_literal(text, expected, &literal(&meant))?)?;
            match text.len() > LONG_CLAUSE {
                true => format!("Write `{}` in place of `{}`.", literal(&meant), literal(expected)),
                false => advice,
            }
        };
        if slip == Slip::Wildcard
            && compares_whole
            && let Some(prefix) = open_prefix(case, actual, expected)
        {
            fix += &format!(
                " For every value that starts so, use `{name}.startsWith({})`.",
                literal(prefix)
            );
        }
        let diagnosis = Diagnosis::mistake(slip.reason(), slip.headline());
        Some(
            diagnosis
                .detail(slip.background())
                .fix(fix + &slips::caveat(case, slip, actual, expected)),
        )
    })
}

/// What stands before a final `*`, unless other owners' values could start with it too.
fn open_prefix<'a>(case: &Case<'_>, actual: &str, pattern: &'a str) -> Option<&'a str> {
    let prefix = pattern.strip_suffix('*').map(|it| it.strip_suffix('.').unwrap_or(it))?;
    let closes_owner = case.caller.is_pinned_by(&format!("{prefix}x"));
    let is_safe = closes_owner || !case.caller.is_pinned_by(actual) && prefix.contains(['/', ':']);
    (is_safe && actual.starts_with(prefix)).then_some(prefix)
}

/// A test of `ref` for a branch, in a condition whose other clauses invite pull requests.
fn branch_of_pull_request(case: &Case<'_>, clause: &Clause, text: &str) -> Option<Diagnosis> {
    let others = case.condition()?.replace(&clause.text, "");
    let is_invited = mentions(&others, "pull_request") && !others.contains(['!', '|']);
    if !is_invited || !case.caller.is_pull_request() || !clause.values.contains_key("assertion.ref")
    {
        return None;
    }
    let choices = [
        (
            "head_ref",
            "Whoever opens the pull request chooses that name, so give the account few roles.",
        ),
        (
            "base_ref",
            "Anyone who can open a pull request into it gets in, so give the account few roles.",
        ),
    ];
    choices.into_iter().find_map(|(claim, warning)| {
        let on_branch =
            text.replace("refs/heads/", "").replace("assertion.ref", &format!("assertion.{claim}"));
        let mended = format!("({text} || assertion.event_name == 'pull_request' && {on_branch})");
        let fix = rewrite(case, &mended)?;
        let branch = case.caller.text(claim)?;
        let diagnosis =
            Diagnosis::mistake(Code::PullRequest, "a pull request's `ref` is not a branch");
        Some(
            diagnosis
                .detail(format!("It is the merge ref. The branch, `{branch}`, is in `{claim}`."))
                .fix(format!("{fix} {warning}")),
        )
    })
}

fn missing_value(case: &Case<'_>, clause: &Clause, text: &str) -> Option<Diagnosis> {
    let (name, _) = clause.values.iter().find(|(_, value)| value.is_none())?;
    let (variable, field) = name.split_once(['.', '['])?;
    let field = field.trim_matches(['\'', ']']);
    let renamed = |other: &str| rewrite(case, &text.replace(name, other));
    if variable != "assertion" && case.provider.mappings().all(|(key, _)| key != name) {
        let claim = mapping::field("assertion", field);
        let similar = closest(name, case.provider.mappings().map(|(key, _)| key));
        let fix = (renamed(&claim).or_else(|| renamed(similar?))).unwrap_or_else(|| {
            format!("Map `{name}` in `attribute_mapping`, or test the claim itself.")
        });
        let headline = format!("the condition reads `{name}`, which the provider does not map");
        return Some(Diagnosis::mistake(Code::UnmappedAttribute, headline).fix(fix));
    }

    let (claim, meant) = match variable {
        "assertion" if let Some((written, meant)) = mapping::unbracketed(case, name) => {
            (written, Some(meant))
        }
        "assertion" => {
            (name.clone(), mapping::misspelt(case, field).map(|it| mapping::field("assertion", it)))
        }
        _ => mapping::missing_claim(case, name)?,
    };
    let expected = clause.literals.iter().find_map(Value::as_str).unwrap_or("NAME");
    let is_known = claim.strip_prefix("assertion.").is_some_and(|claim| case.issuer_has(claim));
    let elsewhere = mapping::source_of(case.request.claims, field, expected);
    let (kind, fix) = match meant.or(elsewhere.filter(|_| !is_known)) {
        Some(meant) if variable == "assertion" => {
            let plainly = || format!("Write `{meant}` in place of `{claim}`.");
            (Kind::Mistake, rewrite(case, &text.replace(&claim, &meant)).unwrap_or_else(plainly))
        }
        Some(meant) => (
            Kind::Mistake,
            format!("In the mapping of `{name}`, write `{meant}` in place of `{claim}`."),
        ),
        None if text.contains("!=") && variable == "assertion" => {
            let guarded = format!("(!has({claim}) || {text})");
            let fix = format!("If a token without it should pass, write `{guarded}`.");
            (Kind::Mistake, fix)
        }
        None if claim == "assertion.environment" => {
            let outside = Difference::OutsideEnvironment(expected.to_owned());
            (Kind::Intended, case.caller.advice(&outside, "the condition", ""))
        }
        None => (
            Kind::Mistake,
            format!(
                "Have the issuer put it in the token, or test a claim that the token has: {}.",
                case.request.claims.keys().take(30).cloned().collect::<Vec<_>>().join(", ")
            ),
        ),
    };
    let diagnosis = Diagnosis::new(kind, Code::MissingClaim, format!("the token has no `{claim}`"));
    Some(diagnosis.detail("Reading a missing claim is an error, and an error refuses.").fix(fix))
}

/// A clause that says what its author meant, and does not mean this caller.
fn kept_out(case: &Case<'_>, clause: &Clause, text: &str) -> Diagnosis {
    // Where two values part says something only if both are read from their start.
    let is_anchored =
        [".endsWith(", ".contains(", ".matches("].iter().all(|call| !text.contains(call));
    let literals = || clause.literals.iter().filter_map(Value::as_str);
    let differences = clause.values.iter().filter_map(|(name, value)| {
        let actual = value.as_ref()?.as_str()?;
        let nearest = literals().max_by_key(|expected| likeness(actual, expected));
        let expected = nearest.filter(|_| is_anchored).unwrap_or(actual);
        Some((case.caller.difference(actual, expected), name, actual, expected))
    });
    let Some((difference, name, actual, expected)) = differences.min() else {
        let admit = "change this clause, and no other";
        return Diagnosis::new(
            Kind::Intended,
            Code::OtherValue,
            "the condition keeps out this caller",
        )
        .fix(case.caller.advice(&Difference::Other, "the condition", admit));
    };

    let pin = case.caller.pin();
    let is_only_about_identity = clause.values.len() == 1
        && [case.caller.owner, case.caller.workload].iter().any(|level| {
            level.name == Some(actual) || level.id.is_some_and(|(_, id)| id == actual)
        });
    let exact = format!("{name} == {}", literal(actual));
    let exception = match (&difference, pin) {
        (Difference::Owner | Difference::Workload, Some(pin)) if is_only_about_identity => pin,
        (_, Some(pin)) if !case.caller.is_pinned_by_id(actual) => format!("{pin} && {exact}"),
        _ => exact,
    };
    let admit = match text.len() > LONG_CLAUSE {
        true => format!("admit it alone: add `|| {exception}`, and put the clause in brackets"),
        false => format!("admit it alone, with `({text} || {exception})` in place of the clause"),
    };
    let headline = match difference.kind() {
        Kind::Intended => format!("the condition keeps out {}", case.caller.describe(&difference)),
        _ => "the token's `sub` has another shape".to_owned(),
    };
    Diagnosis::new(difference.kind(), difference.reason(), headline)
        .details(case.caller.background(&difference, actual, expected))
        .fix(case.caller.advice(&difference, "the condition", &admit))
}
