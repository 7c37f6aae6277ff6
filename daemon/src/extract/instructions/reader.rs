//! Walks an outline, and decides which passages are instructions and what belongs to each.

use std::slice;

use super::{
    Document, Instruction, Selection,
    context::Context,
    exported,
    location::Location,
    outline::{self, Item, List, Node, Text},
    passage::{self, Sentence},
    shape::{
        is_bold_heading, is_independent, is_instruction_heading, is_instruction_with_parts,
        is_label, is_listed_instruction, is_mostly_instructions, is_only_announcement,
        may_instruct, on_one_line,
    },
    table,
    wording::{self, Force, Tone},
};

/// A line in bold serves as a heading below all real ones.
const BOLD_LEVEL: usize = 7;
/// Examples that would make a rule's detail longer than this stay in their file.
const MAX_DETAIL_BYTES: usize = 8 << 10;

/// Adds the instructions of `nodes` to `document`.
pub fn read(nodes: &[Node], location: &Location, selection: Selection, document: &mut Document) {
    let mut reader = Reader {
        file: Context::of_file(document.scope.clone()),
        location,
        selection,
        document,
        sections: Vec::new(),
        open: None,
    };
    reader.top_level(nodes);
    reader.close();
}

struct Reader<'a> {
    location: &'a Location<'a>,
    selection: Selection,
    document: &'a mut Document,
    file: Context,
    /// The sections that the reader is in, each with its heading's level.
    sections: Vec<(usize, Context)>,
    open: Option<OpenInstruction>,
}

/// The last instruction, while what follows may still be its examples and reasons.
struct OpenInstruction {
    instruction: Instruction,
    labels: Vec<String>,
    /// The text below a heading that is itself the instruction explains it.
    is_heading: bool,
    ends_in_colon: bool,
}

