//! Who makes a request, and which members take them in.

use indexmap::IndexSet;

use super::known::{Known, any, unless};
use super::{Grant, Grantee, Model, Target};
use crate::member::{FederatedMember, GkeMember, GkeSelector, Member, Selector};
use crate::policy::Identity;
use crate::setup::{Reach, Unknown, UnknownValue};

#[derive(Clone, Copy, Debug)]
pub enum Principal<'a> {
    /// The holder of a federated token.
    Workload(&'a Identity),
    /// A service account, by its email.
    Account(&'a str),
    Pod(&'a Pod),
    /// A request without a token.
    Anonymous,
}

/// A workload on GKE.
#[derive(Clone, Debug)]
pub struct Pod {
    /// `PROJECT.svc.id.goog`
    pub pool: String,
    pub namespace: String,
    pub service_account: String,
    /// Of the Kubernetes service account.
    pub uid: Option<String>,
    /// `https://container.googleapis.com/v1/projects/ID/locations/LOCATION/clusters/NAME`
    pub cluster: Option<String>,
}

/// The members that take in one principal.
pub(super) struct Members<'a> {
    model: &'a Model,
    principal: Principal<'a>,
    /// Those that follow from the principal, each with the reason why it may not be taken in.
    listed: Vec<(Member, Option<UnknownValue>)>,
}

impl Members<'_> {
    pub(super) fn include(&self, member: &Member) -> Known {
        let same = self.listed.iter().filter(|(own, _)| own == member);
        let is_listed = any(same.map(|(_, unknown)| unless(unknown.as_ref())));
        let unknown = match (self.principal, member) {
            (Principal::Workload(identity), Member::Federated(_)) => {
                self.may_select(member, identity)
            }
            (Principal::Pod(pod), Member::Gke(_)) if matches!(is_listed, Ok(false)) => {
                self.may_select_pod(member, pod)
            }
            _ => None,
        };
        unknown.map_or(is_listed, Err)
    }

    /// Those that follow from the principal, and then any others that may take it in.
    pub(super) fn candidates(&self) -> IndexSet<&Member> {
        let model = self.model;
        let grants = match self.principal {
            Principal::Workload(identity) if !model.setup.symbols.is_empty() => {
                Vec::from_iter(model.grants_of(&identity.provider.pool()))
            }
            Principal::Pod(_) => model.grants().iter().filter(|it| it.gke().is_some()).collect(),
            _ => Vec::new(),
        };
        let others = grants.into_iter().filter_map(|grant| match &grant.grantee {
            Grantee::Member(member) => Some(member),
            _ => None,
        });
        self.listed.iter().map(|(member, _)| member).chain(others).collect()
    }

    /// The symbols on which it depends whether a member that holds some grant takes in `identity`.
    fn may_select(&self, member: &Member, identity: &Identity) -> Option<UnknownValue> {
        let symbols = Some(&self.model.setup.symbols).filter(|symbols| !symbols.is_empty())?;
        let provider = self.model.policy.declared_provider(&identity.provider)?;
        let grant = self.model.grants_to(member).next()?;
        symbols.may_select(grant.federated()?, &grant.member.span, provider, identity)
    }

    fn may_select_pod(&self, member: &Member, pod: &Pod) -> Option<UnknownValue> {
        let grant = self.model.grants_to(member).next()?;
        let (symbols, written) = (&self.model.setup.symbols, member.to_string());
        if let Some(unknown) = symbols.unknown([written.as_str()])
            && self.listed.iter().any(|(own, _)| symbols.could_equal(&own.to_string(), &written))
        {
            return Some(grant.member.span.holding(unknown));
        }
        let missing = match grant.gke().filter(|member| member.pool == pod.pool)?.selector {
            GkeSelector::Uid(_) if pod.uid.is_none() => "the UID of the Kubernetes account",
            GkeSelector::Cluster(_) if pod.cluster.is_none() => "the pod's cluster",
            _ => return None,
        };
        let unknown = Unknown::new(format!("{missing} is not given"), "give it in the claims");
        Some(grant.member.span.holding(unknown))
    }

    pub(super) fn take_in(&self, grant: &Grant) -> Known {
        match &grant.grantee {
            Grantee::Member(member) => self.include(member),
            Grantee::Workspace { member, .. } => self.include(&Member::Federated(member.clone())),
            Grantee::Invalid(_) => Ok(false),
            Grantee::Unknown(reach) => {
                let Err(unknown) = grant.member.get() else { return Ok(false) };
                let could_be = |(member, _): &(Member, _)| match member {
                    // It has two spellings, and one of them has a number that is not at hand.
                    Member::Gke(_) => {
                        *reach == Reach::Gke || unknown.value.could_be(&member.to_string())
                    }
                    _ => unknown.value.could_be(&member.to_string()),
                };
                if self.listed.iter().any(could_be) { Err(unknown) } else { Ok(false) }
            }
        }
    }

    fn add(&mut self, member: Member, answer: Known) {
        if !matches!(answer, Ok(false)) && self.listed.iter().all(|(own, _)| *own != member) {
            self.listed.push((member, answer.err()));
        }
    }
}

