//! Every grant of a set-up, by its target and by its member. Nothing else walks bindings.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::hierarchy::Hierarchy;
use super::terms::Resolver;
use super::{Grant, Grantee, Model, Principal, Target, Terms};
use crate::Setup;
use crate::member::{FederatedMember, GkeMember, Member, MemberError};
use crate::names::{AccountEmail, IAM_HOST, PoolName};
use crate::policy::workspace_selector;
use crate::setup::{Binding, GroupMembership, Overwrite, PartKind, Setting, Unknown, UnknownValue};
use crate::source::Span;

#[derive(Debug, Default)]
pub(super) struct Grants {
    all: Vec<Grant>,
    resolver: Resolver,
    by_target: BTreeMap<Target, Vec<usize>>,
    by_pool: BTreeMap<PoolName, Vec<usize>>,
    by_member: HashMap<Member, Vec<usize>>,
    unknown_members: Vec<usize>,
    /// One member of each of GKE's pools, by the pool.
    gke_pools: BTreeMap<String, GkeMember>,
    /// The targets whose grants may apply to one that does not have them as an ancestor.
    containers_and_unnamed: Vec<Target>,
    // Members of three kinds that take in others, as far as a grant or a deny rule names them.
    pub(super) groups: Vec<String>,
    pub(super) sets_of_accounts: Vec<String>,
    pub(super) basic_role_members: Vec<Member>,
    /// By the email of their member, if that is known.
    pub(super) memberships: HashMap<Option<String>, Vec<GroupMembership>>,
}

/// A grant that applies, or may.
#[derive(Clone, Debug)]
pub struct Held<'a> {
    pub grant: &'a Grant,
    /// Why it may not apply.
    pub unknown: Option<UnknownValue>,
}

impl Grants {
    pub(super) fn new(setup: &Setup, hierarchy: &Hierarchy) -> Self {
        let (mut grants, mut resolver) = (Self::default(), Resolver::new(&setup.custom_roles));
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

    fn at<'a>(
        &'a self,
        ids: Option<&'a Vec<usize>>,
    ) -> impl Iterator<Item = &'a Grant> + Clone + use<'a> {
        ids.into_iter().flatten().filter_map(|&id| self.all.get(id))
    }
}

