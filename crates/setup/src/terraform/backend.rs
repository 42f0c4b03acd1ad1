//! Tells whose state a `terraform_remote_state` reads.

use std::path::Path;

use super::syntax::Block;
use crate::paths::{folder_of, real_path};
use crate::value::Value;

/// The worse fit comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    /// The state has the same name, but one side leaves its bucket to a variable or to `init`.
    Likely,
    Certain,
}

/// `backend` is that of the root in `folder`, and `state` is a data source of the root in `reader`.
pub(super) fn fit(
    backend: Option<&Block>,
    folder: &Path,
    state: &Value,
    reader: &Path,
) -> Option<Fit> {
    let kind = match backend {
        None => "local",
        Some(block) if &*block.kind == "cloud" => "remote",
        Some(block) => block.label(0),
    };
    if state.field("backend")?.as_str()? != kind {
        return None;
    }
    let config = state.field("config")?;
    let asked = |name: &str| Some(config.field(name)?.as_str()?.trim_matches('/'));
    let own = |name: &str| Some(backend?.body.get(name)?.as_str()?.trim_matches('/'));
    let (asked_name, own_name, places): (_, _, &[&str]) = match kind {
        "local" => {
            let place = |from: &Path, path: &str| {
                let path = from.join(path);
                Some(real_path(folder_of(&path))?.join(path.file_name()?))
            };
            let own = backend.and_then(|block| block.body.get("path")?.as_str());
            let asked = place(reader, config.field("path")?.as_str()?)?;
            return (asked == place(folder, own.unwrap_or("terraform.tfstate"))?)
                .then_some(Fit::Certain);
        }
        "gcs" if config.field("prefix").is_none() && own("bucket").is_some() => {
            (Some(""), own("prefix").or(Some("")), &["bucket"])
        }
        "gcs" => (asked("prefix"), own("prefix"), &["bucket"]),
        "s3" => (asked("key"), own("key"), &["bucket"]),
        "azurerm" => (asked("key"), own("key"), &["storage_account_name", "container_name"]),
        "http" => (asked("address"), own("address"), &[]),
        "remote" => {
            let workspaces =
                backend?.body.blocks.iter().find(|inner| &*inner.kind == "workspaces")?;
            let asked = config.field("workspaces")?.field("name")?.as_str();
            (asked, workspaces.body.get("name")?.as_str(), &["organization"])
        }
        _ => return None,
    };
    if asked_name? != own_name? {
        return None;
    }
    places.iter().try_fold(Fit::Certain, |fit, place| match (asked(place), own(place)) {
        (Some(asked), Some(own)) => (asked == own).then_some(fit),
        _ => Some(Fit::Likely),
    })
}
