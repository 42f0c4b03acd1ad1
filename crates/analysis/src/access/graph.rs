//! A set-up as ways in and grants, and the real engine's word on each token.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use federant_core::member::Selector;
use federant_core::names::{AccountEmail, PoolName};
use federant_core::policy::{Access, direct_grants};
use federant_core::roles::{Permission, Permissions};
use federant_core::setup::{Binding, PartKind, Setting};
use federant_core::{Policy, Setup, Time};

use super::entrance::pools;
use super::{Entrance, Grant, Grantee, Right, Target, UnknownAnswer};
use crate::solver::Token;

pub(crate) struct Graph<'a> {
    pub(crate) setup: &'a Setup,
    pub(crate) policy: &'a Policy,
    pub(crate) now: Time,
    pub(crate) pools: BTreeSet<PoolName>,
    /// Sorted by pool.
    pub(crate) entrances: Vec<Entrance<'a>>,
    pub(crate) grants: Vec<Grant<'a>>,
    by_pool: HashMap<PoolName, Vec<usize>>,
    by_account: HashMap<String, Vec<usize>>,
    by_target: BTreeMap<Target, Vec<usize>>,
    unknown_members: Vec<usize>,
    custom_roles: HashMap<&'a str, &'a Setting<Vec<String>>>,
}

impl<'a> Graph<'a> {
    pub(crate) fn new(setup: &'a Setup, policy: &'a Policy, now: Time) -> Self {
        let runs = setup.terraform_workspaces.first().map(|first| Entrance {
            provider: policy.workspaces().provider(),
            declared: None,
            span: &first.name.span,
        });
        let mut entrances: Vec<_> = Entrance::declared(setup, policy).chain(runs).collect();
        entrances.sort_by_key(|entrance| entrance.provider.pool());
        let mut graph = Self {
            setup,
            policy,
            now,
            pools: pools(setup).map(|(name, _)| name).collect(),
            entrances,
            grants: Vec::new(),
            by_pool: HashMap::new(),
            by_account: HashMap::new(),
            by_target: BTreeMap::new(),
            unknown_members: Vec::new(),
            custom_roles: setup
                .custom_roles
                .iter()
                .map(|role| (role.name.value.as_str(), &role.permissions))
                .collect(),
        };
        graph.add_accounts();
        graph.add_workspaces();
        for resource in &setup.resources {
            let target = Target::named_by(&resource.kind, &resource.name);
            graph
                .grants_in(&target, &resource.bindings)
                .into_iter()
                .for_each(|grant| graph.add(grant));
        }
        for gap in &setup.unknown_parts {
            if let PartKind::Bindings { account, binding: Some(binding) } = &gap.kind {
                let target = account.as_ref().map_or(Target::account("(unknown)"), |email| {
                    Target::named_by(Target::ACCOUNT, email)
                });
                for grant in graph.grants_in(&target, std::slice::from_ref(binding)) {
                    graph.add(Grant { gap: Some(gap.unknown.clone()), ..grant });
                }
            }
        }
        graph
    }

    fn add_accounts(&mut self) {
        let mut inherited = HashMap::new();
        for project in &self.setup.projects {
            let grants =
                self.grants_in(&Target::new("project", &project.id.value), &project.bindings);
            grants.into_iter().for_each(|grant| self.add(grant));
            let mut passed_on = self.grants_in(&Target::account(""), &project.bindings);
            passed_on.retain(Grant::impersonates);
            for name in std::iter::once(&project.id).chain(&project.number) {
                inherited.insert(name.value.as_str(), passed_on.clone());
            }
        }
        for account in &self.setup.service_accounts {
            let (target, disabled) =
                (Target::account(&account.email.value), account.disabled.as_ref());
            for grant in self.grants_in(&target, &account.bindings) {
                self.add(Grant { disabled, ..grant });
            }
            let project =
                AccountEmail::parse(&account.email.value).and_then(|email| email.project());
            for grant in project.and_then(|id| inherited.get(id.as_str())).into_iter().flatten() {
                self.add(Grant {
                    target: target.clone(),
                    disabled,
                    is_inherited: true,
                    ..grant.clone()
                });
            }
        }
    }

