//! Answers that may depend on an unknown value.

use crate::setup::UnknownValue;

/// Yes or no, or the unknown value on which that depends.
pub type Known<T = bool> = Result<T, UnknownValue>;

/// True if both are. One that is false settles it, whatever the other turns out to be.
pub fn both(first: Known, second: Known) -> Known {
    match (first, second) {
        (Ok(false), _) | (_, Ok(false)) => Ok(false),
        (first, second) => first.and(second),
    }
}

/// True if any is. One that is true settles it, whatever the others turn out to be.
pub fn any(answers: impl IntoIterator<Item = Known>) -> Known {
    let mut so_far = Ok(false);
    for answer in answers {
        match answer {
            Ok(true) => return Ok(true),
            Err(_) if so_far.is_ok() => so_far = answer,
            _ => {}
        }
    }
    so_far
}

/// True, unless it depends on an unknown value.
pub fn unless(unknown: Option<&UnknownValue>) -> Known {
    unknown.cloned().map_or(Ok(true), Err)
}
