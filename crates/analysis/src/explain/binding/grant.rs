//! Asks the model whether a grant allows a request and, if none surely does, why.

use federant_core::diagnostic::Code;
use federant_core::model::{Decision, Grant, Need};
use federant_core::setup::{DenyRule, Overwrite, UnknownValue};

use super::access::Access;
use super::{member, others, unseen};
use crate::explain::answer::{Diagnosis, Kind};
use crate::explain::words::{one_line, sentence};

/// More would bury the rest of the explanation.
const MAX_UNKNOWNS: usize = 5;

pub(super) enum Outcome<'a> {
    /// By these grants, narrowest first.
    Admitted(Vec<&'a Grant>),
    Stopped(Vec<Diagnosis>),
    /// An earlier stage left nothing to judge.
    Skipped(String),
}

pub(super) fn decide<'a>(access: &Access<'a>) -> Outcome<'a> {
    let Access { query, principal, target, need, .. } = access;
    let model = query.model;
    let (mut admitting, mut unknowns, mut found) = (Vec::new(), Vec::new(), Vec::new());
    let held = model.held_by(*principal).into_iter().map(|held| held.grant);
    for grant in held.filter(|grant| !matches!(model.contains(&grant.target, target), Ok(false))) {
        match model.decide_by(grant, *principal, target, *need, query.now) {
            _ if !access.could_use(grant) => {}
            Decision::Allowed(_) => match model.overwrite_of(grant) {
                Some(overwrite) => unknowns.push(overwritten(overwrite)),
                None => admitting.push(grant),
            },
            Decision::Unknown(unknown) => unknowns.push(about_grant(access, grant, &unknown)),
            // Only these two would have to change.
            Decision::Disabled => return Outcome::Stopped(vec![disabled(access)]),
            Decision::Denied(rule) => return Outcome::Stopped(vec![denied(access, rule)]),
            Decision::NotGranted => {}
        }
    }
    if !admitting.is_empty() {
        return Outcome::Admitted(admitting);
    }
    match model.decide(*principal, target, *need, query.now) {
        Decision::Disabled => found.push(disabled(access)),
        Decision::Denied(rule) => return Outcome::Stopped(vec![denied(access, rule)]),
        _ => {}
    }

    unknowns.extend(members_that_may_match(access));
    unknowns.extend(unseen::grants(access));
    let needed = format!("a binding on `{}`", target.unique_name());
    unknowns.extend(access.unread().map(|part| Diagnosis::unread(&needed, &part.unknown)));
    let is_open = !unknowns.is_empty();
    for unknown in unknowns {
        if found.len() < MAX_UNKNOWNS && found.iter().all(|told| told.fix.text != unknown.fix.text)
        {
            found.push(unknown);
        }
    }
    let Some(exchange) = access.exchange else {
        found.extend((!is_open).then(|| others::diagnose(access)));
        return Outcome::Stopped(found);
    };

    if is_open {
        // A mistake in what is known is worth telling, though it cannot decide.
        let is_mapping_known = exchange.provider.compiled.unknown_in(|_| true).is_none();
        let known = if is_mapping_known { member::diagnose(access, exchange) } else { Vec::new() };
        let is_mistake = |it: &Diagnosis| it.kind == Kind::Mistake && it.code != Code::NoBinding;
        found.extend(known.into_iter().filter(is_mistake).map(|mistake| Diagnosis {
            kind: Kind::Unknown,
            headline: format!("in what is known, {}", mistake.headline),
            ..mistake
        }));
    } else if let Some(key) = member::key_that_failed(access, exchange).filter(|_| found.is_empty())
    {
        return Outcome::Skipped(format!("a member reads {key}, which could not be mapped"));
    } else {
        found.extend(member::diagnose(access, exchange));
    }
    Outcome::Stopped(found)
}

