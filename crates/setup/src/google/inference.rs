//! Works out the project ids and numbers that the inputs leave open.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use federant_core::names::{AccountEmail, POOLS, PoolName, is_number};
use federant_core::setup::Basis;
use federant_core::source::Span;
use federant_core::symbols::possible_marks;
use federant_core::{Diagnostic, Setup};
use indexmap::IndexSet;

use super::declared::{Declared, Resource, Sort};
use super::names::number_symbol;
use super::{Names, fitting};
use crate::Options;
use crate::value::Value;

/// What the inputs say about projects.
#[derive(Default)]
pub(crate) struct Evidence {
    /// Each pool's project and id.
    pools: Vec<(Value, Value)>,
    /// Each declared account's project, and the part of its email before the `@`.
    accounts: Vec<(Value, Value)>,
    emails: Vec<Value>,
    /// The attributes of each provider.
    providers: Vec<Value>,
    roles: Vec<Value>,
    /// The strings that name a pool and have holes: members and audiences.
    open_references: Vec<Value>,
    /// The numbers that a stand-in could be mistaken for.
    marks: Vec<String>,
    /// Each project and its number, where an input gives both.
    numbers: Vec<(Value, String)>,
    /// The pools that members and audiences name.
    references: IndexSet<PoolName>,
    /// The projects of one input, and the id that `--project` gives it.
    defaults: Vec<(Vec<Value>, String)>,
    unique_ids: Vec<(String, String)>,
    /// The stretch of `pools` that one root declares, and the strings in which it names a pool.
    by_root: Vec<(Range<usize>, Vec<Value>)>,
}

impl Evidence {
    pub(crate) fn add(&mut self, declared: &Declared, default_project: Option<&str>) {
        let (first_pool, mut naming) = (self.pools.len(), Vec::new());
        for resource in &declared.resources {
            self.add_texts(&resource.attributes, &mut naming);
            self.add_resource(resource);
        }
        self.by_root.push((first_pool..self.pools.len(), naming));
        let projects = declared.resources.iter().filter_map(Resource::project).cloned().collect();
        self.defaults.push((projects, default_project.unwrap_or_default().to_owned()));
    }

    fn add_texts(&mut self, value: &Value, naming: &mut Vec<Value>) {
        if let Some(entries) = value.shape().and_then(|_| value.entries()) {
            return entries.iter().for_each(|entry| self.add_texts(&entry.value, naming));
        }
        value.each_text(&mut |text| {
            self.marks.extend(possible_marks(text).map(|(_, mark)| mark.to_owned()));
        });
        let names_pool = |piece: &Value| piece.as_str().is_some_and(|text| text.contains(POOLS));
        naming.extend(value.pieces().iter().any(names_pool).then(|| value.clone()));
        match value.as_str() {
            Some(text) => self.references.extend(pool_in(text)),
            None if value.pieces().iter().any(names_pool) => {
                self.open_references.push(value.clone())
            }
            None => {}
        }
    }

    fn add_resource(&mut self, resource: &Resource) {
        let text = |name| Some(resource.get(name)?.to_text()?.into_owned());
        let own = |name| resource.get(name).cloned();
        match resource.sort {
            Sort::Provider => self.providers.push(resource.attributes.clone()),
            Sort::Account => self.emails.extend(own("email")),
            Sort::Role => self.roles.extend(own("name")),
            _ => {}
        }
        let Some(project) = resource.project().cloned() else { return };
        if matches!(resource.sort, Sort::Pool | Sort::Provider | Sort::Number) {
            let in_name = || Some(pool_in(&text("name")?)?.project().to_owned());
            self.numbers.extend(text("number").or_else(in_name).map(|n| (project.clone(), n)));
        }
        match resource.sort {
            Sort::Pool | Sort::Provider => {
                self.pools.extend(own("workload_identity_pool_id").map(|id| (project, id)))
            }
            Sort::Account => {
                self.unique_ids.extend(text("unique_id").zip(text("email")));
                self.accounts.extend(own("account_id").map(|id| (project, id)));
            }
            _ => {}
        }
    }

    pub(crate) fn add_setup(&mut self, setup: &Setup) {
        for project in &setup.projects {
            let id = Value::text(project.id.value.as_str(), &project.id.span);
            self.numbers
                .extend(project.number.iter().map(|number| (id.clone(), number.value.clone())));
            self.pools.extend(
                project
                    .pools
                    .iter()
                    .map(|pool| (id.clone(), Value::text(pool.id.value.as_str(), &pool.id.span))),
            );
        }
        let bindings = setup.service_accounts.iter().flat_map(|account| &account.bindings);
        let members = bindings.flat_map(|binding| &binding.members);
        self.references.extend(members.filter_map(|member| pool_in(member.known()?)));
    }
}

/// The first pool that `text` names by a project number.
fn pool_in(text: &str) -> Option<PoolName> {
    let before = text.get(..text.find(POOLS)?)?;
    let (pool, _) = PoolName::split_from(text.get(before.rfind("projects/")?..)?)?;
    is_number(pool.project()).then_some(pool)
}

