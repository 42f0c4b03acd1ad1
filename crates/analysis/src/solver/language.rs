//! Regular languages over bytes, as minimal automata, so that equal languages compare equal.

#![expect(clippy::indexing_slicing, reason = "a state's number comes from the automaton itself")]

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Solved, TooHard};

/// Of one automaton. A list of a thousand repositories takes half as many.
const MAX_STATES: usize = 20_000;

#[derive(Clone, Debug)]
pub(crate) struct Language(Rc<Automaton>);

/// A language that can pass to another thread. Counting its copies atomically would slow the solver.
#[derive(Clone, Debug)]
pub(crate) struct Automaton {
    /// The first is the start, and each leads to an accepting one. The empty language has none.
    states: Arc<[State]>,
    /// Only to tell most languages apart quickly.
    hash: u64,
    /// Its word, if it has exactly one. Most languages do.
    only_word: Option<String>,
}

#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct State {
    accepts: bool,
    /// In the order of their bytes.
    edges: Vec<Edge>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Edge {
    first: u8,
    last: u8,
    to: usize,
}

/// A byte that stands for all those up to `last`. Whatever treats them differently narrows it.
pub(super) struct Probe {
    pub(super) byte: u8,
    last: u8,
}

impl Probe {
    /// Whether the byte is in `first..=last`.
    pub(super) fn is_within(&mut self, first: u8, last: u8) -> bool {
        if self.byte < first {
            self.last = self.last.min(first - 1);
        } else if self.byte <= last {
            self.last = self.last.min(last);
        }
        (first..=last).contains(&self.byte)
    }
}

impl Automaton {
    pub(crate) fn language(&self) -> Language {
        Language(Rc::new(self.clone()))
    }

    pub(crate) fn only_word(&self) -> Option<&str> {
        self.only_word.as_deref()
    }
}

impl Language {
    pub(crate) fn automaton(&self) -> Automaton {
        Automaton::clone(&self.0)
    }

    /// The language of a deterministic machine, whose `step` gives `None` to refuse.
    pub(super) fn of_machine<S: Clone + Eq + Hash>(
        start: S,
        mut step: impl FnMut(&S, &mut Probe) -> Option<S>,
        mut accepts: impl FnMut(&S) -> bool,
    ) -> Solved<Self> {
        let mut seen = IndexSet::with_hasher(FxBuildHasher);
        seen.insert(start);
        let mut states = Vec::new();
        while let Some(current) = seen.get_index(states.len()).cloned() {
            if states.len() == MAX_STATES {
                return Err(TooHard);
            }
            let mut state = State { accepts: accepts(&current), edges: Vec::new() };
            let mut next_byte = Some(0);
            while let Some(byte) = next_byte {
                let mut probe = Probe { byte, last: u8::MAX };
                if let Some(next) = step(&current, &mut probe) {
                    let to = seen.insert_full(next).0;
                    state.edges.push(Edge { first: byte, last: probe.last, to });
                }
                next_byte = probe.last.checked_add(1);
            }
            states.push(state);
        }
        Ok(Self::new(minimize(&states)))
    }

    fn new(states: Vec<State>) -> Self {
        let only_word = states.split_last().and_then(|(last, rest)| {
            let bytes = rest.iter().map(|state| match state.edges.as_slice() {
                [edge] if edge.first == edge.last && !state.accepts => Some(edge.first),
                _ => None,
            });
            String::from_utf8(bytes.collect::<Option<_>>().filter(|_| last.edges.is_empty())?).ok()
        });
        Self(Rc::new(Automaton {
            hash: FxBuildHasher.hash_one(&states),
            states: states.into(),
            only_word,
        }))
    }

    pub(crate) fn nothing() -> Self {
        Self::new(Vec::new())
    }

    pub(crate) fn word(word: &str) -> Self {
        Self::chain(word, Vec::new())
    }

    pub(crate) fn starting_with(prefix: &str) -> Self {
        Self::chain(prefix, vec![Edge { first: 0, last: u8::MAX, to: prefix.len() }])
    }

    fn chain(text: &str, last_edges: Vec<Edge>) -> Self {
        let states = text.bytes().enumerate().map(|(at, byte)| State {
            accepts: false,
            edges: vec![Edge { first: byte, last: byte, to: at + 1 }],
        });
        Self::new(states.chain([State { accepts: true, edges: last_edges }]).collect())
    }

