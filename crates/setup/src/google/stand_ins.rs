//! Made-up text for symbols, so that what is built from them can be judged.

use std::collections::HashMap;

use federant_core::source::Span;
use federant_core::symbols::{MARK_LENGTH, MARK_PREFIX, Missing, Symbol, Symbols};
use indexmap::IndexMap;

use crate::value::{Digest, Form, Unknown, Value};

#[derive(Default)]
pub(super) struct StandIns {
    /// Set where only real values will do.
    pub(super) is_off: bool,
    /// By the identity of the unknown.
    settled: IndexMap<Digest, StandIn>,
    /// Whose each mark is. Those that the inputs themselves spell out are nobody's.
    owners: HashMap<String, Option<Digest>>,
    /// What is missing from the text that tokens are compared with, and the first such place.
    compared: Vec<Missing>,
    first_compared: Option<Span>,
}

#[derive(Clone)]
enum StandIn {
    MadeUp(Symbol),
    /// The request that is being judged gives the real value.
    Requested(String),
    /// It is one side of the slash in another's stand-in, as the owner is in `OWNER/NAME`.
    Half(String),
    /// No one form suits the claim that it is compared with, so only names may have it.
    Unfit(Symbol),
}

/// One stretch of a stand-in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Segment {
    Text(String),
    /// A mark between two texts, and what such a part is called.
    Part {
        before: String,
        after: String,
        noun: &'static str,
    },
}

