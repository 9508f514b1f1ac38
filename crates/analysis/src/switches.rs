//! Choosing samples by the events that came before them.

/// Events that start and stop the stretches in which samples count, by their indices in the recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Switches {
    on: Option<usize>,
    off: Option<usize>,
    shows_own: bool,
    is_off: bool,
}

impl Switches {
    /// Samples count from each `on`, or else from the start, to the next `off`. With `shows_own`, so do those two.
    pub fn new(on: Option<usize>, off: Option<usize>, shows_own: bool) -> Self {
        Self { on, off, shows_own, is_off: on.is_some() }
    }

    /// Whether every sample counts.
    pub fn allows_all(&self) -> bool {
        self.on.is_none() && self.off.is_none()
    }

    /// Takes the next sample in time, and says whether it counts.
    #[inline]
    pub fn admits(&mut self, event: usize) -> bool {
        let flips = Some(event) == if self.is_off { self.on } else { self.off };
        self.is_off ^= flips;
        if flips { self.shows_own } else { !self.is_off }
    }
}
