//! The findings of `check`, and the marks that lead to them from what they are about.

use std::collections::HashMap;

use federant_core::diagnostic::{Code, Diagnostic, Severity};
use federant_core::model::Target;
use federant_core::names::ProviderName;
use maud::{Markup, html};
use rustc_hash::FxHashMap;

use super::drawing::{Tone, badge, fact};
use super::text::Text;
use crate::Witness;
use crate::environments::Found;
use crate::findings::Finding;

/// The findings on one thing: the gravest of each kind.
#[derive(Default)]
pub(super) struct Marks(Vec<Mark>);

#[derive(Clone, Copy)]
struct Mark {
    severity: Severity,
    code: Code,
    /// The finding's number on the page.
    number: usize,
}

impl Marks {
    fn add(&mut self, mark: Mark) {
        match self.0.iter_mut().find(|known| known.code == mark.code) {
            Some(known) if known.severity > mark.severity => *known = mark,
            Some(_) => {}
            None => self.0.push(mark),
        }
    }

    pub(super) fn tone(&self) -> Tone {
        self.0.iter().map(|mark| Tone::from(mark.severity)).min().unwrap_or(Tone::Plain)
    }
}

impl maud::Render for Marks {
    fn render(&self) -> Markup {
        html! { @for Mark { severity, code, number } in &self.0 {
            a class={ "badge " (Tone::from(*severity).class()) } href={ "#finding-" (number) } {
                (code.id())
            }
            " "
        } }
    }
}

#[derive(Default)]
pub(super) struct Marked<'a> {
    pub(super) targets: FxHashMap<&'a Target, Marks>,
    pub(super) providers: FxHashMap<&'a ProviderName, Marks>,
    grants: FxHashMap<usize, Marks>,
}

impl<'a> Marked<'a> {
    /// `own` are the findings of one environment, and `listed` those that the page shows for all.
    pub(super) fn new(own: &'a [Finding], listed: &[Found]) -> Self {
        let mut numbers = HashMap::new();
        for (number, Found { finding, elsewhere, .. }) in (1..).zip(listed) {
            let messages = elsewhere.iter().map(|wording| &wording.message);
            for message in messages.chain([&finding.diagnostic.message]) {
                numbers.insert((finding.diagnostic.span.to_string(), message), number);
            }
        }
        let mut marked = Self::default();
        for finding in own.iter().filter(|finding| finding.waiver.is_none()) {
            let key = (finding.diagnostic.span.to_string(), &finding.diagnostic.message);
            let Some(&number) = numbers.get(&key) else { continue };
            let Diagnostic { severity, code, .. } = finding.diagnostic;
            let mark = Mark { severity, code, number };
            for grant in &finding.grants {
                marked.grants.entry(*grant).or_default().add(mark);
            }
            if let Some(provider) = &finding.provider {
                marked.providers.entry(provider).or_default().add(mark);
            }
            for target in finding.targets.iter().chain(&finding.reach.targets) {
                marked.targets.entry(target).or_default().add(mark);
            }
        }
        marked
    }

    pub(super) fn on_grants(&self, ids: impl Iterator<Item = usize>) -> Marks {
        let mut all = Marks::default();
        ids.filter_map(|id| self.grants.get(&id))
            .flat_map(|marks| &marks.0)
            .for_each(|mark| all.add(*mark));
        all
    }
}

pub(super) fn entries(text: Text<'_>, listed: &[Found]) -> Vec<Markup> {
    (1..).zip(listed).map(|(number, found)| entry(text, number, found)).collect()
}

fn entry(text: Text<'_>, number: usize, found: &Found) -> Markup {
    let Found { finding, environments, elsewhere, .. } = found;
    let Finding { diagnostic, waiver, .. } = finding;
    let (tone, severity) = match waiver {
        Some(_) => (Tone::Plain, "waived"),
        None => (diagnostic.severity.into(), diagnostic.severity.name()),
    };
    let tokens =
        [("A token that gets in", &finding.witness), ("For example", &finding.example)].into_iter();
    let id = format!("finding-{number}");
    html! { article class={ "entry finding attention " (tone.class()) } id=(id) {
        header {
            h3 { a href={ "#" (id) } { (badge(tone, severity)) b { (diagnostic.code.id()) } } } " "
            p.badges {
                @for name in environments { (badge(Tone::Plain, text.name(name))) }
                (text.place(&diagnostic.span))
            }
        }
        p { (text.prose(&diagnostic.message)) }
        @for wording in elsewhere {
            p { "In " (text.name(&wording.environment)) ": " (text.prose(&wording.message)) }
        }
        @if let Some(reason) = waiver { p { b { "Waived: " } (text.name(reason)) } }
        div.body {
            @if !finding.fix().is_empty() { p { b { "Fix: " } (text.prose(finding.fix())) } }
            @for (caption, witness) in tokens {
                @if let Some(witness) = witness { (token(text, caption, witness)) }
            }
        }
    } "\n" }
}

fn token(text: Text<'_>, caption: &str, witness: &Witness) -> Markup {
    html! {
        h4 { (caption) ", with the subject " (text.value(&witness.subject)) }
        dl.claims { @for (name, value) in witness.claims.iter() {
            @let shown = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            div { (fact(text.name(name), text.value(&shown))) }
        } }
    }
}
