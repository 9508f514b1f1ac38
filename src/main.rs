//! The `tachy` command.

fn main() {}
