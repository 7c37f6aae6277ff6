//! Comments that are stored but never fingerprinted, judged or shown to a model.

use std::sync::LazyLock;

use proto::vocabulary::ActorKind;
use regex::Regex;

use super::{thread::Comment, trust};
use crate::text::pattern;

const CI_BOTS: [&str; 7] = [
    "circleci",
    "codecov",
    "coveralls",
    "github-actions",
    "netlify",
    "sonarcloud",
    "vercel",
];

static PICTOGRAPHS: LazyLock<Regex> = LazyLock::new(|| {
    let emoji = r"(?:\p{Extended_Pictographic}|\p{Regional_Indicator}|[0-9#*]\x{FE0F}?\x{20E3})";
    let glue = r"[\s\p{Emoji_Modifier}\x{200D}\x{FE0E}\x{FE0F}\x{E0020}-\x{E007F}]";
    pattern(&format!("^{glue}*(?:{emoji}{glue}*)+$"))
});

static CI_NOTICE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?is)(?:build|check|ci|coverage|deploy|preview|workflow).{0,200}(?:complete|failed|passed|ready|status|succeed)",
    )
});

/// Whether a comment is hidden, empty, only emoji, or a CI bot's status report.
pub fn is_noise(comment: &Comment) -> bool {
    let body = comment.body.trim();
    let could_be_emoji = !body.bytes().any(|byte| byte.is_ascii_alphabetic());
    comment.is_hidden
        || body.is_empty()
        || (could_be_emoji && PICTOGRAPHS.is_match(body))
        || is_ci_notice(comment)
}

fn is_ci_notice(comment: &Comment) -> bool {
    comment.actor.actor_kind == ActorKind::Bot
        && CI_BOTS
            .iter()
            .any(|bot| trust::is_named(&comment.actor, bot))
        && CI_NOTICE.is_match(&comment.body)
}

#[cfg(test)]
mod tests {
    use proto::vocabulary::Association;

    use super::*;
    use crate::testing::{actor, comment};

    #[test]
    fn only_empty_and_emoji_bodies_are_noise() {
        for body in ["", " \n", "👍", "👍🏽 🎉", "👩‍💻", "🇯🇵", "1️⃣"] {
            assert!(is_noise(&comment("c", body)), "{body}");
        }
        for body in [":+1:", "1", "#", "👍 ok", "了解🙏", "The build failed"] {
            assert!(!is_noise(&comment("c", body)), "{body}");
        }
    }

    #[test]
    fn a_ci_bot_is_noise_only_when_it_reports_a_status() {
        let by_bot = |body| Comment {
            actor: actor("codecov", ActorKind::Bot, Association::None),
            ..comment("c", body)
        };
        assert!(is_noise(&by_bot("Coverage check passed")));
        assert!(!is_noise(&by_bot("This line has no test")));
    }
}
