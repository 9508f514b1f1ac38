//! How many frames have names.

use std::collections::BTreeMap;

/// Why a frame has no name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unnamed {
    /// This file has no symbol there.
    Stripped(String),
    /// This file could not be read.
    Missing(String),
    /// It is generated code, and this would name it.
    Generated(&'static str),
    /// The kernel's symbols could not be read.
    Kernel,
    /// Nothing is known to be mapped there.
    Unmapped,
}

/// Counts of frames, once for each sample that has them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    /// The sampled addresses and their callers.
    pub frames: u64,
    /// The sampled addresses.
    pub leaves: u64,
    /// A Python interpreter ran, and nothing names its Python functions.
    pub has_bare_python: bool,
    /// Frames, and of those the sampled addresses.
    unnamed: BTreeMap<Unnamed, (u64, u64)>,
}

impl Names {
    /// The function that runs Python code.
    pub const PYTHON_LOOP: &str = "_PyEval_EvalFrameDefault";

    /// Says that some of the frames, of which `leaves` are sampled addresses, have no name.
    pub fn add_unnamed(&mut self, why: Unnamed, frames: u64, leaves: u64) {
        let counts = self.unnamed.entry(why).or_default();
        *counts = (counts.0 + frames, counts.1 + leaves);
    }

    /// How many frames have names.
    pub fn named(&self) -> u64 {
        self.frames.saturating_sub(self.unnamed.values().map(|(frames, _)| frames).sum())
    }

    /// Each cause, and the sampled addresses that it leaves without a name.
    pub fn unnamed_leaves(&self) -> impl Iterator<Item = (&Unnamed, u64)> {
        self.unnamed.iter().map(|(why, (_, leaves))| (why, *leaves))
    }

    /// Each cause, with the larger of its shares of the frames and of the sampled addresses, and whether that is the
    /// latter. The largest comes first.
    pub(crate) fn causes(&self) -> Vec<(&Unnamed, f64, bool)> {
        let mut causes = Vec::new();
        for (why, &(frames, leaves)) in &self.unnamed {
            // A stripped C library is at the root of every stack, and stray callers are the fault of the stack.
            let is_only_noise = match why {
                Unnamed::Stripped(file) => ["/libc.so", "/libc-", "/ld-"].iter().any(|name| file.contains(name)),
                other => *other == Unnamed::Unmapped,
            };
            let of_frames = if is_only_noise { 0.0 } else { frames as f64 / self.frames.max(1) as f64 };
            let of_leaves = leaves as f64 / self.leaves.max(1) as f64;
            causes.push((why, of_frames.max(of_leaves), of_leaves >= of_frames));
        }
        causes.sort_by(|a, b| b.1.total_cmp(&a.1));
        causes
    }
}
