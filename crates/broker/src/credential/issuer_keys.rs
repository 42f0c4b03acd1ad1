//! One issuer's keys: when they are fetched, and for how long they are believed.

use std::time::Duration;

use federant_core::jose::KeySet;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

/// A key that its issuer withdraws is refused after this long at most.
const FRESH_FOR: Duration = Duration::from_mins(10);

/// While the issuer cannot be reached, known keys serve for this long, withdrawn or not.
const USABLE_FOR: Duration = Duration::from_hours(1);

/// Made-up key ids cause one fetch in this time, and one more after a quiet spell. A key
/// that is really new waits for the next fetch.
const FETCH_INTERVAL: Duration = Duration::from_secs(2);

/// Each request that waits for a later fetch holds a connection, so made-up ids get only this many.
const MAX_WAITING: usize = 512;

/// How long a request whose key is known waits for a slow issuer to confirm it.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub(super) struct IssuerKeys(watch::Sender<State>);

#[derive(Default)]
struct State {
    fetched: Option<(KeySet, Instant)>,
    /// Why the last fetch failed, if it did.
    failure: Option<String>,
    /// When the fetch that has not ended yet began, or will begin.
    fetch_starts: Option<Instant>,
    /// When the fetches so far will have been paid for.
    in_debt_until: Option<Instant>,
}

impl IssuerKeys {
    pub(super) fn fresh(&self) -> Option<KeySet> {
        self.0.borrow().younger_than(FRESH_FOR).cloned()
    }

    /// The best keys to be had for `key_id`. However many requests wait, one `fetch` runs.
    pub(super) async fn refreshed_for(
        &self,
        key_id: &str,
        fetch: impl Future<Output = Result<KeySet, String>> + Send + 'static,
    ) -> Result<KeySet, String> {
        if self.0.send_if_modified(|state| state.plan_fetch(key_id)) {
            let state = self.0.clone();
            tokio::spawn(async move {
                let starts = state.borrow().fetch_starts;
                sleep_until(starts.unwrap_or_else(Instant::now)).await;
                let outcome = fetch.await;
                state.send_modify(|state| state.end_fetch(outcome));
            });
        }

        let mut updates = self.0.subscribe();
        let patience = updates.borrow().patience(key_id);
        let is_put_off = updates.borrow().fetch_starts.is_some_and(|at| at > Instant::now());
        if patience == Duration::MAX && is_put_off && self.0.receiver_count() > MAX_WAITING {
            return Err(format!("{MAX_WAITING} tokens with unknown keys are already waiting"));
        }
        // Not "until no fetch is planned": others may plan the next before this request wakes.
        let awaited = updates.borrow().fetch_starts;
        let has_ended = |state: &State| awaited.is_none() || state.fetch_starts != awaited;
        let _ = timeout(patience, updates.wait_for(has_ended)).await;

        let state = updates.borrow();
        match (state.younger_than(USABLE_FOR), &state.failure) {
            (Some(keys), failure) if failure.is_none() || keys.contains(key_id) => Ok(keys.clone()),
            (_, failure) => Err(failure.clone().unwrap_or_default()),
        }
    }
}

impl State {
    fn younger_than(&self, age: Duration) -> Option<&KeySet> {
        self.fetched.as_ref().filter(|(_, at)| at.elapsed() < age).map(|(keys, _)| keys)
    }

    fn has(&self, key_id: &str, age: Duration) -> bool {
        self.younger_than(age).is_some_and(|keys| keys.contains(key_id))
    }

    fn plan_fetch(&mut self, key_id: &str) -> bool {
        if self.fetch_starts.is_some() || self.has(key_id, FRESH_FOR) {
            return false;
        }
        let now = Instant::now();
        let in_debt_until = self.in_debt_until.unwrap_or(now).max(now);
        self.fetch_starts = Some(now + (in_debt_until - now).saturating_sub(FETCH_INTERVAL));
        self.in_debt_until = Some(in_debt_until + FETCH_INTERVAL);
        true
    }

    fn end_fetch(&mut self, outcome: Result<KeySet, String>) {
        self.fetch_starts = None;
        self.failure = outcome.map(|keys| self.fetched = Some((keys, Instant::now()))).err();
    }

    fn patience(&self, key_id: &str) -> Duration {
        match (self.has(key_id, USABLE_FOR), &self.failure) {
            (true, _) if self.has(key_id, FRESH_FOR) => Duration::ZERO,
            (true, Some(_)) => Duration::ZERO,
            (true, None) => PATIENCE,
            // The fetch has a time limit of its own.
            (false, _) => Duration::MAX,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use tokio::time::advance;

    use super::*;

    /// The base point of P-256, which is a valid public key.
    fn key_set(id: &str) -> KeySet {
        let key = serde_json::json!({"keys": [{
            "kty": "EC", "crv": "P-256", "kid": id,
            "x": "axfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY",
            "y": "T-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU",
        }]});
        KeySet::parse(key.to_string().as_bytes()).unwrap().0
    }

    async fn knowing(id: &str) -> IssuerKeys {
        let keys = IssuerKeys::default();
        assert!(keys.refreshed_for(id, ready(Ok(key_set(id)))).await.unwrap().contains(id));
        keys
    }

    #[tokio::test(start_paused = true)]
    async fn a_withdrawn_key_is_dropped_at_its_first_use_after_ten_minutes() {
        let keys = knowing("old").await;
        advance(FRESH_FOR).await;
        assert!(keys.fresh().is_none());
        let current = keys.refreshed_for("old", ready(Ok(key_set("new")))).await.unwrap();
        assert!(!current.contains("old"));
    }

    #[tokio::test(start_paused = true)]
    async fn known_keys_outlive_an_outage_for_an_hour() {
        let keys = knowing("key").await;
        let outage = || ready(Err("down".to_owned()));
        advance(Duration::from_mins(59)).await;
        assert!(keys.refreshed_for("key", outage()).await.is_ok());
        assert_eq!(keys.refreshed_for("other", outage()).await.unwrap_err(), "down");
        advance(Duration::from_mins(1)).await;
        assert_eq!(keys.refreshed_for("key", outage()).await.unwrap_err(), "down");
    }

    #[tokio::test(start_paused = true)]
    async fn a_hanging_issuer_delays_a_known_key_only_briefly() {
        let keys = knowing("key").await;
        advance(FRESH_FOR).await;
        let start = Instant::now();
        assert!(keys.refreshed_for("key", pending()).await.is_ok());
        assert_eq!(start.elapsed(), PATIENCE);
    }

    #[tokio::test(start_paused = true)]
    async fn unknown_ids_refetch_at_a_limited_rate() {
        let keys = knowing("a").await;
        let learns =
            async |id| keys.refreshed_for(id, ready(Ok(key_set(id)))).await.unwrap().contains(id);
        let start = Instant::now();
        assert!(learns("b").await && start.elapsed().is_zero());
        assert!(learns("c").await && learns("d").await);
        assert_eq!(start.elapsed(), 2 * FETCH_INTERVAL);
    }
}
