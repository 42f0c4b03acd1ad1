//! Every grant of a set-up, by its target and by its member. Nothing else walks bindings.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::hierarchy::Hierarchy;
use super::terms::Resolver;
use super::{Grant, Grantee, Target, Terms};
use crate::Setup;
use crate::member::{FederatedMember, GkeMember, Member, MemberError};
use crate::names::{IAM_HOST, PoolName};
use crate::policy::workspace_selector;
use crate::setup::{Binding, GroupMembership, PartKind, Setting, Unknown, UnknownValue};

#[derive(Debug, Default)]
pub(super) struct Grants {
    pub(super) all: Vec<Grant>,
    pub(super) resolver: Resolver,
    pub(super) by_target: BTreeMap<Target, Vec<usize>>,
    pub(super) by_pool: BTreeMap<PoolName, Vec<usize>>,
    pub(super) by_member: HashMap<Member, Vec<usize>>,
    pub(super) unknown_members: Vec<usize>,
    /// One member of each of GKE's pools, by the pool.
    pub(super) gke_pools: BTreeMap<String, GkeMember>,
    /// The targets whose grants may apply to one that does not have them as an ancestor.
    pub(super) containers_and_unnamed: Vec<Target>,
    // Members of three kinds that take in others, as far as a grant or a deny rule names them.
    pub(super) groups: Vec<String>,
    pub(super) sets_of_accounts: Vec<String>,
    pub(super) basic_role_members: Vec<Member>,
    /// By the email of their member, if that is known.
    pub(super) memberships: HashMap<Option<String>, Vec<GroupMembership>>,
}

impl Grants {
    pub(super) fn new(setup: &Setup, hierarchy: &Hierarchy) -> Self {
        let (mut grants, mut resolver) = (Self::default(), Resolver::new(&setup.custom_roles));
        // Growing the table would hash every member again.
        let on_accounts = setup.service_accounts.iter().flat_map(|account| &account.bindings);
        let count = on_accounts.map(|binding| binding.members.len()).sum();
        grants.all.reserve(count);
        grants.by_member.reserve(count);
        let mut add =
            |target: Target, bindings: &[Binding], maybe_absent: Option<&UnknownValue>| {
                for binding in bindings {
                    let terms = Arc::new(resolver.terms(binding, maybe_absent));
                    for member in &binding.members {
                        let grantee = checked_grantee(member, setup, hierarchy);
                        grants.add(&target, member.clone(), grantee, &terms);
                    }
                }
            };
        for account in &setup.service_accounts {
            add(Target::account(&account.email.value), &account.bindings, None);
        }
        for project in &setup.projects {
            add(Target::project(&project.id.value), &project.bindings, None);
        }
        for resource in &setup.resources {
            let target = Target::resource(&resource.kind, &resource.name, &resource.full_name);
            add(
                hierarchy.by_project_id(target),
                &resource.bindings,
                resource.maybe_absent.as_ref(),
            );
        }
        for part in &setup.unknown_parts {
            if let PartKind::Bindings { account, binding: Some(binding) } = &part.kind {
                let any_account = || Setting {
                    value: Err(Unknown::new(&part.unknown.value.cause, &part.unknown.value.remedy)),
                    span: part.unknown.span.clone(),
                };
                let target = Target::written_account(&account.clone().unwrap_or_else(any_account));
                add(target, std::slice::from_ref(binding), Some(&part.unknown));
            }
        }
        grants.add_workspaces(setup);
        grants.resolver = resolver;

        let may_apply_elsewhere =
            |target: &&Target| target.is_container() || target.unknown().is_some();
        grants.containers_and_unnamed =
            grants.by_target.keys().filter(may_apply_elsewhere).cloned().collect();
        for rule in &setup.deny_rules {
            let lists = [&rule.denied_principals, &rule.exception_principals];
            for text in lists.into_iter().filter_map(Setting::known).flatten() {
                if let Member::ServiceAccounts(scope) = Member::in_deny_policy(text) {
                    grants.sets_of_accounts.push(scope);
                }
            }
        }
        for membership in &setup.group_memberships {
            let member = membership.member.known().map(|email| email.to_ascii_lowercase());
            grants.memberships.entry(member).or_default().push(membership.clone());
        }
        grants
    }

