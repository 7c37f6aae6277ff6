//! The usual kinds of row. Each fails unless the answer holds `expected`, so that a command which
//! finds nothing to do is not taken for a quick one.

use std::time::Duration;

use crate::{
    support::*,
    table::Row,
    world::{World, await_phrase, timed},
};

/// So many samples are taken of what adds to the store.
pub const WRITES: usize = 5;

/// A whole process of the command line.
pub fn command(line: &'static str, expected: &'static str) -> Row {
    Row::sampled(line, move |world| holding(expected, world.run(line)))
}

pub fn command_once(line: &'static str, expected: &'static str) -> Row {
    Row::repeated(1, line, move |world| holding(expected, world.run(line)))
}

/// A decision on a terminal, from its start to its outcome, with its phrase typed at once.
pub fn decision(name: &'static str, arguments: fn(&mut World) -> String) -> Row {
    Row::repeated(WRITES, name, move |world| {
        let line = format!("{name} {}", arguments(world));
        let words = Vec::from_iter(line.split(' '));
        let phrase = if name == "add" {
            &words[..1]
        } else {
            &words[..2]
        };
        confirm(world, &words, &phrase.join(" "), "(revision ")
    })
}

pub fn confirm(world: &World, words: &[&str], phrase: &str, expected: &str) -> Duration {
    let (took, mut terminal) = timed(|| {
        let mut terminal = world.sandbox.pty(words);
        await_phrase(&terminal, "to confirm");
        let before = terminal.screen();
        assert!(!before.contains(expected), "too early: {before}");
        terminal.send(&format!("{phrase}\r"));
        await_phrase(&terminal, expected);
        terminal
    });
    assert_eq!(terminal.finish(), 0, "{}", terminal.screen());
    took
}

/// A call over a connection that is open already.
pub fn tool(name: &'static str, arguments: fn(&mut World) -> Value, expected: &'static str) -> Row {
    Row::sampled(&format!("tool {name}"), move |world| {
        let arguments = arguments(world);
        let (took, answer) = world.client().call(name, &arguments);
        holding(expected, (took, answer.to_string()))
    })
}

/// A whole process of the hook, in a new conversation.
pub fn hook(event: &'static str, fields: Value, expected: &'static str) -> Row {
    Row::sampled(&format!("hook {event}"), move |world| {
        holding(
            expected,
            world.hook(event, fastrand::u64(..), fields.clone()),
        )
    })
}

#[track_caller]
pub fn holding(expected: &str, (took, answer): (Duration, String)) -> Duration {
    let beginning = &answer[..answer.floor_char_boundary(2000)];
    assert!(answer.contains(expected), "no {expected:?} in {beginning}");
    took
}
