//! The binding stage: an index of who holds which role.

use std::collections::HashMap;
use std::sync::Arc;

use cel::Value;

use super::Identity;
use super::enabled::{Disabled, check_enabled};
use crate::Time;
use crate::cel::{Clause, Expression, Inputs};
use crate::member::{Member, Selector};
use crate::names::{AccountEmail, PoolName};
use crate::refusal::{BindingFault, PassedOver, Refusal, Stage};
use crate::roles::{Permission, Permissions};

/// An allowed decision. Only [`Policy::authorize`](super::Policy::authorize) makes one.
#[derive(Debug)]
pub struct Allowed {
    account: AccountEmail,
    delegates: Vec<AccountEmail>,
    entry: Entry,
}

impl Allowed {
    pub fn account(&self) -> &AccountEmail {
        &self.account
    }

    pub fn delegates(&self) -> &[AccountEmail] {
        &self.delegates
    }

    /// The member that took in the workload: on the first delegate if there is one.
    pub fn member(&self) -> &str {
        &self.entry.member
    }

    pub fn role(&self) -> &str {
        &self.entry.terms.role
    }

    /// Makes this link the end of `chain`.
    pub(super) fn after(self, chain: Option<Self>) -> Self {
        let Some(Self { account, mut delegates, entry, .. }) = chain else { return self };
        delegates.push(account);
        Self { delegates, entry, ..self }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Caller<'a> {
    Workload { pool: &'a PoolName, identity: &'a Identity },
    Delegate(&'a AccountEmail),
}

#[derive(Debug)]
pub(super) struct Account {
    pub(super) email: AccountEmail,
    pub(super) disabled: Disabled,
    pub(super) own: Index,
    /// The bindings of its project.
    pub(super) inherited: Option<Arc<Index>>,
}

impl Account {
    pub(super) fn email(&self) -> &AccountEmail {
        &self.email
    }

    /// Whether the account is enabled, and some binding gives somebody `permission` on it.
    pub(super) fn offers(&self, permission: Permission) -> bool {
        let mut indexes = std::iter::once(&self.own).chain(self.inherited.as_deref());
        matches!(self.disabled, Ok(false)) && indexes.any(|index| index.given.contains(permission))
    }

    pub(super) fn authorize(
        &self,
        caller: Caller<'_>,
        permission: Permission,
        now: Time,
    ) -> Result<Allowed, Refusal> {
        let account = self.email.clone();
        check_enabled(&self.disabled, Stage::Binding, || {
            BindingFault::AccountDisabled { account: account.clone() }.into()
        })?;
        let mut passed_over = Vec::new();
        for index in std::iter::once(&self.own).chain(self.inherited.as_deref()) {
            for entry in index.matching(caller) {
                match entry.check(permission, now) {
                    Ok(()) => {
                        return Ok(Allowed {
                            account,
                            delegates: Vec::new(),
                            entry: entry.clone(),
                        });
                    }
                    Err(miss) => passed_over.push(miss),
                }
            }
        }
        let caller = match caller {
            Caller::Workload { identity, .. } => identity.to_string(),
            Caller::Delegate(email) => format!("the delegate {email}"),
        };
        Err(BindingFault::NoBinding { account, permission, caller, passed_over }.into())
    }
}

/// What one binding gives to each of its members.
#[derive(Debug)]
pub(super) struct Terms {
    pub(super) role: String,
    pub(super) permissions: Permissions,
    pub(super) condition: Option<Arc<Expression>>,
}

impl Terms {
    /// The clauses at fault, if there is a condition and it does not hold.
    pub(super) fn unmet(&self, now: Time) -> Option<Vec<Clause>> {
        let (condition, inputs) = (self.condition.as_ref()?, Inputs::of_request(now));
        match condition.evaluate(&inputs) {
            Ok(Value::Bool(true)) => None,
            _ => Some(condition.failing_clauses(&inputs)),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) member: Arc<str>,
    pub(super) terms: Arc<Terms>,
}

impl Entry {
    fn check(&self, permission: Permission, now: Time) -> Result<(), PassedOver> {
        let miss = |clauses| PassedOver {
            member: self.member.to_string(),
            role: self.terms.role.clone(),
            clauses,
        };
        if !self.terms.permissions.contains(permission) {
            return Err(miss(Vec::new()));
        }
        self.terms.unmet(now).map_or(Ok(()), |clauses| Err(miss(clauses)))
    }
}

type ByValue = HashMap<String, Vec<Entry>>;

/// The bindings of one account or project. A look-up costs the same however many there are.
#[derive(Debug, Default)]
pub(super) struct Index {
    pools: HashMap<PoolName, PoolIndex>,
    service_accounts: ByValue,
    /// All that its entries give.
    given: Permissions,
}

#[derive(Debug, Default)]
struct PoolIndex {
    subjects: ByValue,
    groups: ByValue,
    attributes: HashMap<String, ByValue>,
    whole_pool: Vec<Entry>,
}

impl Index {
    pub(super) fn insert(&mut self, member: Member, entry: Entry) {
        let entries = match member {
            Member::Federated(member) => {
                let pool = self.pools.entry(member.pool).or_default();
                match member.selector {
                    Selector::Subject(value) => pool.subjects.entry(value).or_default(),
                    Selector::Group(value) => pool.groups.entry(value).or_default(),
                    Selector::Attribute { name, value } => {
                        pool.attributes.entry(name).or_default().entry(value).or_default()
                    }
                    Selector::WholePool => &mut pool.whole_pool,
                }
            }
            Member::ServiceAccount(email) => self.service_accounts.entry(email).or_default(),
            _ => return,
        };
        let is_given =
            |it: &Permission| self.given.contains(*it) || entry.terms.permissions.contains(*it);
        self.given = Permission::ALL.into_iter().filter(is_given).collect();
        entries.push(entry);
    }

    /// The entries whose member takes in `caller`, narrowest first.
    pub(super) fn matching(&self, caller: Caller<'_>) -> Vec<&Entry> {
        let (pool, identity) = match caller {
            Caller::Delegate(email) => {
                return self.service_accounts.get(email.as_str()).into_iter().flatten().collect();
            }
            Caller::Workload { pool, identity } => (pool, identity),
        };
        let Some(pool) = self.pools.get(pool) else { return Vec::new() };
        let subject = pool.subjects.get(&identity.subject);
        let attributes = identity
            .attributes
            .iter()
            .filter_map(|(name, value)| pool.attributes.get(&**name)?.get(value));
        let groups = identity.groups.iter().flatten().filter_map(|group| pool.groups.get(group));
        subject
            .into_iter()
            .chain(attributes)
            .chain(groups)
            .chain([&pool.whole_pool])
            .flatten()
            .collect()
    }
}
