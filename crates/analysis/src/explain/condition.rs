//! The condition stage: each clause that does not hold, and why.

use federant_core::cel::{Clause, Expression, Scope, Term};
use federant_core::diagnostic::{Code, Fix};
use federant_core::policy::trial::condition_holds;
use federant_core::source::Span;
use federant_core::text::closest;
use federant_core::wire::sts::OAuthError;
use federant_core::{Refusal, Stage};
use serde_json::Value;

use super::advice::{Advice, Obstacle, Proposal};
use super::answer::{Diagnosis, Kind, Step};
use super::caller::likeness;
use super::change::Change;
use super::claims::{Missing, source_of};
use super::clause::{evidence, place};
use super::kept_out;
use super::near_miss::{self, NearMiss};
use super::query::Exchange;
use super::words::{conjunction, field, literal, one_line, plain, positions};

/// In bytes. Advice does not repeat a clause that is longer.
const LONG_CLAUSE: usize = 160;

pub(super) fn step(exchange: &Exchange<'_>) -> Step {
    let Some(refusal) = exchange.refusals(Stage::Condition).next() else {
        let text = exchange.condition().map(|text| format!("`{}`", one_line(text)));
        let passed = text.unwrap_or_else(|| "there is none".to_owned());
        return Step::passed(Stage::Condition, passed).showing(tested(exchange));
    };
    let found = match (refusal, &exchange.written.attribute_condition) {
        (Refusal::Condition(fault), Some(written)) => {
            // Such a clause says nothing until the mapping is mended.
            let reads_failed_mapping = |clause: &Clause| {
                let mut keys = clause.values.keys().filter(|name| !name.starts_with("assertion"));
                keys.any(|key| exchange.failed_to_map(key))
            };
            let clauses = fault.clauses.iter().filter(|clause| !reads_failed_mapping(clause));
            let diagnose = |clause| FailedClause::new(exchange, clause).diagnose();
            let found = clauses.map(|clause| diagnose(clause).at(&place(written, clause)));
            with_exceptions_apart(found.collect(), &written.span)
        }
        _ => {
            let needed = "the condition, or a value that it reads,";
            let diagnosis = Diagnosis::defect(refusal, needed, exchange.condition());
            let text = exchange.condition().unwrap_or_default();
            vec![match Missing::dotted(exchange, text).and_then(|it| it.respelt(text)) {
                Some((mended, words)) => {
                    let whole = Change::Clause(0..text.len(), mended);
                    diagnosis.fix(Proposal::new(exchange, [whole]).correcting().advise(words))
                }
                None => diagnosis,
            }]
        }
    };
    if found.is_empty() && exchange.refusals(Stage::Mapping).next().is_some() {
        return Step::skipped(Stage::Condition, "it reads an attribute that could not be mapped");
    }
    Step::stopped(Stage::Condition, found).told_as(&OAuthError::from(refusal))
}

/// Each edit of the condition holds the earlier ones. Whoever mends only the mistakes must not admit a
/// caller who is rightly kept out, so if there is an edit for that, it alone stays, and holds all.
fn with_exceptions_apart(mut found: Vec<Diagnosis>, condition: &Span) -> Vec<Diagnosis> {
    let edits_it = |it: &&mut Diagnosis| it.fix.edits.iter().any(|edit| edit.span == *condition);
    let editing = Vec::from_iter(found.iter_mut().filter(edits_it));
    if editing.iter().any(|it| it.kind == Kind::Intended) {
        let all = editing.last().map(|last| last.fix.edits.clone()).unwrap_or_default();
        for Diagnosis { kind, fix, .. } in editing {
            fix.edits = if *kind == Kind::Intended { all.clone() } else { Vec::new() };
        }
    }
    found
}

