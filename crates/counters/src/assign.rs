//! Whether what some events demand of one PMU can be met at once.

use crate::Counters;

/// What one event takes from its PMU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Demand {
    /// It takes one of these; `None` where too little is known to turn it down.
    pub counters: Option<Counters>,
    /// On general counters, it takes an even one and the next.
    pub is_pair: bool,
    pub register: Option<RegisterUse>,
    /// While it counts, at most this many general counters may be in use.
    pub general_in_use: Option<u32>,
}

/// A value in a register that events can share only if they agree on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RegisterUse {
    /// Its place in the design's list.
    pub kind: usize,
    /// How many of that kind there are.
    pub count: usize,
    /// A cache event's number, since the kernel keeps the value for it, and the value that the event gives.
    pub value: (Option<u64>, u64),
}

/// What there is too little of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortage {
    Counters,
    Registers(RegisterUse),
    /// Counters that may be in use at once, of which there are this many.
    GeneralInUse(u32),
}

/// What keeps these demands from being met together, if anything does.
pub(crate) fn shortage(demands: &[Demand]) -> Option<Shortage> {
    if let Some(register) = overused_register(demands) {
        return Some(Shortage::Registers(register));
    }
    let of_width = |is_pair| -> Vec<Counters> {
        demands.iter().filter(|demand| demand.is_pair == is_pair).filter_map(|demand| demand.counters).collect()
    };
    let singles = of_width(false);
    if !seat(&of_width(true), &singles, Counters(u64::MAX)) {
        return Some(Shortage::Counters);
    }
    // Seating the rest never empties a counter, so as many events can stay off the general counters as could alone.
    let limit = demands.iter().filter_map(|demand| demand.general_in_use).min()?;
    (singles.len() - most_seated(&singles, Counters::NOT_GENERAL) > limit as usize)
        .then_some(Shortage::GeneralInUse(limit))
}

fn overused_register(demands: &[Demand]) -> Option<RegisterUse> {
    let mut taken: Vec<RegisterUse> = Vec::new();
    for register in demands.iter().filter_map(|demand| demand.register) {
        if !taken.contains(&register) {
            if taken.iter().filter(|other| other.kind == register.kind).count() == register.count {
                return Some(register);
            }
            taken.push(register);
        }
    }
    None
}

/// Tries each place for each pair, and then seats the rest.
fn seat(pairs: &[Counters], singles: &[Counters], free: Counters) -> bool {
    let Some((first, rest)) = pairs.split_first() else { return most_seated(singles, free) == singles.len() };
    let usable = *first & free;
    let fixed = usable.fixed().into_iter().map(Counters::one_fixed);
    let general = (0..16).map(|pair| Counters(3 << (2 * pair))).filter(|pair| usable.contains(*pair));
    // Places that every other event likes equally are interchangeable, which keeps many pairs from taking long.
    let likes = |place: Counters| -> Vec<u64> {
        let others = rest.iter().chain(singles);
        others.map(|other| (*other & place).0 >> place.0.trailing_zeros()).chain([place.len().into()]).collect()
    };
    let mut tried = Vec::new();
    fixed.chain(general).any(|place| {
        let likes = likes(place);
        let is_new = !tried.contains(&likes);
        tried.push(likes);
        is_new && seat(rest, singles, Counters(free.0 & !place.0))
    })
}

/// The size of a largest matching of events to free counters.
fn most_seated(events: &[Counters], free: Counters) -> usize {
    let mut holders = [None; 64];
    events.iter().filter(|event| make_room(**event, &mut holders, &mut { free.0 })).count()
}

/// Seats an event on one of the `unvisited` counters, moving those that are in its way.
fn make_room(event: Counters, holders: &mut [Option<Counters>; 64], unvisited: &mut u64) -> bool {
    while event.0 & *unvisited != 0 {
        let counter = (event.0 & *unvisited).trailing_zeros() as usize;
        *unvisited &= !(1 << counter);
        if holders[counter].is_none_or(|holder| make_room(holder, holders, unvisited)) {
            holders[counter] = Some(event);
            return true;
        }
    }
    false
}
