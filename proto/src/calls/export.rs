//! Writing the active rules into a checkout. The daemon plans that, and the caller writes.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::call;
use crate::{RepoName, export::Format};

call!(PlanExport => PlannedExport, "ctl/export", repeatable: true);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlanExport {
    pub format: Format,
    /// The absolute path of the folder to write into. Without one, the export is for printing.
    pub folder: Option<PathBuf>,
    /// Only this many of the most requested rules.
    pub top: Option<usize>,
    /// Whether the earlier export's `top` stands in for a missing one.
    pub is_check: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlannedExport {
    pub repo: RepoName,
    pub plan: ExportPlan,
    /// The sentences of the active rules that the team has changed or removed, and that this home
    /// has not. The export leaves them as it finds them.
    pub held: Vec<String>,
}

/// What an export will do to a folder. Files are named from that folder.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ExportPlan {
    /// Whether the folder holds an export in this format already.
    pub has_earlier: bool,
    /// Each file that the export has afterwards, with its new text if it has to be written. A
    /// formatter's work is no reason to write it.
    pub files: BTreeMap<String, Option<String>>,
    pub removals: Vec<String>,
    pub top: Option<usize>,
    /// How many of this home's rules it has.
    pub rules: usize,
    /// How many rules stay that are not active here in that wording.
    pub kept: usize,
    /// How many rules lost their reason and example, so that the file fits its reader.
    pub shortened: usize,
    /// The sentences of the rules that are past `top`, or for which there is no room.
    pub left_out: Vec<String>,
    /// Whether the reader will cut the file even so, because of what other people put there.
    pub is_too_long: bool,
}
