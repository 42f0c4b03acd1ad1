//! What an assertion must say, and the claims that it gives.

use chrono::{DateTime, NaiveDateTime, TimeDelta};
use indexmap::IndexMap;
use serde::Serialize;

use super::xml::{ASSERTION, Element};
use crate::Time;
use crate::credential::CLOCK_SKEW;
use crate::refusal::SamlFault;
use crate::text::redacted;

const BEARER: &str = "urn:oasis:names:tc:SAML:2.0:cm:bearer";
const MAX_RESPONSE_AGE: TimeDelta = TimeDelta::hours(1);

/// A document, and the time at which it is judged.
pub(super) struct Statement<'a> {
    pub(super) assertion: Element<'a>,
    /// It may be unsigned, so it can only add reasons to refuse.
    pub(super) response: Option<Element<'a>>,
    pub(super) now: Time,
}

impl Statement<'_> {
    /// Gives the earliest of the times at which the assertion ends.
    pub(super) fn check(&self, entity_id: &str, audience: &str) -> Result<Time, SamlFault> {
        check_issuer(self.assertion, entity_id)?;
        let conditions = self.assertion.at_most_one((ASSERTION, "Conditions")).map_err(content)?;
        check_conditions(conditions, audience)?;

        let mut expires = self.confirmation_end()?;
        let mut end_by = |end: Option<Time>| expires = expires.min(end.unwrap_or(expires));
        if let Some(conditions) = conditions {
            self.time(conditions, "Conditions", "NotBefore", |at| at - self.now <= CLOCK_SKEW)?;
            end_by(self.end(conditions, "Conditions", "NotOnOrAfter")?);
        }
        let mut sessions = self.assertion.all((ASSERTION, "AuthnStatement")).peekable();
        sessions.peek().ok_or_else(|| content("`Assertion` has no `AuthnStatement`"))?;
        for session in sessions {
            end_by(self.end(session, "AuthnStatement", "SessionNotOnOrAfter")?);
        }

        if let Some(response) = self.response {
            if response.all((ASSERTION, "Issuer")).next().is_some() {
                check_issuer(response, entity_id)?;
            }
            let is_recent = |at| (-CLOCK_SKEW..MAX_RESPONSE_AGE).contains(&(self.now - at));
            self.time(response, "Response", "IssueInstant", is_recent)?
                .ok_or_else(|| content("`Response` has no `IssueInstant`"))?;
        }
        Ok(expires)
    }

    fn confirmation_end(&self) -> Result<Time, SamlFault> {
        const DATA: &str = "SubjectConfirmationData";
        let confirmation = child(child(self.assertion, "Subject")?, "SubjectConfirmation")?;
        let method = confirmation.attribute("Method").unwrap_or_default();
        if method != BEARER {
            let method = redacted(method);
            return Err(content(format!("its confirmation method is `{method}`, not `{BEARER}`")));
        }
        let data = child(confirmation, DATA)?;
        if data.attribute("NotBefore").is_some() {
            return Err(content(format!("`{DATA}` has a `NotBefore`")));
        }
        self.end(data, DATA, "NotOnOrAfter")?
            .ok_or_else(|| content(format!("`{DATA}` has no `NotOnOrAfter`")))
    }

    /// A time that must not have passed.
    fn end(
        &self,
        owner: Element<'_>,
        element: &'static str,
        attribute: &'static str,
    ) -> Result<Option<Time>, SamlFault> {
        self.time(owner, element, attribute, |at| self.now - at < CLOCK_SKEW)
    }

    fn time(
        &self,
        owner: Element<'_>,
        element: &'static str,
        attribute: &'static str,
        is_good: impl Fn(Time) -> bool,
    ) -> Result<Option<Time>, SamlFault> {
        let Some(text) = owner.attribute(attribute) else { return Ok(None) };
        // SAML's times are in UTC, whether or not they say so.
        let at = (DateTime::parse_from_rfc3339(text).map(|at| at.to_utc()))
            .or_else(|_| text.parse::<NaiveDateTime>().map(|at| at.and_utc()))
            .map_err(|_| content(format!("`{attribute}` of `{element}` is not a time")))?;
        match is_good(at) {
            true => Ok(Some(at)),
            false => Err(SamlFault::Time { element, attribute, at, now: self.now }),
        }
    }
}

pub(super) fn check_issuer(issued: Element<'_>, entity_id: &str) -> Result<(), SamlFault> {
    match child(issued, "Issuer")?.text().trim() {
        actual if actual == entity_id => Ok(()),
        actual => {
            Err(SamlFault::Issuer { actual: redacted(actual), expected: entity_id.to_owned() })
        }
    }
}

/// Every restriction must name the audience, and a condition that cannot be kept refuses.
fn check_conditions(conditions: Option<Element<'_>>, audience: &str) -> Result<(), SamlFault> {
    let wrong_audience = |actual: &[String]| SamlFault::Audience {
        actual: actual.iter().take(10).map(|audience| redacted(audience)).collect(),
        expected: audience.to_owned(),
    };
    let mut is_restricted = false;
    for condition in conditions.into_iter().flat_map(Element::children) {
        if condition.is((ASSERTION, "AudienceRestriction")) {
            let actual = audiences(condition);
            if !actual.iter().any(|one| one == audience) {
                return Err(wrong_audience(&actual));
            }
            is_restricted = true;
        // That one limits only the issuing of further SAML assertions.
        } else if !condition.is((ASSERTION, "ProxyRestriction")) {
            let name = redacted(condition.local_name);
            return Err(content(format!("its condition `{name}` cannot be enforced")));
        }
    }
    is_restricted.then_some(()).ok_or_else(|| wrong_audience(&[]))
}

pub(super) fn audiences(restriction: Element<'_>) -> Vec<String> {
    restriction.all((ASSERTION, "Audience")).map(|one| one.text().trim().to_owned()).collect()
}

pub(super) fn claims(assertion: Element<'_>) -> Result<String, SamlFault> {
    #[derive(Serialize)]
    struct Fields<'a> {
        subject: String,
        attributes: IndexMap<&'a str, Vec<String>>,
    }
    let name_id = child(child(assertion, "Subject")?, "NameID")?;
    let mut fields = Fields { subject: name_id.text(), attributes: IndexMap::new() };
    if fields.subject.is_empty() || name_id.children().next().is_some() {
        return Err(content("`NameID` must be plain text, and not empty"));
    }
    let statements = assertion.all((ASSERTION, "AttributeStatement"));
    for attribute in statements.flat_map(|statement| statement.all((ASSERTION, "Attribute"))) {
        let name =
            attribute.attribute("Name").ok_or_else(|| content("an `Attribute` has no `Name`"))?;
        // Keycloak repeats an attribute for each of its values.
        let values = attribute.all((ASSERTION, "AttributeValue")).map(Element::text);
        fields.attributes.entry(name).or_default().extend(values);
    }
    Ok(serde_json::to_string(&fields).unwrap_or_default())
}

fn child<'a>(parent: Element<'a>, name: &'static str) -> Result<Element<'a>, SamlFault> {
    parent.one((ASSERTION, name)).map_err(content)
}

fn content(detail: impl Into<String>) -> SamlFault {
    SamlFault::Content { detail: detail.into() }
}
