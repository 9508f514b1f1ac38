//! Reading the blob of tracefs texts that a recording carries.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::{Error, FormatError};
use crate::field::{Field, Shape};
use crate::format::EventFormat;
use crate::kernel::{Kernel, parse_strings};

pub(crate) const MAGIC: &str = "\x17\x08Dtracing";
pub(crate) const HEADER_PAGE: &str = "header_page\0";
pub(crate) const HEADER_EVENT: &str = "header_event\0";
/// The system whose formats have a section of their own.
pub(crate) const FTRACE: &str = "ftrace";
/// A kernel numbers its tracepoints in 16 bits.
const MAX_FORMATS: usize = 65_536;

/// The tracepoint formats of one recording.
#[derive(Debug)]
pub struct TracingData {
    formats: BTreeMap<u64, EventFormat>,
    skipped: Vec<FormatError>,
}

impl TracingData {
    /// Parses the TRACING_DATA feature of a file, or what follows a TRACING_DATA record in a pipe. Padding is ignored.
    ///
    /// A format that cannot be parsed is no error: see [`skipped`](Self::skipped).
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::start(bytes)?;
        let systems = reader.systems()?;
        reader.sized(4, "kallsyms")?;
        reader.kernel.strings = parse_strings(&reader.text(4, "printk formats")?);
        if reader.has_command_names {
            reader.sized(8, "saved command names")?;
        }

        let kernel = Arc::new(reader.kernel);
        let mut data = TracingData { formats: BTreeMap::new(), skipped: Vec::new() };
        for (system, text) in systems {
            match EventFormat::parse(&system, &text, &kernel) {
                Ok(format) => drop(data.formats.entry(format.id()).or_insert(format)),
                Err(error) => data.skipped.push(error),
            }
        }
        Ok(data)
    }

    /// The format of the tracepoint whose event has `id` as its `config`.
    pub fn format(&self, id: u64) -> Option<&EventFormat> {
        self.formats.get(&id)
    }

    /// All formats, by rising id.
    pub fn formats(&self) -> impl Iterator<Item = &EventFormat> {
        self.formats.values()
    }

    /// Why each format that could not be parsed was left out.
    pub fn skipped(&self) -> &[FormatError] {
        &self.skipped
    }
}

/// A format's text, after the name of its system.
type SystemFormat<'a> = (Arc<str>, Cow<'a, str>);

struct Reader<'a> {
    rest: &'a [u8],
    kernel: Kernel,
    has_command_names: bool,
}

impl<'a> Reader<'a> {
    /// Reads everything before the formats.
    fn start(bytes: &'a [u8]) -> Result<Self, Error> {
        let kernel = Kernel { big_endian: false, long_size: 8, strings: Default::default() };
        let mut reader = Reader { rest: bytes, kernel, has_command_names: false };
        reader.marker(MAGIC)?;
        reader.has_command_names = match &*reader.name("version")? {
            "0.5" => false,
            "0.6" => true,
            other => return Err(Error::Version(format!("{other:.16}"))),
        };
        reader.kernel.big_endian = match reader.number(1, "byte order")? as u8 {
            order @ (0 | 1) => order == 1,
            other => return Err(Error::ByteOrder(other)),
        };
        let tool_long_size = match reader.number(1, "long size")? as u8 {
            size @ (4 | 8) => size,
            other => return Err(Error::LongSize(other)),
        };
        reader.number(4, "page size")?;
        reader.marker(HEADER_PAGE)?;
        reader.kernel.long_size = kernel_long_size(&reader.text(8, "page header")?).unwrap_or(tool_long_size);
        reader.marker(HEADER_EVENT)?;
        reader.sized(8, "event header")?;
        Ok(reader)
    }

    fn systems(&mut self) -> Result<Vec<SystemFormat<'a>>, Error> {
        let mut formats = Vec::new();
        self.system(FTRACE.into(), &mut formats)?;
        for _ in 0..self.number(4, "event formats")? {
            let system = self.name("event formats")?;
            self.system(system.into(), &mut formats)?;
        }
        Ok(formats)
    }

    fn system(&mut self, system: Arc<str>, formats: &mut Vec<SystemFormat<'a>>) -> Result<(), Error> {
        for _ in 0..self.number(4, "event formats")? {
            if formats.len() == MAX_FORMATS {
                return Err(Error::TooManyFormats(MAX_FORMATS));
            }
            formats.push((Arc::clone(&system), self.text(8, "event formats")?));
        }
        Ok(())
    }

    fn marker(&mut self, marker: &'static str) -> Result<(), Error> {
        let name = marker.trim_start_matches(|c: char| !c.is_ascii_lowercase()).trim_end_matches('\0');
        self.rest = self.rest.strip_prefix(marker.as_bytes()).ok_or(Error::MissingMarker(name))?;
        Ok(())
    }

    fn take(&mut self, size: u64, part: &'static str) -> Result<&'a [u8], Error> {
        usize::try_from(size).ok().and_then(|size| self.rest.split_off(..size)).ok_or(Error::Truncated(part))
    }

    fn number(&mut self, size: u64, part: &'static str) -> Result<u64, Error> {
        self.take(size, part).map(|bytes| self.kernel.number(bytes))
    }

    /// Bytes that follow their count, itself `count_size` bytes long.
    fn sized(&mut self, count_size: u64, part: &'static str) -> Result<&'a [u8], Error> {
        let size = self.number(count_size, part)?;
        self.take(size, part)
    }

    fn text(&mut self, count_size: u64, part: &'static str) -> Result<Cow<'a, str>, Error> {
        self.sized(count_size, part).map(String::from_utf8_lossy)
    }

    /// Text that ends with a NUL.
    fn name(&mut self, part: &'static str) -> Result<Cow<'a, str>, Error> {
        let end = memchr::memchr(0, self.rest).ok_or(Error::Truncated(part))?;
        self.take(end as u64 + 1, part).map(|name| String::from_utf8_lossy(&name[..end]))
    }
}

/// The blob's own long size is the recording tool's. The ring buffer's `commit` field is a `long` of the kernel.
fn kernel_long_size(header_page: &str) -> Option<u8> {
    let mut fields = header_page.lines().filter_map(|line| Field::parse(line.trim().strip_prefix("field:")?, 8));
    match fields.find(|field| field.name() == "commit")?.shape {
        Shape::Scalar(int) if int.size >= 4 => Some(int.size),
        _ => None,
    }
}
