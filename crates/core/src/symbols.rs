//! Values that are not known yet, such as an unset variable or a random suffix.
//!
//! A symbol is some fixed value of the owner's. A reader puts a made-up stand-in in its place, so
//! that names join and expressions run. Two stand-ins always differ, but the real values may not:
//! whoever is about to say "never" or "nobody" must first ask whether a symbol is involved.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use crate::setup::Unknown;
use crate::text::and_list;

/// Every stand-in holds at least one number of this length, by which it is found again.
pub const MARK_LENGTH: usize = 12;

/// What each such number starts with.
pub const MARK_PREFIX: &str = "98";

#[derive(Clone, Debug, Default)]
pub struct Symbols {
    all: Vec<Symbol>,
    /// Positions in `all`.
    by_mark: HashMap<String, usize>,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    /// Such as `var.owner_id`. It has no character that a page or a terminal would act on.
    pub name: String,
    /// The folder of the root module whose variable it is, if any. It is as harmless as the name.
    pub root: String,
    pub stand_in: String,
    /// Where the stand-in has several parts, as `OWNER/NAME` does: each with what it is called.
    pub parts: Vec<(String, &'static str)>,
    /// What would make it known.
    pub missing: Vec<Missing>,
}

/// A value that the inputs do not give.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Missing {
    /// A variable, by its name without `var.`.
    Unset(String),
    /// A variable whose default is empty or a placeholder.
    Placeholder(String),
    /// An attribute that only an apply or a data source gives.
    Computed(String),
}

impl Symbols {
    pub fn add(&mut self, symbol: Symbol) {
        for (_, mark) in possible_marks(&symbol.stand_in) {
            self.by_mark.insert(mark.to_owned(), self.all.len());
        }
        self.all.push(symbol);
    }

    /// Two roots may each have a `var.project_id`. Where that would show two of `texts` under one
    /// name, their symbols are named with their roots.
    pub fn tell_apart(&mut self, texts: impl IntoIterator<Item = String>) {
        let mut by_name = HashMap::<_, HashSet<_>>::new();
        for text in texts.into_iter().filter(|text| self.are_in(text)) {
            by_name.entry(self.named(&text).into_owned()).or_default().insert(text);
        }
        let alike = by_name.values().filter(|texts| texts.len() > 1).flatten();
        let marks = alike.flat_map(|text| possible_marks(text));
        let positions: HashSet<_> = marks.filter_map(|(_, mark)| self.by_mark.get(mark)).collect();
        for (position, symbol) in self.all.iter_mut().enumerate() {
            if positions.contains(&position) && !symbol.root.is_empty() {
                symbol.name = format!("{} of {}", symbol.name, symbol.root);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Symbol> {
        self.all.iter()
    }

    /// Whether `text` has a stand-in, or a part of one.
    pub fn are_in(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    pub fn within(&self, text: &str) -> impl Iterator<Item = &Symbol> {
        self.find(text).into_iter().map(|found| found.symbol)
    }

    /// `text` for people, with `${var.owner_id}` in place of the stand-in.
    pub fn named<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.replaced(text, |found| match found.part {
            None => found.symbol.written(),
            Some(noun) => found.symbol.written_part(noun),
        })
    }

    /// Undoes [`named`](Self::named), for text that was copied from the output.
    pub fn with_stand_ins(&self, text: &str) -> String {
        if !text.contains("${") {
            return text.to_owned();
        }
        let mut text = text.to_owned();
        for symbol in &self.all {
            for (part, noun) in &symbol.parts {
                text = text.replace(&symbol.written_part(noun), part);
            }
            text = text.replace(&symbol.written(), &symbol.stand_in);
        }
        text
    }

    /// `text` as it would be if every symbol were `value`.
    pub fn assuming<'t>(&self, value: &str, text: &'t str) -> Cow<'t, str> {
        self.replaced(text, |_| value.to_owned())
    }

    /// Whether some values of the symbols make the two texts equal.
    pub fn could_equal(&self, a: &str, b: &str) -> bool {
        match (self.fragments(a).as_slice(), self.fragments(b).as_slice()) {
            ([a_start, .., a_end], [b_start, .., b_end]) => {
                (a_start.starts_with(b_start) || b_start.starts_with(a_start))
                    && (a_end.ends_with(b_end) || b_end.ends_with(a_end))
            }
            (fragments @ [_, _, ..], _) => Unknown::pattern(fragments.to_vec()).could_be(b),
            (_, fragments @ [_, _, ..]) => Unknown::pattern(fragments.to_vec()).could_be(a),
            _ => a == b,
        }
    }

    /// Whether some values of the symbols make `text` start with `start`.
    pub fn could_start(&self, text: &str, start: &str) -> bool {
        let mut fragments = self.fragments(start);
        fragments.push(String::new());
        self.are_in(text) || Unknown::pattern(fragments).could_be(text)
    }

    /// Why an answer that depends on `texts` is open, if any has a symbol. It names all that is
    /// missing, and keeps what is known of the first text.
    pub fn unknown<'t>(&self, texts: impl IntoIterator<Item = &'t str>) -> Option<Arc<Unknown>> {
        let texts: Vec<_> = texts.into_iter().collect();
        let symbols = texts.iter().flat_map(|text| self.within(text));
        let (cause, remedy) = Missing::describe(symbols.flat_map(|symbol| &symbol.missing))?;
        let fragments = self.fragments(texts.first()?);
        Some(Arc::new(Unknown { cause, remedy, ..Unknown::pattern(fragments) }))
    }

