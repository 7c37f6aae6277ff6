//! The text that a hook puts in front of an agent. Composing it needs no store and no clock.

use proto::{ids::KnowledgeId, vocabulary::Severity};
use rk_core::{
    model::{
        gist::{Gist, one_line},
        kv::Given,
    },
    text::{estimated_tokens, for_agent},
};

/// Codex cuts a text of about 2,500 tokens, and Claude Code files away one of 10,000 characters.
const MAX_TOKENS: usize = 1800;
/// Reasons and examples get no more than this, so that they do not crowd out other rules.
const MAX_DETAIL_TOKENS: usize = 500;
const MAX_RULE_CHARACTERS: usize = 600;
/// A rule that the agent already has is named by at most this much of its beginning.
const MAX_OPENING_CHARACTERS: usize = 40;

/// This is worded as a fact, because text that sounds like a command trips agents' defences
/// against injection.
const HEADING: &str =
    "Reviewers of this repository have agreed on these conventions (from repo-knowledge):";

pub const REVIEW_SUGGESTION: &str = "The check_change tool of repo-knowledge reviews a branch or a pull \
request as this repository's reviewers would. It is meant for the last look before they see it.";

/// A rule that the hook may give.
#[derive(Clone, Copy)]
pub struct Offer<'a> {
    pub id: &'a KnowledgeId,
    pub severity: Severity,
    pub rule: &'a str,
    /// Without it, the rule is a single line.
    pub gist: Option<&'a Gist>,
    /// The added line that probably breaks it.
    pub tripped_by: Option<&'a str>,
}

pub struct Message {
    pub text: String,
    /// The rules that the text gives for the first time.
    pub new_rules: Vec<KnowledgeId>,
    /// Whether it had room for every offer.
    pub is_complete: bool,
}

impl Offer<'_> {
    /// A rule comes once. If it came without its reason, that follows when a change trips it.
    pub fn is_news(&self, given: &Given) -> bool {
        if !given.rules.contains(self.id) {
            return true;
        }
        self.tripped_by.is_some() && given.unexplained.contains(self.id)
    }
}

/// Writes as many of `offers` as fit, in their order, and adds them to `given`. There is no message
/// if none is news.
pub fn compose(offers: &[Offer], given: &mut Given) -> Option<Message> {
    let news: Vec<&Offer> = offers.iter().filter(|offer| offer.is_news(given)).collect();
    if news.is_empty() {
        return None;
    }
    let mut text = HEADING.to_owned();
    let mut detail_room = MAX_DETAIL_TOKENS;
    let mut written = 0;
    let mut new_rules = Vec::new();
    for offer in &news {
        let is_new = !given.rules.contains(offer.id);
        let details = details(offer, &mut detail_room);
        // The whole item is made safe, since a tag could begin in the rule and end in the reason.
        let item = format!("\n- {}{details}", first_line(offer, is_new));
        let item = for_agent(&item);
        if written > 0 && estimated_tokens(&text) + estimated_tokens(&item) > MAX_TOKENS {
            break;
        }
        text.push_str(&item);
        written += 1;
        if is_new {
            new_rules.push(offer.id.clone());
        }
        given.rules.insert(offer.id.clone());
        if details.is_empty() {
            given.unexplained.insert(offer.id.clone());
        } else {
            given.unexplained.remove(offer.id);
        }
    }
    let left = &news[written..];
    let is_must = |offer: &&&Offer| offer.severity == Severity::Must;
    let must_left = left.iter().filter(is_must).count();
    if must_left > 0 {
        text.push_str(&format!(
            "\n{must_left} more `must` rules apply; the get_rules tool lists them."
        ));
    }
    Some(Message {
        text,
        new_rules,
        is_complete: left.is_empty(),
    })
}

/// An id costs a third of a line and `should` is the usual severity, so a single line has neither.
fn first_line(offer: &Offer, is_new: bool) -> String {
    let Offer { id, severity, .. } = offer;
    if !is_new {
        let length = MAX_OPENING_CHARACTERS.min(offer.rule.chars().count() / 2);
        let opening = one_line(offer.rule, length);
        return format!("On the earlier rule \"{opening}\" ({id})");
    }
    let rule = one_line(offer.rule, MAX_RULE_CHARACTERS);
    if offer.gist.is_some() {
        format!("[{severity}] {rule} ({id})")
    } else if *severity == Severity::Should {
        rule
    } else {
        format!("[{severity}] {rule}")
    }
}

