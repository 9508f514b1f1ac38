//! A metric's value.

/// A metric's value at one site.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    /// The place of the total on whose line it is printed.
    pub total: usize,
    /// The metric's name, and on a hybrid CPU its kind of core.
    pub name: String,
    /// The words after the number, as perf has them: `insn per cycle`, `K/sec`, `%  tma_retiring`.
    pub label: String,
    /// The kind of core that it is for, on a hybrid CPU.
    pub core: Option<String>,
    /// The value in that unit. There is none if a count is missing, after a division by zero, or if it is withheld.
    pub number: Option<f64>,
    /// How many decimals perf prints.
    pub decimals: usize,
    /// A percent sign follows the number, as the label has none.
    pub is_percent: bool,
    /// It was asked for, and is not one of the rates that go with any count.
    pub is_chosen: bool,
    /// It is a built-in count for each second, or the CPUs utilized.
    pub is_of_time: bool,
    /// It rests on a multiplexed count.
    pub is_estimate: bool,
    /// That count and another of its events were in different groups, and so saw different parts of the run.
    pub was_counted_apart: bool,
    /// It has passed the threshold at which its vendor suggests a closer look.
    pub is_over_threshold: bool,
    /// It would mean nothing on this CPU.
    pub is_withheld: bool,
    /// Why it is withheld, or only a rough guide, on this CPU.
    pub caveat: Option<String>,
}