    pub(crate) fn any_of(words: &[&str]) -> Solved<Self> {
        let mut words: Vec<&[u8]> = words.iter().map(|word| word.as_bytes()).collect();
        words.sort_unstable();
        // A state is the run of words that start with what has been read, and its length.
        Self::of_machine(
            (0, words.len(), 0),
            |&(from, to, read), probe| {
                let before = |word: &&[u8]| word.get(read).is_none_or(|byte| *byte < probe.byte);
                let from = from + words[from..to].partition_point(before);
                let byte = words[from..to].first()?[read];
                let count = words[from..to].partition_point(|word| word[read] == byte);
                probe.is_within(byte, byte).then_some((from, from + count, read + 1))
            },
            |&(from, to, read)| from < to && words[from].len() == read,
        )
    }

    /// The words for which `keep` holds, given whether each of the two languages has them.
    pub(super) fn combine(&self, other: &Self, keep: fn(bool, bool) -> bool) -> Solved<Self> {
        let step = |(ours, theirs): &(Option<usize>, Option<usize>), probe: &mut Probe| {
            let ours = ours.and_then(|state| self.step(state, probe));
            let theirs = theirs.and_then(|state| other.step(state, probe));
            let (a, b) = (ours.is_some(), theirs.is_some());
            (keep(a, b) || keep(a, false) || keep(false, b)).then_some((ours, theirs))
        };
        Self::of_machine((self.start(), other.start()), step, |(ours, theirs)| {
            keep(ours.is_some_and(|s| self.accepts(s)), theirs.is_some_and(|s| other.accepts(s)))
        })
    }

    /// The words of `within` that lead from the state `from` to one that is a `goal`.
    pub(super) fn between(
        &self,
        from: usize,
        goal: impl Fn(usize) -> bool,
        within: &Self,
    ) -> Solved<Self> {
        Self::of_machine(
            (from, 0),
            |&(ours, theirs), probe| Some((self.step(ours, probe)?, within.step(theirs, probe)?)),
            |&(ours, theirs)| goal(ours) && within.accepts(theirs),
        )
    }

    /// The states to which the words of `within` lead from the state `from`.
    pub(super) fn ends(&self, from: usize, within: &Self) -> Vec<usize> {
        let mut seen = FxHashSet::from_iter([(from, 0)]);
        let mut pending = vec![(from, 0)];
        while let Some((ours, theirs)) = pending.pop() {
            for a in &self.0.states[ours].edges {
                let overlaps = |b: &&Edge| a.first <= b.last && b.first <= a.last;
                let next = within.0.states[theirs].edges.iter().filter(overlaps);
                pending.extend(next.map(|b| (a.to, b.to)).filter(|pair| seen.insert(*pair)));
            }
        }
        let accepted = seen.into_iter().filter(|(_, theirs)| within.accepts(*theirs));
        let mut ends: Vec<_> = accepted.map(|(ours, _)| ours).collect();
        ends.sort_unstable();
        ends.dedup();
        ends
    }

    pub(super) fn start(&self) -> Option<usize> {
        (!self.is_empty()).then_some(0)
    }

    pub(super) fn step(&self, state: usize, probe: &mut Probe) -> Option<usize> {
        let edge = self.0.states[state].edges.iter().find(|edge| edge.last >= probe.byte)?;
        probe.is_within(edge.first, edge.last).then_some(edge.to)
    }

    pub(super) fn run(&self, state: usize, bytes: &[u8]) -> Option<usize> {
        bytes
            .iter()
            .try_fold(state, |state, &byte| self.step(state, &mut Probe { byte, last: byte }))
    }

    pub(super) fn accepts(&self, state: usize) -> bool {
        self.0.states[state].accepts
    }

    /// Whether the state accepts whatever follows.
    pub(super) fn is_settled(&self, state: usize) -> bool {
        self.accepts(state)
            && self.0.states[state].edges == [Edge { first: 0, last: u8::MAX, to: state }]
    }

    pub(super) fn size(&self) -> usize {
        self.0.states.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.states.is_empty()
    }

    pub(crate) fn only_word(&self) -> Option<&str> {
        self.0.only_word()
    }

