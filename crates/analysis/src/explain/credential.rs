//! The credential stage: issuer, audience, times and the AWS account.

use chrono::{SecondsFormat, TimeDelta};
use federant_core::credential::CredentialRules;
use federant_core::diagnostic::{Code, Fix};
use federant_core::issuers::{IssuerModel, without_final_slash};
use federant_core::names::{IAM_HOST, ProviderName};
use federant_core::policy::Provider;
use federant_core::refusal::{AwsFault, CredentialFault, TimeFault};
use federant_core::setup::ProviderKind;
use federant_core::text::quoted_list;
use federant_core::wire::sts::OAuthError;
use federant_core::{Refusal, Stage, Time};
use serde_json::Value;

use super::advice::Proposal;
use super::answer::{Diagnosis, Explanation, Kind, Step};
use super::caller::Caller;
use super::change::Change;
use super::names::{self, NameParts};
use super::query::{Exchange, Query};
use super::request::Credential;
use super::words::plain;
use super::{certificates, kept_out};

/// The claims to judge by.
pub(super) fn claims_json(query: &Query<'_>, provider: &Provider) -> String {
    let mut claims = query.claims.clone();
    let is_oidc = matches!(provider.credential(), Ok(CredentialRules::Oidc(_)));
    if is_oidc && !query.credential.is_real() {
        let now = query.now.timestamp();
        let seconds = |name| claims.get(name).and_then(Value::as_f64).map(|time| time as i64);
        let issued = seconds("exp").map_or(now, |expiry| expiry.min(now));
        claims.entry("iat").or_insert(issued.into());
        claims.entry("exp").or_insert(now.saturating_add(3600).into());
    }
    // Workloads ask for the `aud` that their provider's name gives, so one slip would be told
    // twice.
    let bare =
        |name: &str| name.trim_start_matches("https:").trim_start_matches(IAM_HOST).to_owned();
    let asked = bare(query.audience);
    if asked != provider.name().as_str()
        && claims.get("aud").and_then(Value::as_str).is_some_and(|aud| bare(aud) == asked)
    {
        claims.insert("aud".to_owned(), provider.name().token_audience().into());
    }
    Value::Object(claims).to_string()
}

/// When the token was issued, if it is refused for its age.
pub(super) fn issued_if_stale(query: &Query<'_>, explanation: &Explanation) -> Option<Time> {
    let mut diagnoses = explanation.steps.iter().flat_map(|step| &step.diagnoses);
    diagnoses.find(|diagnosis| matches!(diagnosis.code, Code::Expired | Code::TooOld))?;
    issued(query)
}

fn issued(query: &Query<'_>) -> Option<Time> {
    Time::from_timestamp_secs(query.claims.get("iat")?.as_f64()? as i64)
}

pub(super) fn step(exchange: &Exchange<'_>) -> Step {
    let verified =
        exchange.credential.fault(exchange.provider.compiled, exchange.now).map(Refusal::from);
    let verified = verified.or_else(|| certificates::obstacle(exchange));
    // Without claims, the claim rules have nothing to add.
    let unread = verified.is_some() && exchange.claims.is_empty();
    let is_told = |refusal: &Refusal| matches!((refusal, &verified), (Refusal::Credential(own), Some(Refusal::Credential(other))) if own == other);
    let judged = exchange.refusals(Stage::Credential).filter(|it| !unread && !is_told(it));
    let found = judged.chain(&verified).map(|refusal| {
        let diagnosis = diagnose(exchange, refusal);
        let google_error = diagnosis.refuses().then(|| OAuthError::from(refusal).to_string());
        Diagnosis { google_error, ..diagnosis }
    });
    let passed = match (exchange.credential, exchange.provider.compiled.credential()) {
        (Credential::Exchanged { .. }, _) => "accepted at the exchange".to_owned(),
        (_, Ok(CredentialRules::Oidc(rules))) => {
            format!("issued by `{}` for this provider", rules.issuer().unwrap_or_default())
        }
        (_, Ok(CredentialRules::Aws(_))) => {
            format!(
                "from the AWS account `{}`",
                exchange.caller.text("account").unwrap_or_default()
            )
        }
        (_, Ok(rules @ (CredentialRules::X509(_) | CredentialRules::Saml(_)))) => {
            certificates::passed(exchange, rules)
        }
        _ => "taken to be genuine".to_owned(),
    };
    Step::new(Stage::Credential, passed, found.collect())
}

