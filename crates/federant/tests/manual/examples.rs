//! Runs the code blocks of every page.

use federant_testkit::{Ran, Sandbox, repository, sandbox};
use pulldown_cmark::{CodeBlockKind, Event, Tag};

use crate::{Page, files_under};

/// The language and the code of each block of a page, in order.
fn blocks_of(page: &Page) -> Vec<(String, String)> {
    let events = page.events();
    let blocks = events.array_windows().filter_map(|pair| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(code)] => {
            Some((language.to_string(), code.replace("\\\n", "")))
        }
        _ => None,
    });
    blocks.collect()
}

/// The blocks in `language`, each with its page's name.
fn blocks(language: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for page in Page::all() {
        let wanted = blocks_of(&page).into_iter().filter(|(name, _)| name == language);
        found.extend(wanted.map(|(_, code)| (page.path.display().to_string(), code)));
    }
    assert!(!found.is_empty());
    found
}

/// A folder that has the repository's examples.
fn checkout() -> Sandbox {
    let sandbox = sandbox!();
    for file in files_under(&repository("examples")) {
        let name = file.strip_prefix(repository("")).unwrap();
        sandbox.write(name.to_str().unwrap(), std::fs::read(&file).unwrap());
    }
    sandbox
}

/// Whether `actual` is `shown`, in which a line of `...` stands for any lines.
fn is_shown_by(actual: &[&str], shown: &[&str]) -> bool {
    match (shown, actual) {
        ([], _) => actual.is_empty(),
        (["...", rest @ ..], _) => {
            (0..=actual.len()).any(|skipped| is_shown_by(&actual[skipped..], rest))
        }
        ([line, rest @ ..], [first, others @ ..]) => {
            *line == first.trim_end() && is_shown_by(others, rest)
        }
        (_, []) => false,
    }
}

fn assert_transcripts(sandbox: &Sandbox, page: &str, block: &str) {
    for transcript in format!("\n{block}").split("\n$ ").skip(1) {
        let (command, shown) = transcript.split_once('\n').unwrap_or((transcript, ""));
        let ran = Ran::of(sandbox.program("sh").args(["-c", &format!("exec 2>&1; {command}")]));
        let [actual, shown] =
            [&ran.stdout, shown].map(|text| text.trim_end().lines().collect::<Vec<_>>());
        assert!(is_shown_by(&actual, &shown), "{page}: {command}\n{ran}");
    }
}

const TUTORIAL: &str = "docs/tutorial.md";

#[test]
fn each_transcript_is_what_its_command_prints() {
    for (page, block) in blocks("console").iter().filter(|(page, _)| !page.ends_with(TUTORIAL)) {
        assert_transcripts(&checkout(), page, block);
    }
}

/// Its steps build on each other, so they run in order in one new repository.
#[test]
fn the_tutorial_can_be_followed() {
    let sandbox = sandbox!();
    let git =
        "git init --quiet && git config user.name Reader && git config user.email r@example.com";
    Ran::of(sandbox.program("sh").args(["-c", git])).success();
    for (language, code) in blocks_of(&Page::read(repository(TUTORIAL))) {
        match (language.as_str(), code.lines().collect::<Vec<_>>().as_slice()) {
            ("console", _) => assert_transcripts(&sandbox, TUTORIAL, &code),
            ("sh", ["# rehearse.sh", ..]) => drop(sandbox.write("rehearse.sh", &code)),
            ("diff", [file, old, new]) => {
                let file = file.trim_start_matches("--- ");
                let (old, new) = (old.trim_start_matches('-'), new.trim_start_matches('+'));
                sandbox.write(file, sandbox.read(file).replace(old, new));
            }
            _ => {}
        }
    }
}

/// Those that name only examples are run. The rest need a cloud, so only their options are checked.
#[test]
fn each_command_is_one_that_exists() {
    let sandbox = checkout();
    for (page, block) in blocks("sh") {
        for line in block.lines().map(str::trim).filter(|line| line.starts_with("federant ")) {
            let ours =
                [" -- ", " #", " |", " >", " &"].into_iter().filter_map(|end| line.find(end)).min();
            let command = line.split_at(ours.unwrap_or(line.len())).0;
            let is_local = command.contains(" examples/")
                && !command.contains("emulate")
                && !command.contains("serve");
            let command = if is_local { command.to_owned() } else { format!("{command} --help") };
            let mut shell = sandbox.program("sh");
            shell.env(
                "PROVIDER",
                "projects/1/locations/global/workloadIdentityPools/pool/providers/main",
            );
            let ran = Ran::of(
                shell
                    .env("ACCOUNT", "deployer@acme-prod.iam.gserviceaccount.com")
                    .args(["-c", &command]),
            );
            assert!(matches!(ran.code, Some(0 | 1)), "{page}: {command}\n{ran}");
        }
    }
}

#[test]
fn each_set_up_can_be_served() {
    let examples = files_under(&repository("examples"))
        .into_iter()
        .filter(|path| path.ends_with("federant.yaml"));
    let examples =
        examples.map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap()));
    let whole =
        blocks("yaml").into_iter().filter(|(_, block)| block.starts_with("version: 1\nprojects"));
    for (name, setup) in examples.chain(whole) {
        let broker = federant_testkit::Served::start(&mut sandbox!().serve(&setup));
        assert!(broker.output().starts_with("listening"), "{name}:\n{}", broker.output());
    }
}
