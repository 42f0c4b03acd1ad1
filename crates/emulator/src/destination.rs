//! The hosts that a command asks the proxy for.

use std::str::FromStr;

use http::uri::Authority;

use crate::call::is_google;

pub(super) const HTTPS_PORT: u16 = 443;

/// A host that the command may reach, on port 443 unless another is named.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllowedHost(pub(crate) Destination);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Destination {
    pub(super) host: String,
    pub(super) port: u16,
}

impl FromStr for AllowedHost {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const USAGE: &str = "write one host's whole name, as in `registry.terraform.io`";
        let authority = Authority::from_str(text).map_err(|_| USAGE)?;
        if text.contains(['*', '@']) || (text != authority.host() && authority.port().is_none()) {
            return Err(USAGE);
        }
        match Destination::of(&authority) {
            google if is_google(&google.host) => Err("the emulator itself answers for this host"),
            other => Ok(Self(other)),
        }
    }
}

impl Destination {
    pub(super) fn of(authority: &Authority) -> Self {
        Self {
            host: authority.host().trim_end_matches('.').to_ascii_lowercase(),
            port: authority.port_u16().unwrap_or(HTTPS_PORT),
        }
    }
}