fn diagnose(exchange: &Exchange<'_>, refusal: &Refusal) -> Diagnosis {
    let Refusal::Credential(fault) = refusal else {
        return Diagnosis::defect(refusal, "what the provider demands of a credential", None);
    };
    let oidc = exchange.oidc();
    match fault {
        CredentialFault::Issuer { actual, expected } => {
            issuer(exchange, actual.as_deref(), expected).at(oidc.map(|oidc| &oidc.issuer_uri.span))
        }
        CredentialFault::Audience { actual, expected } => audience(exchange, actual, expected),
        CredentialFault::Time { fault, .. } => time(exchange, fault),
        CredentialFault::Aws(AwsFault::Account { actual, expected }) => {
            aws_account(exchange, actual, expected)
        }
        CredentialFault::X509(fault) => certificates::x509(exchange, fault),
        CredentialFault::Saml(fault) => certificates::saml(exchange, fault),
        CredentialFault::TokenType { actual, expected } => Diagnosis::mistake(
            Code::CredentialType,
            "the provider takes another kind of credential",
        )
        .comparing(format!("its type is `{actual}`"), format!("`{expected}`"))
        .fix("Send it to a provider of its kind, with that kind's `subject_token_type`.")
        .at(&exchange.written.kind.span.position()),
        CredentialFault::KeyNotUploaded { .. } => {
            let keys = oidc.and_then(|oidc| Some(oidc.jwks_json.as_ref()?.span.position()));
            Diagnosis::mistake(Code::UnknownKey, fault.to_string())
                .detail(
                    "Uploaded keys replace discovery, and do not follow the issuer's rotations.",
                )
                .fix("Upload the issuer's current keys as `jwks_json`.")
                .at(keys.as_ref())
        }
        CredentialFault::NoSubject => Diagnosis::mistake(Code::MissingClaim, fault.to_string())
            .detail("Google requires `sub` in every OIDC token, whatever the mapping reads.")
            .fix("Have the issuer put a `sub` in its tokens."),
        CredentialFault::Algorithm { .. } | CredentialFault::NoKeyId => {
            Diagnosis::mistake(Code::TokenHeader, fault.to_string())
                .fix("Have the issuer sign with RS256 or ES256, and name its key in `kid`.")
        }
        CredentialFault::KeysUnavailable { .. } | CredentialFault::Unreachable { .. } => {
            Diagnosis::mistake(Code::Unreachable, fault.to_string())
                .fix("Check that the service can be reached over HTTPS, and try again.")
        }
        _ => Diagnosis::mistake(Code::NotVerified, fault.to_string()).fix(
            "Present a fresh credential of the kind that the provider takes, just as it was \
             issued.",
        ),
    }
}

fn issuer(exchange: &Exchange<'_>, actual: Option<&str>, expected: &str) -> Diagnosis {
    let diagnosis = Diagnosis::mistake(Code::Issuer, "the provider trusts another issuer");
    let Some(actual) = actual else {
        let fix = match exchange.caller.text("arn") {
            Some(_) => "This is an AWS identity: send it to a provider with an `aws` block.",
            None => "Present an ID token. In claims that you wrote down, add `iss`.",
        };
        return diagnosis.comparing("the token has no `iss`", format!("`{expected}`")).fix(fix);
    };
    let diagnosis = diagnosis.comparing(format!("iss is `{actual}`"), format!("`{expected}`"));
    if let Some(fix) = other_provider(exchange, actual, "issuer") {
        return diagnosis.fix(fix);
    }

    let host = |uri: &str| uri.split('/').nth(2).map(str::to_lowercase);
    let is_entra = |uri: &str| uri.contains("sts.windows.net") || uri.contains("microsoftonline.");
    let background = if actual.ends_with("/_services/token") || actual.ends_with(".ghe.com") {
        Some("GitHub Enterprise has an issuer of its own, apart from github.com's.")
    } else if is_entra(actual) && is_entra(expected) && host(actual) != host(expected) {
        Some("Entra ID has one issuer for version 1 tokens and another for version 2.")
    } else if actual.eq_ignore_ascii_case(without_final_slash(expected)) {
        Some("They differ only in letter case.")
    } else if host(actual) == host(expected) {
        Some("Apart from a final slash, the whole URI must match, not just the host.")
    } else {
        None
    };
    diagnosis.details(background.map(str::to_owned)).fix(trust(exchange, actual))
}

/// The advice to ask for another provider, if one takes the credentials of `origin`.
fn other_provider(exchange: &Exchange<'_>, origin: &str, noun: &str) -> Option<String> {
    let other = names::providers(exchange.model).find(|provider| provider.origin() == origin)?;
    Some(format!(
        "Have the workload ask for `{}`, which trusts this {noun}.",
        other.compiled.name()
    ))
}

