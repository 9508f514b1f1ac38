//! Opening events, reading rings and inspecting processes on a running Linux kernel.
