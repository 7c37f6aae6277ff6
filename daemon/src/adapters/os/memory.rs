//! Giving freed memory back to the system, which the allocator does by itself only while it is busy.

/// Each thread holds some for itself, and rayon's hold what is left of the indexes that they built.
pub fn release() {
    rayon::spawn_broadcast(|_| mimalloc::collect(true));
    mimalloc::collect(true);
}
