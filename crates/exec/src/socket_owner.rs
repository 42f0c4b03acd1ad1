//! Which user is at the other end of a loopback connection, from Linux's tables of sockets.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};

const ESTABLISHED: &str = "01";

/// A table that changes while it is read can skip a row.
const READINGS: usize = 3;

/// Whether this system tells. Others have no such tables, and in some sandboxes they are empty.
pub(crate) fn can_be_known() -> bool {
    let trial = || -> io::Result<bool> {
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let client = TcpStream::connect(server.local_addr()?)?;
        Ok(is_this_user(client.local_addr()?, server.local_addr()?))
    };
    trial().unwrap_or(false)
}

pub(crate) fn is_this_user(client: SocketAddr, server: SocketAddr) -> bool {
    let owner = (0..READINGS).find_map(|_| owner(client, server));
    owner.is_some() && owner == this_user()
}

#[cfg(unix)]
fn this_user() -> Option<u32> {
    Some(rustix::process::geteuid().as_raw())
}

#[cfg(not(unix))]
fn this_user() -> Option<u32> {
    None
}

fn owner(client: SocketAddr, server: SocketAddr) -> Option<u32> {
    // Java makes IPv4 connections from IPv6 sockets.
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(File::open);
    let mut rows = tables.flat_map(|table| BufReader::new(table).lines().map_while(Result::ok));
    rows.find_map(|row| {
        let columns: Vec<&str> = row.split_whitespace().collect();
        let [_, local, remote, ESTABLISHED, _, _, _, user, _, inode, ..] = *columns else {
            return None;
        };
        // A socket that no process holds shows root as its user.
        let is_it = inode != "0" && address(local)? == client && address(remote)? == server;
        is_it.then(|| user.parse().ok())?
    })
}

/// Reads `0100007F:1F90`. The address is printed as 32-bit words in the machine's byte order.
fn address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let printed = const_hex::decode(words).ok()?;
    let words = printed.as_chunks().0.iter().map(|word| u32::from_be_bytes(*word));
    let bytes: Vec<u8> = words.flat_map(u32::to_ne_bytes).collect();
    let ip = match <[u8; 4]>::try_from(bytes) {
        Ok(four) => IpAddr::from(four),
        Err(bytes) => Ipv6Addr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
    };
    Some(SocketAddr::new(ip, u16::from_str_radix(port, 16).ok()?))
}