    fn add_workspaces(&mut self) {
        let all = &self.setup.terraform_workspaces;
        let accounts = self.setup.service_accounts.iter();
        let switches: HashMap<_, _> =
            accounts.map(|a| (&a.email.value, a.disabled.as_ref())).collect();
        for workspace in all {
            for (phase, account) in [("plan", &workspace.plan), ("apply", &workspace.apply)] {
                let Some(account) = account else { continue };
                self.add(Grant {
                    target: Target::account(&account.value),
                    grantee: Grantee::Workspace { name: &workspace.name.value, phase, all },
                    span: &workspace.name.span,
                    binding: None,
                    permissions: [Permission::GetAccessToken].into_iter().collect(),
                    custom_role: None,
                    disabled: switches.get(&account.value).copied().flatten(),
                    is_inherited: false,
                    gap: None,
                });
            }
        }
    }

    fn grants_in(&self, target: &Target, bindings: &'a [Binding]) -> Vec<Grant<'a>> {
        let of_binding = |binding: &'a Binding| {
            let role = binding.role.known().filter(|_| target.is_account());
            let permissions: Permissions =
                role.and_then(|role| self.policy.roles().permissions(role)).unwrap_or_default();
            let custom_role =
                binding.role.known().and_then(|role| self.custom_roles.get(role.as_str()).copied());
            binding.members.iter().filter_map(move |member: &'a Setting<String>| {
                Some(Grant {
                    target: target.clone(),
                    grantee: Grantee::of(member)?,
                    span: &member.span,
                    binding: Some(binding),
                    permissions,
                    custom_role,
                    disabled: None,
                    is_inherited: false,
                    gap: None,
                })
            })
        };
        bindings.iter().flat_map(of_binding).collect()
    }

    fn add(&mut self, grant: Grant<'a>) {
        let position = self.grants.len();
        if let Some(pool) = self.pool_of(&grant).cloned() {
            self.by_pool.entry(pool).or_default().push(position);
        }
        if let (Grantee::Account(email), true) = (&grant.grantee, grant.impersonates()) {
            self.by_account.entry(email.clone()).or_default().push(position);
        }
        self.unknown_members
            .extend(matches!(grant.grantee, Grantee::Unknown(_)).then_some(position));
        self.by_target.entry(grant.target.clone()).or_default().push(position);
        self.grants.push(grant);
    }

    pub(crate) fn pool_of<'g>(&'g self, grant: &'g Grant<'_>) -> Option<&'g PoolName> {
        match &grant.grantee {
            Grantee::Federated(member) => Some(&member.pool),
            Grantee::Workspace { .. } => Some(self.policy.workspaces().provider().pool()),
            _ => None,
        }
    }

    pub(crate) fn entrances_of(&self, pool: &PoolName) -> &[Entrance<'a>] {
        let from = self.entrances.partition_point(|entrance| entrance.provider.pool() < pool);
        let to = self.entrances.partition_point(|entrance| entrance.provider.pool() <= pool);
        &self.entrances[from..to]
    }

    /// The positions of the grants to a pool's members.
    pub(crate) fn grants_of(&self, pool: &PoolName) -> &[usize] {
        self.by_pool.get(pool).map_or(&[], Vec::as_slice)
    }

    /// Each target, with the positions of the grants on it.
    pub(crate) fn targets(&self) -> impl Iterator<Item = (&Target, &[usize])> {
        self.by_target.iter().map(|(target, grants)| (target, grants.as_slice()))
    }

    pub(crate) fn positions_on(&self, target: &Target) -> &[usize] {
        self.by_target.get(target).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn grants_on(&self, target: &Target) -> impl Iterator<Item = &Grant<'a>> {
        self.positions_on(target).iter().map(|&position| &self.grants[position])
    }

    /// The subjects that a pool's members select, which show what form of `sub` is expected.
    pub(crate) fn selected_subjects(&self, pool: &PoolName) -> Vec<&str> {
        let subjects =
            self.grants_of(pool).iter().filter_map(|&at| match &self.grants[at].grantee {
                Grantee::Federated(member) if !matches!(member.selector, Selector::WholePool) => {
                    Some(self.grants[at].value()).filter(|value| value.contains(':'))
                }
                _ => None,
            });
        subjects.collect()
    }

    /// The chains of grants that whoever acts as `account` can go on to use, shortest first.
    pub(crate) fn onward(&self, account: &Target) -> Vec<Vec<&Grant<'a>>> {
        let mut found = Vec::new();
        let (mut seen, mut told) = (BTreeSet::from([account]), BTreeSet::new());
        let mut pending = VecDeque::from([(account, Vec::new())]);
        while let Some((holder, chain)) = pending.pop_front() {
            for &position in self.by_account.get(&*holder.name).into_iter().flatten() {
                let link = &self.grants[position];
                let role = link.binding.and_then(|binding| binding.role.known());
                if link.target == *account || link.is_off() || !told.insert((&link.target, role)) {
                    continue;
                }
                let chain = [&chain[..], &[link]].concat();
                if link.yields_access_token() && seen.insert(&link.target) {
                    pending.push_back((&link.target, chain.clone()));
                }
                found.push(chain);
            }
        }
        found
    }

    /// Whether a pool may well exist, in a project of which no input declares the pools.
    pub(crate) fn is_elsewhere(&self, pool: &PoolName) -> bool {
        self.entrances_of(pool).is_empty()
            && self.pools.iter().all(|own| own.project() != pool.project())
    }

    /// Why it is not known whether a role on an account can create tokens.
    pub(crate) fn unknown_role(&self, grant: &Grant<'_>) -> Option<UnknownAnswer> {
        match grant.binding.filter(|_| grant.target.is_account())?.role.get() {
            Err(unknown) => Some(unknown.into()),
            Ok(role) => self.policy.roles().permissions(role).is_none().then(|| {
                UnknownAnswer::beyond(
                    format!("no input says what `{role}` holds"),
                    "add the input that declares the role",
                )
            }),
        }
    }

    /// The grants to a pool's members, and those whose member is unknown and may be one.
    pub(crate) fn grants_that_may_be_of(&self, pool: &PoolName) -> Vec<&Grant<'a>> {
        let unknown =
            self.unknown_members.iter().filter(|&&at| self.grants[at].grantee.may_be_in(pool));
        self.grants_of(pool).iter().chain(unknown).map(|&at| &self.grants[at]).collect()
    }

    /// Whether the real engine gives the holder of `token` this right, at the time `at`.
    pub(crate) fn allows(
        &self,
        entrance: &Entrance<'_>,
        token: &Token,
        (target, right): (&Target, &Right),
        at: Time,
    ) -> bool {
        let Some(Ok(identity)) = entrance.trace(token, at).map(|trace| trace.verdict()) else {
            return false;
        };
        let is_open = match entrance.declared {
            Some(_) => self.policy.provider(&entrance.provider.name().audience()).is_ok(),
            None => (self.policy.workspaces().account_for(&identity))
                .is_ok_and(|account| account.as_str() == &*target.name),
        };
        is_open
            && match (right.permission(), right) {
                (Some(permission), _) => {
                    let access = Access { account: &target.name, permission, delegates: &[] };
                    self.policy.authorize(&identity, access, at).is_ok()
                }
                (None, right) => self.grants_on(target).any(|grant| {
                    let bindings = grant.binding.map_or(&[][..], std::slice::from_ref);
                    grant.rights().contains(right)
                        && !direct_grants(bindings, &identity, at).is_empty()
                }),
            }
    }
}
