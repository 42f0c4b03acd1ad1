//! Finds out which sensitive values reach the resources that bear on access.

use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use federant_core::setup::{Sensitive, SensitiveValue, Uses};

use super::declared::Declared;
use crate::value::Value;

/// The attributes that speak of claims. All others make up names.
const ABOUT_CLAIMS: [&str; 7] = [
    "attribute_condition",
    "attribute_mapping",
    "condition",
    "member",
    "members",
    "oidc",
    "policy_data",
];

pub(super) fn trace(declared: &Declared, into: &mut Sensitive) {
    let marked: HashSet<_> = declared.sensitive.iter().filter(|text| !text.is_empty()).collect();
    if marked.is_empty() {
        return;
    }
    let listed = Vec::from_iter(marked.iter().copied());
    let mut uses: Vec<Option<Uses>> = vec![None; listed.len()];
    match AhoCorasick::builder().ascii_case_insensitive(true).build(&listed) {
        Ok(finder) => {
            for resource in &declared.resources {
                into.lookalikes.insert(resource.header.file().to_owned());
                for attribute in resource.attributes.entries().unwrap_or_default() {
                    let name = attribute.key.as_str().unwrap_or_default();
                    each_leaf(&attribute.value, &mut |leaf, text| {
                        // A plan marks whole attributes, and its values carry no mark themselves.
                        let is_marked = leaf.span.excerpt().is_none() && marked.contains(&text);
                        if !leaf.sensitive && !is_marked {
                            into.lookalikes.insert(text);
                            return;
                        }
                        for found in finder.find_overlapping_iter(&text) {
                            if let Some(uses) = uses.get_mut(found.pattern().as_usize()) {
                                uses.get_or_insert_default().add(use_in(
                                    name,
                                    &text,
                                    found.range(),
                                ));
                            }
                        }
                    });
                }
            }
        }
        Err(_) => uses.fill(Some(Uses::ALL)),
    }
    into.values.extend(listed.into_iter().zip(uses).filter_map(|(value, uses)| {
        Some(SensitiveValue { value: value.as_str().into(), uses: uses? })
    }));
}

/// The use of the value that stands at `found` in the `text` of an attribute.
fn use_in(attribute: &str, text: &str, found: Range<usize>) -> Uses {
    if ABOUT_CLAIMS.contains(&attribute) {
        return Uses { in_a_call: text.contains('('), ..Uses::default() };
    }
    let part = |range| text.get(range).unwrap_or_default();
    // In a full name, every other segment is a word of Google's, such as `providers`.
    if text.starts_with("projects/") && part(0..found.start).matches('/').count() % 2 == 0 {
        return Uses::default();
    }
    let joins = ['-', '_'];
    let is_joined =
        part(0..found.start).ends_with(joins) || part(found.end..text.len()).starts_with(joins);
    let is_one_word = part(found).chars().all(char::is_alphanumeric);
    Uses { in_a_name: true, as_a_name: !(is_joined && is_one_word), in_a_call: false }
}

fn each_leaf(value: &Value, visit: &mut impl FnMut(&Value, String)) {
    match value.as_collection() {
        Some(collection) => collection.values().iter().for_each(|item| each_leaf(item, visit)),
        None => value.each_text(&mut |text| visit(value, text.to_owned())),
    }
}
