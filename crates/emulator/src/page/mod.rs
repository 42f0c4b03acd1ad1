//! The live page: the set-up, and each request with its explanation.

mod feed;
mod trace;

use federant_analysis::{Analysis, report};
use federant_broker::server::{self, Response};
use federant_core::wire::iam::ApiError;
use http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

pub(crate) use feed::Feed;

use crate::call::{self, Call};
use crate::folder::{Folder, PAGE};
use crate::{Error, Services, admin};

/// Even if markup from a claim reached the document, it could neither run nor load anything.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const CSS: &str = "text/css; charset=utf-8";
const HTML: &str = "text/html; charset=utf-8";

/// The token is in the address, not in a cookie, which every other port on this host would get too.
pub(crate) fn address(services: &Services) -> SecretString {
    let token = services.keys.secret.admin_token();
    format!("{}/?token={}", services.ports.plain_url(), token.expose_secret()).into()
}

pub(crate) fn write_shortcut(services: &Services, folder: &Folder) -> Result<(), Error> {
    let address = address(services);
    let address = address.expose_secret();
    folder.write(
        PAGE,
        format!("<!doctype html><meta http-equiv=refresh content='0;url={address}'>\n"),
    )
}

pub(crate) async fn respond(services: &Services, call: &Call) -> Option<Response> {
    let token = call.bearer_token().map(Into::into).or_else(|| call.query("token"));
    let is_admin = token.is_some_and(|token| services.keys.secret.is_admin_token(&token));
    let file = |media_type, text: &str| call::text(StatusCode::OK, media_type, text.to_owned());
    let mut response = match call.path() {
        _ if call.method() != Method::GET || call.query("Action").is_some() => return None,
        "/emulator/page.js" => file("text/javascript; charset=utf-8", include_str!("page.js")),
        "/emulator/page.css" => file(CSS, include_str!("page.css")),
        "/emulator/graph.css" => file(CSS, report::GRAPH_STYLE),
        "/" | "/emulator/setup" | "/emulator/graph" | "/emulator/events" if !is_admin => {
            let message = "Open page.html in the emulator's folder, or $FEDERANT_PAGE.";
            server::api_error(&ApiError::new(401, "UNAUTHENTICATED", message))
        }
        "/" => file(HTML, include_str!("page.html")),
        "/emulator/setup" => {
            let snapshot = services.store.current();
            let setup =
                json!({"overview": admin::overview(&snapshot.state), "text": snapshot.text});
            data(services, setup)
        }
        "/emulator/graph" => {
            server::json(200, &json!({"html": tokio::task::block_in_place(|| graph(services))}))
        }
        "/emulator/events" => {
            data(services, services.feed.after(call.query("after").as_deref()).await)
        }
        _ => return None,
    };
    let headers = response.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Some(response)
}

/// It takes a proof, so a page asks for it only while the graph is open.
fn graph(services: &Services) -> String {
    let snapshot = services.store.current();
    let analysis = Analysis::new(&snapshot.model, chrono::Utc::now());
    report::trust_graph(&analysis, &[], &|text| {
        let mut text = text.into();
        (services.conceal)(&mut text);
        text.as_str().unwrap_or_default().to_owned()
    })
}

fn data(services: &Services, mut json: Value) -> Response {
    (services.conceal)(&mut json);
    server::json(200, &json)
}
