//! Refusals of a service account, a GKE pod, or a token whose provider is not in the set-up.

use federant_core::diagnostic::{Addition, Code, Edit, Fix};
use federant_core::member::{FederatedMember, GkeMember, GkeSelector, Member, Selector};
use federant_core::model::{Grant, Grantee, Need, Pod, Principal, Target};
use federant_core::names::PoolName;
use federant_core::text::redacted;

use super::access::Access;
use crate::access::strangers_gain;
use crate::explain::answer::{Diagnosis, Kind};
use crate::explain::made_up;
use crate::explain::query::{Query, mapped_values, selector};
use crate::explain::words::{sentence, some_of};

/// The members that name the principal, narrowest first.
pub(super) fn own_members(access: &Access<'_>) -> Vec<String> {
    match access.principal {
        Principal::Workload(identity) => {
            let values = mapped_values(identity);
            let selectors = values.iter().map(|(key, value)| selector(key, value));
            let member = |selector| FederatedMember { pool: identity.provider.pool(), selector };
            selectors.chain([Selector::WholePool]).map(|it| member(it).to_string()).collect()
        }
        Principal::Account(email) => vec![format!("serviceAccount:{email}")],
        Principal::Pod(Pod { pool, namespace, service_account, .. }) => {
            vec![format!("serviceAccount:{pool}[{namespace}/{service_account}]")]
        }
        Principal::Anonymous => Vec::new(),
    }
}

pub(super) fn diagnose(access: &Access<'_>) -> Vec<Diagnosis> {
    let model = access.query.model;
    let grants: Vec<_> =
        model.grants_on(&access.target).into_iter().map(|held| held.grant).collect();
    let is_own = |grant: &&&Grant| matches!(model.takes_in(grant, access.principal), Ok(true));
    let own = || grants.iter().filter(is_own);

    // A grant with the right role says most, and one on the target itself more than one above it.
    if let Some(unmet) =
        own().filter(|it| !access.lacks_role(it)).find_map(|it| access.unmet_condition(it))
    {
        return vec![unmet];
    }
    let is_apt = |grant: &&&Grant| grant.target == access.target || access.need != Need::AnyRole;
    let mut diagnosis = own().filter(is_apt).find_map(|grant| access.wrong_role(grant));
    if let Principal::Pod(pod) = access.principal
        && diagnosis.is_none()
    {
        diagnosis = other_pods(access, pod, &grants);
    }
    let diagnosis = diagnosis.unwrap_or_else(|| {
        let name = access.target.unique_name();
        let caller = own_members(access).into_iter().next().unwrap_or_default();
        let members = some_of(model.own_grants(&access.target).map(|grant| grant.member.shown()));
        Diagnosis::mistake(Code::NoBinding, format!("no binding on `{name}` takes in `{caller}`"))
            .details((!members.is_empty()).then(|| format!("Its members are {members}.")))
            .at(model.account(name).map(|account| &account.email.span))
    });
    vec![if diagnosis.fix.text.is_empty() { diagnosis.fix(offer(access)) } else { diagnosis }]
}

/// The advice to bind the principal itself, unless strangers could become it.
fn offer(access: &Access<'_>) -> Fix {
    let member = own_members(access).into_iter().next().unwrap_or_default();
    if let Principal::Account(email) = access.principal
        && strangers_may_become(&access.query, &Target::account(email), &mut Vec::new())
    {
        return format!(
            "Grant `{email}` nothing more yet: it is not proved that strangers cannot act as it. \
             `federant check` says why."
        )
        .into();
    }
    let grant = access.grant_to(&format!("`{member}`"));
    let mut fix = Fix::from(format!("If this caller is meant to get in, {grant}."));
    let target = access.target.full_name().to_owned();
    fix.additions.extend(access.role().map(|role| Addition::Grant {
        target,
        role: role.to_owned(),
        member,
    }));
    fix
}

/// Whether a stranger may get the account's tokens, directly or by way of other accounts.
fn strangers_may_become(query: &Query<'_>, account: &Target, seen: &mut Vec<Target>) -> bool {
    let Some(solver) = query.solver else { return true };
    if seen.contains(account) {
        return false;
    }
    seen.push(account.clone());
    let grants = query.model.grants_on(account).into_iter().map(|held| held.grant);
    grants.filter(|grant| grant.creates_tokens()).any(|grant| match &grant.grantee {
        Grantee::Member(Member::AllUsers | Member::AllAuthenticatedUsers) => true,
        Grantee::Member(Member::ServiceAccount(email)) => {
            strangers_may_become(query, &Target::account(email), seen)
        }
        Grantee::Member(Member::Federated(FederatedMember { pool, selector })) => {
            let mut providers = query.model.providers_of(pool);
            providers.any(|it| {
                !matches!(solver.ask(|| strangers_gain(solver, None, it, selector)), Ok(false))
            })
        }
        _ => false,
    })
}

/// How the nearest of GKE's members differs from the pod.
fn other_pods(access: &Access<'_>, pod: &Pod, grants: &[&Grant]) -> Option<Diagnosis> {
    let own = GkeSelector::ServiceAccount {
        namespace: pod.namespace.clone(),
        name: pod.service_account.clone(),
    };
    let members = grants.iter().filter_map(|grant| match &grant.grantee {
        Grantee::Member(Member::Gke(member)) => Some((grant, member)),
        _ => None,
    });
    let in_pool = |member: &GkeMember| Pod { pool: member.pool.clone(), ..pod.clone() };
    let model = access.query.model;
    let (grant, member) = members.min_by_key(|(grant, member)| {
        let would_match =
            matches!(model.takes_in(grant, Principal::Pod(&in_pool(member))), Ok(true));
        (!would_match, member.pool != pod.pool, access.lacks_role(grant))
    })?;
    let (written, mended) = (grant.member.shown(), own_members(access).into_iter().next()?);

    let diagnosis = if member.pool != pod.pool {
        let diagnosis = Diagnosis::mistake(
            Code::OtherPool,
            "the member is for another project's GKE pool",
        )
        .comparing(format!("it names `{}`", member.pool), format!("`{}`", pod.pool))
        .detail(
            "GKE's pool is named after the cluster's project, which need not be the account's.",
        );
        let mut fix = Fix::from(sentence(&format!("write the member as `{mended}`")));
        fix.edits.push(Edit { span: grant.member.span.clone(), old: written.clone(), new: mended });
        if member.selector == own { diagnosis.fix(fix) } else { diagnosis }
    } else {
        let (code, what) = match &member.selector {
            GkeSelector::ServiceAccount { namespace, .. } if *namespace == pod.namespace => {
                (Code::OtherWorkload, "Kubernetes account")
            }
            GkeSelector::ServiceAccount { .. } | GkeSelector::Namespace(_) => {
                (Code::OtherOwner, "namespace")
            }
            GkeSelector::Cluster(_) => (Code::OtherValue, "cluster"),
            GkeSelector::Uid(_) | GkeSelector::WholePool => {
                (Code::OtherWorkload, "Kubernetes account")
            }
        };
        let diagnosis =
            Diagnosis::new(Kind::Intended, code, format!("the binding keeps out another {what}"))
                .comparing(format!("the pod is `{mended}`"), format!("`{written}`"));
        let made_up = made_up::ask_for_real(&access.query, &mended, Some(&written), &diagnosis);
        return Some(made_up.unwrap_or(diagnosis).at(&grant.member.span));
    };
    Some(diagnosis.detail(format!("The nearest member is `{written}`.")).at(&grant.member.span))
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
