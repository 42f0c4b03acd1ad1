//! The way from a record to the sink. A slow sink makes requests wait, and then stops tokens.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use federant_core::Time;
use federant_core::text::printable;
use serde::{Serialize, Serializer};
use serde_json::Value;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

use super::sink::{self, Queued, Sink, SinkState};
use super::{Record, Severity};

/// The records that may wait for the sink, in bytes: some thousands of them.
const QUEUE_BYTES: u32 = 4 << 20;

/// How long a request waits for the sink.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub enum Style {
    /// One object a line, as Cloud Logging reads it. With `claims`, those of genuine credentials too.
    Json { claims: bool },
    /// One sentence a line, for a person.
    Text,
}

#[derive(Clone)]
pub struct AuditLog {
    style: Style,
    queue: mpsc::Sender<Queued>,
    room: Arc<Semaphore>,
    sink_state: fn() -> SinkState,
    failing: Arc<AtomicBool>,
    /// Requests that got no token, and for whose records there was no room.
    unrecorded: Arc<AtomicU64>,
}

#[derive(Debug, thiserror::Error)]
#[error("the audit log is not being read")]
pub struct Stalled;

impl AuditLog {
    /// Starts the thread that writes to `output`.
    pub fn new(output: impl Write + Send + 'static, style: Style) -> io::Result<Self> {
        Self::start(output, || SinkState::Writable, style)
    }

    /// Like [`Self::new`], but it also knows of a pipe that is full or broken before it writes.
    pub fn stdout(style: Style) -> io::Result<Self> {
        if sink::stdout_is_closed() {
            return Err(io::Error::other(
                "stdout is closed, so no token would be recorded; to discard the audit log on \
                 purpose, start the broker with `>/dev/null`",
            ));
        }
        Self::start(io::stdout(), sink::state_of_stdout, style)
    }

    fn start(
        output: impl Write + Send + 'static,
        sink_state: fn() -> SinkState,
        style: Style,
    ) -> io::Result<Self> {
        let ((queue, lines), failing) = (mpsc::channel(), Arc::default());
        let sink = Sink { output, state: sink_state, failing: Arc::clone(&failing) };
        thread::Builder::new().name("audit".to_owned()).spawn(move || sink.write_out(&lines))?;
        let room = Arc::new(Semaphore::new(QUEUE_BYTES as usize));
        Ok(Self { style, queue, room, sink_state, failing, unrecorded: Arc::default() })
    }

    /// Queues the record of a federated token, unless the log is known not to work.
    pub(crate) async fn record_grant(&self, record: &Record) -> Result<(), Stalled> {
        if self.failing.load(Ordering::Relaxed) {
            return Err(Stalled);
        }
        self.enqueue(self.line_of(record), None).await
    }

    /// Writes the record of a Google token. If that takes too long, the record is taken back.
    pub(crate) async fn record_mint(&self, record: &Record) -> Result<(), Stalled> {
        self.write(self.line_of(record)).await
    }

    /// Queues the record of a request that got no token, or counts it if there is no room.
    pub(crate) async fn record_denial(&self, record: &Record) -> Result<(), Stalled> {
        self.enqueue(self.line_of(record), None).await.inspect_err(|_| {
            self.unrecorded.fetch_add(1, Ordering::Relaxed);
        })
    }

    /// Whether a record could be written now.
    pub(crate) async fn check(&self) -> Result<(), Stalled> {
        if self.failing.load(Ordering::Relaxed) || (self.sink_state)() == SinkState::Broken {
            return Err(Stalled);
        }
        self.write(Vec::new()).await
    }

    /// Waits until all that is queued has been written.
    pub async fn flush(&self) -> Result<(), Stalled> {
        timeout(PATIENCE, self.room.acquire_many(QUEUE_BYTES)).await.map(drop).map_err(|_| Stalled)
    }

    async fn write(&self, line: Vec<u8>) -> Result<(), Stalled> {
        let (written, done) = oneshot::channel();
        self.enqueue(line, Some(written)).await?;
        timeout(PATIENCE, done).await.map_err(|_| Stalled)?.map_err(|_| Stalled)
    }

    async fn enqueue(
        &self,
        line: Vec<u8>,
        written: Option<oneshot::Sender<()>>,
    ) -> Result<(), Stalled> {
        let room = Arc::clone(&self.room).acquire_many_owned(size(&line));
        let _room = timeout(PATIENCE, room).await.map_err(|_| Stalled)?.map_err(|_| Stalled)?;
        self.queue.send(Queued { line, _room, written }).map_err(|_| Stalled)?;
        if self.unrecorded.load(Ordering::Relaxed) > 0
            && self.room.available_permits() > QUEUE_BYTES as usize / 2
            && let count @ 1.. = self.unrecorded.swap(0, Ordering::Relaxed)
        {
            let message = format!("the log was full; requests that got 503 and no record: {count}");
            self.notice(Severity::Error, &message);
        }
        Ok(())
    }

    /// Logs an event that is no request's. Unlike a record, it is dropped if the queue is full.
    pub fn notice(&self, severity: Severity, message: &str) {
        let time = chrono::Utc::now();
        let line = self.line(severity, time, &message, &serde_json::json!({"time": time}));
        if let Ok(_room) = Arc::clone(&self.room).try_acquire_many_owned(size(&line)) {
            let _ = self.queue.send(Queued { line, _room, written: None });
        }
    }

    fn line_of(&self, record: &Record) -> Vec<u8> {
        let claims = match self.style {
            Style::Json { claims: true } => record.claims.as_deref(),
            _ => None,
        };
        let details =
            Details { record, claims: claims.and_then(|json| serde_json::from_str(json).ok()) };
        self.line(record.severity(), record.time, record, &details)
    }

    fn line(
        &self,
        severity: Severity,
        time: Time,
        message: &dyn Display,
        rest: &impl Serialize,
    ) -> Vec<u8> {
        let mut line = Vec::with_capacity(768);
        // Neither can fail: the keys are strings, and the writer is a vector.
        let _ = match self.style {
            Style::Json { .. } => {
                serde_json::to_writer(&mut line, &Line { severity, message, rest })
                    .map_err(io::Error::from)
            }
            Style::Text => {
                write!(line, "{} {}", time.format("%T"), printable(&message.to_string()))
            }
        };
        line.push(b'\n');
        line
    }
}

#[derive(Serialize)]
struct Line<'a, T> {
    severity: Severity,
    #[serde(serialize_with = "display")]
    message: &'a dyn Display,
    #[serde(flatten)]
    rest: T,
}

#[derive(Serialize)]
struct Details<'a> {
    #[serde(flatten)]
    record: &'a Record,
    #[serde(skip_serializing_if = "Option::is_none")]
    claims: Option<Value>,
}

fn display<S: Serializer>(value: &&dyn Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

fn size(line: &[u8]) -> u32 {
    let size = line.len() + size_of::<Queued>();
    u32::try_from(size).map_or(QUEUE_BYTES, |size| size.min(QUEUE_BYTES))
}
