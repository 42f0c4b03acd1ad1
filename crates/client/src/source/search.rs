//! What a search for an identity knows, and what one platform answers.

use federant_core::names::ProviderName;
use federant_core::text::redacted;

use super::kind::Source;
use super::platform::{Missing, Platform};
use crate::{Error, environment, subject, variable};

/// A token in this variable is used on any platform.
pub(super) const OWN_VARIABLE: &str = "FEDERANT_ID_TOKEN";

pub struct Search<'a> {
    /// Without one, only a token that is already there can be found.
    pub provider: Option<&'a ProviderName>,
    /// The `aud` that the provider allows, if that is not its own name.
    pub audience: Option<&'a str>,
    /// Whether the token goes to a broker. A run's token must go nowhere else.
    pub for_broker: bool,
    /// Whether the exchange can take AWS's kind of token.
    pub takes_aws: bool,
}

pub(super) enum Look {
    Found(Source),
    Absent { is_likely: bool, advice: String },
}

impl Look {
    /// `sign` is a variable that the platform always sets.
    pub(super) fn absent(sign: &str, advice: impl Into<String>) -> Self {
        Self::Absent { is_likely: environment::is_set(sign), advice: advice.into() }
    }

    /// The variable `name`, which holds the token itself.
    pub(super) fn variable(name: &str, sign: &str, advice: &str) -> Self {
        match environment::is_set(name) {
            true => Self::Found(Source::variable(name)),
            false => Self::absent(sign, format!("{} is not set; {advice}", redacted(name))),
        }
    }

    pub(super) fn at(self, platform: Platform) -> Result<Source, Missing> {
        match self {
            Self::Found(source) => Ok(source),
            Self::Absent { is_likely, advice } => Err(Missing { platform, is_likely, advice }),
        }
    }
}

impl Search<'_> {
    /// The `aud` to ask an issuer for.
    pub(super) fn token_audience(&self) -> Result<String, Error> {
        match self.audience {
            Some(audience) => Ok(audience.to_owned()),
            None => Ok(self.provider()?.token_audience()),
        }
    }

    /// The `aud` to name in advice.
    pub(super) fn advised_audience(&self) -> String {
        self.token_audience().unwrap_or_else(|_| "https://iam.googleapis.com/PROVIDER".to_owned())
    }

    pub(super) fn provider(&self) -> Result<&ProviderName, Error> {
        self.provider.ok_or_else(|| Error::Invalid("this source needs --provider".to_owned()))
    }

    /// Whether `token` was issued for this provider. Any other may be good at some other service,
    /// and is not sent away on a guess.
    pub(super) fn is_audience_of(&self, token: &str) -> bool {
        subject::audiences(token).iter().any(|actual| match self.audience {
            Some(audience) => actual == audience,
            None => self.provider.is_some_and(|provider| provider.is_named_by(actual)),
        })
    }

    /// The first of the variables `names` that holds a token for this provider.
    pub(super) fn among_variables(&self, names: &[String]) -> Option<Look> {
        let fits = |name: &&String| variable(name).is_some_and(|token| self.is_audience_of(&token));
        names.iter().find(fits).map(|name| Look::Found(Source::variable(name)))
    }
}
