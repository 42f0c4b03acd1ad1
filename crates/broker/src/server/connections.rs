//! Shares out connections, so that no caller can take them all.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::activity::Activity;
use crate::caller::network_of;

const MAX_CONNECTIONS: usize = 2048;

/// A proxy may need many connections. The last ones are kept for callers that hold few.
const UNRESERVED: usize = 1536;
const FEW: usize = 32;

#[derive(Clone, Default)]
pub(super) struct Connections(Arc<Mutex<Open>>);

#[derive(Default)]
struct Open {
    total: usize,
    by_caller: HashMap<IpAddr, Vec<Arc<Activity>>>,
}

/// One open connection.
pub(super) struct Slot {
    connections: Connections,
    caller: IpAddr,
    pub(super) activity: Arc<Activity>,
}

pub(super) enum Admission {
    Admitted(Slot),
    /// Another connection is closed to make room.
    Replaced(Slot),
    Refused,
}

impl Connections {
    pub(super) fn admit(&self, address: IpAddr) -> Admission {
        let caller = network_of(address);
        let mut open = self.open();
        let held = open.by_caller.get(&caller).map_or(0, Vec::len);
        let is_full = open.total >= if held < FEW { MAX_CONNECTIONS } else { UNRESERVED };
        if is_full {
            let Some((holder, slowest)) = open.slowest(held) else { return Admission::Refused };
            slowest.evict();
            open.remove(holder, &slowest);
        }
        let activity = Activity::new();
        open.total += 1;
        open.by_caller.entry(caller).or_default().push(Arc::clone(&activity));
        let slot = Slot { connections: self.clone(), caller, activity };
        if is_full { Admission::Replaced(slot) } else { Admission::Admitted(slot) }
    }

    fn open(&self) -> MutexGuard<'_, Open> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Open {
    /// The connection that has waited longest for its client, of the caller that holds the most,
    /// and no fewer than `least`. Behind a proxy, it is thus a slow tenant's and not a neighbour's.
    fn slowest(&self, least: usize) -> Option<(IpAddr, Arc<Activity>)> {
        let holders = self.by_caller.iter().filter(|(_, held)| held.len() >= least);
        let waiting = holders.flat_map(|(caller, held)| {
            held.iter().filter_map(move |activity| {
                Some(((held.len(), Reverse(activity.waiting_since()?)), caller, activity))
            })
        });
        let (_, caller, activity) = waiting.max_by_key(|(rank, ..)| *rank)?;
        Some((*caller, Arc::clone(activity)))
    }

    fn remove(&mut self, caller: IpAddr, activity: &Arc<Activity>) {
        let Some(held) = self.by_caller.get_mut(&caller) else { return };
        if let Some(at) = held.iter().rposition(|other| Arc::ptr_eq(other, activity)) {
            held.swap_remove(at);
            self.total -= 1;
        }
        if held.is_empty() {
            self.by_caller.remove(&caller);
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.connections.open().remove(self.caller, &self.activity);
    }
}

#[cfg(test)]
mod tests {
    use super::super::activity::Phase;
    use super::*;

    /// Connections whose requests are being decided, for as long as there is room.
    fn fill(connections: &Connections, caller: u8) -> Vec<Slot> {
        let next = || match connections.admit([192, 0, 2, caller].into()) {
            Admission::Admitted(slot) | Admission::Replaced(slot) => Some(slot),
            Admission::Refused => None,
        };
        std::iter::from_fn(next).inspect(|slot| slot.activity.enter(Phase::Deciding)).collect()
    }

    #[test]
    fn a_greedy_caller_leaves_room_for_others() {
        let connections = Connections::default();
        let greedy = fill(&connections, 1);
        assert_eq!((greedy.len(), fill(&connections, 2).len()), (UNRESERVED, FEW));
        let others: Vec<Slot> = (2..100).flat_map(|caller| fill(&connections, caller)).collect();
        assert_eq!(greedy.len() + others.len(), MAX_CONNECTIONS);
        drop((greedy, others));
        assert!(connections.open().by_caller.is_empty());
    }

    #[test]
    fn a_greedy_caller_evicts_only_its_own_connections() {
        let connections = Connections::default();
        let _idle = connections.admit([192, 0, 2, 2].into());
        let greedy = fill(&connections, 1);
        assert_eq!(greedy.len(), UNRESERVED - 1);
        greedy[7].activity.enter(Phase::Body(tokio::time::Instant::now()));
        assert_eq!(fill(&connections, 1).len(), 1);
    }
}
