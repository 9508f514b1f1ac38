//! The variables, types and fields that code touches.
