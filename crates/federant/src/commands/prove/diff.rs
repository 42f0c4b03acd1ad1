//! `federant diff`

use std::path::PathBuf;

use federant_analysis::diff::{Change, Verdict};
use federant_analysis::environments::{Changes, Held, Read, assumptions_and_mistakes, compare};
use federant_analysis::render::{self, counted, first_few};
use federant_core::reading::Reading;
use federant_core::text::printable;
use serde_json::{Value, json};

use super::base::Base;
use crate::commands::Outcome;
use crate::inputs::ReadOptions;
use crate::print;

#[derive(clap::Args)]
#[command(
    override_usage = "federant diff [OPTIONS] OLD NEW\n       federant diff [OPTIONS] --base GIT_REF [SETUP]..."
)]
pub(crate) struct Diff {
    /// The old set-up and the new one or, with `--base`, the inputs of the new one [default: .]
    #[arg(value_name = "SETUP", default_value = ".", hide_default_value = true)]
    paths: Vec<PathBuf>,
    /// Read the old set-up from this commit
    #[arg(long, value_name = "GIT_REF")]
    base: Option<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// What ends with an exit code other than 0
    #[arg(long, value_enum, value_name = "VERDICT", default_value = "unknown")]
    fail_on: FailOn,
    #[command(flatten)]
    options: ReadOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, clap::ValueEnum)]
enum FailOn {
    /// Nothing
    Never,
    /// A gain that is shown by a witness
    Wider,
    /// Also a change that cannot be judged
    Unknown,
    /// Also a loss
    #[value(alias = "change")]
    Narrower,
}

impl Diff {
    pub(super) fn run(self) -> anyhow::Result<Outcome> {
        let base = self
            .base
            .as_deref()
            .map(|reference| Base::unpack(reference, &self.paths))
            .transpose()?;
        let (old, new) = match (&base, self.paths.as_slice()) {
            (Some(base), paths) => base.read(&self.options, paths)?,
            (None, [old, new]) => {
                self.options.read_both(std::slice::from_ref(old), std::slice::from_ref(new))?
            }
            (None, _) => {
                anyhow::bail!("give two set-ups, the old and the new, or one with `--base GIT_REF`")
            }
        };
        let comparison = compare(&old, &new, chrono::Utc::now());

        let assumptions = assumptions_and_mistakes(&new);
        let view = View { comparison: &comparison, reading: &new, base: base.as_ref() };
        match self.format {
            Format::Json => print::json(&view.json(assumptions))?,
            Format::Markdown => print::data(view.markdown(&assumptions))?,
            Format::Text => {
                print::data(view.text())?;
                print::status(render::reading(&new, &assumptions));
            }
        }
        Ok(match comparison.verdict {
            Verdict::Wider if self.fail_on >= FailOn::Wider => Outcome::Failure,
            Verdict::Unknown if self.fail_on >= FailOn::Unknown => Outcome::Unknown,
            Verdict::Narrower if self.fail_on >= FailOn::Narrower => Outcome::Failure,
            _ => Outcome::Success,
        })
    }
}

struct View<'a> {
    comparison: &'a Changes,
    reading: &'a Reading,
    base: Option<&'a Base>,
}

