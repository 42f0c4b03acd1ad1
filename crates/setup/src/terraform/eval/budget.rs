//! Limits that make a runaway configuration fail quickly, at the place where it runs away.

use federant_core::source::Span;

use crate::terraform::fault::{Fault, Outcome};
use crate::value::Value;

/// Terraform itself becomes unusable at a tenth of this.
const MAX_INSTANCES: usize = 200_000;
const MAX_TEXT_BYTES: usize = 16 << 20;
const MAX_VALUE_BYTES: usize = 256 << 20;
const MAX_VALUE_DEPTH: usize = 256;
/// Counts expressions within expressions, through references too.
const MAX_DEPTH: usize = 2_000;

/// A step is about the work of one simple expression. Larger configurations get more.
const BASE_STEPS: usize = 3_000_000;
const STEPS_PER_SOURCE_BYTE: usize = 2;
const STEPS_PER_INSTANCE: usize = 100;
const BYTES_PER_STEP: usize = 64;

pub(in crate::terraform) struct Budget {
    steps: usize,
    instances: usize,
    depth: usize,
}

impl Budget {
    pub(super) fn new(source_bytes: usize) -> Self {
        Self { steps: BASE_STEPS + source_bytes * STEPS_PER_SOURCE_BYTE, instances: 0, depth: 0 }
    }

    /// For evaluating the same configuration once more, with the steps that are left.
    pub(super) fn again(self) -> Self {
        Self { instances: 0, ..self }
    }

    pub(in crate::terraform) fn spend(&mut self, steps: usize, span: &Span) -> Outcome<()> {
        self.steps = self.steps.checked_sub(steps).ok_or_else(|| {
            Fault::fatal(span, "this takes too much work to evaluate; is a loop running away?")
        })?;
        Ok(())
    }

    /// Allows for a file that the configuration reads.
    pub(in crate::terraform) fn grant(&mut self, source_bytes: usize) {
        self.steps += source_bytes * STEPS_PER_SOURCE_BYTE;
    }

    /// Pays for going through all of `value`.
    pub(in crate::terraform) fn spend_on(&mut self, value: &Value, span: &Span) -> Outcome<()> {
        self.spend(value.size().weight / BYTES_PER_STEP, span)
    }

    pub(super) fn instances(&mut self, count: usize, span: &Span) -> Outcome<()> {
        self.instances = self.instances.saturating_add(count);
        if self.instances > MAX_INSTANCES {
            let message =
                format!("`count` and `for_each` make more than {MAX_INSTANCES} instances in all");
            return Err(Fault::fatal(span, message));
        }
        self.steps += count * STEPS_PER_INSTANCE;
        Ok(())
    }

    pub(super) fn enter(&mut self, span: &Span) -> Outcome<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let message = format!("values depend on each other more than {MAX_DEPTH} levels deep");
            return Err(Fault::fatal(span, message));
        }
        self.spend(1, span)
    }

    pub(super) fn leave(&mut self) {
        self.depth -= 1;
    }

    pub(super) fn check(value: &Value, span: &Span) -> Outcome<()> {
        let size = value.size();
        if size.depth > MAX_VALUE_DEPTH {
            let message = format!("this value nests more than {MAX_VALUE_DEPTH} levels deep");
            Err(Fault::fatal(span, message))
        } else if size.weight > MAX_VALUE_BYTES {
            Err(Fault::fatal(span, "this value is larger than 256 MiB"))
        } else {
            Ok(())
        }
    }

    /// Pays for a string that is about to be built.
    pub(in crate::terraform) fn text(&mut self, bytes: usize, span: &Span) -> Outcome<()> {
        if bytes > MAX_TEXT_BYTES {
            return Err(Fault::fatal(span, "this string is longer than 16 MiB"));
        }
        self.spend(bytes / BYTES_PER_STEP, span)
    }

    /// Joins `pieces` once they are paid for.
    pub(in crate::terraform) fn joined(&mut self, pieces: Vec<Value>, span: &Span) -> Outcome {
        self.text(pieces.iter().map(|piece| piece.size().weight).sum(), span)?;
        Ok(Value::joined(pieces, span))
    }
}
