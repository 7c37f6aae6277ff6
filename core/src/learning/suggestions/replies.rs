//! What the replies in a thread made of a request.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{markdown::Block, pattern};

static AGREEMENT: LazyLock<Regex> = LazyLock::new(|| {
    phrases(
        "done|fixed|updated|changed|addressed|will do|agreed",
        "(修正|対応|変更|直)(いた|致)?しま(した|す)|承知",
    )
});
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    phrases(
        "disagree|i'd rather|i don't (think|agree)|i('d)? prefer not|won't ?(fix|do|change)\
        |not (going|planning) to|false (positive|alarm)|not (applicable|an issue|a bug|true|worth)\
        |(doesn't|does not) apply|(that|this)('s| is) (wrong|incorrect)|by design|as intended\
        |intentional(ly)?|deliberate(ly)?|on purpose|(keep|leav)(e|ing)? (it|this)|as[ -]is|^(no|nope)[,.]\
        |declin(ed?|ing)|^(rejected|rejecting|skipped|skipping|ignored|dismissed)|out of scope|unchanged\
        |no (code )?changes?|(changed|did|fixed) nothing|not (needed|necessary)|left (it|this)\
        |(not|nothing|never|cannot|[a-z]+n't)( [a-z]+){0,3} \
        (done|fix(ed|ing)?|updat(ed?|ing)|chang(ed?|ing)|address(ed|ing)?|appl(y|ied|ying)|agreed?)",
        "[こそ]のまま|意図的|見送|誤検知|却下|不採用|現状維持|お断り|仕様です|(修正|対応|変更)は?(不要|なし|無し)\
        |(修正|対応|変更|採用|反映|承知|直)[はも]?(いた|致)?(し|でき|行い|行って)(て)?(い|おり)?(ません|ない|かね)",
    )
});
/// Whoever says this gives way to the other side.
static CONCESSION: LazyLock<Regex> = LazyLock::new(|| {
    phrases(
        "you('re| are) right|good (catch|point|call)|fair (enough|point)|makes sense",
        "確かに|なるほど",
    )
});
/// Whoever says this takes back what they said.
static RETRACTION: LazyLock<Regex> = LazyLock::new(|| {
    phrases(
        "my (bad|mistake)|ignore (me|my|this comment)|never ?mind|nvm|disregard|scratch that\
        |i was wrong|i misread|i (withdraw|retract)|i take (it|that) back|i stand corrected",
        "取り下げ|勘違い|無視してください",
    )
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Unanswered,
    Accepted,
    Refused,
    /// The reviewer no longer asks for it.
    Withdrawn,
}

/// What a comment would mean as a reply. It depends on who asked, so that is settled later.
#[derive(Debug, Clone, Copy)]
pub struct Reply {
    agrees: bool,
    refuses: bool,
    concedes: bool,
    retracts: bool,
}

impl Reply {
    /// Only the writer's own prose counts, and not what they quote.
    pub fn of(blocks: &[Block]) -> Self {
        let mut prose = String::new();
        for block in blocks {
            if let Block::Prose(paragraph) = block {
                prose.push_str(&paragraph.to_lowercase().replace('’', "'"));
                prose.push('\n');
            }
        }
        Self {
            agrees: AGREEMENT.is_match(&prose),
            refuses: REFUSAL.is_match(&prose),
            concedes: CONCESSION.is_match(&prose),
            retracts: RETRACTION.is_match(&prose),
        }
    }
}

impl Outcome {
    /// The outcome after a further comment by the reviewer who asked.
    pub fn after_own(self, reply: Reply) -> Self {
        if reply.retracts || (self == Self::Refused && reply.concedes) {
            Self::Withdrawn
        } else {
            self
        }
    }

    /// The outcome after a comment by someone else, whose last word counts.
    pub fn after_other(self, reply: Reply) -> Self {
        if self == Self::Withdrawn {
            self
        } else if reply.refuses {
            Self::Refused
        } else if reply.agrees || reply.concedes || reply.retracts {
            Self::Accepted
        } else {
            self
        }
    }
}

fn phrases(english: &str, japanese: &str) -> Regex {
    pattern(&format!(
        r"(?-u:\b)(?:{english})(?: |\n|(?-u:\b))|{japanese}"
    ))
}
