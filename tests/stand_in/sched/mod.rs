//! `sched` and `lock`.

mod built;
mod latency;
mod locks;
mod refusals;
mod stock_perf;
mod timehist;
