//! What became of the lines that checks have named.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use proto::calls::Fates;
use rk_core::{
    check::excerpt,
    model::{kv::Catch, trigger::ignored_code},
};
use tokio::task::block_in_place;

use crate::{
    adapters::{git, os::files},
    store::catches::{digest, digest_in},
};

const MAX_FILE_BYTES: u64 = 8 << 20;

/// A line is mended once it is gone from its branch. For the branch at hand, and for one that is
/// gone too, the working tree tells. Without a checkout, nothing is known to be mended.
pub async fn count(catches: &[(String, Catch)], checkout: Option<&Path>) -> Fates {
    let mut fates = Fates::default();
    let mut by_file: HashMap<_, Vec<(&str, &Catch)>> = HashMap::new();
    for (key, catch) in catches {
        if catch.is_dismissed {
            fates.dismissed += 1;
        } else {
            by_file
                .entry((&catch.branch, &catch.path))
                .or_default()
                .push((digest_in(key), catch));
        }
    }
    let Some(root) = checkout.filter(|_| !by_file.is_empty()) else {
        fates.left = catches.len() - fates.dismissed;
        return fates;
    };
    let others = git::other_branches(root).await;
    for ((branch, path), named) in by_file {
        let text = match branch.as_ref().filter(|branch| others.contains(branch)) {
            Some(branch) => git::committed_text(root, branch, path)
                .await
                .unwrap_or_default(),
            None => {
                let bytes =
                    block_in_place(|| files::read_regular(&root.join(path), MAX_FILE_BYTES));
                String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
            }
        };
        // A file that is gone was more likely moved than mended.
        if text.is_empty() {
            continue;
        }
        let of_line = |line| digest(path, &excerpt(line));
        let present: HashSet<_> = block_in_place(|| text.lines().map(of_line).collect());
        let ignored: HashSet<_> = text.lines().filter_map(ignored_code).map(of_line).collect();
        for &(digest, catch) in &named {
            // A line that was only reworded has been named again.
            let is_successor = |(_, later): &(&str, &Catch)| {
                later.at > catch.at
                    && later.rule == catch.rule
                    && later.line.abs_diff(catch.line) <= 2
            };
            if present.contains(digest) {
                fates.left += 1;
            } else if ignored.contains(digest) {
                fates.dismissed += 1;
            } else if !named.iter().any(is_successor) {
                fates.mended += 1;
            }
        }
    }
    fates
}
