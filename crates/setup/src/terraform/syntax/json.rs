//! Lowers `.tf.json` and `.tfvars.json`.

use std::rc::Rc;
use std::sync::Arc;

use federant_core::Diagnostic;
use federant_core::source::Source;

use super::native::{Place, expression};
use super::tree::{Block, Body, Expr, ExprKind};
use crate::json::Json;

const MAX_DEPTH: usize = 64;

/// Only a provider's schema tells a nested block from an attribute. These are the blocks that
/// matter here; any other reads as an object.
const NESTED_BLOCKS: [&str; 11] = [
    "aws",
    "binding",
    "condition",
    "content",
    "dynamic",
    "intermediate_cas",
    "oidc",
    "saml",
    "trust_anchors",
    "trust_store",
    "x509",
];

pub(super) fn configuration(source: &Arc<Source>) -> Result<Body, Diagnostic> {
    let mut body = Body::default();
    for (key, json) in entries(Json::parse(source)?)? {
        let kind = Rc::from(key.text().unwrap_or_default());
        let labels = match &*kind {
            "resource" | "data" | "ephemeral" => 2,
            "variable" | "output" | "module" | "provider" => 1,
            "locals" => 0,
            _ => continue,
        };
        Blocks { kind, labels, levels: MAX_DEPTH }.read(&[], key, json, &mut body.blocks)?;
    }
    Ok(body)
}

pub(super) fn variables(source: &Arc<Source>) -> Result<Body, Diagnostic> {
    let attributes = entries(Json::parse(source)?)?
        .into_iter()
        .map(|(key, json)| Ok((key.value()?, Expr::literal(json.value()?))));
    Ok(Body { attributes: attributes.collect::<Result<_, _>>()?, blocks: Vec::new() })
}

/// The blocks of one kind, under one object for each of their labels.
struct Blocks {
    kind: Rc<str>,
    labels: usize,
    levels: usize,
}

impl Blocks {
    fn read(
        &self,
        labels: &[Rc<str>],
        key: Json<'_>,
        json: Json<'_>,
        blocks: &mut Vec<Block>,
    ) -> Result<(), Diagnostic> {
        for json in json.one_or_many().into_iter().filter(|json| json.raw() != "null") {
            if labels.len() == self.labels {
                blocks.push(Block {
                    kind: Rc::clone(&self.kind),
                    labels: labels.to_vec(),
                    header: key.span(),
                    whole: json.span(),
                    body: self.body(json)?,
                });
                continue;
            }
            for (key, json) in entries(json)? {
                let label = Rc::from(key.text().unwrap_or_default());
                self.read(&[labels, &[label]].concat(), key, json, blocks)?;
            }
        }
        Ok(())
    }

    fn body(&self, json: Json<'_>) -> Result<Body, Diagnostic> {
        let levels = json.deeper(self.levels)?;
        let has_blocks = !matches!(&*self.kind, "variable" | "output" | "module" | "locals");
        let mut body = Body::default();
        for (key, json) in entries(json)? {
            let name = key.text().unwrap_or_default();
            let nests = json.one_or_many().iter().all(|item| item.is_object());
            if has_blocks && nests && NESTED_BLOCKS.contains(&&*name) {
                let labels = usize::from(name == "dynamic");
                Self { kind: name.into(), labels, levels }.read(
                    &[],
                    key,
                    json,
                    &mut body.blocks,
                )?;
                continue;
            }
            let expr = match (&*self.kind, &*name, json.text()) {
                ("variable", "type", Some(text)) => expression(&text, &json.span())?,
                ("variable", ..) => Expr::literal(json.value()?),
                _ => expr(json, levels)?,
            };
            body.attributes.push((key.value()?, expr));
        }
        Ok(body)
    }
}

fn expr(json: Json<'_>, levels: usize) -> Result<Expr, Diagnostic> {
    let span = json.span();
    let inner = |part| expr(part, json.deeper(levels)?);
    let kind = match json.text() {
        Some(text) if text.contains("${") || text.contains("%{") => {
            return Place::Within(&span).parse_template(&text);
        }
        _ if json.is_array() => {
            ExprKind::Tuple(json.items().into_iter().map(inner).collect::<Result<_, _>>()?)
        }
        _ if json.is_object() => {
            let pairs = json.object().0.into_iter().map(|(k, v)| Ok((inner(k)?, inner(v)?)));
            ExprKind::Object(pairs.collect::<Result<_, _>>()?)
        }
        _ => ExprKind::Literal(json.value()?),
    };
    Ok(Expr { kind, span })
}

/// An object's entries, without the `//` that stands for a comment.
fn entries(json: Json<'_>) -> Result<Vec<(Json<'_>, Json<'_>)>, Diagnostic> {
    if !json.is_object() {
        return Err(Diagnostic::error(&json.span(), "expected a JSON object"));
    }
    Ok(json.object().0.into_iter().filter(|(key, _)| key.raw() != r#""//""#).collect())
}
