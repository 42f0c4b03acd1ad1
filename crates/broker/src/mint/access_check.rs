//! Finds out, before any caller does, whether Google lets the broker serve each listed account.

use std::net::Ipv4Addr;

use federant_core::Policy;
use federant_core::names::AccountEmail;
use federant_core::wire::CLOUD_PLATFORM_SCOPE;
use federant_core::wire::iam::Call;
use futures_util::{StreamExt, stream};

use super::{GoogleMinter, MintError, Minter};
use crate::CheckedPolicy;
use crate::caller::Caller;

const ACCOUNTS_AT_ONCE: usize = 8;

/// What the broker can do for one account.
pub enum Access {
    /// Google allowed each call that the set-up allows to somebody.
    Works,
    /// It is disabled, or no binding gives anybody a token for it.
    NotNeeded,
    /// The set-up allows calls that the broker never makes, since this is its own account.
    OwnAccount,
    Refused {
        cause: String,
    },
    /// Google gave no answer.
    Unknown {
        cause: String,
    },
}

impl GoogleMinter {
    /// Makes the calls that `policy` allows, and throws the tokens away. The accounts come sorted.
    ///
    /// It fails if the broker cannot log in.
    pub async fn check(
        &self,
        policy: &CheckedPolicy,
    ) -> Result<Vec<(AccountEmail, Access)>, MintError> {
        let (policy, own) = (policy.policy(), self.own_account().await?);
        let mut accounts: Vec<_> = policy.accounts().collect();
        accounts.sort_by_key(|account| account.as_str());
        let checks = stream::iter(accounts).map(async |account| {
            (account.clone(), self.check_account(policy, account, own.as_ref()).await)
        });
        Ok(checks.buffered(ACCOUNTS_AT_ONCE).collect().await)
    }

    async fn check_account(
        &self,
        policy: &Policy,
        account: &AccountEmail,
        own: Option<&AccountEmail>,
    ) -> Access {
        let mut calls = harmless_calls();
        calls.retain(|call| policy.offers(account, call.method().permission()));
        if calls.is_empty() {
            return Access::NotNeeded;
        }
        if own == Some(account) {
            return Access::OwnAccount;
        }
        let caller = Caller { address: Ipv4Addr::LOCALHOST.into(), will_retry: false };
        for call in calls {
            if let Err(MintError { reply, cause, .. }) = self.call(account, &call, caller).await {
                return match reply.error.code {
                    429 | 503 => Access::Unknown { cause },
                    _ => Access::Refused { cause },
                };
            }
        }
        Access::Works
    }
}

/// Signing comes first, so that the role named for a refusal is one that covers the other calls.
fn harmless_calls() -> Vec<Call> {
    vec![
        Call::SignBlob { payload: "Y2hlY2s=".to_owned() },
        Call::SignJwt { payload: r#"{"aud":"federant-check"}"#.to_owned() },
        Call::AccessToken { scope: vec![CLOUD_PLATFORM_SCOPE.to_owned()], lifetime: 300 },
        Call::IdToken {
            audience: "federant-check".to_owned(),
            include_email: false,
            organization_number_included: false,
            use_email_azp: false,
        },
    ]
}
