//! The manual's links and examples. CONTRIBUTING.md says how to write an example.

mod command_lines;
mod links;
mod pages;
mod running;
