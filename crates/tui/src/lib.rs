//! Interactive views in a terminal.
