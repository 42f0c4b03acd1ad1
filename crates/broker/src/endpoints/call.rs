//! One request, and what answers it.

use federant_core::Policy;

use crate::Broker;
use crate::audit::Record;
use crate::caller::Caller;
use crate::denial::Denial;
use crate::server::{Received, Response};

/// A call that may give out a token. Each words its errors in its own way.
pub(super) trait Endpoint {
    /// Whether its tokens work at Google. Such a token leaves only once its record is written.
    const MINTS: bool;

    fn name(&self) -> &'static str;

    async fn decide(&self, call: Call<'_>, record: &mut Record) -> Result<Response, Denial>;

    fn deny(&self, denial: &Denial) -> Response;
}

#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub(super) broker: &'a Broker,
    pub(super) policy: &'a Policy,
    pub(super) request: &'a Received,
    pub(super) caller: Caller,
}
