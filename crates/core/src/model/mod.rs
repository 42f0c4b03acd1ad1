//! A set-up resolved: what was written, paired with what was compiled.
//!
//! Only a [`Model`] knows which grants apply to a target. It speaks for Google's IAM, with its
//! hierarchy, groups and deny policies; the [`Policy`] inside it is the stricter part that a broker
//! acts on.

mod decision;
mod deny;
mod grant;
mod grants;
mod hierarchy;
mod known;
mod lookup;
mod org_policy;
mod permissions;
mod principal;
mod provider;
mod symbols;
mod target;
mod terms;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use crate::names::{PoolName, ProviderName};
use crate::setup::{self, Listing};
use crate::{Diagnostic, Policy, Setup};
pub use decision::{Decision, Need};
pub use grant::{Grant, Grantee};
use grants::Grants;
use hierarchy::Hierarchy;
pub use known::{Known, any, both, unless};
pub use lookup::Held;
pub use principal::{Pod, Principal};
pub use provider::ResolvedProvider;
pub use target::Target;
pub use terms::Terms;

#[derive(Debug)]
pub struct Model {
    setup: Setup,
    policy: Arc<Policy>,
    problems: Vec<Diagnostic>,
    pools: BTreeSet<PoolName>,
    /// Sorted by pool, and within one as written.
    providers: Vec<provider::Entry>,
    // A broker asks for neither of these.
    hierarchy: OnceLock<Hierarchy>,
    grants: OnceLock<Grants>,
}

impl Model {
    /// Resolves a set-up whatever its mistakes. [`Self::problems`] lists them.
    pub fn new(setup: Setup) -> Self {
        let (policy, problems) = Policy::compile(&setup);
        Self {
            pools: setup.pools().map(|(name, _)| name).collect(),
            providers: provider::entries(&setup),
            setup,
            policy: Arc::new(policy),
            problems,
            hierarchy: OnceLock::new(),
            grants: OnceLock::new(),
        }
    }

    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    pub fn policy(&self) -> &Arc<Policy> {
        &self.policy
    }

    /// What Google would refuse to create, and what cannot do what its author meant.
    pub fn problems(&self) -> &[Diagnostic] {
        &self.problems
    }

    /// The pools that the inputs declare.
    pub fn pools(&self) -> &BTreeSet<PoolName> {
        &self.pools
    }

    /// Every provider, sorted by pool. The one behind the workspace mapping comes last.
    pub fn providers(&self) -> impl Iterator<Item = ResolvedProvider<'_>> {
        self.providers.iter().filter_map(|entry| entry.resolve(&self.setup, &self.policy))
    }

    pub fn providers_of(
        &self,
        pool: &PoolName,
    ) -> impl Iterator<Item = ResolvedProvider<'_>> + Clone + use<'_> {
        let from = self.providers.partition_point(|entry| entry.pool < *pool);
        let to = self.providers.partition_point(|entry| entry.pool <= *pool);
        let entries = self.providers.get(from..to).unwrap_or_default();
        entries.iter().filter_map(|entry| entry.resolve(&self.setup, &self.policy))
    }

    pub fn provider(&self, name: &ProviderName) -> Option<ResolvedProvider<'_>> {
        self.providers_of(&name.pool()).find(|provider| provider.compiled.name() == name)
    }

    /// Whether a pool may well exist, though no input declares it. Its members are outside parties.
    pub fn is_outside(&self, pool: &PoolName) -> bool {
        let project = self.hierarchy().project_id(pool.project()).to_owned();
        !self.pools.contains(pool)
            && *pool != PoolName::workspaces()
            && !self.setup.listings.contains(&Listing::Pools { project })
    }

    /// A pool, as what roles are granted on.
    pub fn pool_target(&self, pool: &PoolName) -> Target {
        let project = self.project(pool.project());
        Target::named(PoolName::new(project.name(), pool.id()).as_str())
    }

    /// A listed account, by its email.
    pub fn account(&self, email: &str) -> Option<&setup::ServiceAccount> {
        self.setup.service_accounts.get(*self.hierarchy().accounts.get(email)?)
    }

    /// The target that is a project, given its id or its number.
    pub fn project(&self, id_or_number: &str) -> Target {
        Target::project(self.hierarchy().project_id(id_or_number))
    }

    /// The project, folders and organization above `target`, nearest first, as far as the inputs
    /// tell. A resource's parent resources come before them.
    pub fn ancestors(&self, target: &Target) -> Vec<Target> {
        self.hierarchy().ancestors(target)
    }

    /// Whether the policy of `scope` applies to `target`: it is the target, or lies above it.
    pub fn contains(&self, scope: &Target, target: &Target) -> Known {
        let is_under = self.hierarchy().contains(scope, target)?;
        let symbols = &self.setup.symbols;
        if is_under || symbols.is_empty() || scope.is_account() || scope.is_project() {
            return Ok(is_under);
        }
        // A name with a symbol in it may turn out to be the other one.
        for above in std::iter::once(target.clone()).chain(self.ancestors(target)) {
            let [ours, theirs] = [scope.full_name(), above.full_name()];
            if ours.matches('/').count() == theirs.matches('/').count()
                && symbols.could_equal(ours, theirs)
                && let Some(unknown) = symbols.unknown([ours, theirs])
                && let Some(span) = self.hierarchy().place_of(scope)
            {
                return Err(span.holding(unknown));
            }
        }
        Ok(false)
    }

    fn hierarchy(&self) -> &Hierarchy {
        self.hierarchy.get_or_init(|| Hierarchy::new(&self.setup))
    }

    fn index(&self) -> &Grants {
        self.grants.get_or_init(|| Grants::new(&self.setup, self.hierarchy()))
    }
}
