//! Seeded simulations, in which the truth is known.

use fastrand::Rng;
use tachy_compare::{Comparison, Design, Gate, Measure, Presence, Question, Side, Unit, Verdict};

/// A busy machine: its speed wanders, a run's place in its round matters, and some runs are held up badly.
struct Machine {
    random: Rng,
    pace: f64,
}

impl Machine {
    fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), pace: 1.0 }
    }

    fn time(&mut self, cost: f64) -> f64 {
        let jitter = 1.0 - 0.08 * (1.0 - self.random.f64()).ln();
        let stall = if self.random.f64() < 0.1 { 1.0 + 20.0 * self.random.f64() } else { 1.0 };
        cost * jitter * stall
    }

    /// Runs each side once. It has `measures` measures, each of the side's cost.
    fn round(&mut self, sides: &mut [Side], costs: &[f64], measures: usize) {
        let mut order: Vec<_> = (0..sides.len()).collect();
        self.random.shuffle(&mut order);
        for (place, side) in order.into_iter().enumerate() {
            self.pace *= 0.985 + 0.04 * self.random.f64();
            let cost = costs[side] * self.pace * if place == 0 { 1.05 } else { 1.0 };
            sides[side].runs.push((0..measures).map(|index| (measure(index), self.time(cost))));
        }
    }
}

fn measure(index: usize) -> Measure {
    Measure::new(index.to_string(), Unit::Nanoseconds)
}

fn sides(count: usize) -> Vec<Side> {
    vec![Side::new(""); count]
}

fn question(design: Design) -> Question {
    Question::new(measure(0), design)
}

fn is_change(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Higher | Verdict::Lower)
}

fn finds_change(sides: &[Side], design: Design) -> bool {
    let contrasts = Comparison::new(sides, question(design)).contrasts;
    contrasts.iter().flat_map(|contrast| &contrast.measures).any(|change| is_change(change.verdict()))
}

fn count(trials: u64, happens: impl Fn(&mut Machine) -> bool) -> usize {
    (0..trials).filter(|seed| happens(&mut Machine::new(*seed))).count()
}

/// Runs two sides as the command does: until the answer is clear, or for `limit` rounds.
fn until_clear(machine: &mut Machine, cost: f64, question: Question, limit: usize) -> Comparison {
    let mut sides = sides(2);
    for _ in 0..limit {
        machine.round(&mut sides, &[1.0, cost], 1);
        if question.is_clear(&question.deciding_changes(&sides)[0]) {
            break;
        }
    }
    Comparison::new(&sides, question)
}

#[test]
fn looking_after_every_round_keeps_false_alarms_rare() {
    let alarms = |design| {
        count(200, |machine| {
            let mut sides = sides(2);
            (0..100).any(|_| {
                machine.round(&mut sides, &[1.0, 1.0], 2);
                finds_change(&sides, design)
            })
        })
    };
    assert!(alarms(Design::Sequential) <= 10, "{}", alarms(Design::Sequential));
    assert!(alarms(Design::Paired) > 20, "the simulation should catch a method that is made for one look");
}

#[test]
fn many_measures_and_sides_share_one_risk() {
    let alarms = count(200, |machine| {
        let mut sides = sides(5);
        (0..40).for_each(|_| machine.round(&mut sides, &[1.0; 5], 8));
        finds_change(&sides, Design::Paired)
    });
    assert!(alarms <= 12, "{alarms}");
}

#[test]
fn a_slowdown_is_found_and_its_interval_covers_it_despite_the_stopping() {
    let trials = (0..100).map(|seed| until_clear(&mut Machine::new(seed), 1.15, question(Design::Sequential), 100));
    let changes: Vec<_> = trials.map(|comparison| comparison.contrasts[0].measures[0].clone()).collect();
    let found = changes.iter().filter(|change| change.verdict() == Verdict::Higher).count();
    let intervals = changes.iter().map(|change| change.relative.interval.unwrap());
    let covered = intervals.filter(|interval| (interval.low..=interval.high).contains(&0.15)).count();
    assert!(found >= 98 && covered >= 95, "found {found}, covered {covered}");
}

#[test]
fn the_gate_fails_only_what_is_over_its_limit() {
    let failures = |cost| {
        let question = Question { fail_above: Some(0.05), ..question(Design::Sequential) };
        count(100, |machine| until_clear(machine, cost, question.clone(), 120).gate() == Some(Gate::Above))
    };
    let failures = [0.8, 1.0, 1.049, 1.2].map(failures);
    assert!(matches!(failures, [0, 0, 0..=3, 97..=100]), "{failures:?}");
}

