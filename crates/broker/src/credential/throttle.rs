//! Bounds the calls that strangers can make the broker send to AWS or Terraform.
//!
//! A caller is charged only for a credential that the service refused, and only once for each.
//! Checks that are pending, valid or spoilt by an outage cost nothing: they take turns.

use std::collections::HashMap;
use std::hash::Hash;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use federant_core::refusal::{AwsFault, CredentialFault, RunFault};
use tokio::time::{Instant, timeout_at};

use super::upstream::Upstream;
use crate::caller::network_of;
use crate::turns::Turns;

/// Each refusal puts its caller in debt for this long.
const COST: Duration = Duration::from_millis(100);

/// So a caller may have 200 different credentials refused, and then 10 a second.
const MAX_DEBT: Duration = Duration::from_secs(20);

const CHECKS_AT_ONCE: usize = 400;
const CHECKS_AT_ONCE_FOR_A_CALLER: usize = 200;

/// Of callers in debt, and of refusals. Past it, only the turns bound the calls.
const MAX_ENTRIES: usize = 10_000;

/// The statuses from which a run never moves on.
const FINISHED: [&str; 5] = ["applied", "canceled", "discarded", "errored", "planned_and_finished"];

/// A credential, as its refusal is remembered.
pub(super) struct Fingerprints {
    whole: Vec<u8>,
    /// Of the session's token within it. Once that is dead, so is every request made with it.
    session: Option<Vec<u8>>,
}

impl Fingerprints {
    pub(super) fn new(whole: &str, session: Option<&[u8]>) -> Self {
        let sha256 = |parts: [&[u8]; 2]| digest(&SHA256, &parts.concat()).as_ref().to_vec();
        Self {
            whole: sha256([b"whole ", whole.as_bytes()]),
            session: session.map(|session| sha256([b"session ", session])),
        }
    }

    fn at_fault(self, fault: &CredentialFault) -> Vec<u8> {
        let is_dead = match fault {
            CredentialFault::Aws(AwsFault::Refused { code }) => code == "ExpiredToken",
            CredentialFault::Run(RunFault::Unauthorized) => true,
            _ => false,
        };
        self.session.filter(|_| is_dead).unwrap_or(self.whole)
    }
}

pub(super) struct Throttle {
    turns: Turns,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    debts: Expiring<IpAddr, ()>,
    refusals: Expiring<Vec<u8>, CredentialFault>,
}

impl Default for Throttle {
    fn default() -> Self {
        let turns = Turns::new(CHECKS_AT_ONCE, CHECKS_AT_ONCE_FOR_A_CALLER);
        Self { turns, ledger: Mutex::default() }
    }
}

