//! The condition stage: each clause that does not hold, and why.

use federant_core::cel::{Clause, Expression, Scope, Term};
use federant_core::diagnostic::{Code, Fix};
use federant_core::policy::trial::condition_holds;
use federant_core::refusal::Defect;
use federant_core::text::closest;
use federant_core::wire::sts::OAuthError;
use federant_core::{Refusal, Stage};
use serde_json::Value;

use super::advice::Advice;
use super::answer::{Diagnosis, Kind, Step};
use super::caller::likeness;
use super::claims::{Missing, source_of, unsafe_to_mend};
use super::clause::{evidence, place};
use super::kept_out;
use super::near_miss::{self, NearMiss};
use super::query::{Change, Exchange};
use super::words::{field, literal, one_line, plain, positions};

/// In bytes. Advice does not repeat a clause that is longer.
const LONG_CLAUSE: usize = 160;

pub(super) fn step(exchange: &Exchange<'_>) -> Step {
    let Some(refusal) = exchange.refusals(Stage::Condition).next() else {
        let text = exchange.condition().map(|text| format!("`{}`", one_line(text)));
        let passed = text.unwrap_or_else(|| "there is none".to_owned());
        return Step::new(Stage::Condition, passed, Vec::new()).showing(tested(exchange));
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
            clauses.map(|clause| diagnose(clause).at(&place(written, clause))).collect()
        }
        (Refusal::Defect { defect: Defect::Unknown(unknown), .. }, _) => {
            vec![Diagnosis::unknown("the condition, or a value that it reads,", unknown)]
        }
        (Refusal::Defect { defect: Defect::Invalid(problem), .. }, _) => {
            vec![Diagnosis::invalid(problem, exchange.condition())]
        }
        (other, _) => vec![Diagnosis::mistake(Code::InvalidSetting, other.to_string())],
    };
    if found.is_empty() && exchange.refusals(Stage::Mapping).next().is_some() {
        return Step::skipped(Stage::Condition, "it reads an attribute that could not be mapped");
    }
    Step::stopped(Stage::Condition, found).told_as(&OAuthError::from(refusal))
}

/// The claims and attributes that the condition reads, with their values.
pub(super) fn tested(exchange: &Exchange<'_>) -> Vec<(String, String)> {
    let Some(Ok(condition)) = exchange.provider.compiled.condition() else { return Vec::new() };
    let claims = (condition.reads().fields("assertion"))
        .filter_map(|claim| Some((field("assertion", claim), plain(exchange.claims.get(claim)?))));
    let mapped = exchange.values.iter().filter(|(key, _)| {
        key.split_once('.').is_some_and(|(map, name)| condition.reads().may_read(map, name))
    });
    claims.chain(mapped.cloned()).collect()
}

struct FailedClause<'a> {
    exchange: &'a Exchange<'a>,
    clause: &'a Clause,
    /// On one line.
    text: String,
    /// The methods that it calls, such as `startsWith`.
    methods: Vec<String>,
}

