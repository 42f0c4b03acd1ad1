//! Looks up pools, which linger for a while after they are deleted.

use federant_core::Time;
use federant_core::names::PoolName;
use federant_core::setup::Pool;
use federant_core::wire::iam::ApiError;

use super::{no_such_entity, precondition};
use crate::store::State;

/// A pool or a provider, and when it goes for good if it is deleted.
pub(super) type Found<T> = (T, Option<Time>);

pub(super) fn find(state: &State, name: &PoolName) -> Result<Found<Pool>, ApiError> {
    let deleted = || {
        let deleted = state.notes.deleted.get(name.as_str())?;
        Some((deleted.as_pool()?, Some(deleted.expires)))
    };
    state.pool(name).map(|pool| (pool.clone(), None)).or_else(deleted).ok_or_else(no_such_entity)
}

/// A pool that may be changed, or have its providers changed.
pub(super) fn active<'a>(state: &'a mut State, name: &PoolName) -> Result<&'a mut Pool, ApiError> {
    if state.notes.deleted.contains_key(name.as_str()) {
        return Err(precondition(format!("The pool {name} is deleted. Undelete it first.")));
    }
    state.pool_mut(name).ok_or_else(no_such_entity)
}

pub(super) fn already_exists() -> ApiError {
    ApiError::new(409, "ALREADY_EXISTS", "Requested entity already exists")
}

/// The ids of what is deleted directly under `parent`, which ends in a slash.
pub(super) fn deleted_ids<'a>(state: &'a State, parent: &'a str) -> impl Iterator<Item = &'a str> {
    let ids = state.notes.deleted.keys().filter_map(move |name| name.strip_prefix(parent));
    ids.filter(|id| !id.contains('/'))
}
