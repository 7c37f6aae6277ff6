//! The MCP server: its identity, its list of tools and its lifetime.

use std::sync::Arc;

use proto::{
    Client, Code, Error, Result, VERSION,
    agents::ResultSize,
    calls::{DistillReviews, GetRules, Target},
    catalogue::{self, Envelope, JsonObject, Summarize, Tool, Visitor},
    vocabulary::Tools,
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        self, CallToolRequestParams, CallToolResponse, GetPromptRequestParams, GetPromptResponse,
        GetPromptResult, Implementation, InitializeRequestParams, InitializeResult,
        ListPromptsResult, ListToolsResult, PaginatedRequestParams, PromptMessage, Role,
        ServerCapabilities, ServerConfig, ToolAnnotations,
    },
    service::{NotificationContext, RequestContext, ServerInitializeError},
};

use crate::{forward, result_size, roots::Roots, transport::Stdio};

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
        let mut list = ToolList {
            wanted: self.tools,
            tools: Vec::new(),
        };
        catalogue::visit(&mut list);
        for tool in &mut list.tools {
            // A tool that promises a structure must always send one.
            if result_size(&tool.name, &context).is_some_and(|size| size.shows_both_copies) {
                tool.output_schema = None;
            }
        }
        Ok(ListToolsResult::with_all_items(list.tools))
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
        let mut target = self.target.clone();
        target.roots = self.roots.get(&context).await;
        let mut arguments = request.arguments.unwrap_or_default();
        let size = result_size(&request.name, &context);
        if let Some(size) = size {
            result_size::limit(size, &mut arguments);
        }
        let Some(call) = forward::call(&self.client, target, &request.name, arguments) else {
            let message = format!("there is no tool named {}", request.name);
            return Err(ErrorData::invalid_params(message, None));
        };
        tokio::select! {
            mut result = call => {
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

/// The limit to keep to, if this tool's results are large and this client has a low one.
fn result_size(tool: &str, context: &RequestContext<RoleServer>) -> Option<ResultSize> {
    if tool != DistillReviews::NAME {
        return None;
    }
    result_size::of_client(&context.client_info()?.name)
}

struct ToolList {
    wanted: Tools,
    tools: Vec<model::Tool>,
}

impl ToolList {
    fn add<T: Tool>(&mut self, read_only: bool, output_schema: JsonObject) {
        if self.wanted == Tools::Core && !T::CORE {
            return;
        }
        let annotations = ToolAnnotations::new()
            .read_only(read_only)
            .destructive(T::DESTRUCTIVE)
            .idempotent(T::REPEATABLE)
            .open_world(T::REACHES_GITHUB);
        let mut tool = model::Tool::new(T::NAME, T::DESCRIPTION, catalogue::input_schema::<T>())
            .with_title(T::TITLE)
            .with_raw_output_schema(Arc::new(output_schema))
            .with_annotations(annotations);
        if T::NAME == GetRules::NAME {
            // Claude Code otherwise hides a tool until the model searches for it.
            tool = tool.with_meta(
                JsonObject::from_iter([("anthropic/alwaysLoad".to_owned(), true.into())]).into(),
            );
        }
        self.tools.push(tool);
    }
}

impl Visitor for ToolList {
    fn read<T: Tool>(&mut self) {
        self.add::<T>(true, catalogue::output_schema::<T::Answer>());
    }

    fn write<T: Tool<Answer: Summarize>>(&mut self) {
        self.add::<T>(false, catalogue::output_schema::<Envelope<T::Answer>>());
    }
}
