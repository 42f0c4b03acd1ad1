//! The emulator's two ports, both on loopback.

use std::net::Ipv4Addr;

use federant_broker::server::{Server, Tls};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::folder::{Folder, PORTS};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Ports {
    pub(crate) tls: u16,
    /// For the proxy and the page, whose clients do not know the emulator's authority.
    pub(crate) plain: u16,
}

impl Ports {
    pub(crate) async fn listen(folder: &Folder, tls: Tls) -> Result<(Self, [Server; 2]), Error> {
        let last = Self::last(folder).unwrap_or_default();
        let servers = [bind(last.tls, Some(tls)).await?, bind(last.plain, None).await?];
        let [tls, plain] = &servers;
        let ports = Self { tls: tls.address()?.port(), plain: plain.address()?.port() };
        folder.write(PORTS, serde_json::json!(ports).to_string())?;
        Ok((ports, servers))
    }

    pub(crate) fn last(folder: &Folder) -> Option<Self> {
        folder.read_json(PORTS).ok().flatten()
    }

    pub(crate) fn url(self) -> String {
        format!("https://127.0.0.1:{}", self.tls)
    }

    pub(crate) fn plain_url(self) -> String {
        format!("http://127.0.0.1:{}", self.plain)
    }
}

/// Tries the port of the last start first, so that a shell that has read `DIR/env` goes on working.
async fn bind(port: u16, tls: Option<Tls>) -> Result<Server, Error> {
    match Server::bind((Ipv4Addr::LOCALHOST, port).into(), tls.clone()).await {
        Ok(server) => Ok(server),
        Err(_) => Server::bind((Ipv4Addr::LOCALHOST, 0).into(), tls).await.map_err(Error::Listen),
    }
}