    /// The text before, between and after the stand-ins.
    fn fragments(&self, text: &str) -> Vec<String> {
        let (mut fragments, mut done) = (Vec::new(), 0);
        for Found { range, .. } in self.find(text) {
            fragments.push(text.get(done..range.start).unwrap_or_default().to_owned());
            done = range.end;
        }
        fragments.push(text.get(done..).unwrap_or_default().to_owned());
        fragments
    }

    fn replaced<'t>(&self, text: &'t str, with: impl Fn(&Found<'_>) -> String) -> Cow<'t, str> {
        let (mut replaced, mut done) = (String::new(), 0);
        for found in self.find(text) {
            replaced.push_str(text.get(done..found.range.start).unwrap_or_default());
            replaced.push_str(&with(&found));
            done = found.range.end;
        }
        if done == 0 {
            text.into()
        } else {
            (replaced + text.get(done..).unwrap_or_default()).into()
        }
    }

    fn find(&self, text: &str) -> Vec<Found<'_>> {
        let mut all: Vec<Found<'_>> = Vec::new();
        if self.is_empty() {
            return all;
        }
        for (at, mark) in possible_marks(text) {
            let done = all.last().map_or(0, |last| last.range.end);
            let symbol = self.by_mark.get(mark).and_then(|position| self.all.get(*position));
            let Some(symbol) = symbol.filter(|_| at >= done) else { continue };
            let around = |whole: &str| {
                let start = at.checked_sub(whole.find(mark)?).filter(|start| *start >= done)?;
                text.get(start..)?.starts_with(whole).then_some(start..start + whole.len())
            };
            let part = symbol.parts.iter().find(|(part, _)| part.contains(mark));
            let (range, part) = match around(&symbol.stand_in) {
                Some(range) => (range, None),
                None => (
                    part.and_then(|(part, _)| around(part)).unwrap_or(at..at + MARK_LENGTH),
                    part.map(|(_, noun)| *noun),
                ),
            };
            all.push(Found { range, symbol, part });
        }
        all
    }
}

struct Found<'s> {
    range: Range<usize>,
    symbol: &'s Symbol,
    /// What the part is called, unless all of the stand-in is there.
    part: Option<&'static str>,
}

/// The numbers in `text` that look like marks, each with its place.
pub fn possible_marks(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let starts = text.match_indices(MARK_PREFIX);
    let candidates = starts.filter_map(|(at, _)| Some((at, text.get(at..at + MARK_LENGTH)?)));
    candidates.filter(|(_, mark)| mark.bytes().all(|byte| byte.is_ascii_digit()))
}

