//! Watchpoints that are moved from one address to the next while a thread runs.
