//! What else bears on the use of a grant: its holder's other grants, and the deny rules that name it.

use std::mem::{Discriminant, discriminant};

use federant_core::Model;
use federant_core::member::{FederatedMember, GkeMember, GkeSelector, Member, Selector};
use federant_core::model::{Grant, Grantee, Held, Known, Principal, any, both};
use federant_core::setup::{DenyRule, Setting, Unknown};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::step::Denials;

pub(super) struct Holdings<'a> {
    /// All that it holds, or may hold.
    pub(super) grants: Vec<Held<'a>>,
    pub(super) denials: Denials,
}

impl<'a> Holdings<'a> {
    pub(super) fn account(model: &'a Model, email: &str, grants: Vec<Held<'a>>) -> Self {
        Self {
            grants,
            denials: denials(model, |rule| model.rule_names(rule, Principal::Account(email))),
        }
    }

    /// Those whom the member of `grant` takes in. Their other grants are looked up only if `others`
    /// is given.
    pub(super) fn member_of(
        model: &'a Model,
        grant: &'a Grant,
        others: Option<&Powers<'a>>,
    ) -> Self {
        let member = match &grant.grantee {
            Grantee::Member(Member::ServiceAccount(email)) => {
                return Self::account(model, email, model.held_by(Principal::Account(email)));
            }
            Grantee::Member(member) => member,
            _ => return Self { grants: vec![Held { grant, unknown: None }], denials: Vec::new() },
        };
        let others = others.map(|all| all.candidates_for(model, member)).unwrap_or_default();
        let mut grants = Vec::new();
        for other in others {
            let Grantee::Member(theirs) = &other.grantee else { continue };
            match takes_in(theirs, member, &other.member) {
                Ok(false) => {}
                answer => grants.push(Held { grant: other, unknown: answer.err() }),
            }
        }
        let lists = |list: &Setting<Vec<String>>| {
            any(list
                .get()?
                .iter()
                .map(|text| takes_in(&Member::in_deny_policy(text), member, &grant.member)))
        };
        let names = |rule: &DenyRule| {
            both(lists(&rule.denied_principals), lists(&rule.exception_principals).map(|is| !is))
        };
        Self { grants, denials: denials(model, names) }
    }
}

/// The grants to pools and pods that can add to another grant: those of a custom role, which may be
/// edited, and those on something else than an account, which may run code.
pub(super) struct Powers<'a>(FxHashMap<&'a str, IndexMap<Kind<'a>, Vec<&'a Grant>>>);

/// What a member asks about. An identity has one subject, one value of each attribute and one
/// namespace, so two members of one kind take in nobody in common, unless it is `Overlapping`.
#[derive(PartialEq, Eq, Hash)]
enum Kind<'a> {
    Subject,
    Attribute(&'a str),
    Gke(Discriminant<GkeSelector>),
    Overlapping,
}

impl<'a> Powers<'a> {
    pub(super) fn of(model: &'a Model) -> Self {
        let mut pools = FxHashMap::<_, IndexMap<_, Vec<_>>>::default();
        for grant in model.grants() {
            let is_custom = grant.terms.role.known().is_some_and(|role| role.contains("/roles/"));
            if (is_custom || !grant.target.is_account())
                && let Grantee::Member(member) = &grant.grantee
                && let Some((pool, kind)) = pool_and_kind(member)
            {
                pools.entry(pool).or_default().entry(kind).or_default().push(grant);
            }
        }
        Self(pools)
    }

    /// The grants of `member`, and the powers of the members that may take in some of the same.
    fn candidates_for(&self, model: &'a Model, member: &Member) -> Vec<&'a Grant> {
        let mut grants = Vec::from_iter(model.grants_to(member));
        if let Some((pool, own)) = pool_and_kind(member) {
            for (kind, theirs) in self.0.get(pool).into_iter().flatten() {
                if *kind != own || own == Kind::Overlapping {
                    grants.extend(theirs);
                }
            }
        }
        grants.sort_by_key(|grant| grant.id);
        grants.dedup_by_key(|grant| grant.id);
        grants
    }
}

fn pool_and_kind(member: &Member) -> Option<(&str, Kind<'_>)> {
    Some(match member {
        Member::Federated(FederatedMember { pool, selector }) => {
            let kind = match selector {
                Selector::Subject(_) => Kind::Subject,
                Selector::Attribute { name, .. } => Kind::Attribute(name),
                Selector::Group(_) | Selector::WholePool => Kind::Overlapping,
            };
            (pool.as_str(), kind)
        }
        Member::Gke(GkeMember { pool, selector }) => (pool, Kind::Gke(discriminant(selector))),
        _ => return None,
    })
}

fn denials(model: &Model, names: impl Fn(&DenyRule) -> Known) -> Denials {
    let answers = model.setup().deny_rules.iter().map(names).enumerate();
    answers
        .filter(|(_, named)| !matches!(named, Ok(false)))
        .map(|(at, named)| (at, named.is_ok()))
        .collect()
}

/// Whether `outer` takes in all that `inner` does, or none of it. Unknown if it may take in some.
pub(crate) fn takes_in(outer: &Member, inner: &Member, written: &Setting<String>) -> Known {
    match (outer, inner) {
        _ if outer == inner || *outer == Member::AllUsers => return Ok(true),
        (Member::Federated(outer), Member::Federated(inner))
            if outer.selector == Selector::WholePool =>
        {
            return Ok(outer.pool == inner.pool);
        }
        (Member::Gke(outer), Member::Gke(inner)) if outer.pool == inner.pool => {
            match (&outer.selector, &inner.selector) {
                (GkeSelector::WholePool, _) => return Ok(true),
                (GkeSelector::Namespace(outer), GkeSelector::ServiceAccount { namespace, .. }) => {
                    return Ok(outer == namespace);
                }
                _ => {}
            }
        }
        _ => {}
    }
    let may_overlap = pool_and_kind(outer).zip(pool_and_kind(inner)).is_some_and(
        |((our_pool, ours), (their_pool, theirs))| {
            our_pool == their_pool && (ours != theirs || ours == Kind::Overlapping)
        },
    );
    if !may_overlap {
        return Ok(false);
    }
    let cause = format!("it depends on whether `{outer}` takes in the same workloads");
    Err(written.span.holding(Unknown::new(cause, "use the same member for both")))
}
