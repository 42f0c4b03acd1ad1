//! Serves the inside of a `CONNECT` tunnel as a connection of its own.

use std::sync::Arc;

use hyper_util::rt::TokioIo;
use tokio::sync::watch;

use super::activity::Activity;
use super::{Connection, Handler, Peer, Request, Tls};

/// Takes the connection over once `request` has been answered with a 200.
pub fn serve_tunnel(request: Request, tls: Tls, handler: Arc<impl Handler>, outer: &Peer) {
    let peer = Peer {
        address: outer.address,
        port: outer.port,
        certificate: None,
        activity: Activity::new(),
    };
    tokio::spawn(async move {
        // The tunnel has left its server, so nothing asks it to stop.
        let (_never, stopping) = watch::channel(());
        if let Ok(stream) = hyper::upgrade::on(request).await {
            Connection { handler, peer, stopping }.open(TokioIo::new(stream), Some(tls)).await;
        }
    });
}
