//! Test results as the JUnit XML that CI systems read.

use std::fmt::Write;

use super::{Report, Status};
use crate::print;

pub(super) fn document(Report { failed, unknown, tests, .. }: &Report) -> String {
    let counts = format!(r#"tests="{}" failures="{failed}" errors="{unknown}""#, tests.len());
    let suite = escape(tests.first().map_or("", |test| &test.file));
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"federant\" {counts}>\n  \
         <testsuite name=\"{suite}\" {counts} skipped=\"0\">\n"
    );
    for test in tests {
        let (name, line) = (escape(&test.name), test.line);
        let opening =
            format!(r#"<testcase name="{name}" classname="{suite}" file="{suite}" line="{line}""#);
        // An unknown answer is an error, not a skip: CI would show a skip as green.
        let (element, kind) = match test.status {
            Status::Passed => {
                let _ = writeln!(xml, "    {opening}/>");
                continue;
            }
            Status::Failed => ("failure", "verdict"),
            Status::Unknown => ("error", "unknown"),
        };
        let message = escape(&test.message);
        let text = escape(&anstream::adapter::strip_str(&test.diagnosis()).to_string());
        let inner = format!(r#"<{element} type="{kind}" message="{message}">{text}</{element}>"#);
        let _ = writeln!(xml, "    {opening}>\n      {inner}\n    </testcase>");
    }
    xml + "  </testsuite>\n</testsuites>"
}

/// Sensitive values are hidden first, since escaping would disguise them.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in print::concealed(text).chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '"' => escaped.push_str("&quot;"),
            '\n' => escaped.push(c),
            // XML has no way to write most of these.
            _ if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => {
                escaped.extend(c.escape_default())
            }
            _ => escaped.push(c),
        }
    }
    escaped
}