/// A piece of a string whose holes are all symbols.
#[derive(Clone, Copy)]
pub(super) enum Piece<'v> {
    Text(&'v str),
    Symbol(&'v Unknown),
}

impl<'v> Piece<'v> {
    fn of(value: &'v Value) -> Option<Self> {
        match value.as_unknown() {
            Some(unknown) => unknown.name().map(|_| Self::Symbol(unknown)),
            None => value.as_str().map(Self::Text),
        }
    }
}

impl Segment {
    pub(super) fn mark(before: &str, after: &str, noun: &'static str) -> Self {
        Self::Part { before: before.to_owned(), after: after.to_owned(), noun }
    }
}

impl StandIns {
    /// The pieces of a string, unless one of its holes is no symbol.
    pub(super) fn pieces<'v>(&self, value: &'v Value) -> Option<Vec<Piece<'v>>> {
        let Some(unknown) = value.as_unknown() else {
            return Some(vec![Piece::Text(value.as_str()?)]);
        };
        match &unknown.form {
            _ if self.is_off => None,
            Form::Text(pieces) => pieces.iter().map(Piece::of).collect(),
            _ => Some(vec![Piece::of(value)?]),
        }
    }

    /// What the text would be now, without settling any symbol's form.
    pub(super) fn sketch(&self, value: &Value) -> Option<String> {
        Some(self.pieces(value)?.into_iter().map(|piece| self.sketch_piece(piece)).collect())
    }

    pub(super) fn sketch_piece(&self, piece: Piece<'_>) -> String {
        match piece {
            Piece::Text(text) => text.to_owned(),
            Piece::Symbol(unknown) => match self.settled.get(&unknown.identity) {
                Some(StandIn::MadeUp(symbol) | StandIn::Unfit(symbol)) => symbol.stand_in.clone(),
                Some(StandIn::Requested(text) | StandIn::Half(text)) => text.clone(),
                None => mark(unknown, 0),
            },
        }
    }

    /// The text of a name, with a stand-in for each symbol.
    pub(super) fn name(&mut self, value: &Value) -> Option<String> {
        for piece in self.pieces(value)? {
            let Piece::Symbol(unknown) = piece else { continue };
            self.settle(unknown, &[Segment::mark("", "", "")]);
            // A change could otherwise pass a stranger's value off as the owner's.
            if self.owners.get(&mark(unknown, 0)).is_some_and(|it| *it != Some(unknown.identity)) {
                return None;
            }
        }
        self.sketch(value)
    }

    /// Like [`name`](Self::name), for text that tokens are compared with.
    pub(super) fn compared(&mut self, value: &Value) -> Option<String> {
        let (text, mut missing) = (self.name(value)?, Vec::new());
        for hole in value.as_unknown().map(|unknown| unknown.holes()).unwrap_or_default() {
            match self.settled.get(&hole.identity)? {
                StandIn::MadeUp(symbol) => missing.extend(symbol.missing.iter().cloned()),
                StandIn::Requested(_) | StandIn::Half(_) => {}
                StandIn::Unfit(_) => return None,
            }
        }
        if !missing.is_empty() {
            self.first_compared.get_or_insert_with(|| value.span.clone());
            self.compared.append(&mut missing);
        }
        Some(text)
    }

    pub(super) fn is_settled(&self, unknown: &Unknown) -> bool {
        self.settled.contains_key(&unknown.identity)
    }

    /// Gives a symbol this form, unless it has one.
    pub(super) fn settle(&mut self, unknown: &Unknown, form: &[Segment]) {
        if !self.is_settled(unknown) {
            self.owners.entry(mark(unknown, 0)).or_insert(Some(unknown.identity));
            let symbol = symbol(unknown, form);
            if let [first, second] = Vec::from_iter(symbol.stand_in.split('/'))[..] {
                for (at, half) in [first, second].into_iter().enumerate() {
                    let identity = unknown.split_at_slashes().nth(at).identity;
                    self.settled.insert(identity, StandIn::Half(half.to_owned()));
                }
            }
            self.settled.insert(unknown.identity, StandIn::MadeUp(symbol));
        }
    }

    pub(super) fn settle_as_account(&mut self, unknown: &Unknown) {
        let form = [
            Segment::mark("account-", "", "account"),
            Segment::Text("@".to_owned()),
            Segment::mark("project-", "", "project"),
            Segment::Text(".iam.gserviceaccount.com".to_owned()),
        ];
        self.settle(unknown, &form);
    }

    /// The form is that of Google's own accounts, which nobody else can act as.
    pub(super) fn settle_as_service_agent(&mut self, unknown: &Unknown) {
        self.settle(
            unknown,
            &[Segment::mark("service-", "@gcp-sa-any.iam.gserviceaccount.com", "")],
        );
    }

    pub(super) fn settle_as_unfit(&mut self, unknown: &Unknown) {
        let plain = || StandIn::Unfit(symbol(unknown, &[Segment::mark("", "", "")]));
        self.settled.entry(unknown.identity).or_insert_with(plain);
    }

    pub(super) fn settle_as_requested(&mut self, unknown: &Unknown, text: &str) {
        self.settled.insert(unknown.identity, StandIn::Requested(text.to_owned()));
    }

    /// Notes the numbers in an input's own text that look like marks.
    pub(super) fn avoid(&mut self, marks: impl IntoIterator<Item = String>) {
        self.owners.extend(marks.into_iter().map(|mark| (mark, None)));
    }

    /// Takes over the stand-ins of the set-up that this one is compared with.
    pub(super) fn share(&mut self, other: &Self) {
        self.settled.extend(other.settled.iter().map(|(identity, it)| (*identity, it.clone())));
        for (mark, owner) in &other.owners {
            let own = self.owners.entry(mark.clone()).or_insert(*owner);
            *own = own.filter(|_| *own == *owner);
        }
    }

    pub(super) fn symbols(&self) -> Symbols {
        let mut symbols = Symbols::default();
        for stand_in in self.settled.values() {
            if let StandIn::MadeUp(symbol) | StandIn::Unfit(symbol) = stand_in {
                symbols.add(symbol.clone());
            }
        }
        symbols
    }

    /// The one sentence that names every missing value on which it depends who gets in.
    pub(super) fn assumption(&self) -> Option<(&Span, String)> {
        let (cause, remedy) = Missing::describe(&self.compared)?;
        let sentence =
            format!("{cause}, so the answers are those that hold for any value of yours; {remedy}");
        Some((self.first_compared.as_ref()?, sentence))
    }
}

/// The text that a symbol has in this form.
pub(super) fn symbol(unknown: &Unknown, form: &[Segment]) -> Symbol {
    let (mut stand_in, mut parts) = (String::new(), Vec::new());
    for segment in form {
        match segment {
            Segment::Text(text) => stand_in.push_str(text),
            Segment::Part { before, after, noun } => {
                let part = format!("{before}{}{after}", mark(unknown, parts.len()));
                stand_in.push_str(&part);
                parts.push((part, *noun));
            }
        }
    }
    parts.retain(|(part, _)| *part != stand_in);
    let name = unknown.name().unwrap_or_default().to_owned();
    Symbol {
        name,
        root: unknown.root().to_string(),
        stand_in,
        parts,
        missing: unknown.missing.to_vec(),
    }
}

/// The number in one part of a symbol's stand-in, which is the same in every run.
fn mark(unknown: &Unknown, part: usize) -> String {
    const DIGITS: usize = MARK_LENGTH - MARK_PREFIX.len();
    let [a, b, c, d, e, f, ..] = unknown.identity.0;
    let number = u64::from_le_bytes([a, b, c, d, e, f, 0, 0]) + part as u64;
    format!("{MARK_PREFIX}{:0DIGITS$}", number % 10u64.pow(DIGITS as u32))
}
