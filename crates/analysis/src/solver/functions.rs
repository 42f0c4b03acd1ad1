//! CEL's operators and methods. Each gives `None` for operands that are beyond the solver.

use std::cmp::Ordering;

use federant_core::cel::{regex_syntax, split_template};

use super::evaluate::Evaluator;
use super::language::Language;
use super::meaning::{Aspect, Meaning};
use super::patterns::{Edit, literals_in};
use super::text::Text;
use super::value::{Failure, Outcomes, Value};
use super::{Set, Solved};

/// The highest index into the result of `split`.
const MAX_SPLIT_INDEX: usize = 32;

type Answer = Solved<Option<Outcomes>>;

impl Evaluator<'_> {
    pub(super) fn operator(&self, name: &str, operands: &[Value]) -> Answer {
        let solver = self.solver;
        let truth = |set: Option<Set>| set.map(|set| solver.truth(set)).transpose();
        match (name, operands) {
            _ if operands.contains(&Value::Other) => Ok(None),
            ("!_", [Value::Bool(value)]) => known(Value::Bool(!value)),
            ("_==_", [a, b]) => truth(self.equal(a, b)?),
            ("_!=_", [a, b]) => truth(self.equal(a, b)?.map(|set| solver.not(set)).transpose()?),
            ("_+_", [Value::Text(a), Value::Text(b)]) => known(Value::Text(a.then(b))),
            ("_+_", [Value::List(a), Value::List(b)]) => known(Value::List([&a[..], b].concat())),
            ("_+_", [a, b]) if let Some(sum) = sum(a, b).or_else(|| sum(b, a)) => known(sum),
            ("_-_", [a, b]) => {
                Ok(b.as_integer().and_then(|b| a.plus(b.checked_neg()?)).map(Outcomes::from))
            }
            ("_<_", [a, b]) => truth(self.compare(a, b, &Ordering::is_lt)?),
            ("_<=_", [a, b]) => truth(self.compare(a, b, &Ordering::is_le)?),
            ("_>_", [a, b]) => truth(self.compare(a, b, &Ordering::is_gt)?),
            ("_>=_", [a, b]) => truth(self.compare(a, b, &Ordering::is_ge)?),
            ("!_", _) | ("_+_", [Value::Text(_), _] | [_, Value::Text(_)]) => {
                known(Failure::WrongType)
            }
            ("@in" | "_[_]", _) if operands.iter().all(is_scalar) => known(Failure::WrongType),
            ("@in", [_, container]) if is_scalar(container) => known(Failure::WrongType),
            ("@in", [item, container]) => truth(self.is_in(item, container)?),
            ("_[_]", [container, key]) => self.index(container, key),
            ("matches", [text, pattern]) => self.method(name, text, std::slice::from_ref(pattern)),
            ("size", [value]) => Ok(size(value).map(Outcomes::from)),
            ("int", [Value::Text(text)]) => solver.parse_integer(text).map(Some),
            ("string", [text @ Value::Text(_)]) => known(text.clone()),
            ("string", [Value::Bool(value)]) => {
                known(Value::Text(Text::literal(&value.to_string())))
            }
            ("string", [Value::Number(digits)]) if solver.is_whole(digits) => {
                known(Value::Text(digits.clone()))
            }
            _ => Ok(None),
        }
    }

    fn compare(
        &self,
        a: &Value,
        b: &Value,
        wanted: &dyn Fn(Ordering) -> bool,
    ) -> Solved<Option<Set>> {
        for bound in [a, b].into_iter().filter_map(Value::as_integer) {
            self.spell(&bound.to_string());
        }
        self.solver.compare(a, b, wanted)
    }

    pub(super) fn method(&self, name: &str, receiver: &Value, arguments: &[Value]) -> Answer {
        const ON_TEXT: [&str; 12] = [
            "contains",
            "endsWith",
            "extract",
            "indexOf",
            "substring",
            "trim",
            "lowerAscii",
            "matches",
            "replace",
            "split",
            "startsWith",
            "upperAscii",
        ];
        let text = match (receiver, arguments) {
            (_, []) if name == "size" => return Ok(size(receiver).map(Outcomes::from)),
            (Value::Text(text), _) => text,
            (_, [Value::Text(glue)]) if name == "join" => return Ok(join(receiver, glue)),
            (Value::Other, _) => return Ok(None),
            _ => return Ok(ON_TEXT.contains(&name).then(|| Failure::WrongType.into())),
        };
        self.note(text);
        match (name, text.constant(), arguments) {
            ("substring", _, [start]) => return self.solver.substring(text, start, None),
            ("substring", _, [start, end]) => return self.solver.substring(text, start, Some(end)),
            ("contains" | "startsWith" | "endsWith", Some(whole), [Value::Text(part)])
                if part.constant().is_none() =>
            {
                return self.part_of_literal(name, whole, part).map(Some);
            }
            ("startsWith", _, [Value::Text(start)]) => {
                return self
                    .starts_with(text, start)?
                    .map(|set| self.solver.truth(set))
                    .transpose();
            }
            _ => {}
        }
        let Some(arguments) = arguments.iter().map(constant).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let test =
            |language: Language| self.solver.truth(self.solver.holds(text, &language)?).map(Some);
        let edited = |edit| known(Value::Text(text.edited(edit)));
        match (name, arguments.as_slice()) {
            ("endsWith", [end]) => test(Language::ending_with(self.spell(end))?),
            ("contains", [needle]) => test(Language::containing(self.spell(needle))?),
            ("matches", [pattern]) => {
                let pattern = regex_syntax(pattern);
                self.comparisons.borrow_mut().literals.extend(literals_in(&pattern));
                self.solver.regex(&pattern).map_or(Ok(None), test)
            }
            ("extract", [template]) => split_template(template)
                .map(|(start, end)| self.extract(text, start, end))
                .transpose(),
            ("lowerAscii", []) => edited(Edit::Lower),
            ("upperAscii", []) => edited(Edit::Upper),
            ("trim", []) => edited(Edit::Trim),
            (_, ["", ..]) => Ok(None),
            ("indexOf", [needle]) => self.solver.index_of(text, self.spell(needle)).map(Some),
            ("split", [separator]) => known(match text.constant() {
                Some(text) => Value::List(
                    text.split(separator).map(|it| Value::Text(Text::literal(it))).collect(),
                ),
                None => Value::Split(text.clone(), (*separator).to_owned()),
            }),
            ("replace", [old, new]) => edited(Edit::Replace((*old).to_owned(), (*new).to_owned())),
            _ => Ok(None),
        }
    }

    /// Such as `'acme,globex'.contains(assertion.owner)`.
    fn part_of_literal(&self, method: &str, whole: &str, part: &Text) -> Solved<Outcomes> {
        self.spell(whole);
        let cuts = (0..=whole.len()).filter_map(|at| whole.split_at_checked(at));
        let language = match method {
            "startsWith" => Language::any_of(&Vec::from_iter(cuts.map(|(start, _)| start))),
            "endsWith" => Language::any_of(&Vec::from_iter(cuts.map(|(_, end)| end))),
            _ => Language::within(whole),
        };
        self.solver.truth(self.solver.holds(part, &language?)?)
    }

    pub(super) fn has(&self, operand: &[Value], field: &str) -> Answer {
        let field = Value::Text(Text::literal(field));
        match operand {
            [map @ (Value::Object(_) | Value::Map(_) | Value::Mapped(_))] => {
                self.operator("@in", &[field, map.clone()])
            }
            [Value::Other] => Ok(None),
            _ => known(Failure::WrongType),
        }
    }

    fn equal(&self, a: &Value, b: &Value) -> Solved<Option<Set>> {
        let (a, b) = match (a, b) {
            (Value::Other, _) | (_, Value::Other) => return Ok(None),
            (Value::Text(a), Value::Text(b)) | (Value::Number(a), Value::Number(b)) => (a, b),
            (Value::Text(text), Value::Bool(_)) | (Value::Bool(_), Value::Text(text)) => {
                self.comparisons.borrow_mut().flags.push(text.clone());
                return Ok(Some(Set::NONE));
            }
            (Value::Count(_), Value::Count(_) | Value::Number(_))
            | (Value::Number(_), Value::Count(_)) => {
                return self.solver.compare(a, b, &Ordering::is_eq);
            }
            _ => return Ok((is_scalar(a) || is_scalar(b)).then(|| Set::from(a == b))),
        };
        for side in [a, b] {
            match side.constant() {
                Some(literal) => _ = self.spell(literal),
                None => self.note(side),
            }
        }
        let Some((a, b)) = a.past_common_start(b) else { return Ok(Some(Set::NONE)) };
        match (a.constant(), b.constant()) {
            (Some(word), _) => self.solver.holds(&b, &Language::word(self.spell(word))).map(Some),
            (_, Some(word)) => self.solver.holds(&a, &Language::word(self.spell(word))).map(Some),
            _ => Ok(None),
        }
    }

    fn starts_with(&self, text: &Text, start: &Text) -> Solved<Option<Set>> {
        if let Some(literal) = start.constant() {
            self.spell(literal);
        }
        let Some((text, start)) = text.past_common_start(start) else { return Ok(Some(Set::NONE)) };
        let language = start.constant().map(Language::starting_with);
        language.map(|language| self.solver.holds(&text, &language)).transpose()
    }

    pub(super) fn is_in(&self, item: &Value, container: &Value) -> Solved<Option<Set>> {
        let solver = self.solver;
        let one_of = |text, words: Vec<&str>| {
            self.note(text);
            words.iter().for_each(|word| _ = self.spell(word));
            solver.holds(text, &Language::any_of(&words)?).map(Some)
        };
        match (item, constant(item), container) {
            (Value::Text(text), _, Value::List(items))
                if items.iter().all(|i| constant(i).is_some()) =>
            {
                one_of(text, items.iter().filter_map(constant).collect())
            }
            (_, _, Value::List(items)) => {
                let sets = items.iter().map(|other| self.equal(item, other));
                sets.collect::<Solved<Option<Vec<_>>>>()?.map(|sets| solver.any(sets)).transpose()
            }
            (Value::Text(text), _, Value::Map(entries)) => {
                one_of(text, entries.iter().map(|(key, _)| key.as_str()).collect())
            }
            (_, _, Value::Map(_)) => Ok(Some(Set::NONE)),
            (_, Some(item), Value::FreeList(path)) => {
                let has = Meaning::Free(path.clone(), Aspect::Item(item.to_owned()));
                solver.is(solver.variable(has), "yes").map(Some)
            }
            (_, Some(item), Value::Split(_, separator)) if item.contains(separator) => {
                Ok(Some(Set::NONE))
            }
            (_, Some(item), Value::Split(text, separator)) if separator.len() == 1 => {
                let edge = Text::literal(separator);
                let needle = format!("{separator}{}{separator}", self.spell(item));
                solver
                    .holds(&edge.then(text).then(&edge), &Language::containing(&needle)?)
                    .map(Some)
            }
            (_, Some(_), Value::Object(_) | Value::Mapped(_)) => {
                let present =
                    |value: &Value| Ok(Set::from(*value != Value::Failure(Failure::Missing)));
                self.index(container, item)?
                    .map(|found| solver.passing(&found, present))
                    .transpose()
            }
            _ => Ok(None),
        }
    }

    fn index(&self, container: &Value, key: &Value) -> Answer {
        let position = key.as_integer().and_then(|position| usize::try_from(position).ok());
        match (container, constant(key), position) {
            (Value::Object(path), Some(name), _) => {
                self.issuer.claim(self.solver, &path.child(name)).map(Some)
            }
            (Value::Mapped(map), Some(name), _) => {
                let mapped = self.mapped.get(&format!("{map}.{name}"));
                known(mapped.cloned().unwrap_or_else(|| Failure::Missing.into()))
            }
            (Value::Map(entries), ..) if matches!(key, Value::Text(_)) => {
                let cases = entries.iter().map(|(name, value)| {
                    let named = self.equal(key, &Value::Text(Text::literal(name)))?;
                    Ok((named.unwrap_or(Set::NONE), value.clone().into()))
                });
                self.solver.first_of(cases.collect::<Solved<Vec<_>>>()?, Failure::Missing).map(Some)
            }
            (Value::List(items), _, Some(position)) => {
                known(items.get(position).cloned().unwrap_or(Value::Failure(Failure::Other)))
            }
            (Value::FreeList(path), _, Some(0)) => {
                let aspect = |aspect| self.solver.variable(Meaning::Free(path.clone(), aspect));
                let first = Value::Text(aspect(Aspect::Text).into());
                let filled = self.solver.is(aspect(Aspect::Truth), "yes")?;
                self.solver.first_of([(filled, first.into())], Failure::Other).map(Some)
            }
            (Value::Split(text, separator), _, Some(position @ ..=MAX_SPLIT_INDEX)) => {
                let (mut rest, mut long_enough) = (text.clone(), Set::ALL);
                for _ in 0..position {
                    long_enough = self.solver.holds(&rest, &Language::containing(separator)?)?;
                    rest = rest.edited(Edit::After(separator.clone()));
                }
                let item = Value::Text(rest.edited(Edit::Before(separator.clone())));
                self.solver.first_of([(long_enough, item.into())], Failure::Other).map(Some)
            }
            (Value::List(_) | Value::FreeList(_) | Value::Split(..), Some(_), _) => {
                known(Failure::WrongType)
            }
            _ => Ok(None),
        }
    }

    fn extract(&self, text: &Text, start: &str, end: &str) -> Solved<Outcomes> {
        let rest = if start.is_empty() {
            text.clone()
        } else {
            text.edited(Edit::After(start.to_owned()))
        };
        if end.is_empty() {
            return Ok(Value::Text(rest).into());
        }
        let ends = self.solver.holds(&rest, &Language::containing(end)?)?;
        let found = Value::Text(rest.edited(Edit::Before(end.to_owned())));
        self.solver.first_of([(ends, found.into())], Value::Text(Text::default()))
    }

    /// Notes a text as one that the set-up names.
    fn spell<'t>(&self, text: &'t str) -> &'t str {
        self.comparisons.borrow_mut().literals.push(text.to_owned());
        text
    }

    /// Notes a value as one that the set-up tests.
    fn note(&self, value: &Text) {
        let values = &mut self.comparisons.borrow_mut().values;
        if !values.contains(value) {
            values.push(value.clone());
        }
    }
}

