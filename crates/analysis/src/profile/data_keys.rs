//! Telling rows apart by the data that was touched.

use std::sync::Arc;

use tachy_format::{CpuMode, DataSource, Levels, SampleType};

use super::Cell;
use super::ranked::Ranked;
use crate::memory::{Access, DataTable, Field, Needs, RegionKind};

/// A fact about the memory that a sample touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DataKey {
    /// Load, store or prefetch.
    Operation,
    /// The level that served it.
    Level,
    /// What other caches answered.
    Snoop,
    /// How the address was translated.
    Tlb,
    /// Whether it was atomic.
    Locked,
    /// What a load had to wait for.
    Blocked,
    /// The hardware's region of memory.
    HardwareRegion,
    /// The first, second or third weight.
    Weight(u8),
    /// The address, with its variable.
    Address,
    /// The cache line, with its variable.
    Line,
    /// The page.
    Page,
    /// The variable, or the calls that allocated the object.
    Variable,
    /// What is mapped there.
    Mapping,
    /// The physical address.
    Physical,
    /// The NUMA node that has the data.
    Node,
    /// The size of the data's page.
    PageSize,
    /// The size of the code's page.
    CodePageSize,
    /// The instruction's address as it ran.
    CodeAddress,
    /// The data's type.
    Type,
    /// The type, and the field in it.
    TypeOffset,
    /// The type, and the cache line in it.
    TypeLine,
}

impl DataKey {
    pub(super) fn worked_out(self) -> Needs {
        match self {
            Self::Address | Self::Line | Self::Variable | Self::Mapping => Needs::Variables,
            Self::Type | Self::TypeOffset | Self::TypeLine => Needs::Fields,
            _ => Needs::Mappings,
        }
    }

    /// The field of a sample that it is read from, that field's name, and what records it.
    pub(super) fn needs(self) -> (SampleType, &'static str, &'static str) {
        match self {
            Self::Weight(_) => {
                (SampleType::WEIGHT | SampleType::WEIGHT_STRUCT, "latencies", "hardware that measures them")
            }
            Self::Physical | Self::Node => (SampleType::PHYS_ADDR, "physical addresses", "--phys-data"),
            Self::PageSize => (SampleType::DATA_PAGE_SIZE, "page sizes", "--data-page-size"),
            Self::CodePageSize => (SampleType::CODE_PAGE_SIZE, "page sizes of code", "--code-page-size"),
            Self::CodeAddress | Self::Type | Self::TypeOffset | Self::TypeLine => {
                (SampleType::IP, "addresses", "`tachy mem record`")
            }
            _ => (SampleType::ADDR | SampleType::DATA_SRC, "data addresses", "`tachy mem record`"),
        }
    }

    fn source_bits(self) -> u64 {
        match self {
            Self::Operation => DataSource::OPERATION,
            Self::Level => DataSource::LEVEL,
            Self::Snoop => DataSource::SNOOP,
            Self::Tlb => DataSource::TLB,
            Self::Locked => DataSource::LOCK,
            Self::Blocked => DataSource::BLOCK,
            Self::HardwareRegion => DataSource::REGION,
            _ => 0,
        }
    }

    /// Adds to `kept` what this key asks of an access.
    #[inline]
    pub(super) fn keep(self, access: &Access, line_size: u64, kept: &mut Access) {
        kept.source.0 |= access.source.0 & self.source_bits();
        match self {
            Self::Weight(index) => kept.weights[usize::from(index)] = access.weights[usize::from(index)],
            Self::Address => (kept.address, kept.region) = (access.address, access.region),
            Self::Line => {
                (kept.address, kept.region) = (kept.address | access.address & !(line_size - 1), access.region)
            }
            Self::Page => (kept.address, kept.page_shift) = (kept.address | access.page(), access.page_shift),
            Self::Variable | Self::Mapping => kept.region = access.region,
            Self::Physical => kept.physical = access.physical,
            Self::Node => kept.node = access.node,
            Self::PageSize => kept.page_shift = access.page_shift,
            Self::CodePageSize => kept.code_page_shift = access.code_page_shift,
            Self::CodeAddress => kept.ip = access.ip,
            Self::Type | Self::TypeOffset | Self::TypeLine => (kept.field, kept.region) = (access.field, access.region),
            _ => {}
        }
    }

