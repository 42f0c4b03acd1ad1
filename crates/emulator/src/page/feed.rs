//! The latest events, for pages that wait for the next.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use federant_analysis::Redactor;
use federant_analysis::report::Text;
use federant_broker::audit::{Observer, Record, Severity};
use federant_core::Time;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::row;
use super::trace::Decision;
use crate::store::{Snapshot, Store};

/// These many refusals and warnings are kept, and as many other events beside them.
const MAX_EVENTS: usize = 500;

/// A request is explained when a page asks, by the set-up that decided it. These many are kept.
const MAX_SETUPS: usize = 32;

/// A page gets an answer at least this often, so that it can tell a quiet emulator from a stuck one.
const HEARTBEAT: Duration = Duration::from_secs(2);

pub(crate) struct Feed {
    store: Arc<Store>,
    /// Tells this run's cursors from an earlier one's.
    run: i64,
    recent: watch::Sender<Recent>,
}

#[derive(Default)]
struct Recent {
    /// They are kept apart, so that no number of grants pushes a refusal out.
    faults: Queue,
    others: Queue,
    /// Of all events so far.
    count: usize,
    /// Of all requests so far, by outcome.
    outcomes: BTreeMap<&'static str, usize>,
    setups: VecDeque<Arc<Snapshot>>,
}

#[derive(Default)]
struct Queue {
    /// Each with its number, counted from 1.
    events: VecDeque<(usize, Arc<Event>)>,
    dropped: usize,
}

enum Event {
    Decision(Box<Decision>),
    Notice { time: Time, severity: Severity, message: String },
}

/// What a page has not seen yet.
pub(super) struct News {
    run: i64,
    events: Vec<(usize, Arc<Event>)>,
    state: Value,
    setup: Arc<Snapshot>,
}

impl Feed {
    pub(crate) fn new(store: Arc<Store>) -> Self {
        Self { store, run: Utc::now().timestamp_micros(), recent: watch::Sender::default() }
    }

    pub(crate) fn notice(&self, severity: Severity, message: &str) {
        let notice = Event::Notice { time: Utc::now(), severity, message: message.to_owned() };
        self.recent.send_modify(|recent| recent.push(severity, notice));
    }

    /// The events since `cursor`, as soon as there are any. Without one, all that are kept.
    pub(super) async fn after(&self, cursor: Option<&str>) -> News {
        let seen = cursor.and_then(|cursor| cursor.strip_prefix(&format!("{}.", self.run)));
        let seen = seen.and_then(|count| count.parse::<usize>().ok());
        if let Some(seen) = seen {
            let mut changes = self.recent.subscribe();
            let news = async { drop(changes.wait_for(|recent| recent.count > seen).await) };
            let _ = tokio::time::timeout(HEARTBEAT, news).await;
        }

        let setup = self.store.current();
        let Recent { faults, others, count, outcomes, .. } = &*self.recent.borrow();
        let kept = faults.events.iter().chain(&others.events);
        let mut events = Vec::from_iter(kept.filter(|(number, _)| Some(*number) > seen).cloned());
        events.sort_by_key(|(number, _)| *number);
        let state = json!({
            "run": self.run.to_string(),
            "cursor": format!("{}.{count}", self.run),
            "setup_version": format!("{}.{}", self.run, setup.revision),
            "outcomes": outcomes,
            "kept": MAX_EVENTS,
            "dropped": {"faults": faults.dropped, "others": others.dropped},
        });
        News { run: self.run, events, state, setup }
    }
}

impl News {
    /// With a row of HTML for each event, the latest first. It may take a proof for each.
    pub(super) fn show(self, redactor: &Redactor) -> Value {
        let text = Text::new(redactor).about(&self.setup.model);
        let rows = self.events.iter().rev().map(|(number, event)| {
            let id = format!("event-{}-{number}", self.run);
            let row = match &**event {
                Event::Decision(decision) => row::decision(text, &id, decision),
                Event::Notice { time, severity, message } => {
                    row::notice(text, &id, *time, *severity, message)
                }
            };
            row.into_string()
        });
        json!({"state": self.state, "html": rows.collect::<String>()})
    }
}

impl Observer for Feed {
    fn observe(&self, record: &Record) {
        let snapshot = self.store.current();
        let mut decision = Decision::new(record, &snapshot);
        self.recent.send_modify(|recent| {
            let granted = recent.others.events.iter().rev();
            decision.follow(granted.filter_map(|(_, event)| match &**event {
                Event::Decision(earlier) => Some(&**earlier),
                Event::Notice { .. } => None,
            }));
            *recent.outcomes.entry(record.outcome.name()).or_default() += 1;
            recent.push(record.severity(), Event::Decision(Box::new(decision)));
            if recent.setups.back().is_none_or(|last| !Arc::ptr_eq(last, &snapshot)) {
                recent.setups.push_back(snapshot);
            }
            if recent.setups.len() > MAX_SETUPS {
                recent.setups.pop_front();
            }
        });
    }
}

impl Recent {
    fn push(&mut self, severity: Severity, event: Event) {
        self.count += 1;
        let queue = if severity == Severity::Info { &mut self.others } else { &mut self.faults };
        queue.events.push_back((self.count, Arc::new(event)));
        if queue.events.len() > MAX_EVENTS {
            queue.events.pop_front();
            queue.dropped += 1;
        }
    }
}
