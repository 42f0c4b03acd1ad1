//! Each job of the repository, with its verdict on each trigger.

use maud::{Markup, Render, html};

use super::drawing::{Entry, Tone, badge, fact};
use super::links::Links;
use super::text::Text;
use crate::explain::verdict;
use crate::jobs::JobAnswer;

fn id(text: Text<'_>, job: &JobAnswer<'_>) -> String {
    let (file, name, called, event, git_ref) = job.key();
    let parts = [Some(file), Some(name), called, Some(event), git_ref].into_iter().flatten();
    let name = text.concealed(&Vec::from_iter(parts).join("/"));
    format!("job-{}", name.replace(|c: char| !c.is_ascii_graphic() || "%\"<>`".contains(c), "-"))
}

pub(super) fn link(text: Text<'_>, job: &JobAnswer<'_>) -> Markup {
    html! { a href={ "#" (id(text, job)) } { "the job " (text.prose(&job.label())) } }
}

/// The refused come first.
pub(super) fn entries(text: Text<'_>, all: &[Links<'_>], jobs: &[JobAnswer<'_>]) -> Vec<Markup> {
    let mut jobs = Vec::from_iter(jobs);
    jobs.sort_by_key(|job| tone(job));
    jobs.into_iter().map(|job| entry(text, all, job)).collect()
}

fn tone(job: &JobAnswer<'_>) -> Tone {
    match job.explanation.allowed {
        Some(true) => Tone::Good,
        Some(false) => Tone::Bad,
        None => Tone::Warning,
    }
}

fn entry(text: Text<'_>, all: &[Links<'_>], job: &JobAnswer<'_>) -> Markup {
    let answer = &job.explanation;
    let is_allowed = answer.allowed == Some(true);
    // The answer is that of the environment whose own copy of the job it holds.
    let links = all.iter().find(|links| {
        links.survey.model.setup().jobs.as_ptr_range().contains(&std::ptr::from_ref(job.job))
    });
    let account = |email: &str| links.map_or_else(|| text.address(email), |it| it.account(email));
    let cause = html! { p { (text.prose(&answer.cause)) } };
    let entry = Entry {
        id: &id(text, job),
        needs_attention: !is_allowed,
        title: text.prose(&job.label()),
        summary: html! {
            (text.place(&job.login.span))
            @if let Some(words) = job.open_account() { " as " (words) }
            @else if let Some(email) = &answer.service_account { " as " (account(email)) }
        },
        badges: badge(tone(job), verdict(answer.allowed, answer.stage)),
        danger: html! { @if !is_allowed { (cause) } },
        body: html! {
            @if is_allowed { (cause) } @else { p { b { "Fix: " } (text.prose(&answer.fix)) } }
            dl {
                (fact("Provider", text.value(&answer.provider)))
                @for assumption in &answer.assumptions { (fact("Assumed", text.prose(assumption))) }
            }
        },
        ..Entry::default()
    };
    entry.render()
}
