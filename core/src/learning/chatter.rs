//! Recognises threads that are plainly not worth a model's time. When in doubt, the model is asked.

use std::{collections::HashSet, sync::LazyLock};

use proto::vocabulary::SkipReason;

use crate::{
    model::thread::Comment,
    text::terms::{self, Script},
};

const SMALL_TALK: &str = "a above ack addressed again agreed ah all also and approved as awesome below by catch \
    change changes contribution cool ditto done excellent fine fix fixed for good great here i idea is it job lgtm \
    look looking looks lot makes me much nice nit now oh ok okay oops otherwise overall perfect point pr ptal really review \
    right s same sense sgtm ship so sounds sure thank thanks that the this thx to too ty typo typos updated very welcome \
    well will work yeah yep yes you your \
    修正 対応 確認 了解 承知 指摘 同上 良 思 問題 誤字 タイポ ナイス レビュー";
const TYPO: [&str; 4] = ["typo", "typos", "誤字", "タイポ"];

static SMALL_TALK_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| SMALL_TALK.split_whitespace().collect());

/// Why the thread can be skipped, or `None` when any word in it has substance.
pub fn verdict(comments: &[Comment]) -> Option<SkipReason> {
    if !comments.iter().all(|comment| is_small_talk(&comment.body)) {
        return None;
    }
    let names_typo = |comment: &Comment| {
        terms::runs(&folded(&comment.body)).any(|(_, word)| TYPO.contains(&word))
    };
    if comments.iter().any(names_typo) {
        Some(SkipReason::Typo)
    } else {
        Some(SkipReason::PraiseOrChitchat)
    }
}

/// Whether the text only thanks, praises or acknowledges.
pub fn is_small_talk(text: &str) -> bool {
    terms::runs(&folded(text)).all(|(script, word)| {
        // Hiragana alone spells particles and politeness, and "1" is what remains of "+1".
        script == Script::Hiragana || word == "1" || SMALL_TALK_WORDS.contains(word)
    })
}

/// The text in lower case, without mentions.
fn folded(text: &str) -> String {
    let words: Vec<&str> = text
        .split_whitespace()
        .filter(|word| !word.starts_with('@'))
        .collect();
    terms::normalized(&words.join(" ")).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::comment;

    #[test]
    fn one_word_of_substance_is_enough_to_ask_the_model() {
        let of = |first, second| verdict(&[comment("a", first), comment("b", second)]);
        assert_eq!(
            of(
                "LGTM, thanks @someone! :+1:",
                "ご指摘ありがとうございます。修正しました。"
            ),
            Some(SkipReason::PraiseOrChitchat)
        );
        assert_eq!(of("nit: typo", "Done."), Some(SkipReason::Typo));
        assert_eq!(of("No unwrap here.", "Done."), None);
        assert_eq!(of("定数にしてください", "修正しました"), None);
    }
}
