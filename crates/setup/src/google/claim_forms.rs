//! The forms that a claim can take, and the stand-ins that give a text one of them.

use std::collections::{BTreeSet, HashMap};

use federant_core::issuers::{self, IssuerModel, Part, Role};
use federant_core::symbols::{MARK_LENGTH, MARK_PREFIX};
use regex::Regex;

use super::stand_ins::Segment;

/// Stands between the parts of a claim.
const SEPARATORS: [char; 3] = [':', '/', '@'];

/// One form of a claim or of a mapped value.
pub(super) type ClaimForm = Vec<Atom>;

#[derive(Clone)]
pub(super) enum Atom {
    /// A word or a separator.
    Text(String),
    Part(&'static Part),
}

/// How much of a value a text is compared with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    Whole,
    Start,
    End,
}

/// The forms of the claim at `path`, the usual one first.
pub(super) fn of_claim(model: &IssuerModel, path: &str) -> Vec<ClaimForm> {
    let mut cases = model.cases(path);
    cases.sort_by_key(|case| {
        let is_unusual = |(switch, value): &&(&str, &str)| {
            model.part(switch).is_some_and(|switch| switch.default_value() != *value)
        };
        case.when.iter().filter(is_unusual).count()
    });
    let atoms = |piece: &issuers::Piece| match *piece {
        issuers::Piece::Text(text) => of_text(text),
        issuers::Piece::Part(part) | issuers::Piece::Escaped(part) => vec![Atom::Part(part)],
    };
    cases.iter().map(|case| case.pieces.iter().flat_map(atoms).collect()).collect()
}

pub(super) fn of_text(text: &str) -> ClaimForm {
    let words = text.split_inclusive(SEPARATORS).flat_map(|word| {
        let (word, separator) = word.split_at(word.trim_end_matches(SEPARATORS).len());
        [word, separator]
    });
    words.filter(|word| !word.is_empty()).map(|word| Atom::Text(word.to_owned())).collect()
}

/// The start of `form`, as far as the first part that tells one customer from another.
pub(super) fn up_to_tenant(form: &[Atom]) -> Option<ClaimForm> {
    let is_tenant = |atom: &Atom| matches!(atom, Atom::Part(part) if matches!(part.role, Role::TenantId | Role::TenantName));
    form.get(..=form.iter().position(is_tenant)?).map(<[Atom]>::to_vec)
}

/// Compiles the pattern of each part once.
#[derive(Default)]
pub(super) struct Matcher(HashMap<String, Option<Regex>>);

impl Matcher {
    pub(super) fn fits(&mut self, forms: &[ClaimForm], text: &str, extent: Extent) -> bool {
        forms.iter().any(|form| {
            let starts = if extent == Extent::End { 0..form.len() } else { 0..1 };
            let mut tails = starts.filter_map(|start| form.get(start..));
            tails.any(|atoms| self.matches(atoms, text, extent == Extent::Start))
        })
    }

    fn matches(&mut self, atoms: &[Atom], text: &str, may_go_on: bool) -> bool {
        let mut rests = BTreeSet::from([text]);
        for (at, atom) in atoms.iter().enumerate() {
            let goes_on = |rest: &&str| match atom {
                Atom::Text(word) => word.starts_with(rest),
                Atom::Part(_) => rest.is_empty(),
            };
            if may_go_on && rests.iter().any(goes_on) {
                return true;
            }
            rests = match atom {
                Atom::Text(word) => rests.iter().filter_map(|it| it.strip_prefix(word)).collect(),
                Atom::Part(part) => {
                    let may_follow = |after: &str| match atoms.get(at + 1) {
                        Some(Atom::Text(word)) => {
                            after.starts_with(word) || word.starts_with(after)
                        }
                        Some(Atom::Part(_)) => true,
                        None => after.is_empty(),
                    };
                    let splits = rests.iter().flat_map(|rest| {
                        (0..=rest.len().min(part.max_length))
                            .filter_map(|at| rest.split_at_checked(at))
                    });
                    splits
                        .filter(|(value, after)| may_follow(after) && self.is_value(part, value))
                        .map(|(_, after)| after)
                        .collect()
                }
            };
        }
        rests.contains("")
    }

    fn is_value(&mut self, part: &Part, text: &str) -> bool {
        let compiled = self.0.entry(part.regex());
        let regex = compiled.or_insert_with_key(|it| Regex::new(&format!("^(?:{it})$")).ok());
        text.len() <= part.max_length && regex.as_ref().is_some_and(|regex| regex.is_match(text))
    }

    /// The stand-ins that are worth trying: a bare number, then each stretch of each form.
    pub(super) fn stand_ins(&mut self, forms: &[ClaimForm]) -> Vec<Vec<Segment>> {
        let mut all = vec![vec![Segment::mark("", "", "")]];
        for form in forms {
            let segments: Vec<_> = form.iter().map(|atom| self.segment(atom)).collect();
            for stretch in (1..=segments.len()).flat_map(|length| segments.windows(length)) {
                let stretch =
                    stretch.iter().cloned().collect::<Option<Vec<_>>>().unwrap_or_default();
                let has_part = stretch.iter().any(|it| matches!(it, Segment::Part { .. }));
                if has_part && !all.contains(&stretch) {
                    all.push(stretch);
                }
            }
        }
        all
    }

    /// `None` for a part that is one of a few words, which no number can stand in for.
    fn segment(&mut self, atom: &Atom) -> Option<Segment> {
        let part = match atom {
            Atom::Text(word) => return Some(Segment::Text(word.clone())),
            Atom::Part(part) if part.default_value().is_empty() => {
                return Some(Segment::Text(String::new()));
            }
            Atom::Part(part) => part,
        };
        // The mark replaces the end of an id, as in a UUID, or goes before a name, as in a domain.
        let example = part.default_value();
        let (id, closing) = example.split_at(example.trim_end_matches('}').len());
        let opening = id.get(..id.len().saturating_sub(MARK_LENGTH)).unwrap_or_default();
        let mark = format!("{MARK_PREFIX:0<MARK_LENGTH$}");
        [("", ""), (opening, closing), ("", example)]
            .into_iter()
            .find(|(before, after)| self.is_value(part, &format!("{before}{mark}{after}")))
            .map(|(before, after)| Segment::mark(before, after, part.noun))
    }
}
