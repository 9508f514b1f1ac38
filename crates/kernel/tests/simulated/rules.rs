//! Which PMU takes an attribute, on which counters, or with which error.

use libc::{EINVAL, ENODATA, ENOENT, EOPNOTSUPP};
use tachy_format::{Attr, AttrFlags as Flag, SampleType as Field};

pub const ATOM: u32 = 10;
pub const IBS: u32 = 11;
pub const MSR: u32 = 12;
pub const SPE: u32 = 13;
const MODES: Flag = Flag::EXCLUDE_USER.union(Flag::EXCLUDE_KERNEL).union(Flag::EXCLUDE_HV);
const MACHINES: Flag = Flag::EXCLUDE_GUEST.union(Flag::EXCLUDE_HOST).union(Flag::EXCLUDE_IDLE);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linux {
    V6_1,
    V6_12,
    V7_2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    Nehalem,
    SandyBridge,
    Skylake,
    /// A guest whose host keeps PEBS from it.
    VirtualSkylake,
    IceLake,
    SapphireRapids,
    /// CPUs 0 and 1 are Golden Cove, and 2 and 3 Gracemont.
    AlderLake,
    /// The same with Lion Cove and Skymont.
    LunarLake,
    Zen3(Linux),
    Zen4(Linux),
    Zen5(Linux),
    /// Only its SPE is simulated.
    NeoverseN1,
}

/// What an event takes: one of some counters of a PMU. Software events take nothing.
#[derive(Clone, Copy, Debug)]
pub struct Seat {
    pub pmu: u32,
    pub counters: u64,
    pub code: u64,
}

const fn fixed(number: u64) -> u64 {
    1 << (32 + number)
}

impl Model {
    /// `group` holds the codes of the earlier members, the leader first.
    pub fn seat(self, attr: &Attr, is_task: bool, group: &[u64]) -> Result<Option<Seat>, i32> {
        let chosen = if attr.kind == Attr::HARDWARE { (attr.config >> 32) as u32 } else { attr.kind };
        match (self, attr.kind) {
            (_, Attr::SOFTWARE) => Ok(None),
            (_, MSR) if attr.sample_period != 0 || attr.flags.intersects(MODES | MACHINES) => Err(EINVAL),
            (_, MSR) => Ok(None),
            (Self::NeoverseN1, SPE) => spe(attr).map(Some),
            (Self::NeoverseN1, _) => Err(ENOENT),
            (Self::Zen3(linux) | Self::Zen4(linux) | Self::Zen5(linux), IBS) => {
                self.check_ibs_terms(linux, attr).and_then(|()| ibs(linux, attr, is_task)).map(Some)
            }
            (Self::Zen3(linux) | Self::Zen4(linux) | Self::Zen5(linux), Attr::HARDWARE | Attr::RAW) => {
                amd(linux, attr, is_task).map(Some)
            }
            (Self::AlderLake | Self::LunarLake, _) if chosen == ATOM => intel(attr, ATOM, gracemont).map(Some),
            (Self::Nehalem | Self::SandyBridge, Attr::HARDWARE | Attr::RAW) => {
                intel(attr, Attr::RAW, |code, level| self.before_ivy_bridge(code, level)).map(Some)
            }
            (Self::VirtualSkylake, _) if attr.precise_ip() > 0 => Err(EOPNOTSUPP),
            (Self::Skylake | Self::VirtualSkylake, Attr::HARDWARE | Attr::RAW) => {
                intel(attr, Attr::RAW, skylake).map(Some)
            }
            (Self::IceLake, Attr::HARDWARE | Attr::RAW) => {
                intel(attr, Attr::RAW, |code, _| Ok(if code == 0x82d0 { 0xf } else { 0xff })).map(Some)
            }
            (Self::LunarLake, Attr::HARDWARE | Attr::RAW) => intel(attr, Attr::RAW, lion_cove).map(Some),
            (_, Attr::HARDWARE | Attr::RAW) => {
                intel(attr, Attr::RAW, |code, level| golden_cove(attr, code, level, group)).map(Some)
            }
            _ => Err(ENOENT),
        }
    }

    pub fn has_pmu_on(self, pmu: u32, cpu: u32) -> bool {
        !matches!(self, Self::AlderLake | Self::LunarLake) || (pmu == ATOM) == (cpu >= 2)
    }

    fn before_ivy_bridge(self, code: u64, level: u8) -> Result<u64, i32> {
        match (code, level) {
            (_, 3) => Err(EOPNOTSUPP),
            (0x1cd | 0x2cd, _) if self == Self::SandyBridge => Ok(0b1000),
            _ => Ok(0xf),
        }
    }

