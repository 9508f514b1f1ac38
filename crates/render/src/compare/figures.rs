//! Amounts and changes, in as many digits as a reader can use.

use tachy_compare::{Change, Estimate, Unit};

const TIMES: [&str; 4] = ["ns", "µs", "ms", "s"];
const SIZES: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];
const COUNTS: [&str; 5] = ["", "k", "M", "G", "T"];
/// Counts below this are shown whole.
const LONGEST_WHOLE_COUNT: f64 = 1e5;

/// A value in a unit that suits its size, to four digits.
pub fn amount(value: f64, unit: &Unit) -> String {
    let scaled = |step: f64, names: &[&str]| {
        let steps = (1..names.len()).take_while(|power| value.abs() >= step.powi(*power as i32)).count();
        format!("{} {}", digits(value / step.powi(steps as i32)), names[steps])
    };
    match unit {
        _ if value == 0.0 => "0".into(),
        Unit::Nanoseconds => scaled(1000.0, &TIMES),
        Unit::Bytes => scaled(1024.0, &SIZES),
        Unit::Count if value.abs() < LONGEST_WHOLE_COUNT => format!("{}", (value * 10.0).round() / 10.0),
        Unit::Count => scaled(1000.0, &COUNTS),
        Unit::Other(name) => format!("{} {name}", digits(value)),
    }
}

fn digits(value: f64) -> String {
    let decimals = (3.0 - value.abs().log10().floor()).clamp(0.0, 9.0) as usize;
    format!("{value:.decimals$}")
}

/// A fraction as a signed percentage. One that is not zero never looks it.
pub(super) fn percent(fraction: f64) -> String {
    let percent = 100.0 * fraction;
    let decimals = (-percent.abs().log10().floor()).clamp(1.0, 9.0) as usize;
    if fraction == 0.0 { "0%".into() } else { format!("{percent:+.decimals$}%") }
}

/// A fraction that the user typed as a percentage.
pub(super) fn typed_percent(fraction: f64) -> String {
    format!("{}%", (fraction * 1e8).round() / 1e6)
}

/// A change and its interval in the measure's unit.
pub(super) fn absolute(change: &Change) -> [String; 2] {
    let sign = |value: f64| if value > 0.0 { "+" } else { "" };
    spelled(&change.absolute, |value| format!("{}{}", sign(value), amount(value, &change.measure.unit)))
}

/// A change and its interval as percentages, unless a rise from zero leaves none.
pub(super) fn relative(change: &Change) -> [String; 2] {
    let Estimate { value, interval } = change.relative;
    let is_finite = value.is_finite() && interval.is_none_or(|interval| interval.high.is_finite());
    if is_finite { spelled(&change.relative, percent) } else { absolute(change) }
}

fn spelled(estimate: &Estimate, spell: impl Fn(f64) -> String) -> [String; 2] {
    let interval = estimate.interval.map(|interval| format!("{} to {}", spell(interval.low), spell(interval.high)));
    [spell(estimate.value), interval.unwrap_or_default()]
}

/// Such as `+15.0% (+13.2% to +16.9%)`.
pub fn change_with_interval(change: &Change) -> String {
    match relative(change) {
        [value, interval] if interval.is_empty() => value,
        [value, interval] => format!("{value} ({interval})"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_have_four_digits_and_small_changes_stay_visible() {
        let amounts = [(1.5e6, Unit::Nanoseconds), (-3072.0, Unit::Bytes), (61.5, Unit::Count), (2.5e9, Unit::Count)];
        assert_eq!(amounts.map(|(value, unit)| amount(value, &unit)), ["1.500 ms", "-3.000 KiB", "61.5", "2.500 G"]);
        assert_eq!([0.15, -0.00004, 0.0].map(percent), ["+15.0%", "-0.004%", "0%"]);
        assert_eq!([0.07, 0.999].map(typed_percent), ["7%", "99.9%"]);
    }
}
