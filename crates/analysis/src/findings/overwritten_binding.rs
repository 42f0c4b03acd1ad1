//! `overwritten-binding`: each apply of one resource removes the members that another adds.

use std::collections::HashSet;

use federant_core::diagnostic::{Code, Severity};
use federant_core::setup::Overwrite;

use super::check::Check;
use super::finding::Finding;

pub(super) fn check(check: &mut Check<'_, '_>) {
    let mut told = HashSet::new();
    for Overwrite { remover, adder, is_mutual, target, .. } in &check.model.setup().overwrites {
        let (first, second) = (&remover.value, &adder.value);
        let (severity, fault) = if *is_mutual {
            // Each of the two may remove a workload, and that is still one fault.
            if told.contains(&(second, first)) {
                continue;
            }
            told.insert((first, second));
            (
                Severity::Error,
                format!("`{first}` and `{second}` remove each other's members from `{target}`"),
            )
        } else {
            (
                Severity::Warning,
                format!("`{first}` removes the member that `{second}` adds to `{target}`"),
            )
        };
        let message = format!("{fault}, so who has the role depends on which was applied last");
        let fix =
            "use `_iam_member` resources for both, or list every member in one `_iam_binding`";
        let finding = Finding::new(Code::OverwrittenBinding, severity, &remover.span, message, fix);
        check.findings.push(Finding { cause: Some(format!("{first} {second}")), ..finding });
    }
}
