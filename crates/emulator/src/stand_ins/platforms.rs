//! The variables by which a client tells its platform.

use crate::Variables;

pub(super) const TERRAFORM_IDENTITY: &str = "TFC_WORKLOAD_IDENTITY_TOKEN";

/// Removes the marks of every platform, so that a client finds only the one that is then set.
pub(super) fn no_identity() -> Variables {
    let mut variables = Variables::default();
    variables.remove([GITHUB_URL, GITHUB_TOKEN]);
    variables.remove(AWS_VARIABLES);
    variables.remove(TERRAFORM_VARIABLES);
    variables.remove(X509_VARIABLES);
    variables.remove([TERRAFORM_IDENTITY, "TFC_ADDRESS", "FEDERANT_ID_TOKEN"]);
    variables
}

pub(super) const GITHUB_URL: &str = "ACTIONS_ID_TOKEN_REQUEST_URL";

pub(super) const GITHUB_TOKEN: &str = "ACTIONS_ID_TOKEN_REQUEST_TOKEN";

pub(super) const AWS_VARIABLES: [&str; 4] =
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE"];

pub(super) const TERRAFORM_VARIABLES: [&str; 5] =
    ["ATLAS_ADDRESS", "ATLAS_TOKEN", "TFC_RUN_ID", "TFC_WORKSPACE_NAME", "TFC_WORKSPACE_SLUG"];

/// Google's libraries find their certificate through the first.
pub(super) const X509_VARIABLES: [&str; 3] =
    ["GOOGLE_API_CERTIFICATE_CONFIG", "FEDERANT_CLIENT_CERT", "FEDERANT_CLIENT_KEY"];
