//! `emulate` and `mint`.

mod emulate;
mod folder;
mod mint;
mod terraform;

use federant_emulator::Error;

use crate::print::Mistakes;
pub(crate) use emulate::Emulate;
pub(crate) use mint::Mint;
pub(crate) use terraform::Terraform;

/// Has the emulator's mistakes print with their source lines.
pub(crate) fn with_lines(error: anyhow::Error) -> anyhow::Error {
    match error.downcast() {
        Ok(Error::Mistakes(problems)) => Mistakes(problems).into(),
        Ok(other) => other.into(),
        Err(other) => other,
    }
}
