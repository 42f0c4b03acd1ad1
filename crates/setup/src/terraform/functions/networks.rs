//! Functions of IP prefixes.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::call::{Answer, Call};
use crate::terraform::eval::Evaluator;
use crate::terraform::types::Type;
use crate::value::Value;

pub(super) fn call(_: &mut Evaluator<'_>, call: Call<'_>) -> Answer<Option<Value>> {
    let no_room = || call.invalid("has no room for that in the prefix");
    Ok(Some(match call.name {
        "cidrnetmask" => match prefix(call)? {
            IpNet::V4(prefix) => call.string(prefix.netmask().to_string()),
            IpNet::V6(_) => return Err(call.invalid("needs an IPv4 prefix")),
        },
        "cidrhost" => {
            let (prefix, host) = (prefix(call)?, call.integer(1)?);
            let (first, last) = (bits(prefix.network()), bits(prefix.broadcast()));
            let address = match u128::try_from(host) {
                Ok(host) => first.checked_add(host),
                Err(_) => last.checked_sub(u128::from(host.unsigned_abs()) - 1),
            };
            let address = address.filter(|it| (first..=last).contains(it)).ok_or_else(no_room)?;
            call.string(address_in(prefix, address).to_string())
        }
        "cidrsubnet" if call.integer(1)? < 0 || call.integer(2)? < 0 => {
            return Err(call.unsupported("a negative argument of"));
        }
        "cidrsubnet" => {
            let (prefix, more, number) = (prefix(call)?, call.count(1)?, call.count(2)?);
            let offset = size(prefix, more).and_then(|size| size.checked_mul(number as u128));
            call.string(offset.and_then(|offset| subnet(prefix, more, offset)).ok_or_else(no_room)?)
        }
        "cidrsubnets" => {
            let (prefix, mut used, mut subnets) = (prefix(call)?, 0u128, Vec::new());
            for at in 1..call.arguments.len() {
                let more = call.count(at)?;
                let size = size(prefix, more).filter(|_| more > 0).ok_or_else(no_room)?;
                let offset = used.checked_next_multiple_of(size).ok_or_else(no_room)?;
                subnets.push(call.string(subnet(prefix, more, offset).ok_or_else(no_room)?));
                used = offset.saturating_add(size);
            }
            call.list(subnets).with_elements_of(Type::String)
        }
        _ => return Ok(None),
    }))
}

/// Terraform also takes octets with leading zeros, and writes IPv4 inside IPv6 its own way.
fn prefix(call: Call<'_>) -> Answer<IpNet> {
    let text = call.text(0)?;
    match text.parse::<IpNet>() {
        Ok(IpNet::V6(prefix)) if prefix.addr().segments().starts_with(&[0; 5]) => {
            Err(call.unsupported("this prefix in"))
        }
        Ok(prefix) => Ok(prefix),
        Err(_) if text.contains('/') => Err(call.unsupported("this prefix in")),
        Err(_) => Err(call.invalid("needs a prefix such as `10.0.0.0/8`")),
    }
}

/// How many addresses a subnet has whose prefix is `more` bits longer.
fn size(prefix: IpNet, more: usize) -> Option<u128> {
    let free = usize::from(prefix.max_prefix_len() - prefix.prefix_len()).checked_sub(more)?;
    1u128.checked_shl(free as u32)
}

fn subnet(prefix: IpNet, more: usize, offset: u128) -> Option<String> {
    let start = bits(prefix.network()).checked_add(offset)?;
    let length = usize::from(prefix.prefix_len()) + more;
    (start <= bits(prefix.broadcast())).then(|| format!("{}/{length}", address_in(prefix, start)))
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

fn address_in(prefix: IpNet, bits: u128) -> IpAddr {
    match prefix {
        IpNet::V4(_) => Ipv4Addr::from_bits(bits as u32).into(),
        IpNet::V6(_) => Ipv6Addr::from_bits(bits).into(),
    }
}
