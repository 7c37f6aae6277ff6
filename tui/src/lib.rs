//! What people run: the command line, guided setup and the review console.
//!
//! A module imports only from the rows below its own.
//!
//! | Row | Modules | Job |
//! | --- | --- | --- |
//! | 5 | `app` | Parses the arguments, and turns an error into a line and an exit code |
//! | 4 | `commands` | One file for each command, with its arguments |
//! | 3 | `console`, `agents`, `service` | The review console, agents' settings, the system service |
//! | 2 | `session` | Calls the daemon and prints its answers |
//! | 1 | `present`, `rule_files`, `term` | Answers as text, rules as agents' files, the terminal |
//! | 0 | `sanitize`, `entry_points`, `git`, `programs`, `user_files` | Small tools for the rest |

mod agents;
mod app;
mod commands;
mod console;
mod entry_points;
mod line_diff;
mod present;
mod programs;
mod rule_files;
mod sanitize;
mod service;
mod session;
mod term;
mod user_files;
mod wrapping;

pub use app::run;
pub use entry_points::EntryPoints;
