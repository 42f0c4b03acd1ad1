//! Remedies for a member that Google would refuse.

use std::collections::HashMap;

use federant_core::Model;
use federant_core::diagnostic::Edit;
use federant_core::member::{FederatedMember, Selector};
use federant_core::names::PoolName;
use federant_setup::edit::{pool_addresses, with_reference};

use super::remedy::Remedy;
use crate::findings::Finding;

/// The addresses of the pools that each file can refer to.
pub(super) type Pools = HashMap<String, Vec<String>>;

pub(super) fn remedies(model: &Model, finding: &Finding, pools: &mut Pools) -> Vec<Remedy> {
    let grant = finding.grants.first().and_then(|&id| model.grants().get(id));
    let Some((old, grant)) = grant.and_then(|it| Some((it.member.known()?, it))) else {
        return Vec::new();
    };
    let all = Vec::from_iter(model.pools().iter().filter_map(|pool| meant_in(model, pool, old)));
    let [meant] = all.as_slice() else { return Vec::new() };
    let edit = Edit { span: grant.member.span.clone(), old: old.clone(), new: meant.to_string() };
    let in_place =
        Remedy::new("write the member as Google requires it").setting(model, finding, &edit);

    // A reference needs no project number, and stays right in every environment.
    let (start, rest) = edit.new.split_once(meant.pool.as_str()).unwrap_or_default();
    let kept = rest.strip_suffix(meant.selector.value().unwrap_or_default()).unwrap_or(rest);
    let addresses =
        pools.entry(edit.span.file().to_owned()).or_insert_with(|| pool_addresses(&edit.span));
    let by_reference = addresses.iter().filter_map(|address| {
        let reference = format!("{address}.name");
        let replacement = with_reference(&edit.span, start, &reference, kept)?;
        let remedy = Remedy::new(format!("name the member's pool by `{reference}`"));
        Some(remedy.meaning(model, finding, &edit).and(Ok(vec![replacement])))
    });
    let mut remedies = Vec::from_iter(by_reference);
    let place = if old.contains(meant.pool.as_str()) { 0 } else { remedies.len() };
    remedies.insert(place, in_place);
    remedies
}

/// The member of `pool` that `text` means, if it has the pool's id and names no other project.
fn meant_in(model: &Model, pool: &PoolName, text: &str) -> Option<FederatedMember> {
    let id = format!("/{}/", pool.id());
    let (before, selector) = text.match_indices(&id).find_map(|(at, _)| {
        let rest = text.get(at + id.len()..)?;
        let provider = rest.strip_prefix("providers/").and_then(|it| it.split_once('/'));
        Some((text.get(..at)?, Selector::parse(provider.map_or(rest, |(_, rest)| rest))?))
    })?;
    let project = before.split('/').skip_while(|part| *part != "projects").nth(1);
    project
        .is_none_or(|project| model.project(project) == model.project(pool.project()))
        .then(|| FederatedMember { pool: pool.clone(), selector })
}
