//! What is wrong with the member that comes nearest to a federated caller, and what it should be.

use std::collections::BTreeSet;

use federant_core::diagnostic::{Code, Fix};
use federant_core::member::MemberError;
use federant_core::policy::SUBJECT;

use super::access::Access;
use super::nearest::{Candidate, Comparison, REFUSED, candidates, malformed, nearest};
use super::offer::Choice;
use crate::explain::advice::Obstacle;
use crate::explain::answer::Diagnosis;
use crate::explain::caller::without_ids;
use crate::explain::claims::Missing;
use crate::explain::kept_out;
use crate::explain::near_miss::{self, NearMiss};
use crate::explain::query::Exchange;
use crate::explain::words::{field, literal, mentions, one_line, some_of};

/// A key that a member selects on, and whose mapping failed at its own stage.
pub(super) fn key_that_failed(access: &Access<'_>, exchange: &Exchange<'_>) -> Option<String> {
    exchange.trace.refusals.first()?;
    candidates(access).iter().filter_map(Candidate::key).find(|key| exchange.failed_to_map(key))
}

pub(super) fn diagnose<'a>(access: &'a Access<'a>, exchange: &'a Exchange<'a>) -> Vec<Diagnosis> {
    let candidates = candidates(access);
    let Some((candidate, comparison)) = nearest(access, exchange, &candidates) else {
        return vec![
            access.unbound("this caller", subjects(exchange)).details(other_accounts(access)),
        ];
    };
    let key = candidate.key().unwrap_or_default();
    let member = Nearest { access, exchange, candidate, key: &key, expected: candidate.value() };
    let mut found = Vec::from_iter(member.diagnose(&comparison));
    if comparison.is_meant_for_caller() {
        let value = match &comparison {
            Comparison::Near(_, actual)
                if !exchange.caller.would_widen(actual, member.expected) =>
            {
                actual
            }
            _ => member.expected,
        };
        let offer = || access.offer((!key.is_empty()).then(|| Choice::new(&key, value)));
        found.extend(access.wrong_role(candidate.grant).map(|it| it.fix(offer())));
        found.extend(access.unmet_condition(candidate.grant));
    } else if let Some(first) = found.first_mut() {
        let rivals = candidates.iter().filter(|it| it.key().as_ref() == Some(&key));
        let rivals = some_of(rivals.map(Candidate::value).filter(|it| *it != member.expected));
        first.details.extend((!rivals.is_empty()).then(|| format!("Other members name {rivals}.")));
        first.details.extend(other_accounts(access));
    }
    found
}

/// Names the caller's subject. A member for that of a Terraform run mends only one of its phases.
fn subjects(exchange: &Exchange<'_>) -> Vec<String> {
    let Some(subject) = exchange.value_of(SUBJECT) else { return Vec::new() };
    let start = exchange.caller.phase().and_then(|it| subject.strip_suffix(it));
    let phases = start.map(|start| format!(
        "Each phase has its own subject, so a whole run needs members for both `{start}plan` and \
         `{start}apply`."
    ));
    [format!("The caller's subject is `{subject}`.")].into_iter().chain(phases).collect()
}

/// The other accounts that the caller can have: it may have asked for the wrong one.
fn other_accounts(access: &Access<'_>) -> Option<String> {
    let held = access.query.model.held_by(access.principal);
    let grants = held.iter().filter(|held| held.unknown.is_none()).map(|held| held.grant);
    let accounts: BTreeSet<_> = grants
        .filter(|it| it.target.is_account() && it.target != access.target && it.creates_tokens())
        .map(|grant| grant.target.name())
        .collect();
    (!accounts.is_empty()).then(|| format!("The caller is bound on {} instead.", some_of(accounts)))
}

struct Nearest<'a> {
    access: &'a Access<'a>,
    exchange: &'a Exchange<'a>,
    candidate: &'a Candidate<'a>,
    /// Both are empty if it selects on nothing.
    key: &'a str,
    expected: &'a str,
}

