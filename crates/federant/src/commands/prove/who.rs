//! `federant who`

use federant_analysis::environments::{assumptions_and_mistakes, unread, who, who_reaches};
use federant_analysis::render;
use federant_analysis::who::{Caller, Detail};
use federant_core::text::printable;

use crate::commands::Outcome;
use crate::inputs::{SetupArgs, until_exit};
use crate::print::{self, Format};

#[derive(clap::Args)]
pub(crate) struct Who {
    #[command(flatten)]
    setup: SetupArgs,
    /// Show only this account
    #[arg(long, value_name = "EMAIL")]
    service_account: Option<String>,
    /// Show only what this repository, workspace or Kubernetes account reaches. Give its name, its id, or both
    #[arg(long, value_name = "NAME|ID", conflicts_with = "service_account")]
    from: Vec<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Who {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let reading = until_exit(self.setup.read_all(self.service_account.as_slice())?);
        let detail = match self.format {
            Format::Json => Detail::Witnesses,
            Format::Text => Detail::Words,
        };
        let caller = (!self.from.is_empty()).then_some(Caller { names_and_ids: self.from });
        let all = until_exit(match &self.service_account {
            Some(email) => who_reaches(&reading, detail, email, chrono::Utc::now()),
            None => who(&reading, detail, caller.as_ref(), chrono::Utc::now()),
        });
        if let Some(email) = &self.service_account {
            anyhow::ensure!(!all.is_empty(), "the set-up has no account `{email}`");
        }
        let unknown_parts = unread(&reading);

        match self.format {
            Format::Json => print::pieces(&render::who_json(
                &all,
                &unknown_parts,
                &reading,
                &print::redactor(),
            )?)?,
            Format::Text => {
                let unread = unknown_parts
                    .iter()
                    .map(|part| format!("There may be more: {}", printable(part)));
                let blocks: Vec<_> = render::reachables(&all).into_iter().chain(unread).collect();
                if !blocks.is_empty() {
                    print::data(blocks.join("\n\n"))?;
                } else if caller.is_some() {
                    print::data("it reaches nothing in these inputs")?;
                }
                print::status(render::reading(&reading, &assumptions_and_mistakes(&reading)));
            }
        }
        let is_unsure =
            all.iter().flat_map(|found| &found.reached_by).any(|reach| reach.unknown.is_some());
        let is_incomplete = !unknown_parts.is_empty() || !reading.has_federation;
        Ok(if is_unsure || is_incomplete { Outcome::Unknown } else { Outcome::Success })
    }
}
