//! Checks of the routes to a model: that consent is whole, and that what it switches on can work.

use proto::{RepoName, calls::Check};

use crate::config::Config;

pub const IDS: [&str; 1] = ["config.host_assisted_transmission"];

pub async fn checks(config: &Config, _names: &[RepoName]) -> Vec<Check> {
    vec![host_assisted(config)]
}

fn host_assisted(config: &Config) -> Check {
    let (id, host) = ("config.host_assisted_transmission", &config.host_assisted_distillation);
    match (host.enabled, host.allow_review_content_transmission) {
        (true, true) => Check::pass(id, "on: agents may be handed review text"),
        (false, false) => Check::pass(id, "off"),
        _ => Check::warn(
            id,
            "only one of its two flags is set, so it is off",
            "Set both `enabled` and `allowReviewContentTransmission`, or neither.",
        ),
    }
}