    pub(crate) fn contains(&self, word: &str) -> bool {
        let end = self.start().and_then(|start| self.run(start, word.as_bytes()));
        end.is_some_and(|end| self.accepts(end))
    }

    /// The bytes that the state takes, each with the state that follows.
    fn moves(&self, state: usize) -> impl Iterator<Item = (u8, usize)> {
        let edges = self.0.states[state].edges.iter();
        edges.flat_map(|edge| (edge.first..=edge.last).map(|byte| (byte, edge.to)))
    }

    /// Whether it has a word of `before`, this byte up to `longest` times, and `after`.
    pub(super) fn has_repeated(&self, before: &str, byte: u8, longest: usize, after: &str) -> bool {
        let first = self.start().and_then(|start| self.run(start, before.as_bytes()));
        let states = std::iter::successors(first, |&state| self.run(state, &[byte]));
        let mut ends = states.skip(1).take(longest).filter_map(|it| self.run(it, after.as_bytes()));
        ends.any(|end| self.accepts(end))
    }

    pub(crate) fn is_infinite(&self) -> bool {
        if self.only_word().is_some() {
            return false;
        }
        // Takes away the states that nothing leads to. Only a loop keeps some from going.
        let mut entries = vec![0_usize; self.size()];
        self.0.states.iter().flat_map(|state| &state.edges).for_each(|edge| entries[edge.to] += 1);
        let mut free = Vec::from_iter(self.start().filter(|&start| entries[start] == 0));
        while let Some(state) = free.pop() {
            for edge in &self.0.states[state].edges {
                entries[edge.to] -= 1;
                free.extend((entries[edge.to] == 0).then_some(edge.to));
            }
        }
        entries.iter().any(|&left| left > 0)
    }

    /// Its words, the shortest first, and in letters and digits where there is a choice. Of those
    /// that differ only in case, one or a few are given.
    pub(super) fn words_in_any_case(&self) -> impl Iterator<Item = String> {
        let distances = distances_to_accepting(&self.0.states);
        // The next to be taken leads to the shortest word, and among equals looks best.
        let entry = move |state: usize, word: Vec<u8>| {
            let length = word.len() + distances[state].unwrap_or_default();
            let ranks: Vec<_> = word.iter().map(|&byte| (rank(byte), byte)).collect();
            Reverse((length, ranks, word, state))
        };
        let mut pending = BinaryHeap::from_iter(self.start().map(|start| entry(start, Vec::new())));
        std::iter::from_fn(move || {
            loop {
                let Reverse((_, _, word, state)) = pending.pop()?;
                for (byte, to) in self.moves(state) {
                    let lower = byte.to_ascii_lowercase();
                    if byte == lower || self.run(state, &[lower]) != Some(to) {
                        pending.push(entry(to, [&word[..], &[byte]].concat()));
                    }
                }
                if self.accepts(state) {
                    return String::from_utf8(word).ok();
                }
            }
        })
    }

    pub(crate) fn shortest_word(&self) -> Option<String> {
        let distances = distances_to_accepting(&self.0.states);
        let (mut state, mut word) = (self.start()?, Vec::new());
        while !self.accepts(state) {
            let (byte, to) =
                self.moves(state).min_by_key(|&(byte, to)| (distances[to], rank(byte)))?;
            word.push(byte);
            state = to;
        }
        String::from_utf8(word).ok()
    }

    /// Its words in order, unless there are more than `limit`.
    pub(crate) fn words(&self, limit: usize) -> Option<Vec<String>> {
        let mut words = Vec::new();
        let mut pending = Vec::from_iter(self.start().map(|start| (start, Vec::new())));
        while let Some((state, word)) = pending.pop() {
            pending.extend(self.moves(state).map(|(byte, to)| (to, [&word[..], &[byte]].concat())));
            if self.accepts(state) {
                words.push(String::from_utf8(word).ok()?);
            }
            // Each state leads to a word, so each pending one will add to them.
            if words.len() + pending.len() > limit {
                return None;
            }
        }
        words.sort_unstable();
        Some(words)
    }

    /// The text with which all its words start.
    pub(crate) fn common_prefix(&self) -> String {
        let forced = self.0.states.iter().map_while(|state| match state.edges.as_slice() {
            [edge] if edge.first == edge.last && !state.accepts => Some(edge.first),
            _ => None,
        });
        let bytes: Vec<_> = forced.collect();
        bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()).to_owned()
    }
}

