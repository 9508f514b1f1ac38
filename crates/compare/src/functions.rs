//! Which functions cost more, or less.

use crate::change::Estimator;
use crate::{Change, Design, Measure, Runs};

/// What compilers add after a dot to the name of a copy or part of a function.
const COPY_KINDS: [&str; 8] = ["llvm", "constprop", "isra", "part", "cold", "lto_priv", "__uniq", "specialized"];

/// Which sides have samples in a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Both.
    Both,
    /// Only the later one.
    New,
    /// Only the first.
    Gone,
}

/// How a function's own cost in a run differs.
#[derive(Clone, Debug)]
pub struct FunctionChange {
    /// The change, whose measure has the function's name.
    pub change: Change,
    /// Which sides have samples in it.
    pub presence: Presence,
}

/// The functions of two sides.
#[derive(Clone, Debug)]
pub struct Functions {
    /// Those that were sampled often enough to compare, from the largest rise to the largest fall.
    pub compared: Vec<FunctionChange>,
    /// How many others there are.
    pub too_rare: usize,
}

impl Functions {
    pub(crate) fn new(before: &Runs, after: &Runs, design: Design, risk: f64) -> Self {
        let new = after.measures().iter().filter(|function| !before.has(function));
        let all = before.measures().iter().chain(new);
        // The choice is blind to which side has the samples, so it favours no finding.
        let is_common = |function: &&Measure| {
            let runs_with_samples = before.values(function).chain(after.values(function)).flatten().count();
            2 * runs_with_samples >= before.count().min(after.count())
        };
        let (common, rare): (Vec<_>, Vec<_>) = all.partition(is_common);
        let mut estimator = Estimator::new(design, risk / common.len().max(1) as f64);
        let compare = |function: &Measure| {
            let costs = |runs: &Runs| runs.values(function).map(|cost| cost.or(Some(0.0))).collect::<Vec<_>>();
            let presence = match (before.has(function), after.has(function)) {
                (false, _) => Presence::New,
                (_, false) => Presence::Gone,
                _ => Presence::Both,
            };
            Some(FunctionChange { change: estimator.change(function, &costs(before), &costs(after))?, presence })
        };
        let mut compared: Vec<_> = common.into_iter().filter_map(compare).collect();
        compared.sort_by(|FunctionChange { change: a, .. }, FunctionChange { change: b, .. }| {
            b.absolute.value.total_cmp(&a.absolute.value).then_with(|| a.measure.name.cmp(&b.measure.name))
        });
        Self { compared, too_rare: rare.len() }
    }
}

/// A symbol without the suffix that a compiler gives its copies of a function, which differs from build to build.
pub fn source_name(symbol: &str) -> &str {
    let is_suffix = |(dot, _): &(usize, &str)| {
        let mut parts = symbol[dot + 1..].split(['.', ']', ' ']).filter(|part| !["", "[clone"].contains(part));
        parts.next().is_some_and(|kind| COPY_KINDS.contains(&kind))
            && parts.all(|part| COPY_KINDS.contains(&part) || part.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    match symbol.match_indices('.').find(is_suffix) {
        Some((dot @ 1.., _)) => symbol[..dot].trim_end_matches(" [clone "),
        _ => symbol,
    }
}

#[cfg(test)]
mod tests {
    use super::source_name;

    #[test]
    fn copies_of_a_function_have_its_name() {
        for symbol in ["parse", "parse.cold", "parse.isra.0", "parse.constprop.3.cold", "parse.llvm.1234567"] {
            assert_eq!(source_name(symbol), "parse");
        }
        assert_eq!(source_name("f(int) [clone .isra.0] [clone .cold]"), "f(int)");
        for symbol in ["main.main", "runtime.partition", "pkg.part.Method", ".cold"] {
            assert_eq!(source_name(symbol), symbol);
        }
    }
}
