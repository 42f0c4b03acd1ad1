//! The arguments that describe a credential, shared by `explain` and `mint`.

use std::path::{Path, PathBuf};

use anyhow::bail;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use federant_analysis::explain::{Base, Description};
use federant_core::issuers::Shape;
use federant_core::text::redacted;
use federant_setup::text;

/// The arguments of which at most one may be given. A command may add its own, as `explain` does
/// `--token`.
pub(crate) const SOURCE: &str = "claims_source";

pub(crate) const HEADING: &str = "The credential";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new(SOURCE))]
pub(crate) struct ClaimsArgs {
    /// A JSON object of claims; `-` reads standard input
    #[arg(long, value_name = "FILE", group = SOURCE, help_heading = HEADING)]
    claims: Option<PathBuf>,
    /// A typical token of this kind
    #[arg(long = "as", value_name = "SHAPE", group = SOURCE, help_heading = HEADING)]
    #[arg(value_parser = PossibleValuesParser::new(Shape::names()).try_map(|s| s.parse::<Shape>()))]
    shape: Option<Shape>,
    /// Sets a claim. With `--as`, the claims that depend on it follow, `sub` among them
    #[arg(long, value_name = "CLAIM=VALUE", value_parser = name_and_value, help_heading = HEADING)]
    set: Vec<(String, String)>,
}

impl ClaimsArgs {
    pub(crate) fn is_empty(&self) -> bool {
        self.claims.is_none() && self.shape.is_none() && self.set.is_empty()
    }

    pub(crate) fn read(&self) -> anyhow::Result<Description> {
        let base = match (self.shape, &self.claims) {
            (Some(shape), _) => Base::Shape(shape),
            (None, Some(path)) => Base::parse(path.display().to_string(), &read_private(path)?)?,
            (None, None) => bail!("give `--claims` or `--as`"),
        };
        Ok(Description { base, settings: self.set.clone() })
    }
}

/// Reads a file whose content may have been given in place of its name.
pub(super) fn read_private(path: &Path) -> anyhow::Result<String> {
    text::read_file_or_stdin(path).map_err(|error| {
        let name = path.to_string_lossy();
        if name.starts_with("eyJ") || name.starts_with('{') {
            anyhow::anyhow!(
                "give the name of a file, or `-` for standard input, not the content itself"
            )
        } else if name.contains("eyJ") {
            anyhow::anyhow!(redacted(&error.to_string()))
        } else {
            error.into()
        }
    })
}

fn name_and_value(argument: &str) -> Result<(String, String), &'static str> {
    match argument.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() => {
            Ok((name.trim().to_owned(), value.to_owned()))
        }
        _ => Err("write a claim and its value, as in `repository=acme/app`"),
    }
}
