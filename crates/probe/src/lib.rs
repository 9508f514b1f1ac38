//! Probes on functions, source lines and markers.
