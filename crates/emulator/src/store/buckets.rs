//! What is kept of Cloud Storage beside the buckets' policies, which are part of the set-up.

use std::collections::BTreeMap;

use federant_core::Time;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredBucket {
    pub(crate) created: Time,
    /// What clients have set, and expect to read back.
    pub(crate) settings: Map<String, Value>,
    pub(crate) objects: BTreeMap<String, StoredObject>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredObject {
    /// The name of the file that holds the content.
    pub(crate) file: String,
    pub(crate) size: usize,
    pub(crate) md5: String,
    pub(crate) crc32c: String,
    pub(crate) created: Time,
    pub(crate) settings: Map<String, Value>,
}

impl StoredObject {
    pub(crate) fn generation(&self) -> i64 {
        self.created.timestamp_micros()
    }
}
