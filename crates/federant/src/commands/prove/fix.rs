//! `federant check --fix`

use anyhow::Context;
use federant_analysis::environments::{Changes, compare};
use federant_analysis::fix::{Fixer, Fixes};
use federant_analysis::render::{self, DiffReport};
use federant_core::reading::Reading;
use federant_setup::edit::Edited;

use crate::{print, progress};

pub(super) struct Fixing {
    fixes: Fixes,
    /// What the edits do together, and the set-up with them. `None` if there are none.
    effect: Option<(Changes, Reading)>,
    is_saved: bool,
}

impl Fixing {
    pub(super) fn run(
        fixer: Option<&Fixer>,
        reading: &Reading,
        save: bool,
    ) -> anyhow::Result<Self> {
        let fixer = fixer.context("`--fix` edits files, so it cannot read standard input")?;
        progress::now("proving edits");
        let fixes = fixer.all(reading);
        let mut effect = None;
        if !fixes.mended.is_empty() {
            let (old, new) = fixer.read(&Edited::default(), &fixes.edited)?;
            effect = Some((compare(&old, &new, fixer.now), new));
        }
        if save {
            fixes.edited.save()?;
        }
        Ok(Self { fixes, effect, is_saved: save })
    }

    pub(super) fn has_changed_files(&self) -> bool {
        self.is_saved && self.effect.is_some()
    }

    pub(super) fn print(&self) -> std::io::Result<()> {
        if let Some(patch) = render::patch(&self.fixes.edited).strip_suffix('\n')
            && !self.is_saved
        {
            print::data(patch)?;
            print::status("");
        }
        self.print_summary();
        Ok(())
    }

    pub(super) fn print_summary(&self) {
        print::status(format_args!("{}\n", render::fixes(&self.fixes, self.is_saved)));
        if let Some(report) = self.report() {
            print::status(format_args!("{}\n", report.text()));
        }
    }

    pub(super) fn json(&self) -> serde_json::Value {
        let mut json = render::fixes_json(&self.fixes);
        if let Some(fields) = json.as_object_mut() {
            fields.insert("diff".to_owned(), self.report().map(|it| it.json(Vec::new())).into());
        }
        json
    }

    fn report(&self) -> Option<DiffReport<'_>> {
        let (changes, reading) = self.effect.as_ref()?;
        Some(DiffReport { changes, broken_jobs: &[], reading, label: &str::to_owned })
    }
}
