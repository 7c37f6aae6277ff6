//! The world outside: the system, git, GitHub, the models, and the home's two settings files.

pub mod config_file;
pub mod git;
pub mod github;
pub mod os;
pub mod providers;
pub mod state;
