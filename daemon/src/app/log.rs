//! The log: two files of bounded size. It holds names, ids and counts, never review text.

use std::{
    fs::{self, File},
    io::{self, Write},
    sync::Mutex,
};

use proto::{Error, Home, Result};
use tracing_subscriber::{Layer, filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::adapters::os::files;

const MAX_BYTES: u64 = 1 << 20;

pub fn start(home: &Home, also_to_stderr: bool) -> Result<()> {
    let log = CappedLog::open(home.clone(), also_to_stderr)?;
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), tracing::Level::INFO);
    let layer = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_writer(Mutex::new(log))
        .with_filter(ours);
    tracing_subscriber::registry()
        .with(layer)
        .try_init()
        .map_err(Error::internal)?;
    // Only the place: a panic's message can quote the text that was being handled.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(
            "panic at {}",
            panic
                .location()
                .map_or_else(|| "an unknown place".to_owned(), ToString::to_string)
        );
    }));
    Ok(())
}

struct CappedLog {
    home: Home,
    file: File,
    also_to_stderr: bool,
}

impl CappedLog {
    fn open(home: Home, also_to_stderr: bool) -> Result<Self> {
        let path = home.log();
        files::private_directory(path.parent().unwrap_or(&path))?;
        Ok(Self {
            file: append_to(&home).map_err(Error::io("open", &path))?,
            home,
            also_to_stderr,
        })
    }
}

fn append_to(home: &Home) -> io::Result<File> {
    files::private_options()
        .create(true)
        .append(true)
        .open(home.log())
}

impl Write for CappedLog {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.also_to_stderr {
            let _ = io::stderr().write_all(line);
        }
        if self.file.metadata()?.len() + line.len() as u64 > MAX_BYTES {
            fs::rename(self.home.log(), self.home.previous_log())?;
            self.file = append_to(&self.home)?;
        }
        self.file.write_all(line)?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_keeps_two_files_of_bounded_size() {
        let scratch = tempfile::tempdir().unwrap();
        let home = Home::at(scratch.path()).unwrap();
        let mut log = CappedLog::open(home.clone(), false).unwrap();
        for _ in 0..3500 {
            log.write_all(&[b'x'; 1000]).unwrap();
        }
        let sizes: Vec<_> = files::walk(home.root())
            .unwrap()
            .iter()
            .map(|path| path.metadata().unwrap().len())
            .collect();
        assert_eq!(sizes.len(), 2);
        assert!(sizes.iter().all(|size| *size <= MAX_BYTES), "{sizes:?}");
    }
}
