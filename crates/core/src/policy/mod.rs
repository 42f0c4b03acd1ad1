//! A set-up made ready for requests, and the decisions it gives.

mod bindings;
mod compile;
mod identity;
mod mapping;
mod provider;
pub mod trial;
mod workspaces;

use std::collections::HashMap;

pub use bindings::Allowed;
pub use compile::members::invalid_member;
pub use identity::Identity;
pub use mapping::{GROUPS, SUBJECT};
pub use provider::{Provider, Trace};
pub use workspaces::Workspaces;
pub(crate) use workspaces::lower as workspace_selector;

use crate::Time;
use crate::diagnostic::Diagnostic;
use crate::names::{AccountEmail, IAM_HOST, PoolName, ProviderName};
use crate::refusal::{BindingFault, Defect, ProviderFault, Refusal, Stage};
use crate::roles::{Permission, Roles};
use crate::setup::{Setup, UnknownValue};
use crate::text::redacted;
use bindings::{Account, Caller};

/// Whether something is switched off.
type Disabled = Result<bool, UnknownValue>;

#[derive(Debug)]
pub struct Policy {
    pools: HashMap<PoolName, Disabled>,
    providers: HashMap<ProviderName, Provider>,
    accounts: HashMap<AccountEmail, Account>,
    emails_by_unique_id: HashMap<String, AccountEmail>,
    workspaces: Workspaces,
    roles: Roles,
}

/// What a caller wants of a service account.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    /// Its email or its unique id.
    pub account: &'a str,
    pub permission: Permission,
    /// The accounts that the caller goes through, in order.
    pub delegates: &'a [&'a str],
}

impl Policy {
    /// Judges `setup` by Google's create-time rules, and prepares it whatever the verdict: a bad
    /// member binds nobody, and a bad expression refuses at its stage.
    pub fn compile(setup: &Setup) -> (Self, Vec<Diagnostic>) {
        compile::compile(setup)
    }

    /// The provider stage: finds the enabled provider that an exchange's `audience` names.
    pub fn provider(&self, audience: &str) -> Result<&Provider, Refusal> {
        let name = audience.strip_prefix(IAM_HOST).unwrap_or_default();
        let provider = self.providers.get(name).ok_or_else(|| self.missing_provider(audience))?;
        self.check_pool(provider.pool())?;
        check_enabled(provider.disabled(), Stage::Provider, || {
            ProviderFault::ProviderDisabled { provider: provider.name().clone() }.into()
        })?;
        Ok(provider)
    }

    fn missing_provider(&self, audience: &str) -> ProviderFault {
        let audience = redacted(audience);
        match audience.strip_prefix(IAM_HOST).and_then(ProviderName::parse) {
            Some(provider) if self.pools.contains_key(&provider.pool()) => {
                ProviderFault::UnknownProvider { provider }
            }
            Some(provider) => ProviderFault::UnknownPool { pool: provider.pool() },
            None => ProviderFault::MalformedAudience { audience },
        }
    }

    /// Disabling or removing a pool also suspends the tokens that it has issued.
    pub fn check_pool(&self, pool: &PoolName) -> Result<(), Refusal> {
        let disabled = self
            .pools
            .get(pool)
            .ok_or_else(|| ProviderFault::UnknownPool { pool: pool.clone() })?;
        check_enabled(disabled, Stage::Provider, || {
            ProviderFault::PoolDisabled { pool: pool.clone() }.into()
        })
    }

    /// The binding stage: decides whether `identity` may act as a service account.
    pub fn authorize(
        &self,
        identity: &Identity,
        access: Access<'_>,
        now: Time,
    ) -> Result<Allowed, Refusal> {
        let pool = identity.provider.pool();
        let mut caller = Caller::Workload { pool: &pool, identity };
        let mut chain: Option<Allowed> = None;
        for delegate in access.delegates {
            let account = self.account(delegate)?;
            let link = account.authorize(caller, Permission::ImplicitDelegation, now)?;
            chain = Some(link.after(chain));
            caller = Caller::Delegate(account.email());
        }
        Ok(self.account(access.account)?.authorize(caller, access.permission, now)?.after(chain))
    }

    fn account(&self, email_or_id: &str) -> Result<&Account, BindingFault> {
        let email =
            self.emails_by_unique_id.get(email_or_id).map_or(email_or_id, AccountEmail::as_str);
        self.accounts
            .get(email)
            .ok_or_else(|| BindingFault::UnknownAccount { account: redacted(email_or_id) })
    }

    /// A provider, whether or not it is enabled.
    pub(crate) fn declared_provider(&self, name: &ProviderName) -> Option<&Provider> {
        self.providers.get(name)
    }

    /// The providers of every pool, enabled or not, in no particular order.
    pub fn providers(&self) -> impl ExactSizeIterator<Item = &Provider> {
        self.providers.values()
    }

    /// The listed accounts, in no particular order.
    pub fn accounts(&self) -> impl ExactSizeIterator<Item = &AccountEmail> {
        self.accounts.keys()
    }

    /// Whether some binding lets some caller use `permission` on `account`.
    pub fn offers(&self, account: &AccountEmail, permission: Permission) -> bool {
        self.accounts.get(account).is_some_and(|account| account.offers(permission))
    }

    pub fn workspaces(&self) -> &Workspaces {
        &self.workspaces
    }

    pub fn roles(&self) -> &Roles {
        &self.roles
    }
}

fn check_enabled(
    disabled: &Disabled,
    stage: Stage,
    refusal: impl FnOnce() -> Refusal,
) -> Result<(), Refusal> {
    match disabled {
        Ok(false) => Ok(()),
        Ok(true) => Err(refusal()),
        Err(unknown) => Err(Defect::from(unknown.clone()).at(stage)),
    }
}
