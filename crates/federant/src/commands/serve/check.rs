//! `serve --check`: what Google lets the broker do for each account.

use federant_broker::CheckedPolicy;
use federant_broker::mint::{Access, GoogleMinter};

use crate::commands::Outcome;
use crate::print;

pub(super) fn run(minter: &GoogleMinter, policy: &CheckedPolicy) -> anyhow::Result<Outcome> {
    let accounts = match tokio::runtime::Runtime::new()?.block_on(minter.check(policy)) {
        Ok(accounts) => accounts,
        Err(error) => {
            print::error(&anyhow::Error::msg(error.cause));
            return Ok(Outcome::Failure);
        }
    };
    if accounts.is_empty() {
        print::status("the broker can log in, and the set-up lists no service account");
    }
    let mut outcome = Outcome::Success;
    for (account, access) in accounts {
        let (verdict, text) = match &access {
            Access::Works => (Outcome::Success, "ok".to_owned()),
            Access::NotNeeded => {
                (Outcome::Success, "not tried: nobody may get a token for it".to_owned())
            }
            Access::OwnAccount => {
                (Outcome::Failure, "failed: the broker never acts for its own account".to_owned())
            }
            Access::Refused { cause } => (Outcome::Failure, format!("failed: {cause}")),
            Access::Unknown { cause } => (Outcome::Unknown, format!("unknown: {cause}")),
        };
        print::data(format_args!("{account}: {text}"))?;
        if outcome != Outcome::Failure && verdict != Outcome::Success {
            outcome = verdict;
        }
    }
    Ok(outcome)
}
