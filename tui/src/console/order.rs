//! The orders in which the list can be sorted.

use std::cmp::Ordering;

use proto::calls::Row;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Order {
    /// The daemon's own order.
    #[strum(to_string = "priority")]
    Priority,
    #[strum(to_string = "pull requests")]
    PullRequests,
    #[strum(to_string = "newest request")]
    Newest,
    #[strum(to_string = "severity")]
    Severity,
    #[strum(to_string = "place")]
    Place,
}

impl Order {
    pub fn compare(self, a: &Row, b: &Row) -> Ordering {
        match self {
            Self::Priority => Ordering::Equal,
            Self::PullRequests => b.pull_requests.cmp(&a.pull_requests),
            Self::Newest => b.newest_pull_request.cmp(&a.newest_pull_request),
            Self::Severity => a.severity.cmp(&b.severity),
            Self::Place => {
                let by_presence = a.asked_in.is_empty().cmp(&b.asked_in.is_empty());
                by_presence.then(a.asked_in.first().cmp(&b.asked_in.first()))
            }
        }
    }
}
