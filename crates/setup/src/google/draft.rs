//! One set-up, put together from all the inputs.

use std::collections::{HashMap, HashSet};

use federant_core::setup::{
    Assumption, Binding, CustomRole, Labels, PartKind, Pool, Project, Provider, ServiceAccount,
    Setting, Unknown, UnknownPart,
};
use federant_core::source::{Located, Span};
use federant_core::{Diagnostic, Setup};
use indexmap::IndexMap;

use super::Names;
use super::declared::Declared;
use super::overwrites::Overwrites;
use crate::write;

pub(crate) struct Draft {
    pub(super) names: Names,
    /// Holds the parts that need no merging.
    pub(super) setup: Setup,
    projects: IndexMap<String, DraftProject>,
    accounts: IndexMap<String, (ServiceAccount, IsDeclared)>,
    /// The accounts whose emails are unknown, by project.
    pub(super) unnamed_accounts: IndexMap<String, Vec<Setting<String>>>,
    roles: IndexMap<String, CustomRole>,
    /// By full name, where the certain bindings of each resource are in the set-up.
    pub(super) resource_positions: HashMap<String, usize>,
    /// The emails of groups, by their `groups/ID`.
    pub(super) group_emails: HashMap<String, Setting<String>>,
    pub(super) overwrites: Overwrites,
    pub(super) problems: Vec<Diagnostic>,
}

/// Whether an input declares it, and does not just refer to it.
type IsDeclared = bool;

struct DraftProject {
    id: Located<String>,
    number: Option<Span>,
    pools: IndexMap<String, DraftPool>,
    bindings: Vec<Binding>,
}

struct DraftPool {
    pool: Pool,
    is_declared: IsDeclared,
    providers: IndexMap<String, Provider>,
}

