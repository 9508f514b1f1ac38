//! Builds formats, payloads and blobs for any machine, without the crate's own writer.
#![allow(dead_code)] // Each test program uses a part.

use tachy_tracepoint::{EventFormat, PrintProblem, TracingData};

pub const ID: u64 = 7;
/// An address whose string is in every blob.
pub const GREETING: u64 = 0xc0de_0040;
/// The start of the only kernel function, which is 256 bytes long.
pub const FUNCTION: u64 = 0xc0ff_ee00;

#[derive(Debug, Clone, Copy)]
pub struct Machine {
    pub big_endian: bool,
    pub long_size: usize,
}

pub const LITTLE_64: Machine = Machine { big_endian: false, long_size: 8 };
pub const LITTLE_32: Machine = Machine { big_endian: false, long_size: 4 };
pub const BIG_64: Machine = Machine { big_endian: true, long_size: 8 };
pub const BIG_32: Machine = Machine { big_endian: true, long_size: 4 };
pub const MACHINES: [Machine; 4] = [LITTLE_64, LITTLE_32, BIG_64, BIG_32];

impl Machine {
    pub fn bytes(self, value: u64, size: usize) -> Vec<u8> {
        if self.big_endian { value.to_be_bytes()[8 - size..].to_vec() } else { value.to_le_bytes()[..size].to_vec() }
    }

    /// A blob written by a 32-bit tool, with these formats in the system `shop`.
    pub fn blob(self, version: &str, formats: &[&str]) -> Vec<u8> {
        let sized = |size, text: &str| [&self.bytes(text.len() as u64, size), text.as_bytes()].concat();
        let header_page = format!("\tfield: local_t commit;\toffset:8;\tsize:{};\tsigned:1;\n", self.long_size);
        let parts: [&[u8]; 15] = [
            b"\x17\x08Dtracing",
            version.as_bytes(),
            &[0, self.big_endian.into(), 4],
            &self.bytes(4096, 4),
            b"header_page\0",
            &sized(8, &header_page),
            b"header_event\0",
            &sized(8, "# unused\n"),
            &[self.bytes(0, 4), self.bytes(1, 4)].concat(),
            b"shop\0",
            &self.bytes(formats.len() as u64, 4),
            &formats.iter().flat_map(|format| sized(8, format)).collect::<Vec<_>>(),
            &sized(4, "c0000000 T start\n"),
            &sized(4, &format!("{GREETING:#x} : \"say \\\"hi\\\": now\\n\"\n")),
            &if version == "0.5" { Vec::new() } else { sized(8, "1 init\n") },
        ];
        parts.concat()
    }
}

pub fn kernel_symbol(address: u64) -> Option<(String, u64)> {
    Some(("brew".to_owned(), address.checked_sub(FUNCTION).filter(|offset| *offset < 256)?))
}

/// A tracepoint's fields together with one payload.
#[derive(Debug, Clone)]
pub struct Event {
    machine: Machine,
    lines: String,
    fixed: Vec<u8>,
    /// The offset of a field's locating word, the offset that it counts from, and the contents.
    dynamic: Vec<(usize, usize, Vec<u8>)>,
}

impl Event {
    pub fn new(machine: Machine) -> Event {
        let event = Event { machine, lines: String::new(), fixed: Vec::new(), dynamic: Vec::new() };
        event.unsigned("unsigned short common_type", 2, ID).signed("int common_pid", 4, 321)
    }

    fn field(mut self, declaration: &str, bytes: &[u8], signed: u8) -> Event {
        let (offset, size) = (self.fixed.len(), bytes.len());
        self.lines += &format!("\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n");
        self.fixed.extend(bytes);
        self
    }

    pub fn signed(self, declaration: &str, size: usize, value: i64) -> Event {
        let bytes = self.machine.bytes(value as u64, size);
        self.field(declaration, &bytes, 1)
    }

    pub fn unsigned(self, declaration: &str, size: usize, value: u64) -> Event {
        let bytes = self.machine.bytes(value, size);
        self.field(declaration, &bytes, 0)
    }

    pub fn array(self, declaration: &str, bytes: &[u8]) -> Event {
        self.field(declaration, bytes, 0)
    }

    /// `declaration` starts with `__data_loc` or `__rel_loc`.
    pub fn dynamic(mut self, declaration: &str, contents: &[u8]) -> Event {
        let offset = self.fixed.len();
        let base = if declaration.starts_with("__rel_loc") { offset + 4 } else { 0 };
        self.dynamic.push((offset, base, contents.to_vec()));
        self.field(declaration, &[0; 4], 0)
    }

    pub fn raw(&self) -> Vec<u8> {
        let mut raw = self.fixed.clone();
        for (offset, base, contents) in &self.dynamic {
            let word = contents.len() << 16 | (raw.len() - base);
            raw.splice(*offset..offset + 4, self.machine.bytes(word as u64, 4));
            raw.extend(contents);
        }
        raw
    }

    pub fn format_text(&self, print_fmt: &str) -> String {
        format!("name: order\nID: {ID}\nformat:\n{}\nprint fmt: {print_fmt}\n", self.lines)
    }

    pub fn parse(&self, print_fmt: &str) -> TracingData {
        TracingData::parse(&self.machine.blob("0.6", &[&self.format_text(print_fmt)])).unwrap()
    }

    pub fn print(&self, print_fmt: &str) -> (String, Option<PrintProblem>) {
        let data = self.parse(print_fmt);
        let format = data.format(ID).unwrap();
        (printed(format, &self.raw()), format.print_problem().cloned())
    }

    /// Each print format must compile in full and give its text.
    #[track_caller]
    pub fn assert_prints(&self, cases: &[(&str, &str)]) {
        for (print_fmt, text) in cases {
            assert_eq!(self.print(print_fmt), (text.to_string(), None), "{print_fmt} on {:?}", self.machine);
        }
    }
}

/// Also checks that what was in the output before stays there.
pub fn printed(format: &EventFormat, raw: &[u8]) -> String {
    let mut out = b"before ".to_vec();
    format.print(raw, &kernel_symbol, &mut out);
    String::from_utf8_lossy(out.strip_prefix(b"before ").unwrap()).into_owned()
}

/// An event with a field of every kind.
pub fn order(machine: Machine) -> Event {
    let long = machine.long_size;
    let cups = [10, 20, 300].map(|cup| machine.bytes(cup, 2)).concat();
    let tables = if long == 8 { vec![0x2_0000_010f] } else { vec![0x10f, 2] };
    Event::new(machine)
        .signed("int debt", 4, -7)
        .signed("short chill", 2, -2)
        .unsigned("u8 sugar", 1, 200)
        .unsigned("extras_t extras", 4, 0x25)
        .unsigned("u64 serial", 8, 0x8000_0000_0000_0001)
        .unsigned("unsigned long caller", long, FUNCTION + 0x1c)
        .unsigned("const char * greeting", long, GREETING)
        .array("char drink[8]", b"tea\0junk")
        .array("u16 cups[3]", &cups)
        .dynamic("__data_loc char[] guest", b"Ada\0")
        .dynamic("__rel_loc char[] note", b"hot\0")
        .dynamic(
            "__data_loc unsigned long[] tables",
            &tables.iter().flat_map(|t| machine.bytes(*t, long)).collect::<Vec<_>>(),
        )
}
