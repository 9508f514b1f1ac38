//! Lists that may become very long. Much of what they cost is the kernel's time to supply their pages.

use std::mem::MaybeUninit;

use rustix::mm::{Advice, madvise};

use crate::threads::side_by_side;

/// Beyond this, spare room could be more address space than a process may have.
const LARGEST_LEAP: usize = 1 << 30;
/// How many items' pages are asked for at a time.
const STEP: usize = 1 << 13;
/// Fewer bytes than this are not worth a system call.
const WORTH_A_CALL: usize = 32 << 10;
/// No other thread can start, or map memory, during a call.
const LARGEST_CALL: usize = 1 << 20;

/// Appends an item, and returns its index. A full list gets much more room: untouched pages cost nothing, but copying does.
#[inline]
pub(crate) fn push<T>(list: &mut Vec<T>, item: T) -> u32 {
    push_growing_by(8, list, item)
}

/// The same for a list whose memory has a stated limit, which spare room must not pass by far.
#[inline]
pub(crate) fn push_sparingly<T>(list: &mut Vec<T>, item: T) {
    push_growing_by(2, list, item);
}

#[inline]
fn push_growing_by<T>(factor: usize, list: &mut Vec<T>, item: T) -> u32 {
    if list.len().is_multiple_of(STEP) && !list.is_empty() {
        make_room(factor, list);
    }
    list.push(item);
    list.len() as u32 - 1
}

#[cold]
fn make_room<T>(factor: usize, list: &mut Vec<T>) {
    if list.len() == list.capacity() {
        let most = (LARGEST_LEAP / size_of::<T>()).max(list.len());
        let mut larger = Vec::with_capacity(list.len() + most.min((factor - 1) * list.len()));
        fault_in(&mut larger.spare_capacity_mut()[..list.len()]);
        larger.append(list);
        *list = larger;
    }
    let spare = list.spare_capacity_mut();
    let step = spare.len().min(STEP);
    fault_in(&mut spare[..step]);
}

/// An empty list that is going to have this many items.
pub(crate) fn with_room<T>(items: usize) -> Vec<T> {
    let mut list = Vec::with_capacity(items);
    fault_in(list.spare_capacity_mut());
    list
}

/// As `vec![value; items]`.
pub(crate) fn filled<T: Clone>(value: T, items: usize) -> Vec<T> {
    let mut list = with_room(items);
    list.resize(items, value);
    list
}

/// As `collect`.
pub(crate) fn list_of<T>(items: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut list = with_room(items.len());
    list.extend(items);
    list
}

/// As `concat`. The first list often has room for the others.
pub(crate) fn joined<T>(lists: Vec<Vec<T>>) -> Vec<T> {
    let (items, mut lists) = (lists.iter().map(Vec::len).sum::<usize>(), lists.into_iter());
    let mut all = lists.next().unwrap_or_default();
    let more = items - all.len();
    all.reserve_exact(more);
    fault_in(&mut all.spare_capacity_mut()[..more]);
    lists.for_each(|list| all.extend(list));
    all
}

/// A list that is written in parts, side by side. Each job comes with its part's length, and `write` gets it with the
/// index at which the part starts and the part, full of defaults. Also returns what each call of `write` did.
pub(crate) fn in_parts<T: Copy + Default + Send, J: Send, R: Send>(
    jobs: Vec<(usize, J)>,
    write: impl Fn(J, usize, &mut [T]) -> R + Sync,
) -> (Vec<T>, Vec<R>) {
    let items = jobs.iter().map(|(length, _)| length).sum();
    let mut list = Vec::with_capacity(items);
    let (mut rest, mut next) = (list.spare_capacity_mut(), 0);
    let place = |(length, job)| {
        next += length;
        (job, next - length, rest.split_off_mut(..length).expect("there is room for every part"))
    };
    let results = side_by_side(jobs.into_iter().map(place).collect(), items, |(job, start, room)| {
        for piece in room.chunks_mut(STEP) {
            fault_in(piece);
            piece.fill(MaybeUninit::new(T::default()));
        }
        // SAFETY: all of it has just been written.
        write(job, start, unsafe { room.assume_init_mut() })
    });
    // SAFETY: the parts are the first `items` of the room, and each has been written.
    unsafe { list.set_len(items) };
    (list, results)
}

/// Has the kernel supply the pages of room that is about to be filled, which takes half as long as faulting on each.
/// It is only a hint, which Linux takes from 5.14 on.
fn fault_in<T>(room: &mut [MaybeUninit<T>]) {
    let pieces = room.chunks_mut((LARGEST_CALL / size_of::<T>().max(1)).max(1));
    for piece in pieces.filter(|piece| size_of_val(*piece) >= WORTH_A_CALL) {
        let (start, size) = (piece.as_mut_ptr().cast::<u8>(), size_of_val(piece));
        let before = start.addr() % rustix::param::page_size();
        // SAFETY: each of these pages has a part of `room`, and this advice changes nothing that is in them.
        let _ = unsafe { madvise(start.wrapping_sub(before).cast(), before + size, Advice::LinuxPopulateWrite) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_keeps_its_items_through_every_leap() {
        let mut list = Vec::new();
        assert!((0..20 * STEP as u32).all(|item| push(&mut list, u64::from(item)) == item));
        assert!(list.into_iter().eq(0..20 * STEP as u64));
    }

    #[test]
    fn parts_lie_end_to_end_and_start_as_defaults() {
        for long in [2, 100_000] {
            let mark = |mark: u8, start, part: &mut [u8]| (part.first_mut().map(|first| *first += mark), start).1;
            let (list, starts) = in_parts(vec![(long, 1), (0, 2), (3, 3)], mark);
            assert_eq!((starts, list), (vec![0, long, long], [vec![1], vec![0; long - 1], vec![3, 0, 0]].concat()));
        }
    }
}
