//! Questions for Kubernetes' API server, and its answers.

use std::cell::RefCell;

use serde_json::Value;

/// A path, with the object to post to it, if any. None of them changes the cluster.
pub type Question = (String, Option<Value>);

#[derive(Default)]
pub struct Answers {
    known: Vec<(Question, (u16, Value))>,
    unanswered: RefCell<Vec<Question>>,
}

impl Answers {
    /// `replies` are the status and body for each question, in order.
    pub fn new(questions: Vec<Question>, replies: Vec<Option<(u16, Value)>>) -> Self {
        let known =
            questions.into_iter().zip(replies).filter_map(|(asked, reply)| Some((asked, reply?)));
        Self { known: known.collect(), ..Self::default() }
    }

    pub(super) fn to(&self, path: String, body: Option<Value>) -> Option<(u16, &Value)> {
        let question = (path, body);
        let found = self.known.iter().find(|(asked, _)| *asked == question);
        let mut unanswered = self.unanswered.borrow_mut();
        if found.is_none() && !unanswered.contains(&question) {
            unanswered.push(question);
        }
        found.map(|(_, (status, body))| (*status, body))
    }

    pub(super) fn into_unanswered(self) -> Vec<Question> {
        self.unanswered.into_inner()
    }
}

/// The items of a JSON list; none if it is not one.
pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
