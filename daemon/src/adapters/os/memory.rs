//! Giving freed memory back to the system, which the allocator does by itself only while it is busy.

/// Releases all but what other threads still hold for themselves.
pub fn release() {
    mimalloc::collect(true);
}

/// Also wakes rayon's threads, which hold what is left of the indexes that they built.
pub fn release_all() {
    rayon::broadcast(|_| release());
    release();
}
