//! The reader and the writer: against each other, against bytes laid out by hand, and on damage.

mod common;
mod damage;
mod dialects;
mod fixtures;
mod generate;
mod round_trip;
mod simpleperf;
mod tags;
