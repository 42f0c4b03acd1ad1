//! Finds the parts of a set-up by the names that people give them.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use federant_core::names::{AccountEmail, IAM_HOST, PoolName, ProviderName};
use federant_core::policy::Provider;
use federant_core::setup::{self, Assumption, Basis, Binding, Pool, Project, ServiceAccount};
use federant_core::text::closest;
use federant_core::{Policy, Setup};

pub struct Catalog<'a> {
    pub(super) setup: &'a Setup,
    pub(super) policy: &'a Policy,
    pub(super) complete: bool,
    pub(super) pools: BTreeMap<PoolName, (&'a Project, &'a Pool)>,
    providers: BTreeMap<&'a ProviderName, Found<'a>>,
    accounts: HashMap<&'a str, &'a ServiceAccount>,
    /// For each member that can get tokens, the accounts on which it can.
    holdings: OnceLock<HashMap<String, Vec<String>>>,
}

/// A provider as compiled, and as written.
pub(super) type Found<'a> = (&'a Provider, &'a setup::Provider);

/// The parts of a provider's name, as far as some text has them.
#[derive(Default)]
pub(super) struct NameParts<'t> {
    pub(super) project: Option<&'t str>,
    pub(super) pool: Option<&'t str>,
    pub(super) provider: Option<&'t str>,
}

impl<'t> NameParts<'t> {
    pub(super) fn of(text: &'t str) -> Self {
        let segments: Vec<_> = text.trim().trim_matches(['"', '\'']).split('/').collect();
        let after = |keyword: &str| {
            let is_keyword = |segment: &str| {
                let segment = segment.replace(['-', '_'], "").to_lowercase();
                keyword.strip_prefix(&segment).is_some_and(|rest| matches!(rest, "" | "s"))
            };
            let found = segments.array_windows().find(|[name, _]| is_keyword(name));
            found.map(|[_, value]| *value).filter(|value| !value.is_empty())
        };
        let (project, pool) = (after("projects"), after("workloadidentitypools"));
        match segments[..] {
            [id] => Self { project, pool: Some(id), provider: Some(id) },
            [pool, id] if project.is_none() => {
                Self { project, pool: Some(pool), provider: Some(id) }
            }
            _ => Self { project, pool, provider: after("providers") },
        }
    }
}

impl<'a> Catalog<'a> {
    pub(super) fn new(setup: &'a Setup, policy: &'a Policy) -> Self {
        let compiled: HashMap<_, _> = policy.providers().map(|it| (it.name(), it)).collect();
        let (mut pools, mut providers) = (BTreeMap::new(), BTreeMap::new());
        for project in &setup.projects {
            for pool in &project.pools {
                let number = project.number.as_ref().unwrap_or(&project.id);
                let name = PoolName::new(&number.value, &pool.id.value);
                providers.extend(pool.providers.iter().filter_map(|written| {
                    let provider = *compiled.get(&name.provider(&written.id.value))?;
                    Some((provider.name(), (provider, written)))
                }));
                pools.insert(name, (project, pool));
            }
        }
        let accounts = setup.service_accounts.iter().flat_map(|account| {
            let names = std::iter::once(&account.email).chain(&account.unique_id);
            names.map(move |name| (name.value.as_str(), account))
        });
        let (accounts, holdings) = (accounts.collect(), OnceLock::new());
        Self { setup, policy, complete: false, pools, providers, accounts, holdings }
    }

