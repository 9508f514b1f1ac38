//! `mem report` and `c2c report`.

#[path = "../support"]
mod support {
    pub mod recording;
}

mod answers;
mod built;
mod estimated;
mod overview;
mod sharing;
mod stock_perf;
mod tables;
