//! The right to mint one token.

use federant_core::Policy;
use federant_core::names::AccountEmail;
use federant_core::policy::{Access, Allowed};
use federant_core::refusal::BindingFault;
use federant_core::wire::iam::{Call, Minted};

use crate::Broker;
use crate::audit::{Record, Stalled};
use crate::endpoints::Denial;
use crate::mint::MintError;
use crate::workload::Workload;

/// A call that the set-up allows to a workload whose credential was verified.
///
/// A [`Minter`](crate::mint::Minter) takes nothing else, and only this module makes one.
pub struct Grant {
    allowed: Allowed,
    call: Call,
}

impl Grant {
    pub fn account(&self) -> &AccountEmail {
        self.allowed.account()
    }

    pub fn call(&self) -> &Call {
        &self.call
    }
}

/// What a workload asks of a service account.
pub(crate) struct Wish<'a> {
    pub(crate) account: &'a str,
    pub(crate) delegates: &'a [&'a str],
    pub(crate) call: Call,
}

impl Broker {
    /// Runs the binding stage, and mints if it allows.
    pub(crate) async fn impersonate(
        &self,
        policy: &Policy,
        workload: &Workload,
        Wish { account, delegates, call }: Wish<'_>,
        record: &mut Record,
    ) -> Result<Minted, Denial> {
        let access = Access { account, delegates, permission: call.method().permission() };
        let allowed = policy.authorize(workload.identity(), access, record.time)?;
        record.note_allowed(&allowed);

        // A token for the broker's own account could mint for every account that the broker serves.
        if let Some(own) = self.minter.own_account().await?
            && (*allowed.account() == own || allowed.delegates().contains(&own))
        {
            return Err(Denial::Refused(BindingFault::OwnAccount { account: own }.into()));
        }

        if self.audit.is_stalled() {
            return Err(MintError::unavailable(Stalled.to_string()).into());
        }
        let minted = self.minter.mint(&Grant { allowed, call }).await?;
        record.note_issued(minted.secret());
        Ok(minted)
    }
}
