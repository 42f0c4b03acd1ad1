//! Fills in the files of `templates/`.
//!
//! `<%name%>` is a value. The lines from `<%#name%>` to `<%/name%>` are written once for each item
//! of a list, or once for any other value that is set; with `<%^name%>`, only if it is not set.
//! Values are not escaped, since each was checked to be safe in any of the files.

use serde_json::Value;

pub(super) fn fill(template: &str, values: &Value) -> String {
    let mut text = String::new();
    write(&Vec::from_iter(template.lines()), &[values], &mut text);
    text
}

fn write(mut lines: &[&str], scopes: &[&Value], text: &mut String) {
    let value = |name: &str| scopes.iter().rev().find_map(|scope| scope.get(name));
    while let Some((line, rest)) = lines.split_first() {
        lines = rest;
        let tag = line.strip_prefix("<%").and_then(|it| it.strip_suffix("%>")?.split_at_checked(1));
        let Some((sign @ ("#" | "^"), name)) = tag else {
            for part in line.split("<%") {
                let (name, after) = part.split_once("%>").unwrap_or(("", part));
                text.extend([value(name).and_then(Value::as_str).unwrap_or_default(), after]);
            }
            text.push('\n');
            continue;
        };
        let end = format!("<%/{name}%>");
        let mut parts = rest.splitn(2, |line| *line == end);
        let section = parts.next().unwrap_or_default();
        lines = parts.next().unwrap_or_default();
        let items = match value(name) {
            Some(Value::Array(items)) => items.as_slice(),
            None | Some(Value::Null | Value::Bool(false)) => &[],
            Some(other) => std::slice::from_ref(other),
        };
        match sign {
            "^" if items.is_empty() => write(section, scopes, text),
            "^" => {}
            _ => items.iter().for_each(|item| write(section, &[scopes, &[item]].concat(), text)),
        }
    }
}