    /// The cells of these accesses.
    pub(super) fn cells<'a>(
        self,
        accesses: impl ExactSizeIterator<Item = &'a Access>,
        table: &DataTable,
        line_size: u64,
    ) -> Ranked<Cell> {
        let size = |shift: u8| if shift == 0 { Cell::Unknown } else { Cell::Number(1 << shift) };
        let text = |text: Option<&Arc<str>>| text.cloned().map_or(Cell::Unknown, Cell::Text);
        let region = |number| table.regions.get(number);
        match self {
            Self::Weight(index) => {
                Ranked::by_key(accesses.map(|it| it.weights[usize::from(index)]), |weight| Cell::Number(weight.into()))
            }
            Self::Address => addresses(accesses.map(|it| (it.address, it.region)), table),
            Self::Line => addresses(accesses.map(|it| (it.address & !(line_size - 1), it.region)), table),
            Self::Page => addresses(accesses.map(|it| (it.page(), 0)), table),
            Self::Physical => addresses(accesses.map(|it| (it.physical, 0)), table),
            Self::CodeAddress => addresses(accesses.map(|it| (it.ip, 0)), table),
            Self::Variable => Ranked::by_key(accesses.map(|it| it.region), |it| text(region(it).name.as_ref())),
            Self::Mapping => Ranked::by_key(accesses.map(|it| it.region), |it| text(region(it).mapping.as_ref())),
            Self::Node => Ranked::by_key(accesses.map(|it| it.node), |node| {
                node.map_or(Cell::Unknown, |node| Cell::Number(node.into()))
            }),
            Self::PageSize => Ranked::by_key(accesses.map(|it| it.page_shift), size),
            Self::CodePageSize => Ranked::by_key(accesses.map(|it| it.code_page_shift), size),
            Self::Type | Self::TypeOffset | Self::TypeLine => {
                Ranked::by_key(accesses.map(|it| (it.field, it.region)), |(field, number)| {
                    match table.fields.get(field) {
                        Some(field) => Cell::Text(self.describe(field, line_size).into()),
                        None if region(number).kind == RegionKind::Stack => Cell::Text("(stack operation)".into()),
                        None => Cell::Unknown,
                    }
                })
            }
            _ => Ranked::by_key(accesses.map(|it| it.source.0 & self.source_bits()), |bits| {
                Cell::Source(self.plain(DataSource(bits)))
            }),
        }
    }

    fn describe(self, Field { type_name, offset, name, .. }: &Field, line_size: u64) -> String {
        match self {
            Self::TypeOffset => {
                let offset = if *offset == 0 { "0".into() } else { format!("{offset:#x}") };
                format!("{type_name} +{offset} ({})", if name.is_empty() { "no field" } else { name })
            }
            Self::TypeLine => format!("{type_name}: cache-line {}", offset / line_size),
            _ => type_name.to_string(),
        }
    }

    /// One spelling for the sources that mean the same, so that they share a row.
    fn plain(self, source: DataSource) -> DataSource {
        let outcome = source.levels() & (Levels::HIT | Levels::MISS);
        let places = source.levels() - outcome - Levels::NOT_AVAILABLE;
        let of_levels = |levels: Levels| levels.bits() << Levels::SHIFT;
        DataSource(match self {
            Self::Level if source.level_number().is_some() => source.0 & !of_levels(Levels::all() - outcome),
            Self::Level if places.is_empty() => 0,
            Self::Level => of_levels(places | outcome),
            Self::Blocked if !source.is_blocked_by_data() && !source.is_blocked_by_address() => 0,
            Self::Snoop if source.snoop().is_empty() => DataSource::UNKNOWN.0 & DataSource::SNOOP,
            Self::Tlb if source.tlb().is_empty() => DataSource::UNKNOWN.0 & DataSource::TLB,
            _ => source.0,
        })
    }
}

/// Addresses seldom repeat, so they are sorted as numbers. Each comes with its region.
fn addresses(all: impl ExactSizeIterator<Item = (u64, u32)>, table: &DataTable) -> Ranked<Cell> {
    let items = all.len();
    let keyed = all.zip(0..).map(|((address, region), index)| {
        let region = Some(table.regions.get(region)).filter(|region| region.kind == RegionKind::Variable);
        // A line may start before its variable does.
        let region = region.filter(|region| region.start <= address);
        ((address, region.and_then(|region| Some((region.name.as_ref()?, address - region.start)))), index)
    });
    let Ranked { values, ranks } = Ranked::by_sorting(items, keyed.collect());
    let cell = |(address, variable): (u64, Option<(&std::sync::Arc<str>, u64)>)| Cell::Data {
        address,
        variable: variable.map(|(name, offset)| (name.clone(), offset)),
        mode: if address >> 63 == 0 { CpuMode::User } else { CpuMode::Kernel },
    };
    Ranked { values: values.into_iter().map(cell).collect(), ranks }
}
