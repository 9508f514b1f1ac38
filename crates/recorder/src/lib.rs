//! Recording samples from the kernel's rings into perf.data.