    pub fn setup(&self) -> &'a Setup {
        self.setup
    }

    /// Every provider, in the order of their names.
    pub fn providers(&self) -> impl Iterator<Item = &'a Provider> {
        self.providers.values().map(|(provider, _)| *provider)
    }

    /// The audience that a workload sends when it is given `name`, right or wrong.
    pub fn audience_as_sent(name: &str) -> String {
        if name.starts_with("projects/") { format!("{IAM_HOST}{name}") } else { name.to_owned() }
    }

    /// Like [`Self::audience_as_sent`], but also takes a provider's id or `POOL/ID`. The error lists
    /// the providers that fit.
    pub fn audience(&self, name: &str) -> Result<String, Vec<&'a ProviderName>> {
        let (pool, id) = name.split_once('/').map_or((None, name), |(pool, id)| (Some(pool), id));
        let fits = |it: &&ProviderName| it.id() == id && pool.is_none_or(|id| it.pool().id() == id);
        match self.providers.keys().copied().filter(fits).collect::<Vec<_>>() {
            several if several.len() > 1 => Err(several),
            one_or_none => Ok(match one_or_none.first() {
                Some(name) => name.audience(),
                None => Self::audience_as_sent(name),
            }),
        }
    }

    /// The provider that `audience` names or, failing that, was probably meant to.
    pub fn provider(&self, audience: &str) -> Option<&'a Provider> {
        self.meant(audience).map(|(provider, _)| provider)
    }

    pub(super) fn named(&self, audience: &str) -> Option<Found<'a>> {
        self.providers.get(&ProviderName::parse(audience.strip_prefix(IAM_HOST)?)?).copied()
    }

    pub(super) fn meant(&self, audience: &str) -> Option<Found<'a>> {
        if let Some(found) = self.named(audience) {
            return Some(found);
        }
        let NameParts { project, pool, provider } = NameParts::of(audience);
        let mut left: Vec<_> = self.providers.values().copied().collect();
        let by_pool = narrow(&mut left, pool, |(provider, _)| pool_id(provider));
        let by_id = narrow(&mut left, provider, |(provider, _)| provider.name().id());
        if left.len() > 1 {
            left.retain(|(provider, _)| project.is_some_and(|it| self.is_in(provider.pool(), it)));
        }
        let says_nothing = pool.is_none() || pool == provider;
        match left[..] {
            [only] if by_pool || by_id || says_nothing => Some(only),
            _ => None,
        }
    }

    /// Whether `pool` is declared in the project with this id or number.
    pub(super) fn is_in(&self, pool: &PoolName, project: &str) -> bool {
        self.pools
            .get(pool)
            .is_some_and(|(it, _)| it.id.value == project || pool.project() == project)
    }

    /// The providers of one pool.
    pub(super) fn siblings(&self, pool: &PoolName) -> impl Iterator<Item = &'a Provider> {
        let written = self.pools.get(pool).into_iter().flat_map(|(_, pool)| &pool.providers);
        written.filter_map(|it| Some(self.providers.get(&pool.provider(&it.id.value))?.0))
    }

    pub(super) fn account(&self, email_or_id: &str) -> Option<&'a ServiceAccount> {
        self.accounts.get(email_or_id).copied()
    }

    pub(super) fn project(&self, id_or_number: &str) -> Option<&'a Project> {
        self.setup.projects.iter().find(|project| {
            let mut names = std::iter::once(&project.id).chain(&project.number);
            names.any(|name| name.value == id_or_number)
        })
    }

    /// The bindings of the project that owns the account.
    pub(super) fn inherited(&self, email: &str) -> &'a [Binding] {
        let project = AccountEmail::parse(email).and_then(|email| self.project(&email.project()?));
        project.map_or(&[], |project| &project.bindings)
    }

    /// The accounts whose own bindings let `member` get tokens.
    pub(super) fn accounts_open_to(&self, member: &str) -> &[String] {
        let holdings = self.holdings.get_or_init(|| {
            let mut holdings: HashMap<_, Vec<_>> = HashMap::new();
            let gives_tokens = |binding: &&Binding| {
                let held = binding.role.known().and_then(|it| self.policy.roles().permissions(it));
                held.is_some_and(|held| !held.is_empty())
            };
            for account in &self.setup.service_accounts {
                let members =
                    account.bindings.iter().filter(gives_tokens).flat_map(|it| &it.members);
                for member in members.filter_map(|member| member.known()) {
                    holdings.entry(member.clone()).or_default().push(account.email.value.clone());
                }
            }
            holdings
        });
        holdings.get(member).map_or(&[], Vec::as_slice)
    }

    /// Names and members get copied, so a number that was made up must not look real in them.
    pub(super) fn replace_stand_ins(&self, text: &mut String) {
        for assumption in &self.setup.assumptions {
            if let Assumption::Number { number, basis: Basis::StandIn, .. } = &assumption.value {
                *text = text.replace(&format!("projects/{number}"), "projects/PROJECT_NUMBER");
            }
        }
    }
}

fn pool_id(provider: &Provider) -> &str {
    provider.pool().id()
}

/// Keeps the providers whose `part` is `wanted`, or else nearest to it. `false` if none is near.
fn narrow<'a>(
    left: &mut Vec<Found<'a>>,
    wanted: Option<&str>,
    part: impl Fn(&Found<'a>) -> &'a str,
) -> bool {
    let Some(nearest) = wanted.and_then(|wanted| closest(wanted, left.iter().map(&part))) else {
        return false;
    };
    left.retain(|found| part(found) == nearest);
    true
}
