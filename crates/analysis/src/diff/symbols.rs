//! Keeps a verdict from resting on two stand-ins being different.

use federant_core::symbols::Symbols;
use federant_core::{Model, Time};

use super::changes::{Change, Changes};
use super::tokens;
use crate::solver::Solver;

pub(super) fn revise(
    old: &Model,
    new: &Model,
    now: Time,
    gains: &mut Changes,
    losses: &mut Changes,
) {
    let mut symbols = Symbols::default();
    for model in [old, new] {
        model.setup().symbols.iter().for_each(|symbol| symbols.add(symbol.clone()));
    }
    if symbols.is_empty() {
        return;
    }
    // One value that takes the place of another may well be the same.
    for gain in std::mem::take(&mut gains.shown) {
        let swaps = losses.shown.iter().enumerate();
        let swap =
            swaps.filter_map(|(at, loss)| Some((at, swapped(&symbols, &gain, loss)?))).next();
        match swap.and_then(|(at, texts)| Some((at, symbols.unknown(texts)?))) {
            Some((at, unknown)) => {
                losses.shown.remove(at);
                gains.leave_open(&gain.span, "access", gain.span.holding(unknown));
            }
            None => gains.shown.push(gain),
        }
    }
    if !gains.shown.is_empty() || !gains.unknown.is_empty() {
        return;
    }
    let mut possible = Changes::default();
    tokens::add(&Solver::for_any_values(symbols.clone()), new, old, now, &mut possible);
    let places = possible.unknown.iter().map(|(span, ..)| span);
    if let Some(span) = places.chain(possible.shown.iter().map(|change| &change.span)).next()
        && let Some(unknown) = symbols.unknown([old, new].into_iter().flat_map(compared))
    {
        gains.leave_open(span, "access", span.holding(unknown));
    }
}

/// The claims in which the two witnesses differ by a symbol, if its value could make them equal.
fn swapped<'c>(symbols: &Symbols, gain: &'c Change, loss: &'c Change) -> Option<Vec<&'c str>> {
    let (ours, theirs) = (&gain.witness.as_ref()?.claims, &loss.witness.as_ref()?.claims);
    let pairs =
        ours.iter().filter_map(|(name, it)| Some([it.as_str()?, theirs.get(name)?.as_str()?]));
    let differing = pairs.filter(|[a, b]| a != b && (symbols.are_in(a) || symbols.are_in(b)));
    let differing: Vec<_> = differing.collect();
    // "Every owner but this one" is a gain whatever the value.
    let is_exception = gain.who.iter().any(|who| symbols.are_in(who))
        && !ours.values().filter_map(|it| it.as_str()).any(|it| symbols.are_in(it));
    let could_be_same = differing.iter().any(|[a, b]| symbols.could_equal(a, b));
    (gain.target == loss.target && could_be_same && !is_exception).then(|| differing.concat())
}

/// The text that tokens are compared with.
fn compared(model: &Model) -> Vec<&str> {
    let conditions = model.providers().filter_map(|it| it.compiled.condition()?.ok());
    let mappings = model.providers().flat_map(|it| it.compiled.mappings()).filter_map(|(_, it)| it);
    let members = model.grants().iter().map(|grant| grant.value());
    conditions.chain(mappings).map(|expression| expression.text()).chain(members).collect()
}
