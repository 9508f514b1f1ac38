//! Names and source lines for addresses in programs, libraries and kernels.
