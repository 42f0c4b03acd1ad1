//! The `cause` and the `fix` that sum up an answer, and the answer as it may be shown.

use federant_core::diagnostic::Fix;
use indexmap::IndexSet;

use super::answer::{Diagnosis, Explanation, Kind};
use crate::Redactor;

/// The most characters in `cause` and `fix` together.
const BUDGET: usize = 1190;

impl Explanation {
    /// Sets `cause` and `fix`, from `opening` and as many of the diagnoses as fit.
    pub(crate) fn tell(&mut self, opening: Vec<String>, diagnoses: &[Diagnosis]) {
        let (mut causes, mut fixes) = (IndexSet::<String>::from_iter(opening), IndexSet::new());
        let joined = |texts: &IndexSet<String>| Vec::from_iter(texts.clone()).join(" ");
        (self.cause, self.fix) = (joined(&causes), String::new());
        let mut kept_out = false;
        for diagnosis in diagnoses {
            causes.insert(diagnosis.cause());
            // Advice on letting in someone who is rightly kept out is given once, with its warning.
            fixes.extend((!kept_out).then(|| diagnosis.fix.text.clone()));
            kept_out |= diagnosis.kind == Kind::Intended;
            let (cause, fix) = (joined(&causes), joined(&fixes));
            if !self.fix.is_empty() && length(&cause) + length(&fix) > BUDGET {
                break;
            }
            (self.cause, self.fix) = (cause, fix);
        }
    }

    /// The answer as it may be shown: without sensitive values, with a name for each value that is
    /// not known, and within its budget. No text is changed after this.
    pub(crate) fn redacted(mut self, redactor: &Redactor) -> Self {
        self.shown_provider = Some(redactor.value(&self.provider));
        let names = self.service_account.iter_mut().chain(&mut self.resource);
        names.chain([&mut self.provider]).for_each(|name| *name = redactor.name(name));
        let mut prose = vec![&mut self.cause, &mut self.fix];
        prose.extend(&mut self.assumptions);
        prose.extend(self.refused_variations.iter_mut().map(|variation| &mut variation.cause));
        prose.extend(self.as_issued.iter_mut().flat_map(|it| [&mut it.cause, &mut it.fix]));
        for step in &mut self.steps {
            prose.push(&mut step.summary);
            step.values.iter_mut().for_each(|fact| fact.value = redactor.value(&fact.value));
            for Diagnosis { headline, compared, details, fix, place, google_error, .. } in
                &mut step.diagnoses
            {
                *place = place.as_ref().map(|place| redactor.place(place));
                // What may not be shown as it is cannot be written into a file either.
                if fix.new_values().any(|new| redactor.prose(new) != new) {
                    *fix = Fix::from(fix.text.clone());
                }
                prose.extend(
                    [headline, &mut fix.text].into_iter().chain(details).chain(google_error),
                );
                prose.extend(compared.iter_mut().flat_map(|it| [&mut it.actual, &mut it.expected]));
            }
        }
        prose.into_iter().for_each(|text| *text = redactor.prose(text));
        fit(&mut self.cause, &mut self.fix);
        self.as_issued.iter_mut().for_each(|it| fit(&mut it.cause, &mut it.fix));
        self
    }
}

/// Brings an overlong pair within the budget. The steps keep the whole text.
fn fit(cause: &mut String, fix: &mut String) {
    if length(cause) + length(fix) > BUDGET {
        *fix = without_bulk(fix);
    }
    if length(cause) + length(fix) > BUDGET {
        *cause = without_bulk(cause);
        shorten(cause, BUDGET - length(fix).min(BUDGET / 2));
        shorten(fix, BUDGET - length(cause));
    }
}

/// Cuts the quoted values that are longer than any name or member.
fn without_bulk(text: &str) -> String {
    const LONGEST: usize = 400;
    let parts = text.split('`').zip([false, true].into_iter().cycle());
    let parts = parts.map(|(part, is_quoted)| match part.char_indices().nth(LONGEST) {
        Some(_) if is_quoted => part.chars().take(LONGEST / 2).chain(['…']).collect(),
        _ => part.to_owned(),
    });
    parts.collect::<Vec<_>>().join("`")
}

/// Drops whole sentences from the end where that is enough, so that values stay whole.
fn shorten(text: &mut String, limit: usize) {
    let Some((end, _)) = text.char_indices().nth(limit) else { return };
    text.truncate(end);
    let outside_quotes = |at: &usize| {
        text.get(..*at).is_some_and(|before| before.matches('`').count().is_multiple_of(2))
    };
    match text.rmatch_indices(". ").map(|(at, _)| at).find(outside_quotes) {
        Some(full_stop) if full_stop > end / 3 => text.truncate(full_stop + 1),
        _ => {
            text.pop();
            text.push('…');
        }
    }
}

fn length(text: &str) -> usize {
    text.chars().count()
}