/// The advice to trust another issuer, with a test of the caller's owner if anyone can use it.
fn trust(exchange: &Exchange<'_>, uri: &str) -> Fix {
    const APART: &str =
        "give it a provider in a pool of its own, as the providers of one pool share identities";
    let shared = IssuerModel::shared(uri);
    let pin = shared.and_then(|_| Caller::new(exchange.claims, shared).owner_pin());
    let needs_pin = shared.map(|model| match &pin {
        Some(pin) => format!(
            " Anyone can get a token from {}, so the condition must require {}.",
            model.name,
            exchange.quoted(pin)
        ),
        None => format!(
            " Anyone can get a token from {}, so the condition must {}.",
            model.name,
            model.advice()
        ),
    });
    let needs_pin = needs_pin.unwrap_or_default();
    let advise = |pin: Option<String>, more: &str| {
        let changes = [Change::Issuer(uri.to_owned())].into_iter().chain(pin.map(Change::Require));
        Some(Proposal::new(exchange, changes).prove().ok()?.give(format!(
            "If that issuer is yours, set `issuer_uri` to `{uri}`; to keep both, {APART}.{more} If it \
             is not, this refusal is right."
        )))
    };
    // A provider that another fault closes to everyone shows nothing of whom it would keep out.
    let works = exchange.trace.refusals.iter().all(|refusal| refusal.stage() == Stage::Credential);
    let products = exchange.provider.compiled.issuer().zip(IssuerModel::recognize(uri, |_| false));
    let moved = match products {
        Some((own, other)) if own != other => None,
        _ => (works || shared.is_none())
            .then(|| advise(None, ""))
            .flatten()
            .or_else(|| advise(Some(pin?), &needs_pin)),
    };
    moved.unwrap_or_else(|| {
        format!("If this caller is yours, {APART}.{needs_pin} If it is not, this refusal is right.")
            .into()
    })
}

fn audience(exchange: &Exchange<'_>, actual: &[String], expected: &[String]) -> Diagnosis {
    let listed = exchange.oidc().and_then(|oidc| oidc.allowed_audiences.as_ref());
    let listed = listed.filter(|list| list.known().is_some_and(|list| !list.is_empty()));
    let wanted = expected.first().map_or("", String::as_str);
    let name = exchange.provider.compiled.name();
    let diagnosis = Diagnosis::mistake(Code::Audience, "the token was issued for another audience")
        .comparing(
            match (actual, exchange.claims.get("aud")) {
                ([], None) => "the token has no `aud`".to_owned(),
                ([], Some(other)) => format!("aud is `{}`", plain(other)),
                _ => format!("aud is {}", quoted_list(actual)),
            },
            match (listed, expected) {
                (Some(_), [_, _, ..]) => format!("one of {}", quoted_list(expected)),
                _ => format!("`{wanted}`"),
            },
        )
        .at(listed.map_or(&exchange.written.kind.span, |list| &list.span));
    let ask = format!("Have the workload request its token with the audience `{wanted}`.");

    // A list replaces the default, on which other workloads may rely.
    let accept = |audience: &str, words: String| {
        let kept = expected.iter().filter(|_| listed.is_none()).map(String::as_str);
        let changes = kept.chain([audience]).map(|it| Change::Audience(it.to_owned()));
        let advice = Proposal::new(exchange, changes).prove();
        advice.map_or_else(|_| ask.clone().into(), |advice| advice.give(words))
    };

    if let Some(own) = actual.iter().find(|aud| name.is_named_by(aud)) {
        let words = format!(
            "Add `{own}` to `allowed_audiences`, or have the workload request its token with the audience `{wanted}`."
        );
        return diagnosis
            .detail("A list of `allowed_audiences` replaces the default, the provider's own name.")
            .fix(accept(own, words));
    }
    let diagnosis = diagnosis.details(listed.is_none().then(|| {
        "With no `allowed_audiences`, it must be the provider's own name, with or without `https:`."
            .to_owned()
    }));
    let first = actual.first().map_or("", String::as_str);
    let project = NameParts::of(first).project;
    let is_own_project =
        |it| exchange.model.project(it) == exchange.model.project(name.pool().project());
    let detail = match (ProviderName::parse_any_form(first), project) {
        (Some(other), _) if other == *name => format!("The token's lacks `{IAM_HOST}`."),
        (Some(_), Some(id)) if id != name.pool().project() && is_own_project(id) => {
            "The token's has the project id, where the number belongs.".to_owned()
        }
        (Some(_), _) => "The token's names another provider.".to_owned(),
        (None, None) if !first.is_empty() => {
            let add = match listed {
                Some(_) => format!("add `{first}` to `allowed_audiences`"),
                None => format!(
                    "list `{first}` in `allowed_audiences`, beside the provider's own name in both its forms"
                ),
            };
            let issuer = exchange.provider.compiled.issuer();
            let words = match issuer.filter(|issuer| issuer.tenant_claim == "aud") {
                Some(issuer) => format!(
                    "At {}, the audience names the customer. Change nothing unless it is yours; if \
                     it is, {add}.",
                    issuer.name
                ),
                None => format!(
                    "{ask} Only if the issuer cannot do that, {add}: any other service that is sent \
                     tokens with that audience could then replay them here."
                ),
            };
            return diagnosis.fix(accept(first, words));
        }
        (None, _) => return diagnosis.fix(ask),
    };
    diagnosis.detail(detail).fix(ask)
}

