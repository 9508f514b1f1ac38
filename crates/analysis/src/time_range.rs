//! The `--time` syntax.

use std::ops::RangeInclusive;

const NANOSECONDS: u64 = 1_000_000_000;

/// Why a `--time` value cannot be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimeRangeError {
    /// It is not written as a range.
    #[error(
        "`{0}` is not a time range; write START,STOP in seconds (either may be empty), 10%/2 for a slice, or 0%-10%"
    )]
    Syntax(String),
    /// It ends before it starts.
    #[error("`{0}` ends before it starts")]
    Backwards(String),
    /// Percentages need the recording's first and last time.
    #[error(
        "the recording does not say when its samples start and end, so percentages cannot be used; give seconds, as START,STOP"
    )]
    NoSampleTimes,
}

/// Reads ranges in seconds (`1.5,2 7,`) or in percent of the recording (`10%/1,10%/3` or `0%-10%,90%-100%`), whose
/// first and last sample are at `sample_times`.
pub fn time_ranges(text: &str, sample_times: Option<(u64, u64)>) -> Result<Vec<RangeInclusive<u64>>, TimeRangeError> {
    let syntax = |part: &str| TimeRangeError::Syntax(part.into());
    let forwards = |part: &str, range: Option<RangeInclusive<u64>>| match range {
        Some(range) if range.is_empty() => Err(TimeRangeError::Backwards(part.into())),
        range => range.ok_or_else(|| syntax(part)),
    };
    if text.trim().is_empty() {
        return Err(syntax(text));
    }
    if !text.contains('%') {
        let joined = text.replace(", ", ",");
        // `1, 2` is one range, but in `1, 2,3` the first is open.
        let text = if text.matches(',').count() == 1 { &joined } else { text };
        return text.split_whitespace().map(|part| forwards(part, in_seconds(part))).collect();
    }
    let (first, last) =
        sample_times.filter(|(first, last)| *last != 0 && first <= last).ok_or(TimeRangeError::NoSampleTimes)?;
    let at = |share: f64| first.saturating_add((share * (last - first) as f64).round() as u64);
    let slice = |part: &str| {
        // The end belongs to the next slice, unless there is none.
        shares(part).map(|(from, to)| at(from)..=if at(to) >= last { last } else { at(to).saturating_sub(1) })
    };
    text.split(',').map(|part| forwards(part, slice(part.trim()))).collect()
}

fn in_seconds(range: &str) -> Option<RangeInclusive<u64>> {
    let (start, stop) = range.split_once(',').unwrap_or((range, ""));
    let or = |text: &str, open| if text.is_empty() { Some(open) } else { nanoseconds(text) };
    Some(or(start, 0)?..=or(stop, u64::MAX)?)
}

/// Exact: a float cannot hold nanoseconds since 1970.
fn nanoseconds(seconds: &str) -> Option<u64> {
    let (whole, fraction) = seconds.split_once('.').unwrap_or((seconds, ""));
    let whole: u64 = if whole.is_empty() { 0 } else { whole.parse().ok()? };
    let fraction: u64 = format!("{fraction:0<9}").parse().ok().filter(|_| fraction.len() <= 9)?;
    whole.checked_mul(NANOSECONDS)?.checked_add(fraction)
}

fn shares(part: &str) -> Option<(f64, f64)> {
    let share = |text: &str| Some(text.trim().strip_suffix('%')?.parse::<f64>().ok()? / 100.0);
    let (from, to) = match (part.split_once('/'), part.split_once('-')) {
        (Some((size, index)), _) => {
            let (size, index) = (share(size)?, f64::from(index.trim().parse::<u32>().ok()?));
            (size * (index - 1.0), size * index)
        }
        (_, Some((from, to))) => (share(from)?, share(to)?),
        _ => (0.0, share(part)?),
    };
    [from, to].iter().all(|share| (0.0..=1.0 + 1e-9).contains(share)).then_some((from, to))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seconds_are_exact_and_either_end_may_be_open() {
        let ranges = time_ranges("1700000000.000000001,1700000001.5 ,2 9,", None);
        let expected =
            [1_700_000_000_000_000_001..=1_700_000_001_500_000_000, 0..=2_000_000_000, 9_000_000_000..=u64::MAX];
        assert_eq!(ranges, Ok(expected.to_vec()));
        assert_eq!(time_ranges("1, 2", None), Ok(vec![1_000_000_000..=2_000_000_000]));
    }

    #[test]
    fn slices_share_no_moment_and_the_last_has_the_end() {
        assert_eq!(
            time_ranges("10%/1,10%/2,90%-100%", Some((1000, 2000))),
            Ok(vec![1000..=1099, 1100..=1199, 1900..=2000])
        );
    }

    #[test]
    fn mistakes_are_named() {
        assert_eq!(time_ranges("2,1", None), Err(TimeRangeError::Backwards("2,1".into())));
        assert_eq!(time_ranges("10%/1", None), Err(TimeRangeError::NoSampleTimes));
        for text in ["", "x,1", "1.0000000001,", "10%/11", "10%/0", "nan%"] {
            assert_eq!(time_ranges(text, Some((1, 2))), Err(TimeRangeError::Syntax(text.into())));
        }
    }
}
