//! Applies [`for_agent`] to each part of an answer that other people wrote.
//!
//! Files and the ledger keep the text as it came. It is made safe on its way out, so that hand
//! edits and adopted rules are covered too.

use std::{borrow::Cow, str::FromStr};

use proto::{
    calls::{Evidence, Frontmatter, KnowledgePage, Problem},
    ids::Glob,
};
use rk_core::text::{for_agent, secrets};

pub fn text(text: &str) -> String {
    for_agent(text).into_owned()
}

pub fn glob(glob: &Glob) -> Glob {
    match for_agent(glob.as_str()) {
        Cow::Borrowed(_) => glob.clone(),
        Cow::Owned(safe) => fitted(&safe),
    }
}

pub fn problem(problem: &Problem) -> Problem {
    Problem {
        path: text(&problem.path),
        line: problem.line,
        message: text(&problem.message),
    }
}

pub fn knowledge_page(mut page: KnowledgePage) -> KnowledgePage {
    let knowledge = &mut page.knowledge;
    replace(&mut knowledge.detail);
    replace_in_frontmatter(&mut knowledge.frontmatter);
    if let Some(example) = &mut knowledge.code_example {
        example.content = fitted(&for_agent(&example.content));
    }
    for quoted in &mut page.evidence {
        replace_in_evidence(&mut quoted.evidence);
        for quote in quoted.comments.iter_mut().flatten() {
            replace(&mut quote.body);
            replace(&mut quote.url);
        }
    }
    page
}

fn replace_in_frontmatter(front: &mut Frontmatter) {
    front
        .triggers
        .retain(|trigger| secrets::scan(trigger).is_empty());
    front.rule = fitted(&for_agent(&front.rule));
    front.scope = front.scope.iter().map(glob).collect();
    front.other.replace_texts(text);
    if let Some(origin) = &mut front.origin {
        let names = [
            &mut origin.provider,
            &mut origin.model,
            &mut origin.prompt_version,
        ];
        for name in names.into_iter().flatten() {
            replace(name);
        }
        origin.other.replace_texts(text);
    }
    if let Some(activation) = &mut front.activation {
        activation.other.replace_texts(text);
    }
}

fn replace_in_evidence(evidence: &mut Evidence) {
    for place in evidence.path.iter_mut().chain(&mut evidence.url) {
        replace(place);
    }
    for actor in evidence.actors.iter_mut().chain([&mut evidence.originator]) {
        if let Some(login) = &mut actor.login {
            replace(login);
        }
    }
}

fn replace(value: &mut String) {
    if let Cow::Owned(safe) = for_agent(value) {
        *value = safe;
    }
}

/// Parses safe text back into a type with a maximum length. Markers are longer than what they
/// replace, and clients refuse an answer that breaks its schema, so what no longer fits is cut.
fn fitted<T: FromStr>(safe: &str) -> T {
    if let Ok(value) = safe.parse() {
        return value;
    }
    let mut kept = safe;
    loop {
        kept = &kept[..kept.floor_char_boundary(kept.len() * 9 / 10)];
        // This ends, at the latest, with the ellipsis alone, which is a valid text and glob.
        if let Ok(value) = format!("{kept}…").parse() {
            return value;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_that_outgrows_its_limit_is_cut_and_stays_safe() {
        let long: Glob = "a\u{202e}".repeat(256).parse().unwrap();
        let safe = glob(&long).to_string();
        assert!(safe.starts_with("a[invisible]a[invisible]"), "{safe}");
        assert!(safe.ends_with('…'), "{safe}");
        assert!(!safe.contains('\u{202e}'), "{safe}");
    }
}
