//! Numbers. Terraform computes in binary with 512 bits; here a result is exact or else unknown.

use std::rc::Rc;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{Pow, Zero};
use federant_core::source::Span;

use super::kind::{Kind, Meaning, Number, Value};
use super::{Type, Unknown};

/// Any number of this many digits comes back from 512 bits as it went in.
const MAX_DIGITS: u64 = 150;

/// The number that `text` spells, if Terraform would give the same digits back.
pub(super) fn parse(text: &str) -> Option<Number> {
    let is_plain = text.len() as u64 <= MAX_DIGITS
        && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E'));
    let number = is_plain.then(|| text.parse::<f64>().ok().and(text.parse::<Number>().ok()))??;
    // Terraform has a negative zero.
    (fits(&number) && !(number.is_zero() && text.starts_with('-'))).then_some(number)
}

fn fits(number: &Number) -> bool {
    number.digits().saturating_add(number.fractional_digit_count().unsigned_abs()) <= MAX_DIGITS
}

/// Whether binary has it exactly, as it has 0.25 but not 0.1.
pub(crate) fn is_binary(number: &Number) -> bool {
    let (digits, scale) = number.normalized().into_bigint_and_exponent();
    u32::try_from(scale).map_or(true, |scale| (digits % BigInt::from(5).pow(scale)).is_zero())
}

pub(super) fn to_text(number: &Number) -> String {
    number.normalized().to_plain_string()
}

impl Value {
    pub(crate) fn number(number: impl Into<Number>, span: &Span) -> Self {
        let number = number.into();
        match fits(&number) {
            true => Self::new(Kind::Number(Rc::new(number)), span),
            false => {
                Self::rounded(f64::NAN, "large", &[Self::text(number.to_string(), span)], span)
            }
        }
    }

    pub(crate) fn count(count: usize, span: &Span) -> Self {
        Self::number(count as u64, span)
    }

    /// A number as it is spelt.
    pub(crate) fn numeral(text: &str, span: &Span) -> Self {
        match parse(text) {
            Some(number) => Self::number(number, span),
            None => Self::rounded(f64::NAN, "numeral", &[Self::text(text, span)], span),
        }
    }

    /// The result of `operation`, whose last digits depend on how Terraform rounds.
    pub(crate) fn rounded(near: f64, operation: &str, operands: &[Self], span: &Span) -> Self {
        let unknown = Unknown::new(
            "the digits of a number depend on how Terraform rounds it",
            "pass a plan or a state instead, from `terraform show -json`",
        );
        let unknown = unknown.derived(operation, operands);
        let unknown = Unknown { meaning: Meaning::Near(near), of: Type::Number, ..unknown };
        Self::unknown(Rc::new(unknown), span)
    }

    /// About what a [rounded](Self::rounded) number is.
    pub(crate) fn near(&self) -> Option<f64> {
        match self.as_unknown()?.meaning {
            Meaning::Near(near) if near.is_finite() => Some(near),
            _ => None,
        }
    }
}
