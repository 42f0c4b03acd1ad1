//! The values of an expression's variables.

use std::borrow::Cow;
use std::collections::HashMap;

use cel::common::types::{
    CelBool, CelDouble, CelList, CelMap, CelMapKey, CelNull, CelString, CelTimestamp,
};
use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use serde_json::Value;

use super::Reads;
use crate::Time;
use crate::claims::Claims;
use crate::policy::Identity;

type Boxed<'a> = Box<dyn Val + 'a>;

pub(crate) struct Inputs<'a>(Vec<(&'static str, CelMap<'a>)>);

impl<'a> Inputs<'a> {
    /// Converts only the claims in `reads`: converting all would cost more than evaluating.
    pub(crate) fn of_claims(claims: &'a Claims<'a>, reads: &'a Reads) -> Self {
        let claim = |name: &'a str| {
            let value = claims.text(name).map(text).or_else(|| claims.value(name).map(json))?;
            Some((name, value))
        };
        let assertion = if reads.whole("assertion") {
            map(claims.names().filter_map(claim))
        } else {
            map(reads.fields("assertion").filter_map(claim))
        };
        Self(vec![("assertion", assertion)])
    }

    /// Adds what a condition sees besides the claims.
    pub(crate) fn add_identity(&mut self, identity: &Identity, reads: &Reads) {
        let owned = |value: &String| text(value.clone().into());
        if reads.variable("google") {
            let groups =
                identity.groups.as_ref().map(|groups| ("groups", list(groups.iter().map(owned))));
            self.0.push((
                "google",
                map(groups.into_iter().chain([("subject", owned(&identity.subject))])),
            ));
        }
        if reads.variable("attribute") {
            let attributes =
                identity.attributes.iter().map(|(name, value)| (name.to_string(), owned(value)));
            self.0.push(("attribute", map(attributes)));
        }
    }

    /// What a condition on a binding sees at the broker.
    pub(crate) fn of_request(now: Time) -> Self {
        Self::of_iam_request(Some(now), [])
    }

    pub(super) fn of_iam_request(
        time: Option<Time>,
        resource: impl IntoIterator<Item = (&'static str, &'a str)>,
    ) -> Self {
        let time = time.map(|time| Box::new(CelTimestamp::from(time.fixed_offset())) as Boxed<'a>);
        let resource = resource.into_iter().map(|(field, value)| (field, text(value.into())));
        Self(vec![("request", map(time.map(|time| ("time", time)))), ("resource", map(resource))])
    }
}

impl VariableResolver for Inputs<'_> {
    fn resolve<'b>(&'b self, variable: &str) -> Option<CowVal<'b, 'b>> {
        let (_, value) = self.0.iter().find(|(name, _)| *name == variable)?;
        Some(CowVal::Borrowed(value))
    }
}

/// CEL's mapping of JSON, in which every number is a double.
fn json<'a>(value: Value) -> Boxed<'a> {
    match value {
        Value::Null => Box::new(CelNull),
        Value::Bool(value) => Box::new(CelBool::from(value)),
        Value::Number(value) => Box::new(CelDouble::from(value.as_f64().unwrap_or(f64::NAN))),
        Value::String(value) => text(value.into()),
        Value::Array(items) => list(items.into_iter().map(json)),
        Value::Object(entries) => {
            Box::new(map(entries.into_iter().map(|(name, value)| (name, json(value)))))
        }
    }
}

fn text(value: Cow<'_, str>) -> Boxed<'_> {
    Box::new(CelString::from(value))
}

fn list<'a>(items: impl Iterator<Item = Boxed<'a>>) -> Boxed<'a> {
    Box::new(CelList::from(items.collect::<Vec<_>>()))
}

fn map<'a>(entries: impl IntoIterator<Item = (impl Into<CelMapKey<'a>>, Boxed<'a>)>) -> CelMap<'a> {
    entries.into_iter().map(|(name, value)| (name.into(), value)).collect::<HashMap<_, _>>().into()
}
