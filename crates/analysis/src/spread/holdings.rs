//! What else bears on the use of a grant: its holder's other grants, and the deny rules that name it.

use federant_core::Model;
use federant_core::member::{FederatedMember, GkeMember, GkeSelector, Member, Selector};
use federant_core::model::{Grant, Grantee, Held, Known, Principal, any, both};
use federant_core::setup::{DenyRule, Setting, Unknown};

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

    /// Those whom the member of `grant` takes in. Finding their other grants takes a pass over the
    /// pool's, so it is left out unless `needs_others`.
    pub(super) fn member_of(model: &'a Model, grant: &'a Grant, needs_others: bool) -> Self {
        let member = match &grant.grantee {
            Grantee::Member(Member::ServiceAccount(email)) => {
                return Self::account(model, email, model.held_by(Principal::Account(email)));
            }
            Grantee::Member(member) => member,
            _ => return Self { grants: vec![Held { grant, unknown: None }], denials: Vec::new() },
        };
        let others: Vec<_> = match member {
            _ if !needs_others => Vec::new(),
            Member::Federated(member) => model.grants_of(&member.pool).collect(),
            Member::Gke(_) => model.grants().iter().filter(|other| other.gke().is_some()).collect(),
            _ => model.grants_to(member).collect(),
        };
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

fn denials(model: &Model, names: impl Fn(&DenyRule) -> Known) -> Denials {
    let answers = model.setup().deny_rules.iter().map(names).enumerate();
    answers
        .filter(|(_, named)| !matches!(named, Ok(false)))
        .map(|(at, named)| (at, named.is_ok()))
        .collect()
}

/// Whether `outer` takes in all that `inner` does, or none of it. Unknown if it may take in some.
pub(crate) fn takes_in(outer: &Member, inner: &Member, written: &Setting<String>) -> Known {
    let may_overlap = match (outer, inner) {
        _ if outer == inner || *outer == Member::AllUsers => return Ok(true),
        (Member::Federated(FederatedMember { pool, selector }), Member::Federated(inner))
            if *pool == inner.pool =>
        {
            if *selector == Selector::WholePool {
                return Ok(true);
            }
            // An identity has one subject and one value of each attribute, but many groups.
            selector.key() != inner.selector.key() || matches!(selector, Selector::Group(_))
        }
        (Member::Gke(GkeMember { pool, selector }), Member::Gke(inner)) if *pool == inner.pool => {
            match (selector, &inner.selector) {
                (GkeSelector::WholePool, _) => return Ok(true),
                (GkeSelector::Namespace(outer), GkeSelector::ServiceAccount { namespace, .. }) => {
                    return Ok(outer == namespace);
                }
                (outer, inner) => std::mem::discriminant(outer) != std::mem::discriminant(inner),
            }
        }
        _ => false,
    };
    if !may_overlap {
        return Ok(false);
    }
    let cause = format!("it depends on whether `{outer}` takes in the same workloads");
    Err(written.span.holding(Unknown::new(cause, "use the same member for both")))
}
