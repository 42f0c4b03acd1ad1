//! Other people's text: reading it, and putting it into messages.

use std::fmt::Display;
use std::io::{self, Read};
use std::sync::LazyLock;

use regex::Regex;

/// The candidate that `word` most likely misspells.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let tolerance = (word.len() / 4).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// A hint that names the [`closest`] candidate.
pub fn did_you_mean<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    closest(word, candidates).map(|candidate| format!("did you mean `{candidate}`?"))
}

/// Lists items as `` `a`, `b` ``.
pub fn quoted_list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| format!("`{item}`")).collect::<Vec<_>>().join(", ")
}

/// Lists items as `a, b and c`.
pub fn and_list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// A caller's text, fit for a log: short, and without anything long enough to be a token that was
/// pasted into the wrong field.
pub fn redacted(text: &str) -> String {
    const MAX_BYTES: usize = 256;
    // Longer than any id of Google's, and than the SHA-1 that many issuers use as a key id.
    #[expect(clippy::expect_used, reason = "a constant pattern")]
    static TOKEN_LIKE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[A-Za-z0-9_.+=-]*[A-Za-z0-9_+=-]{41}[A-Za-z0-9_.+=-]*").expect("valid pattern")
    });
    let mut text = TOKEN_LIKE.replace_all(text, "[redacted]").into_owned();
    if text.len() > MAX_BYTES {
        text.truncate(text.floor_char_boundary(MAX_BYTES));
        text.push('…');
    }
    text
}

/// Whether `c` is a control character, breaks a line, or changes the direction of the text.
pub fn steers_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes whatever a terminal would act on, line breaks included.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if steers_terminal(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Reads UTF-8, or UTF-16 that starts with a byte-order mark, as PowerShell writes it. `size` is
/// the input's length in bytes where that is known, so that a large one is refused unread.
pub fn read_text(input: impl Read, size: u64, max_mib: u64) -> io::Result<String> {
    let (mut bytes, limit) = (Vec::new(), max_mib << 20);
    if size > limit || input.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {max_mib} MiB")));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(io::Error::other("it is not UTF-8 text; save it as UTF-8")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_near_words() {
        assert_eq!(closest("isuer_uri", ["jwks_json", "issuer_uri"]), Some("issuer_uri"));
        assert_eq!(closest("colour", ["jwks_json", "issuer_uri"]), None);
    }

    #[test]
    fn redacts_tokens_and_keeps_names() {
        let name = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool";
        assert_eq!(redacted(name), name);
        assert_eq!(redacted(&format!("x/short.{}.tail/y", "A".repeat(60))), "x/[redacted]/y");
        assert_eq!(redacted(&"é/".repeat(500)).len(), 258);
    }

    #[test]
    fn escapes_terminal_controls() {
        assert_eq!(printable("a\x1b[2J\n::é\u{202e}"), "a\\u{1b}[2J\\n::é\\u{202e}");
    }
}
