//! Test results as the JUnit XML that CI systems read.

use std::fmt::Write;

use federant_core::text::printable;

use super::suite::diagnosis;
use crate::suite::{Report, Status};

pub fn junit(Report { failed, unknown, tests, .. }: &Report) -> String {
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
        let text = escape(&anstream::adapter::strip_str(&diagnosis(test)).to_string());
        let inner = format!(r#"<{element} type="{kind}" message="{message}">{text}</{element}>"#);
        let _ = writeln!(xml, "    {opening}>\n      {inner}\n    </testcase>");
    }
    xml + "  </testsuite>\n</testsuites>"
}

fn escape(text: &str) -> String {
    // XML has no way to write control characters or these two.
    let lines: Vec<_> = text.split('\n').map(printable).collect();
    let text = lines.join("\n").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    maud::html! { (text) }.into_string()
}
