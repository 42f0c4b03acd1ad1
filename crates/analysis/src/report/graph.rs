//! The trust graph: one band for each pool, from its issuers to what its members reach.
//!
//! An account that several pools reach appears in each of their bands, so no two lines ever cross.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use federant_core::model::{ResolvedProvider, Target};
use federant_core::names::{PoolName, ProviderName};

use super::markup::{Escaper, Html, html};
use crate::Analysis;
use crate::findings::Finding;
use crate::who::{Route, Witnesses};

/// The lines of words beside one account, beyond which the rest fold away.
const MAX_LINES: usize = 4;

/// Findings, each with its position in the page's list.
type Marks<'a> = Vec<(usize, &'a Finding)>;

struct Drawing<'a> {
    escape: Escaper<'a>,
    on_providers: HashMap<&'a ProviderName, Marks<'a>>,
    on_targets: HashMap<&'a Target, Marks<'a>>,
}

/// `before` counts the findings that the page has above these.
pub(super) fn draw(
    analysis: &Analysis<'_>,
    findings: &[Finding],
    before: usize,
    escape: Escaper<'_>,
) -> Html {
    let mut drawing = Drawing { escape, on_providers: HashMap::new(), on_targets: HashMap::new() };
    for (position, finding) in
        (before..).zip(findings).filter(|(_, finding)| finding.waiver.is_none())
    {
        if let Some(provider) = &finding.provider {
            drawing.on_providers.entry(provider).or_default().push((position, finding));
        }
        for target in finding.targets.iter().chain(&finding.reach.targets) {
            drawing.on_targets.entry(target).or_default().push((position, finding));
        }
    }

    let (model, reachable) = (analysis.model, analysis.who(Witnesses::Discard, None));
    let pools =
        model.pools().iter().chain(model.providers().map(|provider| provider.compiled.pool()));
    let mut bands: BTreeMap<Option<&PoolName>, BTreeMap<&Target, Vec<&Route>>> =
        pools.map(|pool| (Some(pool), BTreeMap::new())).collect();
    // A member that binds nobody is drawn too, since its author meant it to.
    for grant in model.grants() {
        if let Some(pool) = grant.federated().map(|member| &member.pool) {
            bands.entry(Some(pool)).or_default().entry(&grant.target).or_default();
        }
    }
    for found in &reachable {
        for reach in &found.reached_by {
            bands
                .entry(reach.pool.as_ref())
                .or_default()
                .entry(&found.target)
                .or_default()
                .push(reach);
        }
    }
    let drawn: BTreeSet<&Target> = bands.values().flat_map(BTreeMap::keys).copied().collect();
    let known =
        reachable.iter().map(|found| &found.target).chain(drawing.on_targets.keys().copied());
    let apart: BTreeSet<&Target> = known.filter(|target| !drawn.contains(target)).collect();

    let providers = |pool: Option<&PoolName>| {
        Vec::from_iter(pool.into_iter().flat_map(|pool| model.providers_of(pool)))
    };
    let mut bands = Vec::from_iter(bands);
    bands.sort_by_cached_key(|(pool, targets)| {
        let providers = providers(*pool).into_iter().map(|provider| provider.compiled.name());
        let on_providers = providers.filter_map(|name| drawing.on_providers.get(name));
        let on_targets = targets.keys().filter_map(|target| drawing.on_targets.get(target));
        gravest(on_providers.chain(on_targets))
    });
    let band = |(pool, targets): &(_, _)| drawing.band(*pool, &providers(*pool), targets);
    html!(
        "<div class=\"trust\"><div class=\"heads\"><span>Issuer</span><span>Provider</span><span>Pool</span>\
         <span>Account or resource, and who reaches it</span></div>\n{}{}</div>",
        bands.iter().map(band).collect::<Html>(),
        drawing.apart(&apart),
    )
}