impl View<'_> {
    fn changes(&self) -> impl Iterator<Item = (&'static str, &Held<Change>)> {
        let Changes { gained, lost, .. } = self.comparison;
        gained
            .iter()
            .map(|change| ("gained", change))
            .chain(lost.iter().map(|change| ("lost", change)))
    }

    fn label(&self, text: impl ToString) -> String {
        self.base.map_or_else(|| text.to_string(), |base| base.relabel(&text.to_string()))
    }

    fn headline(&self) -> String {
        let Changes { verdict, gained, lost, .. } = self.comparison;
        match verdict {
            Verdict::Same => "every workload has exactly the access that it had".to_owned(),
            Verdict::Narrower => {
                format!("no workload gains access; {} lost", counted(lost.len(), "route"))
            }
            Verdict::Wider => {
                format!("{} gained, {} lost", counted(gained.len(), "route"), lost.len())
            }
            Verdict::Unknown => "the change cannot be judged from these inputs".to_owned(),
        }
    }

    fn json(&self, assumptions: Vec<String>) -> Value {
        let witness = |(direction, change): (&str, &Held<Change>)| {
            let mut witness = json!(change.witness);
            let about = json!({
                "change": direction,
                "target": change.target,
                "who": change.who,
                "through": change.through,
                "file": self.label(change.span.file()),
                "line": change.span.line(),
                "environments": change.environments,
            });
            if let (Value::Object(witness), Value::Object(about)) = (&mut witness, about) {
                witness.extend(about);
            }
            witness
        };
        let open = self.comparison.open.iter().map(|open| {
            json!({
                "message": self.label(&open.message),
                "may_widen": open.may_widen,
                "file": self.label(open.span.file()),
                "line": open.span.line(),
                "environments": open.environments,
            })
        });
        json!({
            "verdict": self.comparison.verdict,
            "witnesses": Value::from_iter(self.changes().map(witness)),
            "unknown": Value::from_iter(open),
            "assumptions": assumptions,
            "read": Read::of(self.reading),
            "skipped": self.reading.skipped,
        })
    }

    fn text(&self) -> String {
        let mut lines = vec![format!("{}: {}", self.comparison.verdict.name(), self.headline())];
        for (direction, change) in self.changes() {
            lines.extend([
                String::new(),
                format!("{} {}", if direction == "gained" { '+' } else { '-' }, access(change)),
            ]);
            lines.extend(change.who.iter().map(|who| format!("    {direction} by {who}")));
            lines.push(format!("    witness: {}", change.witness.summary()));
            lines.push(format!(
                "    provider {}, at {}{}",
                change.provider,
                change.span,
                held_in(change)
            ));
        }
        for open in &self.comparison.open {
            lines.extend([
                String::new(),
                format!("? {}", open.message),
                format!("    at {}{}", open.span, held_in(open)),
            ]);
        }
        Vec::from_iter(lines.iter().map(|line| printable(&self.label(line)))).join("\n")
    }

    fn markdown(&self, assumptions: &[String]) -> String {
        // GitHub refuses a comment of more than 65,536 characters.
        const MAX_BYTES: usize = 60_000;
        let prose = |text: &str| inline(&print::concealed(self.label(text)));
        let change = |(direction, change): (&str, &Held<Change>)| {
            let who: String =
                change.who.iter().map(|who| format!("  - {}\n", prose(who))).collect();
            let claims =
                print::concealed(federant_analysis::render::json(&json!(change.witness.claims)))
                    .replace('\n', "\n  ");
            format!(
                "- **{}** {}, {}\n{who}\n  <details><summary>Witness</summary>\n\n  ```json\n  {claims}\n  ```\n  </details>\n",
                if direction == "gained" { "Gained" } else { "Lost" },
                prose(&format!("`{}`", access(change))),
                prose(&format!(
                    "by the provider `{}` at `{}`{}",
                    change.provider,
                    change.span,
                    held_in(change)
                )),
            )
        };
        let open = self.comparison.open.iter();
        let open = open.map(|open| {
            format!(
                "- **Unknown** {}\n",
                prose(&format!("at `{}`{}: {}", open.span, held_in(open), open.message))
            )
        });
        let ending = render::reading(self.reading, assumptions);
        let assumed = ending.lines().map(|line| format!("- {}\n", prose(line)));
        let mut page = format!(
            "### Federant: {}\n\nResult: {}.\n\n",
            self.comparison.verdict.name(),
            self.headline()
        );
        let mut items = self.changes().map(change).chain(open).chain(assumed).peekable();
        while let Some(item) = items.next_if(|item| page.len() + item.len() < MAX_BYTES) {
            page.push_str(&item);
        }
        match items.count() {
            0 => page.trim_end().to_owned(),
            left => format!("{page}\n{left} more are left out; `federant diff` prints them all."),
        }
    }
}

fn held_in<T>(held: &Held<T>) -> String {
    if held.environments.is_empty() {
        String::new()
    } else {
        format!(", in {}", first_few(&held.environments))
    }
}

/// What is gained or lost.
fn access(change: &Change) -> String {
    let Some(target) = &change.target else { return "entry to the pool".to_owned() };
    let Change { witness, through, .. } = change;
    match (
        witness.permission.map(|permission| permission.name()).or(witness.role.as_deref()),
        through.as_slice(),
    ) {
        (_, [_, ..]) => format!("{target} through {}", through.join(", then ")),
        (Some(right), []) => format!("{right} on {target}"),
        (None, []) => target.to_string(),
    }
}

/// Markdown for text in which backticks enclose code. Nothing else in it has any effect.
fn inline(text: &str) -> String {
    let part = |(position, part): (usize, &str)| match position % 2 {
        1 if !part.is_empty() => format!("`{part}`"),
        // GitHub finds mentions and addresses in plain text even where they are escaped.
        _ if part.contains(['@', '#']) || part.contains("://") || part.contains("www.") => {
            format!(" `{part}` ")
        }
        _ => part
            .chars()
            .flat_map(|c| "\\*_[]<>&~|$!".contains(c).then_some('\\').into_iter().chain([c]))
            .collect(),
    };
    let mut parts: Vec<String> = printable(text).split('`').enumerate().map(part).collect();
    parts.retain(|part| !part.is_empty());
    // Two spans that touch would read as one longer delimiter.
    parts.iter().fold(String::new(), |all, part| {
        let space = if all.ends_with('`') && part.starts_with('`') { " " } else { "" };
        format!("{all}{space}{part}")
    })
}