impl Reader<'_> {
    fn top_level(&mut self, nodes: &[Node]) {
        let mut rest = nodes;
        while let [node, after @ ..] = rest {
            rest = match node {
                Node::Heading(level, text) => {
                    self.heading(*level, text);
                    after
                }
                Node::Paragraph(text) if is_bold_heading(text) => {
                    self.heading(BOLD_LEVEL, text);
                    after
                }
                _ => {
                    let context = self.sections.last().map_or(&self.file, |(_, last)| last);
                    self.block(node, after, &context.clone())
                }
            };
        }
    }

    fn blocks(&mut self, nodes: &[Node], context: &Context) {
        let mut rest = nodes;
        while let [node, after @ ..] = rest {
            rest = self.block(node, after, context);
        }
    }

    /// Reads `node` with as much of `after` as it introduces, and returns the remainder.
    fn block<'n>(&mut self, node: &Node, after: &'n [Node], context: &Context) -> &'n [Node] {
        match (node, after) {
            (Node::Paragraph(text), [next @ (Node::List(_) | Node::Table(_)), rest @ ..])
                if wording::is_lead_in(&text.text) =>
            {
                self.introduction(text, next, context);
                return rest;
            }
            (Node::Paragraph(text) | Node::Heading(_, text), _) => {
                if !self.take_as_aside(text, &[]) {
                    self.paragraph(text, context);
                }
            }
            (Node::List(list), _) => self.list(list, context),
            (Node::Table(rows), _) => self.table(rows, context),
            (Node::Code(_), _) => self.add_parts(slice::from_ref(node)),
        }
        after
    }

    fn heading(&mut self, level: usize, text: &Text) {
        let title = passage::one_line(text);
        self.sections.retain(|(outer, _)| *outer < level);
        let mut outer = self
            .sections
            .last()
            .map_or(&self.file, |(_, last)| last)
            .clone();
        // A title such as "Repository guidelines" says nothing about the sections below it.
        if self.sections.last().is_none_or(|(outer, _)| *outer == 1) && level < BOLD_LEVEL {
            outer.tone = if level == 1 {
                Tone::Rules
            } else {
                Tone::Neutral
            };
        }
        let mut inner = outer.under(&title, self.location);
        if wording::is_aside(&title) {
            inner.tone = Tone::Description;
            self.add_detail(&title);
        } else if is_instruction_heading(&title) {
            let sentence = Sentence {
                text: inner.labels.last().cloned().unwrap_or(title),
                line: text.line,
                force: Force::Firm,
                has_bullet: false,
            };
            self.propose(&[sentence], &outer);
            if let Some(open) = &mut self.open {
                open.is_heading = true;
            }
            inner.tone = Tone::Neutral;
        } else {
            self.close();
        }
        self.sections.push((level, inner));
    }

    /// Lines that begin with "・" or "✅" are a list to all but Markdown.
    fn paragraph(&mut self, text: &Text, context: &Context) {
        let sentences = passage::sentences(text);
        let mut context = context.clone();
        for run in sentences.chunk_by(|_, next| !next.has_bullet) {
            let text = passage::join(run);
            if run[0].has_bullet {
                self.propose_if(is_listed_instruction(run, &context), run, &context);
            } else if run.len() < sentences.len() && is_label(&text) {
                context = context.under(&text, self.location);
            } else {
                self.prose(run, &context);
            }
        }
    }

    fn prose(&mut self, sentences: &[Sentence], context: &Context) {
        let needed = match context.tone {
            Tone::Description => Force::Firm,
            Tone::Rules | Tone::Neutral => Force::Mild,
        };
        for statement in passage::statements(sentences) {
            let text = passage::join(statement);
            let is_instruction =
                passage::force_of(statement) >= needed && !is_only_announcement(statement);
            if !is_instruction && self.open.as_ref().is_some_and(|open| open.is_heading) {
                self.add_detail(&text);
            } else {
                self.propose_if(is_instruction, statement, context);
            }
        }
    }

    /// Reads a paragraph whose last sentence leads in to a list or a table.
    fn introduction(&mut self, text: &Text, introduced: &Node, context: &Context) {
        let introduced = slice::from_ref(introduced);
        if self.take_as_aside(text, introduced) {
            return;
        }
        let sentences = passage::sentences(text);
        let (before, lead_in) = sentences.split_at(sentences.len().saturating_sub(1));
        self.prose(before, context);
        let stands_alone = |list: &List| !list.is_numbered && is_mostly_instructions(list);
        let title = passage::join(lead_in);
        match introduced {
            [Node::List(list)] if is_instruction_with_parts(lead_in) && stands_alone(list) => {
                if wording::is_negative(&title) {
                    self.list(list, &context.completing(&title));
                } else {
                    self.prose(lead_in, context);
                    self.list(list, context);
                }
            }
            _ => self.parent(lead_in, introduced, context),
        }
    }

    /// Reads a lead-in or a list item with what is listed below it.
    fn parent(&mut self, lead_in: &[Sentence], children: &[Node], context: &Context) {
        let title = passage::join(lead_in);
        let has_steps = matches!(children, [Node::List(list), ..] if list.is_numbered)
            && wording::is_condition(&title)
            && !wording::is_announcement(&title);
        if !has_steps && !is_instruction_with_parts(lead_in) {
            self.close();
            let mut inner = context.under(&title, self.location);
            if wording::is_announcement(&title) {
                inner.tone = Tone::Rules;
            }
            return self.blocks(children, &inner);
        }
        let is_instruction =
            context.tone != Tone::Description || passage::force_of(lead_in) == Force::Firm;
        self.propose_if(is_instruction, lead_in, context);
        self.add_parts(children);
        // An instruction that is only filed below another would never be delivered as a detail.
        if let [Node::List(list), ..] = children
            && !wording::is_lead_in(&title)
        {
            for item in list.items.iter().filter(|item| is_independent(item)) {
                self.item(item, context);
            }
        }
    }

    fn list(&mut self, list: &List, context: &Context) {
        let mut context = context.clone();
        // Among instructions, "Tabs for indentation" is one too.
        if context.tone == Tone::Neutral && is_mostly_instructions(list) {
            context.tone = Tone::Rules;
        }
        for item in &list.items {
            match exported::read(item, &context, &mut self.document.skipped) {
                Some(instruction) => {
                    self.close();
                    self.document.instructions.push(instruction);
                }
                None => self.item(item, &context),
            }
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
        if self.take_as_aside(text, children) {
            return;
        }
        let sentences = passage::sentences(text);
        if children.iter().any(|child| may_instruct(child, text)) {
            return self.parent(&sentences, children, context);
        }
        self.propose_if(
            is_listed_instruction(&sentences, context),
            &sentences,
            context,
        );
        self.add_parts(children);
    }

    fn table(&mut self, rows: &[Vec<Text>], context: &Context) {
        let names_rules = table::tone(rows) == Tone::Rules;
        for row in table::rows(rows) {
            let sentences = [row.sentence];
            let is_instruction = names_rules || is_listed_instruction(&sentences, context);
            self.propose_if(is_instruction, &sentences, context);
            self.add_detail(&row.reason);
        }
    }

    /// Gives an example or a reason to the instruction before it, and says whether this is one.
    fn take_as_aside(&mut self, text: &Text, children: &[Node]) -> bool {
        if !wording::is_aside(&text.text) {
            return false;
        }
        if self.open.is_none() {
            self.document.descriptions += 1;
        }
        self.add_detail(&text.text);
        self.add_detail(&outline::render(children));
        true
    }

    fn propose_if(&mut self, is_instruction: bool, statement: &[Sentence], context: &Context) {
        if statement.is_empty() {
            return;
        }
        if is_instruction || self.selection == Selection::Everything {
            self.propose(statement, context);
        } else {
            self.close();
            self.document.descriptions += 1;
        }
    }

    fn propose(&mut self, statement: &[Sentence], context: &Context) {
        self.close();
        let (before, rule, after) = passage::around_rule(statement);
        let text = passage::join(rule);
        let sentence =
            context.complete(text.trim_end_matches([':', '：']), passage::force_of(rule));
        let instruction = Instruction {
            detail: passage::join(&[before, after].concat()),
            severity: wording::severity(&sentence),
            category: context.category_of(&sentence),
            scope: context.scope.clone(),
            line: rule[0].line,
            note: None,
            sentence,
        };
        self.open = Some(OpenInstruction {
            instruction,
            labels: context.labels.clone(),
            is_heading: false,
            ends_in_colon: text.ends_with([':', '：']),
        });
    }

    /// A hook gives only the sentence, so a short list or command after its colon goes into that.
    fn add_parts(&mut self, parts: &[Node]) {
        if let Some(open) = &mut self.open
            && open.ends_in_colon
            && let Some(line) = on_one_line(parts)
        {
            open.instruction.sentence += &format!(": {line}");
            open.ends_in_colon = false;
        } else {
            self.add_detail(&outline::render(parts));
        }
    }

    fn add_detail(&mut self, markdown: &str) {
        if let Some(open) = &mut self.open
            && open.instruction.detail.len() + markdown.len() <= MAX_DETAIL_BYTES
        {
            add_block(&mut open.instruction.detail, markdown);
            open.ends_in_colon &= markdown.is_empty();
        }
    }

    fn close(&mut self) {
        let Some(mut open) = self.open.take() else {
            return;
        };
        let source = match open.labels.join(" > ") {
            labels if labels.is_empty() => format!("From {}.", self.location.path),
            labels => format!("From {}, under \"{labels}\".", self.location.path),
        };
        add_block(&mut open.instruction.detail, &source);
        self.document.instructions.push(open.instruction);
    }
}

fn add_block(markdown: &mut String, block: &str) {
    if !markdown.is_empty() && !block.is_empty() {
        markdown.push_str("\n\n");
    }
    markdown.push_str(block);
}
