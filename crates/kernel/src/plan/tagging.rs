//! The rules of IBS and SPE, which tag one operation in so many and follow it.

use tachy_events::{Event, Pace};
use tachy_format::{Attr, AttrFlags as Flag, SampleType as Field};

use super::{Rate, Sampling};
use crate::{Error, Host, Notice, Notify};

/// What a sample that is made from SPE's trace can carry.
pub(super) const SPE_FIELDS: Field = Field::IP
    .union(Field::TID)
    .union(Field::TIME)
    .union(Field::CPU)
    .union(Field::PERIOD)
    .union(Field::ADDR)
    .union(Field::PHYS_ADDR)
    .union(Field::DATA_SRC)
    .union(Field::WEIGHT)
    .union(Field::WEIGHT_STRUCT);
/// The bits of `config` that SPE calls `ts_enable` and `pa_enable`.
const TIMESTAMPS: u64 = 1;
const PHYSICAL_ADDRESSES: u64 = 2;
/// Filters drop operations after they are picked, so with those of `mem record` this leaves thousands a second.
const USUAL_SPE_PERIOD: u64 = 1 << 15;
/// SPE's period is a multiple of this, in 32 bits.
const SPE_STEP: u64 = 256;
const IBS_STEP: u64 = 16;
/// Kernels from 6.15 on refuse less, which the hardware never could do.
const SHORTEST_IBS_OP_PERIOD: u64 = 144;

pub(super) fn is_spe(event: &Event) -> bool {
    event.pmu.as_deref().is_some_and(|pmu| pmu.starts_with("arm_spe"))
}

/// The kernel would round the period without a word, and samples would then stand for less than they say.
fn set_period(event: &Event, attr: &mut Attr, wanted: u64, possible: u64, notify: Notify<'_>) {
    if possible != wanted {
        notify(Notice::PeriodAdjusted(event.name(), possible));
    }
    attr.sample_period = possible;
}

pub(super) fn fit_ibs_period(event: &Event, attr: &mut Attr, notify: Notify<'_>) {
    let least = match event.pmu.as_deref() {
        _ if attr.flags.contains(Flag::FREQ) || attr.sample_period == 0 => return,
        Some("ibs_op") => SHORTEST_IBS_OP_PERIOD,
        Some("ibs_fetch") => IBS_STEP,
        _ => return,
    };
    let wanted = attr.sample_period;
    set_period(event, attr, wanted, (wanted - wanted % IBS_STEP).max(least), notify);
}

impl Sampling {
    /// Sets the period of an SPE event, and has its trace hold what its samples are to carry.
    pub(super) fn fit_to_spe(
        &self,
        host: &Host<'_>,
        event: &Event,
        attr: &mut Attr,
        notify: Notify<'_>,
    ) -> Result<(), Error> {
        let refused = |cause, fix| Err(Error::refused(format!("sample {}", event.name()), cause, fix));
        if !SPE_FIELDS.contains(attr.sample_type) || event.modifiers.reads_counters() {
            let cause = "SPE gives no call stacks, branches, registers, counts or raw payloads";
            return refused(cause, "leave out -g, --call-graph, -b, -j, -R and :S");
        }
        let caps = event.pmu.as_deref().and_then(|name| host.pmus().named(name)).map(|pmu| pmu.capabilities());
        let least = caps.into_iter().flatten().find(|(name, _)| name == "min_interval");
        let least = least.and_then(|(_, value)| value.parse().ok()).unwrap_or(0).max(SPE_STEP);
        let wanted = match (event.terms.pace, self.rate) {
            (Some(Pace::Period(period)), _) | (None, Rate::Period(period)) => period,
            (None, Rate::Default) => USUAL_SPE_PERIOD.max(least),
            _ => return refused("SPE takes a period, not a frequency", "use -c, as in -c 32768"),
        };
        set_period(event, attr, wanted, (wanted.min(u32::MAX.into()) / SPE_STEP * SPE_STEP).max(least), notify);
        attr.config |= TIMESTAMPS | if attr.sample_type.contains(Field::PHYS_ADDR) { PHYSICAL_ADDRESSES } else { 0 };
        if attr.config & PHYSICAL_ADDRESSES != 0 {
            attr.sample_type |= Field::PHYS_ADDR;
        }
        // The trace has these whether or not they were asked for, and is not kept.
        attr.sample_type -= Field::WEIGHT_STRUCT;
        attr.sample_type |= Field::ADDR | Field::DATA_SRC | Field::WEIGHT | Field::CPU;
        Ok(())
    }
}
