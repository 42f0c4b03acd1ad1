//! Decides which variants of which parts make an environment.
//!
//! Variants of one name go together, and so do those that name the same project. Not every
//! combination is made: each variant is in at least one group, and the work stays linear.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use indexmap::IndexSet;

use crate::terraform::Choice;

/// What grouping needs to know of one variant of a part.
#[derive(Clone, Default)]
pub(super) struct Outline {
    pub(super) path: String,
    pub(super) choice: Choice,
    /// The projects, pools and states that it names.
    pub(super) links: BTreeSet<String>,
    /// The providers that it declares. Two parts that declare the same one are alternatives.
    pub(super) providers: BTreeSet<String>,
    /// Which variant it is in each version of the set-up, if that version has it.
    pub(super) variants: Vec<Option<usize>>,
}

pub(super) struct Group<'a> {
    pub(super) name: Option<String>,
    pub(super) tags: BTreeSet<String>,
    /// By part.
    pub(super) members: BTreeMap<usize, &'a Outline>,
    /// Whether a part had several variants that fit equally well.
    pub(super) is_arbitrary: bool,
}

/// A part, and one of its outlines.
type Node = (usize, usize);

/// At least one group.
pub(super) fn groups(parts: &[Vec<Outline>]) -> Vec<Group<'_>> {
    let mut grouping = Grouping {
        parts,
        linked: HashMap::new(),
        declarers: HashMap::new(),
        judged: HashSet::new(),
    };
    let (mut by_name, mut plain) = (BTreeMap::<_, Vec<Node>>::new(), Vec::new());
    for (part, outlines) in parts.iter().enumerate() {
        for (at, outline) in outlines.iter().enumerate() {
            outline
                .links
                .iter()
                .for_each(|link| grouping.linked.entry(link).or_default().push((part, at)));
            outline
                .providers
                .iter()
                .for_each(|name| _ = grouping.declarers.entry(name).or_default().insert(part));
            match outlines.len() == 1 && outline.choice.tags.is_empty() {
                true => plain.push((part, at)),
                false => by_name.entry(&outline.choice.tags).or_default().push((part, at)),
            }
        }
    }
    let mut groups = Vec::new();
    for nodes in by_name.into_values() {
        // Those of one name must meet, even if each has been in another group already.
        let must_meet = nodes.len() > 1;
        groups.extend(must_meet.then(|| grouping.group(&nodes)));
        grouping.cover(nodes, &mut groups);
    }
    let named = groups.len();
    grouping.cover(plain, &mut groups);
    groups.rotate_left(named);
    if groups.is_empty() {
        groups.push(grouping.group(&[]));
    }
    groups
}

struct Grouping<'a> {
    parts: &'a [Vec<Outline>],
    linked: HashMap<&'a String, Vec<Node>>,
    /// The parts that declare each provider.
    declarers: HashMap<&'a String, HashSet<usize>>,
    judged: HashSet<Node>,
}

#[expect(clippy::indexing_slicing, reason = "nodes are made from `parts`")]
impl<'a> Grouping<'a> {
    fn outline(&self, (part, at): Node) -> &'a Outline {
        &self.parts[part][at]
    }

    /// Adds groups until each of `nodes` is in one.
    fn cover(&mut self, mut nodes: Vec<Node>, groups: &mut Vec<Group<'a>>) {
        loop {
            nodes.retain(|node| !self.judged.contains(node));
            if nodes.is_empty() {
                return;
            }
            groups.push(self.group(&nodes));
        }
    }

    /// As many of `seeds` as fit together, with a variant of each part that they are linked to.
    fn group(&mut self, seeds: &[Node]) -> Group<'a> {
        let tags =
            seeds.first().map(|&seed| self.outline(seed).choice.tags.clone()).unwrap_or_default();
        let mut group = Group { name: None, tags, members: BTreeMap::new(), is_arbitrary: false };
        let (mut providers, mut seen) = (HashSet::new(), HashSet::new());
        let mut labels = IndexSet::new();
        let mut pending = VecDeque::from([seeds.to_vec()]);
        while let Some(candidates) = pending.pop_front() {
            for rivals in candidates.chunk_by(|a, b| a.0 == b.0) {
                let fits = |node: &&Node| {
                    !group.members.contains_key(&node.0)
                        && !self
                            .outline(**node)
                            .providers
                            .iter()
                            .any(|name| providers.contains(name))
                };
                let shared =
                    |node: &Node| self.outline(*node).choice.tags.intersection(&group.tags).count();
                let best = rivals
                    .iter()
                    .filter(fits)
                    .rev()
                    .max_by_key(|node| (shared(node), !self.judged.contains(node)));
                let Some(&node) = best else { continue };
                group.is_arbitrary |=
                    rivals.len() > 1 && shared(&node) == 0 && !group.tags.is_empty();

                let outline = self.outline(node);
                labels.extend(self.label(node));
                self.judged.insert(node);
                group.members.insert(node.0, outline);
                providers.extend(&outline.providers);
                let links = outline.links.iter().filter(|link| seen.insert(*link));
                pending.extend(links.filter_map(|link| self.linked.get(link)).cloned());
            }
        }
        group.tags.extend(group.members.values().flat_map(|member| member.choice.tags.clone()));
        group.name = name(labels);
        group
    }

    fn label(&self, node: Node) -> Option<String> {
        let outline = self.outline(node);
        let has_rival = outline
            .providers
            .iter()
            .any(|name| self.declarers.get(name).is_some_and(|all| all.len() > 1));
        let mut words = Vec::from_iter(outline.choice.labels.iter().map(String::as_str));
        if outline.choice.labels.is_empty() && self.parts[node.0].len() > 1 {
            words.push("default");
        }
        let own = words.join(" with ");
        match (has_rival, own.is_empty()) {
            (false, true) => None,
            (false, false) => Some(own),
            (true, true) => Some(outline.path.clone()),
            (true, false) => Some(format!("{} ({own})", outline.path)),
        }
    }
}

fn name(labels: IndexSet<String>) -> Option<String> {
    const MAX_LABELS: usize = 4;
    let more = labels.len().checked_sub(MAX_LABELS + 1).map(|more| format!("{} more", more + 1));
    let shown: Vec<_> = labels.into_iter().take(MAX_LABELS).chain(more).collect();
    (!shown.is_empty()).then(|| shown.join(" + "))
}
