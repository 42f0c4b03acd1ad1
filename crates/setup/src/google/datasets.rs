//! BigQuery's datasets, which have ways of their own to name a member and to give it a role.

use federant_core::names::AccountEmail;

use super::Draft;
use super::declared::Resource;
use super::resources::{entries_of, setting};
use crate::value::{Entry, Value};

pub(super) const KIND: &str = "google_bigquery_dataset";

impl Draft {
    /// The `access` blocks of a dataset, or a `google_bigquery_dataset_access`, which is one such.
    pub(super) fn dataset_access(&mut self, resource: &Resource) {
        let (own, mut grants) = (&resource.attributes, Vec::new());
        let blocks = own.field("access").map(entries_of);
        for block in blocks.unwrap_or_else(|| vec![Entry::of(own.clone(), own.clone())]) {
            let Entry { value, maybe_absent, .. } = block.within(resource.maybe_absent.as_ref());
            let get = |name| value.field(name).filter(|it| it.as_str() != Some(""));
            // `user_by_email` takes accounts as well as people.
            let by_email =
                |name, kind| Some(Value::formatted(kind, &[get(name)?], &get(name)?.span));
            let is_person = get("user_by_email")
                .and_then(Value::as_str)
                .is_some_and(|it| AccountEmail::parse(it).is_none());
            let account = by_email("user_by_email", "serviceAccount:{}").filter(|_| !is_person);
            if let Some(member) =
                get("iam_member").cloned().or(account).or(by_email("group_by_email", "group:{}"))
            {
                let maybe_absent =
                    maybe_absent.map(|maybe_absent| resource.header.holding(maybe_absent));
                let members = vec![Entry::of(member.clone(), member.clone())];
                self.bindings(&value, members, maybe_absent, &mut grants);
            }
        }
        self.on_other(resource, KIND, &grants);
    }
}

/// A member of a dataset's policy as IAM writes it. `None` for the groups that only BigQuery has.
pub(super) fn iam_member(member: Entry) -> Option<Entry> {
    const PREFIX: &str = "iamMember:";
    let start = match setting(&member.value).value {
        Ok(text) => text,
        Err(unknown) => unknown.fragments.first().cloned().unwrap_or_default(),
    };
    match start.as_str() {
        "projectOwners" | "projectWriters" | "projectReaders" => None,
        _ if start.starts_with(PREFIX) => {
            Some(Entry { value: member.value.after(PREFIX), ..member })
        }
        _ => Some(member),
    }
}
