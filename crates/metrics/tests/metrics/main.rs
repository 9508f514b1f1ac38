//! Metrics, on machines that are made up.

mod imported;
mod language;
mod linux_tables;
mod machine;
mod planning;
mod rates;
