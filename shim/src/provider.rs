//! Noticing that the agent which runs us is one that the daemon started as a model provider.

use proto::PROVIDER_DIRECTORY_PREFIX;

/// Such an agent may load the user's hooks and servers, and must not call back into the daemon.
pub fn is_inside_provider() -> bool {
    let Ok(cwd) = std::env::current_dir() else {
        return false;
    };
    cwd.iter().any(|part| {
        part.to_string_lossy()
            .starts_with(PROVIDER_DIRECTORY_PREFIX)
    })
}
