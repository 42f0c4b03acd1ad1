//! The kinds of source.

use std::path::PathBuf;

use federant_outbound::Method;
use federant_outbound::header::{CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue};
use indexmap::IndexMap;

use super::{aws, certificate, executable, program};
use crate::Error;
use crate::call::Address;
use crate::config::Format;

pub struct Source {
    /// For people, such as "the variable CIRCLE_OIDC_TOKEN_V2".
    pub(super) name: String,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    Variable(String),
    File(PathBuf, Format),
    Url(Box<Endpoint>),
    /// A program that prints the bare token.
    Program(program::Program),
    Executable(executable::Executable),
    CircleCi(String),
    Aws(Box<aws::Signer>),
    Certificate(certificate::Files),
    TerraformRun,
}

pub(super) struct Endpoint {
    pub(super) method: Method,
    pub(super) address: Address,
    pub(super) headers: IndexMap<String, String>,
    pub(super) format: Format,
}

impl Endpoint {
    /// An endpoint that takes one header, and answers with the token in a JSON `field`.
    pub(super) fn json(address: Address, (name, value): (&str, String), field: &str) -> Self {
        let headers = IndexMap::from([(name.to_owned(), value)]);
        Self { method: Method::GET, address, headers, format: Format::json_field(field) }
    }

    pub(super) async fn fetch(&self) -> Result<String, Error> {
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let invalid = || Error::Invalid(format!("the header `{name}` is not valid in HTTP"));
            headers.extend([header.ok_or_else(invalid)?]);
        }
        if self.method == Method::POST {
            // Microsoft's servers answer 411 without it.
            headers.insert(CONTENT_LENGTH, 0.into());
        }
        self.address.fetch(self.method.clone(), |request| request.headers(headers)).await
    }
}
