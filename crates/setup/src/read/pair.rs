//! Matches the parts and variants of two versions of a set-up.

use std::collections::HashMap;

use super::group::Outline;
use super::parts::Parts;

/// A part's index in each version that has it.
pub(super) type Counterparts = Vec<Option<usize>>;

/// Matches parts by their places. If as many roots have gone as have come, they were moved.
pub(super) fn parts(old: &Parts, new: &mut Parts) -> Vec<Counterparts> {
    let mut unmatched: HashMap<_, Vec<usize>> = HashMap::new();
    for (at, part) in old.parts.iter().enumerate().rev() {
        unmatched.entry(&part.place).or_default().push(at);
    }
    let mut partners: Vec<_> =
        new.parts.iter().map(|part| unmatched.get_mut(&part.place)?.pop()).collect();
    let mut gone: Vec<_> = unmatched.into_values().flatten().collect();
    gone.sort_unstable();

    let relevant: Vec<_> = gone
        .iter()
        .filter_map(|&at| Some((at, old.parts.get(at).filter(|it| it.matters)?)))
        .collect();
    let come = new
        .parts
        .iter_mut()
        .zip(&mut partners)
        .filter(|(part, partner)| part.matters && partner.is_none());
    let come: Vec<_> = come.collect();
    if come.len() == relevant.len() {
        for ((part, partner), (at, earlier)) in come.into_iter().zip(relevant) {
            part.move_to(earlier.place.clone());
            *partner = Some(at);
            gone.retain(|other| *other != at);
        }
    }
    let kept = partners.into_iter().enumerate().map(|(at, partner)| vec![partner, Some(at)]);
    kept.chain(gone.into_iter().map(|at| vec![Some(at), None])).collect()
}

/// The variants of one part, each with what it is to be compared with.
pub(super) fn variants(old: &[Outline], new: &[Outline]) -> Vec<Outline> {
    let mut pairs = Vec::new();
    for outline in new {
        pairs.push((counterpart(outline, old, new), Some(outline)));
    }
    for outline in old {
        if !pairs.iter().any(|(used, _)| used.is_some_and(|used| std::ptr::eq(used, outline))) {
            pairs.push((Some(outline), counterpart(outline, new, old)));
        }
    }
    // A variable file may just have been renamed.
    let mut joined: Vec<(Option<&Outline>, Option<&Outline>)> = Vec::new();
    for pair in pairs {
        let renamed = match pair {
            (Some(gone), None) => joined.iter_mut().find(|(old, new)| {
                old.is_none() && new.is_some_and(|new| shares_provider(gone, new))
            }),
            _ => None,
        };
        match renamed {
            Some((old, _)) => *old = pair.0,
            None => joined.push(pair),
        }
    }
    joined.into_iter().map(|(old, new)| both(old, new)).collect()
}

/// The variant of the same name among `others`, or else the one that `outline` has branched from.
fn counterpart<'a>(
    outline: &Outline,
    others: &'a [Outline],
    siblings: &[Outline],
) -> Option<&'a Outline> {
    let tags = &outline.choice.tags;
    let alike = || others.iter().filter(|other| other.choice.tags == *tags);
    let same = alike()
        .find(|other| other.choice.labels == outline.choice.labels)
        .or_else(|| alike().next());
    same.or_else(|| {
        let is_kept =
            |other: &Outline| siblings.iter().any(|it| it.choice.tags == other.choice.tags);
        let wider = others.iter().filter(|other| other.choice.tags.is_subset(tags));
        wider
            .filter(|other| !is_kept(other) || shares_provider(outline, other))
            .max_by_key(|other| other.choice.tags.len())
    })
}

fn shares_provider(a: &Outline, b: &Outline) -> bool {
    !a.providers.is_disjoint(&b.providers) || (a.providers.is_empty() && a.links == b.links)
}

fn both(old: Option<&Outline>, new: Option<&Outline>) -> Outline {
    let named = [old, new].into_iter().flatten().max_by_key(|side| side.choice.tags.len());
    let mut both = Outline {
        providers: Default::default(),
        variants: Vec::new(),
        ..named.cloned().unwrap_or_default()
    };
    for (version, side) in [old, new].into_iter().enumerate() {
        both.variants.push(side.and_then(|side| *side.variants.first()?));
        let Some(side) = side else { continue };
        both.links.extend(side.links.iter().cloned());
        // A provider that moves from one root to another makes no alternatives of them.
        both.providers.extend(side.providers.iter().map(|name| format!("{version} {name}")));
    }
    both
}
