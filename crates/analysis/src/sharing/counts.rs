//! The counts that `perf c2c` gives of a set of samples, by the same rules, so that the two can be compared.

use std::ops::{AddAssign, Index};

use tachy_format::{Levels, Operation, Snoop};

use crate::memory::Access;

/// A kind of sample. One sample can be of several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// Any.
    Records,
    /// An atomic access.
    Locked,
    /// A load that waited for a store's data.
    BlockedByData,
    /// A load that waited for a store's address.
    BlockedByAddress,
    /// A load.
    Loads,
    /// A load whose address is not known.
    LoadsUnaddressed,
    /// A load from memory that is never cached.
    LoadsUncached,
    /// A load from a device.
    LoadsIo,
    /// A load of which only a miss is known.
    LoadsMissed,
    /// A load from a fill buffer.
    FillBuffer,
    /// A load from the first cache.
    L1,
    /// A load from the second cache.
    L2,
    /// A load from the last cache, of a line that no other core had changed.
    LastLevel,
    /// A load of a line that a core of this node had changed.
    LocalModified,
    /// A load of a line that a remote core had changed.
    RemoteModified,
    /// A load from a peer's cache in this node.
    LocalPeer,
    /// A load from a remote peer's cache.
    RemotePeer,
    /// A load of an unchanged line from a remote cache.
    RemoteHit,
    /// A load from this node's memory.
    LocalRam,
    /// A load from remote memory.
    RemoteRam,
    /// A load from memory, of a line that another cache has too.
    Shared,
    /// A load from memory, of a line that no other cache has.
    Exclusive,
    /// A store.
    Stores,
    /// A store whose address is not known.
    StoresUnaddressed,
    /// A store to memory that is never cached.
    StoresUncached,
    /// A store that hit the first cache.
    StoresL1Hit,
    /// A store that missed it.
    StoresL1Miss,
    /// A store whose level is not known.
    StoresUnknown,
    /// An access whose code or data is in no mapping.
    Unmapped,
    /// Neither a load nor a store.
    Neither,
}

const KINDS: usize = Count::Neither as usize + 1;

/// How many samples there are of each [`Count`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts([u64; KINDS]);

impl Index<Count> for Counts {
    type Output = u64;

    fn index(&self, count: Count) -> &u64 {
        &self.0[count as usize]
    }
}

impl AddAssign<&Self> for Counts {
    fn add_assign(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own += other);
    }
}

impl Counts {
    /// The sum of several kinds.
    pub fn sum(&self, counts: &[Count]) -> u64 {
        counts.iter().map(|count| self[*count]).sum()
    }

    pub(super) fn of(access: &Access, is_mapped: bool, samples: u64) -> Self {
        use Count::*;
        let (source, mut counts) = (access.source, Self::default());
        let mut add = |all: &[(Count, bool)]| {
            all.iter().filter(|(_, applies)| *applies).for_each(|(count, _)| counts.0[*count as usize] += samples);
        };
        let is_load = source.operation().contains(Operation::LOAD);
        let is_store = !is_load && source.operation().contains(Operation::STORE);
        let (has_address, levels, snoop) = (access.address != 0, source.levels(), source.snoop());
        add(&[
            (Records, true),
            (Locked, source.is_locked() == Some(true)),
            (BlockedByData, source.is_blocked_by_data()),
            (BlockedByAddress, source.is_blocked_by_address()),
            (Loads, is_load),
            (Stores, is_store),
            (Neither, !is_load && !is_store),
            (LoadsUnaddressed, is_load && !has_address),
            (StoresUnaddressed, is_store && !has_address),
            (Unmapped, (is_load || is_store) && has_address && !is_mapped),
        ]);
        let hit = |level: Levels| levels.contains(Levels::HIT) && levels.intersects(level);
        if is_store && has_address {
            add(&[
                (StoresUncached, hit(Levels::UNCACHED)),
                (StoresL1Hit, hit(Levels::L1)),
                (StoresL1Miss, levels.contains(Levels::MISS | Levels::L1)),
                (StoresUnknown, levels.contains(Levels::NOT_AVAILABLE)),
            ]);
        } else if is_load && has_address {
            // With hops, the remote bit may mean no more than another core of this node.
            let is_far = source.is_remote() && source.hops() == 0;
            let [was_clean, was_modified, is_peers] =
                [Snoop::HIT, Snoop::HIT_MODIFIED, Snoop::PEER].map(|it| snoop.contains(it));
            let in_far_ram = hit(Levels::REMOTE_RAM_1 | Levels::REMOTE_RAM_2) || is_far && levels.contains(Levels::HIT);
            let in_far_cache = is_far || levels.intersects(Levels::REMOTE_CACHE_1 | Levels::REMOTE_CACHE_2);
            let from_far_peer = in_far_cache && is_peers && !was_clean && !was_modified;
            let state = if was_clean { Shared } else { Exclusive };
            add(&[
                (LoadsUncached, hit(Levels::UNCACHED)),
                (LoadsIo, hit(Levels::IO)),
                (LoadsMissed, levels.contains(Levels::MISS)),
                (FillBuffer, hit(Levels::FILL_BUFFER)),
                (L1, hit(Levels::L1)),
                (L2, hit(Levels::L2)),
                (if was_modified { LocalModified } else { LastLevel }, hit(Levels::L3)),
                (LocalPeer, is_peers && hit(Levels::L2)),
                (LocalPeer, is_peers && hit(Levels::L3)),
                (LocalRam, hit(Levels::LOCAL_RAM)),
                (state, hit(Levels::LOCAL_RAM)),
                (RemoteRam, in_far_ram),
                (state, in_far_ram),
                (RemoteHit, in_far_cache && was_clean || from_far_peer),
                (RemoteModified, in_far_cache && was_modified && !was_clean),
                (RemotePeer, from_far_peer),
            ]);
        }
        counts
    }
}
