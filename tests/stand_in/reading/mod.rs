//! Callers of `script` and `report`.
