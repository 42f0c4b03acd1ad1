//! Who sent a request, as limits and retries see it.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use federant_outbound::{self as outbound, Failure, Reply, RequestBuilder};
use http::{HeaderMap, HeaderName};

pub(crate) const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

#[derive(Clone, Copy, Debug)]
pub(crate) struct Caller {
    pub(crate) address: IpAddr,
    /// It said, with [`outbound::WILL_RETRY`], that it repeats a request that fails.
    pub(crate) will_retry: bool,
}

impl Caller {
    /// Its address is the one that the outermost trusted proxy saw. Earlier entries are hearsay.
    pub(crate) fn of(headers: &HeaderMap, peer: IpAddr, trusted_proxies: usize) -> Self {
        let forwarded = trusted_proxies.checked_sub(1).and_then(|from_last| {
            let values = headers.get_all(FORWARDED_FOR).into_iter();
            let entries = values.flat_map(|value| value.as_bytes().split(|byte| *byte == b','));
            let entry = str::from_utf8(entries.rev().nth(from_last)?).ok()?.trim();
            entry.parse().ok().or_else(|| Some(entry.parse::<SocketAddr>().ok()?.ip()))
        });
        Self {
            address: forwarded.unwrap_or(peer).to_canonical(),
            will_retry: headers.contains_key(outbound::WILL_RETRY),
        }
    }

    /// Makes a call on this caller's behalf. Only one of the two retries, or the attempts would
    /// multiply.
    pub(crate) async fn send(
        self,
        call: RequestBuilder,
        limit: Duration,
    ) -> Result<Reply, Failure> {
        if self.will_retry {
            outbound::send(call, limit).await
        } else {
            outbound::send_with_retries(call, limit).await
        }
    }

    /// How long its request may wait for a busy service. Federant's client gives an attempt up
    /// after 10 s, and must have its answer before it sends the next.
    pub(crate) fn patience(self) -> Duration {
        Duration::from_secs(if self.will_retry { 6 } else { 20 })
    }
}

/// Whom limits count: an IPv4 address, or the /64 that one IPv6 host commonly has to itself.
pub(crate) fn network_of(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}
