//! `tachy record`, run on the real kernel.

mod attach;
mod contents;
mod control;
mod extras;
mod flags;
mod lifecycle;
mod output;
mod privileges;
mod stock_perf;
mod stress;
mod support;
