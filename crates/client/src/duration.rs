//! Lengths of time as gcloud takes them: a bare number, or numbers with units, as in `1h30m`.

use std::ops::RangeInclusive;

pub fn seconds(text: &str, range: RangeInclusive<u32>) -> Result<u32, String> {
    count(text, ("seconds", 1000), range)
}

pub fn milliseconds(text: &str, range: RangeInclusive<u32>) -> Result<u32, String> {
    count(text, ("milliseconds", 1), range)
}

fn count(text: &str, unit: (&str, u128), range: RangeInclusive<u32>) -> Result<u32, String> {
    let (text, (name, millis)) = (text.trim(), unit);
    let spelled = || (humantime::parse_duration(text).ok()?.as_millis() / millis).try_into().ok();
    text.parse().ok().or_else(spelled).filter(|count| range.contains(count)).ok_or_else(|| {
        format!("write {} to {} {name}, or a time such as 1h30m or 45s", range.start(), range.end())
    })
}
