//! The way from a record to the sink. A slow sink makes requests wait; it never loses a record.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use federant_core::Time;
use federant_core::text::printable;
use serde::{Serialize, Serializer};
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::timeout;

use super::{Record, Severity};

/// The records that may wait for the sink, in bytes: some thousands of them.
const QUEUE_BYTES: u32 = 4 << 20;

/// How long a request waits for the sink.
const PATIENCE: Duration = Duration::from_secs(2);

/// After a write, records gather for this long, so that a busy broker makes few system calls.
const GATHER_TIME: Duration = Duration::from_millis(1);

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
}

#[derive(Debug, thiserror::Error)]
#[error("the audit log is not being read")]
pub struct Stalled;

struct Queued {
    line: Vec<u8>,
    _room: Option<OwnedSemaphorePermit>,
    written: Option<oneshot::Sender<()>>,
}

impl AuditLog {
    /// Starts the thread that writes to `sink`.
    pub fn new(sink: impl Write + Send + 'static, style: Style) -> io::Result<Self> {
        let (queue, lines) = mpsc::channel();
        thread::Builder::new().name("audit".to_owned()).spawn(move || write_out(&lines, sink))?;
        Ok(Self { style, queue, room: Arc::new(Semaphore::new(QUEUE_BYTES as usize)) })
    }

    /// Puts the record in the queue.
    pub(crate) async fn record(&self, record: &Record) -> Result<(), Stalled> {
        let claims = match self.style {
            Style::Json { claims: true } => record.claims.as_deref(),
            _ => None,
        };
        let details =
            Details { record, claims: claims.and_then(|json| serde_json::from_str(json).ok()) };
        let line = self.line(record.severity(), record.time, record, &details);
        let room = Arc::clone(&self.room).acquire_many_owned(size(&line));
        let room = timeout(PATIENCE, room).await.map_err(|_| Stalled)?.ok();
        self.queue.send(Queued { line, _room: room, written: None }).map_err(|_| Stalled)
    }

    /// Waits until all that is queued has been written.
    pub async fn flush(&self) -> Result<(), Stalled> {
        let (written, done) = oneshot::channel();
        let marker = Queued { line: Vec::new(), _room: None, written: Some(written) };
        self.queue.send(marker).map_err(|_| Stalled)?;
        timeout(PATIENCE, done).await.map_err(|_| Stalled)?.map_err(|_| Stalled)
    }

    /// Logs an event that is no request's. Unlike a record, it is dropped if the queue is full.
    pub fn notice(&self, severity: Severity, message: &str) {
        let time = chrono::Utc::now();
        let line = self.line(severity, time, &message, &serde_json::json!({"time": time}));
        if let Ok(room) = Arc::clone(&self.room).try_acquire_many_owned(size(&line)) {
            let _ = self.queue.send(Queued { line, _room: Some(room), written: None });
        }
    }

    /// Whether the queue is nearly full.
    pub fn is_stalled(&self) -> bool {
        self.room.available_permits() < QUEUE_BYTES as usize / 8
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
    u32::try_from(line.len()).map_or(QUEUE_BYTES, |size| size.min(QUEUE_BYTES))
}

fn write_out(lines: &mpsc::Receiver<Queued>, mut sink: impl Write) {
    let mut bytes = Vec::new();
    while let Ok(first) = lines.recv() {
        let batch: Vec<Queued> = std::iter::once(first).chain(lines.try_iter()).collect();
        bytes.clear();
        batch.iter().for_each(|queued| bytes.extend_from_slice(&queued.line));
        write_whatever_it_takes(&mut sink, &bytes);
        for written in batch.into_iter().filter_map(|queued| queued.written) {
            let _ = written.send(());
        }
        thread::sleep(GATHER_TIME);
    }
}

/// A sink that fails, as on a full disk, counts as one that is slow.
fn write_whatever_it_takes(sink: &mut impl Write, mut bytes: &[u8]) {
    let pause = || thread::sleep(Duration::from_millis(20));
    while !bytes.is_empty() {
        match sink.write(bytes) {
            Ok(count @ 1..) => bytes = bytes.get(count..).unwrap_or_default(),
            Ok(0) | Err(_) => pause(),
        }
    }
    while sink.flush().is_err() {
        pause();
    }
}