/// The lower, the better the byte looks in an example.
fn rank(byte: u8) -> u8 {
    match byte {
        b'a'..=b'z' => 0,
        b'0'..=b'9' => 1,
        b'A'..=b'Z' | b'-' => 2,
        _ => 3 + u8::from(!byte.is_ascii_graphic()),
    }
}

/// Drops the states that lead nowhere, merges those that accept alike, and numbers the rest in the
/// order in which a search from the start meets them.
fn minimize(states: &[State]) -> Vec<State> {
    // Most automata here are chains, whose states the distance alone tells apart.
    let mut classes = distances_to_accepting(states);
    let Some(_) = classes[0] else { return Vec::new() };
    let count = refine(states, &mut classes);

    let mut numbers = vec![None; count];
    let mut representatives = Vec::new();
    let mut number = |state: usize, representatives: &mut Vec<usize>| {
        Some(*numbers[classes[state]?].get_or_insert_with(|| {
            representatives.push(state);
            representatives.len() - 1
        }))
    };
    number(0, &mut representatives);
    let mut minimal = Vec::with_capacity(count);
    while let Some(&state) = representatives.get(minimal.len()) {
        minimal.push(renumber(&states[state], |to| number(to, &mut representatives)));
    }
    minimal
}

/// Splits the classes until the states of each accept alike, and counts them.
fn refine(states: &[State], classes: &mut [Option<usize>]) -> usize {
    let mut members = vec![Vec::new(); classes.iter().flatten().max().map_or(0, |last| last + 1)];
    for (state, class) in classes.iter().enumerate() {
        if let Some(class) = class {
            members[*class].push(state);
        }
    }
    loop {
        let count = members.len();
        for class in 0..count {
            if members[class].len() < 2 {
                continue;
            }
            let signed = |&state: &usize| (renumber(&states[state], |to| classes[to]), state);
            let mut signed = Vec::from_iter(members[class].iter().map(signed));
            signed.sort_unstable();
            let mut parts = signed.chunk_by(|a, b| a.0 == b.0);
            members[class].clear();
            members[class].extend(parts.next().into_iter().flatten().map(|(_, state)| *state));
            for part in parts {
                part.iter().for_each(|(_, state)| classes[*state] = Some(members.len()));
                members.push(part.iter().map(|(_, state)| *state).collect());
            }
        }
        if members.len() == count {
            return count;
        }
    }
}

fn distances_to_accepting(states: &[State]) -> Vec<Option<usize>> {
    // Each edge as its target and its source.
    let mut arrivals = Vec::new();
    for (from, state) in states.iter().enumerate() {
        arrivals.extend(state.edges.iter().map(|edge| (edge.to, from)));
    }
    arrivals.dedup();
    arrivals.sort_unstable();
    let mut distances: Vec<_> = states.iter().map(|state| state.accepts.then_some(0)).collect();
    let mut pending: VecDeque<_> = (0..states.len()).filter(|&at| states[at].accepts).collect();
    while let Some(state) = pending.pop_front() {
        let first = arrivals.partition_point(|(to, _)| *to < state);
        for &(_, source) in arrivals[first..].iter().take_while(|(to, _)| *to == state) {
            if distances[source].is_none() {
                distances[source] = distances[state].map(|distance| distance + 1);
                pending.push_back(source);
            }
        }
    }
    distances
}

/// The state with its edges redirected or dropped, and neighbours with one target joined.
fn renumber(state: &State, mut target: impl FnMut(usize) -> Option<usize>) -> State {
    let mut edges: Vec<Edge> = Vec::with_capacity(state.edges.len());
    for edge in &state.edges {
        match (target(edge.to), edges.last_mut()) {
            (Some(to), Some(last)) if last.to == to && last.last + 1 == edge.first => {
                last.last = edge.last;
            }
            (Some(to), _) => edges.push(Edge { to, ..*edge }),
            (None, _) => {}
        }
    }
    State { accepts: state.accepts, edges }
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
            || (self.0.hash == other.0.hash && self.0.states == other.0.states)
    }
}

impl Eq for Language {}

impl Hash for Language {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.0.hash);
    }
}
