//! CEL's string functions, as languages and as operations on them.

use std::cell::RefCell;

use regex_automata::hybrid::dfa::DFA;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{Hir, HirKind};

use super::language::{Language, Probe};
use super::{Solved, TooHard};

impl Language {
    /// The texts in which `pattern` finds a match, by the library that also runs `matches`.
    pub(super) fn matching(pattern: &str) -> Solved<Self> {
        // Clearing the cache would renumber the states.
        let config = DFA::config().match_kind(MatchKind::All).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build(pattern).map_err(|_| TooHard)?;
        // This one can hold inside a character, where the library's searches skip it.
        if dfa.get_nfa().look_set_any().contains(regex_automata::util::look::Look::WordAsciiNegate)
        {
            return Err(TooHard);
        }
        let anchored = match dfa.get_nfa().is_always_start_anchored() {
            true => Anchored::Yes,
            false => Anchored::No,
        };
        let cache = RefCell::new(dfa.create_cache());
        let start =
            dfa.start_state(&mut cache.borrow_mut(), &start::Config::new().anchored(anchored));
        let failed = std::cell::Cell::new(false);
        let class = |byte| dfa.byte_classes().get(byte);
        // `None` is the state after a match.
        let language = Self::of_machine(
            Some(start.map_err(|_| TooHard)?),
            |state, probe| {
                let Some(state) = *state else { return Some(None) };
                let alike = (probe.byte..=u8::MAX).take_while(|b| class(*b) == class(probe.byte));
                probe.is_within(probe.byte, alike.last()?);
                let next = dfa.next_state(&mut cache.borrow_mut(), state, probe.byte);
                let next = next.inspect_err(|_| failed.set(true)).ok()?;
                (!next.is_dead()).then_some(Some(next).filter(|next| !next.is_match()))
            },
            |state| {
                state.is_none_or(|state| {
                    let end = dfa.next_eoi_state(&mut cache.borrow_mut(), state);
                    end.inspect_err(|_| failed.set(true)).is_ok_and(|end| end.is_match())
                })
            },
        );
        language.and_then(|language| if failed.get() { Err(TooHard) } else { Ok(language) })
    }

    pub(crate) fn ending_with(suffix: &str) -> Solved<Self> {
        let step = |&matched: &usize, probe: &mut Probe| Some(scan(suffix, matched, probe).1);
        Self::of_machine(0, step, |&matched| matched == suffix.len())
    }

    pub(crate) fn containing(needle: &str) -> Solved<Self> {
        let step = |&matched: &usize, probe: &mut Probe| match matched == needle.len() {
            true => Some(matched),
            false => Some(scan(needle, matched, probe).1),
        };
        Self::of_machine(0, step, |&matched| matched == needle.len())
    }
}

/// A function from texts to texts. No needle is empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Edit {
    /// What precedes the first occurrence, or all if there is none.
    Before(String),
    /// What follows the first occurrence, or nothing if there is none.
    After(String),
    Replace(String, String),
    Lower,
    Upper,
}

impl Edit {
    pub(super) fn apply(&self, text: &str) -> String {
        match self {
            Self::Before(needle) => text.split(needle).next().unwrap_or_default().to_owned(),
            Self::After(needle) => text.split_once(needle).unwrap_or_default().1.to_owned(),
            Self::Replace(needle, with) => text.replace(needle, with),
            Self::Lower => text.to_ascii_lowercase(),
            Self::Upper => text.to_ascii_uppercase(),
        }
    }

