//! Resources as Google's API writes them.

use std::sync::Arc;

use federant_core::Diagnostic;
use federant_core::setup::{Provider, ProviderKind};
use federant_core::source::Source;

use super::declared::{Resource, Sort};
use super::{Draft, Names};
use crate::json::Json;
use crate::value::{Shape, Value};
use crate::{Options, write};

/// Reads the JSON of one provider. `kind` is given for a kind that Google's API does not have.
pub fn read_provider(
    id: &str,
    json: &Arc<Source>,
    kind: Option<ProviderKind>,
) -> Result<Provider, Diagnostic> {
    let attributes = snake_case(&Json::parse(json)?.value()?);
    let span = attributes.span.clone();
    let resource = Resource::of(Sort::Provider, attributes);
    let mut draft = Draft::new(Names::new(&Options::default()));
    let kind =
        kind.map(|kind| span.holding(kind).into()).or_else(|| draft.provider_kind(&resource));
    let provider = kind.map(|kind| draft.provider(&resource, span.holding(id.to_owned()), kind));
    let provider = match (draft.problems.into_iter().next(), provider) {
        (None, Some(provider)) => provider,
        (problem, _) => {
            return Err(problem.unwrap_or(Diagnostic::error(&span, "it is no provider")));
        }
    };
    // JSON has no unknowns, so one can only be a value of the wrong type.
    match write::first_unknown(&provider) {
        Some(unknown) => Err(Diagnostic::error(&unknown.span, &unknown.value.cause)),
        None => Ok(provider),
    }
}

/// Google's API and Terraform's provider name their fields alike, but for the case.
pub(crate) fn snake_case(value: &Value) -> Value {
    let Some(object) = value.as_collection() else { return value.clone() };
    if !object.shape.is_keyed() {
        return Value::sequence(
            Shape::Tuple,
            object.values().iter().map(snake_case).collect(),
            &value.span,
        );
    }
    let pairs = object.pairs().map(|(key, value)| {
        let mut name = String::new();
        for c in key.as_str().unwrap_or_default().chars() {
            name.extend(c.is_ascii_uppercase().then_some('_'));
            name.push(c.to_ascii_lowercase());
        }
        let value = if name == "attribute_mapping" { value.clone() } else { snake_case(value) };
        (Value::text(name, &key.span), value)
    });
    Value::keyed(Shape::Object, pairs.collect(), &value.span)
}