impl Drawing<'_> {
    fn band(
        &self,
        pool: Option<&PoolName>,
        providers: &[ResolvedProvider<'_>],
        targets: &BTreeMap<&Target, Vec<&Route>>,
    ) -> Html {
        let escape = self.escape;
        let name = match pool {
            Some(pool) => {
                html!("<b title=\"{}\">{}</b>", escape.text(pool), escape.text(pool.id()))
            }
            None => html!("<b>unknown</b>"),
        };
        let mut rows = Vec::from_iter(targets);
        rows.sort_by_key(|(target, _)| {
            (gravest(self.on_targets.get(*target)), !target.is_account())
        });
        let has_several = providers.len() > 1;
        let rows: Html = rows
            .into_iter()
            .map(|(target, reaches)| self.row(target, reaches, has_several))
            .collect();
        html!(
            "<section class=\"band\"><div class=\"ways\"><ul class=\"providers\">{}</ul>\
             <div class=\"node pool{}\">{}<small>reaches {}</small></div></div>\n<ul class=\"targets\">{}</ul></section>\n",
            providers.iter().map(|provider| self.provider(provider)).collect::<Html>(),
            if rows.is_empty() { " idle" } else { "" },
            name,
            targets.values().filter(|reaches| !reaches.is_empty()).count(),
            rows,
        )
    }

    fn provider(&self, provider: &ResolvedProvider<'_>) -> Html {
        let (escape, resolved, provider) = (self.escape, provider, provider.compiled);
        let marks = self.on_providers.get(provider.name()).map_or(&[][..], Vec::as_slice);
        let origin = resolved.origin();
        let shared = provider.issuer().filter(|_| provider.is_shared());
        let condition = provider
            .condition()
            .and_then(Result::ok)
            .map_or("no condition", |condition| condition.text());
        html!(
            "<li><div class=\"node issuer\" title=\"{}\">{}<small>{}</small></div><div class=\"node provider {}\" title=\"{}\">\
             <b>{}</b>{}{}</div></li>",
            escape.text(&origin),
            escape.text(shared.map_or(origin.trim_start_matches("https://"), |model| model.name)),
            if shared.is_some() { "shared issuer" } else { "" },
            class(marks),
            escape.text(condition.split_whitespace().collect::<Vec<_>>().join(" ")),
            escape.text(provider.name().id()),
            if resolved.is_disabled() { "<small>disabled</small>" } else { "" },
            badges(marks),
        )
    }

    fn row(&self, target: &Target, reaches: &[&Route], names_provider: bool) -> Html {
        let lines = reaches.iter().flat_map(|reach| self.lines(reach, names_provider));
        let lines: Vec<Html> = lines.collect();
        let (first, rest) =
            lines.split_at(if lines.len() > MAX_LINES { MAX_LINES - 1 } else { lines.len() });
        let rest = match rest.len() {
            0 if first.is_empty() => html!("<p class=\"faint\">nobody</p>"),
            0 => Html::default(),
            count => html!(
                "<details><summary>{} more</summary>{}</details>",
                count,
                rest.iter().cloned().collect::<Html>()
            ),
        };
        html!(
            "<li class=\"{}\">{}<div class=\"who\">{}{}</div></li>\n",
            if reaches.is_empty() { "dead" } else { "live" },
            self.target(target),
            first.iter().cloned().collect::<Html>(),
            rest,
        )
    }

    fn lines(&self, reach: &Route, names_provider: bool) -> Vec<Html> {
        let escape = self.escape;
        let short = |email: &String| email.split('@').next().unwrap_or_default().to_owned();
        let remarks = [
            reach
                .provider
                .clone()
                .filter(|_| names_provider)
                .map(|provider| format!("by {}", provider.rsplit('/').next().unwrap_or_default())),
            (!reach.through.is_empty()).then(|| {
                format!("through {}", Vec::from_iter(reach.through.iter().map(short)).join(" → "))
            }),
            (!reach.is_usual_role()).then(|| reach.role.clone()),
            (!reach.conditions.is_empty())
                .then(|| format!("if `{}`", reach.conditions.join("` and `"))),
            reach.unknown.as_ref().map(|why| format!("not certain: {why}")),
        ];
        let remarks = escape.prose(remarks.into_iter().flatten().collect::<Vec<_>>().join(", "));
        let unknown = [format!("`{}`", reach.member)];
        let line = |who: &String| {
            let strangers = if reach.strangers { "<strong>Strangers:</strong> " } else { "" };
            html!(
                "<p title=\"{}\">{}{} <span class=\"faint\">{}</span></p>",
                escape.text(&reach.member),
                strangers,
                escape.prose(who),
                &remarks
            )
        };
        if reach.who.is_empty() { &unknown[..] } else { &reach.who }.iter().map(line).collect()
    }

    fn target(&self, target: &Target) -> Html {
        let (escape, marks) =
            (self.escape, self.on_targets.get(target).map_or(&[][..], Vec::as_slice));
        let whole = escape.0(target.name());
        let (name, place) = match whole.split_once('@').filter(|_| target.is_account()) {
            Some((name, domain)) => {
                (name, domain.trim_end_matches(".iam.gserviceaccount.com").to_owned())
            }
            None => (whole.as_str(), target.noun()),
        };
        html!(
            "<div class=\"node target {}\" title=\"{}\"><b>{}</b> <small>{}</small>{}</div>",
            class(marks),
            escape.text(target),
            escape.text(name),
            escape.text(place),
            badges(marks),
        )
    }

    /// The accounts that no federated member is bound to.
    fn apart(&self, targets: &BTreeSet<&Target>) -> Html {
        if targets.is_empty() {
            return Html::default();
        }
        let has_findings = targets.iter().any(|target| self.on_targets.contains_key(target));
        html!(
            "<details class=\"apart\"{}><summary>With no federated way in: {}</summary><div>{}</div></details>",
            if has_findings { " open" } else { "" },
            targets.len(),
            targets.iter().map(|target| self.target(target)).collect::<Html>(),
        )
    }
}

/// Sorts the graver first, and those without findings last.
fn gravest<'a>(marks: impl IntoIterator<Item = &'a Marks<'a>>) -> usize {
    let severities =
        marks.into_iter().flatten().map(|(_, finding)| finding.diagnostic.severity as usize);
    severities.min().unwrap_or(usize::MAX)
}

fn class(marks: &[(usize, &Finding)]) -> &'static str {
    marks
        .iter()
        .map(|(_, finding)| finding.diagnostic.severity)
        .min()
        .map_or("", |severity| severity.name())
}

/// One for each kind of finding.
fn badges(marks: &[(usize, &Finding)]) -> Html {
    let mut seen = BTreeSet::new();
    let badge = |(position, finding): &(usize, &Finding)| {
        html!(
            "<a class=\"badge {}\" href=\"#finding-{}\">{}</a>",
            finding.diagnostic.severity.name(),
            position + 1,
            finding.diagnostic.code.id()
        )
    };
    let badges: Html = marks
        .iter()
        .filter(|(_, finding)| seen.insert(finding.diagnostic.code))
        .map(badge)
        .collect();
    if badges.is_empty() { badges } else { html!("<span class=\"badges\">{}</span>", badges) }
}
