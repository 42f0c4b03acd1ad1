//! `unreviewed-access`: code that nobody has reviewed gets a basic role, other accounts or more grants.

use federant_core::diagnostic::{Code, Severity};
use federant_core::issuers::RunKind;
use federant_core::model::Grant;
use federant_core::setup::UnknownValue;

use super::check::{Check, WrittenMember};
use super::finding::Finding;
use crate::access::Witness;
use crate::solver::{Holder, Solved};
use crate::spread::{Ranked, Spread, Stake, Step};

/// What a grant puts at stake, as a clause that follows "can".
pub(crate) enum Danger {
    Certain(Stake, String),
    /// It leads to a role that may hold anything, or to one whose condition may hold.
    Unknown(UnknownValue),
}

pub(super) fn check<'a>(check: &mut Check<'_, 'a>, written: &WrittenMember<'a>) -> Solved<()> {
    let spread = check.analysis.spread();
    let mut dangers: Vec<_> =
        written.grants.iter().filter_map(|&grant| Some((grant, danger(spread, grant)?))).collect();
    dangers.sort_by_key(|(_, danger)| match danger {
        Danger::Certain(stake, _) => *stake,
        Danger::Unknown(_) => Stake::Nothing,
    });
    let Some((grant, danger)) = dangers.first() else { return Ok(()) };
    let exposed = check.jobs.as_ref().and_then(|jobs| jobs.outside_code_with(grant));
    if let (Some((job, checkout)), Danger::Certain(_, ability)) = (exposed, danger) {
        let message = format!(
            "anyone can start the job `{}` on `{}`, which checks out their code and can {ability}",
            job.name.value, job.event.value
        );
        let fix = format!(
            "run their code (`{checkout}`) in a job without `id-token: write`, or stop admitting that event"
        );
        let finding =
            Finding::new(Code::UnreviewedAccess, Severity::Error, written.span(), message, fix);
        let cause = format!("{} {}", written.member, grant.target);
        check
            .findings
            .push(finding.reaching(cause, spread.reach(&written.grants)).on(&written.grants));
        return Ok(());
    }
    let Some((runs, witness)) = unreviewed_runs(check, grant)? else { return Ok(()) };

    let finding = match danger {
        Danger::Unknown(unknown) => {
            Finding::unknown(written.span(), &format!("what {runs} can do"), unknown.clone().into())
        }
        Danger::Certain(_, ability) => {
            let reach = spread.reach(&written.grants);
            let in_all = if reach.targets.len() > 1 {
                format!("; in all they reach {}", reach.named())
            } else {
                String::new()
            };
            let message = format!("{runs} can {ability}{in_all}");
            let fix = "admit only the main branch or Terraform's applies here, and give every other run an account with fewer roles";
            let finding = Finding::new(
                Code::UnreviewedAccess,
                Severity::Warning,
                written.span(),
                message,
                fix,
            );
            finding
                .reaching(format!("{} {}", written.member, grant.target), reach)
                .shown_by(witness)
        }
    };
    check.findings.push(finding.on(&written.grants));
    Ok(())
}

/// The worst that the holders of a grant get, if that is more than ordinary roles.
pub(crate) fn danger<'a>(spread: &Spread<'a>, grant: &'a Grant) -> Option<Danger> {
    let holding = |grant: &Grant, steps: &[Step<'_>]| {
        let so = Step::abilities(steps).into_iter().next().map(|it| format!(", and so can {it}"));
        format!("`{}` on {}{}", grant.role(), grant.target.quoted(), so.unwrap_or_default())
    };
    let steps = spread.steps_by(grant);
    if !grant.target.is_account() {
        return match Stake::of(grant, &steps) {
            stake if stake < Stake::Roles => {
                Some(Danger::Certain(stake, format!("use {}", holding(grant, &steps))))
            }
            _ => spread.open_stake(grant, &steps).map(Danger::Unknown),
        };
    }
    let account = &steps.iter().find(|step| step.unknown.is_none())?.to;
    let worst = spread.worst_role(account);
    match &worst.role {
        Some(Ranked { held, stake, steps }) if *stake < Stake::Roles => Some(Danger::Certain(
            *stake,
            format!("act as {account}, which has {}", holding(held.grant, steps)),
        )),
        _ => worst.open.clone().map(Danger::Unknown),
    }
}

/// The kinds of unreviewed run that are shown to use a grant, in words, and a witness.
fn unreviewed_runs(check: &Check<'_, '_>, grant: &Grant) -> Solved<Option<(String, Witness)>> {
    let analysis = check.analysis;
    for holders in analysis.holders(grant) {
        let (solved, set) = holders?;
        let (mut kinds, mut first) = (Vec::new(), None);
        for (runs, set) in solved.symbolic.unreviewed(check.solver, set)? {
            // Such a run has the default branch's code, unless a job checks out another.
            if runs.kind == RunKind::Outsider {
                continue;
            }
            if let Some(witness) = analysis.show(solved, set, Holder::Anyone, Some(grant))?.yes() {
                kinds.push(runs.words);
                first.get_or_insert(witness);
            }
        }
        if let Some(witness) = first {
            return Ok(Some((kinds.join(" and "), witness)));
        }
    }
    Ok(None)
}
