//! Google's messages, as clients send them and as servers answer.

pub mod iam;
pub mod sts;

/// The scope that clients ask for by default.
pub const CLOUD_PLATFORM_SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

/// Writes a secret into the message that is meant to carry it.
fn expose<S: serde::Serializer>(
    secret: &secrecy::SecretString,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secrecy::ExposeSecret::expose_secret(secret))
}