fn time(exchange: &Exchange<'_>, fault: &TimeFault) -> Diagnosis {
    let fresh = exchange.query.credential.advice_on_age(
        "Have the workload fetch a new token for each exchange, instead of saving one.",
    );
    let after = |now: &Time| format!("a time after `{}`", stamp(*now));
    match fault {
        TimeFault::Expired { at, now } => {
            let life = issued(exchange).map(|issued| span_of(*at - issued));
            Diagnosis::mistake(
                Code::Expired,
                format!("the token expired {} ago", span_of(*now - *at)),
            )
            .comparing(format!("exp is `{}`", stamp(*at)), after(now))
            .details(life.map(|life| format!("It was good for {life}.")))
            .fix(fresh)
        }
        TimeFault::TooOld { at, now } => {
            Diagnosis::mistake(Code::TooOld, "the token was issued more than 24 hours ago")
                .comparing(
                    format!("iat is `{}`", stamp(*at)),
                    after(&(*now - TimeDelta::hours(24))),
                )
                .detail("Google counts it as stale and expired, whatever its `exp` says.")
                .fix(fresh)
        }
        TimeFault::NotYetValid { at, now } => Diagnosis::mistake(
            Code::NotYetValid,
            "the token's `iat` or `nbf` lies in the future",
        )
        .comparing(
            format!("it is valid from `{}`", stamp(*at)),
            format!("a time before `{}`", stamp(*now)),
        )
        .detail("Clocks may differ by a minute at most.")
        .fix("Set the issuer's clock right, and check that it counts seconds, not milliseconds."),
        TimeFault::Missing(claim) => Diagnosis::mistake(Code::MissingClaim, fault.to_string())
            .fix(format!("Have the issuer set `{claim}` to a JSON number of seconds since 1970.")),
    }
}

fn aws_account(exchange: &Exchange<'_>, actual: &str, expected: &str) -> Diagnosis {
    let place = match exchange.written.kind.known() {
        Some(ProviderKind::Aws(aws)) => Some(&aws.account_id.span),
        _ => None,
    };
    if actual.is_empty() {
        return Diagnosis::mistake(Code::CredentialType, "the provider takes AWS identities only")
            .comparing("the credential has no `account`", format!("`{expected}`"))
            .fix(
                "Send an OIDC token to a provider with an `oidc` block. An AWS identity has the \
                 claims `arn`, `account` and `userid`, all strings.",
            )
            .at(place);
    }
    let (kind, fix) = match other_provider(exchange, &format!("AWS account {actual}"), "account") {
        Some(fix) => (Kind::Mistake, fix),
        None if actual.trim_start_matches('0') == expected => (
            Kind::Mistake,
            format!("Write `account_id` in quotes, as `\"{actual}\"`, so that it keeps its zeros."),
        ),
        None => (
            Kind::Intended,
            format!(
                "This is the provider doing its job: change nothing unless the account `{actual}` \
                 is yours. If it is, have the workload assume a role in `{expected}`, or give \
                 the account a provider in a pool of its own, as the providers of one pool share \
                 identities."
            ),
        ),
    };
    let diagnosis = Diagnosis::new(kind, Code::AwsAccount, "the caller is in another AWS account")
        .comparing(format!("account is `{actual}`"), format!("`{expected}`"))
        .fix(fix)
        .at(place);
    kept_out::ask_for_real(exchange, actual, Some(expected), &diagnosis).unwrap_or(diagnosis)
}

fn stamp(time: Time) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

fn span_of(span: TimeDelta) -> String {
    let units =
        [(span.num_days(), "days"), (span.num_hours(), "hours"), (span.num_minutes(), "minutes")];
    let (count, unit) =
        units.into_iter().find(|(count, _)| *count >= 2).unwrap_or((span.num_seconds(), "seconds"));
    format!("{count} {unit}")
}
