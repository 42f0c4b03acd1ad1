//! `replace`, `regex` and `regexall`.

use std::rc::Rc;

use federant_core::cel::regex_syntax;
use regex::{Captures, Regex, RegexBuilder};
use regex_automata::Input;
use regex_automata::hybrid::dfa::DFA;

use super::caches::Pattern;
use super::call::{Answer, Call};
use crate::terraform::eval::Evaluator;
use crate::value::{Kind, Shape, Type, Value};

const MAX_PATTERN_BYTES: usize = 1 << 20;
const STEPS_PER_PATTERN: usize = 2_000;
const BYTES_PER_STEP: usize = 64;
const BYTES_READ_PER_STEP: usize = 8;

pub(super) fn call(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    Ok(Some(match call.name {
        "replace" => replace(evaluator, call)?,
        "regex" | "regexall" => {
            let (pattern, text) = (compiled(evaluator, call, &call.text(0)?)?, call.text(1)?);
            let wanted = if call.name == "regex" { 1 } else { usize::MAX };
            pattern.pay_for(evaluator, call, &text, wanted)?;
            let regex = &pattern.regex;
            let mut found = regex.captures_iter(&text).map(|found| groups(call, regex, &found));
            match call.name {
                "regex" => found.next().ok_or_else(|| call.invalid("finds no match"))?,
                _ => call.list(found),
            }
        }
        _ => return Ok(None),
    }))
}

fn replace(evaluator: &mut Evaluator<'_>, call: Call<'_>) -> Answer {
    let (text, old, new) = (call.text(0)?, call.text(1)?, call.text(2)?);
    let pattern = old.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
    let pattern = pattern.map(|pattern| compiled(evaluator, call, pattern)).transpose()?;
    let matches = match &pattern {
        Some(pattern) => pattern.pay_for(evaluator, call, &text, usize::MAX)?,
        None => text.matches(&*old).count(),
    };
    // Matches do not overlap, so each `$` can copy the text at most once in all.
    let copies = 1 + new.matches('$').count();
    let bytes = matches.saturating_mul(new.len()).saturating_add(text.len().saturating_mul(copies));
    evaluator.budget.text(bytes, call.span)?;
    let replaced = match pattern {
        Some(pattern) => pattern.regex.replace_all(&text, &*new).into_owned(),
        None => text.replace(&*old, &new),
    };
    Ok(Value::text(replaced, call.span))
}

/// A pattern that only Go takes makes the result unknown.
fn compiled(evaluator: &mut Evaluator<'_>, call: Call<'_>, pattern: &str) -> Answer<Rc<Pattern>> {
    if !evaluator.caches.patterns.contains_key(pattern) {
        evaluator.budget.spend(STEPS_PER_PATTERN + pattern.len(), call.span)?;
        evaluator.caches.patterns.insert(pattern.to_owned(), Pattern::new(pattern).map(Rc::new));
    }
    let compiled = evaluator.caches.patterns.get(pattern).cloned().flatten();
    compiled.ok_or_else(|| call.unsupported("this pattern of"))
}

impl Pattern {
    fn new(pattern: &str) -> Option<Self> {
        let pattern = regex_syntax(pattern);
        let regex = RegexBuilder::new(&pattern).size_limit(MAX_PATTERN_BYTES).build().ok()?;
        // It gives up, and does not start afresh, when its table of states is full.
        let config = DFA::config().minimum_cache_clear_count(Some(0));
        Some(Self { regex, meter: DFA::builder().configure(config).build(&pattern).ok()? })
    }

    /// Pays for finding up to `wanted` matches, and counts them. Each search may read all the rest
    /// of the text, so the cost is measured, not estimated.
    fn pay_for(
        &self,
        evaluator: &mut Evaluator<'_>,
        call: Call<'_>,
        text: &str,
        wanted: usize,
    ) -> Answer<usize> {
        let states = self.meter.get_nfa().states().len();
        evaluator.budget.spend(text.len().saturating_mul(states) / BYTES_PER_STEP, call.span)?;
        let (mut cache, mut start, mut count) = (self.meter.create_cache(), 0, 0);
        while start <= text.len() && count < wanted {
            let before = cache.search_total_len();
            let found = self.meter.try_search_fwd(&mut cache, &Input::new(text).range(start..));
            let found = found.map_err(|_| call.unsupported("so large a search by"))?;
            let read = cache.search_total_len().saturating_sub(before);
            evaluator
                .budget
                .spend(self.regex.captures_len() + read / BYTES_READ_PER_STEP, call.span)?;
            let Some(found) = found else { break };
            (start, count) = (found.offset().max(start + 1), count + 1);
        }
        Ok(count)
    }
}

/// The match itself, a list of its groups, or a map of them if they have names.
fn groups(call: Call<'_>, regex: &Regex, found: &Captures<'_>) -> Value {
    let absent = Value::new(Kind::Null(Type::String), call.span);
    let group = |at| found.get(at).map_or(absent.clone(), |group| call.string(group.as_str()));
    let named = regex.capture_names().enumerate().filter_map(|(at, name)| Some((name?, group(at))));
    let named: Vec<_> = named.collect();
    match regex.captures_len() {
        1 => group(0),
        count if named.is_empty() => {
            Value::sequence(Shape::Tuple, (1..count).map(group).collect(), call.span)
        }
        _ => Value::object(named, call.span),
    }
}
