//! The configuration in force, which follows the file.

mod edit;
mod parse;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use proto::{Code, Error, Result};
use rk_core::{
    model::config::Config,
    text::{self, ParseError},
};

pub use self::edit::ConfigEditor;
use super::os::files::{self, Stamp};

const MAX_BYTES: u64 = 1 << 20;

/// Only keys that repo-knowledge-mcp knows too, so that going back to it stays possible.
const DEFAULTS: &str = include_str!("defaults.json");

/// The last good configuration, and what is wrong with the file if that is not what it holds.
#[derive(Debug, Clone)]
pub struct Settings {
    pub config: Arc<Config>,
    pub error: Option<Error>,
}

impl Settings {
    /// The configuration to take consent from. A broken edit may have been meant to withdraw it.
    pub fn for_consent(&self) -> Result<&Config> {
        match &self.error {
            Some(error) => Err(error
                .clone()
                .hint("Nothing is sent to a model until the file is mended.")),
            None => Ok(&self.config),
        }
    }
}

pub struct ConfigFile {
    path: PathBuf,
    loaded: Mutex<(Option<Stamp>, Settings)>,
    editing: Mutex<()>,
}

impl ConfigFile {
    /// Creates the file if it is missing. With no last good configuration yet, a broken one is an
    /// error.
    pub fn open(path: PathBuf) -> Result<Self> {
        files::refuse_symlink(&path)?;
        if !path.exists() {
            files::replace(&path, DEFAULTS.as_bytes())?;
        }
        files::restrict(&path, files::FILE_MODE)?;
        let stamp = Stamp::read(&path);
        let settings = Settings {
            config: Arc::new(Self::read(&path)?),
            error: None,
        };
        Ok(Self {
            path,
            loaded: Mutex::new((stamp, settings)),
            editing: Mutex::default(),
        })
    }

    pub fn read(path: &Path) -> Result<Config> {
        let parsed = match files::read_regular(path, MAX_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Config::default()),
            bytes => bytes
                .map_err(ParseError::from)
                .and_then(|bytes| parse::config(&bytes)),
        };
        parsed.map_err(|flaw| invalid(flaw, path))
    }

    /// Looks at the file on every use: that costs one `stat`, and withdrawn consent holds at once.
    pub fn current(&self) -> Settings {
        let stamp = Stamp::read(&self.path);
        let (loaded_stamp, settings) = &mut *self.loaded.lock();
        if *loaded_stamp != stamp {
            *loaded_stamp = stamp;
            match Self::read(&self.path) {
                Ok(config) => {
                    *settings = Settings {
                        config: Arc::new(config),
                        error: None,
                    }
                }
                Err(error) => {
                    tracing::warn!("keeping the last good configuration: {}", error.message);
                    settings.error = Some(error);
                }
            }
        }
        settings.clone()
    }

    /// Changes the file, unless it is broken or the change would break it.
    pub fn edit(&self, edit: impl FnOnce(&ConfigEditor, &Config)) -> Result<()> {
        let _only_one = self.editing.lock();
        Self::edit_at(&self.path, edit)
    }

    /// [`Self::edit`] for a file that is not in force.
    pub fn edit_at(path: &Path, edit: impl FnOnce(&ConfigEditor, &Config)) -> Result<()> {
        let config = Self::read(path)?;
        let bytes = files::read_regular(path, MAX_BYTES).unwrap_or_else(|_| DEFAULTS.into());
        let before = text::decode(&bytes).map_err(|flaw| invalid(flaw, path))?;
        let editor = ConfigEditor::new(&before)?;
        edit(&editor, &config);
        let after = editor.into_text();
        parse::config(after.as_bytes()).map_err(|flaw| invalid(flaw, path))?;
        if after == before {
            Ok(())
        } else {
            files::replace(path, after.as_bytes())
        }
    }
}

fn invalid(flaw: ParseError, path: &Path) -> Error {
    Code::ConfigInvalid
        .because(flaw.in_file(path).to_string())
        .hint("Correct the file and try again.")
}
