//! `sched` and `lock`.
