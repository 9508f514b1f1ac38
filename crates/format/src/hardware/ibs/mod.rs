//! The registers that AMD's instruction-based sampling leaves in a sample's raw payload.

mod access;

use super::{bit, bits};
use crate::{Attr, ByteOrder, Features, SampleType, Words};

/// The bit of the payload's capabilities that says that data sources have Zen 4's encoding.
const ZEN4_CAPABILITY: u32 = 11;

/// Which of the two IBS units an event is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// `ibs_op`
    Op,
    /// `ibs_fetch`
    Fetch,
}

impl Unit {
    /// The unit whose registers an event's samples carry, if any.
    pub fn of(attr: &Attr, features: &Features) -> Option<Self> {
        let mut pmus = features.pmu_mappings.iter().filter(|_| attr.sample_type.contains(SampleType::RAW));
        match &pmus.find(|(kind, _)| *kind == attr.kind)?.1[..] {
            "ibs_op" => Some(Self::Op),
            "ibs_fetch" => Some(Self::Fetch),
            _ => None,
        }
    }
}

/// What the registers' meaning depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cpu {
    family: u32,
    model: u32,
    /// The recording says that IBS has Zen 4's additions.
    pub has_zen4_fields: bool,
    /// The recording says that IBS has a latency threshold.
    pub has_threshold: bool,
}

impl Cpu {
    /// The CPU that a recording was made on.
    pub fn of(features: &Features) -> Self {
        let number = |place| features.cpuid.as_ref()?.split(',').nth(place)?.parse().ok();
        let caps = || features.pmu_caps.iter().filter(|pmu| pmu.pmu == "ibs_op").flat_map(|pmu| &pmu.caps);
        let has = |name| caps().any(|(key, _)| key == name);
        let (family, model) = (number(1).unwrap_or(0), number(2).unwrap_or(0));
        Self { family, model, has_zen4_fields: has("zen4_ibs_extensions"), has_threshold: has("ldlat") }
    }

    /// Whether it is among the first models of Zen 3, whose errata spoil some fields.
    pub fn is_first_zen3(self) -> bool {
        self.family == 0x19 && self.model <= 0xf
    }

    fn is_zen3(self) -> bool {
        self.is_first_zen3() || self.family == 0x19 && (0x20..=0x5f).contains(&self.model)
    }
}

/// The capabilities that lead a payload, and the registers after them.
fn split(raw: &[u8], order: ByteOrder) -> Option<(u32, Words<'_>)> {
    let (caps, registers) = raw.split_first_chunk()?;
    let caps = if order == ByteOrder::Big { u32::from_be_bytes(*caps) } else { u32::from_le_bytes(*caps) };
    Some((caps, Words::new(registers, order)))
}

/// The registers of a sampled op, under AMD's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Op {
    caps: u32,
    /// `IbsOpCtl`
    pub control: u64,
    /// `IbsOpRip`
    pub ip: u64,
    /// `IbsOpData`: retirement and branches.
    pub data: u64,
    /// `IbsOpData2`: where a load's data came from.
    pub data2: u64,
    /// `IbsOpData3`: the access, its cache and its TLBs.
    pub data3: u64,
    /// `IbsDcLinAd`, if it is valid.
    pub address: Option<u64>,
    /// `IbsDcPhysAd`, if it is valid.
    pub physical_address: Option<u64>,
    /// `IbsBrTarget`, if the op was a branch and has one.
    pub branch_target: Option<u64>,
}

impl Op {
    /// `None` if the payload is too short, or the hardware did not mark it valid.
    pub fn parse(raw: &[u8], order: ByteOrder) -> Option<Self> {
        let (caps, words) = split(raw, order)?;
        let (control, data, data3) = (words.get(0)?, words.get(2)?, words.get(4)?);
        (bit(control, 17) && bit(control, 18)).then_some(Self {
            caps,
            control,
            ip: words.get(1)?,
            data,
            data2: words.get(3)?,
            data3,
            address: Some(words.get(5)?).filter(|_| bit(data3, 17)),
            physical_address: Some(words.get(6)?).filter(|_| bit(data3, 18)),
            branch_target: words.get(7).filter(|target| bit(data, 37) && *target != 0),
        })
    }

    /// The bytes that it read or wrote, if the hardware says.
    pub fn width(&self) -> Option<u32> {
        bits(self.data3, 22, 4).checked_sub(1).map(|power| 1 << power)
    }

    /// Whether `data2` and the L2 miss bit can be believed. Erratum 1293 spoils them for prefetches and joined misses.
    pub fn knows_source(&self, cpu: Cpu) -> bool {
        !(cpu.is_first_zen3() && (bit(self.data3, 16) || bit(self.data3, 21)))
    }

    /// The number of its data's source, which has two more bits from Zen 4 on.
    pub fn source_number(&self, is_zen4: bool) -> u64 {
        bits(self.data2, 0, 3) | if is_zen4 { bits(self.data2, 6, 2) << 3 } else { 0 }
    }

    fn is_zen4(&self) -> bool {
        bit(self.caps.into(), ZEN4_CAPABILITY)
    }
}

/// The registers of a sampled instruction fetch, under AMD's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetch {
    /// `IbsFetchCtl`
    pub control: u64,
    /// `IbsFetchLinAd`
    pub address: u64,
    /// `IbsFetchPhysAd`, if it is valid.
    pub physical_address: Option<u64>,
    /// `IcIbsExtdCtl`, where the CPU has it.
    pub extended: Option<u64>,
}

impl Fetch {
    /// `None` if the payload is too short, or the hardware did not mark it valid.
    pub fn parse(raw: &[u8], order: ByteOrder) -> Option<Self> {
        let (_, words) = split(raw, order)?;
        let control = words.get(0)?;
        (bit(control, 48) && bit(control, 49)).then_some(Self {
            control,
            address: words.get(1)?,
            physical_address: Some(words.get(2)?).filter(|_| bit(control, 52)),
            extended: words.get(3),
        })
    }
}
