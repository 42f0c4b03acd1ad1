//! Whatever a page points to exists.

use federant_testkit::repository;
use pulldown_cmark::{Event, Tag, TagEnd};

use crate::{Page, files_under};

/// As GitHub derives them from the headings.
fn anchors(page: &Page) -> Vec<String> {
    let events = page.events();
    let headings = events.split(|event| matches!(event, Event::Start(Tag::Heading { .. }))).skip(1);
    let anchor = |section: &[Event<'_>]| {
        let heading =
            section.iter().take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
        let text = heading.flat_map(|event| match event {
            Event::Text(text) | Event::Code(text) => text.chars(),
            _ => "".chars(),
        });
        text.filter(|c| c.is_alphanumeric() || " -_".contains(*c))
            .collect::<String>()
            .to_lowercase()
            .replace(' ', "-")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_and_image_leads_somewhere() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for event in page.events() {
            let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) =
                event
            else {
                continue;
            };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let found = target.exists()
                && (anchor.is_empty() || anchors(&Page::read(target)).contains(&anchor.to_owned()));
            if !found && !link.starts_with("https://") {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn every_test_that_the_security_page_names_exists() {
    let files = files_under(&repository("crates/federant/tests"));
    let sources: String =
        files.iter().filter_map(|path| std::fs::read_to_string(path).ok()).collect();
    let page = Page::read(repository("docs/security.md"));
    let is_test_name = |code: &str| {
        code.contains('_') && code.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'))
    };
    let mut names =
        page.text.split('`').skip(1).step_by(2).filter(|code| is_test_name(code)).peekable();
    assert!(names.peek().is_some());
    for name in names {
        assert!(sources.contains(&format!("#[test]\nfn {name}()")), "{name}");
    }
}
