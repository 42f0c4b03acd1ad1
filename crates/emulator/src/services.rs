//! What the parts of a running emulator share.

use std::sync::{Arc, RwLockReadGuard};

use federant_analysis::Redactor;
use federant_broker::Broker;
use federant_broker::audit::{AuditLog, Severity};

use crate::destination::AllowedHost;
use crate::folder::Folder;
use crate::keys::{Authority, Keys};
use crate::page;
use crate::ports::Ports;
use crate::store::Store;

/// What the parts share.
pub(super) struct Services {
    pub(super) broker: Broker,
    pub(super) folder: Folder,
    pub(super) store: Arc<Store>,
    pub(super) keys: Arc<Keys>,
    pub(super) authority: Authority,
    pub(super) ports: Ports,
    pub(super) allowed_hosts: Vec<AllowedHost>,
    pub(super) feed: Arc<page::Feed>,
    pub(super) audit: AuditLog,
    pub(super) redactor: fn() -> RwLockReadGuard<'static, Redactor>,
}

impl Services {
    /// Tells the terminal and the page of something that is not the broker's doing.
    pub(super) fn notice(&self, severity: Severity, message: &str) {
        self.audit.notice(severity, message);
        self.feed.notice(severity, message);
    }
}
