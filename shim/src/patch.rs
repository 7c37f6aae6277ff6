//! The format of Codex's `apply_patch` tool, which is a diff with `***` lines for headers.

const FILE_HEADERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

pub struct Patch<'a> {
    pub paths: Vec<&'a str>,
    /// The patch without its headers.
    pub hunks: String,
}

impl<'a> Patch<'a> {
    /// `None` if `text` names no file, and so is no patch.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut paths = Vec::new();
        let mut hunks = String::new();
        for line in text.split_inclusive('\n') {
            if let Some(path) = FILE_HEADERS
                .iter()
                .find_map(|header| line.strip_prefix(header))
            {
                paths.push(path.trim());
            } else if !line.starts_with("***") {
                hunks.push_str(line);
            }
        }
        if paths.is_empty() {
            return None;
        }
        Some(Self { paths, hunks })
    }
}
