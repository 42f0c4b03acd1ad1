//! Gets the values that `init` was not given: from around it, from the terminal, or not at all.

use std::io::{self, IsTerminal};

use federant_setup::init::{Field, Surroundings, Text};

use crate::print;

pub(super) struct Asker {
    pub(super) surroundings: Surroundings,
    known: Vec<(&'static str, Text)>,
    missing: Vec<String>,
}

impl Asker {
    pub(super) fn new(surroundings: Surroundings) -> Self {
        Self { surroundings, known: Vec::new(), missing: Vec::new() }
    }

    /// `None` if the value is missing, which [`Self::error`] then reports with all the others.
    pub(super) fn need(
        &mut self,
        field: &'static Field,
        given: &Option<String>,
    ) -> anyhow::Result<Option<Text>> {
        let mut value = given.as_deref().map(|value| field.accept(value)).transpose()?;
        value = value.or_else(|| self.found(field));
        if value.is_none() {
            let known = |flag: &str| self.known.iter().find(|it| it.0 == flag).map(|it| &it.1);
            let hint = match field.lookup(known) {
                Some(command) => format!("`{command}` finds it"),
                None => format!("such as `{}`", field.example),
            };
            let question = format!("the {} ({hint})", field.noun);
            value = ask(field, &question)?;
            self.missing.extend(value.is_none().then(|| format!("  --{}: {question}", field.flag)));
        }
        self.known.extend(value.clone().map(|value| (field.flag, value)));
        Ok(value)
    }

    pub(super) fn found(&self, field: &'static Field) -> Option<Text> {
        let value = field.accept(&self.surroundings.value(field.flag)?).ok()?;
        print::status(format_args!("using --{} {value}", field.flag));
        Some(value)
    }

    pub(super) fn error(&self) -> anyhow::Error {
        self.missing.iter().for_each(print::status);
        anyhow::anyhow!("nothing was written, since the options above are missing")
    }
}

/// Asks until the answer is valid, or there is none.
fn ask(field: &'static Field, question: &str) -> io::Result<Option<Text>> {
    while io::stdin().is_terminal() && io::stderr().is_terminal() {
        print::status(format_args!("Enter {question}:"));
        let Some(answer) = io::stdin().lines().next().transpose()? else { break };
        match field.accept(&answer) {
            Ok(value) => return Ok(Some(value)),
            Err(mistake) => print::error(&mistake.into()),
        }
    }
    Ok(None)
}
