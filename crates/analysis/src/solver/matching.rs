//! The tokens for which a text passes a test.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::language::Language;
use super::text::{Piece, Text};
use super::{Set, Solved, Solver};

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