/// A sentence, for a caller that passes.
pub(super) fn how_it_holds(exchange: &Exchange<'_>) -> String {
    let id = exchange.provider.compiled.name().id();
    let Some(text) = exchange.condition().map(one_line) else {
        return format!("The provider `{id}` has no condition.");
    };
    let tested = tested(exchange).into_iter();
    let tested: Vec<_> = tested.map(|(name, value)| format!("{name} is `{value}`")).collect();
    let colon = if tested.is_empty() { "" } else { ": " };
    format!("At the provider `{id}`, `{text}` holds{colon}{}.", tested.join(" and "))
}

/// The claims and attributes that the condition reads, with their values.
fn tested(exchange: &Exchange<'_>) -> Vec<(String, String)> {
    let Some(Ok(condition)) = exchange.provider.compiled.condition() else { return Vec::new() };
    let claims = (condition.reads().fields("assertion"))
        .filter_map(|claim| Some((field("assertion", claim), plain(exchange.claims.get(claim)?))));
    let mapped = exchange.values.iter().filter(|(key, _)| exchange.tests(key));
    claims.chain(mapped.cloned()).collect()
}

struct FailedClause<'a> {
    exchange: &'a Exchange<'a>,
    clause: &'a Clause,
    /// On one line.
    text: String,
    term: Option<Term>,
}

impl<'a> FailedClause<'a> {
    fn new(exchange: &'a Exchange<'a>, clause: &'a Clause) -> Self {
        let term = Expression::compile(&clause.text, Scope::Condition).ok().map(|it| it.term());
        Self { exchange, clause, text: one_line(&clause.text), term }
    }

    fn diagnose(&self) -> Diagnosis {
        let diagnosis = (self.wrong_type())
            .or_else(|| self.near_miss())
            .or_else(|| self.branch_of_pull_request())
            .or_else(|| self.missing_value())
            .or_else(|| self.evaluation_error())
            .unwrap_or_else(|| self.kept_out());
        diagnosis.comparing(evidence(self.clause), format!("`{}`", self.text))
    }

    fn calls(&self, methods: &[&str]) -> bool {
        let mut terms = self.term.iter().flat_map(Term::walk);
        terms.any(|term| matches!(term, Term::Method(name, _) if methods.contains(&name.as_str())))
    }

    fn compares_whole_values(&self) -> bool {
        !self.calls(&["startsWith", "endsWith", "contains", "matches"])
    }

