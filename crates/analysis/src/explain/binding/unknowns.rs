//! The unknowns that could turn a refusal at the binding stage into access.

use federant_core::diagnostic::Code;
use federant_core::member::Member;
use federant_core::names::{IAM_HOST, PoolName};
use federant_core::setup::{Binding, PartKind, Setting, Unknown, UnknownPart};

use super::terms::{self, Condition};
use super::{Holder, Need, members_of};
use crate::explain::{Case, Diagnosis, Kind};

/// More would bury the rest of the explanation.
const MAX_TOLD: usize = 5;

pub(super) fn find(case: &Case<'_>, holder: &Holder<'_>) -> Vec<Diagnosis> {
    let own: Vec<_> = members_of(case.identity()).iter().map(ToString::to_string).collect();
    let in_seats = holder.seats().filter_map(|seat| {
        let about_member = may_take_in(case, &own, seat.member)?;
        about_terms(case, holder.need, seat.binding)?.or(about_member)
    });
    let could_admit = |binding: &Binding| {
        (binding.members.is_empty()
            || binding.members.iter().any(|it| may_take_in(case, &own, it).is_some()))
            && about_terms(case, holder.need, binding).is_some()
    };
    let unknown_parts = case.catalog.setup.unknown_parts.iter().filter(|gap| match &gap.kind {
        PartKind::Bindings { binding: Some(binding), .. } if !could_admit(binding) => false,
        _ => may_bind(gap, holder.email()),
    });
    let needed = format!("a binding on `{}`", holder.name);
    let in_unknown_parts = unknown_parts.map(|gap| Diagnosis::gap(&needed, &gap.unknown));
    let mut found: Vec<Diagnosis> = Vec::new();
    for diagnosis in in_seats.chain(in_unknown_parts) {
        if found.len() < MAX_TOLD && found.iter().all(|told| told.fix.text != diagnosis.fix.text) {
            found.push(diagnosis);
        }
    }
    found
}

/// What is unknown about an account that a delegate, not the workload, must be let into.
pub(super) fn about_link(case: &Case<'_>, link: &Holder<'_>) -> Option<Diagnosis> {
    let in_seats = link.seats().find_map(|seat| {
        let start =
            seat.member.value.as_ref().map_or_else(|unknown| unknown.fragments.first(), Some);
        let start = start.map_or("", String::as_str);
        let is_account =
            start.starts_with("serviceAccount:") || "serviceAccount:".starts_with(start);
        let about_terms = about_terms(case, link.need, seat.binding).filter(|_| is_account)?;
        about_terms.or_else(|| Some(Diagnosis::unknown("a member", &seat.member.get().err()?)))
    });
    let gap = || case.catalog.setup.unknown_parts.iter().find(|gap| may_bind(gap, link.email()));
    in_seats
        .or_else(|| Some(Diagnosis::gap(&format!("a binding on `{}`", link.name), &gap()?.unknown)))
}

/// Whether the gap could hold a binding on this account or, with none, on a resource.
pub(super) fn may_bind(gap: &UnknownPart, email: Option<&str>) -> bool {
    match (&gap.kind, email) {
        (PartKind::Providers, _) | (PartKind::Bindings { account: Some(_), .. }, None) => false,
        (PartKind::Bindings { account: Some(account), .. }, Some(email)) => match &account.value {
            Ok(known) => known == email,
            Err(unknown) => unknown.could_be(email),
        },
        (PartKind::Anything | PartKind::Bindings { account: None, .. }, _) => true,
    }
}

/// Whether a member that is only partly known could be one of `pool`'s.
pub(super) fn could_name(member: &Unknown, pool: &PoolName) -> bool {
    let start = member.fragments.first().map_or("", String::as_str);
    ["principal", "principalSet"].iter().any(|scheme| {
        let front = format!("{scheme}:{IAM_HOST}{pool}/");
        front.starts_with(start) || start.starts_with(&front)
    })
}

/// `None` if the member surely does not take in the caller; otherwise what is unknown about that.
fn may_take_in(
    case: &Case<'_>,
    own: &[String],
    member: &Setting<String>,
) -> Option<Option<Diagnosis>> {
    let unknown_mapping =
        |unknown| Some(Diagnosis::unknown("the mapping that a member relies on", unknown));
    match member.get() {
        Ok(text) if own.contains(text) => Some(None),
        Ok(text) => {
            let symbols = &case.catalog.setup.symbols;
            if !symbols.is_empty()
                && let Ok(Member::Federated(parsed)) = text.parse()
                && let Some(open) =
                    symbols.may_select(&parsed, &member.span, case.provider, case.identity())
            {
                return Some(Some(Diagnosis::unknown(
                    "a member that could take in this caller",
                    &open,
                )));
            }
            // Spares the parsing of every member in the usual case.
            case.provider.unknown_in(|_| true)?;
            let Ok(Member::Federated(member)) = text.parse() else { return None };
            let key = member.selector.key().filter(|_| member.pool == *case.provider.pool())?;
            case.provider.unknown_in(|mapped| mapped == key).map(unknown_mapping)
        }
        Err(unknown) => {
            let could_be = own.iter().any(|text| unknown.value.could_be(text))
                || case.provider.unknown_in(|_| true).is_some()
                    && could_name(&unknown.value, case.provider.pool());
            could_be.then(|| {
                Some(Diagnosis::unknown("a member that could take in this caller", &unknown))
            })
        }
    }
}

/// `None` if the role or the condition surely falls short; otherwise what is unknown about them.
fn about_terms(case: &Case<'_>, need: Need<'_>, binding: &Binding) -> Option<Option<Diagnosis>> {
    let about_role = match (terms::role_suffices(case, need, binding), binding.role.get()) {
        (Some(false), _) => return None,
        (Some(true), _) => None,
        (None, Err(unknown)) => Some(Diagnosis::unknown("the role of a binding", &unknown)),
        (None, Ok(role)) => {
            let mut declared =
                case.catalog.setup.custom_roles.iter().filter(|it| it.name.value == *role);
            let needed = format!("what `{role}` holds");
            Some(match declared.find_map(|role| role.permissions.get().err()) {
                Some(unknown) => Diagnosis::unknown(&needed, &unknown),
                None => Diagnosis::new(
                    Kind::Unknown,
                    Code::UndeclaredRole,
                    format!("no input says {needed}"),
                )
                .fix("Add the input that defines this role as another SETUP.")
                .at(&binding.role.span),
            })
        }
    };
    match terms::condition(case, need, binding) {
        Condition::Holds => Some(about_role),
        Condition::Unknown(diagnosis) => Some(about_role.or(Some(diagnosis))),
        Condition::Fails(_) => None,
    }
}
