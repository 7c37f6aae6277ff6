//! Reading the JSONL logs a line at a time, setting aside the lines that cannot be read.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use proto::{Error, Result, calls::Problem};
use rk_core::text::ParseError;

use super::records::Records;
use crate::adapters::os::files;

/// A log that is damaged throughout must not flood the ledger with complaints.
const MAX_REPORTED: usize = 100;

fn paths(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut logs = Vec::new();
    for entry in std::fs::read_dir(directory)
        .map_err(Error::io("list", directory))?
        .flatten()
    {
        if !matches!(
            entry.file_name().to_str(),
            Some("knowledge" | "transactions")
        ) && !entry.path().is_symlink()
        {
            logs.extend(files::walk(&entry.path())?);
        }
    }
    logs.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "jsonl")
    });
    logs.sort();
    Ok(logs)
}

/// The size of all logs together, which grows whenever repo-knowledge-mcp writes.
pub fn total_bytes(directory: &Path) -> Result<u64> {
    Ok(paths(directory)?
        .iter()
        .filter_map(|path| path.metadata().ok())
        .map(|found| found.len())
        .sum())
}

pub fn read_all(
    directory: &Path,
    records: &mut Records,
    set_aside: &mut Vec<Problem>,
) -> Result<()> {
    for path in paths(directory)? {
        read(&path, records, set_aside)?;
    }
    Ok(())
}

/// A file that cannot be read at all is an error: adopting without it would lose it for good.
pub fn read(path: &Path, records: &mut Records, set_aside: &mut Vec<Problem>) -> Result<()> {
    let file = BufReader::new(File::open(path).map_err(Error::io("read", path))?);
    for (line, number) in file.split(b'\n').zip(1..) {
        let line = line.map_err(Error::io("read", path))?;
        let line = line
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&line)
            .trim_ascii();
        if !line.is_empty()
            && let Err(error) = records.add(line)
            && set_aside.len() < MAX_REPORTED
        {
            let cause = if error.is_data() {
                "the record lacks a field or has a wrong one"
            } else {
                "it is not whole JSON"
            };
            set_aside.push(ParseError::at(number, format!("not adopted: {cause}")).in_file(path));
        }
    }
    Ok(())
}
