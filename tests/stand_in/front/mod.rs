//! The name `perf`, help, the pager, the config file and the compatibility table.
