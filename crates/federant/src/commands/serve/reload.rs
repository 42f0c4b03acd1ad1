//! Takes up edits to the set-up and the TLS files. A broken edit changes nothing.
//!
//! It polls, because file events do not cross Kubernetes' symlink swaps or Cloud Run's volumes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, io, thread};

use federant_broker::Broker;
use federant_broker::audit::{AuditLog, Severity};
use federant_broker::metrics::Metrics;
use federant_broker::server::Tls;
use federant_core::Diagnostic;

use super::load::{SetupSource, TlsFiles};
use crate::print::Mistakes;

const POLL: Duration = Duration::from_millis(400);

/// Reloads, and returns any warnings.
type Reload = Box<dyn Fn() -> anyhow::Result<Vec<Diagnostic>> + Send>;

/// For each file, where it really is, when it changed and how long it is.
type Fingerprint = Vec<Option<(PathBuf, SystemTime, u64)>>;

/// Files, first looked at before they are first read, so that no edit goes unseen.
#[derive(Clone)]
pub(super) struct Files {
    paths: Vec<PathBuf>,
    last_seen: Fingerprint,
}

impl Files {
    pub(super) fn new(paths: Vec<PathBuf>) -> Self {
        Self { last_seen: fingerprint(&paths), paths }
    }

    /// Looks again, and tells whether nothing has changed since the last look.
    fn are_settled(&mut self) -> bool {
        std::mem::replace(&mut self.last_seen, fingerprint(&self.paths)) == self.last_seen
    }
}

pub(super) struct Watched {
    name: &'static str,
    files: Files,
    reload: Reload,
    last_loaded: Fingerprint,
    failing: bool,
}

impl Watched {
    pub(super) fn setup(source: SetupSource, broker: Arc<Broker>) -> Self {
        let files = source.files.clone();
        let reload = move || {
            let (policy, warnings) = source.load()?;
            broker.set_policy(policy);
            Ok(warnings)
        };
        Self::new("set-up", files, Box::new(reload))
    }

    pub(super) fn tls(source: TlsFiles, tls: Tls) -> Self {
        let files = source.files.clone();
        let reload = move || {
            tls.replace(&source.load()?);
            Ok(Vec::new())
        };
        Self::new("TLS certificate", files, Box::new(reload))
    }

    fn new(name: &'static str, files: Files, reload: Reload) -> Self {
        Self { name, last_loaded: files.last_seen.clone(), files, reload, failing: false }
    }

    fn poll(&mut self, audit: &AuditLog) {
        // Half of a file can be valid and yet lack a condition, so wait until the writing stops.
        if !self.files.are_settled() || self.files.last_seen == self.last_loaded {
            return;
        }
        self.last_loaded = self.files.last_seen.clone();
        let outcome = (self.reload)();
        self.failing = outcome.is_err();
        match outcome {
            Ok(warnings) => {
                audit.notice(Severity::Info, &format!("reloaded the {}", self.name));
                warnings
                    .iter()
                    .for_each(|warning| audit.notice(Severity::Warning, &warning.to_string()));
            }
            Err(error) => {
                let message = format!("kept the last good {}: {}", self.name, one_line(&error));
                audit.notice(Severity::Error, &message);
            }
        }
    }
}

pub(super) fn start(
    mut watched: Vec<Watched>,
    audit: AuditLog,
    metrics: Option<Arc<Metrics>>,
) -> io::Result<()> {
    let watch = move || {
        loop {
            thread::sleep(POLL);
            watched.iter_mut().for_each(|input| input.poll(&audit));
            if let Some(metrics) = &metrics {
                metrics.set_reload_failing(watched.iter().filter(|input| input.failing).count());
            }
        }
    };
    // As much stack as the main thread had for the same parsers.
    thread::Builder::new().name("reload".to_owned()).stack_size(8 << 20).spawn(watch).map(drop)
}

fn fingerprint(files: &[PathBuf]) -> Fingerprint {
    let of = |path: &PathBuf| {
        // A pipe cannot be read twice.
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        Some((fs::canonicalize(path).ok()?, metadata.modified().ok()?, metadata.len()))
    };
    files.iter().map(of).collect()
}

fn one_line(error: &anyhow::Error) -> String {
    let Some(Mistakes(problems)) = error.downcast_ref() else { return format!("{error:#}") };
    let errors = problems.iter().filter(|problem| problem.is_error()).take(10);
    errors.map(ToString::to_string).collect::<Vec<_>>().join("; ")
}
