//! Tokens whose subject fits in 127 bytes under one version's mapping, and not under the other's.

use federant_core::Time;
use federant_core::policy::{Provider, SUBJECT};

use super::pair::Pair;
use crate::Witness;
use crate::solver::{Edit, Holder, Language, Piece, Set, Solved, Solver, Text, Token, Variable};

const LIMIT: usize = Provider::MAX_SUBJECT_BYTES;

/// The tokens of `set` for which it is not proved that their subject in the other version fits
/// whenever ours does.
pub(super) fn at_risk(solver: &Solver, pair: Pair<'_, '_>, set: Set) -> Solved<Set> {
    let (ours, theirs) = (
        pair.ours.symbolic.mapped(SUBJECT),
        pair.theirs.and_then(|solved| solved.symbolic.mapped(SUBJECT)),
    );
    let Some((ours, theirs)) = ours.zip(theirs).filter(|(ours, theirs)| ours != theirs) else {
        return Ok(Set::NONE);
    };
    let mut risky = Vec::new();
    for (their_form, their_text) in theirs.texts() {
        for (our_form, _) in
            ours.texts().filter(|(_, our_text)| !is_no_longer(their_text, our_text))
        {
            let tokens = solver.all([set, their_form, our_form])?;
            if !tokens.is_empty() && longest(solver, tokens, their_text)? > LIMIT {
                risky.push(tokens);
            }
        }
    }
    solver.any(risky)
}

/// Lengthens each variable of the other version's subject in turn, until just that subject is too long.
pub(super) fn witness(
    solver: &Solver,
    pair: Pair<'_, '_>,
    set: Set,
    now: Time,
    confirm: impl Fn(Token) -> Option<Witness>,
) -> Solved<Option<Witness>> {
    let Some(theirs) = pair.theirs else { return Ok(None) };
    for (form, text) in
        theirs.symbolic.mapped(SUBJECT).into_iter().flat_map(|subject| subject.texts())
    {
        for variable in text.variables().into_iter().rev() {
            let set = solver.unbounded(solver.and(set, form)?, variable)?;
            let most =
                solver.part_of(variable).map_or(usize::MAX, |part| part.max_length).min(LIMIT + 1);
            let subject = |token| Some(theirs.provider.trace(&token, now).identity.subject.len());
            let length =
                pair.ours.symbolic.find(solver, set, Holder::Long(variable, most), subject)?;
            let Some(surplus) = length.and_then(|length| length.checked_sub(LIMIT + 1)) else {
                continue;
            };
            let holder = Holder::Long(variable, most.saturating_sub(surplus));
            if let found @ Some(_) = pair.ours.symbolic.find(solver, set, holder, &confirm)? {
                return Ok(found);
            }
        }
    }
    Ok(None)
}

/// Whether `other` has every varying piece of `text`, and at least as much fixed text.
fn is_no_longer(text: &Text, other: &Text) -> bool {
    let count = |text: &Text, piece| text.pieces().iter().filter(|own| *own == piece).count();
    let mut varying = text.pieces().iter().filter(|piece| !matches!(piece, Piece::Literal(_)));
    text.fixed_length() <= other.fixed_length()
        && varying.all(|piece| count(text, piece) <= count(other, piece))
}

/// A bound on the text's length in the tokens of `set`.
fn longest(solver: &Solver, set: Set, text: &Text) -> Solved<usize> {
    text.pieces().iter().try_fold(0_usize, |sum, piece| {
        let length = match piece {
            Piece::Literal(text) => text.len(),
            Piece::Variable(variable) => bound(solver, set, *variable)?,
            Piece::Edited(Edit::Replace(old, new), inner) => {
                let grows =
                    !solver.and(set, solver.holds(inner, &Language::containing(old)?)?)?.is_empty();
                longest(solver, set, inner)?.saturating_mul(if grows {
                    new.len().div_ceil(old.len()).max(1)
                } else {
                    1
                })
            }
            Piece::Edited(_, inner) => longest(solver, set, inner)?,
        };
        Ok(sum.saturating_add(length))
    })
}

fn bound(solver: &Solver, set: Set, variable: Variable) -> Solved<usize> {
    let words = solver.values(set, variable)?.words(10_000);
    let known = words.and_then(|words| words.iter().map(String::len).max());
    Ok(known.or(solver.part_of(variable).map(|part| part.max_length)).unwrap_or(usize::MAX))
}
