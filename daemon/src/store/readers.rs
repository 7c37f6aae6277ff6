//! The connections that read a ledger.

use parking_lot::{Mutex, RecursiveRwLock};
use proto::{Error, Result};
use rusqlite::Connection;

use super::{Ledger, closed_error};

/// Idle connections beyond this many are closed; each has a page cache of its own.
const KEPT: usize = 2;

pub struct Readers {
    connect: Box<dyn Fn() -> Result<Connection> + Send + Sync>,
    idle: Mutex<Vec<Connection>>,
    is_closed: RecursiveRwLock<bool>,
}

impl Readers {
    pub fn new(connect: impl Fn() -> Result<Connection> + Send + Sync + 'static) -> Self {
        Self {
            connect: Box::new(connect),
            idle: Mutex::default(),
            is_closed: RecursiveRwLock::default(),
        }
    }

    /// Reads one consistent state of the ledger, without waiting for the writer.
    pub fn read<T>(&self, read: impl FnOnce(Ledger) -> Result<T>) -> Result<T> {
        let is_closed = self.is_closed.read();
        if *is_closed {
            return Err(closed_error());
        }
        let idle = self.idle.lock().pop();
        let mut connection = idle.map_or_else(&self.connect, Ok)?;
        let result = match connection.transaction() {
            Ok(snapshot) => read(Ledger::new(&snapshot)),
            Err(error) => Err(Error::internal(error)),
        };
        let mut idle = self.idle.lock();
        if idle.len() < KEPT {
            idle.push(connection);
        }
        result
    }

    /// Waits for running reads, and refuses all later ones.
    pub(super) fn close(&self) {
        *self.is_closed.write() = true;
        self.idle.lock().clear();
    }
}
