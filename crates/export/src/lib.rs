//! Profiles in other tools' formats.
//!
//! Every format but Parquet is written from an [`Export`], which is one event of a profile. Parquet has a row for each
//! sample, and is written as recordings are read.

mod firefox;
mod folded;
mod frames;
mod json;
mod labelled;
mod parquet;
mod pprof;
mod speedscope;
mod subject;
mod svg;

pub use firefox::write_firefox;
pub use folded::write_folded;
pub use parquet::{ParquetWriter, Written};
pub use pprof::write_pprof;
pub use speedscope::write_speedscope;
pub use subject::{By, Export, WeighBy};
pub use svg::{FlameGraph, write_svg};

/// What a file says that it was made by.
const MAKER: &str = concat!("tachy ", env!("CARGO_PKG_VERSION"));

/// Compresses what is written. Profiles repeat themselves so much that the fastest levels do well.
pub fn gzip<W: std::io::Write>(out: W) -> flate2::write::GzEncoder<W> {
    flate2::write::GzEncoder::new(out, flate2::Compression::new(2))
}
