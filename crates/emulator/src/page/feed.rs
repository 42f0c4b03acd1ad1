//! The latest events, for pages that wait for the next.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use federant_broker::audit::{Observer, Record, Severity};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::trace::Decision;
use crate::store::{Snapshot, Store};

const MAX_EVENTS: usize = 500;

/// A request is explained when a page asks, by the set-up that decided it. These many are kept.
const MAX_SETUPS: usize = 32;

/// How long a page waits for an event before it asks again.
const PATIENCE: Duration = Duration::from_secs(25);

pub(crate) struct Feed {
    store: Arc<Store>,
    /// Tells this run's cursors from an earlier one's.
    run: i64,
    recent: watch::Sender<Recent>,
}

#[derive(Default)]
struct Recent {
    events: VecDeque<Event>,
    /// Of all events so far.
    count: usize,
    setups: VecDeque<Arc<Snapshot>>,
}

#[derive(Clone)]
enum Event {
    Decision(Arc<Decision>),
    Notice(Value),
}

impl Feed {
    pub(crate) fn new(store: Arc<Store>) -> Self {
        Self { store, run: Utc::now().timestamp_micros(), recent: watch::Sender::default() }
    }

    pub(crate) fn notice(&self, severity: Severity, message: &str) {
        let notice = json!({"time": Utc::now(), "severity": severity, "message": message});
        self.recent.send_modify(|recent| recent.push(Event::Notice(notice)));
    }

    /// The events since `cursor`, as soon as there are any. Without one, all that are kept.
    pub(super) async fn after(&self, cursor: Option<&str>) -> Value {
        let seen = cursor.and_then(|cursor| cursor.strip_prefix(&format!("{}.", self.run)));
        let seen = seen.and_then(|count| count.parse::<usize>().ok());
        if let Some(seen) = seen {
            let mut changes = self.recent.subscribe();
            let news = async { drop(changes.wait_for(|recent| recent.count > seen).await) };
            let _ = tokio::time::timeout(PATIENCE, news).await;
        }

        let (count, events): (_, Vec<Event>) = {
            let Recent { events, count, .. } = &*self.recent.borrow();
            let old = events.len().saturating_sub(count.saturating_sub(seen.unwrap_or_default()));
            (*count, events.iter().skip(old).cloned().collect())
        };
        let shown = events.into_iter().map(|event| match event {
            Event::Decision(decision) => decision.show(),
            Event::Notice(notice) => notice,
        });
        json!({
            "cursor": format!("{}.{count}", self.run),
            "setup_version": format!("{}.{}", self.run, self.store.current().revision),
            "events": tokio::task::block_in_place(|| shown.collect::<Value>()),
        })
    }
}

impl Observer for Feed {
    fn observe(&self, record: &Record) {
        let snapshot = self.store.current();
        let mut decision = Decision::new(record, &snapshot);
        self.recent.send_modify(|recent| {
            decision.follow(recent.events.iter().rev().filter_map(|event| match event {
                Event::Decision(earlier) => Some(&**earlier),
                Event::Notice(_) => None,
            }));
            recent.push(Event::Decision(Arc::new(decision)));
            if recent.setups.back().is_none_or(|last| !Arc::ptr_eq(last, &snapshot)) {
                push_bounded(&mut recent.setups, snapshot, MAX_SETUPS);
            }
        });
    }
}

impl Recent {
    fn push(&mut self, event: Event) {
        self.count += 1;
        push_bounded(&mut self.events, event, MAX_EVENTS);
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, limit: usize) {
    if queue.len() == limit {
        queue.pop_front();
    }
    queue.push_back(item);
}
