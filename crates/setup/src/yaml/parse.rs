//! Builds the tree from the parser's events.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use federant_core::Diagnostic;
use federant_core::source::{Located, Source, Span};
use granit_parser::{Event, Parser, ScalarStyle, StrInput};

use super::{Content, Node};

/// Both limits count what aliases stand for.
const MAX_DEPTH: usize = 64;
const MAX_EXPANDED_BYTES: usize = 1 << 30;

/// How much aliases may add to a document.
const MAX_ALIASED_BYTES: usize = 64 << 20;

/// What a value costs its reader besides its text.
const NODE_OVERHEAD: usize = 128;

const QUOTING_HELP: &str = "a value that holds `: ` or ` #`, or starts with a quote, a bracket or `!`, needs quoting: \
                            write `>-` after the key and the value on the next line";

/// Parses one document. An empty one gives a null.
pub fn parse(source: &Arc<Source>) -> Result<Node, Diagnostic> {
    only(source, parse_all(source)?)
}

/// Like [`parse`], but `<<` stays a key, since Terraform merges in its own way.
pub(crate) fn parse_unmerged(source: &Arc<Source>) -> Result<Node, Diagnostic> {
    only(source, documents(source, Dialect::Terraform)?)
}

fn only(source: &Arc<Source>, mut documents: Vec<Node>) -> Result<Node, Diagnostic> {
    if let Some(second) = documents.get(1) {
        return Err(Diagnostic::error(&second.span, "the file must hold only one YAML document"));
    }
    Ok(documents.pop().unwrap_or_else(|| Node { span: source.span(0..0), content: Content::Null }))
}

/// The documents that are not empty.
pub fn parse_all(source: &Arc<Source>) -> Result<Vec<Node>, Diagnostic> {
    documents(source, Dialect::Plain)
}

/// Like [`parse`], but with GitLab's additions: a header document may come first, and
/// `!reference [a, b]` becomes a map from [`REFERENCE`] to that list.
pub(crate) fn parse_pipeline(source: &Arc<Source>) -> Result<Node, Diagnostic> {
    let last = documents(source, Dialect::Pipeline)?.pop();
    Ok(last.unwrap_or_else(|| Node { span: source.span(0..0), content: Content::Null }))
}

pub(crate) const REFERENCE: &str = "!reference";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Plain,
    Pipeline,
    Terraform,
}

fn documents(source: &Arc<Source>, dialect: Dialect) -> Result<Vec<Node>, Diagnostic> {
    let mut builder = Builder {
        source,
        parser: Parser::new_from_str(source.text()),
        anchors: HashMap::new(),
        bytes: 0,
        deepest: 0,
        dialect,
        aliased_bytes: 0,
    };
    let mut documents = Vec::new();
    while let Some((event, span)) = builder.next_event()? {
        match event {
            Event::DocumentStart { .. }
            | Event::DocumentEnd { .. }
            | Event::StreamStart { .. }
            | Event::StreamEnd { .. } => {}
            event => documents.push(builder.node(event, span, 0)?),
        }
    }
    documents.retain(|node| !matches!(node.content, Content::Null));
    Ok(documents)
}

struct Builder<'a> {
    source: &'a Arc<Source>,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Anchored>,
    bytes: usize,
    aliased_bytes: usize,
    deepest: usize,
    dialect: Dialect,
}

struct Anchored {
    node: Node,
    bytes: usize,
    height: usize,
}

