//! AWS identities: a signed `GetCallerIdentity` request, which AWS answers only if it is genuine.

mod request;

use std::net::IpAddr;
use std::time::Duration;

use federant_core::Time;
use federant_core::credential::AwsRules;
use federant_core::names::ProviderName;
use federant_core::refusal::{AwsFault, CredentialFault};
use federant_core::secure_url::SecureUrl;
use federant_core::text::redacted;
use federant_outbound::{self as outbound, Method, Reply, header};
use roxmltree::{Document, Node};
use serde_json::json;

use super::Verified;
use super::throttle::Throttle;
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
        Self { endpoint, throttle: Throttle::new(SERVICE) }
    }

    pub(super) async fn verify(
        &self,
        provider: &ProviderName,
        rules: &AwsRules,
        token: &str,
        caller: IpAddr,
        now: Time,
    ) -> Result<Verified, CredentialFault> {
        let request = SignedRequest::parse(token)?;
        request.check(provider, rules, now)?;
        self.throttle.run(caller, self.ask(request)).await
    }

    /// The method, path, action and body are ours. Of the caller's request, only headers are sent.
    async fn ask(&self, request: SignedRequest) -> Result<Verified, CredentialFault> {
        let url = (self.endpoint.clone().unwrap_or(request.endpoint))
            .with_query("Action", "GetCallerIdentity")
            .with_query("Version", "2011-06-15");
        let call = async {
            let call = outbound::request(Method::POST, &url)?
                .headers(request.headers)
                .header(header::ACCEPT, "text/xml")
                .header(header::CONTENT_LENGTH, 0);
            outbound::send_with_retries(call, CALL_TIME).await
        };
        read_reply(&call.await.map_err(|failure| unreachable(failure.to_string()))?)
    }
}

fn read_reply(reply: &Reply) -> Result<Verified, CredentialFault> {
    let document = str::from_utf8(&reply.body).ok().and_then(|xml| Document::parse(xml).ok());
    let root = document.as_ref().map(Document::root);
    if reply.status == 200 {
        let claims = root.and_then(identity);
        let claims = claims.ok_or_else(|| unreachable("its reply names no caller".to_owned()))?;
        return Ok(Verified { claims, lifetime: Verified::USUAL_LIFETIME });
    }
    let code = root.and_then(|root| root.descendants().find(|node| node.has_tag_name("Code")));
    match (reply.status.as_u16(), code.and_then(|code| code.text())) {
        (400..=403, code) if !code.is_some_and(|code| code.starts_with("Throttling")) => {
            Err(AwsFault::Refused { code: redacted(code.unwrap_or(reply.status.as_str())) }.into())
        }
        _ => Err(unreachable(format!("it answered {}", reply.status))),
    }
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

fn unreachable(cause: String) -> CredentialFault {
    CredentialFault::Unreachable { service: SERVICE, cause }
}