/// Names what is unknown about a grant that could admit the caller.
fn about_grant(access: &Access<'_>, grant: &Grant, unknown: &UnknownValue) -> Diagnosis {
    let (model, terms) = (access.query.model, &grant.terms);
    let of_kind =
        |code, headline: String| Diagnosis { code, headline, ..Diagnosis::unknown("", unknown) };
    let role = grant.role();
    if model.takes_in(grant, access.principal).is_err() {
        Diagnosis::unknown("a member that could take in this caller", unknown)
    } else if terms.role.known().is_none() {
        Diagnosis::unknown("the role of a binding", unknown)
    } else if grant.target.unknown().is_none()
        && model.contains(&grant.target, &access.target).is_err()
    {
        let (noun, name) = (grant.target.noun(), grant.target.unique_name());
        of_kind(Code::ProjectGrant, format!("the caller holds `{role}` on the {noun} `{name}`"))
    } else if matches!(access.need, Need::Permission(permission) if terms.holds(permission).is_err())
    {
        of_kind(Code::UndeclaredRole, format!("it is not known what `{role}` holds"))
    } else if matches!(access.need, Need::Role(wanted) if terms.includes(wanted).is_err()) {
        of_kind(Code::UndeclaredRole, format!("it is not known whether `{role}` is enough"))
    } else if let Some(text) = terms.condition.as_ref().and_then(|it| it.known())
        && grant.condition_holds_for(access.need, &access.target, access.query.now).is_err()
    {
        let headline =
            format!("the binding's condition `{}` reads what only Google knows", one_line(text));
        Diagnosis::new(Kind::Unknown, Code::IamCondition, headline).at(&unknown.span).fix(
            "The member and the role are right, so check the condition against the call that the \
             workload makes.",
        )
    } else {
        Diagnosis::unknown("whether a binding admits the caller", unknown)
    }
}

/// Members that miss the caller as it is mapped now, where the mapping is not wholly known.
fn members_that_may_match(access: &Access<'_>) -> Vec<Diagnosis> {
    let Some(exchange) = access.exchange else { return Vec::new() };
    let (model, provider) = (exchange.model, exchange.provider.compiled);
    let unknown_for = |grant: &Grant| match grant.federated() {
        Some(member) if member.pool == *provider.pool() => {
            let key = member.selector.key()?;
            let (symbols, span) = (&model.setup().symbols, &grant.member.span);
            let unknown = provider.unknown_in(|mapped| mapped == key).cloned();
            unknown.or_else(|| symbols.may_select(member, span, provider, exchange.identity()))
        }
        _ => provider.unknown_in(|_| true).filter(|_| grant.may_be_in(provider.pool())).cloned(),
    };
    let grants = model.grants_on(&access.target).into_iter().map(|held| held.grant);
    let unknowns =
        grants.filter_map(|grant| unknown_for(grant).filter(|_| access.could_use(grant)));
    unknowns.map(|it| Diagnosis::unknown("the mapping that a member relies on", &it)).collect()
}

fn disabled(access: &Access<'_>) -> Diagnosis {
    let email = access.target.name();
    let written = access.query.model.account(email).and_then(|account| account.disabled.as_ref());
    Diagnosis::mistake(Code::Disabled, format!("the service account `{email}` is disabled"))
        .fix("Find out why it was switched off. If it should be on, make `disabled` false on the account.")
        .at(written.map(|disabled| &disabled.span))
}

fn denied(access: &Access<'_>, rule: &DenyRule) -> Diagnosis {
    let what = match access.need {
        Need::Permission(name) | Need::Role(name) => format!("`{name}`"),
        Need::AnyRole => "access".to_owned(),
    };
    let headline = format!("a deny policy on `{}` denies the caller {what}", rule.parent.shown());
    Diagnosis::new(Kind::Intended, Code::Denied, headline)
        .detail("A deny rule wins over every grant.")
        .fix(
            "This is the deny policy doing its job. If this caller is meant to get in, ask the \
             policy's owner to add it to the rule's `exception_principals`.",
        )
        .at(&rule.span)
}

fn overwritten(Overwrite { remover, adder, .. }: &Overwrite) -> Diagnosis {
    let headline = "whether the caller's member exists depends on what was applied last";
    Diagnosis::new(Kind::Unknown, Code::OverwrittenBinding, headline)
        .detail(sentence(&format!(
            "`{}` adds the member, and `{}` removes it again, since it sets all the members of the role",
            adder.value, remover.value
        )))
        .fix("Use an `_iam_member` resource for each member, or list them all in one `_iam_binding`.")
        .at(&remover.span)
}
