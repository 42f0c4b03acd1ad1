//! CSV as `csvdecode` reads it: RFC 4180, with a header line and without blank lines.

use std::collections::HashSet;

use super::call::{Answer, Call};
use crate::terraform::eval::Budget;
use crate::value::{Attribute, Type, Value};

pub(super) fn decode(budget: &mut Budget, call: Call<'_>) -> Answer {
    let text = call.text(0)?.replace("\r\n", "\n");
    budget.spend(text.matches([',', '\n']).count(), call.span)?;
    let records = records(text.strip_suffix('\r').unwrap_or(&text));
    let records = records.ok_or_else(|| call.invalid("finds a quote out of place"))?;
    let (header, rows) =
        records.split_first().ok_or_else(|| call.invalid("needs a header line"))?;
    if HashSet::<_>::from_iter(header).len() < header.len() {
        return Err(call.invalid("finds two columns of the same name"));
    }
    if rows.iter().any(|row| row.len() != header.len()) {
        return Err(call.invalid("needs as many fields in each line as in the header"));
    }
    let objects = rows.iter().map(|row| {
        let fields = row.iter().map(|field| call.string(field.as_str()));
        Value::object(header.iter().map(String::as_str).zip(fields), call.span)
    });
    let column =
        |name: &String| Attribute { name: name.as_str().into(), of: Type::String, default: None };
    let mut columns: Vec<_> = header.iter().map(column).collect();
    columns.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(call.list(objects).with_elements_of(Type::Object(columns.into())))
}

fn records(mut text: &str) -> Option<Vec<Vec<String>>> {
    let mut records = Vec::new();
    loop {
        text = text.trim_start_matches('\n');
        if text.is_empty() {
            return Some(records);
        }
        let mut record = vec![field(&mut text)?];
        while let Some(rest) = text.strip_prefix(',') {
            text = rest;
            record.push(field(&mut text)?);
        }
        if !text.is_empty() {
            text = text.strip_prefix('\n')?;
        }
        records.push(record);
    }
}

/// Takes one field from the start of `text`. Between quotes, `""` stands for a quote.
fn field(text: &mut &str) -> Option<String> {
    if !text.starts_with('"') {
        let (field, rest) = text.split_at(text.find([',', '\n', '"']).unwrap_or(text.len()));
        *text = rest;
        return Some(field.to_owned());
    }
    let mut parts = Vec::new();
    while let Some(inside) = text.strip_prefix('"') {
        let (part, rest) = inside.split_once('"')?;
        parts.push(part);
        *text = rest;
    }
    Some(parts.join("\""))
}
