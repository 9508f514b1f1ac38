//! Profiles in other tools' formats.
//!
//! Most are written from an [`Export`], which is one event of a profile. Parquet and perf's JSON have an entry for each
//! sample, and are written as recordings are read.

mod firefox;
mod folded;
mod frames;
mod json;
mod labelled;
mod parquet;
mod perf_json;
mod pprof;
mod speedscope;
mod subject;
mod svg;

pub use firefox::write_firefox;
pub use folded::write_folded;
pub use parquet::{ParquetWriter, Written};
pub use perf_json::write_perf_json;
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
