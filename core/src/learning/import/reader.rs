//! Walks an outline. A list item is an instruction, and any other passage is prose.

use std::{slice, sync::LazyLock};

use proto::ids::Glob;
use regex::Regex;

use super::{
    Document, Instruction,
    context::{Context, Kind},
    location::Location,
    outline::{self, Item, List, Node, Text},
    wording,
};
use crate::{
    learning::suggestions::sentences,
    text::{markdown, pattern},
};

/// A line in bold serves as a heading below all real ones.
const BOLD_LEVEL: usize = 7;
/// A rule takes in further sentences while it stays this short. The rest goes into its detail.
const RULE_CHARACTERS: usize = 240;
/// An item that is no longer than this is a name, and not a statement.
const NAME_BYTES: usize = 24;
/// Examples that would make a rule's detail longer than this stay in their file.
const MAX_DETAIL_BYTES: usize = 8 << 10;
const COLONS: [char; 2] = [':', '：'];
const FULL_STOPS: [char; 5] = ['.', '!', '?', '。', '！'];

/// An entry of a catalogue: a name with what it is, a task with its command, or a link.
static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(`[^`]+`|[[:graph:]]*[[:word:]]/|[[:word:]/.-]+\.[a-z]{1,4})( ?[(（].*[)）])?([,、/ ]+`[^`]+`)*($|[:：]| ?[-–—→#] |\.$)|^[^:：`]{1,40}[:：] ?`[^`]+`( ?[(（].*[)）])?\.?$|^[^()]{0,60} \(\S+[/.]\S+\)$",
    )
});

/// Adds the instructions and the prose of `nodes` to `document`.
pub fn read(nodes: &[Node], scope: Vec<Glob>, location: &Location, document: &mut Document) {
    let file = Context::of_file(scope, document.condition.as_deref());
    let mut reader = Reader { location, document };
    // The sections that the reader is in, each with its heading's level.
    let mut sections: Vec<(usize, Context)> = Vec::new();
    let is_title = |node: &&Node| matches!(node, Node::Heading(1, _));
    let has_one_title = nodes.iter().filter(is_title).count() == 1;
    for mut section in nodes.chunk_by(|_, next| heading(next).is_none()) {
        if let Some((level, text)) = heading(&section[0]) {
            section = &section[1..];
            sections.retain(|(outer, _)| *outer < level);
            let outer = sections.last().map_or(&file, |(_, context)| context);
            let title = text.one_line();
            if wording::has_own_verdict(&title) && !wording::is_prohibition(&title) {
                reader.prose(&title, text.line, &[], outer);
            } else if level == BOLD_LEVEL || matches!(section, [] | [Node::Code(..), ..]) {
                let fragment = reader.passage(&title, text.line, &[], outer);
                reader.document.fragments.extend(fragment);
            }
            let kind = if level == 1 && has_one_title {
                Kind::Remark
            } else {
                Kind::Heading
            };
            sections.push((level, outer.under(kind, &title, location)));
        }
        reader.blocks(section, sections.last().map_or(&file, |(_, last)| last));
    }
}

fn heading(node: &Node) -> Option<(usize, &Text)> {
    match node {
        Node::Heading(level, text) => Some((*level, text)),
        Node::Paragraph(text) if text.is_all_bold && !text.text.ends_with(FULL_STOPS) => {
            Some((BOLD_LEVEL, text))
        }
        _ => None,
    }
}

struct Reader<'a> {
    location: &'a Location<'a>,
    document: &'a mut Document,
}

