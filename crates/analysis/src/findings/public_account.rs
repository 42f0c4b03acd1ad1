//! `public-account`: anyone at all can act as an account.

use federant_core::diagnostic::{Code, Severity};
use federant_core::member::Member;
use federant_core::model::{Grant, Grantee};

use super::check::Check;
use super::finding::Finding;

pub(super) fn check<'a>(check: &mut Check<'_, 'a>, grant: &'a Grant) {
    let Grantee::Member(member @ (Member::AllUsers | Member::AllAuthenticatedUsers)) =
        &grant.grantee
    else {
        return;
    };
    if !grant.target.is_account() && !grant.target.is_container() {
        return;
    }
    let (spread, span) = (check.analysis.spread(), &grant.member.span);
    let ability = match spread.steps_by(grant).first() {
        Some(step) if let Some(unknown) = &step.unknown => {
            let question = format!("what `{member}` can do with `{}`", grant.role());
            return check
                .findings
                .push(Finding::unknown(span, &question, unknown.clone().into()).on(&[grant]));
        }
        Some(step) => step.ability(),
        None if grant.creates_tokens()
            && matches!(check.model.is_disabled(&grant.target), Ok(false)) =>
        {
            format!("create ID tokens for {}", grant.target.quoted())
        }
        None => return,
    };
    let message = format!("through `{member}`, anyone with a Google account can {ability}");
    let fix = "bind just the workloads that need it";
    let finding = Finding::new(Code::PublicAccount, Severity::Error, span, message, fix);
    check.findings.push(
        finding.on(&[grant]).reaching(format!("{member} {}", grant.target), spread.reach(&[grant])),
    );
}
