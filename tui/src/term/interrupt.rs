//! Ends the program tidily on Ctrl-C.

use std::{io, process, sync::mpsc, thread};

use console::Term;
use tokio::signal::unix::{SignalKind, signal};

/// The status that shells report for a program that Ctrl-C ended.
pub const INTERRUPTED_EXIT_CODE: u8 = 130;

/// From now on, Ctrl-C restores the cursor, prints `farewell` and exits.
///
/// The signal is awaited on a thread of its own, because the main thread blocks in prompts.
pub fn exit_on_interrupt(farewell: &'static str) {
    let (ready_sender, ready) = mpsc::channel();
    thread::spawn(move || -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(async {
            let mut interrupts = signal(SignalKind::interrupt())?;
            let _ = ready_sender.send(());
            interrupts.recv().await;
            let _ = Term::stderr().show_cursor();
            eprintln!("\n{farewell}");
            process::exit(INTERRUPTED_EXIT_CODE.into())
        })
    });
    // If the thread could not listen, Ctrl-C still ends the program in the usual way.
    let _ = ready.recv();
}
