//! How well the same rule is recognised in other words.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use super::material;
use crate::support::*;

fn conventions(file: &str) -> Vec<(String, BTreeSet<u64>)> {
    let lines = fs::read_to_string(material(&format!("eval/histories/{file}.jsonl"))).unwrap();
    let parse = |line| {
        let convention: Value = serde_json::from_str(line).unwrap();
        let threads = items(&convention["threads"]).iter().flat_map(Value::as_u64);
        (text(&convention["rule"]).to_owned(), threads.collect())
    };
    lines.lines().map(parse).collect()
}

/// One model's conventions are the file, and another model's are the candidates. Two say the same
/// if half of the threads of either are the other's too.
#[test]
#[ignore = "needs ../shared"]
fn most_marks_name_an_instruction_with_the_same_threads() {
    for history in ["neovim", "bitcoin"] {
        let written = conventions(&format!("{history}.conventions"));
        let candidates = conventions(&format!("{history}.trial"));
        let mut sandbox = Sandbox::new();
        sandbox.cwd = sandbox.checkout("app", "https://github.com/acme/app", &[]);
        let list: String = written
            .iter()
            .map(|(rule, _)| format!("- {rule}\n"))
            .collect();
        write(&sandbox.cwd.join("AGENTS.md"), list);
        let mut mcp = sandbox.mcp();
        for (rule, _) in &candidates {
            mcp.propose(rule, json!({}));
        }

        let (mut stated, mut marked, mut right) = (0, 0, 0);
        for item in items(&sandbox.ok(&["ctl", "inbox"])["items"]) {
            let (_, threads) = candidates
                .iter()
                .find(|(rule, _)| item["text"] == **rule)
                .unwrap();
            let is_same = |(_, others): &(String, BTreeSet<u64>)| {
                threads.intersection(others).count() * 2 >= threads.len().min(others.len())
            };
            stated += usize::from(written.iter().any(is_same));
            if let Some(line) = item["stated_in"]["line"].as_u64() {
                marked += 1;
                right += usize::from(is_same(&written[line as usize - 1]));
            }
        }
        println!("{history}: {stated} stated, {marked} marked, {right} of them rightly");
        assert!(right * 10 >= marked * 8 && right * 10 >= stated * 6);
    }
}

/// An agent proposes one model's conventions, and then another's. A join is right if the two have
/// a thread in common.
#[test]
#[ignore = "needs ../shared"]
fn only_proposals_about_the_same_threads_are_joined() {
    for history in ["neovim", "bitcoin"] {
        let sandbox = Sandbox::new();
        let mut mcp = sandbox.mcp();
        let all = ["conventions", "trial"].map(|by| conventions(&format!("{history}.{by}")));
        let mut by_id = BTreeMap::new();
        let mut wrong = Vec::new();
        for proposal in all.iter().flatten() {
            let first = *by_id
                .entry(mcp.propose(&proposal.0, json!({})))
                .or_insert(proposal);
            if first.1.is_disjoint(&proposal.1) {
                wrong.push((&first.0, &proposal.0));
            }
        }
        let joined = all.iter().flatten().count() - by_id.len();
        println!("{history}: {joined} joined, wrongly: {wrong:#?}");
        assert!(joined > 10 * wrong.len());
    }
}
