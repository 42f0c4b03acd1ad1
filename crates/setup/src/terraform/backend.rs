//! Tells whose state a `terraform_remote_state` reads.

use std::path::Path;

use super::syntax::{Block, Expr};
use crate::paths::{folder_of, real_path};
use crate::value::Value;

/// Where a state is kept.
pub(crate) struct StateAddress {
    backend: String,
    /// Its prefix, key, path or workspace.
    name: String,
    /// The bucket or the like that holds it, as far as that is written down.
    holder: Vec<Option<String>>,
}

/// The worse fit comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    /// The state has the same name, but one side leaves its bucket to a variable or to `init`.
    Likely,
    Certain,
}

/// A setting of a backend.
#[derive(Clone, Copy, PartialEq)]
enum Given<'a> {
    LeftOut,
    Unknown,
    Text(&'a str),
}

impl<'a> Given<'a> {
    fn of<T>(written: Option<&'a T>, text: fn(&'a T) -> Option<&'a str>) -> Self {
        written.map_or(Self::LeftOut, |written| text(written).map_or(Self::Unknown, Self::Text))
    }
}

impl StateAddress {
    /// That of the root module in `folder`, which has this `backend` or `cloud` block.
    pub(super) fn of_root(block: Option<&Block>, folder: &Path) -> Option<Self> {
        let backend = match block {
            None => "local",
            Some(block) if &*block.kind == "cloud" => "remote",
            Some(block) => block.label(0),
        };
        Self::new(backend, folder, |name| {
            let mut body = block.map(|block| &block.body);
            if name == "name" {
                let mut blocks = body.into_iter().flat_map(|body| &body.blocks);
                body = blocks.find(|inner| &*inner.kind == "workspaces").map(|inner| &inner.body);
            }
            Given::of(body.and_then(|body| body.get(name)), Expr::as_str)
        })
    }

    /// The one that a data source of the root module in `folder` reads.
    pub(crate) fn of_data_source(attributes: &Value, folder: &Path) -> Option<Self> {
        let config = attributes.field("config")?;
        config.as_collection()?;
        Self::new(attributes.field("backend")?.as_str()?, folder, |name| {
            let holder = if name == "name" { config.field("workspaces") } else { Some(config) };
            Given::of(holder.and_then(|holder| holder.field(name)), Value::as_str)
        })
    }

    fn new<'a>(backend: &str, folder: &Path, setting: impl Fn(&str) -> Given<'a>) -> Option<Self> {
        let known = |name: &str| match setting(name) {
            Given::Text(text) => Some(text.trim_matches('/').to_owned()),
            Given::LeftOut | Given::Unknown => None,
        };
        let (name, holder): (_, &[&str]) = match backend {
            "local" => {
                let path = folder.join(match setting("path") {
                    Given::LeftOut => "terraform.tfstate",
                    Given::Unknown => return None,
                    Given::Text(path) => path,
                });
                let real = real_path(folder_of(&path))?.join(path.file_name()?);
                (real.display().to_string(), &[])
            }
            "gcs" if setting("prefix") == Given::LeftOut && known("bucket").is_some() => {
                (String::new(), &["bucket"])
            }
            "gcs" => (known("prefix")?, &["bucket"]),
            "s3" => (known("key")?, &["bucket"]),
            "azurerm" => (known("key")?, &["storage_account_name", "container_name"]),
            "http" => (known("address")?, &[]),
            "remote" => (known("name")?, &["organization"]),
            _ => return None,
        };
        Some(Self {
            backend: backend.to_owned(),
            name,
            holder: holder.iter().map(|name| known(name)).collect(),
        })
    }

    pub(crate) fn fit(&self, other: &Self) -> Option<Fit> {
        if (&self.backend, &self.name) != (&other.backend, &other.name) {
            return None;
        }
        self.holder.iter().zip(&other.holder).try_fold(Fit::Certain, |fit, pair| match pair {
            (Some(own), Some(other)) => (own == other).then_some(fit),
            _ => Some(Fit::Likely),
        })
    }
}
