//! The live page: each request with its explanation, and who can get in.

mod feed;
mod row;
mod trace;

use federant_analysis::report::{self, Text};
use federant_broker::server::{self, Response};
use federant_core::wire::iam::ApiError;
use http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, Method, StatusCode};
use maud::{DOCTYPE, Markup, html};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use tokio::task::block_in_place;

use crate::Error;
use crate::call::{self, Call};
use crate::folder::{Folder, PAGE};
use crate::services::Services;
pub(crate) use feed::Feed;

/// Even if markup from a claim reached the document, it could neither run nor load anything.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const CSS: &str = "text/css; charset=utf-8";
const HTML: &str = "text/html; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

const HOW_TO_OPEN: &str =
    "Open page.html in the emulator's folder, or the address in $FEDERANT_PAGE.";

/// The token is in the address, not in a cookie, which every other port on this host would get too.
pub(crate) fn address(services: &Services) -> SecretString {
    let token = services.keys.secret.admin_token();
    format!("{}/?token={}", services.ports.plain_url(), token.expose_secret()).into()
}

pub(crate) fn write_shortcut(services: &Services, folder: &Folder) -> Result<(), Error> {
    let address = address(services);
    let page = html! {
        (DOCTYPE) meta http-equiv="refresh" content={ "0;url=" (address.expose_secret()) };
    };
    folder.write(PAGE, page.into_string())
}

pub(crate) async fn respond(services: &Services, call: &Call) -> Option<Response> {
    let token = call.bearer_token().map(Into::into).or_else(|| call.query("token"));
    let is_admin = token.is_some_and(|token| services.keys.secret.is_admin_token(&token));
    let file = |media_type, text: &str| call::text(StatusCode::OK, media_type, text.to_owned());
    let mut response = match call.path() {
        _ if call.method() != Method::GET || call.query("Action").is_some() => return None,
        "/emulator/report.js" => file(SCRIPT, report::SCRIPT),
        "/emulator/report.css" => file(CSS, report::STYLE),
        "/emulator/page.js" => file(SCRIPT, include_str!("page.js")),
        "/emulator/page.css" => file(CSS, include_str!("page.css")),
        "/" if is_admin => file(HTML, &live_page().0),
        "/" => call::text(StatusCode::UNAUTHORIZED, HTML, locked_page().into_string()),
        "/emulator/setup" | "/emulator/events" if !is_admin => {
            server::api_error(&ApiError::new(401, "UNAUTHENTICATED", HOW_TO_OPEN))
        }
        "/emulator/setup" => {
            server::json(200, &json!({"html": block_in_place(|| setup(services)).into_string()}))
        }
        "/emulator/events" => {
            let news = services.feed.after(call.query("after").as_deref()).await;
            server::json(200, &block_in_place(|| news.show(&(services.redactor)())))
        }
        _ => return None,
    };
    let headers = response.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Some(response)
}

fn document(body: Markup) -> Markup {
    html! { (DOCTYPE) html lang="en" {
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { "Federant emulator" }
            link rel="icon" href="data:,";
            link rel="stylesheet" href="/emulator/report.css";
            link rel="stylesheet" href="/emulator/page.css";
        }
        body { (body) }
    } }
}

fn locked_page() -> Markup {
    document(html! {
        header.top { h1 { "Federant emulator" } }
        p id="advice" { "This page needs the emulator's token in its address. " (HOW_TO_OPEN) }
    })
}

fn live_page() -> Markup {
    document(html! {
        script src="/emulator/report.js" {}
        script type="module" src="/emulator/page.js" {}
        header.top {
            h1 { "Federant emulator" }
            span.badge.plain id="connection" role="status" { "connecting" }
        }
        p id="advice" role="alert" {}
        div.tools {
            (report::search_box("Caller, account, claim…"))
            label { input id="attention" type="checkbox"; " Only refusals and warnings" }
            nav aria-label="Sections" { a href="#requests" { "Requests" } " " a href="#setup" { "Set-up" } }
            p id="found" role="status" {}
        }
        main.live {
            div id="requests" {
                section {
                    h2 { "Requests " small id="counts" {} }
                    p.remark id="dropped" {}
                    div.rows id="events" {}
                    p.remark id="no-events" { "No request yet. Each appears here as it arrives." }
                }
                section id="earlier" hidden {
                    h2 { "Before the restart" }
                    p.remark { "An earlier run decided these, perhaps by another set-up." }
                    div.rows id="earlier-events" {}
                }
            }
            aside id="setup" aria-label="Set-up" {}
        }
    })
}

fn setup(services: &Services) -> Markup {
    let (snapshot, redactor) = (services.store.current(), (services.redactor)());
    html! {
        (report::access(&snapshot.model, chrono::Utc::now(), &redactor))
        section { div.rows { (report::drawing::Entry {
            id: "state",
            title: html! { b { "federant.yaml" } },
            summary: html! { "the whole state" },
            body: html! { pre { (Text::new(&redactor).lines(&snapshot.text)) } },
            ..Default::default()
        }) } }
    }
}
