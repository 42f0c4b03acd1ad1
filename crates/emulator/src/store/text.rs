//! A set-up as the emulator's folder holds it.

use std::collections::BTreeSet;

use federant_core::Setup;
use secrecy::ExposeSecret;

use crate::fingerprint::fingerprint;

/// The last key of the state file. It is there so that every command hides these values.
pub(super) const SENSITIVE: &str = "\nsensitive:\n";

pub(super) fn render(setup: &Setup) -> String {
    let text = federant_setup::to_yaml(setup).text;
    let values: BTreeSet<&str> =
        setup.sensitive.values.iter().map(|it| it.value.expose_secret()).collect();
    // A secret that has no part in the set-up, such as a password, has no business in the folder.
    let used = values.into_iter().filter(|value| is_written_in(&text, value));
    let list: String =
        used.map(|value| format!("  - {}\n", serde_json::Value::from(value))).collect();
    if list.is_empty() { text } else { format!("{}{SENSITIVE}{list}", text.trim_end_matches('\n')) }
}

/// YAML may have changed the quotes, breaks and indentation between the words of `value`.
pub(super) fn is_written_in(text: &str, value: &str) -> bool {
    !value.is_empty() && value.split(|c: char| !c.is_alphanumeric()).all(|word| text.contains(word))
}

/// What tells one set-up from another. Marking a value as sensitive does not make it another.
pub(super) fn origin_of(text: &str) -> String {
    match text.split_once(SENSITIVE) {
        Some((before, _)) => fingerprint(format!("{before}\n")),
        None => fingerprint(text),
    }
}
