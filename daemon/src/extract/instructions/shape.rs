//! Tells what part a heading, a lead-in or a list plays, from its form and its wording together.

use super::{
    context::Context,
    outline::{Item, List, Node, Text},
    passage::{self, RULE_CHARACTERS, Sentence},
    wording::{self, Force, Tone},
};
use crate::text::markdown;

pub fn is_bold_heading(text: &Text) -> bool {
    let is_label = wording::is_prohibition(&text.text) || wording::force(&text.text) == Force::None;
    text.is_all_bold
        && is_label
        && !wording::is_aside(&text.text)
        && !text.text.ends_with(['.', '。'])
}

/// "Never log tokens" is an instruction, and "What you must know" is not.
pub fn is_instruction_heading(title: &str) -> bool {
    wording::is_command(title) && !is_label(title)
}

pub fn is_label(title: &str) -> bool {
    wording::is_prohibition(title) || wording::is_stem(title) || wording::is_announcement(title)
}

pub fn is_only_announcement(statement: &[Sentence]) -> bool {
    let mut instructions = statement
        .iter()
        .filter(|sentence| sentence.force > Force::None);
    instructions.all(|sentence| wording::is_announcement(&sentence.text))
}

/// Whether what is listed below a lead-in only spells out the instruction that the lead-in gives.
pub fn is_instruction_with_parts(lead_in: &[Sentence]) -> bool {
    let is_last_a_label = lead_in.last().is_some_and(|last| is_label(&last.text));
    passage::force_of(lead_in) > Force::None && !(is_last_a_label && lead_in.len() == 1)
}

pub fn is_listed_instruction(sentences: &[Sentence], context: &Context) -> bool {
    let force = passage::force_of(sentences);
    match context.tone {
        Tone::Rules => {
            force > Force::None
                || context.has_verb()
                || !wording::is_reference(&passage::join(sentences))
        }
        Tone::Neutral => force > Force::None,
        Tone::Description => force == Force::Firm,
    }
}

pub fn is_mostly_instructions(list: &List) -> bool {
    let is_instruction = |item: &&Item| force_of_item(item) > Force::None;
    list.items.iter().filter(is_instruction).count() * 2 >= list.items.len()
}

/// Whether a block below `parent` may hold instructions, and is not just its examples or notes.
pub fn may_instruct(child: &Node, parent: &Text) -> bool {
    let Node::List(list) = child else {
        return matches!(child, Node::Table(_));
    };
    let is_aside = |item: &Item| opening(item).is_some_and(|text| wording::is_aside(&text.text));
    let is_instruction = |item: &Item| force_of_item(item) > Force::None;
    if parent.text.ends_with(['.', '。']) {
        list.items.iter().any(is_instruction)
    } else {
        !list.items.iter().all(is_aside)
    }
}

fn opening(item: &Item) -> Option<&Text> {
    match item.nodes.first() {
        Some(Node::Paragraph(text)) => Some(text),
        _ => None,
    }
}

fn force_of_item(item: &Item) -> Force {
    opening(item).map_or(Force::None, |text| {
        passage::force_of(&passage::sentences(text))
    })
}

/// Whether a nested item is an instruction that can be understood without its parent.
pub fn is_independent(item: &Item) -> bool {
    let Some(text) = opening(item) else {
        return false;
    };
    passage::sentences(text).first().is_some_and(|first| {
        first.force == Force::Firm
            && !wording::leans_on_previous(&first.text)
            && !wording::is_aside(&first.text)
            && !first.text.starts_with("Avoid: ")
    })
}

/// A short, flat list or one line of code, as part of a sentence.
pub fn on_one_line(nodes: &[Node]) -> Option<String> {
    let line = match nodes {
        [Node::List(list)] => {
            let items: Option<Vec<String>> = list.items.iter().map(only_text).collect();
            items?.join("; ")
        }
        [Node::Code(fenced)] => match fenced.lines().collect::<Vec<_>>()[..] {
            [_, code, _] => markdown::inline_code(code.trim()),
            _ => return None,
        },
        _ => return None,
    };
    (line.chars().count() <= RULE_CHARACTERS).then_some(line)
}

fn only_text(item: &Item) -> Option<String> {
    let [Node::Paragraph(text)] = &item.nodes[..] else {
        return None;
    };
    let line = passage::one_line(text);
    Some(line.trim_end_matches(['.', '。']).to_owned())
}