impl Names {
    pub(crate) fn new(options: &Options) -> Self {
        let mut names = Self::default();
        names.stand_ins.is_off = options.real_values_only;
        for (id, number) in &options.project_numbers {
            names.assign(id, number, None);
        }
        names
    }

    /// Takes what is certain. The guesses come after, in [`guess`](Self::guess).
    pub(crate) fn learn(
        &mut self,
        evidence: &Evidence,
        options: &Options,
    ) -> Result<(), Diagnostic> {
        self.emails_by_unique_id.extend(evidence.unique_ids.iter().cloned());
        self.pool_ids = evidence.pools.iter().map(|(_, id)| id.clone()).collect();
        (self.emails, self.roles) = (evidence.emails.clone(), evidence.roles.clone());
        self.name_projects(evidence, options);
        for (project, number) in &evidence.numbers {
            let owner = self.projects.get(number);
            if project.as_unknown().is_some() || owner.is_some_and(|id| self.lacks_number(id)) {
                continue;
            }
            let id = self.id_of(project);
            match self.numbers.get(&id) {
                Some((other, None)) if other != number => {
                    return Err(conflict(&project.span, &id, number, other));
                }
                _ if is_number(&id) => {}
                _ => self.assign(&id, number, None),
            }
        }
        self.stand_ins.avoid(evidence.marks.iter().cloned());
        let references = evidence.open_references.iter();
        self.number_symbols.extend(references.filter_map(number_symbol).map(|it| it.identity));
        fitting::fit(&mut self.stand_ins, &evidence.providers, &evidence.open_references);
        for (project, pool) in &evidence.pools {
            let (id, pool) = (self.id_of(project), self.name(pool));
            let Some(pool) = pool.to_text() else { continue };
            let projects = self.pools.entry(pool.into_owned()).or_default();
            if !projects.contains(&id) {
                projects.push(id);
            }
        }
        for (project, name) in self.own_pools(evidence) {
            self.number_owners.extend(number_symbol(name).map(|symbol| (symbol.identity, project)));
        }
        Ok(())
    }

    /// Gives ids to the unnamed projects that an option or a request plainly refers to.
    fn name_projects(&mut self, evidence: &Evidence, options: &Options) {
        let mut named = HashSet::new();
        for (projects, default) in &evidence.defaults {
            let ids: BTreeSet<_> = projects.iter().map(|project| self.id_of(project)).collect();
            if !default.is_empty() {
                self.rename_only(ids.iter().cloned(), default, Basis::Option);
            }
            named.extend(ids);
        }
        self.take_from_requests(evidence, options);
        let accounts = evidence.accounts.iter();
        let accounts: Vec<_> = accounts
            .map(|(project, id)| (self.id_of(project), self.stand_ins.sketch(id)))
            .collect();
        for email in options.mentioned.iter().filter_map(|text| AccountEmail::parse(text)) {
            let (Some(id), Some((name, _))) = (email.project(), email.as_str().split_once('@'))
            else {
                continue;
            };
            let owners = || {
                accounts
                    .iter()
                    .filter(|(_, own)| own.as_deref() == Some(name))
                    .map(|(owner, _)| owner.clone())
            };
            if !owners().any(|owner| owner == id) {
                self.rename_only(owners(), &id, Basis::Request);
            }
        }
        named.extend(self.unnamed.values().map(|unnamed| unnamed.id.clone()));
        let mut strangers = options.project_numbers.iter().filter(|(id, _)| !named.contains(id));
        if let (Some((id, _)), None) = (strangers.next(), strangers.next()) {
            let with_pools: Vec<_> =
                evidence.pools.iter().map(|(project, _)| self.id_of(project)).collect();
            self.rename_only(with_pools, id, Basis::Option);
        }
    }

    fn take_from_requests(&mut self, evidence: &Evidence, options: &Options) {
        let providers = evidence.providers.iter();
        let providers = providers.filter_map(|it| it.field("workload_identity_pool_provider_id"));
        let providers: Vec<_> = providers.cloned().collect();
        let accounts: Vec<_> = evidence.accounts.iter().map(|(_, id)| id.clone()).collect();
        for name in &options.mentioned {
            self.take_from_request(name, &providers, &accounts);
        }
    }

    /// Renames the unnamed project among `candidates`, if there is exactly one.
    fn rename_only(
        &mut self,
        candidates: impl IntoIterator<Item = String>,
        id: &str,
        basis: Basis,
    ) {
        let candidates: HashSet<_> = candidates.into_iter().collect();
        let mut open = (self.unnamed.values_mut())
            .filter(|unnamed| unnamed.basis == Basis::StandIn && candidates.contains(&unnamed.id));
        if let (Some(only), None) = (open.next(), open.next()) {
            self.is_stale |= self.numbers.contains_key(&only.id);
            (only.id, only.basis) = (id.to_owned(), basis);
        }
    }

