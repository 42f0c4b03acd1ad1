//! The OIDC tokens of GitHub Actions, GitLab, Buildkite and CircleCI.

use chrono::Utc;
use serde_json::json;

use super::kind::{Endpoint, Kind, Source};
use super::program::Program;
use super::search::{Look, OWN_VARIABLE, Search};
use crate::call::Address;
use crate::environment::{self, is_set};
use crate::{Error, subject, variable};

pub(super) fn github(search: &Search<'_>) -> Result<Look, Error> {
    const URL: &str = "ACTIONS_ID_TOKEN_REQUEST_URL";
    let Some((url, bearer)) = variable(URL).zip(variable("ACTIONS_ID_TOKEN_REQUEST_TOKEN")) else {
        let advice = format!(
            "{URL} is not set; give the job `permissions: id-token: write` (a pull request from \
             a fork never gets it)"
        );
        return Ok(Look::absent("GITHUB_ACTIONS", advice));
    };
    let address = Address::named(URL, &url)?.with_query("audience", &search.token_audience()?);
    let endpoint = Endpoint::json(address, ("Authorization", format!("Bearer {bearer}")), "value");
    Ok(Look::Found(Source::url("GitHub Actions", endpoint)))
}

/// A job names the variables of its tokens as it likes, so they are known by their audience.
pub(super) fn gitlab(search: &Search<'_>) -> Look {
    const SIGN: &str = "GITLAB_CI";
    let found = is_set(SIGN).then(|| search.among_variables(&environment::names())).flatten();
    found.unwrap_or_else(|| {
        let advice = format!(
            "no variable holds a token for this provider; give the job \
             `id_tokens: {{{OWN_VARIABLE}: {{aud: \"{}\"}}}}`",
            search.advised_audience()
        );
        Look::absent(SIGN, advice)
    })
}

pub(super) fn buildkite(search: &Search<'_>) -> Result<Look, Error> {
    if !is_set("BUILDKITE_JOB_ID") && !is_set("BUILDKITE") {
        let advice = "BUILDKITE is not set; a container needs the job's variables and the agent";
        return Ok(Look::absent("", advice));
    }
    // Tokens hold the ids, which a condition should pin, only on request.
    let (audience, ids) = (search.token_audience()?, "organization_id,pipeline_id");
    let arguments = ["oidc", "request-token", "--audience", &audience, "--claim", ids];
    let kind = Kind::Program(Program::new("buildkite-agent", &arguments));
    Ok(Look::Found(Source { name: "Buildkite".to_owned(), kind }))
}

pub(super) fn circleci(search: &Search<'_>) -> Look {
    const SIGN: &str = "CIRCLECI";
    let given = ["CIRCLE_OIDC_TOKEN_V2", "CIRCLE_OIDC_TOKEN"].into_iter().find(|name| is_set(name));
    let fits = |name| variable(name).is_some_and(|token| search.is_audience_of(&token));
    let kind = match (given, search.audience) {
        (Some(name), audience) if audience.is_none() || fits(name) => Kind::CircleCi(name.into()),
        (_, Some(audience)) if is_set(SIGN) => Kind::Program(circleci_program(audience)),
        _ => {
            let advice = "CIRCLE_OIDC_TOKEN_V2 is not set; a build of a fork gets it only if the \
                          project passes secrets to forks";
            return Look::absent(SIGN, advice);
        }
    };
    Look::Found(Source { name: "CircleCI".to_owned(), kind })
}

/// The token in the variable `name`, and once its hour is over a new one like it.
pub(super) async fn circleci_token(name: &str) -> Result<String, Error> {
    let token = variable(name).unwrap_or_default();
    let is_spent = subject::expiry(&token).is_some_and(|time| time <= Utc::now());
    match subject::audiences(&token).first() {
        Some(audience) if is_spent => circleci_program(audience).stdout().await,
        _ => Ok(token),
    }
}

fn circleci_program(audience: &str) -> Program {
    let claims = json!({"aud": audience}).to_string();
    Program::new("circleci", &["run", "oidc", "get", "--claims", &claims])
}
