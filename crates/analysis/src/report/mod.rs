//! Who can get in, as HTML: the report, and the parts of it that the emulator's page shows too.

mod callers;
pub mod drawing;
mod entries;
mod findings;
mod jobs;
mod links;
mod outside;
mod route;
mod survey;
mod text;

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use federant_core::diagnostic::Severity;
use federant_core::reading::Reading;
use federant_core::{Model, Time};
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use text::Text;

use crate::Redactor;
use crate::environments::{self, Found, Read};
use crate::jobs::JobAnswer;
use crate::render::counted;
use drawing::{Tone, fact};
use entries::{Entries, Ranked};
use findings::Marked;
use links::{Ids, Links};
use outside::Coverage;
use route::Routes;
use survey::Survey;

/// The style of all that [`drawing`] and [`access`] make.
pub const STYLE: &str = include_str!("page.css");

/// Folds and searches entries. All content is there without it.
pub const SCRIPT: &str = include_str!("page.js");

/// With more rows than this, a browser lays out only those in view, and parses only those opened.
const MANY_ROWS: usize = 1000;

/// A whole page, which loads nothing.
pub struct Page<'r> {
    /// Joining those of a large set-up would double the memory that it takes.
    pub pieces: Vec<String>,
    /// They take a while to free, which a process that is about to end can skip.
    _surveys: Vec<Survey<'r>>,
}