    /// Gives numbers to the projects with pools that still lack one.
    pub(crate) fn guess(&mut self, evidence: &Evidence, options: &Options) {
        let requested: Vec<_> = options.mentioned.iter().filter_map(|text| pool_in(text)).collect();
        for pool in &requested {
            if let Some(id) = self.only_home(pool) {
                self.assign(&id, pool.project(), Some(Basis::Request));
            }
        }

        let own = self.own_pools(evidence);
        let open = evidence.open_references.iter().filter(|it| number_symbol(it).is_none());
        let open: Vec<_> = open.filter_map(|it| pool_in(&self.stand_ins.sketch(it)?)).collect();
        let homes = (evidence.references.iter().chain(&open))
            .filter_map(|pool| Some((self.only_home(pool)?, pool.project())));
        let own: Vec<_> = own
            .into_iter()
            .filter_map(|(project, name)| {
                let pool = pool_in(
                    &self.stand_ins.sketch(name).filter(|_| number_symbol(name).is_none())?,
                )?;
                let is_open = self.lacks_number(&project) && !self.pinned.contains(&project);
                (is_open && !self.projects.contains_key(pool.project())).then_some((project, pool))
            })
            .collect();
        let homes: BTreeSet<_> =
            homes.chain(own.iter().map(|(id, pool)| (id.clone(), pool.project()))).collect();
        for (id, number) in &homes {
            let rivals = homes.iter().filter(|(other, its)| other == id || its == number);
            if rivals.take(2).count() == 1 {
                self.assign(id, number, Some(Basis::Inputs));
            }
        }

        // A request for a pool that is declared nowhere is most likely a mistake in the pool's id.
        let open: BTreeSet<_> =
            self.pools.values().flatten().filter(|id| self.lacks_number(id)).cloned().collect();
        let unplaced = requested.iter().find(|pool| {
            !self.projects.contains_key(pool.project()) && !evidence.references.contains(*pool)
        });
        if let (Some(pool), Some(id), 1) = (unplaced, open.first(), open.len()) {
            self.assign(id, pool.project(), Some(Basis::Request));
        }
    }

    /// The strings in which a root names a pool that it declares, each with that pool's project.
    /// Environments often have pools of the same id, and each means its own.
    fn own_pools<'e>(&mut self, evidence: &'e Evidence) -> Vec<(String, &'e Value)> {
        let mut own = Vec::new();
        for (pools, naming) in evidence.by_root.iter().filter(|_| evidence.by_root.len() > 1) {
            let mut projects = HashMap::<_, BTreeSet<_>>::new();
            for (project, id) in evidence.pools.get(pools.clone()).unwrap_or_default() {
                projects.entry(self.stand_ins.sketch(id)).or_default().insert(self.id_of(project));
            }
            for name in naming {
                let rest = self.stand_ins.sketch(&name.after(POOLS)).unwrap_or_default();
                let homes = projects.get(&rest.split('/').next().map(str::to_owned));
                own.extend(
                    homes
                        .filter(|it| it.len() == 1)
                        .and_then(BTreeSet::first)
                        .map(|it| (it.clone(), name)),
                );
            }
        }
        own
    }

    /// The one project that lacks a number and has a pool of this id, if the number is nobody's.
    fn only_home(&self, pool: &PoolName) -> Option<String> {
        let owners = self.pools.get(pool.id())?;
        let is_taken = self.projects.contains_key(pool.project())
            || owners.iter().any(|id| id == pool.project());
        let mut open = owners
            .iter()
            .filter(|id| !is_taken && self.lacks_number(id) && !self.pinned.contains(*id));
        open.next().filter(|_| open.next().is_none()).cloned()
    }

    /// Takes over the numbers that are certain in the set-up that this one is compared with.
    pub(crate) fn share_facts(&mut self, other: &Self) {
        self.stand_ins.share(&other.stand_ins);
        for (id, (number, _)) in other.numbers.iter().filter(|(_, (_, basis))| basis.is_none()) {
            if self.lacks_number(id) {
                self.assign(id, number, Some(Basis::Counterpart));
            }
        }
    }

    /// Takes over the guesses of the older set-up, and makes none of its own for the same projects.
    /// Otherwise a change that binds a like-named pool of a stranger's project would look harmless.
    pub(crate) fn follow(&mut self, older: &mut Self) {
        self.stand_ins.share(&older.stand_ins);
        if !older.pools.is_empty() {
            self.number_symbols.retain(|symbol| older.number_symbols.contains(symbol));
        }
        let with_pools: BTreeSet<_> = older.pools.values().flatten().cloned().collect();
        for id in with_pools {
            let number = older.number(&id);
            if !self.lacks_number(&id) {
                continue;
            }
            if older.lacks_number(&id) {
                self.pinned.insert(id);
            } else {
                self.assign(&id, &number, Some(Basis::Counterpart));
            }
        }
    }
}

fn conflict(span: &Span, id: &str, number: &str, other: &str) -> Diagnostic {
    let message = format!(
        "the project `{id}` has the number {number} here, but {other} in another input or option"
    );
    Diagnostic::error(span, message)
}
