//! One tool call: parse the arguments, ask the daemon, shape the result.

use std::{mem, pin::Pin};

use proto::{
    Client, Error, Result,
    calls::Target,
    catalogue::{self, Envelope, JsonObject, Summarize, Tool, Visitor},
};
use rmcp::model::{CallToolResult, ContentBlock};
use serde::de::DeserializeOwned;
use serde_json::Value;

type Pending<'a> = Pin<Box<dyn Future<Output = CallToolResult> + Send + 'a>>;

/// The call to the tool `name`, if there is such a tool.
pub fn call<'a>(
    client: &'a Client,
    target: &'a Target,
    name: &'a str,
    arguments: JsonObject,
) -> Option<Pending<'a>> {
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

struct Dispatch<'a> {
    client: &'a Client,
    target: &'a Target,
    name: &'a str,
    arguments: JsonObject,
    pending: Option<Pending<'a>>,
}

impl Dispatch<'_> {
    fn offer<T: Tool>(&mut self, shape: fn(Result<&[u8]>) -> CallToolResult) {
        if self.name != T::NAME {
            return;
        }
        let client = self.client;
        let parsed = parse::<T>(self.target.clone(), mem::take(&mut self.arguments));
        self.pending = Some(Box::pin(async move {
            match parsed {
                Err(problem) => failure(format!("Invalid arguments for {}: {problem}", T::NAME)),
                Ok(_) if crate::is_inside_provider() => shape(Err(Error::nested())),
                Ok((target, input)) => shape(
                    client
                        .call_for_json(&target, input)
                        .await
                        .as_deref()
                        .map_err(Clone::clone),
                ),
            }
        }));
    }
}

impl Visitor for Dispatch<'_> {
    fn read<T: Tool>(&mut self) {
        // Passed on as it came: reads are frequent, and parsing them into types and back is most of our time.
        self.offer::<T>(|json| {
            json.and_then(|json| structured(json, true))
                .unwrap_or_else(|error| failure(error.to_string()))
        });
    }

    fn write<T: Tool<Answer: Summarize>>(&mut self) {
        self.offer::<T>(|json| {
            let envelope = Envelope::from(json.and_then(|json| {
                serde_json::from_slice::<T::Answer>(json).map_err(Error::internal)
            }));
            let json = serde_json::to_vec(&envelope).map_err(Error::internal);
            json.and_then(|json| structured(&json, envelope.ok))
                .unwrap_or_else(|error| failure(error.to_string()))
        });
    }
}

fn parse<T: Tool>(mut target: Target, mut arguments: JsonObject) -> Result<(Target, T), String> {
    target.repo = take(&mut arguments, "repo")?;
    target.workspace_path = take(&mut arguments, "workspace_path")?;
    let input = serde_path_to_error::deserialize(Value::Object(arguments))
        .map_err(|error| error.to_string())?;
    Ok((target, input))
}

fn take<T: DeserializeOwned>(arguments: &mut JsonObject, key: &str) -> Result<Option<T>, String> {
    serde_json::from_value(arguments.remove(key).unwrap_or_default())
        .map_err(|error| format!("{key}: {error}"))
}

/// Some clients show the model only the text and others only the structure, so both say it all.
fn structured(json: &[u8], ok: bool) -> Result<CallToolResult> {
    let text = vec![ContentBlock::text(String::from_utf8_lossy(json))];
    let mut result = if ok {
        CallToolResult::success(text)
    } else {
        CallToolResult::error(text)
    };
    result.structured_content = Some(serde_json::from_slice(json).map_err(Error::internal)?);
    Ok(result)
}

fn failure(text: String) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(proto::text::for_agent(&text))])
}
