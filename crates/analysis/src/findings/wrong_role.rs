//! `wrong-role`: a federated member has a role on an account, but none that lets it act as the account.

use federant_core::diagnostic::{Code, Edit, Fix, Severity};
use federant_core::member::{FederatedMember, Selector};
use federant_core::model::Grant;
use federant_core::roles::WORKLOAD_IDENTITY_USER;
use federant_core::setup::PartKind;

use super::check::{Check, WrittenMember};
use super::finding::Finding;
use crate::access::Admitted;
use crate::solver::Solved;

pub(super) fn check<'a>(check: &mut Check<'_, 'a>, written: &WrittenMember<'a>) -> Solved<()> {
    for &grant in &written.grants {
        if check.is_useful(grant) {
            continue;
        }
        let (member, role) = (written.member, &grant.terms.role);
        if let Some(unknown) = grant.terms.unknown_contents() {
            let question = format!(
                "what the role of `{}` on {} allows",
                member.selector,
                grant.target.quoted()
            );
            check
                .findings
                .push(Finding::unknown(&role.span, &question, unknown.clone().into()).on(&[grant]));
        } else if !has_working_role(check, member, grant)? {
            report(check, member, grant);
        }
    }
    Ok(())
}

/// Whether some of the member's workloads can create the account's tokens by another grant.
fn has_working_role(
    check: &Check<'_, '_>,
    member: &FederatedMember,
    grant: &Grant,
) -> Solved<bool> {
    let (analysis, solver) = (check.analysis, check.solver);
    let on_account = check.model.grants_on(&grant.target).into_iter().map(|held| held.grant);
    let working: Vec<_> = on_account.filter(|other| other.creates_tokens()).collect();
    if working.iter().any(|other| takes_in(other, member)) {
        return Ok(true);
    }
    for group in analysis.groups(&member.pool) {
        let theirs =
            working.iter().map(|other| group.selection(other.id)).collect::<Solved<Vec<_>>>()?;
        let both = solver.and(solver.any(theirs)?, group.selection(grant.id)?)?;
        if group.admitted.meeting(solver, both).next().is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn report(check: &mut Check<'_, '_>, member: &FederatedMember, grant: &Grant) {
    let others: Vec<_> =
        check.model.grants_of(&member.pool).filter(|other| takes_in(other, member)).collect();
    // A workload that holds roles directly attaches an account to what it deploys, and needs no more.
    let attaches = matches!(grant.terms.holds("iam.serviceAccounts.actAs"), Ok(true));
    if attaches && others.iter().any(|other| !other.target.is_account()) {
        return;
    }
    let severity = if others.iter().any(|other| check.is_useful(other)) {
        Severity::Warning
    } else {
        check.error_unless_unknown(|kind| matches!(kind, PartKind::Bindings { .. }))
    };
    let (old, span) = (grant.role(), &grant.terms.role.span);
    let message = format!(
        "`{}` has `{old}` on {}, which cannot create tokens",
        member.selector,
        grant.target.quoted()
    );
    let grant_it = format!("grant `{WORKLOAD_IDENTITY_USER}`");
    let fix = match (check.analysis.admitted_by(member), severity) {
        (Admitted::MaybeStrangers, _) => {
            format!("pin your tenant in the provider's condition first; only then {grant_it}")
                .into()
        }
        (Admitted::OwnOnly, Severity::Error) => {
            let edit = Edit { span: span.clone(), old, new: WORKLOAD_IDENTITY_USER.to_owned() };
            Fix { text: grant_it, edits: vec![edit], ..Fix::default() }
        }
        _ => format!("if the workload is meant to act as this account, {grant_it}").into(),
    };
    check.findings.push(Finding::new(Code::WrongRole, severity, span, message, fix).on(&[grant]));
}

/// Whether the member of `grant` takes in all that `member` does, or may.
fn takes_in(grant: &Grant, member: &FederatedMember) -> bool {
    match grant.federated() {
        Some(other) => {
            other == member || (other.pool == member.pool && other.selector == Selector::WholePool)
        }
        None => grant.may_be_in(&member.pool),
    }
}