impl Reader<'_> {
    fn blocks(&mut self, nodes: &[Node], context: &Context) {
        let belongs = |node: &Node, next: &Node| {
            matches!(
                (node, next),
                (Node::Paragraph(_), Node::List(_) | Node::Code(..))
            )
        };
        for group in nodes.chunk_by(belongs) {
            match &group[0] {
                Node::Paragraph(text) | Node::Heading(_, text) => {
                    self.paragraph(text, &group[1..], context);
                }
                Node::List(list) => self.list(list, context),
                Node::Table(rows) => self.table(rows, context),
                Node::Code(line, fenced) => {
                    self.document.unread_lines.push(*line);
                    let code = self.passage(fenced, *line, &[], context);
                    self.document.fragments.extend(code);
                }
            }
        }
    }

    /// `next` is the list or the code that follows the paragraph, if there is any.
    fn paragraph(&mut self, text: &Text, next: &[Node], context: &Context) {
        let mut all = text.sentences();
        let Some((last, line)) = all.pop() else {
            return self.blocks(next, context);
        };
        for (sentence, line) in all {
            self.prose(&sentence, line, &[], context);
        }
        match next {
            [Node::List(_)] if last.ends_with(COLONS) => self.lead_in(&last, line, next, context),
            [Node::List(list)] => {
                self.prose(&last, line, &[], context);
                self.list(list, &context.under(Kind::Remark, &last, self.location));
            }
            _ => self.prose(&last, line, next, context),
        }
    }

    /// Steps or names that follow a colon are one instruction, as in "Use one of these:".
    fn lead_in(&mut self, text: &str, line: usize, children: &[Node], context: &Context) {
        let inner = context.under(Kind::LeadIn, text, self.location);
        match children {
            [Node::List(list)] if text.ends_with(COLONS) && is_one_statement(list) => {
                let items: Vec<String> = list.items.iter().flat_map(only_text).collect();
                self.add_instruction(&items.join("; "), line, &[], &inner);
            }
            _ => self.blocks(children, &inner),
        }
    }

    fn list(&mut self, list: &List, context: &Context) {
        for item in &list.items {
            self.item(item, context);
        }
    }

    fn item(&mut self, item: &Item, context: &Context) {
        let [
            Node::Paragraph(text) | Node::Heading(_, text),
            children @ ..,
        ] = &item.nodes[..]
        else {
            return self.blocks(&item.nodes, context);
        };
        let words = text.one_line();
        let has_list = matches!(children, [Node::List(_), ..]);
        let is_label = words.ends_with(COLONS)
            || (!words.ends_with(FULL_STOPS) && (text.is_all_bold || words.len() <= NAME_BYTES));
        if ENTRY.is_match(&words) && !context.is_negative() && !(has_list && is_label) {
            self.prose(&words, text.line, children, context);
        } else if has_list && is_label {
            return self.lead_in(&words, text.line, children, context);
        } else {
            self.add_instruction(&words, text.line, children, context);
        }
        if has_list {
            // The nested items are in the detail now, where the inbox's comparison does not look.
            let inner = context.under(Kind::Remark, &words, self.location);
            let mut nested = Document::default();
            let mut reader = Reader {
                location: self.location,
                document: &mut nested,
            };
            reader.blocks(children, &inner);
            self.document.prose.append(&mut nested.instructions);
        }
    }

    /// Each row is prose, with the head of each column before its cell.
    fn table(&mut self, rows: &[Vec<Text>], context: &Context) {
        let Some((head, rows)) = rows.split_first() else {
            return;
        };
        for row in rows {
            let cells = head
                .iter()
                .zip(row)
                .filter(|(_, cell)| !cell.text.is_empty());
            let cells: Vec<String> = cells
                .map(|(name, cell)| format!("{:.40}: {}", name.one_line(), cell.one_line()))
                .collect();
            let line = row.first().map_or(1, |cell| cell.line);
            self.prose(&cells.join("; "), line, &[], context);
        }
    }

    fn add_instruction(&mut self, text: &str, line: usize, below: &[Node], context: &Context) {
        let found = self.passage(text, line, below, context);
        self.document.instructions.extend(found);
    }

    fn prose(&mut self, text: &str, line: usize, below: &[Node], context: &Context) {
        if let Some(found) = self.passage(text, line, below, context) {
            self.document.unread_lines.push(line);
            self.document.prose.push(found);
        }
    }

    /// `below` holds the examples and reasons that belong to `text`.
    fn passage(
        &self,
        text: &str,
        line: usize,
        mut below: &[Node],
        context: &Context,
    ) -> Option<Instruction> {
        let mut text = text.to_owned();
        // A hook gives only the sentence, so a command after its colon goes into that.
        if let [Node::Code(_, fenced)] = below
            && let [_, command, _] = fenced.lines().collect::<Vec<_>>()[..]
            && text.ends_with(COLONS)
        {
            text += &format!(" {}", markdown::inline_code(command.trim()));
            below = &[];
        }
        let (rule, rest) = text.split_at(rule_length(&text)?);
        let mut detail = rest.trim().to_owned();
        for node in below {
            let block = outline::render(slice::from_ref(node));
            if detail.len() + block.len() <= MAX_DETAIL_BYTES {
                detail = format!("{detail}\n\n{block}").trim().to_owned();
            }
        }
        let sentence = context.complete(rule.trim_end_matches(COLONS));
        let is_fragment = !rule.ends_with(FULL_STOPS) && !wording::has_own_verdict(rule);
        let path = self.location.path;
        Some(Instruction {
            topic: context.topic().filter(|_| is_fragment).map(str::to_owned),
            detail,
            source: match context.headings().as_str() {
                "" => format!("From {path}."),
                headings => format!("From {path}, under \"{headings}\"."),
            },
            severity: wording::severity(&sentence),
            category: context.category_of(&sentence),
            scope: context.scope.clone(),
            line,
            shared: None,
            by_model: None,
            sentence: context.with_condition(sentence),
        })
    }
}

/// The bytes of the sentences that fit a rule, of which there is at least one if `text` has words.
fn rule_length(text: &str) -> Option<usize> {
    let mut length = None;
    for sentence in sentences::split(text) {
        let start = length.unwrap_or(0);
        let end = start + text[start..].find(sentence)? + sentence.len();
        if length.is_some() && text[..end].chars().count() > RULE_CHARACTERS {
            return length;
        }
        length = Some(end);
    }
    length.map(|_| text.len())
}

fn is_one_statement(list: &List) -> bool {
    let Some(items) = list.items.iter().map(only_text).collect::<Option<Vec<_>>>() else {
        return false;
    };
    let is_name = |item: &String| item.len() <= NAME_BYTES && !wording::is_negative(item);
    items.concat().chars().count() <= RULE_CHARACTERS
        && (list.is_numbered || items.iter().all(is_name))
}

fn only_text(item: &Item) -> Option<String> {
    let [Node::Paragraph(text)] = &item.nodes[..] else {
        return None;
    };
    Some(text.one_line().trim_end_matches(['.', '。']).to_owned())
}