fn sum(a: &Value, b: &Value) -> Option<Value> {
    a.plus(b.as_integer()?)
}

fn size(value: &Value) -> Option<Value> {
    match value {
        Value::Text(text) => Some(Value::count(text, None)),
        Value::Split(text, separator) => Some(Value::count(text, Some(separator))),
        Value::List(items) => items.len().try_into().ok().map(Value::integer),
        Value::Map(entries) => entries.len().try_into().ok().map(Value::integer),
        _ => None,
    }
}

fn join(list: &Value, glue: &Text) -> Option<Outcomes> {
    let joined = match list {
        Value::Split(text, separator) => {
            text.edited(Edit::Replace(separator.clone(), glue.constant()?.to_owned()))
        }
        Value::List(items) => {
            items.iter().enumerate().try_fold(Text::default(), |text, item| match item {
                (0, Value::Text(item)) => Some(item.clone()),
                (_, Value::Text(item)) => Some(text.then(glue).then(item)),
                _ => None,
            })?
        }
        _ => return None,
    };
    Some(Value::Text(joined).into())
}

fn known(value: impl Into<Outcomes>) -> Answer {
    Ok(Some(value.into()))
}

fn constant(value: &Value) -> Option<&str> {
    match value {
        Value::Text(text) => text.constant(),
        _ => None,
    }
}

fn is_scalar(value: &Value) -> bool {
    matches!(
        value,
        Value::Text(_) | Value::Bool(_) | Value::Number(_) | Value::Count(_) | Value::Null
    )
}
