//! The answer of `federant diff`, as text, JSON and Markdown.

use federant_core::reading::Reading;
use federant_core::text::printable;
use serde_json::{Value, json};

use super::reading::{counted, first_few, reading};
use crate::diff::{Change, Verdict};
use crate::environments::{Changes, Held, Read};
use crate::jobs::JobAnswer;

/// GitHub refuses a comment of more than 65,536 characters.
const MAX_MARKDOWN_BYTES: usize = 60_000;

pub struct DiffReport<'a> {
    pub changes: &'a Changes,
    pub broken_jobs: &'a [JobAnswer<'a>],
    /// Of the new version.
    pub reading: &'a Reading,
    /// Gives the files of the old version their names for people.
    pub label: &'a dyn Fn(&str) -> String,
}

impl DiffReport<'_> {
    pub fn json(&self, assumptions: Vec<String>) -> Value {
        let witness = |(direction, change): (&str, &Held<Change>)| {
            let mut fields = match json!(change.witness) {
                Value::Object(witness) => witness,
                _ => serde_json::Map::new(),
            };
            let about = [
                ("change", json!(direction)),
                ("target", json!(change.target)),
                ("right", json!(change.right)),
                ("who", json!(change.who)),
                ("through", json!(change.through)),
                ("steps", json!(change.steps)),
                ("file", json!((self.label)(change.span.file()))),
                ("line", json!(change.span.line())),
                ("environments", json!(change.environments)),
            ];
            fields.extend(about.map(|(name, value)| (name.to_owned(), value)));
            fields
        };
        let unknown = self.changes.unknown.iter().map(|unknown| {
            json!({
                "message": (self.label)(&unknown.message),
                "may_widen": unknown.may_widen,
                "file": (self.label)(unknown.span.file()),
                "line": unknown.span.line(),
                "environments": unknown.environments,
            })
        });
        json!({
            "verdict": self.changes.verdict,
            "witnesses": Value::from_iter(self.each_change().map(witness)),
            "unknown": Value::from_iter(unknown),
            "not_compared": Vec::from_iter(&self.changes.not_compared),
            "broken_jobs": self.broken_jobs,
            "assumptions": assumptions,
            "read": Read::of(self.reading),
            "skipped": self.reading.skipped,
        })
    }

    pub fn text(&self) -> String {
        let mut lines = vec![format!("{}: {}", self.changes.verdict.name(), self.headline())];
        for job in self.broken_jobs {
            lines.extend([
                String::new(),
                format!("! breaks the job {}", job.label()),
                format!("    {}", job.explanation.cause),
                format!("    at {}", job.login.span),
            ]);
        }
        for (direction, change) in self.each_change() {
            let sign = if direction == "gained" { '+' } else { '-' };
            lines.extend([String::new(), format!("{sign} {}", access(change))]);
            lines.extend(change.who.iter().map(|who| format!("    {direction} by {who}")));
            lines.extend(details(change).iter().map(|detail| format!("    {detail}")));
            lines.extend(change.witness.iter().map(|it| format!("    witness: {}", it.summary())));
            lines.push(format!("    {}", place(change)));
        }
        for unknown in &self.changes.unknown {
            lines.extend([String::new(), format!("? {}", unknown.message)]);
            lines.push(format!("    at {}{}", unknown.span, held_in(unknown)));
        }
        lines.extend([String::new(), self.not_compared()]);
        Vec::from_iter(lines.iter().map(|line| printable(&(self.label)(line)))).join("\n")
    }

    /// `conceal` hides sensitive values, which must happen before the text is escaped.
    pub fn markdown(&self, assumptions: &[String], conceal: &dyn Fn(&str) -> String) -> String {
        let prose = |text: &str| inline(&conceal(&(self.label)(text)));
        let change = |(direction, change): (&str, &Held<Change>)| {
            let title = if direction == "gained" { "Gained" } else { "Lost" };
            let mut item =
                format!("- **{title}** {}, {}\n", prose(&access(change)), prose(&place(change)));
            for line in change.who.iter().chain(&details(change)) {
                item.push_str(&format!("  - {}\n", prose(line)));
            }
            if let Some(witness) = &change.witness {
                let claims = conceal(&super::json(&json!(witness.claims))).replace('\n', "\n  ");
                item.push_str(&format!(
                    "\n  <details><summary>Witness</summary>\n\n  ```json\n  {claims}\n  ```\n  </details>\n"
                ));
            }
            item
        };
        let unknown = self.changes.unknown.iter().map(|unknown| {
            let text = format!("at `{}`{}: {}", unknown.span, held_in(unknown), unknown.message);
            format!("- **Unknown** {}\n", prose(&text))
        });
        let broken = self.broken_jobs.iter().map(|job| {
            let (label, cause) = (job.label(), &job.explanation.cause);
            format!(
                "- **Breaks** {}\n",
                prose(&format!("the job {label} of `{}`. {cause}", job.file))
            )
        });
        let ending = format!("{}\n{}", self.not_compared(), reading(self.reading, assumptions));
        let ending = ending.lines().map(|line| format!("- {}\n", prose(line)));

        let verdict = self.changes.verdict.name();
        let mut page = format!("### Federant: {verdict}\n\nResult: {}.\n\n", self.headline());
        let mut items =
            broken.chain(self.each_change().map(change)).chain(unknown).chain(ending).peekable();
        while let Some(item) = items.next_if(|item| page.len() + item.len() < MAX_MARKDOWN_BYTES) {
            page.push_str(&item);
        }
        match items.count() {
            0 => page.trim_end().to_owned(),
            left => format!("{page}\n{left} more are left out; `federant diff` prints them all."),
        }
    }

    fn each_change(&self) -> impl Iterator<Item = (&'static str, &Held<Change>)> {
        let gained = self.changes.gained.iter().map(|change| ("gained", change));
        gained.chain(self.changes.lost.iter().map(|change| ("lost", change)))
    }

    fn headline(&self) -> String {
        let Changes { verdict, gained, lost, .. } = self.changes;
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

    fn not_compared(&self) -> String {
        let parts: Vec<_> = self.changes.not_compared.iter().map(String::as_str).collect();
        format!("not compared: {}", parts.join("; "))
    }
}

/// What is gained or lost.
fn access(Change { target, right, .. }: &Change) -> String {
    match (target, right) {
        (None, _) => "entry to the pool".to_owned(),
        (Some(target), None) => target.quoted(),
        (Some(target), Some(right)) => format!("`{right}` on {}", target.quoted()),
    }
}

fn details(Change { through, steps, .. }: &Change) -> Vec<String> {
    let through = (!through.is_empty()).then(|| format!("through `{}`", through.join("`, then `")));
    through.into_iter().chain(steps.iter().cloned()).collect()
}

fn place(change: &Held<Change>) -> String {
    let provider = change.provider.as_ref().map(|provider| format!("provider `{provider}`, "));
    format!("{}at {}{}", provider.unwrap_or_default(), change.span, held_in(change))
}

fn held_in<T>(held: &Held<T>) -> String {
    if held.environments.is_empty() {
        String::new()
    } else {
        format!(", in {}", first_few(&held.environments))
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
