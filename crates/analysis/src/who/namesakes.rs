//! Accounts that may be one and the same, since a name holds a value that is not known yet.

use std::collections::{BTreeMap, HashSet};

use federant_core::Setup;
use federant_core::model::Target;
use federant_core::symbols::Symbols;

use super::Route;

/// Keeps an account from being reached by "nobody" while one that it may be is reached.
pub(super) fn add_namesakes(setup: &Setup, by_target: &mut BTreeMap<Target, Vec<Route>>) {
    let symbols = &setup.symbols;
    if symbols.is_empty() {
        return;
    }
    let accounts = || by_target.iter().filter(|(target, _)| target.is_account());
    // Two accounts that the inputs both create are different ones.
    let elsewhere: HashSet<_> = setup.accounts_from_elsewhere.iter().map(String::as_str).collect();
    let undeclared: Vec<_> = accounts().filter(|(it, _)| elsewhere.contains(it.name())).collect();
    let mut additions = Vec::new();
    for (account, _) in accounts().filter(|(_, routes)| routes.is_empty()) {
        let others = undeclared.iter().map(|(target, routes)| (*target, routes.as_slice()));
        additions.push((account.clone(), routes_to_namesakes(symbols, account.name(), others)));
    }
    by_target.extend(additions);
}

/// The routes to those of `others` that may be the account `email`, marked as not certain.
pub(super) fn routes_to_namesakes<'r>(
    symbols: &Symbols,
    email: &str,
    others: impl Iterator<Item = (&'r Target, &'r [Route])>,
) -> Vec<Route> {
    let mut found = Vec::new();
    for (other, routes) in others {
        if other.is_account() && symbols.could_equal(email, other.name()) {
            let why = format!("they reach {}, which may be this account", other.quoted());
            found
                .extend(routes.iter().map(|it| Route { unknown: Some(why.clone()), ..it.clone() }));
        }
    }
    found
}