/// The page about the inputs that `title` names.
pub fn page<'r>(reading: &'r Reading, title: &str, now: Time, redactor: &Redactor) -> Page<'r> {
    let surveys = environments::in_each(reading, |_, environment| {
        Survey::new(environment.name.as_deref(), &environment.model, now)
    });
    let text = surveys.iter().fold(Text::new(redactor), |text, survey| text.about(survey.model));
    let jobs = crate::jobs::across(surveys.iter().map(|survey| survey.jobs.clone()));
    let findings = surveys.iter().map(|survey| survey.findings.clone()).collect();
    let findings = environments::join_findings(reading, findings, &jobs);

    let unread = environments::unread(reading);
    let coverage = match reading.has_federation {
        false => Coverage::NoFederation,
        true if unread.is_empty() && reading.skipped.is_empty() => Coverage::Whole,
        true => Coverage::Partial,
    };
    let remarks = html! {
        @for part in &unread { p.remark { "There may be more: " (text.prose(part)) } }
        @if !reading.skipped.is_empty() { p.remark {
            a href="#inputs" { "Skipped: " (counted(reading.skipped.len(), "input")) } "."
        } }
    };
    let rows = surveys.iter().map(|survey| survey.targets.len() + survey.callers.len());
    let is_long = rows.sum::<usize>() + findings.len() > MANY_ROWS;
    let Sections { pieces, contents } =
        sections(text, &surveys, &findings, &jobs, coverage, remarks, is_long);

    let script = BASE64_STANDARD.encode(digest(&SHA256, SCRIPT.as_bytes()));
    let policy =
        format!("default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script}'");
    let start = html! {
        (DOCTYPE) (PreEscaped(r#"<html lang="en">"#))
        head {
            meta charset="utf-8";
            meta http-equiv="Content-Security-Policy" content=(policy);
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { "Who can get in: " (federant_core::text::printable(&text.concealed(title))) }
            style { (PreEscaped(STYLE)) }
            script { (PreEscaped(SCRIPT)) }
        }
        (PreEscaped(r#"<body class="report">"#))
        header.top {
            h1 { "Who can get in " small { (text.name(title)) } }
            p {
                "Federant " (env!("CARGO_PKG_VERSION")) ", "
                time datetime=(now.format("%FT%TZ")) { (now.format("%F %R UTC")) }
            }
        }
        div.tools {
            (search_box("Account, repository, role…"))
            label { input id="attention" type="checkbox"; " Only what has findings" }
            nav aria-label="Sections" { (contents) a href="#inputs" { "Inputs" } }
            p id="found" role="status" {}
        }
        (PreEscaped("<main>"))
    };
    let end = html! { (inputs(text, reading)) (PreEscaped("</main></body></html>\n")) };
    let pieces = [start.0].into_iter().chain(pieces).chain([end.0]).collect();
    Page { pieces, _surveys: surveys }
}

/// The sections of the report on one set-up, for a page that has [`STYLE`] and [`SCRIPT`].
pub fn access(model: &Model, now: Time, redactor: &Redactor) -> Markup {
    let survey = Survey::new(None, model, now);
    let findings = Vec::from_iter(survey.findings.iter().cloned().map(Found::from));
    let is_empty = model.pools().is_empty() && survey.callers.is_empty();
    let coverage = if is_empty { Coverage::NoFederation } else { Coverage::Whole };
    let text = Text::new(redactor).about(model);
    PreEscaped(sections(text, &[survey], &findings, &[], coverage, html! {}, false).pieces.concat())
}

/// The field that [`SCRIPT`] searches by.
pub fn search_box(hint: &str) -> Markup {
    html! {
        input id="search" type="search" aria-label="Search" placeholder=(hint) autocomplete="off"
            spellcheck="false";
    }
}

struct Sections {
    pieces: Vec<String>,
    /// A link to each.
    contents: Markup,
}

fn sections(
    text: Text<'_>,
    surveys: &[Survey<'_>],
    findings: &[Found],
    jobs: &[JobAnswer<'_>],
    coverage: Coverage,
    remarks: Markup,
    is_long: bool,
) -> Sections {
    let mut ids = Ids::default();
    let links = Vec::from_iter(surveys.iter().map(|survey| Links::new(survey, text, &mut ids)));
    let all = Vec::from_iter(links.iter().map(|links| (links, Routes::new(links))));
    let [mut accounts, mut resources, mut callers, mut providers]: [Vec<Ranked>; 4] =
        Default::default();
    for (links, routes) in &all {
        let marked = Marked::new(&links.survey.findings, findings);
        let jobs = crate::jobs::by_account(&links.survey.jobs);
        let entries = Entries { links, routes, marked, jobs, is_deferred: is_long };
        let (own_accounts, own_resources) = entries.targets();
        accounts.extend(own_accounts);
        resources.extend(own_resources);
        callers.extend(entries.callers());
        providers.extend(entries.providers());
    }
    let worst_first = |mut entries: Vec<Ranked>| {
        entries.sort_by_key(|(rank, _)| *rank);
        Vec::from_iter(entries.into_iter().map(|(_, markup)| markup))
    };
    let lists = [
        ("findings", "Findings", findings::entries(text, findings)),
        ("jobs", "Jobs", jobs::entries(text, &links, jobs)),
        ("accounts", "Accounts", worst_first(accounts)),
        ("resources", "Resources", worst_first(resources)),
        ("callers", "Callers", worst_first(callers)),
        ("providers", "Providers", worst_first(providers)),
    ];

    let has_errors = findings
        .iter()
        .any(|Found { finding, .. }| finding.diagnostic.is_error() && finding.waiver.is_none());
    let is_unsure = findings.iter().any(|found| found.finding.is_unknown);
    let coverage =
        if is_unsure && coverage == Coverage::Whole { Coverage::Partial } else { coverage };
    let remarks = html! { (remarks) p.remark { (tally(findings)) } };

    let lists = Vec::from_iter(lists.into_iter().filter(|(_, _, entries)| !entries.is_empty()));
    let contents = html! { @for (id, title, entries) in &lists {
        a href={ "#" (id) } { (title) " " small { (entries.len()) } } " "
    } };
    let mut pieces = vec![
        format!(r#"<div class="sections{}">"#, if is_long { " long" } else { "" }),
        outside::section(&all, coverage, has_errors, remarks).0,
    ];
    for (id, title, entries) in lists {
        let heading = html! { h2 { (title) " " small { (entries.len()) } } }.0;
        pieces.push(format!(r#"<section class="list" id="{id}">{heading}<div class="rows">"#));
        pieces.extend(entries.into_iter().map(Markup::into_string));
        pieces.push("</div></section>".to_owned());
    }
    pieces.push("</div>".to_owned());
    Sections { pieces, contents }
}

fn tally(findings: &[Found]) -> Markup {
    let standing = findings.iter().map(|found| &found.finding).filter(|it| it.waiver.is_none());
    let count = |severity| standing.clone().filter(|it| it.diagnostic.severity == severity).count();
    html! {
        @if standing.clone().next().is_none() { "There are no findings." } @else { "Findings: " }
        @for severity in [Severity::Error, Severity::Warning, Severity::Note] {
            @if count(severity) > 0 {
                a class={ "badge " (Tone::from(severity).class()) } href="#findings" {
                    (counted(count(severity), severity.name()))
                }
                " "
            }
        }
    }
}

fn inputs(text: Text<'_>, reading: &Reading) -> Markup {
    let Read { roots, environments: names, providers, accounts, jobs, .. } = Read::of(reading);
    let counts =
        [counted(providers, "provider"), counted(accounts, "account"), counted(jobs, "job")];
    html! { section id="inputs" {
        h2 { "What was read, skipped and assumed" }
        dl.rows {
            (fact("Found", counts.join(", ")))
            @for root in &roots { (fact("Read", text.value(root))) }
            @for file in &reading.pipelines { (fact("Read", text.value(&file.to_string_lossy()))) }
            @for name in &names { (fact("Environment", text.value(name))) }
            @for it in &reading.skipped {
                (fact("Skipped", html! { (text.value(&it.path)) ": " (text.prose(&it.reason)) }))
            }
            @for it in environments::assumptions_and_mistakes(reading) {
                (fact("Assumed", text.prose(&it)))
            }
        }
    } }
}