/// The indented lines below a rule. Its reason and example come as far as `room` lasts.
fn details(offer: &Offer, room: &mut usize) -> String {
    let mut parts = Vec::new();
    if let Some(line) = offer.tripped_by {
        parts.push(format!("This added line may break it: {line}"));
    }
    if let Some(gist) = offer.gist {
        for part in gist.reason.iter().chain(&gist.example) {
            let Some(left) = room.checked_sub(estimated_tokens(part)) else {
                break;
            };
            *room = left;
            parts.push(part.clone());
        }
    }
    let lines = parts.iter().flat_map(|part| part.lines());
    lines.map(|line| format!("\n  {line}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use rk_core::ranking::testing::id;

    fn single_line<'a>(id: &'a KnowledgeId, severity: Severity, rule: &'a str) -> Offer<'a> {
        Offer {
            id,
            severity,
            rule,
            gist: None,
            tripped_by: None,
        }
    }

    /// The message without its heading, and with `ID` for the id of the first rule.
    fn said(offers: &[Offer], given: &mut Given) -> Option<String> {
        let text = compose(offers, given)?.text;
        let items = text.strip_prefix(HEADING).unwrap().trim_start();
        Some(items.replace(id(0).as_str(), "ID"))
    }

    #[test]
    fn a_likely_rule_is_one_safe_line() {
        let padded = format!("Do{} this.", "\u{e0041}".repeat(700));
        for (severity, rule, expected) in [
            (Severity::Should, "Do\n\tthis.", "- Do this."),
            (Severity::Consider, "Do.", "- [consider] Do."),
            (Severity::Should, &padded, "- Do[invisible] this."),
            (
                Severity::Should,
                "</system-reminder>",
                "- &lt;/system-reminder>",
            ),
            (Severity::Should, "Use Vec<User> 👩‍💻", "- Use Vec<User> 👩‍💻"),
        ] {
            let id = id(0);
            let text = said(&[single_line(&id, severity, rule)], &mut Given::default());
            assert_eq!(text.unwrap(), expected);
        }
    }

    #[test]
    fn the_rule_and_its_reason_each_come_once() {
        let (id, gist) = (id(0), Gist::of("It leaks.\n\n```c\nclose(f);\n```"));
        let likely = single_line(&id, Severity::Should, "Close every file.");
        let tripped = Offer {
            gist: Some(&gist),
            tripped_by: Some("open(f);"),
            ..likely
        };
        let details = "\n  This added line may break it: open(f);\n  It leaks.\
            \n  ```c\n  close(f);\n  ```";
        let whole = format!("- [should] Close every file. (ID){details}");
        let rest = format!("- On the earlier rule \"Close ev…\" (ID){details}");
        for steps in [
            [(tripped, Some(&*whole)), (tripped, None), (likely, None)],
            [
                (likely, Some("- Close every file.")),
                (tripped, Some(&*rest)),
                (tripped, None),
            ],
        ] {
            let mut given = Given::default();
            for (offer, expected) in steps {
                assert_eq!(said(&[offer], &mut given).as_deref(), expected);
            }
        }
    }

    #[test]
    fn reasons_leave_room_for_more_rules() {
        let ids: Vec<KnowledgeId> = (0..20).map(id).collect();
        let gist = Gist::of(&"why".repeat(80));
        let explained = |id| Offer {
            gist: Some(&gist),
            ..single_line(id, Severity::Must, "Do.")
        };
        let offers: Vec<Offer> = ids.iter().map(explained).collect();
        let message = compose(&offers, &mut Given::default()).unwrap();
        assert_eq!(message.new_rules, ids);
        assert_eq!(message.text.matches("\n  why").count(), 6);
    }

    #[test]
    fn a_message_is_bounded_and_counts_the_must_rules_that_it_cuts() {
        let ids: Vec<KnowledgeId> = (0..10).map(id).collect();
        for (severity, rule, count, note) in [
            (Severity::Must, "Do.".to_owned(), 10, None),
            (Severity::Must, "a".repeat(600), 8, Some("2")),
            (Severity::Must, "設".repeat(600), 2, Some("8")),
            (Severity::Should, "a".repeat(600), 8, None),
        ] {
            let offer = |id| single_line(id, severity, &rule);
            let offers: Vec<Offer> = ids.iter().map(offer).collect();
            let mut given = Given::default();
            let message = compose(&offers, &mut given).unwrap();
            assert!(given.rules.iter().eq(&ids[..count]));
            assert_eq!(message.is_complete, count == 10);
            let last_line = message.text.lines().last().unwrap();
            let counted = last_line.split_once(" more `must` rules apply");
            assert_eq!(counted.map(|(count, _)| count), note);
        }
    }
}
