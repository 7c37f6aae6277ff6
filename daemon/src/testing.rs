//! Sample values that the unit tests share.

use proto::{
    Time,
    calls::Actor,
    vocabulary::{ActorKind, Association, Source, Trust},
};

use crate::model::thread::Comment;

/// The settings of every property test, so that a failure can be repeated.
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn actor(login: &str, kind: ActorKind, association: Association) -> Actor {
    Actor {
        actor_id: Some(format!("id-{login}")),
        actor_kind: kind,
        author_association: Some(association),
        login: Some(login.to_owned()),
        provider: Source::Other,
        trust: Trust::Unknown,
    }
}

pub fn comment(id: &str, body: &str) -> Comment {
    Comment {
        id: id.parse().unwrap(),
        body: body.to_owned(),
        diff_hunk: None,
        url: String::new(),
        created_at: Time::from_millis(0),
        updated_at: Time::from_millis(0),
        actor: actor("member", ActorKind::User, Association::Member),
        is_hidden: false,
    }
}
