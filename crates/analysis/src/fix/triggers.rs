//! The events and refs of some jobs, as a test in CEL.

use std::collections::{BTreeMap, BTreeSet};

use federant_core::jobs::{ANY_BRANCH_OR_TAG, ClaimTest, Job, Pattern, RefSource, Tool};
use indexmap::IndexMap;
use regex_syntax::hir::HirKind;

/// A longer test is one that a person should write, or split among accounts.
const MAX_TEST_BYTES: usize = 400;

/// Alternatives in CEL, one of which every token of these jobs passes.
pub(super) fn test_for<'a>(jobs: impl IntoIterator<Item = &'a Job>) -> Option<Vec<String>> {
    let mut refs_by_event = IndexMap::<&str, Vec<Vec<&ClaimTest>>>::new();
    let mut event_claim = None;
    for job in jobs {
        if job.ref_source == RefSource::Caller {
            return None;
        }
        event_claim = job.platform.issuer().run.event;
        let logins = job.logins.iter().filter(|login| login.tool != Tool::Nothing);
        for tests in logins.flat_map(|login| &login.tokens) {
            let on_ref = tests.iter().filter(|test| says_more_than_event(test, job));
            refs_by_event.entry(&job.event.value).or_default().push(on_ref.collect());
        }
    }
    let mut events_by_refs = IndexMap::<_, Vec<_>>::new();
    for (event, refs) in refs_by_event {
        events_by_refs.entry(any_ref_of(&refs)?).or_default().push(event);
    }
    let alternatives = events_by_refs.into_iter().map(|(refs, events)| {
        let event = one_of(event_claim?, &events)?;
        Some(if refs.is_empty() { event } else { format!("{event} && {}", either(&refs)) })
    });
    let alternatives = alternatives.collect::<Option<Vec<_>>>()?;
    (!alternatives.is_empty() && alternatives.concat().len() <= MAX_TEST_BYTES)
        .then_some(alternatives)
}

/// Whether it is a test of the ref that some runs on the job's event would fail.
fn says_more_than_event(test: &ClaimTest, job: &Job) -> bool {
    let is_any = test.matches && test.pattern == Pattern::Regex(ANY_BRANCH_OR_TAG.to_owned());
    let run = &job.platform.issuer().run;
    [run.git_ref, run.full_ref].contains(&Some(test.claim))
        && !is_any
        && !(run.is_pull_request(&job.event.value) && run.pull_request_branches.is_some())
}

/// Alternatives in CEL for passing all the tests of some list. There are none if any ref does.
fn any_ref_of(lists: &[Vec<&ClaimTest>]) -> Option<Vec<String>> {
    if lists.iter().any(Vec::is_empty) {
        return Some(Vec::new());
    }
    let (mut names, mut others) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeSet::new());
    for tests in lists {
        if let [ClaimTest { claim, pattern: Pattern::Exactly(name), matches: true }] = tests[..] {
            names.entry(*claim).or_default().insert(name.as_str());
        } else {
            let all = tests.iter().map(|test| in_cel(test)).collect::<Option<Vec<_>>>()?;
            others.insert(all.join(" && "));
        }
    }
    let listed = names.into_iter().map(|(claim, names)| one_of(claim, &Vec::from_iter(names)));
    listed.chain(others.into_iter().map(Some)).collect()
}

fn one_of(claim: &str, values: &[&str]) -> Option<String> {
    let values = values.iter().map(|value| quoted(value)).collect::<Option<Vec<_>>>()?;
    Some(match values.as_slice() {
        [only] => format!("assertion.{claim} == {only}"),
        all => format!("assertion.{claim} in [{}]", all.join(", ")),
    })
}

fn in_cel(ClaimTest { claim, pattern, matches }: &ClaimTest) -> Option<String> {
    let not = if *matches { "" } else { "!" };
    Some(match pattern {
        Pattern::Exactly(text) => {
            format!("assertion.{claim} {} {}", if *matches { "==" } else { "!=" }, quoted(text)?)
        }
        Pattern::Regex(regex) if let Some(prefix) = prefix_of(regex) => {
            format!("{not}assertion.{claim}.startsWith({})", quoted(&prefix)?)
        }
        Pattern::Regex(regex) => {
            let whole = if regex.contains('|') { format!("({regex})") } else { regex.clone() };
            format!("{not}assertion.{claim}.matches({})", quoted(&format!("^{whole}$"))?)
        }
        Pattern::Present => return None,
    })
}

/// The text before the end of a pattern such as `refs/tags/.+`.
fn prefix_of(regex: &str) -> Option<String> {
    let start = regex.strip_suffix(".*").or(regex.strip_suffix(".+"))?;
    match regex_syntax::parse(start).ok()?.into_kind() {
        HirKind::Literal(literal) => String::from_utf8(literal.0.into()).ok(),
        _ => None,
    }
}

fn quoted(text: &str) -> Option<String> {
    let raw = if text.contains('\\') { "r" } else { "" };
    (!text.contains(['\'', '\n'])).then(|| format!("{raw}'{text}'"))
}

pub(super) fn either(alternatives: &[String]) -> String {
    let grouped = |it: &String| if it.contains("&&") { format!("({it})") } else { it.clone() };
    match alternatives {
        [only] => only.clone(),
        all => format!("({})", Vec::from_iter(all.iter().map(grouped)).join(" || ")),
    }
}
