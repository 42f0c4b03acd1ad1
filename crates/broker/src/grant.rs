//! The right to mint one token.

use federant_core::Policy;
use federant_core::names::AccountEmail;
use federant_core::policy::{Access, Allowed};
use federant_core::refusal::BindingFault;
use federant_core::wire::iam::{Call, Minted};

use crate::Broker;
use crate::audit::Record;
use crate::caller::Caller;
use crate::denial::Denial;
use crate::workload::Workload;

/// A call that the set-up allows to a workload whose credential was verified.
///
/// A [`Minter`](crate::mint::Minter) takes nothing else, and only this module makes one.
pub struct Grant {
    allowed: Allowed,
    call: Call,
    pub(crate) caller: Caller,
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
pub(crate) struct Impersonation<'a> {
    pub(crate) caller: Caller,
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
        Impersonation { caller, account, delegates, call }: Impersonation<'_>,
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

        // A token that could not be recorded would only be thrown away.
        self.audit.check().await?;
        let minted = self.minter.mint(&Grant { allowed, call, caller }).await?;
        record.note_issued(minted.secret());
        Ok(minted)
    }
}
