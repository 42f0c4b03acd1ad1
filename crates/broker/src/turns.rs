//! A queue for something scarce, of which no caller can hold more than its share.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::caller::network_of;

pub(crate) struct Turns {
    all: Semaphore,
    share: usize,
    shares: Mutex<HashMap<IpAddr, Weak<Semaphore>>>,
}

/// It ends when dropped.
pub(crate) struct Turn<'a> {
    _of_share: Option<OwnedSemaphorePermit>,
    _of_all: Option<SemaphorePermit<'a>>,
}

impl Turns {
    /// There are `all` turns at once, and one caller gets at most `share` of them.
    pub(crate) fn new(all: usize, share: usize) -> Self {
        Self { all: Semaphore::new(all), share, shares: Mutex::default() }
    }

    pub(crate) async fn take(&self, caller: IpAddr) -> Turn<'_> {
        // Neither semaphore is ever closed, so both permits are always there.
        let _of_share = self.share_of(network_of(caller)).acquire_owned().await.ok();
        Turn { _of_share, _of_all: self.all.acquire().await.ok() }
    }

    fn share_of(&self, caller: IpAddr) -> Arc<Semaphore> {
        let mut shares = self.shares.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(share) = shares.get(&caller).and_then(Weak::upgrade) {
            return share;
        }
        if shares.len() == shares.capacity() {
            shares.retain(|_, share| share.strong_count() > 0);
        }
        let share = Arc::new(Semaphore::new(self.share));
        shares.insert(caller, Arc::downgrade(&share));
        share
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::timeout;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_caller_past_its_share_waits_and_others_do_not() {
        let turns = Turns::new(3, 2);
        let take = |host: u8| timeout(Duration::from_secs(1), turns.take([192, 0, 2, host].into()));
        let (first, _second) = (take(1).await.unwrap(), take(1).await.unwrap());
        assert!(take(1).await.is_err());
        let _other = take(2).await.unwrap();
        assert!(take(3).await.is_err());
        drop(first);
        assert!(take(1).await.is_ok());
    }
}
