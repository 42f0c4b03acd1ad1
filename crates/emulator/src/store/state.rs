//! All that the admin API can change: a set-up, and notes of what a set-up cannot say.

use std::collections::{BTreeMap, BTreeSet};

use aws_lc_rs::digest::{SHA256, digest};
use chrono::{TimeDelta, Utc};
use federant_core::member::Member;
use federant_core::names::{AccountEmail, PoolName, is_number};
use federant_core::setup::{Binding, Labels, Pool, Project, ServiceAccount, Setting, Workspace};
use federant_core::source::{Source, Span};
use federant_core::{Setup, Time};
use federant_setup::config;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::buckets::StoredBucket;

/// How long Google lets a deleted resource be restored.
const GRACE: TimeDelta = TimeDelta::days(30);

#[derive(Clone, Default)]
pub(crate) struct State {
    /// What is not deleted.
    pub(crate) setup: Setup,
    pub(crate) notes: Notes,
    /// From `SA_MAPPING_CONFIG`. As at the broker, they are read at each start and never saved.
    pub(crate) mapped_workspaces: Vec<Workspace>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
    /// The fingerprint of the set-up that the emulator began with.
    pub(super) origin: String,
    /// By id, also for projects that have nothing in them.
    pub(crate) project_numbers: BTreeMap<String, String>,
    /// Pools and providers by name, and accounts by unique id.
    pub(crate) deleted: BTreeMap<String, Deleted>,
    /// How often the policy of each project or account has been set.
    pub(crate) policy_revisions: BTreeMap<String, u64>,
    /// Fields that have no part in decisions, but that clients expect to read back.
    pub(crate) echoed: BTreeMap<String, Map<String, Value>>,
    /// By project id.
    pub(crate) enabled_services: BTreeMap<String, BTreeSet<String>>,
    pub(crate) buckets: BTreeMap<String, StoredBucket>,
}