/// A member of GKE's pool names its project twice, and only the set-up tells whether both agree.
fn checked_grantee(member: &Setting<String>, setup: &Setup, hierarchy: &Hierarchy) -> Grantee {
    let grantee = Grantee::of(member);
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

impl Model {
    pub fn grants(&self) -> &[Grant] {
        &self.index().all
    }

    /// Whatever has a grant written on it, in the order of their full names.
    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.index().by_target.keys()
    }

    /// What a person could mean by `name`: the target with this full name, or else all that have it
    /// as their own name. A project's number may stand for its id.
    pub fn targets_named(&self, name: &str) -> Vec<Target> {
        let name = match name.strip_prefix("//").and_then(|rest| rest.split_once('/')) {
            Some(("storage.googleapis.com", bucket)) if !bucket.contains('/') => bucket,
            Some((_service, name)) => name,
            None => name,
        };
        let full_name = match name.split('/').collect::<Vec<_>>().as_slice() {
            ["gs:", "", bucket] | ["b" | "buckets", bucket] => {
                format!("projects/_/buckets/{bucket}")
            }
            ["gs:", "", bucket, object @ ..] => {
                format!("projects/_/buckets/{bucket}/objects/{}", object.join("/"))
            }
            ["projects", _, "serviceAccounts", email] => return vec![Target::account(email)],
            ["projects", project, rest @ ..] => {
                [&["projects", self.hierarchy().project_id(project)], rest].concat().join("/")
            }
            [email] if AccountEmail::parse(email).is_some() => return vec![Target::account(email)],
            ["folders" | "organizations", _] => name.to_owned(),
            _ => {
                let name = self.hierarchy().project_id(name);
                let placed = self.setup.placements.iter().map(|it| Target::written(&it.child));
                let projects = self.setup.projects.iter().map(|it| Target::project(&it.id.value));
                let mut found: Vec<_> =
                    self.targets().cloned().chain(placed).chain(projects).collect();
                found.retain(|target| target.name() == name);
                found.sort();
                found.dedup();
                return found;
            }
        };
        let target = Target::named(&full_name);
        let known = self.index().by_target.get_key_value(&target);
        vec![known.map_or(target, |(known, _)| known.clone())]
    }

    /// The grants that are written on `target` itself.
    pub fn own_grants<'a>(
        &'a self,
        target: &Target,
    ) -> impl Iterator<Item = &'a Grant> + Clone + use<'a> {
        self.index().at(self.index().by_target.get(target))
    }

    /// The grants that apply to `target`: its own, those that it inherits, nearest first, and then
    /// those that may apply.
    pub fn grants_on(&self, target: &Target) -> Vec<Held<'_>> {
        let mut line = self.ancestors(target);
        line.insert(0, target.clone());
        let mut scopes: Vec<_> = line.iter().map(|scope| (scope, None)).collect();
        for scope in self.index().containers_and_unnamed.iter().filter(|it| !line.contains(it)) {
            scopes.extend(self.contains(scope, target).err().map(|unknown| (scope, Some(unknown))));
        }
        let mut held = Vec::new();
        for (scope, unknown) in scopes {
            held.extend(
                self.own_grants(scope).map(|grant| Held { grant, unknown: unknown.clone() }),
            );
        }
        held
    }

    /// The grants to the members of a pool.
    pub fn grants_of<'a>(
        &'a self,
        pool: &PoolName,
    ) -> impl Iterator<Item = &'a Grant> + Clone + use<'a> {
        self.index().at(self.index().by_pool.get(pool))
    }

    /// The emails of the accounts that hold a grant by name or are in a group, listed or not.
    pub fn member_accounts(&self) -> impl Iterator<Item = &str> {
        let by_name = self.index().by_member.keys().filter_map(|member| match member {
            Member::ServiceAccount(email) => Some(email.as_str()),
            _ => None,
        });
        let in_groups = self.index().memberships.keys().flatten().map(String::as_str);
        let in_groups = in_groups.filter(|email| AccountEmail::parse(email).is_some());
        BTreeSet::from_iter(by_name.chain(in_groups)).into_iter()
    }

    /// The pools whose members hold a grant, whether or not an input declares them.
    pub fn bound_pools(&self) -> impl Iterator<Item = &PoolName> {
        self.index().by_pool.keys().filter(|pool| **pool != PoolName::workspaces())
    }

    /// One member of each of GKE's pools that holds a grant.
    pub fn bound_gke_pools(&self) -> impl Iterator<Item = &GkeMember> {
        self.index().gke_pools.values()
    }

    /// What a role would give, if it were bound at `span`.
    pub fn terms_of(&self, role: &str, span: &Span) -> Terms {
        self.index().resolver.role(role, span)
    }

    /// The grants to exactly this member.
    pub fn grants_to<'a>(
        &'a self,
        member: &Member,
    ) -> impl Iterator<Item = &'a Grant> + Clone + use<'a> {
        self.index().at(self.index().by_member.get(member))
    }

    /// The grants whose members are not wholly known.
    pub fn grants_to_unknown_members(&self) -> impl Iterator<Item = &Grant> {
        self.index().at(Some(&self.index().unknown_members))
    }

    /// Every grant whose member takes in `principal`, or may: by name, through groups, or as one of
    /// a set.
    pub fn held_by(&self, principal: Principal<'_>) -> Vec<Held<'_>> {
        let members = self.members_for(principal);
        let mut held = Vec::new();
        for (member, unknown) in &members.0 {
            held.extend(
                self.grants_to(member).map(|grant| Held { grant, unknown: unknown.clone() }),
            );
        }
        for grant in self.grants_to_unknown_members() {
            held.extend(members.take_in(grant).err().map(|it| Held { grant, unknown: Some(it) }));
        }
        held
    }

    /// The resource that removes this grant at each apply, if there is one.
    pub fn overwrite_of(&self, grant: &Grant) -> Option<&Overwrite> {
        self.setup.overwrites.iter().find(|overwrite| {
            overwrite.target == grant.target.full_name()
                && overwrite.members.iter().any(|member| {
                    Some(&member.value) == grant.member.known() && member.span == grant.member.span
                })
        })
    }
}
