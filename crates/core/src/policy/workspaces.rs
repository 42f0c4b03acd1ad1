//! The mapping from Terraform workspaces to accounts.
//!
//! It is lowered to a provider in a private pool and to bindings on that pool, so that it needs no
//! decision path of its own. What remains here is the choice of the account, which these callers do
//! not name.

use std::collections::HashMap;

use super::{Identity, Provider, SUBJECT};
use crate::member::Selector;
use crate::names::AccountEmail;
use crate::refusal::BindingFault;

const BY_ID: &str = "id_and_phase";
const BY_NAME: &str = "name_and_phase";

pub(super) const MAPPING: [(&str, &str); 3] = [
    (SUBJECT, "assertion.terraform_workspace_id"),
    (
        "attribute.id_and_phase",
        "assertion.terraform_workspace_id + ':' + assertion.terraform_run_phase",
    ),
    (
        "attribute.name_and_phase",
        "assertion.terraform_organization_name + '/' + assertion.terraform_workspace_name + ':' + \
         assertion.terraform_run_phase",
    ),
];

#[derive(Debug)]
pub struct Workspaces {
    pub(super) provider: Provider,
    /// By `WORKSPACE:PHASE`. A listed workspace has both phases, even if one has no account.
    pub(super) accounts: HashMap<String, Option<AccountEmail>>,
}

impl Workspaces {
    pub fn is_empty(&self) -> bool {
        self.accounts.is_empty()
    }

    pub fn provider(&self) -> &Provider {
        &self.provider
    }

    /// The account for a run. An entry for its workspace's id hides one for the name.
    pub fn account_for(&self, run: &Identity) -> Result<&AccountEmail, BindingFault> {
        let listed = [BY_ID, BY_NAME]
            .into_iter()
            .find_map(|attribute| self.accounts.get(run.attribute(attribute)?));
        listed.and_then(Option::as_ref).ok_or_else(|| {
            let (workspace, phase) =
                run.attribute(BY_NAME).and_then(|key| key.rsplit_once(':')).unwrap_or_default();
            BindingFault::UnmappedWorkspace {
                workspace: workspace.to_owned(),
                phase: phase.to_owned(),
            }
        })
    }
}

/// The key in [`Workspaces::accounts`] for one phase of a workspace, and the selector that takes in
/// its runs. `None` if `workspace` is neither `ORGANIZATION/NAME` nor an id.
pub(crate) fn lower(workspace: &str, phase: &str) -> Option<(String, Selector)> {
    let plain = |part: &str| {
        !part.is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
    };
    let attribute = match workspace.split_once('/') {
        Some((organization, name)) => (plain(organization) && plain(name)).then_some(BY_NAME),
        None => workspace.strip_prefix("ws-").is_some_and(plain).then_some(BY_ID),
    }?;
    let key = format!("{workspace}:{phase}");
    Some((key.clone(), Selector::Attribute { name: attribute.to_owned(), value: key }))
}
