//! Shares out connections, so that no caller can take them all.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const MAX_CONNECTIONS: usize = 2048;

/// A proxy may need many connections. The last ones are kept for callers that hold few.
const UNRESERVED: usize = 1536;
const FEW: usize = 32;

#[derive(Clone, Default)]
pub(super) struct Connections(Arc<Mutex<Counts>>);

#[derive(Default)]
struct Counts {
    total: usize,
    by_caller: HashMap<IpAddr, usize>,
}

/// One open connection.
pub(super) struct Slot {
    connections: Connections,
    caller: IpAddr,
    pub(super) crowd: Option<OneOfMany>,
}

/// Marks a connection, and its requests, whose caller holds more than a few.
#[derive(Clone, Copy)]
pub(super) struct OneOfMany;

impl Connections {
    pub(super) fn admit(&self, address: IpAddr) -> Option<Slot> {
        let caller = network_of(address);
        let mut counts = self.counts();
        let held = counts.by_caller.get(&caller).copied().unwrap_or_default();
        if counts.total >= if held < FEW { MAX_CONNECTIONS } else { UNRESERVED } {
            return None;
        }
        counts.total += 1;
        counts.by_caller.insert(caller, held + 1);
        Some(Slot { connections: self.clone(), caller, crowd: (held >= FEW).then_some(OneOfMany) })
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut counts = self.connections.counts();
        counts.total -= 1;
        if let Entry::Occupied(held) =
            counts.by_caller.entry(self.caller).and_modify(|held| *held -= 1)
            && *held.get() == 0
        {
            held.remove();
        }
    }
}

/// Whom limits count: an IPv4 address, or the /64 that one IPv6 host commonly has to itself.
pub(crate) fn network_of(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greedy_caller_leaves_room_for_others() {
        let connections = Connections::default();
        let take_all = |caller: u8| -> Vec<Slot> {
            std::iter::from_fn(|| connections.admit([192, 0, 2, caller].into())).collect()
        };
        let greedy = take_all(1);
        assert_eq!((greedy.len(), take_all(2).len()), (UNRESERVED, FEW));
        let others: Vec<Slot> = (2..100).flat_map(take_all).collect();
        assert_eq!(greedy.len() + others.len(), MAX_CONNECTIONS);
        drop((greedy, others));
        assert!(connections.counts().by_caller.is_empty());
    }
}
