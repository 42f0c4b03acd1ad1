//! The variables through which platforms hand a job its identity.

use std::env;

/// A variable without the white space around it. An empty one counts as not set.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(crate) fn is_set(name: &str) -> bool {
    variable(name).is_some()
}

/// The names of all the variables that are set, in order.
pub(crate) fn names() -> Vec<String> {
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let mut names: Vec<String> = names.filter(|name| is_set(name)).collect();
    names.sort_unstable();
    names
}