    fn add_workspaces(&mut self, setup: &Setup) {
        for workspace in &setup.terraform_workspaces {
            let terms = Arc::new(Terms::of_workspace(&workspace.name.span));
            for (phase, account) in [("plan", &workspace.plan), ("apply", &workspace.apply)] {
                let selector = workspace_selector(&workspace.name.value, phase);
                let Some((account, (_, selector))) = account.as_ref().zip(selector) else {
                    continue;
                };
                let member = FederatedMember { pool: PoolName::workspaces(), selector };
                let (target, name) = (Target::account(&account.value), workspace.name.clone());
                self.add(&target, name.into(), Grantee::Workspace { member, phase }, &terms);
            }
        }
    }

    fn add(
        &mut self,
        target: &Target,
        member: Setting<String>,
        grantee: Grantee,
        terms: &Arc<Terms>,
    ) {
        let id = self.all.len();
        match &grantee {
            Grantee::Member(Member::Other) | Grantee::Invalid(_) => {}
            Grantee::Member(member) => {
                let ids = self.by_member.entry(member.clone()).or_default();
                match member {
                    _ if !ids.is_empty() => {}
                    Member::Gke(gke) => drop(self.gke_pools.insert(gke.pool.clone(), gke.clone())),
                    Member::Group(email) => self.groups.push(email.clone()),
                    Member::ServiceAccounts(scope) => self.sets_of_accounts.push(scope.clone()),
                    Member::BasicRole { .. } => self.basic_role_members.push(member.clone()),
                    _ => {}
                }
                ids.push(id);
            }
            Grantee::Workspace { member, .. } => {
                self.by_member.entry(Member::Federated(member.clone())).or_default().push(id);
            }
            Grantee::Unknown(_) => self.unknown_members.push(id),
        }
        let grant = Grant { id, target: target.clone(), member, grantee, terms: Arc::clone(terms) };
        if let Some(member) = grant.federated() {
            self.by_pool.entry(member.pool.clone()).or_default().push(id);
        }
        self.by_target.entry(target.clone()).or_default().push(id);
        self.all.push(grant);
    }

    pub(super) fn at<'a>(
        &'a self,
        ids: Option<&'a Vec<usize>>,
    ) -> impl Iterator<Item = &'a Grant> + Clone + use<'a> {
        ids.into_iter().flatten().filter_map(|&id| self.all.get(id))
    }
}

/// A member of GKE's pool names its project twice, and only the set-up tells whether both agree.
fn checked_grantee(member: &Setting<String>, setup: &Setup, hierarchy: &Hierarchy) -> Grantee {
    let grantee = Grantee::of(member);
    // A symbol could hold the brackets or the slash that seem to be missing.
    if let Grantee::Member(Member::ServiceAccount(text)) = &grantee
        && let Some((start, end)) = text.split_once(".svc.id.goog")
        && (start.contains('@') || !setup.symbols.are_in(end))
    {
        return Grantee::Invalid(MemberError::GkeAccount);
    }
    if let Grantee::Member(Member::Gke(gke)) = &grantee
        && let Some((_, name)) = member.known().and_then(|text| text.split_once(IAM_HOST))
        && let Some((pool, _)) = PoolName::split_from(name)
        && !setup.symbols.are_in(pool.as_str())
        && !hierarchy.is_stand_in(gke.project())
        && hierarchy.is_other_number(gke.project(), pool.project())
    {
        return Grantee::Invalid(MemberError::GkeProjectNumber(gke.project().to_owned()));
    }
    grantee
}
