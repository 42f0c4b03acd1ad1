//! What `federant check --fix` changes, and what it leaves.

use federant_core::text::{printable, steers_terminal};
use federant_setup::edit::Edited;
use serde_json::{Value, json};
use similar::TextDiff;

use super::reading::counted;
use crate::findings::Finding;
use crate::fix::{Fixes, Mended};

/// A patch that `git apply` and `patch -p1` take.
pub fn patch(edited: &Edited) -> String {
    let diffs = edited.files().map(|file| {
        let [old, new] = ["a", "b"].map(|side| format!("{side}/{}", file.name));
        let diff = TextDiff::from_lines(&*file.on_disk, &*file.text);
        diff.unified_diff().header(&old, &new).to_string()
    });
    let shown = |c: char| match steers_terminal(c) && !"\t\r\n".contains(c) {
        true => c.escape_default().to_string(),
        false => c.to_string(),
    };
    diffs.collect::<String>().chars().map(shown).collect()
}

/// A line for each finding that is mended or left, and one for the files.
pub fn fixes(Fixes { edited, mended, left }: &Fixes, is_saved: bool) -> String {
    let at = |it: &Finding| format!("{} at {}", it.diagnostic.code, it.diagnostic.span);
    let (fixed, changed) = if is_saved { ("fixed", "changed") } else { ("would fix", "to change") };
    let mended = mended.iter().map(|it| format!("{fixed} {}: {}", at(&it.finding), it.words));
    let left = left.iter().map(|(finding, why)| format!("left {}: {why}", at(finding)));
    let files = match edited.files().count() {
        0 => "nothing to change".to_owned(),
        count => format!("{} {changed}", counted(count, "file")),
    };
    Vec::from_iter(mended.chain(left).chain([files]).map(|line| printable(&line))).join("\n")
}

pub fn fixes_json(Fixes { edited, mended, left }: &Fixes) -> Value {
    let item = |finding: &Finding, key: &str, text: String| {
        let span = &finding.diagnostic.span;
        json!({ "id": finding.diagnostic.code, "file": span.file(), "line": span.line(), key: text })
    };
    let fixed = mended.iter().map(|Mended { finding, words }| item(finding, "edit", words.clone()));
    let left = left.iter().map(|(finding, why)| item(finding, "reason", why.to_string()));
    json!({
        "fixed": Value::from_iter(fixed),
        "left": Value::from_iter(left),
        "files": Value::from_iter(edited.files().map(|file| file.name.as_str())),
        "patch": patch(edited),
    })
}
