//! Keeps the values that their author marked as sensitive out of an explanation.

use federant_core::Setup;
use federant_core::member::Member;
use federant_core::source::Span;
use secrecy::ExposeSecret;

use super::caller::{is_in_names, literal};

const MASK: &str = "(sensitive)";

/// Below this length a value is hidden only where it stands as a word, or little would be left.
const SHORT: usize = 6;

/// What must not be shown, in lower case and longest first. It has no `Debug`.
pub(super) struct Redactor(Vec<String>);

impl Redactor {
    pub(super) fn new(setup: &Setup) -> Self {
        let mut hidden: Vec<String> = (setup.sensitive.iter())
            .flat_map(|secret| parts(secret.expose_secret()))
            .flat_map(|part| [literal(&part).trim_matches('\'').to_owned(), part])
            .map(|part| part.trim().to_ascii_lowercase())
            .filter(|part| !part.is_empty())
            .collect();
        hidden.sort_unstable_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        hidden.dedup();
        Self(hidden)
    }

    /// Case is ignored, since a near miss would otherwise give a value away.
    pub(super) fn hide(&self, text: &mut String) {
        let mut lower = text.to_ascii_lowercase();
        for secret in &self.0 {
            let is_word = |at: usize| {
                !lower.get(..at).is_some_and(|before| before.ends_with(is_in_names))
                    && !(lower.get(at + secret.len()..))
                        .is_some_and(|after| after.starts_with(char::is_alphanumeric))
            };
            let found = lower.match_indices(secret).map(|(at, _)| at);
            let found: Vec<_> = found.filter(|&at| secret.len() >= SHORT || is_word(at)).collect();
            for at in found.into_iter().rev() {
                text.replace_range(at..at + secret.len(), MASK);
                lower.replace_range(at..at + secret.len(), &"\0".repeat(MASK.len()));
            }
        }
    }

    /// The place, without its lines if they hold a secret.
    pub(super) fn place(&self, span: &Span) -> Span {
        let lines = span.excerpt().map_or("", |excerpt| excerpt.lines);
        let mut shown = lines.to_owned();
        self.hide(&mut shown);
        if shown == lines { span.clone() } else { span.position() }
    }
}

/// A secret and the pieces that an explanation would quote by themselves: the value in a member,
/// and the clauses and literals of a condition.
fn parts(secret: &str) -> Vec<String> {
    let mut parts = vec![secret.to_owned(), secret.trim_end_matches('/').to_owned()];
    if let Ok(Member::Federated(member)) = secret.parse() {
        parts
            .extend(member.selector.to_string().split_once('/').map(|(_, value)| value.to_owned()));
    } else if ["assertion", "attribute.", "google.", "request."].iter().any(|v| secret.contains(v))
    {
        parts.extend(secret.split("&&").flat_map(str::lines).map(str::to_owned));
        parts.extend(secret.split(['\'', '"']).skip(1).step_by(2).map(str::to_owned));
    }
    parts
}
