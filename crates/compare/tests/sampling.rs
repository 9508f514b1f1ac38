//! The test for sampling noise, on simulated recordings whose truth is known.

use fastrand::Rng;
use tachy_compare::sampling::{Part, Sums, chance_of_periods, chance_of_shares, threshold};

const ROWS: usize = 40;
const RISK: f64 = 0.05;

type Period = fn(&mut Rng, usize) -> f64;

/// Row `k` has about `1 / k²` of the samples, so there are large, small and absent rows.
fn record(random: &mut Rng, samples: f64, period: impl Fn(&mut Rng, usize) -> f64) -> Vec<Part> {
    let (mut rows, mut whole, mut time) = ([Sums::default(); ROWS], Sums::default(), 0.0);
    loop {
        time -= (1.0 - random.f64()).ln();
        if time > samples {
            return rows.map(|own| Part { own, whole }).into();
        }
        let row = ((1.0 / (1.0 - random.f64())) as usize - 1) % ROWS;
        let period = period(random, row);
        for sums in [&mut rows[row], &mut whole] {
            (sums.samples, sums.period) = (sums.samples + 1.0, sums.period + period);
            sums.squares += period * period;
        }
    }
}

fn real_rows(before: &[Part], after: &[Part], chance: impl Fn(&Part, &Part) -> f64) -> Vec<usize> {
    let chances: Vec<f64> = before.iter().zip(after).map(|(before, after)| chance(before, after)).collect();
    let limit = threshold(chances.clone(), RISK);
    (0..ROWS).filter(|&row| limit.is_some_and(|limit| chances[row] <= limit)).collect()
}

#[test]
fn false_alarms_stay_under_the_risk() {
    let periods: [(&str, Period); 4] = [
        ("equal", |_, _| 1.0),
        ("by row", |_, row| 1.0 + 9.0 * (row % 3) as f64),
        ("exponential", |random, _| -(1.0 - random.f64()).ln()),
        ("one in fifty is 100 times the rest", |random, _| if random.u8(..50) == 0 { 100.0 } else { 1.0 }),
    ];
    let (mut random, trials) = (Rng::with_seed(1), 300);
    for (name, period) in periods {
        // The second recording has the same rate, or a fifth of it.
        for slower in [1.0, 5.0] {
            let mut alarms = [0; 2];
            for _ in 0..trials {
                let before = record(&mut random, 1500.0, period);
                let after = record(&mut random, 1500.0 / slower, |random, row| slower * period(random, row));
                alarms[0] += usize::from(!real_rows(&before, &after, chance_of_shares).is_empty());
                alarms[1] +=
                    usize::from(!real_rows(&before, &after, |a, b| chance_of_periods(a, b, [1.0; 2])).is_empty());
            }
            println!("{name}, {slower} times slower: {alarms:?} of {trials}");
            assert!(alarms.iter().all(|&alarms| alarms as f64 <= RISK * trials as f64), "{name}: {alarms:?}");
        }
    }
}

#[test]
fn a_row_that_doubles_is_found() {
    let mut random = Rng::with_seed(2);
    let is_found = |_: &usize| {
        let (before, mut after) = (record(&mut random, 2000.0, |_, _| 1.0), record(&mut random, 2000.0, |_, _| 1.0));
        let more = record(&mut random, 2000.0, |_, _| 1.0)[3].own.samples;
        let grown = |sums: Sums| Sums {
            samples: sums.samples + more,
            period: sums.period + more,
            squares: sums.squares + more,
        };
        after[3].own = grown(after[3].own);
        after.iter_mut().for_each(|part| part.whole = grown(part.whole));
        real_rows(&before, &after, chance_of_shares).contains(&3)
    };
    assert!((0..100).filter(is_found).count() >= 95);
}

#[test]
fn small_counts_have_their_exact_chances() {
    let part = |own: f64, whole: f64| {
        let sums = |samples: f64| Sums { samples, period: 10.0 * samples, squares: 100.0 * samples };
        Part { own: sums(own), whole: sums(whole) }
    };
    let is_near = |found: f64, expected: f64| (found / expected - 1.0).abs() < 0.01;
    assert!(is_near(chance_of_periods(&part(0.0, 1e6), &part(6.0, 1e6), [1.0; 2]), 2.0 / 64.0));
    assert!(is_near(chance_of_shares(&part(1e6 - 6.0, 1e6), &part(1e6, 1e6)), 2.0 / 64.0));
    assert!(is_near(chance_of_periods(&part(500_980.0, 1e6), &part(499_020.0, 1e6), [1.0; 2]), 0.05));
    assert!(is_near(chance_of_periods(&part(200.0, 1e6), &part(100.0, 1e6), [1.0, 2.0]), 1.0));
    for (before, after) in
        [(part(0.0, 5.0), part(0.0, 5.0)), (part(5.0, 5.0), part(9.0, 9.0)), (part(0.0, 0.0), part(1.0, 2.0))]
    {
        assert_eq!(chance_of_shares(&before, &after), 1.0);
    }
    assert_eq!(threshold(vec![0.5, 0.02, 0.01], RISK), Some(0.02));
    assert_eq!(threshold(vec![0.5, 0.02, 0.02], RISK), None);
}
