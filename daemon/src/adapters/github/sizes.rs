//! How much to ask a host for at once. A size that it could not bear is given up for the smaller
//! one that worked, and is tried again ever more rarely, because each timeout costs extra points.

const MAX_PAGE: u32 = 100;
/// A request costs a point per 100 threads that it could return, so 25 × 20 is about 6 points.
const MAX_BATCH: u32 = 25;
/// How many good requests come before the first try of a larger size.
const FIRST_STREAK: u32 = 12;
const LONGEST_STREAK: u32 = 800;

#[derive(Debug, Clone, Copy)]
pub struct Sizes {
    /// Items in one page of a list.
    pub page: u32,
    /// Pull requests in one request.
    pub batch: u32,
    streak: u32,
    streak_to_grow: u32,
    has_grown: bool,
}

impl Default for Sizes {
    fn default() -> Self {
        Self {
            page: MAX_PAGE,
            batch: MAX_BATCH,
            streak: 0,
            streak_to_grow: FIRST_STREAK,
            has_grown: false,
        }
    }
}

impl Sizes {
    /// Keeps a page size that worked after a larger one had failed.
    pub fn shrink_page(&mut self, page: u32) {
        self.page = page;
        self.start_streak();
    }

    /// Keeps a batch size that worked after a larger one had failed.
    pub fn shrink_batch(&mut self, batch: u32) {
        self.batch = batch;
        self.start_streak();
    }

    fn start_streak(&mut self) {
        if self.has_grown {
            self.streak_to_grow = (self.streak_to_grow * 2).min(LONGEST_STREAK);
        }
        self.has_grown = false;
        self.streak = 0;
    }

    pub fn note_success(&mut self) {
        self.streak += 1;
        if self.streak < self.streak_to_grow {
            return;
        }
        self.streak = 0;
        self.has_grown = true;
        if self.page < MAX_PAGE {
            self.page = (self.page * 2).min(MAX_PAGE);
        } else if self.batch < MAX_BATCH {
            self.batch = (self.batch * 2).min(MAX_BATCH);
        } else {
            // The full sizes have worked for a whole streak, so the trouble is over.
            *self = Self::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_that_keeps_failing_is_tried_ever_more_rarely() {
        let mut sizes = Sizes::default();
        let mut tries = Vec::new();
        for request in 0..200 {
            if sizes.batch > 6 {
                tries.push(request);
                sizes.shrink_batch(6);
            }
            sizes.note_success();
        }
        assert_eq!(tries, [0, 12, 36, 84, 180]);
    }

    #[test]
    fn the_full_sizes_return_after_a_passing_fault() {
        let mut sizes = Sizes::default();
        sizes.shrink_page(25);
        sizes.shrink_batch(13);
        for _ in 0..3 * FIRST_STREAK {
            sizes.note_success();
        }
        assert_eq!((sizes.page, sizes.batch), (MAX_PAGE, MAX_BATCH));
    }
}
