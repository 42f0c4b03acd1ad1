//! Terraform source, or JSON if it starts with a brace: read, judged and checked.

#![no_main]

use federant_analysis::Analysis;
use federant_analysis::who::Detail;
use federant_core::{Model, Time};
use federant_setup::{Input, Options};

thread_local! {
    static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap();
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let name = if text.starts_with('{') { "export.json" } else { "main.tf" };
    let path = FOLDER.with(|folder| folder.path().join(name));
    std::fs::write(&path, text).unwrap();
    if let Ok(setup) =
        federant_setup::read(&[Input { path, ..Input::default() }], &Options::default())
    {
        let model = Model::new(setup);
        let analysis = Analysis::new(&model, Time::UNIX_EPOCH);
        analysis.check();
        analysis.who(Detail::Words, None);
    }
});
