//! Event names and their encodings.