impl<'a> FailedClause<'a> {
    fn new(exchange: &'a Exchange<'a>, clause: &'a Clause) -> Self {
        let term = term_of(&clause.text);
        let methods = term.iter().flat_map(Term::walk).filter_map(|term| match term {
            Term::Method(name, _) => Some(name.clone()),
            _ => None,
        });
        Self { exchange, clause, text: one_line(&clause.text), methods: methods.collect() }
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
        self.methods.iter().any(|method| methods.contains(&method.as_str()))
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

    fn change(&self, mended: String) -> Change {
        Change { clauses: vec![(self.clause.range.clone(), mended)], ..Change::default() }
    }

    /// The advice to write `mended`, or `None` if that would not let the caller pass.
    fn rewrite(&self, mended: &str) -> Option<Fix> {
        self.holds(mended).then(|| self.advise(mended, &format!("Write `{mended}`.")))
    }

    /// Advises `mended` in these words if no stranger passes it, and otherwise adds a test of the owner.
    fn advise(&self, mended: &str, words: &str) -> Fix {
        let exchange = self.exchange;
        if let Some(advice) = Advice::first(exchange, [self.change(mended.to_owned())]) {
            return advice.give(words, None);
        }
        let binds_loosely = matches!(term_of(mended), Some(Term::Call(name, _)) if name == "_||_" || name == "_?_:_");
        let inner = mended.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let operand = if binds_loosely && inner.and_then(term_of).is_none() {
            format!("({mended})")
        } else {
            mended.to_owned()
        };
        if let Some(pinned) = exchange.caller.owner_pin().map(|pin| format!("{operand} && {pin}"))
            && let Some(advice) = Advice::first(exchange, [self.change(pinned.clone())])
        {
            let text = format!(
                "Write `{pinned}`. Without the second test strangers would pass too, so check \
                 that its value is yours."
            );
            return advice.give(text, None);
        }
        unsafe_to_mend(exchange, "this clause").into()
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
                .filter(|test| {
                    self.holds(test)
                        && Advice::first(exchange, [self.change(test.clone())]).is_some()
                });

            // GitLab's `ref` is the bare name, which a tag can share with a branch.
            let is_other_claim = caller.text("ref_path") == Some(expected)
                || miss == NearMiss::OtherClaim && caller.would_widen(actual, expected);
            let mut fix = if is_other_claim {
                let source = source_of(exchange.claims, "ref_path", expected)?;
                self.rewrite(&self.text.replace(name, &source))?
            } else {
                let (old, new) = (literal(expected), literal(&meant));
                let mended = self.with_literal(expected, &new).filter(|it| self.holds(it))?;
                if self.text.len() > LONG_CLAUSE {
                    self.advise(&mended, &format!("Write `{new}` in place of `{old}`."))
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
        if !exchange.caller.is_pull_request() || !self.clause.values.contains_key("assertion.ref") {
            return None;
        }
        let failing_on = |event: &str| {
            let mut claims = exchange.claims.clone();
            claims.insert("event_name".to_owned(), event.into());
            let refusals = exchange.provider.trace(&claims, exchange.now).refusals;
            refusals.into_iter().find_map(|refusal| match refusal {
                Refusal::Condition(fault) => Some(fault.clauses.len()),
                _ => None,
            })
        };
        if failing_on("pull_request") >= failing_on("an event that no condition names") {
            return None;
        }
        let choices = [
            ("head_ref", "Whoever opens the pull request chooses that name"),
            ("base_ref", "Anyone who can open a pull request into it gets in"),
        ];
        choices.into_iter().find_map(|(claim, warning)| {
            let branch = exchange.caller.text(claim)?;
            let test = text
                .replace("refs/heads/", "")
                .replace("assertion.ref", &field("assertion", claim));
            let mut fix = self.rewrite(&format!(
                "({text} || assertion.event_name == 'pull_request' && {test})"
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
        let is_exclusion = matches!(term_of(text), Some(Term::Call(name, _)) if name == "_!=_");
        let fix = match &missing.meant {
            Some(meant) if is_claim => {
                let mended = text.replace(written, meant);
                let respell = format!("Write `{meant}` in place of `{written}`.");
                self.rewrite(&mended).unwrap_or_else(|| self.advise(&mended, &respell))
            }
            Some(_) => missing.mend_mapping(exchange, name)?,
            None if is_exclusion && is_claim => self.advise(
                &guarded,
                &format!("If a token without it should pass, write `{guarded}`."),
            ),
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
            self.exception(name, actual)
        })
    }

    /// The advice to admit this caller, and as few others as can be.
    fn exception(&self, name: &str, actual: &str) -> Option<Fix> {
        let (caller, text) = (&self.exchange.caller, &self.text);
        let pin = caller.workload.pin().or_else(|| caller.owner.pin());
        let exact = (!name.is_empty()).then(|| format!("{name} == {}", literal(actual)));
        let is_about_identity = self.clause.values.len() == 1
            && (caller.owner.is(actual) || caller.workload.is(actual));
        let exception = match (pin, exact) {
            (Some(pin), Some(exact)) if !is_about_identity => format!("{pin} && {exact}"),
            (Some(only), _) | (_, Some(only)) => only,
            (None, None) => format!("assertion.sub == {}", literal(caller.text("sub")?)),
        };
        let widened = Some(format!("({text} || {exception})")).filter(|it| self.holds(it))?;
        let words = if text.len() > LONG_CLAUSE {
            format!("admit it alone: add `|| {exception}`, and put the clause in brackets")
        } else {
            format!("admit it alone, with `{widened}` in place of the clause")
        };
        Some(Advice::first(self.exchange, [self.change(widened)])?.give(words, None))
    }
}

fn term_of(clause: &str) -> Option<Term> {
    Expression::compile(clause, Scope::Condition).ok().map(|expression| expression.term())
}