impl<'a> Builder<'a> {
    fn next_event(&mut self) -> Result<Option<(Event<'a>, Span)>, Diagnostic> {
        match self.parser.next().transpose() {
            Ok(next) => Ok(next.map(|(event, span)| {
                (event, self.source.span(span.byte_range().unwrap_or_default()))
            })),
            Err(error) => {
                let at = self.source.text().char_indices().nth(error.marker().index());
                let at = at.map_or(self.source.text().len(), |(at, _)| at);
                let problem = Diagnostic::error(
                    &self.source.span(at..at + 1),
                    format!("invalid YAML: {}", error.info()),
                );
                Err(problem.help(advice(self.source.text(), at).to_owned()))
            }
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node, Diagnostic> {
        let is_list = matches!(event, Event::SequenceStart { .. });
        let is_reference = self.dialect == Dialect::Pipeline && is_list && event.tag().is_some();
        // Read as a tag, the start of `!has(a) && b` would vanish from the condition.
        if !is_reference && event.tag().is_some_and(|tag| !tag.is_yaml_core_schema_tag("str")) {
            return Err(Diagnostic::error(&span, "YAML reads a leading `!` as a tag")
                .help(QUOTING_HELP.to_owned()));
        }
        let (anchor, bytes_before) = (event.anchor_id(), self.bytes);
        let deepest_before = std::mem::replace(&mut self.deepest, depth);
        self.spend(NODE_OVERHEAD, depth, &span)?;
        let node = match event {
            Event::Scalar { value, style, tag, .. } => {
                self.spend(value.len(), depth, &span)?;
                let quoted = !matches!(style, ScalarStyle::Plain { .. }) || tag.is_some();
                let content = match &*value {
                    "" | "~" | "null" | "Null" | "NULL" if !quoted => Content::Null,
                    text => Content::Scalar { text: text.into(), quoted },
                };
                Node { span, content }
            }
            Event::SequenceStart { .. } if is_reference => {
                let path =
                    Node { content: Content::List(self.items(depth)?.into()), span: span.clone() };
                Node {
                    content: Content::Map([(span.holding(REFERENCE.to_owned()), path)].into()),
                    span,
                }
            }
            Event::SequenceStart { .. } => {
                Node { content: Content::List(self.items(depth)?.into()), span }
            }
            Event::MappingStart { .. } => Node {
                content: Content::Map(entries(self.items(depth)?, self.dialect)?.into()),
                span,
            },
            Event::Alias { anchor_id, .. } => {
                let anchored = self
                    .anchors
                    .get(&anchor_id)
                    .ok_or_else(|| Diagnostic::error(&span, "this alias contains itself"))?;
                let node = anchored.node.clone();
                self.aliased_bytes += anchored.bytes;
                if self.aliased_bytes > MAX_ALIASED_BYTES {
                    return Err(Diagnostic::error(&span, "the aliases stand for more than 64 MiB"));
                }
                self.spend(anchored.bytes, depth + anchored.height, &span)?;
                node
            }
            _ => return Err(Diagnostic::error(&span, "invalid YAML: expected a value")),
        };
        if let Some(anchor) = anchor {
            let anchored = Anchored {
                node: node.clone(),
                bytes: self.bytes - bytes_before,
                height: self.deepest - depth,
            };
            self.anchors.insert(anchor, anchored);
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Node>, Diagnostic> {
        let mut items = Vec::new();
        loop {
            match self.next_event()? {
                None | Some((Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _)) => {
                    return Ok(items);
                }
                Some((event, span)) => items.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    fn spend(&mut self, bytes: usize, depth: usize, span: &Span) -> Result<(), Diagnostic> {
        self.bytes += bytes;
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            Err(Diagnostic::error(span, format!("values nest more than {MAX_DEPTH} levels deep")))
        } else if self.bytes > MAX_EXPANDED_BYTES {
            Err(Diagnostic::error(
                span,
                "the document, with its aliases written out, is larger than 1 GiB",
            ))
        } else {
            Ok(())
        }
    }
}

/// The likeliest cause of a syntax error at `at`, which the parser may notice only a line late.
fn advice(text: &str, at: usize) -> &'static str {
    let lines = || text.get(..at).unwrap_or_default().rsplit('\n').take(2);
    if lines().any(|line| line.contains('\u{a0}')) {
        "this line or the one before has a non-breaking space, which YAML takes for a letter"
    } else if lines().any(|line| line.trim_start_matches(' ').starts_with('\t')) {
        "indent with spaces, not tabs"
    } else if text.trim_start().starts_with("```") {
        "remove the lines of backticks around the text"
    } else {
        QUOTING_HELP
    }
}

/// Pairs keys with values, and applies `<<` merges, over which a map's own keys win.
fn entries(items: Vec<Node>, dialect: Dialect) -> Result<Vec<(Located<String>, Node)>, Diagnostic> {
    let (mut entries, mut merged) = (Vec::with_capacity(items.len() / 2), Vec::new());
    let mut items = items.into_iter();
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        let merges = |key: &str| key == "<<" && dialect != Dialect::Terraform;
        match (&key.content, &value.content) {
            (Content::Scalar { text, quoted: false }, Content::List(maps)) if merges(text) => {
                merged.extend_from_slice(maps)
            }
            (Content::Scalar { text, quoted: false }, _) if merges(text) => merged.push(value),
            // A missing value has no place of its own to point at.
            (Content::Scalar { text, .. }, Content::Null) => {
                entries
                    .push((key.span.holding(text.to_string()), Node { span: key.span, ..value }));
            }
            (Content::Scalar { text, .. }, _) => {
                entries.push((key.span.holding(text.to_string()), value))
            }
            _ => {
                return Err(Diagnostic::error(&key.span, "a key must be text")
                    .help(QUOTING_HELP.to_owned()));
            }
        }
    }
    if merged.is_empty() {
        return Ok(entries);
    }
    let mut present: HashSet<String> = entries.iter().map(|(key, _)| key.value.clone()).collect();
    for node in merged {
        let Content::Map(map) = node.content else {
            return Err(Diagnostic::error(&node.span, "`<<` merges only maps"));
        };
        entries.extend(map.iter().filter(|(key, _)| present.insert(key.value.clone())).cloned());
    }
    Ok(entries)
}
