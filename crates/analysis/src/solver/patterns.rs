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

    /// The texts that `whole` contains.
    pub(super) fn within(whole: &str) -> Solved<Self> {
        let bytes = whole.as_bytes();
        // A state is the places at which what has been read can end.
        let step = |ends: &Vec<usize>, probe: &mut Probe| {
            let mut continues = |end: usize| bytes.get(end).is_some_and(|&b| probe.is_within(b, b));
            let next: Vec<_> = ends.iter().filter(|&&end| continues(end)).map(|e| e + 1).collect();
            (!next.is_empty()).then_some(next)
        };
        Self::of_machine((0..=bytes.len()).collect(), step, |_| true)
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
    /// Without this many characters at the start.
    Skip(usize),
    /// At most this many characters from the start.
    Take(usize),
    Trim,
}

impl Edit {
    pub(super) fn apply(&self, text: &str) -> String {
        match self {
            Self::Before(needle) => text.split(needle).next().unwrap_or_default().to_owned(),
            Self::After(needle) => text.split_once(needle).unwrap_or_default().1.to_owned(),
            Self::Replace(needle, with) => text.replace(needle, with),
            Self::Lower => text.to_ascii_lowercase(),
            Self::Upper => text.to_ascii_uppercase(),
            Self::Skip(count) => text.chars().skip(*count).collect(),
            Self::Take(count) => text.chars().take(*count).collect(),
            Self::Trim => text.trim().to_owned(),
        }
    }

    /// The texts that this turns into a word of `results`.
    pub(crate) fn preimage(&self, results: &Language) -> Solved<Language> {
        let Some(start) = results.start() else { return Ok(Language::nothing()) };
        match self {
            Self::Before(needle) | Self::After(needle) | Self::Replace(needle, _) => {
                self.preimage_around(needle, results, start)
            }
            Self::Lower => recased(results, start, b'A', b'Z'),
            Self::Upper => recased(results, start, b'a', b'z'),
            Self::Skip(count) => sliced(results, start, *count, |begun| begun > *count),
            Self::Take(count) => sliced(results, start, *count, |begun| begun <= *count),
            Self::Trim => trimmed(results, start),
        }
    }

    fn preimage_around(&self, needle: &str, results: &Language, start: usize) -> Solved<Language> {
        let held_back = |matched: usize| needle.as_bytes().get(..matched).unwrap_or_default();
        // A state is how much of the needle has been read, and where the output so far has led.
        let step = |&(matched, state): &(usize, usize), probe: &mut Probe| match self {
            Self::Before(_) if matched == needle.len() => Some((matched, state)),
            Self::After(_) if matched == needle.len() => {
                Some((matched, results.step(state, probe)?))
            }
            Self::After(_) => Some((scan(needle, matched, probe).1, state)),
            _ => {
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

/// The texts that are in `results` once the letters from `first` to `last` have changed case.
fn recased(results: &Language, start: usize, first: u8, last: u8) -> Solved<Language> {
    let step = |&state: &usize, probe: &mut Probe| {
        if !probe.is_within(first, last) {
            return results.step(state, probe);
        }
        probe.is_within(probe.byte, probe.byte);
        results.run(state, &[probe.byte ^ b' '])
    };
    Language::of_machine(start, step, |&state| results.accepts(state))
}

/// The texts that are in `results` with only some characters, by their number from 1. Those after
/// the first `count` are all treated alike.
fn sliced(
    results: &Language,
    start: usize,
    count: usize,
    is_kept: impl Fn(usize) -> bool,
) -> Solved<Language> {
    let step = |&(begun, state): &(usize, usize), probe: &mut Probe| {
        let begun = (begun + usize::from(starts_character(probe))).min(count + 1);
        Some((begun, if is_kept(begun) { results.step(state, probe)? } else { state }))
    };
    Language::of_machine((0, start), step, |&(_, state)| results.accepts(state))
}

/// The texts that are in `results` without the white space at either end.
fn trimmed(results: &Language, start: usize) -> Solved<Language> {
    #[derive(Clone, PartialEq, Eq, Hash)]
    struct Read {
        has_text: bool,
        /// Where all since the leading space has led, trailing space included.
        output: Option<usize>,
        /// Whether it is a result up to its last character that is no space.
        is_result: bool,
        /// Where the current character has led, while it can still be a space.
        in_space: Option<usize>,
    }
    let space = Language::matching(r"^\s$")?;
    let step = |read: &Read, probe: &mut Probe| {
        let in_space = if starts_character(probe) { space.start() } else { read.in_space };
        let in_space = in_space.and_then(|state| space.step(state, probe));
        let output = read.output.and_then(|state| results.step(state, probe));
        Some(match in_space {
            None => Read { has_text: true, output, is_result: results.accepts(output?), in_space },
            Some(state) if space.accepts(state) && !read.has_text => {
                Read { output: Some(start), in_space, ..*read }
            }
            Some(_) => Read { output, in_space, ..*read },
        })
    };
    let is_result = results.accepts(start);
    let nothing = Read { has_text: false, output: Some(start), is_result, in_space: None };
    Language::of_machine(nothing, step, |read| read.is_result)
}

/// In UTF-8.
fn starts_character(probe: &mut Probe) -> bool {
    !probe.is_within(0x80, 0xbf)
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
