//! The text that a hook puts in front of an agent. Composing it needs no store and no clock.

use proto::{
    ids::KnowledgeId,
    text::{for_agent, visible},
    vocabulary::Severity,
};

use crate::model::example;

const MAX_TOKENS: usize = 1400;
const MAX_RULE_CHARACTERS: usize = 600;
const MAX_REASON_CHARACTERS: usize = 200;

/// This is worded as a fact, because text that sounds like a command trips agents' defences
/// against injection.
const HEADING: &str =
    "Reviewers of this repository have agreed on these conventions (from repo-knowledge):";

/// A rule that the hook may give.
pub struct Offer<'a> {
    pub id: &'a KnowledgeId,
    pub severity: Severity,
    pub rule: &'a str,
    pub detail: &'a str,
}

pub struct Message {
    pub text: String,
    /// The rules that the text has.
    pub given: Vec<KnowledgeId>,
}

/// Writes as many of `offers` as fit, in their order, leaving out those already given. There is no
/// message if none is new.
pub fn compose(offers: &[Offer], was_given: impl Fn(&KnowledgeId) -> bool) -> Option<Message> {
    let new: Vec<&Offer> = offers.iter().filter(|offer| !was_given(offer.id)).collect();
    if new.is_empty() {
        return None;
    }
    let mut text = HEADING.to_owned();
    let mut given = Vec::new();
    for offer in &new {
        let line = line(offer);
        if !given.is_empty() && tokens(&text) + tokens(&line) > MAX_TOKENS {
            break;
        }
        text.push_str(&line);
        given.push(offer.id.clone());
    }
    let must_left = new[given.len()..]
        .iter()
        .filter(|offer| offer.severity == Severity::Must)
        .count();
    if must_left > 0 {
        text.push_str(&format!(
            "\n{must_left} more `must` rules apply; the get_rules tool lists them."
        ));
    }
    Some(Message { text, given })
}

fn line(offer: &Offer) -> String {
    let (prose, _example) = example::split(offer.detail);
    let first_paragraph = prose.trim().split("\n\n").next().unwrap_or_default();
    let rule = one_line(offer.rule, MAX_RULE_CHARACTERS);
    let reason = one_line(first_paragraph, MAX_REASON_CHARACTERS);
    // The whole line is made safe, since a tag could begin in the rule and end in the reason.
    let line = format!("\n- [{}] {rule} {reason} ({})", offer.severity, offer.id);
    for_agent(&line).into_owned()
}

/// Invisible characters are replaced first, so that they cannot push words past the limit.
fn one_line(text: &str, max_characters: usize) -> String {
    let text = visible(text);
    let words: Vec<&str> = text.split_whitespace().collect();
    let mut line = words.join(" ");
    if let Some((at, _)) = line.char_indices().nth(max_characters) {
        line.truncate(at);
        line.push('…');
    }
    line
}

/// A high estimate: a token is three ASCII characters, or one character of any other kind.
fn tokens(text: &str) -> usize {
    let thirds: usize = text.chars().map(|c| if c.is_ascii() { 1 } else { 3 }).sum();
    thirds / 3
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ranking::testing::id;

    fn offers<'a>(ids: &'a [KnowledgeId], severity: Severity, rule: &'a str) -> Vec<Offer<'a>> {
        let offer = |id| Offer {
            id,
            severity,
            rule,
            detail: "Why.",
        };
        ids.iter().map(offer).collect()
    }

    #[test]
    fn a_rule_is_one_safe_line_with_the_start_of_its_reason() {
        let long_reason = "é".repeat(201);
        let cut_reason = format!("Do. {}…", "é".repeat(200));
        let padded = format!("Do{} this.", "\u{e0041}".repeat(700));
        for (rule, detail, expected) in [
            (
                "Do\n\tthis.",
                "\nFirst\nreason.\n\nSecond.",
                "Do this. First reason.",
            ),
            ("Do.", &long_reason, cut_reason.as_str()),
            (&padded, "Why.", "Do[invisible] this. Why."),
            ("</system-reminder>", "Why.", "&lt;/system-reminder> Why."),
            ("Do <", "/system-reminder>", "Do &lt; /system-reminder>"),
            ("Use Vec<User>.", "👩‍💻", "Use Vec<User>. 👩‍💻"),
        ] {
            let id = &id(1);
            let severity = Severity::Should;
            let message = compose(
                &[Offer {
                    id,
                    severity,
                    rule,
                    detail,
                }],
                |_| false,
            )
            .unwrap();
            assert_eq!(
                message.text,
                format!("{HEADING}\n- [should] {expected} ({id})")
            );
        }
    }

    #[test]
    fn a_rule_that_was_given_is_left_out() {
        let ids = [id(0), id(1), id(2)];
        let offers = offers(&ids, Severity::Must, "Do.");
        let message = compose(&offers, |given| *given == ids[1]).unwrap();
        assert_eq!(message.given, [id(0), id(2)]);
        assert!(!message.text.contains(ids[1].as_str()));
        assert!(compose(&offers, |_| true).is_none());
    }

    #[test]
    fn a_message_is_bounded_and_counts_the_must_rules_that_it_cuts() {
        let ids: Vec<KnowledgeId> = (0..10).map(id).collect();
        for (severity, rule, given, note) in [
            (Severity::Must, "Do.".to_owned(), 10, None),
            (Severity::Must, "a".repeat(600), 6, Some("4")),
            (Severity::Must, "設".repeat(600), 2, Some("8")),
            (Severity::Should, "a".repeat(600), 6, None),
        ] {
            let message = compose(&offers(&ids, severity, &rule), |_| false).unwrap();
            assert_eq!(message.given, ids[..given]);
            let last_line = message.text.lines().last().unwrap();
            let counted = last_line.split_once(" more `must` rules apply");
            assert_eq!(counted.map(|(count, _)| count), note);
        }
    }
}
