//! The MCP server: its tools and prompts, and the way of a call to the daemon.

use std::sync::Arc;

use proto::{
    Client, Code, Error, Result, VERSION,
    agents::ResultSize,
    calls::Target,
    catalogue::{self, JsonObject, TOOLS, Tool},
    vocabulary::{Agent, Tools},
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        GetPromptRequestParams, GetPromptResponse, GetPromptResult, Implementation,
        InitializeRequestParams, InitializeResult, ListPromptsResult, ListToolsResult,
        PaginatedRequestParams, PromptMessage, Role, ServerCapabilities, ServerConfig,
        ToolAnnotations,
    },
    service::{NotificationContext, RequestContext, ServerInitializeError},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{arguments::fit_to_schema, is_inside_provider, roots::Roots, transport::Stdio};

struct Server {
    client: Client,
    tools: Tools,
    /// What the server's options and environment say about the repository.
    target: Target,
    roots: Roots,
}

/// Speaks MCP on stdin and stdout until stdin closes.
pub fn serve(client: Client, mut target: Target, tools: Tools) -> Result<()> {
    // Claude Code names its project, wherever it starts the server.
    if let Some(project) = std::env::var_os("CLAUDE_PROJECT_DIR") {
        target.cwd = Target::directory(project.into()).cwd.or(target.cwd);
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Error::internal)?;
    let server = Server {
        client,
        tools,
        target,
        roots: Roots::default(),
    };
    let outcome = runtime.block_on(run_session(server));
    // A blocking read of stdin cannot be cancelled, so it must not be waited for.
    runtime.shutdown_background();
    outcome
}

async fn run_session(server: Server) -> Result<()> {
    let session = match server.serve(Stdio::open()).await {
        Ok(session) => session,
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        Err(error) => {
            let message = format!("the client did not open an MCP session: {error}");
            return Err(Code::RequestInvalid.because(message));
        }
    };
    session.waiting().await.map_err(Error::internal)?;
    Ok(())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_prompts()
                .enable_tools()
                .build(),
        )
        .with_server_info(Implementation::new("repo-knowledge", VERSION))
        .with_instructions(catalogue::INSTRUCTIONS)
    }

    /// The list of tools never changes. repo-knowledge-mcp declared that it may, which costs nothing
    /// here, but would promise subscriptions in the revisions that have no `initialize`.
    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let mut result = self.negotiate_initialize(&request)?;
        context.peer.set_peer_info(request);
        result
            .capabilities
            .tools
            .get_or_insert_default()
            .list_changed = Some(true);
        Ok(result)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let wanted = TOOLS
            .iter()
            .filter(|tool| tool.is_core || self.tools == Tools::All);
        let listed = wanted.map(|tool| describe(tool, result_size(tool, &context)));
        Ok(ListToolsResult::with_all_items(listed.collect()))
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let prompts = catalogue::PROMPTS
            .map(|prompt| model::Prompt::new(prompt.name, Some(prompt.description), None));
        Ok(ListPromptsResult::with_all_items(prompts.into()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let Some(prompt) = catalogue::PROMPTS
            .iter()
            .find(|prompt| prompt.name == request.name)
        else {
            let message = format!("there is no prompt named {}", request.name);
            return Err(ErrorData::invalid_params(message, None));
        };
        let message = PromptMessage::new_text(Role::User, prompt.text);
        Ok(GetPromptResult::new(vec![message]).into())
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = TOOLS.iter().find(|tool| tool.name == request.name) else {
            let message = format!("there is no tool named {}", request.name);
            return Err(ErrorData::invalid_params(message, None));
        };
        let mut target = self.target.clone();
        target.roots = self.roots.get(&context).await;
        let mut arguments = request.arguments.unwrap_or_default();
        fit_to_schema(&mut arguments, &tool.input_schema);
        let size = result_size(tool, &context);
        if let Some(size) = size {
            // The model may have chosen a size itself.
            let asked = arguments.entry("max_characters");
            asked.or_insert(size.characters.into());
        }
        tokio::select! {
            result = forward(&self.client, tool, target, arguments) => {
                let mut result = result.unwrap_or_else(failure);
                // The second copy would halve the room for the batch.
                if size.is_some_and(|size| size.shows_both_copies) {
                    result.structured_content = None;
                }
                Ok(result.into())
            }
            () = context.ct.cancelled() => {
                Err(ErrorData::internal_error("the call was cancelled", None))
            }
        }
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.roots.forget().await;
    }
}

/// The limit to keep to, if this client has a low one and the tool comes near it. A text that is cut
/// would lose threads or lines without anybody noticing.
fn result_size(tool: &Tool, context: &RequestContext<RoleServer>) -> Option<ResultSize> {
    tool.input_schema.get("properties")?.get("max_characters")?;
    // A client gives a name such as `codex-mcp-client`.
    let client = context.client_info()?;
    let first_word = client.name.split(|c: char| !c.is_alphabetic()).next()?;
    first_word.parse::<Agent>().ok()?.facts().result_size
}

fn describe(tool: &Tool, size: Option<ResultSize>) -> model::Tool {
    let annotations = ToolAnnotations::new()
        .read_only(tool.is_read_only())
        .destructive(tool.is_destructive)
        .idempotent(tool.endpoint.is_repeatable)
        .open_world(tool.reaches_github);
    let mut described = model::Tool::new(tool.name, tool.description, tool.input_schema.clone())
        .with_title(tool.title)
        .with_annotations(annotations);
    // A tool that promises a structure must always send one.
    if !size.is_some_and(|size| size.shows_both_copies) {
        described.output_schema = Some(Arc::new((tool.output_schema)()));
    }
    if tool.name == "get_rules" {
        // Claude Code otherwise hides a tool until the model searches for it.
        let meta = JsonObject::from_iter([("anthropic/alwaysLoad".to_owned(), true.into())]);
        described.meta = Some(meta.into());
    }
    described
}

/// The error is the text of a failure that has no structure.
async fn forward(
    client: &Client,
    tool: &Tool,
    mut target: Target,
    mut arguments: JsonObject,
) -> Result<CallToolResult, String> {
    let invalid = |problem| format!("Invalid arguments for {}: {problem}", tool.name);
    target.repo = take(&mut arguments, "repo").map_err(invalid)?;
    target.workspace_path = take(&mut arguments, "workspace_path").map_err(invalid)?;
    let input = Value::Object(arguments);
    (tool.check)(&input).map_err(invalid)?;
    let answer = if is_inside_provider() {
        Err(Error::nested())
    } else {
        client.call_for_json(tool.endpoint, &target, input).await
    };
    let is_error = answer.is_err();
    let unreadable = |error| Error::internal(error).to_string();
    // A read's answer is passed on as it came: parsing it into types and back would be most of our
    // time.
    let json = match tool.wrap {
        Some(wrap) => wrap(answer.as_deref().map_err(Clone::clone)).map_err(unreadable)?,
        None => answer.map_err(|error| error.to_string())?.into(),
    };
    let text = String::from_utf8(json).map_err(|error| Error::internal(error).to_string())?;
    let structure = serde_json::from_str(&text).map_err(unreadable)?;
    // Some clients show the model only the text and others only the structure, so both say it all.
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    result.structured_content = Some(structure);
    result.is_error = Some(is_error);
    Ok(result)
}

fn take<T: DeserializeOwned>(arguments: &mut JsonObject, key: &str) -> Result<Option<T>, String> {
    serde_json::from_value(arguments.remove(key).unwrap_or_default())
        .map_err(|error| format!("{key}: {error}"))
}

fn failure(text: String) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(proto::text::for_agent(&text))])
}
