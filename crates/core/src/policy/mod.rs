//! A set-up made ready for requests, and the decisions it gives.

mod bindings;
mod compile;
mod enabled;
mod identity;
mod keys;
mod mapping;
mod provider;
pub mod trial;
mod workspaces;

use std::collections::HashMap;

use crate::Time;
use crate::credential::CredentialRules;
use crate::diagnostic::Diagnostic;
use crate::names::{AccountEmail, IAM_HOST, PoolName, ProviderName};
use crate::refusal::{BindingFault, ProviderFault, Refusal, Stage};
use crate::roles::{Permission, Roles};
use crate::text::redacted;
pub use bindings::Allowed;
use bindings::{Account, Caller};
pub use compile::members::invalid_member;
use enabled::{Disabled, check_enabled};
pub use identity::Identity;
pub(crate) use keys::MAX_SUBJECT_BYTES;
pub use keys::{GROUPS, SUBJECT};
pub use provider::{Provider, Trace};
pub use workspaces::Workspaces;
pub(crate) use workspaces::lower as workspace_selector;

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

    /// The create-time rules that depend on the date, which [`Policy::compile`] does not know.
    pub fn date_problems(&self, now: Time) -> Vec<Diagnostic> {
        let of = |provider: &Provider| match provider.credential() {
            Ok(CredentialRules::X509(rules)) => rules.date_problems(now),
            Ok(CredentialRules::Saml(rules)) => rules.date_problems(now),
            _ => Vec::new(),
        };
        let mut problems: Vec<_> = self.providers().flat_map(of).collect();
        problems.sort_by_cached_key(|it| (it.span.file().to_owned(), it.span.range().start));
        problems
    }

    pub fn workspaces(&self) -> &Workspaces {
        &self.workspaces
    }

    pub fn roles(&self) -> &Roles {
        &self.roles
    }
}
