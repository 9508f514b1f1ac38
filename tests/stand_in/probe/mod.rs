//! `probe`, and functions as events.
