//! Finds out which sensitive values reach the resources that bear on access.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use federant_core::setup::{Sensitive, SensitiveValue};

use super::Declared;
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
    // For each value that a resource uses, whether it is in a name.
    let mut uses = vec![None; listed.len()];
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
                            if let Some(in_name) = uses.get_mut(found.pattern().as_usize()) {
                                *in_name.get_or_insert(false) |= !ABOUT_CLAIMS.contains(&name);
                            }
                        }
                    });
                }
            }
        }
        Err(_) => uses.fill(Some(true)),
    }
    into.values.extend(listed.into_iter().zip(uses).filter_map(|(value, in_name)| {
        Some(SensitiveValue { value: value.as_str().into(), is_in_a_name: in_name? })
    }));
}

fn each_leaf(value: &Value, visit: &mut impl FnMut(&Value, String)) {
    match value.as_collection() {
        Some(collection) => collection.values().iter().for_each(|item| each_leaf(item, visit)),
        None => value.each_text(&mut |text| visit(value, text.to_owned())),
    }
}
