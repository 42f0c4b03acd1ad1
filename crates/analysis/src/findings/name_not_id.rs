//! `name-not-id`: trust rests on a name that someone else can register.

use federant_core::diagnostic::{Code, Severity};
use federant_core::issuers::Role;
use federant_core::names::AccountEmail;

use super::check::Check;
use super::finding::Finding;
use crate::access::{SolvedProvider, Witness};
use crate::solver::{Holder, Index, Literals, Solved, TENANT};

const IDS: &[Role] = &[Role::TenantId];

/// The part of each grant that its member does not tie to an id.
pub(super) fn not_by_id(check: &Check<'_, '_>, grants: &Index<usize>) -> Index<usize> {
    let loose = |(grant, set)| {
        let literals = Literals::default().and(check.analysis.grant(grant).value());
        (grant, check.solver.ask(|| check.solver.unnamed(set, IDS, &literals)).unwrap_or(set))
    };
    grants.iter().map(loose).collect()
}

pub(super) fn check(
    check: &mut Check<'_, '_>,
    solved: SolvedProvider<'_, '_>,
    grants: &Index<usize>,
    by_name: &Index<usize>,
) -> Solved<()> {
    let (SolvedProvider { provider, symbolic }, solver) = (solved, check.solver);
    let is_shared = provider.compiled.is_shared() || provider.declared.is_none();
    let Some(model) = symbolic.issuer.model.filter(|model| is_shared || model.uri_is_a_name) else {
        return Ok(());
    };
    let heirs = solver.unnamed(symbolic.admitted, IDS, &symbolic.literals)?;
    let is_pinned =
        !is_shared || solver.unnamed(symbolic.admitted, TENANT, &symbolic.literals)?.is_empty();
    // A repository that is created from now on has the immutable `sub`.
    let old_format = symbolic.issuer.part_is(solver, "sub_format", "legacy")?;
    let fix = match model.owner.id {
        Some(_) => model.advice(),
        None if model.workload.id.is_some() => {
            format!("test the {}'s id, which nobody can take over", model.workload.noun)
        }
        None => format!("keep the {}'s name, as these tokens have no id for it", model.owner.noun),
    };
    let note = |span, what: String| {
        let message =
            format!("{what} trusts a name, which someone else can register once it is given up");
        Finding::new(Code::NameNotId, Severity::Note, span, message, fix.as_str()).of(provider)
    };

    for met in by_name.meeting(solver, heirs) {
        let (grant, set) = met.map(|(position, set)| (check.analysis.grant(position), set))?;
        let literals = check.analysis.literals(solved, grant)?;
        let set = solver.unnamed(set, IDS, &literals)?;
        if set.is_empty() || (!is_pinned && !solver.unnamed(set, TENANT, &literals)?.is_empty()) {
            continue;
        }
        let holder = Holder::Unnamed(IDS, &literals);
        let witness =
            check.analysis.show(solved, solver.minus(set, old_format)?, holder, Some(grant))?.yes();
        if witness.as_ref().map_or(!solver.is_exact(set), is_service_account) {
            continue;
        }
        let finding = match is_pinned {
            true => note(provider.condition_span(), format!("the provider `{}`", provider.label())),
            false => note(&grant.member.span, format!("the member `{}`", grant.short_member()))
                .on(&[grant]),
        };
        check.findings.push(finding.shown_by(witness));
        if is_pinned || check.model.providers_of(provider.compiled.pool()).nth(1).is_some() {
            return Ok(());
        }
    }
    // Unless each binding that it serves pins an id, whatever is bound next will rest on the name.
    if is_pinned
        && !heirs.is_empty()
        && solver.is_exact(heirs)
        && grants.meeting(solver, symbolic.admitted).next().is_none()
    {
        check
            .findings
            .push(note(provider.condition_span(), format!("the provider `{}`", provider.label())));
    }
    Ok(())
}

/// Its address has a project's id in it, and Google never gives one of those out again.
fn is_service_account(witness: &Witness) -> bool {
    witness.claims.get("email").and_then(|email| AccountEmail::parse(email.as_str()?)).is_some()
}