impl Notes {
    /// Whether a start from a set-up would lose something that a client has written.
    pub(super) fn hold_changes(&self) -> bool {
        !(self.deleted.is_empty()
            && self.echoed.is_empty()
            && self.enabled_services.is_empty()
            && self.buckets.is_empty())
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Deleted {
    pub(crate) expires: Time,
    /// A set-up that holds only the resource, so that the model needs no second format.
    setup: String,
}

impl Deleted {
    pub(crate) fn pool(pool: Pool) -> Self {
        let id = pool.id.span.holding("deleted".to_owned());
        let project = Project { id, number: None, pools: vec![pool], bindings: Vec::new() };
        Self::of(&Setup { projects: vec![project], ..Setup::default() })
    }

    pub(crate) fn account(account: ServiceAccount) -> Self {
        Self::of(&Setup { service_accounts: vec![account], ..Setup::default() })
    }

    fn of(setup: &Setup) -> Self {
        Self { expires: Utc::now() + GRACE, setup: super::render(setup) }
    }

    pub(crate) fn as_pool(&self) -> Option<Pool> {
        self.read().projects.pop()?.pools.pop()
    }

    pub(crate) fn as_account(&self) -> Option<ServiceAccount> {
        self.read().service_accounts.pop()
    }

    fn read(&self) -> Setup {
        config::read(&Source::new("a deleted resource", &self.setup)).0
    }
}

impl State {
    pub(super) fn new(mut setup: Setup, mut notes: Notes) -> Self {
        for account in &mut setup.service_accounts {
            let email = &account.email;
            account.unique_id.get_or_insert_with(|| email.span.holding(usual_id(&email.value)));
        }
        for Project { number, pools, .. } in &mut setup.projects {
            let Some(number) = number else { continue };
            pools.retain(|pool| {
                let name = PoolName::new(&number.value, &pool.id.value);
                let is_stub = pool.providers.is_empty() && is_on(pool.disabled.as_ref());
                if is_stub && notes.deleted.contains_key(name.as_str()) {
                    return false;
                }
                // What was written back into the file by hand is no longer deleted.
                notes.deleted.remove(name.as_str());
                for provider in &pool.providers {
                    notes.deleted.remove(name.provider(&provider.id.value).as_str());
                }
                true
            });
        }
        let mut state = Self { setup, notes, mapped_workspaces: Vec::new() };
        state.purge(Utc::now());
        state
    }

    /// Forgets what can no longer be restored, and the members that name it.
    fn purge(&mut self, now: Time) {
        for (name, _) in self.notes.deleted.clone().iter().filter(|(_, gone)| gone.expires <= now) {
            self.notes.echoed.remove(name);
            let inside = format!("{name}/");
            self.notes.deleted.retain(|other, _| other != name && !other.starts_with(&inside));
            for bindings in self.policies_mut() {
                bindings.retain_mut(|Binding { members, .. }| {
                    members.retain(|member| pool_of(member).is_none_or(|p| p.as_str() != name));
                    !members.is_empty()
                });
            }
        }
    }

    /// The set-up that decides. A member may outlive its pool, which a set-up does not allow, so
    /// such a pool stays in it as a stub that is disabled.
    pub(super) fn published(&self) -> Setup {
        let mut setup = self.setup.clone();
        let named: BTreeSet<PoolName> = self
            .all_bindings()
            .flat_map(|binding| binding.members.iter().filter_map(pool_of))
            .filter(|pool| self.notes.deleted.contains_key(pool.as_str()))
            .collect();
        for project in &mut setup.projects {
            let (number, span) = (project.number.as_ref().map(|n| &*n.value), &project.id.span);
            let stubs =
                named.iter().filter(|pool| Some(pool.project()) == number).map(|pool| Pool {
                    id: span.holding(pool.id().to_owned()),
                    labels: Labels {
                        display_name: None,
                        description: Some(
                            span.holding("Deleted, but members still name it".into()),
                        ),
                    },
                    disabled: Some(span.holding(true).into()),
                    providers: Vec::new(),
                });
            project.pools.extend(stubs);
        }
        setup
    }

    pub(crate) fn project(&self, id: &str) -> Option<&Project> {
        self.setup.projects.iter().find(|project| project.id.value == id)
    }

    /// Puts the project into the set-up if it is not there yet.
    pub(crate) fn project_mut(&mut self, id: &str, origin: &Span) -> &mut Project {
        let number = origin.holding(self.project_number(id));
        let projects = &mut self.setup.projects;
        let place = projects.iter().position(|project| project.id.value == id);
        let mut project = match place {
            Some(place) => projects.remove(place),
            None => {
                let id = origin.holding(id.to_owned());
                Project { id, number: None, pools: Vec::new(), bindings: Vec::new() }
            }
        };
        project.number.get_or_insert(number);
        projects.insert_mut(place.unwrap_or(projects.len()), project)
    }

    pub(crate) fn project_number(&self, id: &str) -> String {
        let written = self.project(id).and_then(|project| Some(&project.number.as_ref()?.value));
        let given = written.or(self.notes.project_numbers.get(id));
        given.cloned().or_else(|| federant_setup::stand_in_numbers(id).next()).unwrap_or_default()
    }

    /// Every project that has been used in any way.
    pub(crate) fn project_ids(&self) -> BTreeSet<String> {
        let Setup { projects, service_accounts, .. } = &self.setup;
        let of_accounts = (service_accounts.iter())
            .filter_map(|account| AccountEmail::parse(&account.email.value)?.project())
            .filter(|project| !is_number(project));
        (projects.iter().map(|project| project.id.value.clone()))
            .chain(self.notes.project_numbers.keys().cloned())
            .chain(of_accounts)
            .collect()
    }

    pub(crate) fn project_with_number(&self, number: &str) -> Option<String> {
        self.project_ids().into_iter().find(|id| self.project_number(id) == number)
    }

    pub(crate) fn pool(&self, name: &PoolName) -> Option<&Pool> {
        let project = self.setup.projects.iter().find(|project| has_number(project, name))?;
        project.pools.iter().find(|pool| pool.id.value == name.id())
    }

    pub(crate) fn pool_mut(&mut self, name: &PoolName) -> Option<&mut Pool> {
        let project = self.setup.projects.iter_mut().find(|project| has_number(project, name))?;
        project.pools.iter_mut().find(|pool| pool.id.value == name.id())
    }

    pub(crate) fn account(&self, email_or_id: &str) -> Option<&ServiceAccount> {
        self.setup.service_accounts.iter().find(|account| is_named(account, email_or_id))
    }

    pub(crate) fn account_mut(&mut self, email_or_id: &str) -> Option<&mut ServiceAccount> {
        self.setup.service_accounts.iter_mut().find(|account| is_named(account, email_or_id))
    }

    pub(crate) fn unique_id(&self, email: &str) -> String {
        self.account(email).map_or_else(|| usual_id(email), unique_id_of)
    }

    /// Whether tokens that were minted for this account still work.
    pub(crate) fn is_usable(&self, email: &str, unique_id: &str) -> bool {
        match self.account(email) {
            Some(account) => {
                unique_id_of(account) == unique_id && !is_on(account.disabled.as_ref())
            }
            None => (self.setup.terraform_workspaces.iter().chain(&self.mapped_workspaces))
                .flat_map(|workspace| workspace.plan.iter().chain(&workspace.apply))
                .any(|mapped| mapped.value == email),
        }
    }
}

pub(crate) fn unique_id_of(account: &ServiceAccount) -> String {
    account.unique_id.as_ref().map_or_else(|| usual_id(&account.email.value), |id| id.value.clone())
}

pub(crate) fn is_on(flag: Option<&Setting<bool>>) -> bool {
    flag.and_then(Setting::known) == Some(&true)
}

pub(crate) fn pool_of(member: &Setting<String>) -> Option<PoolName> {
    match member.known()?.parse() {
        Ok(Member::Federated(member)) => Some(member.pool),
        _ => None,
    }
}

pub(crate) fn usual_id(seed: &str) -> String {
    stable_number(seed, 21)
}

/// It starts with a 1, since gcloud reads these as integers and would drop a leading zero.
pub(crate) fn stable_number(seed: &str, digits: usize) -> String {
    let hash = digest(&SHA256, seed.as_bytes());
    let rest = hash.as_ref().iter().map(|byte| char::from(b'0' + byte % 10));
    std::iter::once('1').chain(rest).take(digits).collect()
}

fn has_number(project: &Project, pool: &PoolName) -> bool {
    project.number.as_ref().is_some_and(|number| number.value == pool.project())
}

fn is_named(account: &ServiceAccount, email_or_id: &str) -> bool {
    account.email.value == email_or_id
        || account.unique_id.as_ref().is_some_and(|id| id.value == email_or_id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_purged_pool_takes_its_providers_and_members_with_it() {
        let pool = PoolName::new("1", "gone");
        let yaml = format!(
            "version: 1\nprojects: {{acme: {{number: 1, pools: {{gone: {{}}}}, bindings: [\n\
             {{role: roles/viewer, members: ['principalSet://iam.googleapis.com/{pool}/*']}},\n\
             {{role: roles/editor, members: ['user:a@example.com']}}]}}}}"
        );
        let mut state = State::new(config::read(&Source::new("test", yaml)).0, Notes::default());
        let deleted = Deleted::pool(state.setup.projects[0].pools.remove(0));
        let provider = Deleted { expires: deleted.expires + GRACE, ..deleted.clone() };
        state.notes.deleted.insert(pool.provider("github").to_string(), provider);
        state.notes.deleted.insert(pool.to_string(), deleted.clone());

        state.purge(deleted.expires - TimeDelta::seconds(1));
        let kept = &state.published().projects[0];
        assert_eq!((kept.pools.len(), kept.bindings.len(), state.notes.deleted.len()), (1, 2, 2));
        state.purge(deleted.expires);
        let left = &state.published().projects[0];
        assert_eq!((left.pools.len(), left.bindings.len(), state.notes.deleted.len()), (0, 1, 0));
    }
}
