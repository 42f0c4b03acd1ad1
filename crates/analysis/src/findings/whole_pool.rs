//! `whole-pool`: a member takes in every identity of a pool.

use federant_core::diagnostic::{Code, Severity};
use federant_core::member::{GkeSelector, Selector};
use indexmap::IndexMap;

use super::check::{Check, WrittenMember};
use super::finding::Finding;
use crate::solver::{Holder, Set, Solved};

pub(super) fn check<'a>(check: &mut Check<'_, 'a>, written: &WrittenMember<'a>) -> Solved<()> {
    if written.member.selector != Selector::WholePool {
        return Ok(());
    }
    let analysis = check.analysis;
    let grant =
        written.grants.iter().find(|grant| check.is_useful(grant)).unwrap_or(&written.first);
    let (mut stranger, mut anyone) = (None, None);
    for (solved, set) in analysis.holders(grant).flatten() {
        if anyone.is_none() {
            anyone = analysis.show(solved, set, Holder::Anyone, Some(grant))?.yes();
        }
        if stranger.is_none() {
            stranger = analysis.stranger_using(solved, Set::ALL, grant)?.yes();
        }
    }
    let (severity, whom) = match stranger {
        Some(_) => (Severity::Error, "strangers among them"),
        None => (Severity::Warning, "from any present or future provider"),
    };
    let reach = analysis.spread().reach(&written.grants);
    let pool = written.member.pool.id();
    let message = format!("every identity of the pool `{pool}`, {whom}, reaches {}", reach.named());
    let fix = "bind `attribute.NAME/VALUE` or `subject/VALUE` for just the workloads that need it";
    let finding =
        Finding::new(Code::WholePool, severity, written.span(), message, fix).on(&written.grants);
    check.findings.push(finding.reaching(written.member, reach).shown_by(stranger.or(anyone)));
    Ok(())
}

pub(super) fn for_pods(check: &mut Check<'_, '_>) {
    // A member in a `for_each` over roles is one cause, and so one finding.
    let mut written = IndexMap::<_, Vec<_>>::new();
    for grant in check.model.grants() {
        if let Some(member) = grant.gke().filter(|it| it.selector == GkeSelector::WholePool) {
            let span = &grant.member.span;
            written.entry((&member.pool, span.file(), span.range())).or_default().push(grant);
        }
    }
    for ((pool, ..), grants) in written {
        let Some(first) = grants.iter().find(|grant| check.is_useful(grant)) else { continue };
        let reach = check.analysis.spread().reach(&grants);
        let message =
            format!("every pod, in any cluster that uses `{pool}`, reaches {}", reach.named());
        let fix = "bind `subject/ns/NAMESPACE/sa/NAME` or `namespace/NAMESPACE` for just the pods that need it";
        let finding =
            Finding::new(Code::WholePool, Severity::Warning, &first.member.span, message, fix);
        check.findings.push(finding.on(&grants).reaching(pool, reach));
    }
}
