//! Strings that depend on the token.

use std::rc::Rc;

use super::meaning::Variable;
use super::patterns::Edit;

/// Pieces, one after another. No literal is empty or follows another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Text(Rc<[Piece]>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Piece {
    Literal(String),
    Variable(Variable),
    Edited(Edit, Text),
}

impl Text {
    pub(crate) fn literal(text: &str) -> Self {
        Self::from_iter([Piece::Literal(text.to_owned())])
    }

    pub(crate) fn pieces(&self) -> &[Piece] {
        &self.0
    }

    pub(crate) fn constant(&self) -> Option<&str> {
        match self.pieces() {
            [] => Some(""),
            [Piece::Literal(text)] => Some(text),
            _ => None,
        }
    }

    pub(super) fn then(&self, next: &Self) -> Self {
        self.0.iter().chain(next.pieces()).cloned().collect()
    }

    pub(super) fn edited(&self, edit: Edit) -> Self {
        match self.constant() {
            Some(text) => Self::literal(&edit.apply(text)),
            None => Self::from_iter([Piece::Edited(edit, self.clone())]),
        }
    }

    /// The variables in it, once for each time that they appear.
    pub(crate) fn variables(&self) -> Vec<Variable> {
        let of_piece = |piece: &Piece| match piece {
            Piece::Literal(_) => Vec::new(),
            Piece::Variable(variable) => vec![*variable],
            Piece::Edited(_, inner) => inner.variables(),
        };
        self.0.iter().flat_map(of_piece).collect()
    }

    /// A quick test that fails only if this cannot be `written` while `variable` is `value`,
    /// which is in lower case.
    pub(super) fn may_show(&self, variable: Variable, value: &str, written: &str) -> bool {
        let is_edited = self.0.iter().any(|piece| matches!(piece, Piece::Edited(_, inner) if inner.variables().contains(&variable)));
        is_edited || written.to_ascii_lowercase().contains(value)
    }

    /// The bytes that it has in every token.
    pub(crate) fn fixed_length(&self) -> usize {
        let length = |piece: &Piece| if let Piece::Literal(text) = piece { text.len() } else { 0 };
        self.0.iter().map(length).sum()
    }

    /// What is left of the two after whatever they both start with, or `None` if they start
    /// differently in every token.
    pub(super) fn past_common_start(&self, other: &Self) -> Option<(Self, Self)> {
        let same = self.0.iter().zip(other.pieces()).take_while(|(a, b)| a == b).count();
        let [mut ours, mut theirs] =
            [self, other].map(|text| Vec::from_iter(text.0.iter().skip(same).cloned()));
        if let (Some(Piece::Literal(a)), Some(Piece::Literal(b))) =
            (ours.first_mut(), theirs.first_mut())
        {
            let (shorter, longer) = if a.len() < b.len() { (a, b) } else { (b, a) };
            *longer = longer.strip_prefix(&std::mem::take(shorter))?.to_owned();
        }
        Some((Self::from_iter(ours), Self::from_iter(theirs)))
    }
}

impl From<Variable> for Text {
    fn from(variable: Variable) -> Self {
        Self(Rc::new([Piece::Variable(variable)]))
    }
}

impl FromIterator<Piece> for Text {
    fn from_iter<I: IntoIterator<Item = Piece>>(pieces: I) -> Self {
        let mut joined = Vec::new();
        for piece in pieces {
            match (joined.last_mut(), piece) {
                (_, Piece::Literal(text)) if text.is_empty() => {}
                (Some(Piece::Literal(last)), Piece::Literal(text)) => last.push_str(&text),
                (_, piece) => joined.push(piece),
            }
        }
        Self(joined.into())
    }
}

/// The two sides of the tests that an expression makes.
#[derive(Clone, Default)]
pub(super) struct Comparisons {
    pub(super) literals: Vec<String>,
    pub(super) values: Vec<Text>,
    /// Texts that are compared with `true` or `false`, which they never equal.
    pub(super) flags: Vec<Text>,
}

impl Comparisons {
    pub(super) fn of_literals(literals: Vec<String>) -> Self {
        Self { literals, ..Self::default() }
    }
}
