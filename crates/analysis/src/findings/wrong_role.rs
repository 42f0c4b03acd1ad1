//! `wrong-role`: a federated member or a pod has a role on an account, but none that lets it act as the account.

use federant_core::diagnostic::{Code, Edit, Fix, Severity};
use federant_core::member::{FederatedMember, GkeMember, GkeSelector, Member, Selector};
use federant_core::model::{Grant, Grantee};
use federant_core::roles::WORKLOAD_IDENTITY_USER;
use federant_core::setup::{PartKind, Reach};

use super::check::{Check, WrittenMember};
use super::finding::Finding;
use crate::access::Admitted;
use crate::solver::Solved;
use crate::spread;

pub(super) fn check<'a>(check: &mut Check<'_, 'a>, written: &WrittenMember<'a>) -> Solved<()> {
    let member = written.member;
    for &grant in &written.grants {
        if is_known_to_be_useless(check, grant) && !has_working_role(check, member, grant)? {
            let whole_pool = FederatedMember { selector: Selector::WholePool, ..member.clone() };
            let held = [member.clone(), whole_pool].into_iter();
            let held = held.flat_map(|it| check.model.grants_to(&Member::Federated(it)));
            report(check, grant, &Vec::from_iter(held), check.analysis.admitted_by(member));
        }
    }
    Ok(())
}

/// The same for a member of GKE's pool.
pub(super) fn for_pods<'a>(check: &mut Check<'_, 'a>, grant: &'a Grant) {
    let Some(member) = grant.gke() else { return };
    if !is_known_to_be_useless(check, grant) {
        return;
    }
    let mut on_account = check.model.grants_on(&grant.target).into_iter().map(|held| held.grant);
    let may_be_for_them = |other: &Grant| match (&other.grantee, &grant.grantee) {
        (Grantee::Member(theirs), Grantee::Member(ours)) => {
            !matches!(spread::takes_in(theirs, ours, &other.member), Ok(false))
        }
        (theirs, _) => matches!(theirs, Grantee::Unknown(Reach::Federated | Reach::Gke)),
    };
    if on_account.any(|other| other.creates_tokens() && may_be_for_them(other)) {
        return;
    }
    let mut selectors = vec![member.selector.clone(), GkeSelector::WholePool];
    if let GkeSelector::ServiceAccount { namespace, .. } = &member.selector {
        selectors.push(GkeSelector::Namespace(namespace.clone()));
    }
    let held = selectors.into_iter().flat_map(|selector| {
        check.model.grants_to(&Member::Gke(GkeMember { pool: member.pool.clone(), selector }))
    });
    report(check, grant, &Vec::from_iter(held), Admitted::OwnOnly);
}

/// A role that no input describes is reported as unknown.
fn is_known_to_be_useless<'a>(check: &mut Check<'_, 'a>, grant: &'a Grant) -> bool {
    if check.is_useful(grant) {
        return false;
    }
    let Some(unknown) = grant.terms.unknown_contents() else { return true };
    let question =
        format!("what the role of `{}` on {} allows", grant.short_member(), grant.target.quoted());
    let finding = Finding::unknown(&grant.terms.role.span, &question, unknown.clone().into());
    check.findings.push(finding.on(&[grant]));
    false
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

/// `held` has all the grants of the member's workloads.
fn report<'a>(check: &mut Check<'_, 'a>, grant: &Grant, held: &[&'a Grant], admitted: Admitted) {
    // A workload that holds roles directly attaches an account to what it deploys, and needs no more.
    let attaches = matches!(grant.terms.holds("iam.serviceAccounts.actAs"), Ok(true));
    if attaches && held.iter().any(|other| !other.target.is_account()) {
        return;
    }
    let severity = if held.iter().any(|other| check.is_useful(other)) {
        Severity::Warning
    } else {
        check.error_unless_unknown(|kind| matches!(kind, PartKind::Bindings { .. }))
    };
    let (old, span) = (grant.role(), &grant.terms.role.span);
    let message = format!(
        "`{}` has `{old}` on {}, but that role cannot create the account's tokens",
        grant.short_member(),
        grant.target.quoted()
    );
    let grant_it = format!("grant `{WORKLOAD_IDENTITY_USER}`");
    let fix = match (admitted, severity) {
        (Admitted::MaybeStrangers, _) => format!(
            "first limit the provider's condition to your own tokens, and only then {grant_it}"
        )
        .into(),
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
