//! CEL's whole numbers: `int`, `size`, `indexOf` and comparisons.

use std::cmp::Ordering;

use super::language::{Language, Probe};
use super::meaning::{Aspect, Meaning};
use super::patterns::Edit;
use super::text::Text;
use super::value::{Count, Failure, Outcomes, Value};
use super::{Set, Solved, Solver};

/// The highest number that a size is compared with.
const MAX_COUNT: i64 = 512;

impl Value {
    pub(super) fn integer(number: i64) -> Self {
        Self::Number(Text::literal(&number.to_string()))
    }

    pub(super) fn as_integer(&self) -> Option<i64> {
        let Self::Number(digits) = self else { return None };
        digits.constant()?.parse().ok()
    }

    /// The characters of a text or, with a separator, the pieces into which that cuts it.
    pub(super) fn count(text: &Text, separator: Option<&str>) -> Self {
        let counted = text.constant().map(|text| match separator {
            Some(separator) => text.split(separator).count(),
            None => text.chars().count(),
        });
        match counted.and_then(|count| count.try_into().ok()) {
            Some(count) => Self::integer(count),
            None => Self::Count(Count {
                text: text.clone(),
                separator: separator.map(str::to_owned),
                plus: 0,
                is_position: false,
            }),
        }
    }

    pub(super) fn plus(&self, number: i64) -> Option<Self> {
        match self {
            Self::Count(count) => {
                Some(Self::Count(Count { plus: count.plus.checked_add(number)?, ..count.clone() }))
            }
            _ => self.as_integer()?.checked_add(number).map(Self::integer),
        }
    }
}

