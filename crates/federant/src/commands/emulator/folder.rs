//! The emulator's folder, which `emulate` and `mint` share.

use std::path::Path;

use federant_core::source::Source;
use federant_emulator::Emulator;
use federant_setup::{config, text};

use crate::print;

pub(super) const USUAL_DIR: &str = ".federant";

/// Keeps what the state in `dir` marks as sensitive out of all that is printed, its mistakes included.
pub(super) fn conceal_saved_values(dir: &Path) {
    if let Ok(text) = text::read_file(&Emulator::state_file(dir)) {
        let (setup, _) = config::read(&Source::new("the saved state", text));
        print::conceal(&setup);
    }
}
