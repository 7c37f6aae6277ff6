//! Plays the model's part in learning, with answers that were written in advance.

use proto::{
    Error, Result,
    calls::{BatchForAgent, DistillReviews, DistillStage, Target},
};
use serde_json::{Value, json};

use super::sample::Topic;
use crate::session::Session;

/// Answers batch after batch, as an agent does through `distill_reviews`.
pub fn learn(session: &Session, target: &Target, topics: &[Topic]) -> Result<()> {
    let mut step = session.call(target, DistillReviews::default())?;
    while let Some(batch) = step.batch {
        let answer = match batch.stage {
            DistillStage::Survey => survey(&batch, topics),
            DistillStage::WriteUp => write_up(&batch, topics),
        };
        let call = DistillReviews {
            batch_id: Some(batch.batch_id),
            answer: Some(serde_json::from_value(answer).map_err(Error::internal)?),
            max_characters: None,
        };
        step = session.call(target, call)?;
    }
    Ok(())
}

/// A thread's line starts with its number and its pull request, as in `3 #12`.
fn survey(batch: &BatchForAgent, topics: &[Topic]) -> Value {
    let mut conventions = Vec::new();
    for topic in topics {
        let Some(lesson) = &topic.lesson else {
            continue;
        };
        let threads: Vec<u32> = topic
            .reviews
            .iter()
            .filter_map(|review| number_before(batch, &format!(" #{} ", review.number)))
            .collect();
        conventions.push(json!({"summary": lesson.rule, "threads": threads}));
    }
    json!({"conventions": conventions})
}

/// A convention's heading has its number and the survey's summary, as in `## 2. Keep money…`.
fn write_up(batch: &BatchForAgent, topics: &[Topic]) -> Value {
    let mut rules = Vec::new();
    for lesson in topics.iter().filter_map(|topic| topic.lesson.as_ref()) {
        if let Some(number) = number_before(batch, &format!(". {}", lesson.rule)) {
            let mut entry = json!(lesson);
            entry["number"] = number.into();
            entry["verdict"] = "rule".into();
            entry["particular"] = true.into();
            rules.push(entry);
        }
    }
    json!({"rules": rules})
}

fn number_before(batch: &BatchForAgent, text: &str) -> Option<u32> {
    batch.data.lines().find_map(|line| {
        let (number, _) = line.trim_start_matches("## ").split_once(text)?;
        number.parse().ok()
    })
}
