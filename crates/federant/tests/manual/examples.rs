//! Runs the code blocks of every page.

use federant_testkit::{Ran, Sandbox, repository, sandbox};
use pulldown_cmark::{CodeBlockKind, Event, Tag};

use crate::{Page, files_under};

/// The blocks in `language`, each with its page's name.
fn blocks(language: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for page in Page::all() {
        for pair in page.events().array_windows() {
            if let [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))), Event::Text(code)] =
                pair
                && **name == *language
            {
                found.push((page.path.display().to_string(), code.replace("\\\n", "")));
            }
        }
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

#[test]
fn each_transcript_is_what_its_command_prints() {
    for (page, block) in blocks("console") {
        let sandbox = checkout();
        for transcript in format!("\n{block}").split("\n$ ").skip(1) {
            let (command, shown) = transcript.split_once('\n').unwrap_or((transcript, ""));
            let ran = Ran::of(sandbox.program("sh").args(["-c", &format!("exec 2>&1; {command}")]));
            let [actual, shown] =
                [&ran.stdout, shown].map(|text| text.trim_end().lines().collect::<Vec<_>>());
            assert!(is_shown_by(&actual, &shown), "{page}: {command}\n{ran}");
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
