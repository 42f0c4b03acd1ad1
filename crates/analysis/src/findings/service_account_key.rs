//! `service-account-key`: a long-lived key is created.

use federant_core::diagnostic::{Code, Severity};
use federant_core::model::Target;

use super::check::Check;
use super::finding::Finding;

pub(super) fn check(check: &mut Check<'_, '_>) {
    for key in &check.model.setup().keys {
        let account = key.account.shown();
        let message = format!(
            "this creates a long-lived key for `{account}`, which works for whoever holds it"
        );
        let fix = "let the workload federate instead, then delete the key";
        let finding =
            Finding::new(Code::ServiceAccountKey, Severity::Warning, &key.span, message, fix);
        check.findings.push(Finding { targets: vec![Target::account(&account)], ..finding });
    }
}
