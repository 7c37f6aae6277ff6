//! Fresh identifiers and secrets.

use parking_lot::Mutex;

/// A ULID; ids made later sort later.
pub fn new_id<Id: From<u128>>() -> Id {
    static GENERATOR: Mutex<ulid::Generator> = Mutex::new(ulid::Generator::new());
    let id = GENERATOR
        .lock()
        .generate()
        .unwrap_or_else(|overflow| overflow.commit_overflow_increment());
    u128::from(id).into()
}

/// A secret with 160 random bits.
pub fn new_token() -> String {
    format!(
        "{:020x}{:020x}",
        ulid::Ulid::generate().random(),
        ulid::Ulid::generate().random()
    )
}
