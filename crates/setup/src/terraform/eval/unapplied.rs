//! What Terraform does, or leaves undone, beyond what its resources say.

use federant_core::setup::Uninterpreted;
use federant_core::source::Span;

use super::Evaluator;
use crate::terraform::syntax::{Block, ExprKind};
use crate::value::{Digest, Value};

/// Attributes that have no part in decisions.
const FOR_PEOPLE: [&str; 5] = ["description", "display_name", "labels", "title", "etag"];

impl Evaluator<'_> {
    /// A `removed` block that leaves its object alive, and any provisioner, which may run gcloud.
    pub(super) fn note_unapplied(&mut self, name: &str, block: &Block) {
        let nested =
            |kind: &'static str| block.body.blocks.iter().filter(move |it| &*it.kind == kind);
        if &*block.kind == "removed"
            && nested("lifecycle").any(|it| it.body.flag("destroy") != Some(true))
        {
            self.note(
                "a `removed` block that keeps its object".to_owned(),
                digest_of_text(&block.whole),
                &block.header,
            );
        }
        for provisioner in nested("provisioner") {
            self.note(
                format!("a provisioner of `{name}`"),
                digest_of_text(&provisioner.whole),
                &provisioner.header,
            );
        }
    }

    /// A change to an attribute under `ignore_changes` is never applied.
    pub(super) fn note_ignored(&mut self, address: &str, block: &Block, attributes: &Value) {
        let lifecycles = block.body.blocks.iter().filter(|it| &*it.kind == "lifecycle");
        let Some(ignored) = lifecycles.into_iter().find_map(|it| it.body.get("ignore_changes"))
        else {
            return;
        };
        let values: Vec<_> = match &ignored.kind {
            ExprKind::Tuple(items) => {
                let names = items.iter().filter_map(|item| match &item.kind {
                    ExprKind::Reference(name, _) => Some(&**name),
                    ExprKind::Literal(name) => name.as_str(),
                    _ => None,
                });
                let names: Vec<_> = names.filter(|name| !FOR_PEOPLE.contains(name)).collect();
                if names.is_empty() {
                    return;
                }
                names.into_iter().filter_map(|name| attributes.field(name)).collect()
            }
            _ => vec![attributes],
        };
        self.note(
            format!("what `{address}` lists under `ignore_changes`"),
            Digest::of("ignored", values),
            &ignored.span,
        );
    }

    fn note(&mut self, what: String, Digest(digest): Digest, span: &Span) {
        self.declared.uninterpreted.push(Uninterpreted {
            what,
            digest,
            span: span.clone(),
            acl_of: None,
        });
    }
}

fn digest_of_text(span: &Span) -> Digest {
    let text = span.source().text().get(span.range()).unwrap_or_default();
    Digest::of(&text.split_whitespace().collect::<Vec<_>>().join(" "), [])
}
