//! One instance of a resource, as a plan or a state has it.

use std::rc::Rc;

use federant_core::Diagnostic;
use federant_core::source::Span;

use crate::google::{self, Sort};
use crate::json::{Json, Object};
use crate::value::{Shape, Value};

pub(super) struct Instance {
    /// Such as `module.ci["a"].`, and empty at the root.
    pub(super) module: String,
    /// Such as `google_service_account.deployer`, with `data.` before a data source.
    pub(super) name: String,
    pub(super) key: Option<Value>,
    pub(super) kind: String,
    pub(super) sort: Option<Sort>,
    pub(super) header: Span,
    pub(super) whole: Span,
    pub(super) attributes: Value,
}

impl Instance {
    /// `None` for a resource that nothing about access can depend on.
    pub(super) fn start(
        json: Json<'_>,
        resource: &Object<'_>,
        module: &str,
        key: Option<Json<'_>>,
    ) -> Result<Option<Self>, Diagnostic> {
        let (kind, is_data) = (
            resource.text("type").unwrap_or_default(),
            resource.text("mode").is_some_and(|mode| mode == "data"),
        );
        let sort = Sort::of(&kind, is_data);
        if sort.is_none() && !google::has_computed(&kind) {
            return Ok(None);
        }
        let header = resource.get("address").unwrap_or(json).span();
        Ok(Some(Self {
            module: module.to_owned(),
            name: format!(
                "{}{kind}.{}",
                if is_data { "data." } else { "" },
                resource.text("name").unwrap_or_default()
            ),
            key: key.map(Json::value).transpose()?,
            kind: kind.into_owned(),
            sort,
            attributes: Value::null(&header),
            whole: json.span(),
            header,
        }))
    }

    pub(super) fn finish(&mut self, address: &str, values: &Value) {
        let is_deleted = values.field("state").and_then(Value::as_str) == Some("DELETED");
        self.sort = self.sort.take().filter(|_| !is_deleted);
        let pairs = values.entries().into_iter().flatten().map(|entry| (entry.key, entry.value));
        self.attributes =
            Value::resource(Some(Rc::from(address)), Shape::Object, pairs.collect(), &self.header);
    }
}
