//! Warnings that any request can cause, kept from flooding the log.

use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::audit::{AuditLog, Severity};

const INTERVAL: Duration = Duration::from_mins(1);

type LastTold = Mutex<Option<Instant>>;

pub(crate) struct Notices {
    audit: AuditLog,
    told_of_proxy: AtomicBool,
    crowding: LastTold,
    not_ready: LastTold,
}

impl Notices {
    pub(crate) fn new(audit: AuditLog) -> Self {
        let (crowding, not_ready) = Default::default();
        Self { audit, told_of_proxy: AtomicBool::new(false), crowding, not_ready }
    }

    pub(super) fn ignored_proxy(&self, proxy: IpAddr) {
        if !self.told_of_proxy.swap(true, Ordering::Relaxed) {
            let message = format!(
                "X-Forwarded-For from {proxy} is ignored, so all its callers count as one; if that \
                 is your proxy, set --trusted-proxies"
            );
            self.audit.notice(Severity::Warning, &message);
        }
    }

    pub(super) fn crowding(&self, newcomer: IpAddr) {
        if is_due(&self.crowding) {
            let message = format!(
                "there was no room for a connection from {newcomer}; those that have waited longest \
                 for their clients are being closed, or else new ones"
            );
            self.audit.notice(Severity::Warning, &message);
        }
    }

    pub(super) fn not_ready(&self, cause: &str) {
        if is_due(&self.not_ready) {
            self.audit.notice(Severity::Error, &format!("not ready: {cause}"));
        }
    }
}

fn is_due(last_told: &LastTold) -> bool {
    let mut last_told = last_told.lock().unwrap_or_else(PoisonError::into_inner);
    let is_due = last_told.is_none_or(|at| at.elapsed() >= INTERVAL);
    if is_due {
        *last_told = Some(Instant::now());
    }
    is_due
}