impl Model {
    /// Whether the member of `grant` takes in `principal`.
    pub fn takes_in(&self, grant: &Grant, principal: Principal<'_>) -> Known {
        self.members_for(principal).take_in(grant)
    }

    /// Whether some input lists a member of this group.
    pub fn lists_members_of(&self, group: &str) -> bool {
        let mut groups = self.setup.group_memberships.iter().filter_map(|it| it.group.known());
        groups.any(|listed| listed.eq_ignore_ascii_case(group))
    }

    pub(super) fn members_for<'a>(&'a self, principal: Principal<'a>) -> Members<'a> {
        let mut members = Members { model: self, principal, listed: Vec::new() };
        match principal {
            Principal::Workload(identity) => {
                let pool = identity.provider.pool();
                for selector in selectors(identity) {
                    let member = FederatedMember { pool: pool.clone(), selector };
                    members.listed.push((Member::Federated(member), None));
                }
            }
            Principal::Account(email) => self.add_account(&mut members, email),
            Principal::Pod(pod) => add_pod(&mut members, pod),
            Principal::Anonymous => {}
        }
        self.add_basic_roles(&mut members);
        members.listed.push((Member::AllUsers, None));
        members
    }

    fn add_account(&self, members: &mut Members<'_>, email: &str) {
        members.add(Member::ServiceAccount(email.to_owned()), Ok(true));
        self.add_groups(members);
        for set in &self.index().sets_of_accounts {
            let scope = self.hierarchy().by_project_id(Target::named(set));
            members.add(
                Member::ServiceAccounts(set.clone()),
                self.contains(&scope, &Target::account(email)),
            );
        }
        members.add(Member::AllAuthenticatedUsers, Ok(true));
    }

    /// Adds the groups of each member so far, and theirs in turn.
    fn add_groups(&self, members: &mut Members<'_>) {
        let index = self.index();
        let mut next = 0;
        while let Some((member, inherited)) = members.listed.get(next).cloned() {
            next += 1;
            let (Member::ServiceAccount(email) | Member::Group(email)) = member else { continue };
            let keys = [Some(email.clone()), None];
            for membership in keys.iter().filter_map(|key| index.memberships.get(key)).flatten() {
                let unknown_member = membership.member.get().err();
                if unknown_member.as_ref().is_some_and(|it| !it.value.could_be(&email)) {
                    continue;
                }
                let unknown =
                    inherited.clone().or(unknown_member).or(membership.maybe_absent.clone());
                match membership.group.get() {
                    Ok(group) => members
                        .add(Member::Group(group.to_ascii_lowercase()), unless(unknown.as_ref())),
                    Err(name) => {
                        let groups = index.groups.iter().filter(|group| name.value.could_be(group));
                        groups.for_each(|group| {
                            members.add(Member::Group(group.clone()), Err(name.clone()))
                        });
                    }
                }
            }
        }
    }

    /// Cloud Storage's `projectEditor:ID` and its kin stand for the holders of a basic role.
    fn add_basic_roles(&self, members: &mut Members<'_>) {
        for member in &self.index().basic_role_members {
            let Member::BasicRole { role, project } = member else { continue };
            let grants = self.own_grants(&self.project(project));
            let of_role =
                grants.filter(|grant| grant.terms.role.known().is_some_and(|it| it == role));
            let answer = any(of_role.map(|grant| members.take_in(grant)));
            members.add(member.clone(), answer);
        }
    }
}

fn add_pod(members: &mut Members<'_>, pod: &Pod) {
    let (namespace, name) = (pod.namespace.clone(), pod.service_account.clone());
    let selectors = [
        Some(GkeSelector::ServiceAccount { namespace: namespace.clone(), name }),
        pod.uid.clone().map(GkeSelector::Uid),
        Some(GkeSelector::Namespace(namespace)),
        pod.cluster.clone().map(GkeSelector::Cluster),
        Some(GkeSelector::WholePool),
    ];
    for selector in selectors.into_iter().flatten() {
        members.add(Member::Gke(GkeMember { pool: pod.pool.clone(), selector }), Ok(true));
    }
}

/// Narrowest first.
fn selectors(identity: &Identity) -> Vec<Selector> {
    let mut selectors = vec![Selector::Subject(identity.subject.clone())];
    for (name, value) in &identity.attributes {
        selectors.push(Selector::Attribute { name: name.to_string(), value: value.clone() });
    }
    selectors.extend(identity.groups.iter().flatten().cloned().map(Selector::Group));
    selectors.push(Selector::WholePool);
    selectors
}
