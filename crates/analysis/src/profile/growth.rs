//! Growing lists that may become very long.

/// Beyond this, spare room could be more address space than a process may have.
const LARGEST_LEAP: usize = 1 << 30;

/// Appends an item, and returns its index. A full list gets much more room: untouched pages cost nothing, but copying does.
#[inline]
pub(super) fn push<T>(list: &mut Vec<T>, item: T) -> u32 {
    if list.len() == list.capacity() {
        leap(list);
    }
    list.push(item);
    list.len() as u32 - 1
}

#[cold]
fn leap<T>(list: &mut Vec<T>) {
    list.reserve((7 * list.len()).min(LARGEST_LEAP / size_of::<T>()));
}
