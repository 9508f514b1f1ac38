//! Tracepoint formats: parsing them, and reading and printing samples by them.
