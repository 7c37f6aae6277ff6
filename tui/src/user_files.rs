//! Changing files that belong to the user or to another program.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use proto::{Error, Result};

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        text => text.map(Some).map_err(Error::io("read", path)),
    }
}

/// Replaces the file in one step, keeping its mode, and keeping a link to it a link.
pub fn write(path: &Path, text: &str) -> Result<()> {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let replace = || {
        let directory = real.parent().unwrap_or(&real);
        fs::create_dir_all(directory)?;
        let mut temporary = tempfile::NamedTempFile::new_in(directory)?;
        if let Ok(found) = real.metadata() {
            temporary.as_file().set_permissions(found.permissions())?;
        }
        temporary
            .write_all(text.as_bytes())
            .and_then(|()| temporary.as_file().sync_all())?;
        temporary.persist(&real).map(drop).map_err(io::Error::from)
    };
    replace().map_err(Error::io("write", path))
}

pub fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).map_err(Error::io("remove", path))
}
