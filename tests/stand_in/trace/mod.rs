//! `trace`.
