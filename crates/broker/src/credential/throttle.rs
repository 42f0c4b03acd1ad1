//! Bounds the calls that strangers can make the broker send to AWS or Terraform.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use federant_core::refusal::CredentialFault;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::server::network_of;

/// Each check puts its caller in debt for this long, unless the credential proves genuine.
const COST: Duration = Duration::from_millis(100);

/// So a caller may have 200 credentials refused or pending at once, and then 10 a second.
const MAX_DEBT: Duration = Duration::from_secs(20);

const MAX_CHECKS_AT_ONCE: usize = 400;

/// Past this many callers in debt, only [`MAX_CHECKS_AT_ONCE`] holds for new ones.
const MAX_CALLERS: usize = 10_000;

pub(super) struct Throttle {
    service: &'static str,
    in_debt_until: Mutex<HashMap<IpAddr, Instant>>,
    checks: Semaphore,
}

impl Throttle {
    pub(super) fn new(service: &'static str) -> Self {
        Self {
            service,
            in_debt_until: Mutex::default(),
            checks: Semaphore::new(MAX_CHECKS_AT_ONCE),
        }
    }

    /// Runs `check` if `caller` can afford it.
    pub(super) async fn run<T>(
        &self,
        caller: IpAddr,
        check: impl Future<Output = Result<T, CredentialFault>>,
    ) -> Result<T, CredentialFault> {
        let caller = network_of(caller);
        self.charge(caller)?;
        let _turn = self.checks.try_acquire().map_err(|_| CredentialFault::Unreachable {
            service: self.service,
            cause: format!("{MAX_CHECKS_AT_ONCE} calls to it are already waiting"),
        })?;
        check.await.inspect(|_| self.refund(caller))
    }

    fn charge(&self, caller: IpAddr) -> Result<(), CredentialFault> {
        let (mut debts, now) = (self.debts(), Instant::now());
        let until = debts.get(&caller).map_or(now, |until| now.max(*until)) + COST;
        if until > now + MAX_DEBT {
            return Err(CredentialFault::Throttled { service: self.service });
        }
        if debts.len() >= MAX_CALLERS {
            debts.retain(|_, until| *until > now);
        }
        if debts.len() < MAX_CALLERS || debts.contains_key(&caller) {
            debts.insert(caller, until);
        }
        Ok(())
    }

    fn refund(&self, caller: IpAddr) {
        self.debts().entry(caller).and_modify(|until| *until -= COST);
    }

    fn debts(&self) -> MutexGuard<'_, HashMap<IpAddr, Instant>> {
        self.in_debt_until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_refusals_use_up_a_callers_allowance() {
        let throttle = Throttle::new("AWS");
        let throttled = async |caller: &str, outcome: Result<(), CredentialFault>| {
            let outcome = throttle.run(caller.parse().unwrap(), ready(outcome)).await;
            matches!(outcome, Err(CredentialFault::Throttled { .. }))
        };
        for _ in 0..1000 {
            assert!(!throttled("2001:db8::1", Ok(())).await);
        }
        for _ in 0..200 {
            assert!(!throttled("2001:db8::1", Err(CredentialFault::NoSubject)).await);
        }
        assert!(throttled("2001:db8::2", Ok(())).await, "a /64 counts as one caller");
        assert!(!throttled("192.0.2.1", Ok(())).await);
        tokio::time::advance(COST).await;
        assert!(!throttled("2001:db8::1", Ok(())).await);
    }
}
