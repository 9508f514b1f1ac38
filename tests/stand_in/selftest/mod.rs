//! `test`, `bench`, and perf's own shell tests.
