//! Remedies for a condition whose `startsWith` leaves a name open at its end.

use federant_core::Model;
use federant_core::diagnostic::{Code, Edit};

use super::remedy::Remedy;
use crate::findings::Finding;

const CALL: &str = ".startsWith(";

/// Each way to close each prefix. The proof tells which of them is right, if any.
pub(super) fn remedies(model: &Model, finding: &Finding) -> Option<Vec<Remedy>> {
    let advised = Remedy::advised(model, finding);
    let provider = model.provider(finding.provider.as_ref()?)?;
    let old = provider.compiled.condition()?.ok()?.text();
    let is_written = advised.as_ref().map(|remedy| remedy.replacements.is_ok());
    let mut remedies = Vec::from_iter(advised);
    // Without advice, a loose prefix may be meant as one.
    if finding.diagnostic.code == Code::LoosePrefix && is_written != Some(false) {
        return Some(remedies);
    }
    for (quote, prefix) in old.split(CALL).skip(1).filter_map(open_prefix) {
        let call = format!("{CALL}{quote}{prefix}{quote})");
        let inside = ['/', ':'].map(|end| format!("{CALL}{quote}{prefix}{end}{quote})"));
        // This works where the quotes are computed too, as by `jsonencode`.
        let outside = ['/', ':'].map(|end| format!("{CALL}{quote}{prefix}{quote} + '{end}')"));
        let whole = format!(" == {quote}{prefix}{quote}");
        for test in inside.into_iter().chain(outside).chain([whole]) {
            let span = provider.condition_span().clone();
            let edit = Edit { span, old: old.to_owned(), new: old.replace(&call, &test) };
            let remedy = Remedy::new(format!("write `{}` in place of `{call}`", test.trim()));
            remedies.push(remedy.setting(model, finding, &edit));
        }
    }
    Some(remedies)
}

/// The quote and the text of a lone string argument, unless that ends in a separator.
fn open_prefix(arguments: &str) -> Option<(char, &str)> {
    let quote = arguments.chars().next().filter(|it| ['\'', '"'].contains(it))?;
    let (prefix, rest) = arguments.strip_prefix(quote)?.split_once(quote)?;
    (rest.starts_with(')') && prefix.ends_with(char::is_alphanumeric)).then_some((quote, prefix))
}
