//! AWS identities: a signed `GetCallerIdentity` request, which AWS answers only if it is genuine.

mod request;

use std::time::Duration;

use federant_core::Time;
use federant_core::names::ProviderName;
use federant_core::refusal::{AwsFault, CredentialFault};
use federant_core::secure_url::SecureUrl;
use federant_core::text::redacted;
use federant_outbound::{self as outbound, Method, Reply, header};
use roxmltree::{Document, Node};
use serde_json::json;

use super::throttle::{Fingerprints, Throttle};
use super::upstream::Upstream;
use super::verified::{Proof, Verified};
use crate::caller::Caller;
use request::SignedRequest;

const SERVICE: &str = "AWS STS";
const CALL_TIME: Duration = Duration::from_secs(5);

pub(super) struct Verifier {
    /// A private endpoint that takes the place of whichever host a request names.
    endpoint: Option<SecureUrl>,
    throttle: Throttle,
}

impl Verifier {
    pub(super) fn new(endpoint: Option<SecureUrl>) -> Self {
        Self { endpoint, throttle: Throttle::default() }
    }

    pub(super) async fn verify(
        &self,
        provider: &ProviderName,
        must_sign_target: bool,
        token: &str,
        caller: Caller,
        now: Time,
    ) -> Result<Verified, CredentialFault> {
        let request = SignedRequest::parse(token)?;
        request.check(provider, must_sign_target, now)?;
        let upstream = Upstream::new(SERVICE, caller);
        let proof = Proof::Aws { target_is_signed: request.target_is_signed };
        let fingerprints = Fingerprints::new(token, request.session_token());
        let claims =
            self.throttle.run(&upstream, fingerprints, self.ask(&upstream, request)).await?;
        Ok(Verified { claims, proof, lifetime: Verified::USUAL_LIFETIME })
    }

    /// The method, path, action and body are ours. Of the caller's request, only headers are sent.
    async fn ask(
        &self,
        upstream: &Upstream,
        request: SignedRequest,
    ) -> Result<String, CredentialFault> {
        let url = (self.endpoint.clone().unwrap_or(request.endpoint))
            .with_query("Action", "GetCallerIdentity")
            .with_query("Version", "2011-06-15");
        let call = || {
            Ok(outbound::request(Method::POST, &url)?
                .headers(request.headers.clone())
                .header(header::ACCEPT, "text/xml")
                .header(header::CONTENT_LENGTH, 0))
        };
        let reply = upstream.send(call, CALL_TIME, is_rate_limited).await?;
        match reply.status.as_u16() {
            200 => (xml(&reply).and_then(|document| identity(document.root())))
                .ok_or_else(|| upstream.outage("its reply names no caller".to_owned(), None)),
            400..=403 => {
                let code = error_code(&reply).unwrap_or_else(|| reply.status.as_str().to_owned());
                Err(AwsFault::Refused { code: redacted(&code) }.into())
            }
            _ => Err(upstream.unexpected(&reply)),
        }
    }
}

fn is_rate_limited(reply: &Reply) -> bool {
    const CODES: [&str; 3] = ["Throttling", "ThrottlingException", "RequestLimitExceeded"];
    !reply.status.is_success() && error_code(reply).is_some_and(|code| CODES.contains(&&*code))
}

fn error_code(reply: &Reply) -> Option<String> {
    Some(xml(reply)?.descendants().find(|node| node.has_tag_name("Code"))?.text()?.to_owned())
}

fn xml(reply: &Reply) -> Option<Document<'_>> {
    Document::parse(str::from_utf8(&reply.body).ok()?).ok()
}

/// Reads the whole document by its exact structure, so that no echoed text can pass for a reply.
fn identity(root: Node<'_, '_>) -> Option<String> {
    let response = only_child(root, "GetCallerIdentityResponse")?;
    let result = only_child(response, "GetCallerIdentityResult")?;
    let text = |name| only_child(result, name)?.text();
    let (arn, account) = (text("Arn")?, text("Account")?);
    let claims = json!({"arn": arn, "account": account, "userid": text("UserId")?});
    (arn.split(':').nth(4) == Some(account)).then(|| claims.to_string())
}

fn only_child<'a, 'x>(parent: Node<'a, 'x>, name: &str) -> Option<Node<'a, 'x>> {
    let mut children = parent.children().filter(|child| child.has_tag_name(name));
    children.next().filter(|_| children.next().is_none())
}
