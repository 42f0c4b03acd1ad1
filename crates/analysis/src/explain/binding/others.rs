//! Refusals of a service account, a GKE pod, or a token whose provider is not in the set-up.

use federant_core::diagnostic::{Code, Fix};
use federant_core::member::{GkeMember, GkeSelector, Member, MemberError};
use federant_core::model::{Grant, Grantee, Need, Pod, Principal, Target};
use federant_core::names::PoolName;
use federant_core::text::redacted;

use super::access::Access;
use super::nearest;
use crate::explain::answer::{Diagnosis, Kind};
use crate::explain::query::Query;
use crate::explain::{gke, kept_out};

pub(super) fn diagnose(access: &Access<'_>) -> Diagnosis {
    let model = access.query.model;
    let grants: Vec<_> =
        model.grants_on(&access.target).into_iter().map(|held| held.grant).collect();
    let own =
        || grants.iter().filter(|it| matches!(model.takes_in(it, access.principal), Ok(true)));

    // A grant with the right role says most, and one on the target itself more than one above it.
    let unmet = own().filter(|it| !access.lacks_role(it)).find_map(|it| access.unmet_condition(it));
    let is_apt = |grant: &&&Grant| grant.target == access.target || access.need != Need::AnyRole;
    let wrong_role = || own().filter(is_apt).find_map(|grant| access.wrong_role(grant));
    (unmet.or_else(|| Some(wrong_role()?.fix(access.offer(None)))))
        .or_else(|| malformed_for_pod(access, &grants))
        .or_else(|| other_pods(access, &grants))
        .unwrap_or_else(|| access.unbound(&format!("`{}`", access.own_member()), Vec::new()))
}

/// A member for GKE's pods that Google would refuse.
fn malformed_for_pod(access: &Access<'_>, grants: &[&Grant]) -> Option<Diagnosis> {
    use MemberError::{GkeProjectNumber, GkeScheme, GkeWildcard, NoGkeSelector};
    let Principal::Pod(_) = access.principal else { return None };
    grants.iter().find_map(|grant| {
        let Grantee::Invalid(
            error @ (GkeProjectNumber(_) | GkeScheme | GkeWildcard | NoGkeSelector),
        ) = &grant.grantee
        else {
            return None;
        };
        let diagnosis =
            nearest::malformed(error).detail(format!("The member is `{}`.", grant.member.shown()));
        let fix = rewrite(access, grant, "If this caller is meant to get in, write");
        Some(diagnosis.fix(fix).at(&grant.member.span))
    })
}

/// The advice to put the pod's own member in `grant` or, if that would not do, in a new one.
fn rewrite(access: &Access<'_>, grant: &Grant, words: &str) -> Fix {
    match access.could_use(grant).then(|| access.narrowest(None, Some(grant))) {
        Some(Ok(advice)) => advice.give(format!("{words} the member as {}.", advice.member())),
        _ => access.offer(None),
    }
}

/// How the nearest of GKE's members differs from the pod.
fn other_pods(access: &Access<'_>, grants: &[&Grant]) -> Option<Diagnosis> {
    let (model, Principal::Pod(pod)) = (access.query.model, access.principal) else { return None };
    let members = grants.iter().filter_map(|grant| Some((*grant, grant.gke()?)));
    let (grant, member) = members.min_by_key(|(grant, member)| {
        let moved = Pod { pool: member.pool.clone(), ..pod.clone() };
        let would_match = matches!(model.takes_in(grant, Principal::Pod(&moved)), Ok(true));
        (!would_match, member.pool != pod.pool, access.lacks_role(grant))
    })?;
    let (written, own) = (grant.member.shown(), access.own_member());

    if member.pool != pod.pool {
        let words = match gke::is_own(model, &pod.pool) {
            true => "Write".to_owned(),
            false => format!("If the clusters that use `{}` are yours, write", pod.pool),
        };
        let is_only_fault =
            own == Member::Gke(GkeMember { pool: pod.pool.clone(), ..member.clone() });
        let fix = if is_only_fault { rewrite(access, grant, &words) } else { access.offer(None) };
        let diagnosis = Diagnosis::mistake(
            Code::OtherPool,
            "the member is for another project's GKE pool",
        )
        .comparing(format!("it names `{}`", member.pool), format!("`{}`", pod.pool))
        .detail("GKE's pool is named after the cluster's project, which need not be the account's.")
        .detail(format!("The nearest member is `{written}`."));
        return Some(diagnosis.fix(fix).at(&grant.member.span));
    }
    let (code, what) = match &member.selector {
        GkeSelector::ServiceAccount { namespace, .. } | GkeSelector::Namespace(namespace)
            if *namespace != pod.namespace =>
        {
            (Code::OtherOwner, "namespace")
        }
        GkeSelector::Cluster(_) => (Code::OtherValue, "cluster"),
        _ => (Code::OtherWorkload, "Kubernetes account"),
    };
    let diagnosis =
        Diagnosis::new(Kind::Intended, code, format!("the binding keeps out another {what}"))
            .comparing(format!("the pod is `{own}`"), format!("`{written}`"))
            .at(&grant.member.span);
    let asked = kept_out::ask_for_real(&access.query, &own.to_string(), Some(&written), &diagnosis);
    Some(asked.unwrap_or_else(|| diagnosis.fix(access.offer(None))))
}

/// The refusal that awaits any token of `pool`, if no member on the target could be of it.
pub(in crate::explain) fn closed_pool(query: &Query<'_>, pool: &PoolName) -> Option<Diagnosis> {
    let (model, wanted) = (query.model, query.target);
    let account = wanted.delegates.first().or(wanted.service_account.as_ref());
    let (target, span) = match (account, &wanted.resource) {
        (Some(email), _) => (Target::account(email), &model.account(email)?.email.span),
        (None, name) => {
            let target = super::resource::find(model, name.as_ref()?).ok()?;
            let span = &model.own_grants(&target).next()?.member.span;
            (target, span)
        }
    };
    let may_name_pool = |grant: &Grant| match &grant.grantee {
        Grantee::Member(Member::Federated(member)) => {
            model.setup().symbols.could_equal(member.pool.as_str(), pool.as_str())
        }
        Grantee::Member(Member::AllUsers) => true,
        _ => grant.may_be_in(pool),
    };
    let access = Access {
        query: *query,
        exchange: None,
        principal: Principal::Anonymous,
        target,
        need: Need::AnyRole,
    };
    if model.grants_on(&access.target).iter().any(|held| may_name_pool(held.grant))
        || access.unread().next().is_some()
    {
        return None;
    }
    let (name, pool) = (access.target.unique_name(), redacted(pool.as_str()));
    let diagnosis = Diagnosis::mistake(
        Code::OtherPool,
        format!("no member on `{name}` names the pool `{pool}`"),
    )
    .detail("So the request is refused whether or not that pool exists.")
    .fix(
        "Check the provider's name. If it is right, add the input that declares the pool as \
             another SETUP, to see which member to bind.",
    );
    Some(diagnosis.at(span))
}