fn separately(machine: &mut Machine, runs: [usize; 2], cost: f64) -> Vec<Side> {
    let mut sides = sides(2);
    for ((side, runs), cost) in sides.iter_mut().zip(runs).zip([1.0, cost]) {
        (0..runs).for_each(|_| side.runs.push([(measure(0), machine.time(cost))]));
    }
    sides
}

#[test]
fn separate_runs_have_intervals_that_cover() {
    for runs in [[5, 5], [8, 20], [55, 55]] {
        let covered = count(200, |machine| {
            let comparison = Comparison::new(&separately(machine, runs, 1.3), question(Design::Separate));
            let interval = comparison.contrasts[0].measures[0].relative.interval.unwrap();
            (interval.low..=interval.high).contains(&0.3)
        });
        assert!(covered >= 190, "{runs:?}: {covered}");
    }
    assert!(count(100, |machine| finds_change(&separately(machine, [20, 20], 1.3), Design::Separate)) >= 90);
}

#[test]
fn one_run_a_side_establishes_nothing_however_large_the_difference() {
    let question = Question { fail_above: Some(0.05), ..question(Design::Separate) };
    let comparison = Comparison::new(&separately(&mut Machine::new(0), [1, 1], 1000.0), question);
    let change = &comparison.contrasts[0].measures[0];
    assert_eq!((change.verdict(), change.runs_needed), (Verdict::TooFewRuns, 5));
    assert_eq!(comparison.gate(), Some(Gate::TooFewRuns));
}

#[test]
fn zero_and_constant_counts_need_no_noise() {
    for design in [Design::Sequential, Design::Paired, Design::Separate] {
        for (counts, verdict, relative) in [
            ([0.0, 0.0], Verdict::NoDifferenceFound, 0.0),
            ([7.0, 7.0], Verdict::NoDifferenceFound, 0.0),
            ([100.0, 101.0], Verdict::Higher, 0.01),
            ([0.0, 3.0], Verdict::Higher, f64::INFINITY),
            ([3.0, 0.0], Verdict::Lower, -1.0),
        ] {
            let mut sides = sides(2);
            for (side, count) in sides.iter_mut().zip(counts) {
                (0..12).for_each(|_| side.runs.push([(measure(0), count)]));
            }
            let change = &question(design).deciding_changes(&sides)[0];
            assert_eq!((change.verdict(), change.relative.value), (verdict, relative));
            assert!(question(design).is_clear(change), "{change:?}");
        }
    }
}

#[test]
fn a_round_that_lacks_a_count_is_left_out_rather_than_read_as_zero() {
    let mut sides = sides(2);
    for round in 0..40 {
        sides[0].runs.push([(measure(0), f64::from(round))]);
        sides[1].runs.push((round % 3 == 0).then(|| (measure(0), f64::from(round))));
    }
    let interval = question(Design::Sequential).deciding_changes(&sides)[0].absolute.interval.unwrap();
    assert_eq!((interval.low, interval.high), (0.0, 0.0));
}

/// The established changes among functions with these costs on each side.
fn changed_functions(machine: &mut Machine, costs: &[[f64; 2]]) -> Vec<(String, Verdict, Presence)> {
    let mut sides = sides(2);
    for _ in 0..50 {
        for (index, side) in sides.iter_mut().enumerate() {
            let samples = costs.iter().map(|costs| machine.time(costs[index]).floor()).enumerate();
            side.functions.push(samples.filter(|(_, count)| *count > 0.0).map(|(name, count)| (measure(name), count)));
        }
    }
    let comparison = Comparison::new(&sides, Question { functions: true, ..question(Design::Sequential) });
    let functions = comparison.contrasts[0].functions.iter().flat_map(|functions| &functions.compared);
    let changed = functions.filter(|function| is_change(function.change.verdict()));
    changed.map(|found| (found.change.measure.name.clone(), found.change.verdict(), found.presence)).collect()
}

#[test]
fn functions_are_judged_by_their_own_cost_and_share_one_risk() {
    let mut costs: Vec<[f64; 2]> = (1..=60).map(|rank| [300.0 / f64::from(rank); 2]).collect();
    let alarms = count(60, |machine| !changed_functions(machine, &costs).is_empty());
    assert!(alarms <= 2, "{alarms}");

    // Every other function's share falls, and none of them has changed.
    (costs[3], costs[4], costs[5]) = ([75.0, 400.0], [0.0, 60.0], [50.0, 0.0]);
    let expected = [
        ("3".into(), Verdict::Higher, Presence::Both),
        ("4".into(), Verdict::Higher, Presence::New),
        ("5".into(), Verdict::Lower, Presence::Gone),
    ];
    assert_eq!(changed_functions(&mut Machine::new(1), &costs), expected);
}
