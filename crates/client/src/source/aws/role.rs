//! A role's credentials, and the switch that forbids asking the instance for them.

use aws_credential_types::Credentials;

use crate::{Error, variable};

pub(super) const METADATA_SWITCH: &str = "AWS_EC2_METADATA_DISABLED";

pub(super) struct Role {
    pub(super) credentials: Credentials,
    pub(super) region: Option<String>,
}

pub(in crate::source) fn metadata_is_off() -> bool {
    variable(METADATA_SWITCH).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

pub(in crate::source) fn metadata_off_error() -> Error {
    Error::NoSubject(format!("{METADATA_SWITCH} forbids asking the metadata server"))
}
