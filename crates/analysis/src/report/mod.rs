//! The trust graph and the findings, as HTML that needs no script and no network.

mod graph;
mod markup;

use federant_core::Time;
use federant_core::reading::{Environment, Reading};

use crate::environments::{self, Read};
use crate::findings::{Finding, Severity};
use crate::{Analysis, Witness};
use markup::{Escaper, Html, html};

/// The style sheet for [`trust_graph`]. Its rules all lie under the class `trust`.
pub const GRAPH_STYLE: &str = include_str!("graph.css");

/// The graph as one HTML element. All text from the set-up passes through `conceal`, and is escaped.
///
/// The mark of the finding at position N, counted from 1, links to `#finding-N`.
pub fn trust_graph(
    analysis: &Analysis<'_>,
    findings: &[Finding],
    conceal: &dyn Fn(&str) -> String,
) -> String {
    graph::draw(analysis, findings, 0, Escaper(conceal)).to_string()
}

/// A whole page about the inputs that `title` names.
pub fn page(reading: &Reading, title: &str, now: Time, conceal: &dyn Fn(&str) -> String) -> String {
    let (escape, read) = (Escaper(conceal), Read::of(reading));
    let (mut sections, mut before) = (Vec::new(), 0);
    for Environment { name, model } in &reading.environments {
        let analysis = Analysis::new(model, now);
        let findings = analysis.check();
        sections.push(section(name.as_deref(), &analysis, &findings, before, escape));
        before += findings.len();
    }
    let sections: Html = sections.into_iter().collect();
    let skipped = reading.skipped.iter().map(|it| format!("{}: {}", it.path, it.reason));
    let page = html!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>Who can get in: {0}</title>\n<style>\n{1}{2}</style>\n\
         <header><h1>Who can get in <small>{0}</small></h1></header>\n\
         <main><label><input type=\"checkbox\" id=\"marked\"> Only what has findings</label>\n{3}{4}{5}{6}</main>\n</html>\n",
        escape.text(title),
        include_str!("page.css"),
        GRAPH_STYLE,
        sections,
        list("Read", read.roots, escape),
        list("Skipped", skipped.collect(), escape),
        list("Assumed", environments::assumptions(reading), escape),
    );
    page.to_string()
}

fn list(title: &'static str, items: Vec<String>, escape: Escaper<'_>) -> Html {
    let items: Html = items.iter().map(|item| html!("<li>{}</li>", escape.prose(item))).collect();
    if items.is_empty() { items } else { html!("<h2>{}</h2>\n<ul>{}</ul>", title, items) }
}

/// One environment. `before` counts the findings of those above it.
fn section(
    name: Option<&str>,
    analysis: &Analysis<'_>,
    findings: &[Finding],
    before: usize,
    escape: Escaper<'_>,
) -> Html {
    let standing = || findings.iter().filter(|finding| finding.waiver.is_none());
    let tally =
        [Severity::Error, Severity::Warning, Severity::Note].into_iter().filter_map(|severity| {
            let count =
                standing().filter(|finding| finding.diagnostic.severity == severity).count();
            (count > 0).then(|| {
                html!(
                    "<a class=\"badge {}\" href=\"#findings-{}\">{}</a>",
                    severity.name(),
                    before,
                    counted(count, severity.name())
                )
            })
        });
    let place: Html = name.iter().map(|name| html!(" in {}", escape.text(name))).collect();
    html!(
        "<h2>Trust graph{0}</h2>\n<header><p>{1}, {2} and {3}. {4}</p></header>\n{5}\n\
         <h2 id=\"findings-{6}\">Findings{0}</h2>\n{7}",
        place,
        counted(analysis.model.pools().len(), "pool"),
        counted(analysis.model.policy().providers().len(), "provider"),
        counted(analysis.model.setup().service_accounts.len(), "service account"),
        if standing().next().is_none() { html!("No findings.") } else { tally.collect() },
        graph::draw(analysis, findings, before, escape),
        before,
        match findings {
            [] => html!("<p>None.</p>\n"),
            _ =>
                (before + 1..).zip(findings).map(|(number, it)| entry(number, it, escape)).collect(),
        },
    )
}

fn entry(number: usize, finding: &Finding, escape: Escaper<'_>) -> Html {
    let token = |token: &Option<Witness>, caption: &'static str| {
        let Some(token) = token else { return Html::default() };
        let claim = |(name, value): (&String, &serde_json::Value)| {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            html!("<tr><th>{}</th><td>{}</td></tr>", escape.text(name), escape.text(value))
        };
        let claims: Html = token.claims.iter().map(claim).collect();
        html!(
            "<details><summary>{} <code>{}</code></summary><table>{}</table></details>",
            caption,
            escape.text(&token.subject),
            claims
        )
    };
    let waiver =
        finding.waiver.iter().map(|reason| html!("<p><b>Waived:</b> {}</p>", escape.text(reason)));
    html!(
        "<article id=\"finding-{}\" class=\"{}\"><h3>{} <small>{} at {}</small></h3><p>{}</p><p><b>Fix:</b> {}</p>{}{}{}</article>\n",
        number,
        if finding.waiver.is_some() { "waived" } else { finding.diagnostic.severity.name() },
        finding.diagnostic.code.id(),
        finding.diagnostic.severity.name(),
        escape.text(&finding.diagnostic.span),
        escape.prose(&finding.diagnostic.message),
        escape.prose(finding.fix()),
        waiver.collect::<Html>(),
        token(&finding.witness, "A token that gets in:"),
        token(&finding.example, "For example:"),
    )
}

fn counted(count: usize, noun: &'static str) -> Html {
    html!("{} {}{}", count, noun, if count == 1 { "" } else { "s" })
}
