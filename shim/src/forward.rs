//! One tool call: parsing its arguments, asking the daemon, and shaping the result.

use std::{cell::RefCell, collections::HashMap, mem, pin::Pin};

use proto::{
    Client, Error, Result,
    calls::Target,
    catalogue::{self, Envelope, JsonObject, Summarize, Tool, Visitor},
};
use rmcp::model::{CallToolResult, ContentBlock};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{arguments::fit_to_schema, provider::is_inside_provider};

type PendingCall<'a> = Pin<Box<dyn Future<Output = CallToolResult> + Send + 'a>>;

/// Turns the daemon's answer, as JSON, or its error into the tool's result.
type Shape = fn(Result<&[u8]>) -> Result<CallToolResult>;

thread_local! {
    /// The input schema of each tool that has been called, which is too slow to make for each call.
    static SCHEMAS: RefCell<HashMap<&'static str, JsonObject>> = RefCell::default();
}

/// The call to the tool `name`, if there is such a tool.
pub fn call<'a>(
    client: &'a Client,
    target: Target,
    name: &'a str,
    arguments: JsonObject,
) -> Option<PendingCall<'a>> {
    let mut dispatch = Dispatch {
        client,
        target,
        name,
        arguments,
        pending: None,
    };
    catalogue::visit(&mut dispatch);
    dispatch.pending
}

/// Visits the catalogue to find the type of the tool that is called `name`.
struct Dispatch<'a> {
    client: &'a Client,
    target: Target,
    name: &'a str,
    arguments: JsonObject,
    pending: Option<PendingCall<'a>>,
}

impl Dispatch<'_> {
    fn start_if_named<T: Tool>(&mut self, shape: Shape) {
        if self.name == T::NAME {
            let target = mem::take(&mut self.target);
            let arguments = mem::take(&mut self.arguments);
            self.pending = Some(Box::pin(forward::<T>(
                self.client,
                target,
                arguments,
                shape,
            )));
        }
    }
}

impl Visitor for Dispatch<'_> {
    fn read<T: Tool>(&mut self) {
        self.start_if_named::<T>(read_result);
    }

    fn write<T: Tool<Answer: Summarize>>(&mut self) {
        self.start_if_named::<T>(write_result::<T>);
    }
}

async fn forward<T: Tool>(
    client: &Client,
    mut target: Target,
    arguments: JsonObject,
    shape: Shape,
) -> CallToolResult {
    let input: T = match parse(&mut target, arguments) {
        Ok(input) => input,
        Err(problem) => return failure(format!("Invalid arguments for {}: {problem}", T::NAME)),
    };
    let answer = if is_inside_provider() {
        Err(Error::nested())
    } else {
        client.call_for_json(&target, input).await
    };
    shape(answer.as_deref().map_err(Clone::clone))
        .unwrap_or_else(|error| failure(error.to_string()))
}

/// Moves the arguments that every tool takes into `target`, and parses the rest.
fn parse<T: Tool>(target: &mut Target, mut arguments: JsonObject) -> Result<T, String> {
    SCHEMAS.with_borrow_mut(|schemas| {
        let schema = schemas.entry(T::NAME);
        fit_to_schema(
            &mut arguments,
            schema.or_insert_with(catalogue::input_schema::<T>),
        );
    });
    target.repo = take(&mut arguments, "repo")?;
    target.workspace_path = take(&mut arguments, "workspace_path")?;
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| error.to_string())
}

fn take<T: DeserializeOwned>(arguments: &mut JsonObject, key: &str) -> Result<Option<T>, String> {
    serde_json::from_value(arguments.remove(key).unwrap_or_default())
        .map_err(|error| format!("{key}: {error}"))
}

/// A read's answer is passed on as it came: parsing it into types and back would be most of our
/// time.
fn read_result(answer: Result<&[u8]>) -> Result<CallToolResult> {
    structured(answer?, CallToolResult::success)
}

fn write_result<T: Tool<Answer: Summarize>>(answer: Result<&[u8]>) -> Result<CallToolResult> {
    let answer =
        answer.and_then(|json| serde_json::from_slice::<T::Answer>(json).map_err(Error::internal));
    let envelope = Envelope::from(answer);
    let json = serde_json::to_vec(&envelope).map_err(Error::internal)?;
    if envelope.ok {
        structured(&json, CallToolResult::success)
    } else {
        structured(&json, CallToolResult::error)
    }
}

/// Some clients show the model only the text and others only the structure, so both say it all.
fn structured(
    json: &[u8],
    with_content: fn(Vec<ContentBlock>) -> CallToolResult,
) -> Result<CallToolResult> {
    let mut result = with_content(vec![ContentBlock::text(String::from_utf8_lossy(json))]);
    result.structured_content = Some(serde_json::from_slice(json).map_err(Error::internal)?);
    Ok(result)
}

fn failure(text: String) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(proto::text::for_agent(&text))])
}
