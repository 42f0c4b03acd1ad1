//! Just enough Cloud Storage to end a trial: buckets, their policies, and small objects.
//!
//! IAM decides every call. There are no ACLs, no versions of objects and no signed URLs.

mod buckets;
mod objects;
mod reply;
mod request;
mod uploads;

use federant_broker::server::Response;
use federant_core::wire::iam::ApiError;

use crate::admin::Admin;
use crate::call::Call;
use crate::services::Services;
use reply::{HOST, refusal};
use request::Bucket;

pub(crate) fn respond(services: &Services, call: &Call) -> Option<Response> {
    let admin = Admin { services, call, action: call.method().as_str() };
    let reply = match call.segments()[..] {
        ["storage", "v1", "b"] => buckets::route_all(admin),
        ["storage", "v1", "b", name, ref rest @ ..]
        | ["download", "storage", "v1", "b", name, ref rest @ ..] => {
            Bucket::find(admin, name).and_then(|bucket| route(bucket, rest))
        }
        ["upload", "storage", "v1", "b", name, "o"]
        | ["resumable", "upload", "storage", "v1", "b", name, "o"] => {
            Bucket::find(admin, name).and_then(uploads::route)
        }
        ["storage" | "download", "v1" | "storage", ..] => return None,
        // Go's library reads objects through the XML API.
        [name, ref object @ ..]
            if call.host() == HOST && admin.action == "GET" && !object.concat().is_empty() =>
        {
            let bucket = Bucket::find(admin, name);
            bucket.and_then(|bucket| objects::download(bucket, &object.join("/"))).map(Some)
        }
        _ => return None,
    };
    reply.unwrap_or_else(|error| Some(refusal(admin, &error)))
}

fn route(bucket: Bucket<'_>, path: &[&str]) -> Result<Option<Response>, ApiError> {
    let wants_content = bucket.admin.call.query("alt").is_some_and(|form| form == "media");
    match (path, bucket.admin.action) {
        (["o"], "GET") => objects::list(bucket).map(Some),
        (["o", name @ ..], "GET") if wants_content => {
            objects::download(bucket, &name.join("/")).map(Some)
        }
        (["o", name @ ..], "GET") => objects::get(bucket, &name.join("/")).map(Some),
        (["o", name @ ..], "DELETE") => objects::delete(bucket, &name.join("/")).map(Some),
        _ => buckets::route(bucket, path),
    }
}
