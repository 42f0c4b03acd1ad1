//! `federant who`

use federant_analysis::environments::{Held, Read, assumptions_and_mistakes, unread, who};
use federant_analysis::render;
use federant_analysis::who::{Reach, Reachable, Witnesses};
use federant_core::text::printable;
use serde_json::json;

use crate::commands::Outcome;
use crate::inputs::SetupArgs;
use crate::print::{self, Format};

#[derive(clap::Args)]
pub(crate) struct Who {
    #[command(flatten)]
    setup: SetupArgs,
    /// Show only this account
    #[arg(long, value_name = "EMAIL")]
    service_account: Option<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Who {
    pub(super) fn run(self) -> anyhow::Result<Outcome> {
        let reading = self.setup.read_all(self.service_account.as_slice())?;
        let witnesses = match self.format {
            Format::Json => Witnesses::Keep,
            Format::Text => Witnesses::Discard,
        };
        let mut all = who(&reading, witnesses, chrono::Utc::now());
        if let Some(email) = &self.service_account {
            all.retain(|found| found.target.is_account() && *found.target.name == **email);
            anyhow::ensure!(!all.is_empty(), "the set-up has no account `{email}`");
        }
        let (unknown_parts, assumptions) = (unread(&reading), assumptions_and_mistakes(&reading));

        match self.format {
            Format::Json => print::json(&json!({
                "targets": all,
                "unread": unknown_parts,
                "assumptions": assumptions,
                "read": Read::of(&reading),
                "skipped": reading.skipped,
            }))?,
            Format::Text => {
                let unread = unknown_parts
                    .iter()
                    .map(|part| format!("There may be more: {}", printable(part)));
                let blocks: Vec<_> = all.iter().map(block).chain(unread).collect();
                if !blocks.is_empty() {
                    print::data(blocks.join("\n\n"))?;
                }
                print::status(render::reading(&reading, &assumptions));
            }
        }
        let is_unsure =
            all.iter().flat_map(|found| &found.reached_by).any(|reach| reach.unknown.is_some());
        let is_incomplete = !unknown_parts.is_empty() || !reading.has_federation;
        Ok(if is_unsure || is_incomplete { Outcome::Unknown } else { Outcome::Success })
    }
}

fn block(Held { answer, environments }: &Held<Reachable>) -> String {
    let Reachable { target, reached_by } = answer;
    let title = match environments.as_slice() {
        [] => target.to_string(),
        names => format!("{target}, in {}", render::first_few(names)),
    };
    let nobody = reached_by.is_empty().then(|| "  no federated workload".to_owned());
    let lines = std::iter::once(title)
        .chain(nobody)
        .chain(reached_by.iter().flat_map(|reach| lines(reach, target.is_account())));
    lines.map(|line| printable(&line)).collect::<Vec<_>>().join("\n")
}

fn lines(reach: &Reach, is_account: bool) -> Vec<String> {
    let issuer = reach.issuer.as_ref().map_or(String::new(), |issuer| format!("{issuer}: "));
    let mut lines: Vec<_> = reach.who.iter().map(|who| format!("  {issuer}{who}")).collect();
    lines.extend(lines.is_empty().then(|| "  unknown".to_owned()));
    let provider =
        reach.provider.as_ref().map_or(String::new(), |provider| format!("provider {provider}, "));
    let caveat = if is_account && !reach.impersonates {
        ", which is not known to create tokens"
    } else {
        ""
    };
    let details = [
        reach.strangers.then(|| "STRANGERS are among them".to_owned()),
        Some(format!("by {provider}member {}", reach.member)),
        (!reach.through.is_empty()).then(|| format!("through {}", reach.through.join(", then "))),
        (!reach.is_usual_role() || !is_account).then(|| format!("with {}{caveat}", reach.role)),
        (!reach.conditions.is_empty())
            .then(|| format!("only if `{}`", reach.conditions.join("` and `"))),
        reach.unknown.as_ref().map(|why| format!("not certain: {why}")),
    ];
    lines.extend(details.into_iter().flatten().map(|detail| format!("      {detail}")));
    lines
}