impl Solver {
    /// The tokens in which `a` stands to `b` in a way that is `wanted`, if one of them is constant.
    pub(super) fn compare(
        &self,
        a: &Value,
        b: &Value,
        wanted: &dyn Fn(Ordering) -> bool,
    ) -> Solved<Option<Set>> {
        let Some(bound) = b.as_integer() else {
            let flipped = |ordering: Ordering| wanted(ordering.reverse());
            return a.as_integer().map_or(Ok(None), |_| self.compare(b, a, &flipped));
        };
        match a {
            Value::Number(digits) if self.is_whole(digits) => {
                self.holds(digits, &integers(bound, wanted)?).map(Some)
            }
            Value::Count(count) => {
                let bound = bound.checked_sub(count.plus).filter(|bound| *bound <= MAX_COUNT);
                let Some(bound) = bound else { return Ok(None) };
                let (reaches, passes) =
                    (self.at_least(count, bound)?, self.at_least(count, bound + 1)?);
                let cases = [
                    (Ordering::Less, self.not(reaches)?),
                    (Ordering::Equal, self.minus(reaches, passes)?),
                    (Ordering::Greater, passes),
                ];
                let sets = cases.into_iter().filter(|(ordering, _)| wanted(*ordering));
                self.any(sets.map(|(_, set)| set)).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// `int(text)`.
    pub(super) fn parse_integer(&self, text: &Text) -> Solved<Outcomes> {
        let not_above = integers(i64::MAX, &Ordering::is_le)?;
        let in_range = self.both(&not_above, &integers(i64::MIN, &Ordering::is_ge)?)?;
        // Such as `+7` and `007`, which no issuer's ids are.
        let padded = self.regex(r"^(?:\+[0-9]+|-0[0-9]*|0[0-9]+)$")?;
        let cases = [
            (self.holds(text, &in_range)?, Value::Number(text.clone()).into()),
            (self.holds(text, &padded)?, Value::Beyond.into()),
        ];
        self.first_of(cases, Failure::Other)
    }

    /// `text.indexOf(needle)`.
    pub(super) fn index_of(&self, text: &Text, needle: &str) -> Solved<Outcomes> {
        let position = match Value::count(&text.edited(Edit::Before(needle.to_owned())), None) {
            Value::Count(count) => Value::Count(Count { is_position: true, ..count }),
            constant => constant,
        };
        let has_needle = self.holds(text, &Language::containing(needle)?)?;
        self.first_of([(has_needle, position.into())], Value::integer(-1))
    }

    /// `text.substring(start, end)`, for fixed positions and for those that `indexOf` found in it.
    pub(super) fn substring(
        &self,
        text: &Text,
        start: &Value,
        end: Option<&Value>,
    ) -> Solved<Option<Outcomes>> {
        let found = |position: &Value| match position {
            Value::Count(count) => Some((count.needle_in(text)?.to_owned(), count.plus)),
            _ => None,
        };
        match (start.as_integer(), found(start), end) {
            (Some(0), _, Some(end)) if let Some((needle, 0)) = found(end) => {
                Ok(Some(Value::Text(text.edited(Edit::Before(needle))).into()))
            }
            (_, Some((needle, plus)), None) if plus.try_into() == Ok(needle.chars().count()) => {
                Ok(Some(Value::Text(text.edited(Edit::After(needle))).into()))
            }
            (Some(start), _, None) => self.fixed_substring(text, start, None),
            (Some(start), _, Some(end)) if let Some(end) = end.as_integer() => {
                self.fixed_substring(text, start, Some(end))
            }
            _ => Ok(None),
        }
    }

    fn fixed_substring(
        &self,
        text: &Text,
        start: i64,
        end: Option<i64>,
    ) -> Solved<Option<Outcomes>> {
        let needed = end.unwrap_or(start);
        let (Ok(skipped), Ok(kept)) = (start.try_into(), needed.saturating_sub(start).try_into())
        else {
            return Ok(Some(Failure::Other.into()));
        };
        let length = Value::count(text, None);
        let Some(fits) = self.compare(&length, &Value::integer(needed), &Ordering::is_ge)? else {
            return Ok(None);
        };
        let rest = text.edited(Edit::Skip(skipped));
        let part = if end.is_some() { rest.edited(Edit::Take(kept)) } else { rest };
        self.first_of([(fits, Value::Text(part).into())], Failure::Other).map(Some)
    }

    /// A claim of which nothing is known may be a fraction, and only equality is right for that.
    pub(super) fn is_whole(&self, digits: &Text) -> bool {
        let is_claim = |v| matches!(*self.meaning(v), Meaning::Free(_, Aspect::Digits));
        !digits.variables().into_iter().any(is_claim)
    }

    fn at_least(&self, count: &Count, number: i64) -> Solved<Set> {
        let (unit, times) = match &count.separator {
            None => (".".to_owned(), number),
            Some(separator) => (format!(".*{}", regex_syntax::escape(separator)), number - 1),
        };
        if times <= 0 {
            return Ok(Set::ALL);
        }
        self.holds(&count.text, &self.regex(&format!("^(?s:{unit}){{{times}}}"))?)
    }
}

/// The whole numbers, written in the one usual way, that stand to `bound` as is `wanted`.
fn integers(bound: i64, wanted: &dyn Fn(Ordering) -> bool) -> Solved<Language> {
    #[derive(Clone, PartialEq, Eq, Hash)]
    struct Read {
        is_negative: bool,
        is_zero: bool,
        /// Digits, up to one more than the bound has.
        length: usize,
        /// Of those digits to as many of the bound's.
        order: Ordering,
    }
    let digits = bound.unsigned_abs().to_string().into_bytes();
    let step = |read: &Read, probe: &mut Probe| {
        if read.length == 0 && !read.is_negative && probe.is_within(b'-', b'-') {
            return Some(Read { is_negative: true, ..*read });
        }
        if !probe.is_within(b'0', b'9') || read.is_zero {
            return None;
        }
        probe.is_within(probe.byte, probe.byte);
        let is_zero = read.length == 0 && probe.byte == b'0';
        let here = digits.get(read.length).map_or(Ordering::Equal, |digit| probe.byte.cmp(digit));
        let length = (read.length + 1).min(digits.len() + 1);
        (!(is_zero && read.is_negative)).then_some(Read {
            is_zero,
            length,
            order: read.order.then(here),
            ..*read
        })
    };
    let accepts = |read: &Read| {
        let by_size = read.length.cmp(&digits.len()).then(read.order);
        let ordering = match (read.is_negative, bound < 0) {
            (false, false) => by_size,
            (true, true) => by_size.reverse(),
            (true, false) => Ordering::Less,
            (false, true) => Ordering::Greater,
        };
        read.length > 0 && wanted(ordering)
    };
    let start = Read { is_negative: false, is_zero: false, length: 0, order: Ordering::Equal };
    Language::of_machine(start, step, accepts)
}