    fn check_ibs_terms(self, linux: Linux, attr: &Attr) -> Result<(), i32> {
        let known = 1 << 19 | if matches!(self, Self::Zen3(_)) { 0 } else { 1 << 16 };
        let is_too_short = linux == Linux::V7_2 && !attr.flags.contains(Flag::FREQ) && attr.sample_period < 144;
        let has_bad_threshold = self == Self::Zen5(Linux::V7_2) && !matches!(attr.config1, 0 | 128..=2048);
        if attr.config & !known != 0 || is_too_short || has_bad_threshold { Err(EINVAL) } else { Ok(()) }
    }
}

fn code(attr: &Attr, generic: [u64; 6]) -> Result<u64, i32> {
    if attr.kind == Attr::HARDWARE {
        generic.get(attr.config as u32 as usize).copied().ok_or(ENOENT)
    } else {
        Ok(attr.config)
    }
}

fn intel(attr: &Attr, pmu: u32, counters: impl Fn(u64, u8) -> Result<u64, i32>) -> Result<Seat, i32> {
    let code = code(attr, [0x3c, 0xc0, 0x4f2e, 0x412e, 0xc4, 0xc5])?;
    if attr.precise_ip() > 0 && attr.sample_period == 0 {
        return Err(EINVAL);
    }
    Ok(Seat { pmu, counters: counters(code, attr.precise_ip())?, code })
}

fn skylake(code: u64, level: u8) -> Result<u64, i32> {
    Ok(match (code, level) {
        (0x3c, 3) => 0b10,
        (0x3c, 0) => 0xf | fixed(1),
        (0xc0, 0) => 0xf | fixed(0),
        _ => 0xf,
    })
}

fn golden_cove(attr: &Attr, code: u64, level: u8, group: &[u64]) -> Result<u64, i32> {
    match (code, level) {
        (0x400, _) => Ok(fixed(3)),
        (0x8000..=0x8700, _) if code & 0xff == 0 => match group.first() {
            Some(0x400) if attr.sample_period == 0 => Ok(1 << (48 + (code >> 8 & 7))),
            _ => Err(EINVAL),
        },
        (0x1cd, _) if attr.sample_type.contains(Field::DATA_SRC) && !group.contains(&0x8203) => Err(ENODATA),
        (0x1cd, 3) => Err(EINVAL),
        (0x1cd, _) => Ok(0xfe),
        (0x2cd, _) => Ok(1),
        (0xc0, 3) => Ok(fixed(0)),
        (_, 3) => Ok(1),
        (0x3c, _) => Ok(0xff | fixed(1)),
        (0xc0, _) => Ok(0xff | fixed(0)),
        _ if matches!(code & 0xff, 0x01..=0x2d | 0xd0..=0xdf) => Ok(0xf),
        _ => Ok(0xff),
    }
}

fn lion_cove(code: u64, level: u8) -> Result<u64, i32> {
    match (code, level) {
        (0x1cd, 3) => Err(EINVAL),
        (0x1cd, _) => Ok(0x3fc),
        (_, 3) => Ok(1),
        (0x2cd, _) => Ok(0b11),
        _ => Ok(0x3ff),
    }
}

fn spe(attr: &Attr) -> Result<Seat, i32> {
    match () {
        _ if attr.flags.contains(Flag::EXCLUDE_IDLE) => Err(EOPNOTSUPP),
        _ if attr.flags.contains(Flag::FREQ) => Err(EINVAL),
        _ => Ok(Seat { pmu: SPE, counters: 1, code: 0 }),
    }
}

fn gracemont(code: u64, level: u8) -> Result<u64, i32> {
    Ok(match (code, level) {
        (_, 3) => 1,
        (0x5d0, _) => 0b11,
        (0x3c, _) => 0x3f | fixed(1),
        (0xc0, _) => 0x3f | fixed(0),
        _ => 0x3f,
    })
}

fn amd(linux: Linux, attr: &Attr, is_task: bool) -> Result<Seat, i32> {
    let code = code(attr, [0x76, 0xc0, 0xff60, 0x964, 0xc2, 0xc3])?;
    match attr.precise_ip() {
        0 => Ok(Seat { pmu: Attr::RAW, counters: 0x3f, code }),
        3 => Err(EOPNOTSUPP),
        _ if matches!(code, 0x76 | 0xc1) => ibs(linux, attr, is_task),
        _ => Err(ENOENT),
    }
}

fn ibs(linux: Linux, attr: &Attr, is_task: bool) -> Result<Seat, i32> {
    let can_filter = linux == Linux::V7_2 && attr.config2 & 1 == 1;
    let is_invalid = attr.sample_period == 0
        || attr.flags.intersects(MACHINES)
        || attr.flags.intersects(MODES) && !can_filter
        || is_task && linux == Linux::V6_1;
    match attr.sample_type.contains(Field::BRANCH_STACK) {
        true => Err(EOPNOTSUPP),
        false if is_invalid => Err(EINVAL),
        false => Ok(Seat { pmu: IBS, counters: 1, code: 0 }),
    }
}
