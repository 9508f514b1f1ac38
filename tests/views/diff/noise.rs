//! Which differences are marked as noise. The false-alarm rate is measured in `crates/compare`.

use tachy_format::Sample;

use super::{pair, rows, sampled};
use crate::support::program::at;
use crate::support::recording::Builder;

fn with_periods(periods: impl IntoIterator<Item = u64>) -> Builder {
    let mut builder = sampled(Builder::new(), &[("parse", 1000)]);
    for period in periods {
        builder.sample_with(&[at("eval"), at("main")], Sample { pid: 10, tid: 10, period, ..Sample::default() });
    }
    builder
}

#[test]
fn a_change_is_noise_if_one_large_sample_makes_it() {
    let old = with_periods([1000; 200]);
    let (even, uneven) = (with_periods([1000; 400]), with_periods([1000; 200].into_iter().chain([200_000])));
    // The second puts the samples on other leaves.
    for args in ["-S eval", "-S eval --fold-recursion"] {
        assert_eq!(rows(&pair(&old, &even), args), ["16.67% +11.90% eval"]);
        assert_eq!(rows(&pair(&old, &uneven), args), ["16.67% +11.90%~ eval"]);
    }
}

#[test]
fn a_change_must_stand_out_among_all_the_rows() {
    let others = [("parse", 1000), ("alloc", 1000), ("copy", 1000), ("lock", 1000)];
    let with = |count| sampled(Builder::new(), &[&others[..], &[("eval", count)]].concat());
    let saved = pair(&with(100), &with(137));
    assert_eq!(rows(&saved, "-S eval"), ["2.44% +0.87% eval"]);
    assert_eq!(rows(&saved, "")[0], "2.44% +0.87%~ eval");
}