impl Nearest<'_> {
    /// What is wrong with the member itself, if anything.
    fn diagnose(&self, comparison: &Comparison) -> Option<Diagnosis> {
        let Self { access, exchange, candidate, key, expected } = *self;
        let as_written = || (!key.is_empty()).then(|| Choice::new(key, expected));
        let form = self.about_form();
        let at_fault = match (candidate.other_pool(exchange), &form) {
            (Some(pool), Some(_)) => pool.as_str(),
            (_, Some(_)) => "",
            (_, None) => expected,
        };
        let diagnosis = match form {
            Some(form) if candidate.is_foreign(exchange) && comparison.is_meant_for_caller() => {
                let grant =
                    access.grant(as_written()).unwrap_or_else(|_| kept_out::OWN_POOL.into());
                let text = format!(
                    "If the caller belongs in that pool, have it ask for a provider there. If it \
                     is meant to get in from this one, {}.",
                    grant.text
                );
                form.fix(Fix { text, ..grant })
            }
            form => match (self.about_value(comparison, form.is_some()), form) {
                (Some(value), form) => value.details(form.map(|form| form.cause())),
                (None, form) => {
                    let (form, mut fix) = (form?, self.rewrite(as_written()));
                    if candidate.grant.member.span.file().ends_with(".tf") {
                        fix.text += " The pool resource's `name` gives `projects/…/POOL`.";
                    }
                    form.fix(fix)
                }
            },
        };
        // The last occurrence: a value such as `github` may also be the pool's id.
        let start = candidate.text.rfind(at_fault).unwrap_or_default();
        let place =
            candidate.grant.member.span.narrow(&candidate.text, start..start + at_fault.len());
        Some(diagnosis.detail(format!("The nearest member is `{}`.", candidate.text)).at(&place))
    }

    fn about_form(&self) -> Option<Diagnosis> {
        let Self { exchange, candidate, .. } = *self;
        let own = exchange.provider.compiled.pool();
        if let Some(error) =
            candidate.error.as_ref().filter(|it| !matches!(it, MemberError::ProjectId(_)))
        {
            return Some(malformed(error));
        }
        let pool = candidate.other_pool(exchange)?;
        let diagnosis = if candidate.error.is_some() {
            let headline = "the member has the project id in place of the project number";
            Diagnosis::mistake(Code::ProjectId, headline).detail(REFUSED)
        } else if candidate.is_foreign(exchange) {
            Diagnosis::mistake(Code::OtherPool, "the member is for another pool")
        } else if pool.project() == own.project() {
            let headline =
                format!("the member names the pool `{}`, which does not exist", pool.id());
            Diagnosis::mistake(Code::NoSuchPool, headline)
        } else {
            Diagnosis::mistake(Code::ProjectNumber, "the member names a pool in another project")
                .detail("The number must be that of the pool's project, which need not be the account's.")
        };
        Some(diagnosis.comparing(format!("it names `{pool}`"), format!("`{own}`")))
    }

    fn about_value(&self, comparison: &Comparison, is_malformed: bool) -> Option<Diagnosis> {
        let Self { access, exchange, key, expected, .. } = *self;
        let diagnosis = match comparison {
            Comparison::Same | Comparison::Unreadable => return None,
            Comparison::Unmapped(source) => {
                return Some(self.unmapped(source.as_deref(), is_malformed));
            }
            Comparison::Near(miss, actual) => self.near_miss(*miss, actual).details(self.origin()),
            Comparison::UnderKey(other) => {
                let headline = format!("the member looks for the value of {other} in {key}");
                let fix = self.rewrite(Some(Choice::new(other, expected)));
                Diagnosis::mistake(Code::OtherClaim, headline).fix(fix)
            }
            Comparison::Chained => {
                Diagnosis::mistake(Code::ChainedAttributes, "a member can name only one attribute")
                    .detail("All that follows the first attribute's name is read as one value.")
                    .fix(self.unchain())
            }
            Comparison::Unset(_) => self.unset(),
            Comparison::Other(actual) if actual.is_empty() => Diagnosis::mistake(
                Code::NoValue,
                format!("the mapping of {key} gives an empty value"),
            )
            .details(self.origin())
            .detail("An empty claim does that, and so does an `extract` that finds nothing.")
            .fix(access.offer(None)),
            Comparison::Other(actual) => {
                let caller = &exchange.caller;
                let is_apt = caller.is_singled_out_by(actual) && caller.aws_role().is_none();
                let admit = || access.grant(is_apt.then(|| Choice::new(key, actual))).ok();
                kept_out::diagnose(exchange, "the binding", (actual, Some(expected)), admit)
                    .details(self.origin())
            }
        };
        let actual = match comparison {
            Comparison::Near(_, actual) | Comparison::Other(actual) => Some(actual.as_str()),
            _ => exchange.value_of(key),
        };
        let actual = match actual {
            None => format!("{key} is not set"),
            Some("") => format!("{key} is empty"),
            Some(value) => format!("{key} is `{value}`"),
        };
        Some(diagnosis.comparing(actual, format!("`{expected}`")))
    }

    /// The advice to replace the member: with `preferred` if that is proved, or else a narrower one.
    fn rewrite(&self, preferred: Option<Choice>) -> Fix {
        let advice = match self.access.narrowest(preferred, Some(self.candidate.grant)) {
            Ok(advice) => advice,
            Err(obstacle) => return obstacle.fix(Some(self.exchange), "the member"),
        };
        let words = if self.exchange.may_be_stranger(self.expected) {
            "If this caller is meant to get in, write"
        } else {
            "Write"
        };
        advice.give(format!("{words} the member as {}.", advice.member()))
    }

    /// Where the caller's value comes from, unless the key says so.
    fn origin(&self) -> Option<String> {
        self.exchange.written.attribute_mapping.as_ref()?;
        let (key, text) = (self.key, self.exchange.mapping(self.key)?.text().trim());
        let plain = key.replace(SUBJECT, "attribute.sub").replace("attribute.", "assertion.");
        (text != plain).then(|| format!("{key} is mapped from `{}`.", one_line(text)))
    }

    fn near_miss(&self, miss: NearMiss, actual: &str) -> Diagnosis {
        let Self { exchange, key, expected, .. } = *self;
        let caller = &exchange.caller;
        if exchange.made_up.iter().any(|(_, value)| value == actual)
            && let Some(asked) =
                kept_out::ask_for_real(exchange, actual, Some(expected), &miss.diagnosis())
        {
            return asked;
        }
        let has_session = caller.aws_role().is_some() && key == SUBJECT;
        let is_apt = !has_session && !caller.would_widen(actual, expected);
        let by_start = (miss == NearMiss::Part).then(|| self.by_start(actual)).flatten();
        let mut fix = self.rewrite(is_apt.then(|| Choice::new(key, actual)));
        fix.text += &near_miss::caveat(exchange, miss, actual, expected);
        fix.text += &by_start.unwrap_or_default();
        if miss == NearMiss::Wildcard {
            fix.text += " Give each further value a member of its own, or map the part that they share to an attribute.";
        }
        miss.diagnosis().fix(fix)
    }

    /// For a member that names the first segments of a path, how to admit all that starts so.
    fn by_start(&self, actual: &str) -> Option<String> {
        let Self { exchange, key, expected, .. } = *self;
        let (expression, count) = (exchange.mapping(key)?.text(), expected.split('/').count());
        if count != 2 || key == SUBJECT || !actual.starts_with(&format!("{expected}/")) {
            return None;
        }
        let start = format!("{expression}.split('/')[0] + '/' + {expression}.split('/')[1]");
        let choice = Choice::mapping(&format!("{key}_start"), &start, expected);
        let advice = self.access.propose(Some(choice), Some(self.candidate.grant)).prove().ok()?;
        Some(format!(
            " To admit all that starts with `{expected}/`, bind {} instead.",
            advice.member()
        ))
    }

    /// The advice for `attribute.a/x/attribute.b/y`. It keeps the author's values, be they the caller's or not.
    fn unchain(&self) -> Fix {
        let Self { exchange, key, expected, .. } = *self;
        let mut links = expected.split("/attribute.");
        let first = links.next().map(|value| (key.to_owned(), value));
        let rest = links.filter_map(|link| link.split_once('/'));
        let parts: Vec<_> = first
            .into_iter()
            .chain(rest.map(|(name, value)| (format!("attribute.{name}"), value)))
            .collect();

        let subject = &exchange.identity().subject;
        let is_in_subject = |(key, value): &(String, &str)| {
            exchange.value_of(key) == Some(value) && mentions(&without_ids(subject), value)
        };
        if parts.iter().all(is_in_subject) {
            return self.rewrite(Some(Choice::new(SUBJECT, subject)));
        }
        let (mut names, mut sources, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (key, value) in &parts {
            let name = key.rsplit('.').next().unwrap_or(key);
            names.push(name);
            values.push(*value);
            sources.push(match exchange.mapping(key).map(|expression| expression.text()) {
                Some(text) if text.contains('?') => format!("({text})"),
                Some(text) => text.to_owned(),
                None => field("assertion", name),
            });
        }
        let joined = format!("attribute.{}", names.join("_and_"));
        let source = sources.join(&format!(" + {} + ", literal(":")));
        let choice = Choice::mapping(&joined, &source, &values.join(":"));
        match self.access.propose(Some(choice), Some(self.candidate.grant)).correcting().prove() {
            Ok(advice) => advice.give(format!(
                "Join them in one attribute: write the member as {}.",
                advice.member()
            )),
            Err(_) => self.rewrite(None),
        }
    }

    fn unmapped(&self, source: Option<&str>, is_malformed: bool) -> Diagnosis {
        let Self { access, exchange, candidate, key, expected } = *self;
        let mapped = source.map(|source| {
            let choice = Choice::mapping(key, source, expected);
            (source, access.propose(Some(choice), Some(candidate.grant)).prove())
        });
        let instead = |whom: &str| {
            let fix = access.offer(None);
            Fix { text: format!("Mapping it could let in {whom}. {}", fix.text), ..fix }
        };
        let fix = match mapped {
            Some((_, Ok(advice))) if is_malformed => {
                advice.give(format!("Write the member as {}.", advice.member()))
            }
            Some((source, Ok(advice))) => advice
                .give(format!("Map `{key}` to `{source}` in the provider's `attribute_mapping`.")),
            Some((_, Err(Obstacle::Strangers))) => instead("anyone with that value"),
            Some((_, Err(Obstacle::UnreviewedCode))) => {
                instead("unreviewed code, such as pull requests")
            }
            Some((_, Err(Obstacle::NoEffect))) | None => access.offer(None),
        };
        let (name, mapped) =
            (key.trim_start_matches("attribute."), some_of(exchange.mapped_keys()));
        let lost_default = (key == "attribute.aws_role")
            .then(|| "Any `attribute_mapping` replaces all of AWS's default one.".to_owned());
        let other_value = (exchange.caller.text(name).filter(|_| source.is_none()))
            .map(|it| format!("Mapping it would not be enough: the token's {name} is `{it}`."));
        let headline = format!("the member selects on `{key}`, which the provider does not map");
        Diagnosis::mistake(Code::UnmappedAttribute, headline)
            .detail(format!("Members see only what is mapped, which here is {mapped}."))
            .details(lost_default.into_iter().chain(other_value))
            .fix(fix)
    }

    fn unset(&self) -> Diagnosis {
        let Self { access, exchange, key, expected, .. } = *self;
        let missing = Missing::in_mapping(exchange, key);
        let fix = missing.as_ref().and_then(|missing| {
            let is_environment =
                missing.written == "assertion.environment" && !expected.contains([':', '/']);
            let name_it = || is_environment.then(|| kept_out::name_environment(expected).into());
            missing.mend_mapping(exchange, key).or_else(name_it)
        });
        Diagnosis::mistake(
            Code::MissingClaim,
            "the member selects on something that this token does not have",
        )
        .details(missing.map(|it| format!("Its mapping reads `{}`, which is missing.", it.written)))
        .fix(fix.unwrap_or_else(|| access.offer(None)))
    }
}
