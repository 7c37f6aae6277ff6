//! A program on a real pseudo-terminal, seen as a person would see it.

use std::{
    io::{Read, Write},
    process::Command,
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

pub struct Pty {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    pub terminal: Arc<Mutex<vt100::Parser>>,
    reader: Option<JoinHandle<()>>,
}

impl Pty {
    pub fn spawn(command: &Command, rows: u16, cols: u16) -> Self {
        let pair = portable_pty::native_pty_system()
            .openpty(PtySize {
                rows,
                cols,
                ..PtySize::default()
            })
            .unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        command
            .get_envs()
            .for_each(|(name, value)| builder.env(name, value.unwrap()));
        let child = pair.slave.spawn_command(builder).unwrap();

        let terminal = Arc::new(Mutex::new(vt100::Parser::new(
            rows.try_into().unwrap(),
            cols.try_into().unwrap(),
            0,
        )));
        let (mut output, screen) = (
            pair.master.try_clone_reader().unwrap(),
            Arc::clone(&terminal),
        );
        let reader = thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                screen.lock().unwrap().process(&buffer[..length]);
            }
        });
        Self {
            keyboard: pair.master.take_writer().unwrap(),
            master: pair.master,
            child,
            terminal,
            reader: Some(reader),
        }
    }

    pub fn screen(&self) -> String {
        self.terminal.lock().unwrap().screen().contents()
    }

    pub fn send(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn wait_for(&self, phrase: &str) {
        self.wait_until(phrase, |screen| screen.contains(phrase));
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&str) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !holds(&self.screen()) {
            assert!(
                Instant::now() < deadline,
                "{what:?} never showed on:\n{}",
                self.screen()
            );
            thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn resize(&self, rows: u16, cols: u16) {
        self.terminal
            .lock()
            .unwrap()
            .screen_mut()
            .set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.master
            .resize(PtySize {
                rows,
                cols,
                ..PtySize::default()
            })
            .unwrap();
    }

    /// Waits for the exit, and for the last of the output.
    pub fn finish(&mut self) -> u32 {
        super::eventually("the program's exit", || {
            self.child.try_wait().unwrap().is_some()
        });
        self.reader.take().map(JoinHandle::join);
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
        }
    }
}
