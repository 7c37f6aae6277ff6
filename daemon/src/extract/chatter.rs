//! Threads that are plainly not worth a model's time. When in doubt, the model is asked.

use proto::vocabulary::SkipReason;

use crate::{
    model::thread::Comment,
    text::terms::{self, Script},
};

const SMALL_TALK: &str = "a above ack addressed again agreed ah all also and approved as awesome below by catch \
    change changes contribution cool ditto done excellent fine fix fixed for good great here i idea is it job lgtm \
    look looking looks lot makes me much nice nit now oh ok okay oops otherwise overall perfect point pr really review \
    right s same sense sgtm ship so sounds sure thank thanks that the this thx to too ty typo typos updated very welcome \
    well will work yeah yep yes you your \
    修正 対応 確認 了解 承知 指摘 同上 良 思 問題 誤字 タイポ ナイス レビュー";

pub fn verdict(comments: &[Comment]) -> Option<SkipReason> {
    let said = comments
        .iter()
        .flat_map(|comment| comment.body.split_whitespace())
        .filter(|word| !word.starts_with('@'));
    let said = terms::normalized(&said.collect::<Vec<_>>().join(" ")).to_lowercase();
    let words: Vec<_> = terms::runs(&said).collect();
    let is_small_talk = |(script, word): &(Script, &str)| {
        *script == Script::Hiragana
            || *word == "1"
            || SMALL_TALK.split_whitespace().any(|known| known == *word)
    };
    let is_typo = words
        .iter()
        .any(|(_, word)| ["typo", "typos", "誤字", "タイポ"].contains(word));
    words.iter().all(is_small_talk).then_some(if is_typo {
        SkipReason::Typo
    } else {
        SkipReason::PraiseOrChitchat
    })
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
