//! A pipeline's jobs, with their `include`, `extends`, `default` and `!reference` resolved.

use federant_core::source::Located;
use indexmap::IndexMap;

use crate::pipelines::files::Files;
use crate::yaml::{Content, Node, REFERENCE};

/// GitLab's limits.
const MAX_INCLUDES: usize = 150;
const MAX_DEPTH: usize = 11;

/// Lists that refer to each other can double in length at each level.
const MAX_STEPS: usize = 10_000;

pub(super) struct Document {
    pub(super) root: Node,
}

impl Document {
    pub(super) fn new(node: &Node, files: &Files) -> Self {
        Self { root: with_includes(node, files, &mut Vec::new()) }
    }

    /// The job's own keys over those of the templates that it extends, or a template that is missing.
    pub(super) fn extended(&self, job: &Node) -> Result<Node, Located<String>> {
        self.extend(job, 0, &mut 0)
    }

    fn extend(&self, job: &Node, depth: usize, steps: &mut usize) -> Result<Node, Located<String>> {
        let mut result = Node { span: job.span.clone(), content: Content::Null };
        for name in job.list_at("extends") {
            *steps += 1;
            let written = name.scalar().unwrap_or_default();
            let template =
                self.root.get(written).filter(|_| depth < MAX_DEPTH && *steps < MAX_STEPS);
            let template = template.ok_or_else(|| name.span.holding(written.to_owned()))?;
            result = merged(&result, &self.extend(template, depth + 1, steps)?);
        }
        Ok(merged(&result, job))
    }

    /// A keyword of the job, or else of `default`.
    pub(super) fn keyword<'a>(&'a self, job: &'a Node, name: &str) -> Option<&'a Node> {
        let takes_it = |item: &Node| [Some("true"), Some(name)].contains(&item.scalar());
        let inherited = job.get("inherit").and_then(|inherit| inherit.get("default"));
        let inherits = inherited.is_none_or(|which| which.one_or_many().iter().any(takes_it));
        let default = || self.root.get("default")?.get(name).filter(|_| inherits);
        job.get(name).or_else(default).and_then(|node| self.followed(node))
    }

    /// The items of a list, with nested lists and references written out. `None` if one is missing.
    pub(super) fn flattened<'a>(&'a self, list: &'a Node) -> Option<Vec<&'a Node>> {
        let (mut items, mut pending) = (Vec::new(), vec![list]);
        for _ in 0..MAX_STEPS {
            let Some(node) = pending.pop() else { return Some(items) };
            let node = self.followed(node)?;
            match &node.content {
                Content::List(inner) => pending.extend(inner.iter().rev()),
                _ => items.push(node),
            }
        }
        None
    }

    fn followed<'a>(&'a self, node: &'a Node) -> Option<&'a Node> {
        let Some(path) = node.get(REFERENCE) else { return Some(node) };
        path.one_or_many().iter().try_fold(&self.root, |node, key| node.get(key.scalar()?))
    }
}

fn with_includes(node: &Node, files: &Files, seen: &mut Vec<String>) -> Node {
    let mut result = Node { span: node.span.clone(), content: Content::Null };
    for include in node.list_at("include") {
        let local = include.scalar().or(include.text_at("local"));
        if local.is_some_and(|path| seen.iter().any(|seen| seen == path)) {
            continue;
        }
        seen.extend(local.map(str::to_owned));
        let is_plain = include.get("inputs").is_none() && seen.len() <= MAX_INCLUDES;
        match local.filter(|_| is_plain).and_then(|path| files.included(path)) {
            Some(included) => result = merged(&result, &with_includes(&included, files, seen)),
            None => files.skip(
                &include.span,
                format!("the `include` on line {} is not followed", include.span.line()),
            ),
        }
    }
    merged(&result, node)
}

/// Maps are merged key by key. Anything else is replaced.
fn merged(under: &Node, over: &Node) -> Node {
    let (Content::Map(lower), Content::Map(upper)) = (&under.content, &over.content) else {
        return over.clone();
    };
    let mut entries: IndexMap<_, _> = lower.iter().map(|it| (&it.0.value, it.clone())).collect();
    for (key, node) in upper.iter() {
        let node = entries.get(&key.value).map_or_else(|| node.clone(), |(_, it)| merged(it, node));
        entries.insert(&key.value, (key.clone(), node));
    }
    Node { span: over.span.clone(), content: Content::Map(entries.into_values().collect()) }
}