    /// Every value that the clause read, beside every literal in it.
    fn pairs(&self) -> impl Iterator<Item = (&'a str, &'a Value, &'a Value)> + use<'a> {
        let Clause { values, literals, .. } = self.clause;
        let values =
            values.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_ref()?)));
        values.flat_map(move |(name, value)| literals.iter().map(move |it| (name, value, it)))
    }

    fn holds(&self, clause: &str) -> bool {
        condition_holds(clause, self.exchange.parsed, self.exchange.identity())
    }

    fn propose(&self, mended: &str) -> Proposal<'a> {
        Proposal::new(self.exchange, [Change::Clause(self.clause.range.clone(), mended.to_owned())])
    }

    /// The advice to write `mended`, or `None` if that would not let the caller pass.
    fn rewrite(&self, mended: &str) -> Option<Fix> {
        let words = format!("Write {}.", self.exchange.quoted(mended));
        self.holds(mended).then(|| self.advise(mended, words))
    }

    /// Advises `mended` in these words if that is safe, and otherwise something narrower.
    fn advise(&self, mended: &str, words: String) -> Fix {
        let exchange = self.exchange;
        let obstacle = match self.propose(mended).correcting().prove() {
            Ok(advice) => return advice.give(words),
            Err(obstacle) => obstacle,
        };
        if let Some(pinned) = exchange.caller.owner_pin().map(|pin| conjunction(mended, &pin))
            && let Ok(advice) = self.propose(&pinned).correcting().prove()
        {
            return advice.give(format!(
                "Write {}. Without the second test strangers would pass too, so check that its \
                 value is yours.",
                exchange.quoted(&pinned)
            ));
        }
        match (obstacle == Obstacle::UnreviewedCode).then(|| self.exception(None)).flatten() {
            Some((advice, words)) => advice.give(format!(
                "A plain correction would let in unreviewed code that is kept out today, such as \
                 pull requests. If this caller is meant to get in, {words}."
            )),
            None => obstacle.fix(Some(exchange), "this clause"),
        }
    }

    /// The clause with one of its string literals replaced.
    fn with_literal(&self, old: &str, new: &str) -> Option<String> {
        let quoted = [format!("'{old}'"), format!("\"{old}\""), Value::from(old).to_string()];
        let written = quoted.into_iter().find(|quoted| self.text.contains(quoted))?;
        Some(self.text.replace(&written, new))
    }

    fn wrong_type(&self) -> Option<Diagnosis> {
        self.pairs().find_map(|(name, actual, expected)| {
            let spelt = plain(expected);
            let (mended, truth) = match (actual, expected) {
                (Value::Array(_), Value::String(item)) => {
                    let test = format!("{} in {name}", literal(item));
                    let is_whole_clause = self.pairs().count() == 1;
                    (is_whole_clause.then_some(test)?, "a list, so it must be searched with `in`")
                }
                (Value::String(_), Value::Number(_) | Value::Bool(_)) => {
                    let at = positions(&self.text, &spelt).next()?;
                    let mut mended = self.text.clone();
                    mended.replace_range(at..at + spelt.len(), &literal(&spelt));
                    (mended, "a string, so what it is compared with needs quotes")
                }
                (Value::Number(_) | Value::Bool(_), Value::String(_)) => {
                    (self.with_literal(&spelt, &spelt)?, "not a string, so the quotes must go")
                }
                _ => return None,
            };
            let diagnosis =
                Diagnosis::mistake(Code::WrongType, "the condition compares different types");
            Some(diagnosis.detail(format!("{name} is {truth}.")).fix(self.rewrite(&mended)?))
        })
    }

    fn near_miss(&self) -> Option<Diagnosis> {
        let (exchange, caller) = (self.exchange, &self.exchange.caller);
        self.pairs().find_map(|(name, actual, expected)| {
            let (actual, expected) = (actual.as_str()?, expected.as_str()?);
            let prefix = expected.strip_suffix('*').map(|it| it.strip_suffix('.').unwrap_or(it));
            let (miss, meant) = match near_miss::partial(caller, actual, expected) {
                Some(found) => found,
                None if self.calls(&["startsWith"])
                    && let Some(meant) = near_miss::start_of_ref(actual, expected) =>
                {
                    (NearMiss::Part, meant)
                }
                None => match near_miss::whole(caller, actual, expected)? {
                    miss if self.compares_whole_values() => (miss, actual.to_owned()),
                    // The argument of `startsWith` was never meant to be the whole value.
                    NearMiss::Wildcard => (NearMiss::Wildcard, prefix?.to_owned()),
                    _ => return None,
                },
            };
            let as_prefix =
                prefix.filter(|_| miss == NearMiss::Wildcard && self.compares_whole_values());
            let as_prefix = as_prefix
                .map(|prefix| format!("{name}.startsWith({})", literal(prefix)))
                .filter(|test| self.propose(test).prove().is_ok());

            // GitLab's `ref` is the bare name, which a tag can share with a branch.
            let full_ref = caller.run.full_ref.unwrap_or_default();
            let is_other_claim = caller.text(full_ref) == Some(expected)
                || miss == NearMiss::OtherClaim && caller.would_widen(actual, expected);
            let mut fix = if is_other_claim {
                let source = source_of(exchange.claims, full_ref, expected)?;
                self.rewrite(&self.text.replace(name, &source))?
            } else {
                let (old, new) = (literal(expected), literal(&meant));
                let mended = self.with_literal(expected, &new).filter(|it| self.holds(it))?;
                if self.text.len() > LONG_CLAUSE {
                    self.advise(
                        &mended,
                        format!("Write {} in place of `{old}`.", exchange.quoted(&new)),
                    )
                } else {
                    self.rewrite(&mended)?
                }
            };
            if let Some(test) = as_prefix {
                fix.text += &format!(" For every value that starts so, use `{test}`.");
            }
            fix.text += &near_miss::caveat(exchange, miss, actual, expected);
            Some(miss.diagnosis().fix(fix))
        })
    }

    /// A test of `ref` for a branch, in a condition that names the event of a pull request to admit it.
    fn branch_of_pull_request(&self) -> Option<Diagnosis> {
        let Self { exchange, text, .. } = self;
        let run = exchange.caller.run;
        let ([head, base], git_ref) =
            (run.pull_request_branches?, field("assertion", run.git_ref?));
        let (event_claim, pull_request) = (run.event?, run.pull_request_events.first()?);
        if !exchange.caller.is_pull_request() || !self.clause.values.contains_key(&git_ref) {
            return None;
        }
        let failing_on = |event: &str| {
            let mut claims = exchange.claims.clone();
            claims.insert(event_claim.to_owned(), event.into());
            let refusals = exchange.provider.trace(&claims, exchange.now).refusals;
            refusals.into_iter().find_map(|refusal| match refusal {
                Refusal::Condition(fault) => Some(fault.clauses.len()),
                _ => None,
            })
        };
        if failing_on(pull_request) >= failing_on("an event that no condition names") {
            return None;
        }
        let choices = [
            (head, "Whoever opens the pull request chooses that name"),
            (base, "Anyone who can open a pull request into it gets in"),
        ];
        choices.into_iter().find_map(|(claim, warning)| {
            let branch = exchange.caller.text(claim)?;
            let test =
                text.replace("refs/heads/", "").replace(&git_ref, &field("assertion", claim));
            let mut fix = self.rewrite(&format!(
                "({text} || assertion.{event_claim} == '{pull_request}' && {test})"
            ))?;
            fix.text += &format!(" {warning}, so give the account few roles.");
            let diagnosis =
                Diagnosis::mistake(Code::PullRequest, "a pull request's `ref` is not a branch")
                    .detail(format!(
                        "It is the merge ref. The branch, `{branch}`, is in `{claim}`."
                    ));
            Some(diagnosis.fix(fix))
        })
    }

    fn missing_value(&self) -> Option<Diagnosis> {
        let Self { exchange, text, .. } = self;
        let (name, _) = self.clause.values.iter().find(|(_, value)| value.is_none())?;
        let (variable, claim) = name.split_once(['.', '['])?;
        let (claim, is_claim) = (claim.trim_matches(['\'', ']']), variable == "assertion");
        if !is_claim && exchange.mapped_keys().all(|key| key != name) {
            let renamed = |other: &str| self.rewrite(&text.replace(name, other));
            let fix = renamed(&field("assertion", claim))
                .or_else(|| renamed(closest(name, exchange.mapped_keys())?))
                .unwrap_or_else(|| {
                    format!("Map `{name}` in `attribute_mapping`, or test the claim itself.").into()
                });
            let headline = format!("the condition reads `{name}`, which the provider does not map");
            return Some(Diagnosis::mistake(Code::UnmappedAttribute, headline).fix(fix));
        }

        let mut missing = if is_claim {
            Missing::new(exchange, name, claim)
        } else {
            Missing::in_mapping(exchange, name)?
        };
        if is_claim && missing.meant.is_none() {
            missing.written = name.clone();
        }
        let expected = self.clause.literals.iter().find_map(Value::as_str).unwrap_or("NAME");
        let own_name = missing.written.trim_start_matches("assertion.").to_owned();
        if missing.meant.is_none() && !exchange.issuer_has(&own_name) {
            missing.meant = source_of(exchange.claims, claim, expected);
        }
        let (written, mut kind) = (&missing.written, Kind::Mistake);
        let guarded = format!("(!has({written}) || {text})");
        let is_exclusion = matches!(&self.term, Some(Term::Call(name, _)) if name == "_!=_");
        let fix = match &missing.meant {
            Some(_) if is_claim => {
                let (mended, words) = missing.respelt(text)?;
                self.rewrite(&mended).unwrap_or_else(|| self.advise(&mended, words))
            }
            Some(_) => missing.mend_mapping(exchange, name)?,
            None if is_exclusion && is_claim => self
                .advise(&guarded, format!("If a token without it should pass, write `{guarded}`.")),
            None if own_name == "environment" => {
                kind = Kind::Intended;
                kept_out::name_environment(expected).into()
            }
            None if let Some(issuer) = exchange.provider.compiled.issuer()
                && let Some(how) =
                    issuer.claim_request.filter(|_| exchange.issuer_has(&own_name)) =>
            {
                how.replace("{claim}", &own_name).into()
            }
            None => format!(
                "Have the issuer put it in the token, or test a claim that the token has: {}.",
                exchange.claims.keys().take(30).cloned().collect::<Vec<_>>().join(", ")
            )
            .into(),
        };
        let diagnosis =
            Diagnosis::new(kind, Code::MissingClaim, format!("the token has no `{written}`"));
        Some(
            diagnosis.detail("Reading a missing claim is an error, and an error refuses.").fix(fix),
        )
    }

    fn evaluation_error(&self) -> Option<Diagnosis> {
        let error = self.clause.error.as_ref()?;
        let diagnosis = Diagnosis::mistake(Code::EvaluationError, "a clause cannot be evaluated");
        Some(diagnosis.detail(format!("An error refuses, and here it is: {error}.")).fix(
            "Make the clause a test that is true or false for every token, such as a comparison \
             of a string claim with `==`.",
        ))
    }

    fn kept_out(&self) -> Diagnosis {
        let caller = &self.exchange.caller;
        // Where two values part says something only if both are read from their start.
        let is_anchored = !self.calls(&["endsWith", "contains", "matches"]);
        let literals = || self.clause.literals.iter().filter_map(Value::as_str);
        let compared = self.clause.values.iter().filter_map(|(name, value)| {
            let actual = value.as_ref()?.as_str()?;
            let nearest = literals().max_by_key(|expected| likeness(actual, expected));
            Some((name.as_str(), actual, nearest.filter(|_| is_anchored)))
        });
        let weightiest = compared.min_by_key(|(_, actual, expected)| {
            caller.difference(actual, expected.unwrap_or(actual))
        });
        let (name, actual, expected) = weightiest.unwrap_or_default();
        kept_out::diagnose(self.exchange, "the condition", (actual, expected), || {
            let tested = (!name.is_empty()).then_some((name, actual));
            let exception = self.exception(tested).or_else(|| self.exception(None));
            exception.map(|(advice, words)| advice.give(words))
        })
    }

    /// The advice to admit this caller's workload where a name has this value or, without those, its
    /// `sub` alone. The words are in lower case.
    fn exception(&self, tested: Option<(&str, &str)>) -> Option<(Advice<'a>, String)> {
        let Self { exchange, text, .. } = self;
        let caller = &exchange.caller;
        let (name, actual) = tested.or_else(|| Some(("assertion.sub", caller.text("sub")?)))?;
        let exact = format!("{name} == {}", literal(actual));
        let is_about_identity = self.clause.values.len() == 1
            && (caller.owner.is(actual) || caller.workload.is(actual));
        let exception = match caller.workload.pin().or_else(|| caller.owner.pin()) {
            Some(pin) if is_about_identity => pin,
            Some(pin) => format!("{pin} && {exact}"),
            None => exact,
        };
        let widened = format!("({text} || {exception})");
        let words = if text.len() > LONG_CLAUSE {
            let added = exchange.quoted(&format!("|| {exception}"));
            format!("admit it alone: add {added}, and put the clause in brackets")
        } else {
            format!("admit it alone, with {} in place of the clause", exchange.quoted(&widened))
        };
        Some((self.propose(&widened).prove().ok()?, words))
    }
}
