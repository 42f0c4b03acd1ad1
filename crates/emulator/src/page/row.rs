//! One request or notice as a row of the page.

use federant_analysis::explain::{Explanation, Status, Step};
use federant_analysis::report::Text;
use federant_analysis::report::drawing::{Entry, Tone, badge, fact, node};
use federant_broker::audit::Severity;
use federant_core::issuers::RunClaims;
use federant_core::names::{IAM_HOST, ProviderName};
use federant_core::text::redacted;
use federant_core::{Refusal, Stage, Time};
use indexmap::IndexMap;
use maud::{Markup, Render, html};
use serde_json::value::RawValue;

use super::trace::{Caller, Decision};

pub(super) fn notice(
    text: Text<'_>,
    id: &str,
    time: Time,
    severity: Severity,
    message: &str,
) -> Markup {
    let is_change = severity == Severity::Info;
    let (tone, kind) = if is_change { (Tone::Note, "change") } else { (Tone::Warning, "warning") };
    html! { article.entry.notice.attention[!is_change] id=(id) {
        (clock(time)) (badge(tone, kind)) p { (text.prose(message)) }
    } }
}

pub(super) fn decision(text: Text<'_>, id: &str, decision: &Decision) -> Markup {
    let caller = decision.caller.as_deref();

    let text = caller.map_or(text, |caller| text.quoting(&caller.json));
    let explanation = decision.explain();
    let steps = explanation.iter().flat_map(|explanation| &explanation.steps);
    let refusing = steps.clone().find(|step| step.status == Status::Refused);
    let tone = if decision.is_granted { Tone::Good } else { Tone::Bad };
    let entry = Entry {
        id,
        needs_attention: !decision.is_granted,
        title: html! {
            (clock(decision.time))
            (badge(tone, decision.field("outcome").unwrap_or_default()))
            span { (caller_name(text, decision)) }
        },
        summary: html! {
            @match (refusing, &decision.refusal) {
                (Some(step), _) => { (step.stage) ": " (text.prose(&step.summary)) }
                (None, Some(refusal)) => { (refusal.stage()) ": " (text.prose(&refusal.to_string())) }
                (None, None) if !decision.is_granted => {
                    (text.prose(decision.field("cause").unwrap_or_default()))
                }
                (None, None) => {
                    @match decision.field("service_account") {
                        Some(email) => { "as " (text.address(email)) }
                        None => { "a federated token" }
                    }
                }
            }
        },
        body: html! {
            div.route { (chain(text, decision)) }
            (verdict(text, decision, explanation.as_ref()))
            @if explanation.is_some() && caller.is_some_and(|caller| !caller.is_verified) {
                p.remark { "The stages after the refusal take the credential to be genuine." }
            }
            ol.steps { @for it in steps { (step(text, it)) } }
            dl { @for name in ["call", "subject", "provider", "member", "role", "request_id"] {
                @if let Some(value) = decision.field(name) { (fact(name, text.value(value))) }
            } }
            @if let Some(caller) = caller { (claims(text, caller)) }
        },
        ..Entry::default()
    };
    entry.render()
}

/// The page's script puts it into the reader's time zone.
fn clock(time: Time) -> Markup {
    html! { time datetime=(time.format("%FT%TZ")) { (time.format("%T")) } " " }
}

/// As people know it, such as a repository and its branch, or else its subject.
fn caller_name(text: Text<'_>, decision: &Decision) -> Markup {
    let caller = decision.caller.as_deref();
    let claim = |name: &str| caller?.claims.get(name)?.as_str();
    let named = caller.and_then(|it| it.issuer?.name_in(it.issuer?.workload, &it.claims));
    let name = named.as_deref().or(decision.field("subject")).or(claim("sub"));
    let run = caller.filter(|_| named.is_some()).map(|it| RunClaims::of(it.issuer, &it.claims));
    let run = run.and_then(|run| claim(run.git_ref.or(run.phase)?));
    html! {
        @match name {
            Some(name) => { b { (text.name(name)) } }
            None => { "an unknown caller" }
        }
        @if let Some(run) = run { " " small { (text.name(run)) } }
        @if caller.is_some_and(|caller| !caller.is_verified) { " " small { "unverified" } }
    }
}

/// The request's route, as the report draws one, with the box that refused it marked.
fn chain(text: Text<'_>, decision: &Decision) -> Markup {
    let stage = decision.refusal.as_ref().map(Refusal::stage);
    let tone = |stages: &[Stage]| match stage {
        Some(stage) if stages.contains(&stage) => Tone::Bad,
        _ => Tone::Plain,
    };
    let issuer = decision.caller.as_ref().and_then(|caller| caller.issuer);
    let provider = decision.audience.as_deref().map(|audience| {
        let name = audience.strip_prefix(IAM_HOST).and_then(ProviderName::parse);
        let label = name.map(|name| format!("{}/{}", name.pool().id(), name.id()));
        redacted(label.as_deref().unwrap_or(audience))
    });
    html! { ol.chain {
        (node(tone(&[Stage::Credential]), issuer.map_or("caller", |it| it.name), caller_name(text, decision)))
        @if let Some(label) = provider {
            (node(tone(&[Stage::Provider, Stage::Mapping, Stage::Condition]), "provider", text.address(&label)))
        }
        @if let Some(email) = decision.field("service_account") {
            (node(tone(&[Stage::Binding]), "service account", text.address(email)))
        }
    } }
}

fn verdict(text: Text<'_>, decision: &Decision, explanation: Option<&Explanation>) -> Markup {
    html! { @match explanation {
        Some(explanation) => {
            p { (text.prose(&explanation.cause)) }
            @if !decision.is_granted { p { b { "Fix: " } (text.prose(&explanation.fix)) } }
        }
        None => {
            p { (text.prose(&decision.message)) }
            @if decision.setup().is_none() {
                p.remark { "The set-up has changed too often since then to say more." }
            }
        }
    } }
}

fn step(text: Text<'_>, step: &Step) -> Markup {
    let (tone, status) = match step.status {
        Status::Passed => (Tone::Good, "passed"),
        Status::Refused => (Tone::Bad, "refused"),
        Status::Unknown => (Tone::Warning, "unknown"),
        Status::Skipped => (Tone::Plain, "skipped"),
    };
    html! { li { b { (step.stage) } " " (badge(tone, status)) div {
        (text.prose(&step.summary)) " "
        dl { @for it in &step.values { (fact(text.name(&it.name), text.value(&it.value))) } }
    } } }
}

fn claims(text: Text<'_>, caller: &Caller) -> Markup {
    let claims: IndexMap<String, &RawValue> =
        serde_json::from_str(&caller.json).unwrap_or_default();
    html! {
        h4 { @if caller.is_verified { "Claims" } @else { "Unverified claims" } }
        dl.claims { @for (name, json) in claims {
            div { (fact(text.name(&name), match serde_json::from_str::<String>(json.get()) {
                Ok(string) => text.value(&string),
                Err(_) => html! { (text.lines(json.get())) " " small { "JSON" } },
            })) }
        } }
    }
}
