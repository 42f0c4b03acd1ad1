//! Lists, a page at a time.

use std::collections::BTreeMap;
use std::ops::Bound;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use federant_core::wire::iam::ApiError;
use serde_json::{Value, json};

use super::{Admin, Answer, fields};

/// The name of a list in its reply, and Google's page sizes for it.
pub(crate) struct List {
    pub(crate) key: &'static str,
    pub(crate) usual: usize,
    pub(crate) most: usize,
}

impl List {
    /// A page token names the last item given, so a write between two pages skips or repeats none.
    pub(crate) fn page<T>(
        &self,
        admin: Admin<'_>,
        by_id: &BTreeMap<String, T>,
        show: impl Fn(&T) -> Value,
    ) -> Answer {
        // Cloud Storage has its own name for it.
        let size = admin.call.query("pageSize").or(admin.call.query("maxResults"));
        let size = match size.map(|size| size.parse::<usize>()) {
            None | Some(Ok(0)) => self.usual,
            Some(Ok(size)) => size.min(self.most),
            Some(Err(_)) => return Err(ApiError::invalid_argument("Invalid page size.")),
        };
        let start = match admin.call.query("pageToken").filter(|token| !token.is_empty()) {
            None => Bound::Unbounded,
            Some(token) => Bound::Excluded(
                self.last_id(&token)
                    .ok_or_else(|| ApiError::invalid_argument("Invalid page token."))?,
            ),
        };
        let mut rest = by_id.range((start, Bound::Unbounded));
        let page: Vec<_> = rest.by_ref().take(size).collect();
        let next = rest.next().and(page.last());
        let next = next.map(|(id, _)| BASE64_URL_SAFE_NO_PAD.encode(format!("{}/{id}", self.key)));
        let items: Vec<Value> = page.into_iter().map(|(_, item)| show(item)).collect();
        Ok(fields::message([json!({self.key: items, "nextPageToken": next})]))
    }

    fn last_id(&self, token: &str) -> Option<String> {
        let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
        Some(text.strip_prefix(self.key)?.strip_prefix('/')?.to_owned())
    }
}

/// gcloud writes `True` and `False`.
pub(super) fn shows_deleted(admin: Admin<'_>) -> bool {
    admin.call.query("showDeleted").is_some_and(|flag| flag.eq_ignore_ascii_case("true"))
}
