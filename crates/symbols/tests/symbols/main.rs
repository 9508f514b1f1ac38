//! Tests on programs that are built for the purpose.

mod accesses;
mod cross;
mod damaged;
mod debug_files;
mod debuginfod;
mod dwarf;
mod fixture;
mod globals;
mod jit;
mod kernel;
mod layouts;
mod names;
mod stock_perf;
