//! Takes up edits to the set-up and the TLS files. A broken edit changes nothing.

use std::sync::Arc;
use std::{io, thread};

use federant_broker::audit::{AuditLog, Severity};
use federant_broker::metrics::Metrics;
use federant_broker::watch::{BeingWritten, POLL, WatchedFiles};
use federant_core::Diagnostic;

use crate::print::Mistakes;

/// The warnings about what was loaded, or why it was not.
type Reloaded = anyhow::Result<Vec<Diagnostic>>;

pub(super) struct Watched {
    name: &'static str,
    reload_if_changed: Box<dyn FnMut() -> Result<Option<Reloaded>, BeingWritten> + Send>,
    status: Status,
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Current,
    BeingWritten,
    Broken,
}

impl Watched {
    /// `apply` gets only what `load` made of files that were whole, and gives its warnings.
    pub(super) fn new<T>(
        name: &'static str,
        mut files: WatchedFiles,
        load: impl Fn() -> anyhow::Result<T> + Send + 'static,
        apply: impl Fn(T) -> Vec<Diagnostic> + Send + 'static,
    ) -> Self {
        let reload = move || Ok(files.load_if_changed(&load)?.map(|loaded| loaded.map(&apply)));
        Self { name, reload_if_changed: Box::new(reload), status: Status::Current }
    }

    fn poll(&mut self, audit: &AuditLog) {
        let name = self.name;
        self.status = match (self.reload_if_changed)() {
            Ok(None) => return,
            Err(_) if self.status == Status::BeingWritten => return,
            Err(busy) => {
                audit.notice(Severity::Warning, &format!("waiting to reload the {name}: {busy}"));
                Status::BeingWritten
            }
            Ok(Some(Ok(warnings))) => {
                audit.notice(Severity::Info, &format!("reloaded the {name}"));
                for warning in warnings {
                    audit.notice(Severity::Warning, &warning.to_string());
                }
                Status::Current
            }
            Ok(Some(Err(error))) => {
                let message = format!("kept the last good {name}: {}", one_line(&error));
                audit.notice(Severity::Error, &message);
                Status::Broken
            }
        };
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
                let behind = watched.iter().filter(|input| input.status != Status::Current);
                metrics.set_reload_failing(behind.count());
            }
        }
    };
    // As much stack as the main thread had for the same parsers.
    thread::Builder::new().name("reload".to_owned()).stack_size(8 << 20).spawn(watch).map(drop)
}

fn one_line(error: &anyhow::Error) -> String {
    let Some(Mistakes(problems)) = error.downcast_ref() else { return format!("{error:#}") };
    let errors = problems.iter().filter(|problem| problem.is_error()).take(10);
    errors.map(ToString::to_string).collect::<Vec<_>>().join("; ")
}