    /// The texts that this turns into a word of `results`.
    pub(crate) fn preimage(&self, results: &Language) -> Solved<Language> {
        let Some(start) = results.start() else { return Ok(Language::nothing()) };
        let needle = match self {
            Self::Before(needle) | Self::After(needle) | Self::Replace(needle, _) => {
                needle.as_str()
            }
            Self::Lower | Self::Upper => "",
        };
        let held_back = |matched: usize| needle.as_bytes().get(..matched).unwrap_or_default();
        let change_case = |state, probe: &mut Probe, first, last| {
            if !probe.is_within(first, last) {
                return results.step(state, probe);
            }
            probe.is_within(probe.byte, probe.byte);
            results.run(state, &[probe.byte ^ b' '])
        };
        // A state is how much of the needle has been read, and where the output so far has led.
        let step = |&(matched, state): &(usize, usize), probe: &mut Probe| match self {
            Self::Lower => Some((0, change_case(state, probe, b'A', b'Z')?)),
            Self::Upper => Some((0, change_case(state, probe, b'a', b'z')?)),
            Self::Before(_) if matched == needle.len() => Some((matched, state)),
            Self::After(_) if matched == needle.len() => {
                Some((matched, results.step(state, probe)?))
            }
            Self::After(_) => Some((scan(needle, matched, probe).1, state)),
            Self::Before(_) | Self::Replace(..) => {
                let (released, now) = scan(needle, matched, probe);
                let state = results.run(state, held_back(released))?;
                match self {
                    _ if now == 0 => Some((0, results.step(state, probe)?)),
                    Self::Replace(_, with) if now == needle.len() => {
                        Some((0, results.run(state, with.as_bytes())?))
                    }
                    _ => Some((now, state)),
                }
            }
        };
        Language::of_machine((0, start), step, |&(matched, state)| {
            let dropped = matched == needle.len() || matches!(self, Self::After(_));
            let rest = held_back(if dropped { 0 } else { matched });
            results.run(state, rest).is_some_and(|end| results.accepts(end))
        })
    }
}

/// Reads one more byte, after `matched` bytes of `needle`. Gives how many of those can no longer be
/// part of an occurrence, and how much of the needle is matched now.
fn scan(needle: &str, matched: usize, probe: &mut Probe) -> (usize, usize) {
    let needle = needle.as_bytes();
    let read = needle.get(..matched).unwrap_or_default();
    let mut continues = |kept: usize| {
        needle
            .get(..=kept)
            .and_then(<[u8]>::split_last)
            .is_some_and(|(&next, start)| read.ends_with(start) && probe.is_within(next, next))
    };
    (0..=matched)
        .rev()
        .find(|&kept| continues(kept))
        .map_or((matched, 0), |kept| (matched - kept, kept + 1))
}

/// The texts that a pattern spells out, such as `acme` and `globex` in `^(acme|globex)/.*`.
pub(super) fn literals_in(pattern: &str) -> Vec<String> {
    // Letter case tells no two customers apart, and would multiply the texts.
    let Ok(hir) = regex_syntax::parse(&pattern.replace("(?i)", "")) else { return Vec::new() };
    let mut extractor = Extractor::new();
    extractor.limit_class(4).limit_repeat(1).limit_total(1000).limit_literal_len(1000);
    let (mut texts, mut pending) = (Vec::new(), vec![hir]);
    while let Some(hir) = pending.pop() {
        // The library gives only the texts at the start, so each part of a sequence has its turn.
        let starts: Vec<Hir> = match hir.kind() {
            HirKind::Concat(parts) => {
                let rest = |at| Hir::concat(parts.iter().skip(at).cloned().collect());
                let follows_unknown_part = |&at: &usize| {
                    at == 0
                        || parts.get(at - 1).is_some_and(|part| !extractor.extract(part).is_exact())
                };
                (0..parts.len()).filter(follows_unknown_part).map(rest).collect()
            }
            _ => vec![hir.clone()],
        };
        for literals in starts.iter().map(|start| extractor.extract(start)) {
            let literals = literals.literals().unwrap_or_default().iter();
            texts
                .extend(literals.map(|text| String::from_utf8_lossy(text.as_bytes()).into_owned()));
        }
        pending
            .extend(hir.kind().subs().iter().filter(|sub| !sub.kind().subs().is_empty()).cloned());
    }
    texts
}
