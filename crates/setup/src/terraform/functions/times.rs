//! Functions of timestamps.

use chrono::{DateTime, FixedOffset, SecondsFormat, TimeDelta};

use super::call::{Answer, Call};
use crate::terraform::eval::Evaluator;
use crate::value::Value;

/// What `formatdate` takes, and the same in `strftime`'s notation.
#[rustfmt::skip]
const VERBS: [(&str, &str); 22] = [
    ("YYYY", "%Y"), ("YY", "%y"), ("MMMM", "%B"), ("MMM", "%b"), ("MM", "%m"), ("M", "%-m"),
    ("DD", "%d"), ("D", "%-d"), ("EEEE", "%A"), ("EEE", "%a"), ("hh", "%H"), ("h", "%-H"),
    ("HH", "%I"), ("H", "%-I"), ("AA", "%p"), ("aa", "%P"), ("mm", "%M"), ("m", "%-M"),
    ("ss", "%S"), ("s", "%-S"), ("ZZZZZ", "%:z"), ("ZZZZ", "%z"),
];

pub(super) fn call(_: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    Ok(Some(match call.name {
        "timecmp" => Value::number(time(call, 0)?.cmp(&time(call, 1)?) as i8, call.span),
        "timeadd" => {
            let (start, length) = (time(call, 0)?, duration(&call.text(1)?));
            let end = length.and_then(|length| start.checked_add_signed(length));
            let end = end.ok_or_else(|| call.unsupported("this duration in"))?;
            call.string(end.to_rfc3339_opts(SecondsFormat::Secs, true))
        }
        "formatdate" => {
            let text = format(&call.text(0)?, time(call, 1)?);
            call.string(text.ok_or_else(|| call.unsupported("this format in"))?)
        }
        _ => return Ok(None),
    }))
}

fn time(call: Call<'_>, at: usize) -> Answer<DateTime<FixedOffset>> {
    let text = call.text(at)?;
    let time = DateTime::parse_from_rfc3339(&text).ok();
    let time = time.filter(|_| !text.contains([' ', 't', 'z']));
    time.ok_or_else(|| call.invalid("needs a time such as `2026-03-01T12:00:00Z`"))
}

/// Whole hours, minutes and seconds, such as `-1h30m`.
fn duration(text: &str) -> Option<TimeDelta> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let mut seconds = None;
    for part in text.split_inclusive(|c: char| !c.is_ascii_digit()) {
        let (count, unit) = part.split_at_checked(part.len() - 1)?;
        let (_, length) = [("h", 3600), ("m", 60), ("s", 1)].into_iter().find(|it| it.0 == unit)?;
        let more = i64::from(count.parse::<u32>().ok()?) * length;
        seconds = Some(seconds.unwrap_or(0i64).checked_add(more)?);
    }
    // Go counts nanoseconds in 64 bits.
    TimeDelta::try_seconds(sign * seconds?).filter(|it| it.num_nanoseconds().is_some())
}

fn format(pattern: &str, time: DateTime<FixedOffset>) -> Option<String> {
    if pattern.contains("''") || pattern.matches('\'').count() % 2 == 1 {
        return None;
    }
    let (mut text, is_utc) = (String::new(), time.offset().local_minus_utc() == 0);
    for (at, part) in pattern.split('\'').enumerate() {
        let letters: Vec<_> = part.chars().collect();
        for run in letters.chunk_by(|a, b| a == b).map(String::from_iter) {
            let verb = match run.as_str() {
                _ if at % 2 == 1 || !run.starts_with(|c: char| c.is_ascii_alphabetic()) => {
                    text.push_str(&run);
                    continue;
                }
                "Z" if is_utc => "Z",
                "Z" => "%:z",
                "ZZZ" if is_utc => "UTC",
                "ZZZ" => "%z",
                _ => VERBS.iter().find(|(verb, _)| *verb == run)?.1,
            };
            text.push_str(&time.format(verb).to_string());
        }
    }
    Some(text)
}
