//! `unused-access`: a repository is admitted on refs or events on which none of its jobs authenticates.

use federant_core::diagnostic::{Code, Severity};
use federant_core::issuers::RunClaims;
use federant_core::text::and_list;
use indexmap::IndexSet;

use super::check::Check;
use super::finding::Finding;
use super::unreviewed_access::{Danger, danger};
use crate::access::Witness;
use crate::jobs::{JobFix, Jobs, Unused, trigger_of};

pub(super) fn check(check: &mut Check<'_, '_>, jobs: &Jobs<'_>) {
    for Unused { provider, grant, repository, used_by, example } in jobs.unused() {
        let grant = check.analysis.grant(grant.id);
        let severity = match danger(check.analysis.spread(), grant) {
            Some(Danger::Certain(..)) => Severity::Warning,
            _ => Severity::Note,
        };
        let whose = repository.map_or("this repository".to_owned(), |name| format!("`{name}`"));
        let target = grant.target.quoted();
        let triggers: IndexSet<_> = used_by.iter().map(|job| trigger_of(job)).collect();
        let (message, fix) = match triggers.is_empty() {
            true => (
                format!("{whose} reaches {target}, but none of its jobs uses that access"),
                "remove the member".to_owned(),
            ),
            false => {
                let run = RunClaims::of(provider.compiled.issuer(), &example);
                let [git_ref, event] = [run.full_ref, run.event].map(|claim| {
                    claim.and_then(|it| example.get(it)?.as_str()).unwrap_or_default()
                });
                (
                    format!(
                        "{whose} reaches {target} in runs that none of its jobs needs, such as on `{event}` (`{git_ref}`)"
                    ),
                    format!("admit only what the jobs use: {}", and_list(triggers)),
                )
            }
        };
        let finding = Finding::new(Code::UnusedAccess, severity, &grant.member.span, message, fix);
        let finding = Finding {
            cause: Some(format!("{} {}", grant.member.shown(), grant.target)),
            job_fix: Some(JobFix::AdmitOnly(used_by.into_iter().cloned().collect())),
            ..finding
        };
        let example = Witness::at_provider(&provider, example, check.analysis.now);
        check.findings.push(finding.of(&provider).on(&[grant]).shown_by(example));
    }
}
