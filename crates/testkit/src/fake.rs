//! A server on loopback that answers through a closure, remembers its calls, and fails on demand.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use federant_broker::server::{self, Handler, Peer, Received, Request, Response, Server, Tls};
use http::HeaderMap;
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::pki;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Call {
    /// Empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn bearer_token(&self) -> &str {
        self.header("authorization").strip_prefix("Bearer ").unwrap_or_default()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Answer {
    pub fn text(status: u16, body: impl Into<String>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::text(status, body.to_string()).with_header("content-type", "application/json")
    }

    #[must_use]
    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }
}

/// What a service does in place of its job.
#[derive(Clone, Debug)]
pub enum Fault {
    Answer(Answer),
    Delay(Duration),
}

impl Fault {
    pub const HANG: Self = Self::Delay(Duration::from_secs(3600));

    pub fn status(status: u16) -> Self {
        Self::Answer(Answer::text(status, ""))
    }
}

#[derive(Clone)]
pub struct Fake {
    pub url: String,
    service: Arc<Service>,
}

struct Service {
    answer: Box<dyn Fn(&Call) -> Answer + Send + Sync>,
    calls: Mutex<Vec<Call>>,
    next_faults: Mutex<VecDeque<Fault>>,
    lasting_fault: Mutex<Option<Fault>>,
}

impl Fake {
    pub fn http(answer: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Self {
        Self::start(None, None, Box::new(answer))
    }

    /// Its certificate comes from [`pki`].
    pub fn https(answer: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Self {
        let (chain, key) = pki::server_certificate();
        Self::start(Some(Tls::new(&chain, &key.into()).unwrap()), None, Box::new(answer))
    }

    /// A proxy that answers for Google's hosts itself, and lets nothing out.
    pub fn google_proxy(answer: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Self {
        let (chain, key) = pki::certificate_for(&["*.googleapis.com", "*.storage.googleapis.com"]);
        Self::start(None, Some(Tls::new(&chain, &key.into()).unwrap()), Box::new(answer))
    }

    fn start(
        tls: Option<Tls>,
        tunnels: Option<Tls>,
        answer: Box<dyn Fn(&Call) -> Answer + Send + Sync>,
    ) -> Self {
        let service = Arc::new(Service {
            answer,
            calls: Mutex::default(),
            next_faults: Mutex::default(),
            lasting_fault: Mutex::default(),
        });
        let server = RUNTIME.block_on(Server::bind(([127, 0, 0, 1], 0).into(), tls)).unwrap();
        let url = server.url().unwrap();
        RUNTIME.spawn(server.run(
            Arc::new(Listener { service: Arc::clone(&service), tunnels }),
            std::future::pending(),
        ));
        Self { url, service }
    }

    /// `127.0.0.1:PORT`
    pub fn host(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub fn calls(&self) -> Vec<Call> {
        self.service.calls.lock().unwrap().clone()
    }

    pub fn forget_calls(&self) {
        self.service.calls.lock().unwrap().clear();
    }

    pub fn fail_once(&self, fault: Fault) {
        self.service.next_faults.lock().unwrap().push_back(fault);
    }

    /// Fails every call, or with `None` recovers.
    pub fn keep_failing(&self, fault: impl Into<Option<Fault>>) {
        *self.service.lasting_fault.lock().unwrap() = fault.into();
    }
}

/// Takes a request to the service, through a tunnel if it asks for one.
struct Listener {
    service: Arc<Service>,
    tunnels: Option<Tls>,
}

impl Handler for Listener {
    async fn respond(&self, request: Request, peer: &Peer) -> Response {
        match &self.tunnels {
            Some(tls) if request.method() == "CONNECT" => {
                server::serve_tunnel(request, tls.clone(), Arc::clone(&self.service), peer);
                Response::default()
            }
            _ => self.service.respond(request, peer).await,
        }
    }
}

impl Handler for Service {
    async fn respond(&self, request: Request, _: &Peer) -> Response {
        let request = Received::read(request).await;
        let call = Call {
            body: String::from_utf8_lossy(request.body().unwrap()).into_owned(),
            method: request.head.method.to_string(),
            path: request.head.uri.path().to_owned(),
            query: request.head.uri.query().unwrap_or_default().to_owned(),
            headers: request.head.headers,
        };
        self.calls.lock().unwrap().push(call.clone());
        let next = self.next_faults.lock().unwrap().pop_front();
        let answer = match next.or_else(|| self.lasting_fault.lock().unwrap().clone()) {
            Some(Fault::Answer(answer)) => answer,
            Some(Fault::Delay(delay)) => {
                tokio::time::sleep(delay).await;
                (self.answer)(&call)
            }
            None => (self.answer)(&call),
        };
        let response = http::Response::builder().status(answer.status);
        let response = answer
            .headers
            .iter()
            .fold(response, |response, (name, value)| response.header(*name, value));
        response.body(answer.body.into()).unwrap()
    }
}
