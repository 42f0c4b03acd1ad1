//! Strings that depend on the token, and the tokens for which they pass a test.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::language::Language;
use super::patterns::Edit;
use super::variables::Variable;
use super::{Set, Solved, Solver};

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

impl Solver {
    /// The tokens for which `text` is a word of `language`.
    pub(crate) fn holds(&self, text: &Text, language: &Language) -> Solved<Set> {
        let Some(start) = language.start() else { return Ok(Set::NONE) };
        if let [Piece::Variable(variable)] = text.pieces() {
            return self.having(*variable, language);
        }
        let key = (text.clone(), language.clone());
        if let Some(&known) = self.tests.borrow().get(&key) {
            return Ok(known);
        }
        let set = Reader { solver: self, language, done: FxHashMap::default() }
            .read(text.pieces(), start)?;
        self.tests.borrow_mut().insert(key, set);
        Ok(set)
    }
}

/// Runs an automaton over a text. Of a variable, all that matters is the state in which it leaves
/// the automaton, so a test of the whole falls apart into tests of single variables.
struct Reader<'a> {
    solver: &'a Solver,
    language: &'a Language,
    /// By the number of pieces left, and the state.
    done: FxHashMap<(usize, usize), Set>,
}

impl Reader<'_> {
    fn read(&mut self, pieces: &[Piece], state: usize) -> Solved<Set> {
        let (solver, language) = (self.solver, self.language);
        let Some((piece, rest)) = pieces.split_first().filter(|_| !language.is_settled(state))
        else {
            return Ok(language.accepts(state).into());
        };
        let domain = match piece {
            Piece::Literal(text) => {
                let next = language.run(state, text.as_bytes());
                return next.map_or(Ok(Set::NONE), |next| self.read(rest, next));
            }
            Piece::Variable(variable) => solver.domain(*variable)?,
            Piece::Edited(..) => Language::starting_with(""),
        };
        if let Some(&known) = self.done.get(&(pieces.len(), state)) {
            return Ok(known);
        }

        let mut ends_by_rest: BTreeMap<Set, Vec<usize>> = BTreeMap::new();
        for end in language.ends(state, &domain) {
            solver.spend(1)?;
            ends_by_rest.entry(self.read(rest, end)?).or_default().push(end);
        }
        ends_by_rest.remove(&Set::NONE);
        let mut ways = Vec::new();
        for (rest, ends) in ends_by_rest {
            let values =
                language.between(state, |end| ends.binary_search(&end).is_ok(), &domain)?;
            solver.spend(values.size())?;
            let here = match piece {
                Piece::Edited(edit, inner) => solver.holds(inner, &edit.preimage(&values)?),
                Piece::Variable(variable) => solver.having(*variable, &values),
                Piece::Literal(_) => Ok(Set::ALL),
            };
            ways.push(solver.and(here?, rest)?);
        }
        let set = solver.any(ways)?;
        self.done.insert((pieces.len(), state), set);
        Ok(set)
    }
}
