//! What a credential says about its holder.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// A JSON object whose values are decoded on demand, since a decision reads few of them.
///
/// Having one says nothing about who wrote it.
#[derive(Debug)]
pub struct Claims<'a> {
    /// In the order of [`Text::key`], without repeats.
    entries: Vec<(Text<'a>, Claim<'a>)>,
}

#[derive(Clone, Copy, Debug)]
enum Claim<'a> {
    Encoded(&'a str),
    Decoded(&'a Value),
}

/// A JSON string, borrowed unless it has escapes.
#[derive(Debug, Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Text<'_> {
    /// The lengths alone tell most names apart.
    fn key(&self) -> (usize, &str) {
        (self.0.len(), &self.0)
    }
}

impl<'a> Claims<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    /// Of two claims with one name, the first counts.
    pub fn from_values(claims: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Self {
        let entry = |(name, value): (&'a str, _)| (Text(name.into()), Claim::Decoded(value));
        let mut entries = Vec::from_iter(claims.into_iter().map(entry));
        entries.sort_by(|(a, _), (b, _)| a.key().cmp(&b.key()));
        entries.dedup_by(|(a, _), (b, _)| a.0 == b.0);
        Self { entries }
    }

    /// The claim, if it is a string.
    pub fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        match self.get(name)? {
            Claim::Encoded(json) if json.starts_with('"') => {
                serde_json::from_str::<Text<'a>>(json).ok().map(|text| text.0)
            }
            Claim::Encoded(_) => None,
            Claim::Decoded(value) => value.as_str().map(Cow::from),
        }
    }

    /// The claim, whatever its type. One that nests past 128 levels counts as absent.
    pub fn value(&self, name: &str) -> Option<Value> {
        match self.get(name)? {
            Claim::Encoded(json) => serde_json::from_str(json).ok(),
            Claim::Decoded(value) => Some(value.clone()),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|(name, _)| &*name.0)
    }

    fn get(&self, name: &str) -> Option<Claim<'a>> {
        let at = self
            .entries
            .binary_search_by(|(other, _)| other.key().cmp(&(name.len(), name)))
            .ok()?;
        self.entries.get(at).map(|(_, claim)| *claim)
    }
}

impl<'de> Deserialize<'de> for Claims<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ClaimsVisitor)
    }
}

struct ClaimsVisitor;

impl<'de> Visitor<'de> for ClaimsVisitor {
    type Value = Claims<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object of claims")
    }

    // The default would quote the string, which may be a token given in place of claims.
    fn visit_str<E: Error>(self, _: &str) -> Result<Self::Value, E> {
        Err(E::custom("expected a JSON object of claims, found a string"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries: Vec<(Text<'de>, _)> = Vec::with_capacity(32);
        while let Some((name, value)) = map.next_entry::<_, &RawValue>()? {
            entries.push((name, Claim::Encoded(value.get())));
        }
        entries.sort_unstable_by(|(a, _), (b, _)| a.key().cmp(&b.key()));
        // Parsers disagree on which of two values wins, so neither does.
        match entries.array_windows().find(|[(a, _), (b, _)]| a.0 == b.0) {
            Some([(name, _), _]) => {
                Err(Error::custom(format_args!("the claim `{}` appears twice", name.0)))
            }
            None => Ok(Claims { entries }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_decoded_in_names_and_values() {
        let claims = Claims::parse(r#"{"s\u0075b": "a\/b", "n": 1}"#).unwrap();
        assert_eq!(claims.text("sub").as_deref(), Some("a/b"));
        assert_eq!((claims.text("n"), claims.value("n")), (None, Some(1.into())));
    }

    #[test]
    fn a_string_in_place_of_claims_is_not_quoted() {
        assert!(!Claims::parse(r#""secret""#).unwrap_err().to_string().contains("secret"));
    }

    #[test]
    fn a_repeated_claim_is_refused() {
        let error = Claims::parse(r#"{"sub": "a", "x": 1, "s\u0075b": "b"}"#).unwrap_err();
        assert!(error.to_string().starts_with("the claim `sub` appears twice"));
    }
}
