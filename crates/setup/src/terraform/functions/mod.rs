//! Terraform's functions. One that is not here gives an unknown value.

mod caches;
mod call;
mod collections;
mod csv;
mod encoding;
mod files;
mod format;
mod networks;
mod numbers;
mod patterns;
mod sets;
mod strings;
mod symbols;
mod times;
mod yaml;

use federant_core::source::Span;

use super::eval::Evaluator;
use super::fault::Outcome;
use crate::value::Value;
pub(super) use caches::Caches;
use call::{Answer, Call, Stop};

/// These only pick and arrange their arguments' elements: they need not look inside them, and each
/// element stays as sensitive as it was.
const STRUCTURAL: [&str; 13] = [
    "coalesce",
    "coalescelist",
    "concat",
    "element",
    "keys",
    "length",
    "lookup",
    "merge",
    "one",
    "reverse",
    "slice",
    "values",
    "zipmap",
];

impl Evaluator<'_> {
    pub(super) fn call(&mut self, name: &str, arguments: &[Value], span: &Span) -> Outcome {
        let is_structural = STRUCTURAL.contains(&name);
        if !is_structural {
            arguments.iter().try_for_each(|argument| self.budget.spend_on(argument, span))?;
        }
        let call = Call { name, arguments, span };
        let result = match self.dispatch(call) {
            Ok(result) if is_structural => result,
            Ok(result) => result.composed(),
            Err(Stop::Fault(fault)) => return Err(fault),
            Err(Stop::Unknown(unknown)) => symbols::result(call, &unknown),
        };
        if symbols::tests_its_arguments(call, &result) {
            arguments.iter().for_each(|argument| self.placeholders.tested(argument));
        }
        if let Some(made) = result.as_collection().filter(|_| !matches!(name, "lookup" | "element"))
        {
            self.budget.spend(made.values().len() / 4, span)?;
        }
        let keeps_marks =
            is_structural || matches!(name, "nonsensitive" | "issensitive") || result.sensitive;
        if !keeps_marks && arguments.iter().any(|argument| argument.sensitive) {
            return self.conceal(&result);
        }
        Ok(result)
    }

    fn dispatch(&mut self, call: Call<'_>) -> Answer {
        type Family = fn(&mut Evaluator<'_>, Call<'_>) -> Answer<Option<Value>>;
        const FAMILIES: [Family; 10] = [
            symbols::call,
            collections::call,
            strings::call,
            format::call,
            patterns::call,
            encoding::call,
            numbers::call,
            files::call,
            networks::call,
            times::call,
        ];
        for family in FAMILIES {
            if let Some(value) = family(self, call)? {
                return Ok(value);
            }
        }
        Err(call.unsupported("the function"))
    }
}
