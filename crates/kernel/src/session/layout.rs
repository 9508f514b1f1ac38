//! Which rings a session has, and how large. The fullest layout that fits the user's limits is taken.

use tachy_format::{Attr, AttrFlags};

use crate::hotplug::dormant_cpus;
use crate::plan::TRACKING;
use crate::ring::DEFAULT_RING_SIZE;
use crate::{Host, Notice, Plan, Subject, page_size};

/// What all rings together should have when samples are up to 64 KiB each.
const COPY_RINGS_SIZE: usize = 128 << 20;
/// Within these, a ring of tasks and mappings is half as large as one of samples.
const SIDE_BAND_SIZES: (usize, usize) = (256 << 10, 16 << 20);

#[derive(Clone)]
pub(super) struct Layout {
    /// The bytes in each ring of samples.
    pub size: usize,
    /// And in each of tasks and mappings, if those have their own.
    pub side_band_size: Option<usize>,
    /// Offline CPUs that get events too, in case they come back.
    pub dormant_cpus: Vec<u32>,
    usual_size: usize,
}

impl Layout {
    /// The layouts to try, the best first. Only a size that was not asked for gives way.
    pub fn choices(host: &Host<'_>, plan: &Plan, asked: Option<usize>) -> Vec<Self> {
        let usual_size = asked.unwrap_or(DEFAULT_RING_SIZE.max(page_size()));
        let for_copies = (COPY_RINGS_SIZE / plan.cpu_count.next_power_of_two()).clamp(2 << 20, 8 << 20);
        let largest = if asked.is_none() && plan.copies_stacks() { for_copies } else { usual_size };
        let halve = |size: &usize| (asked.is_none() && *size > page_size()).then(|| size / 2);

        let target = &plan.target;
        let has_few_rings = !target.has_thread_rings() || target.subject == Subject::Command;
        let apart =
            plan.apart.filter(|_| has_few_rings).map(|_| (usual_size / 2).clamp(SIDE_BAND_SIZES.0, SIDE_BAND_SIZES.1));
        // Nothing says which kind of core an offline CPU is.
        let is_uniform = plan.events.iter().all(|event| event.cpus == host.online_cpus && !event.is_traced());
        let may_wait = is_uniform && !target.is_cpu_wide() && !target.has_thread_rings();
        let dormant = if may_wait { dormant_cpus(host) } else { Vec::new() };

        let mut choices = Vec::new();
        for size in std::iter::successors(Some(largest), halve) {
            let layout =
                |side_band_size, cpus: &[u32]| Self { size, side_band_size, dormant_cpus: cpus.into(), usual_size };
            choices.extend((!dormant.is_empty() && size >= usual_size).then(|| layout(apart, &dormant)));
            choices.extend((apart.is_some() && size >= usual_size).then(|| layout(apart, &[])));
            choices.extend((apart.is_none() || size <= usual_size).then(|| layout(None, &[])));
        }
        choices
    }

    /// The size of the ring of its own that this event of the plan writes to, if it has one.
    pub fn side_band_of(&self, plan: &Plan, event: usize) -> Option<usize> {
        self.side_band_size.filter(|_| plan.apart == Some(event))
    }

    /// The most of a stack that a sample can copy. The kernel turns away every record that is larger than its ring.
    pub fn largest_copy(&self) -> u32 {
        u32::try_from(self.size / 2).unwrap_or(u32::MAX)
    }

    /// An event's attribute as readers see it.
    pub fn stated(&self, attr: &Attr) -> Attr {
        Attr { sample_stack_user: attr.sample_stack_user.min(self.largest_copy()), ..attr.clone() }
    }

    /// The attribute that this event of the plan is opened with.
    pub fn opened(&self, plan: &Plan, event: usize) -> Attr {
        let mut attr = self.stated(&plan.events[event].attr);
        // Few copies of stacks fill a ring, and mappings come in bursts, so the reader is woken early.
        let for_copies = (plan.copies_stacks() && attr.wakeup == 0).then_some(self.size / 8);
        if let Some(bytes) = self.side_band_of(plan, event).map(|size| size / 4).or(for_copies) {
            (attr.flags, attr.wakeup) = (attr.flags | AttrFlags::WATERMARK, bytes as u32);
        }
        if event == 0 && plan.deputy.is_some() {
            attr.flags -= TRACKING;
        }
        // The trace seldom names its threads, so switches do. They are not passed on.
        attr.flags |= if plan.events[event].is_traced() { AttrFlags::CONTEXT_SWITCH } else { AttrFlags::empty() };
        attr
    }

    /// How it falls short of what was asked for.
    pub fn notices(&self, plan: &Plan) -> impl Iterator<Item = Notice> + use<> {
        let cuts_copies = plan.events.iter().any(|event| event.attr.sample_stack_user > self.largest_copy());
        let shrunk = (self.size < self.usual_size).then_some(Notice::RingsShrunk(self.size));
        shrunk.into_iter().chain(cuts_copies.then_some(Notice::CopiesShortened(self.largest_copy())))
    }
}