impl Symbol {
    fn written(&self) -> String {
        format!("${{{}}}", self.name)
    }

    fn written_part(&self, noun: &str) -> String {
        format!("${{{noun} in {}}}", self.name)
    }
}

impl Missing {
    /// A clause that names them all, and what to supply. `None` if there are none.
    pub fn describe<'a>(all: impl IntoIterator<Item = &'a Self>) -> Option<(String, String)> {
        let mut all: Vec<_> = all.into_iter().collect();
        all.sort();
        all.dedup();
        let (mut unset, mut placeholders, mut computed) = (Vec::new(), Vec::new(), Vec::new());
        let mut options = Vec::new();
        for missing in all {
            match missing {
                Self::Unset(name) => unset.push(format!("`var.{name}`")),
                Self::Placeholder(name) => placeholders.push(format!("`var.{name}`")),
                Self::Computed(address) => computed.push(format!("`{address}`")),
            }
            if let Self::Unset(name) | Self::Placeholder(name) = missing {
                options.push(format!("--var {name}=VALUE"));
            }
        }
        let causes = [
            clause(&unset, ["has", "have"], "no value"),
            clause(&placeholders, ["has", "have"], "only an empty or placeholder default"),
            clause(&computed, ["is", "are"], "known only to Terraform"),
        ];
        let cause = causes.into_iter().flatten().reduce(|a, b| format!("{a}, and {b}"))?;
        let remedy = match computed.is_empty() {
            true => format!("pass `{}` or `--var-file FILE`", options.join(" ")),
            false => "pass the state instead, from `terraform show -json`".to_owned(),
        };
        Some((cause, remedy))
    }
}

fn clause(subjects: &[String], [one, many]: [&str; 2], rest: &str) -> Option<String> {
    let verb = if subjects.len() == 1 { one } else { many };
    (!subjects.is_empty()).then(|| format!("{} {verb} {rest}", and_list(subjects)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWNER: &str = "980000000001";
    const NAME: &str = "980000000002";
    const ID: &str = "980000000003";

    fn symbols() -> Symbols {
        let mut symbols = Symbols::default();
        let symbol = |name: &str, stand_in: String, parts| Symbol {
            name: format!("var.{name}"),
            root: String::new(),
            missing: vec![Missing::Unset(name.to_owned())],
            stand_in,
            parts,
        };
        let parts = vec![(OWNER.to_owned(), "owner"), (NAME.to_owned(), "repository")];
        symbols.add(symbol("repo", format!("{OWNER}/{NAME}"), parts));
        symbols.add(symbol("id", format!("org-{ID}"), Vec::new()));
        symbols
    }

    #[test]
    fn stand_ins_and_their_parts_are_named_and_found_again() {
        let text = format!("repo:{OWNER}/{NAME}:98{OWNER}@1 org-{ID} 980000000004");
        let named = "repo:${var.repo}:98${owner in var.repo}@1 ${var.id} 980000000004";
        assert_eq!(symbols().named(&text), named);
        assert_eq!(symbols().with_stand_ins(named), text);
    }

    #[test]
    fn only_the_known_text_tells_two_values_apart() {
        let (symbols, main) = (symbols(), format!("org-{ID}:main"));
        assert!(symbols.could_equal(&main, "7:main"));
        assert!(symbols.could_equal(&format!("a{OWNER}"), &main));
        assert!(!symbols.could_equal("7:dev", &main));
        assert!(!symbols.could_equal(&format!("{OWNER}:dev"), &main));
    }

    #[test]
    fn all_that_is_missing_is_named_at_once() {
        let unknown = symbols().unknown([OWNER, ID, NAME]).unwrap();
        assert_eq!(unknown.cause, "`var.id` and `var.repo` have no value");
        assert_eq!(unknown.remedy, "pass `--var id=VALUE --var repo=VALUE` or `--var-file FILE`");
        assert!(symbols().unknown(["acme"]).is_none());
    }
}