impl Throttle {
    /// Runs `check` in its turn, unless `credential` was just refused or its caller is too deep
    /// in debt.
    pub(super) async fn run<T>(
        &self,
        upstream: &Upstream,
        credential: Fingerprints,
        check: impl Future<Output = Result<T, CredentialFault>>,
    ) -> Result<T, CredentialFault> {
        let caller = network_of(upstream.caller.address);
        self.ledger().allow(caller, &credential, upstream.service)?;
        let Ok(_turn) = timeout_at(upstream.deadline, self.turns.take(caller)).await else {
            let cause = "more checks are waiting for it than it answered in time".to_owned();
            return Err(upstream.outage(cause, Some(Duration::from_secs(1))));
        };
        // Those ahead in the queue may have been refused meanwhile.
        self.ledger().allow(caller, &credential, upstream.service)?;
        check.await.inspect_err(|fault| self.ledger().charge(caller, credential, fault))
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ledger {
    fn allow(
        &self,
        caller: IpAddr,
        credential: &Fingerprints,
        service: &'static str,
    ) -> Result<(), CredentialFault> {
        let mut fingerprints = std::iter::once(&credential.whole).chain(&credential.session);
        if let Some((fault, _)) = fingerprints.find_map(|it| self.refusals.get(it)) {
            return Err(fault.clone());
        }
        match self.debts.get(&caller) {
            Some(((), until)) if *until + COST > Instant::now() + MAX_DEBT => {
                Err(CredentialFault::Throttled { service })
            }
            _ => Ok(()),
        }
    }

    fn charge(&mut self, caller: IpAddr, credential: Fingerprints, fault: &CredentialFault) {
        let Some(holds_for) = holds_for(fault) else { return };
        let credential = credential.at_fault(fault);
        if self.refusals.get(&credential).is_some() {
            return;
        }
        let now = Instant::now();
        self.refusals.insert(credential, fault.clone(), now + holds_for);
        let in_debt_until = self.debts.get(&caller).map_or(now, |((), until)| *until);
        self.debts.insert(caller, (), in_debt_until + COST);
    }
}

/// How long the service would give the same refusal. An outage is none.
fn holds_for(fault: &CredentialFault) -> Option<Duration> {
    let may_change = match fault {
        CredentialFault::Unreachable { .. } => return None,
        CredentialFault::Run(RunFault::Inactive { status, .. }) => !FINISHED.contains(&&**status),
        CredentialFault::Run(RunFault::NotCurrent { .. }) => true,
        _ => false,
    };
    Some(Duration::from_secs(if may_change { 1 } else { 30 }))
}

/// A map of bounded size whose entries each last until some time.
struct Expiring<K, V>(HashMap<K, (V, Instant)>);

impl<K, V> Default for Expiring<K, V> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Hash + Eq, V> Expiring<K, V> {
    fn get(&self, key: &K) -> Option<&(V, Instant)> {
        self.0.get(key).filter(|(_, until)| *until > Instant::now())
    }

    fn insert(&mut self, key: K, value: V, until: Instant) {
        if self.0.len() >= MAX_ENTRIES {
            let now = Instant::now();
            self.0.retain(|_, (_, until)| *until > now);
        }
        if self.0.len() < MAX_ENTRIES || self.0.contains_key(&key) {
            self.0.insert(key, (value, until));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};
    use std::sync::Arc;

    use super::*;
    use crate::caller::Caller;

    fn upstream(caller: &str) -> Upstream {
        Upstream::new("AWS", Caller { address: caller.parse().unwrap(), will_retry: false })
    }

    #[tokio::test(start_paused = true)]
    async fn only_different_refusals_use_up_a_callers_allowance() {
        let throttle = Throttle::default();
        let throttled = async |caller, credential: String, outcome: Result<(), CredentialFault>| {
            let outcome = throttle
                .run(&upstream(caller), Fingerprints::new(&credential, None), ready(outcome))
                .await;
            matches!(outcome, Err(CredentialFault::Throttled { .. }))
        };
        let (caller, refused) = ("2001:db8::1", || Err(CredentialFault::NoSubject));
        for n in 0..1000 {
            let outage = Err(upstream(caller).outage(String::new(), None));
            assert!(!throttled(caller, format!("valid {n}"), Ok(())).await);
            assert!(!throttled(caller, format!("unlucky {n}"), outage).await);
            assert!(!throttled(caller, format!("junk {}", n % 199), refused()).await);
        }
        assert!(!throttled(caller, "the last".into(), refused()).await);
        assert!(throttled("2001:db8::2", "a".into(), Ok(())).await, "a /64 counts as one caller");
        assert!(!throttled("192.0.2.1", "a".into(), Ok(())).await);
        tokio::time::advance(COST).await;
        assert!(!throttled(caller, "a".into(), Ok(())).await);
    }

    #[tokio::test(start_paused = true)]
    async fn a_run_that_has_not_finished_is_soon_asked_about_again() {
        let throttle = Throttle::default();
        for (status, is_asked_again) in [("confirmed", true), ("applied", false)] {
            let fault = RunFault::Inactive { run: "run-1".into(), status: status.into() };
            let check = async |outcome: Result<(), CredentialFault>| {
                throttle
                    .run(&upstream("192.0.2.1"), Fingerprints::new(status, None), ready(outcome))
                    .await
                    .is_ok()
            };
            assert!(!check(Err(fault.into())).await && !check(Ok(())).await);
            tokio::time::advance(Duration::from_secs(1)).await;
            assert_eq!(check(Ok(())).await, is_asked_again);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_check_waits_twenty_seconds_for_its_turn() {
        let throttle = Arc::new(Throttle::default());
        let hang = async |throttle: Arc<Throttle>| {
            throttle.run::<()>(&upstream("192.0.2.1"), Fingerprints::new("", None), pending()).await
        };
        for _ in 0..CHECKS_AT_ONCE_FOR_A_CALLER {
            tokio::spawn(hang(Arc::clone(&throttle)));
        }
        tokio::time::sleep(COST).await;
        let start = Instant::now();
        assert!(matches!(hang(throttle).await, Err(CredentialFault::Unreachable { .. })));
        assert_eq!(start.elapsed().as_secs(), 20);
    }
}
