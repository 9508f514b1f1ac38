//! The means of repeated runs.

use std::collections::HashMap;

use crate::{Site, Total};

/// The range and mean of some values, and how well the mean is known, by Welford's method. With no values, all are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spread {
    count: f64,
    mean: f64,
    squares: f64,
    least: f64,
    most: f64,
}

impl Spread {
    /// Takes one more value.
    pub fn add(&mut self, value: f64) {
        (self.least, self.most) =
            if self.count == 0.0 { (value, value) } else { (self.least.min(value), self.most.max(value)) };
        let distance = value - self.mean;
        self.count += 1.0;
        self.mean += distance / self.count;
        self.squares += distance * (value - self.mean);
    }

    /// The mean.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The sum.
    pub fn sum(&self) -> f64 {
        self.mean * self.count
    }

    /// The smallest value.
    pub fn least(&self) -> f64 {
        self.least
    }

    /// The largest value.
    pub fn most(&self) -> f64 {
        self.most
    }

    /// The standard error of the mean.
    pub fn error(&self) -> f64 {
        if self.count < 2.0 { 0.0 } else { (self.squares / (self.count - 1.0) / self.count).sqrt() }
    }

    /// The standard error as a share of the mean.
    pub fn relative_error(&self) -> f64 {
        if self.mean == 0.0 { 0.0 } else { self.error() / self.mean }
    }
}

/// The totals of several runs of one setup.
#[derive(Debug, Default)]
pub struct Repeats {
    runs: u64,
    /// Each row with its times summed, and its values in the runs that counted it.
    rows: Vec<(Total, Spread)>,
    index: HashMap<(usize, bool, Site), usize>,
}

impl Repeats {
    /// Takes the totals of one more run.
    pub fn add(&mut self, totals: Vec<Total>) {
        self.runs += 1;
        for total in totals {
            let at = *self.index.entry((total.counter, total.is_sum, total.site)).or_insert(self.rows.len());
            if at == self.rows.len() {
                self.rows.push((Total { enabled: 0, running: 0, ..total.clone() }, Spread::default()));
            }
            let (row, values) = &mut self.rows[at];
            row.enabled = row.enabled.saturating_add(total.enabled);
            row.running = row.running.saturating_add(total.running);
            match total.value {
                Ok(value) => values.add(value),
                // Nothing ran there in this run, so nothing happened; a run without a counter says nothing.
                Err(crate::Absence::Idle) => values.add(0.0),
                Err(_) => {}
            }
            row.value = row.value.or(total.value);
        }
    }

    /// The mean of each row.
    pub fn means(&self) -> Vec<Total> {
        let mean = |(row, values): &(Total, Spread)| Total {
            value: row.value.map(|_| values.mean()),
            enabled: row.enabled / self.runs,
            running: row.running / self.runs,
            spread: (self.runs > 1).then(|| values.relative_error()),
            ..row.clone()
        };
        self.rows.iter().map(mean).collect()
    }
}