impl Draft {
    pub(crate) fn new(names: Names) -> Self {
        Self {
            names,
            setup: Setup::default(),
            projects: IndexMap::new(),
            accounts: IndexMap::new(),
            unnamed_accounts: IndexMap::new(),
            roles: IndexMap::new(),
            group_emails: HashMap::new(),
            resource_positions: HashMap::new(),
            overwrites: Overwrites::default(),
            problems: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, declared: Declared) {
        super::sensitive::trace(&declared, &mut self.setup.sensitive);
        for resource in &declared.resources {
            self.resource(resource);
        }
        self.add_pipelines(&declared.resources);
        self.setup.unknown_parts.extend(declared.unknown_parts);
        self.setup.uninterpreted.extend(declared.uninterpreted);
        self.setup.listings.extend(declared.listings);
        self.setup.assumptions.extend(declared.assumptions);
    }

    pub(crate) fn add_setup(&mut self, setup: Setup) {
        for Project { id, number, pools, bindings } in setup.projects {
            let project = self.project(&id);
            project.number = number.map(|number| number.span);
            project.bindings.extend(bindings);
            for mut pool in pools {
                let (pool_id, providers) = (pool.id.clone(), std::mem::take(&mut pool.providers));
                self.add_pool(&id, pool);
                providers
                    .into_iter()
                    .for_each(|provider| self.add_provider(&id, &pool_id, provider));
            }
        }
        setup.service_accounts.into_iter().for_each(|account| self.add_account(account));
        setup.custom_roles.into_iter().for_each(|role| self.add_role(role));
        self.setup.terraform_workspaces.extend(setup.terraform_workspaces);
        self.setup.resources.extend(setup.resources);
        self.setup.placements.extend(setup.placements);
        self.setup.group_memberships.extend(setup.group_memberships);
        self.setup.deny_rules.extend(setup.deny_rules);
        self.setup.listings.extend(setup.listings);
        self.setup.sensitive.values.extend(setup.sensitive.values);
    }

    fn project(&mut self, id: &Located<String>) -> &mut DraftProject {
        self.projects.entry(id.value.clone()).or_insert_with(|| DraftProject {
            id: id.clone(),
            number: None,
            pools: IndexMap::new(),
            bindings: Vec::new(),
        })
    }

    pub(super) fn project_bindings(&mut self, id: &Located<String>) -> &mut Vec<Binding> {
        &mut self.project(id).bindings
    }

    fn pool(&mut self, project: &Located<String>, id: &Located<String>) -> &mut DraftPool {
        self.project(project).pools.entry(id.value.clone()).or_insert_with(|| DraftPool {
            pool: Pool {
                id: id.clone(),
                labels: Labels::default(),
                disabled: None,
                providers: Vec::new(),
            },
            is_declared: false,
            providers: IndexMap::new(),
        })
    }

    pub(super) fn add_pool(&mut self, project: &Located<String>, pool: Pool) {
        let draft = self.pool(project, &pool.id);
        if std::mem::replace(&mut draft.is_declared, true) {
            reconcile(&mut draft.pool.disabled, pool.disabled, "pool", &pool.id);
        } else {
            draft.pool = pool;
        }
    }

    pub(super) fn add_provider(
        &mut self,
        project: &Located<String>,
        pool: &Located<String>,
        provider: Provider,
    ) {
        let providers = &mut self.pool(project, pool).providers;
        match providers.get_mut(&provider.id.value) {
            None => drop(providers.insert(provider.id.value.clone(), provider)),
            Some(first) if write::same_provider(first, &provider) => {}
            Some(first) => {
                first.disabled = Some(disputed("provider", &provider.id));
                first.kind = disputed("provider", &provider.id);
            }
        }
    }

    pub(super) fn account(&mut self, email: &Located<String>) -> &mut ServiceAccount {
        &mut self.draft_account(email).0
    }

    fn draft_account(&mut self, email: &Located<String>) -> &mut (ServiceAccount, IsDeclared) {
        self.accounts.entry(email.value.clone()).or_insert_with(|| {
            let (email, labels) = (email.clone(), Labels::default());
            (
                ServiceAccount {
                    email,
                    unique_id: None,
                    labels,
                    disabled: None,
                    bindings: Vec::new(),
                },
                false,
            )
        })
    }

    pub(super) fn add_account(&mut self, mut account: ServiceAccount) {
        let (draft, is_declared) = self.draft_account(&account.email);
        draft.bindings.append(&mut account.bindings);
        if std::mem::replace(is_declared, true) {
            draft.unique_id = draft.unique_id.take().or(account.unique_id);
            reconcile(&mut draft.disabled, account.disabled, "account", &account.email);
        } else {
            *draft = ServiceAccount { bindings: std::mem::take(&mut draft.bindings), ..account };
        }
    }

    pub(super) fn add_role(&mut self, role: CustomRole) {
        let held = |role: &CustomRole| {
            role.permissions.known().map(|all| all.iter().cloned().collect::<HashSet<_>>())
        };
        match self.roles.get_mut(&role.name.value) {
            None => drop(self.roles.insert(role.name.value.clone(), role)),
            Some(first) if held(first) == held(&role) => {}
            Some(first) => first.permissions = disputed("role", &role.name),
        }
    }

    /// An account of unknown name cannot be listed, but its project's bindings hold for it.
    fn hide_unnamed_accounts(&mut self) {
        for (project, emails) in &self.unnamed_accounts {
            let bindings = self.projects.get(project).into_iter().flat_map(|it| &it.bindings);
            let Some(email) = emails.first() else { continue };
            let Err(maybe_absent) = email.get() else { continue };
            for binding in bindings.filter(|binding| binding.may_create_tokens()) {
                // One unknown part stands for them all, so it names an account only if there is just one.
                let account = (emails.len() == 1).then(|| email.clone());
                let kind = PartKind::Bindings { account, binding: Some(Box::new(binding.clone())) };
                self.setup.unknown_parts.push(UnknownPart { kind, unknown: maybe_absent.clone() });
            }
        }
    }

    pub(crate) fn finish(mut self) -> Result<Setup, Vec<Diagnostic>> {
        if !self.problems.is_empty() {
            let mut seen = HashSet::new();
            self.problems.retain(|problem| seen.insert(problem.to_string()));
            return Err(self.problems);
        }
        self.hide_unnamed_accounts();
        self.name_groups();
        for id in self.names.used_numbers() {
            self.project(&id);
        }
        let mut setup = self.setup;
        self.names.add_to(&mut setup);
        for DraftProject { id, number: written, pools, bindings } in self.projects.into_values() {
            let number = self.names.settle(&id.value, !pools.is_empty());
            if let Some((number, Some(basis))) = number.clone() {
                let project = id.value.clone();
                setup.assumptions.push(id.span.holding(Assumption::Number {
                    project,
                    number,
                    basis,
                }));
            }
            let pools = pools.into_values().map(|DraftPool { pool, is_declared, providers }| {
                if !is_declared {
                    setup.assumptions.push(pool.id.span.holding(Assumption::Other(format!(
                        "no input declares the pool `{}`, so it is taken to be enabled and to have no \
                         other providers; pass the input that declares it too",
                        pool.id.value
                    ))));
                }
                Pool { providers: providers.into_values().collect(), ..pool }
            });
            let pools = pools.collect();
            let number =
                number.map(|(number, _)| written.as_ref().unwrap_or(&id.span).holding(number));
            setup.projects.push(Project { id, number, pools, bindings });
        }
        setup.overwrites = self.overwrites.conflicts();
        let mut seen = HashSet::new();
        setup.assumptions.retain(|assumption| seen.insert(assumption.value.to_string()));
        let undeclared = self.accounts.iter().filter(|(_, (_, is_declared))| !is_declared);
        setup.accounts_from_elsewhere = undeclared.map(|(email, _)| email.clone()).collect();
        setup.service_accounts = self.accounts.into_values().map(|(account, _)| account).collect();
        setup.custom_roles = self.roles.into_values().collect();
        if !setup.symbols.is_empty() {
            let names = shown_names(&setup);
            setup.symbols.tell_apart(names);
        }
        Ok(setup)
    }
}

/// The accounts and providers, as answers name them.
fn shown_names(setup: &Setup) -> Vec<String> {
    let mut names = Vec::from_iter(setup.service_accounts.iter().map(|it| it.email.value.clone()));
    for Pool { id, providers, .. } in setup.projects.iter().flat_map(|project| &project.pools) {
        names.extend(providers.iter().map(|it| format!("{}/{}", id.value, it.id.value)));
    }
    names
}

/// Takes a second declaration's word on whether something is disabled.
fn reconcile(
    first: &mut Option<Setting<bool>>,
    second: Option<Setting<bool>>,
    what: &str,
    name: &Located<String>,
) {
    let value =
        |setting: &Option<Setting<bool>>| setting.as_ref().map_or(Ok(false), |s| s.value.clone());
    if value(first) != value(&second) {
        *first = Some(disputed(what, name));
    }
}

fn disputed<T>(what: &str, name: &Located<String>) -> Setting<T> {
    let cause = format!("the {what} `{}` is declared twice, in different ways", name.value);
    Setting { value: Err(Unknown::new(cause, "keep one of the two")), span: name.span.clone() }
}
