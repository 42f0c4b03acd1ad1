//! An explanation as text.

use annotate_snippets::Level;
use federant_core::Stage;
use federant_core::text::{and_list, printable};

use super::{BAD, BOLD, DIM, GOOD, UNSURE, WIDTH, hanging, lay_out, list, paragraphs, place, wrap};
use crate::explain::{AsIssued, Diagnosis, Explanation, Kind, Status, Step, Variation, verdict};

/// Of one stage. An identity can have 400 groups.
const MAX_VALUES: usize = 12;

/// All that `explain` prints, without a final newline.
pub fn explanation(explanation: &Explanation) -> String {
    let variations = explanation.refused_variations.iter().map(|variation| {
        let Variation { options, stage, cause } = variation;
        format!("With `{options}`, at the {stage} stage: {cause}.")
    });
    let variations: Vec<_> = variations.collect();
    let (outside_title, outside_causes) = match (&explanation.error, &*explanation.outside_causes) {
        (None, all) => (
            "If Google refuses this very token all the same, the cause lies outside the inputs:",
            all,
        ),
        (Some(error), [_, others @ ..]) if error.is_likeliest_told => {
            ("What else gives this very error, the likeliest first:", others)
        }
        (Some(_), all) => ("What gives this very error, the likeliest first:", all),
    };
    let next = explanation.error.as_ref().and_then(|error| error.next.clone());
    let sections = [
        heading(explanation),
        explanation.steps.iter().map(step).collect::<Vec<_>>().join("\n"),
        diagnoses(explanation),
        as_issued(explanation).unwrap_or_default(),
        list("This token is made up, and yours may differ. These would be refused:", &variations),
        list(outside_title, outside_causes),
        list("To find out more:", next.as_slice()),
        list("Assumed:", &explanation.assumptions),
    ];
    paragraphs(sections)
}

/// Only what is wrong: each fault at its place, with its fix.
pub fn diagnoses(explanation: &Explanation) -> String {
    paragraphs(explanation.steps.iter().flat_map(|step| {
        let mut told = None;
        step.diagnoses.iter().map(move |found| {
            let google_error = found.google_error.as_ref();
            let is_new = std::mem::replace(&mut told, google_error) != google_error;
            diagnosis(step.stage, found, google_error.filter(|_| is_new))
        })
    }))
}

fn heading(explanation: &Explanation) -> String {
    let Explanation { allowed, stage, steps, .. } = explanation;
    let style = allowed.map_or(UNSURE, |allowed| if allowed { GOOD } else { BAD });
    let later =
        steps.iter().filter(|step| step.status == Status::Refused && Some(step.stage) > *stage);
    let later: Vec<_> = later.map(|step| step.stage.name()).collect();
    let is_exchange_only = explanation.service_account.is_none() && explanation.resource.is_none();
    let rest = match (explanation.intended, later.as_slice()) {
        (true, _) => ", as the set-up seems to intend".to_owned(),
        (false, []) if *allowed == Some(true) && is_exchange_only => {
            ", as far as the exchange".to_owned()
        }
        (false, []) if !explanation.refused_variations.is_empty() => {
            ", for this made-up token".to_owned()
        }
        (false, []) => String::new(),
        (false, later) => format!(", and would be at {} too", and_list(later)),
    };
    let mut verdict = verdict(allowed.or(explanation.error.as_ref().map(|_| false)), *stage);
    verdict.get_mut(..1).map(str::make_ascii_uppercase);
    let provider = explanation.shown_provider.as_ref().unwrap_or(&explanation.provider);
    let asked = [
        ("error", explanation.error.as_ref().map(|error| &error.message)),
        ("provider", Some(provider).filter(|name| !name.is_empty())),
        ("account", explanation.service_account.as_ref()),
        ("resource", explanation.resource.as_ref()),
    ];
    let asked = asked.into_iter().filter_map(|(label, name)| {
        Some(format!("\n  {DIM}{label:<8}{DIM:#}  {}", printable(name?)))
    });
    format!("{style}{verdict}{style:#}{BOLD}{rest}{BOLD:#}{}", asked.collect::<String>())
}

fn step(step: &Step) -> String {
    const INDENT: usize = 23;
    let (style, status) = match step.status {
        Status::Passed => (GOOD, "ok"),
        Status::Refused => (BAD, "refused"),
        Status::Unknown => (UNSURE, "unknown"),
        Status::Skipped => (DIM, "skipped"),
    };
    let summary = hanging(&step.summary, INDENT);
    let mut lines =
        vec![format!("  {style}{status:<7}{style:#}  {BOLD}{:<10}{BOLD:#}  {summary}", step.stage)];
    let shown = || {
        step.values.iter().take(MAX_VALUES).map(|it| (printable(&it.name), printable(&it.value)))
    };
    let width = shown().map(|(name, _)| name.chars().count()).max().unwrap_or_default();
    lines.extend(
        shown().map(|(name, value)| format!("{:INDENT$}  {DIM}{name:width$}{DIM:#}  {value}", "")),
    );
    if let Some(rest @ 1..) = step.values.len().checked_sub(MAX_VALUES) {
        lines.push(format!("{:INDENT$}  and {rest} more", ""));
    }
    lines.join("\n")
}

fn diagnosis(stage: Stage, diagnosis: &Diagnosis, google_error: Option<&String>) -> String {
    let level = match diagnosis.kind {
        Kind::Mistake => Level::ERROR,
        Kind::Intended => Level::ERROR.with_name("refused"),
        Kind::Unknown => Level::WARNING.with_name("unknown"),
        Kind::Caution => Level::WARNING,
    };
    let compared = diagnosis.compared.as_ref();
    let why = Some(diagnosis.details.join(" ")).filter(|why| !why.is_empty());
    let rows = [
        ("actual", compared.map(|compared| &compared.actual)),
        ("expected", compared.map(|compared| &compared.expected)),
        ("note", why.as_ref()),
        ("Google", google_error),
        ("fix", Some(&diagnosis.fix.text)),
    ];
    let rows = rows.into_iter().filter_map(|(label, text)| {
        // Google's wording stays on one line, since people search for it.
        let text = match label {
            "Google" => printable(text?),
            _ => wrap(text?, WIDTH - "   = expected: ".len()).join("\n"),
        };
        Some(Level::NOTE.with_name(format!("{label:>8}")).message(text))
    });
    let place = diagnosis.place.as_ref().map(|span| place(span, None));
    let title = level.primary_title(printable(&diagnosis.headline)).id(stage.name());
    lay_out(&[title.elements(place).elements(rows)])
}

fn as_issued(explanation: &Explanation) -> Option<String> {
    let AsIssued { at, allowed, stage, cause, fix } = explanation.as_issued.as_ref()?;
    let title =
        format!("As of its issue time, {at:?}, the token is {}.", verdict(*allowed, *stage));
    // What is wrong now too has been told.
    let is_news =
        explanation.steps.iter().any(|it| Some(it.stage) == *stage && it.status == Status::Passed);
    let news = is_news.then(|| format!("\n  {}\n  {}", hanging(cause, 2), hanging(fix, 2)));
    Some(format!("{BOLD}{title}{BOLD:#}{}", news.unwrap_or_default()))
}
